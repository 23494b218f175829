"""Picks the lines worth keeping from messages, with no model."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise

from kaopu.context.clauses import own_words, sentences
from kaopu.context.cues import find, fold, skip, source
from kaopu.context.gist import terms
from kaopu.context.statements import labelled
from kaopu.context.tokens import clip, count_tokens
from kaopu.context.values import values
from kaopu.core.messages import Message, Role
from kaopu.core.summary import Item, Pin

_MOST_SENTENCES = 40
_LINE_TOKENS = 60
_MOST_PARSED = 200_000
_MARKS = " .,;:!?。，；：！？、…~"
# A capital inside a sentence, or letters mixed with digits: a name or an id.
_NAME = re.compile(r"(?<=[^.!?] )(?!I\b)[A-Z]\w+|\b[A-Z]{2,}\b|\b[A-Za-z]+[-_]?\d\w*|[“「《]", re.ASCII)
_SHARE: dict[Role, float] = {"user": 1.0, "tool": 0.6, "assistant": 0.2, "system": 0.5}
_UNSTATED = ("none", "question", "errand", "change", "criterion", "remark")


def units(text: str) -> set[str]:
    """The content of a text: word stems, pairs of Chinese characters, and values."""
    folded = fold(text)
    found = values(folded)
    content = {f"={value.value}" for value in found}
    for term in terms(folded, found):
        content.update([term] if term[0] == " " or len(term) == 1 else map("".join, pairwise(term)))
    return content


def trim(clause: str) -> str:
    """A clause without the politeness at its two ends."""
    clause = clause.strip(_MARKS)
    clause = clause[skip("frame", fold(clause)) :]
    ending = f"(?:{source('trailer', 'zh')}|(?<![a-z]){source('trailer', 'en')})$"
    while match := re.search(ending, fold(clause)):
        clause = clause[: match.start()].rstrip(_MARKS)
    return clause


class Extractor:
    """Reads messages in order. What has been said already weighs less when it is said again."""

    def __init__(self, known: Iterable[Item]) -> None:
        self._said: dict[bool, set[str]] = {True: set(), False: set()}  # by the user, and by others
        self._tools: dict[str | None, str] = {}
        self._offer: Item | None = None
        self._asked = False
        for item in known:
            self._said[item.role == "user"] |= units(item.text)

    def read(self, turn: int, message: Message, pinned: Sequence[Pin] = ()) -> list[tuple[str, Item]]:
        """The message's lines, each with its section. `pinned` holds what it gave to the pins."""
        self._tools.update({call.id: call.name for call in message.calls})
        if message.role == "user":
            return list(self._user(turn, message.content, pinned))
        if message.role == "tool":
            return list(self._tool(turn, message))
        return list(self._assistant(turn, message))

    def item(self, text: str, turn: int, role: Role, names: int = 0, boost: float = 1.0) -> Item | None:
        """Weighs a line by the content that it adds for its length."""
        text = clip(" ".join(text.split()), _LINE_TOKENS)
        content = units(text)
        if not content:
            return None
        said = self._said[True] if role == "user" else self._said[True] | self._said[False]
        gain = 3.0 * min(names, 4)
        for unit in content:
            gain += (5 if unit[0] == "=" else 1 if unit[0] == " " else 0.7) * (0.3 if unit in said else 1)
        self._said[role == "user"] |= content
        return Item(text, turn, role, round(boost * _SHARE[role] * gain / (count_tokens(text) + 3), 3))

    def _user(self, turn: int, text: str, pinned: Sequence[Pin]) -> Iterator[tuple[str, Item]]:
        offer, answers, self._offer, self._asked = self._offer, self._asked, None, False
        if offer and find("turned_down", fold(text[:200]).strip()):
            yield "rejected", offer
        held = " ".join(pin.text for pin in pinned)
        own = own_words(text)
        for sentence in islice(sentences(own), _MOST_SENTENCES):
            for kind, clause in labelled(sentence):
                folded = fold(clause)
                if kind not in _UNSTATED or (held and " ".join(clause.split()) in held):
                    continue
                names = len(_NAME.findall(clause))
                concrete = names or values(folded)
                if not concrete and find("pleasantry", folded) and len(clause) < 40:
                    continue
                section = "goal" if kind == "errand" or find("errand", folded) else "facts"
                boost = 0.35 if kind == "question" and not concrete else 1.5 if answers else 1.0
                if item := self.item(trim(clause), turn, "user", names, boost):
                    yield _flagged(folded) or section, item
        # Pasted material is outside text, like a tool's, and only its beginning is noted.
        if len(text) - len(own) > 200 and (item := self.item(f"pasted {_pasted(text, own)}", turn, "tool")):
            yield "conclusions", item

    def _assistant(self, turn: int, message: Message) -> Iterator[tuple[str, Item]]:
        for sentence in islice(sentences(message.content[:_MOST_PARSED]), _MOST_SENTENCES):
            folded, names = fold(sentence), len(_NAME.findall(sentence))
            self._asked = folded.endswith("?")
            flagged = _flagged(folded)
            if not (names or flagged or values(folded)) and (self._asked or find("pleasantry", folded)):
                continue
            if item := self.item(sentence, turn, message.role, names, 3.0 if flagged else 1.0):
                if not self._offer and find("offer", folded):
                    self._offer = Item(item.text, turn, item.role, 2 * item.weight)
                yield flagged or "facts", item

    def _tool(self, turn: int, message: Message) -> Iterator[tuple[str, Item]]:
        text = _digest(message.content)
        name = self._tools.get(message.call_id)
        if item := self.item(f"{name}: {text}" if name else text, turn, "tool", len(_NAME.findall(text))):
            yield "risks" if find("risk", fold(text[:80])) else "conclusions", item


def _flagged(folded: str) -> str:
    return "risks" if find("risk", folded) else "open" if find("pending", folded) else ""


def _pasted(text: str, own: str) -> str:
    pairs = enumerate(zip(text, own, strict=False))
    start = next((index for index, (one, other) in pairs if one != other), len(own))
    return text[start : start + 600]


def _digest(result: str) -> str:
    """A tool's result in brief. JSON loses its punctuation, and its outer fields come before its lists."""
    try:
        level = [("", json.loads(result))] if len(result) < _MOST_PARSED else []
    except (ValueError, RecursionError):
        level = []
    fields: list[str] = []
    while level and len(fields) < _MOST_SENTENCES:
        deeper: list[tuple[str, object]] = []
        for key, value in level:
            if isinstance(value, dict):
                deeper += islice(value.items(), _MOST_SENTENCES)
            elif isinstance(value, list):
                deeper += [(key, each) for each in value[:3]]
                fields += [f"{key or 'items'}×{len(value)}"] if len(value) > 3 or not value else []
            elif value not in (None, ""):
                fields.append(f"{key}={str(value)[:120]}" if key else str(value)[:600])
        level = deeper
    return ", ".join(fields) or result[:600]

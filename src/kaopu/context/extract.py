"""Picks the lines worth keeping from messages, with no model."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice, pairwise

from kaopu.context.clauses import own_words, sentences
from kaopu.context.cues import blank, find, fold, skip, source
from kaopu.context.gist import terms
from kaopu.context.statements import Label, bare, is_general, labelled
from kaopu.context.tokens import clip, count_tokens
from kaopu.context.values import Value, values
from kaopu.core.messages import Message, Role
from kaopu.core.summary import Item, Pin

_MOST_SENTENCES = 40
_LINE_TOKENS = 60
_MOST_COUNTED = 1000
_MOST_PARSED = 200_000
_MARKS = " .,;:!?。，；：！？、…~"
# A capital inside a sentence, or letters mixed with digits: a name or an id.
_NAME = re.compile(
    r"(?<=[^.!?] )(?!I\b)[A-Z]\w+|^[A-Z]\w+\.?$|\b[A-Z]{2,}\b|\b[A-Za-z]+[-_]?\d\w*|[“「《]", re.ASCII
)
_SHARE: dict[Role, float] = {"user": 1.0, "tool": 0.6, "assistant": 0.2, "system": 0.5}


def units(text: str) -> set[str]:
    """The content of a text: word stems, pairs of Chinese characters, and values."""
    folded = fold(text)
    found = values(folded)
    return {f"={value.value}" for value in found} | _words(folded, found)


def _words(folded: str, found: Iterable[Value] = ()) -> set[str]:
    content: set[str] = set()
    for term in terms(folded, found):
        content.update([term] if term[0] == " " or len(term) == 1 else map("".join, pairwise(term)))
    return content


@cache
def _trailer() -> re.Pattern[str]:
    return re.compile(f"(?:{source('trailer', 'zh')}|(?<![a-z]){source('trailer', 'en')})$")


def trim(clause: str) -> str:
    """A clause without the politeness at its two ends."""
    clause = clause.strip(_MARKS)
    clause = clause[skip("frame", fold(clause)) :]
    while match := _trailer().search(fold(clause), max(0, len(clause) - 30)):
        clause = clause[: match.start()].rstrip(_MARKS)
    return clause


def _phrases(clause: str) -> list[str]:
    """A clause cut at the words that only connect. A denial or a condition stays whole."""
    folded = fold(clause)
    if denies(clause) or find("conditional", folded):
        return [clause.strip(_MARKS)]
    return [trim(clause[slice(*match.span())]) for match in re.finditer(r"[^|]+", blank("joint", folded))]


def denies(text: str) -> bool:
    plain = blank("question", blank("stock", bare(text)))
    return bool(find("negation", plain) or find("prohibition", plain))


def _with_appositions(parts: list[tuple[Label, str]]) -> list[tuple[Label, str]]:
    """Keeps "Long Beach, CA" in one piece."""
    joined = parts[:1]
    for kind, clause in parts[1:]:
        if kind == "none" and clause.isascii() and len(clause.split()) <= 2 and trim(joined[-1][1]):
            joined[-1] = (joined[-1][0], joined[-1][1] + clause)
        else:
            joined.append((kind, clause))
    return joined


class Extractor:
    """Reads messages in order. What has been said already, or is said all the time, weighs less."""

    def __init__(self, known: Iterable[Item], coming: Iterable[Message]) -> None:
        self._said: dict[bool, set[str]] = {True: set(), False: set()}  # by the user, and by others
        self._tools: dict[str | None, str] = {}
        self._offer: Item | None = None
        self._asked = False
        self._messages_with = Counter(
            unit for message in coming for unit in _words(fold(message.content[:_MOST_COUNTED]))
        )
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
        text = " ".join(text.split())
        text = text if len(text) < _LINE_TOKENS else clip(text, _LINE_TOKENS)
        folded = fold(text)
        content = units(text) - (_words(folded) - _words(blank("common", folded)))
        if not content and not names:
            return None
        gain = 2.0 * min(names, 4)
        for unit in content:
            worth = (
                5
                if unit[0] == "="
                else (1.5 if unit[0] == " " else 1) / max(1, self._messages_with[unit] - 1)
            )
            gain += worth * (0.3 if unit in self._said[True] or unit in self._said[role == "user"] else 1)
        self._said[role == "user"] |= content
        return Item(text, turn, role, round(boost * _SHARE[role] * gain / (count_tokens(text) + 3), 3))

    def remark(self, text: str, turn: int) -> Iterator[tuple[str, Item]]:
        """A user's statement, kept whole."""
        folded = fold(text)
        kept = text if denies(text) else trim(text)
        if item := self.item(kept, turn, "user", sum(name in kept for name in _NAME.findall(text))):
            yield _flagged(folded) or "facts", replace(item, lasting=_lasting(text))

    def _user(self, turn: int, text: str, pinned: Sequence[Pin]) -> Iterator[tuple[str, Item]]:
        offer, answers, self._offer, self._asked = self._offer, self._asked, None, False
        if offer and find("turned_down", fold(text[:200]).strip()):
            yield "rejected", offer
        held = " ".join(pin.text for pin in pinned)
        own = own_words(text)
        parts: list[tuple[Label, str]] = []
        for sentence in islice(sentences(own), _MOST_SENTENCES):
            read = labelled(sentence)
            if all(kind == "none" for kind, _ in read) and is_general(sentence) and sentence not in held:
                yield from self.remark(sentence, turn)
            else:
                parts += _with_appositions(read)
        section = "goal" if any(find("errand", bare(clause)) for _, clause in parts) else "facts"
        for kind, clause in parts:
            folded = fold(clause)
            if held and " ".join(clause.split()) in held:
                continue
            if (
                len(clause) < 40
                and find("pleasantry", folded)
                and not (_NAME.search(clause) or values(folded))
            ):
                continue
            for phrase in _phrases(clause):
                names = sum(name in phrase for name in _NAME.findall(clause))
                boost = 0.6 if kind == "question" else 1.3 if answers else 1.0
                # A part of a question must not read as a statement.
                asks = "?" if kind == "question" and section != "goal" else ""
                if item := self.item(phrase + asks, turn, "user", names, boost):
                    states = section == "facts" and kind != "question"
                    yield (
                        _flagged(folded) or section,
                        replace(item, lasting=_lasting(clause) if states else 0),
                    )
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


def _lasting(statement: str) -> float:
    """What a user's statement is worth long after. It may be a constraint that no rule recognised."""
    folded = fold(statement)
    signs = sum(bool(find(cue, folded)) for cue in ("negation", "situation", "adverse", "copula"))
    doubts = sum(bool(find(cue, folded)) for cue in ("reply", "pleasantry", "talk"))
    if is_general(statement):
        return round(0.6 + 0.1 * signs - 0.2 * doubts, 1)
    return (
        0.0
        if find("pleasantry", folded) or find("errand", folded)
        else round(0.45 + 0.1 * signs - 0.1 * doubts, 2)
    )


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

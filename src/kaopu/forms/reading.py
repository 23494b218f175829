"""What one message says about a form.

A message is read whole or not at all. Values are found first, and then every other word must be known to be
harmless. So there need be no full list of negations, tenses and conditions: 了, 明天 and 如果 are not harmless,
and a sentence that has one says nothing.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from kaopu.forms.kinds import Choice, Doubt, Kind, Number, Span, currency_said
from kaopu.forms.slots import Option, Slot
from kaopu.forms.words import MAX_LENGTH, any_of, has, pattern, plain, words

_MOST_UNCLAIMED = 64
_ADD = r"(?:(?:添?加|写)上?一?[个条]?|\badd (?:an? |the )?)?"
_IS = r"(?:_(?:改成|改为|换成|写上?|填|[是为叫:]|(?:is|to|as|saying|should be)\b))*_"
_TEXT = (
    r"""(?:["“「']([^"”」]{1,400})["”」']"""
    r"|((?=[a-z0-9 ]*[^\W a-z0-9])\w+|[a-z0-9]+(?: [a-z0-9]+){0,5})(?=_(?:[,，。;!]|\.(?![0-9])|$)|(?<=[^ -~]) ))"
)


@dataclass(frozen=True)
class Reading:
    """`said` has each slot's words; empty words mean "leave it out". `wrong` slots were objected to."""

    said: dict[str, str] = field(default_factory=dict)
    wrong: frozenset[str] = frozenset()
    intent: bool = False  # it asks for what the form does
    corrects: bool = False


@dataclass(frozen=True)
class _Token:
    kind: str  # value, label, intent, unknown, stop, or a list of words.toml
    start: int
    end: int
    slot: str = ""
    words: str = ""


@dataclass(frozen=True)
class Grammar:
    """A form's own vocabulary, beside the one that all forms share."""

    slots: Mapping[str, Slot]
    labels: Mapping[str, str]  # an expression for the names of each slot
    intent: str
    unless: str
    harmless: Sequence[str]
    # A route reads a message and the check then reads it again. A reading waits here for that one reuse.
    _unclaimed: dict[object, Reading | None] = field(default_factory=dict, repr=False, compare=False)

    def read(
        self, text: str, kinds: Mapping[str, Kind], asked: str = "", listed: Sequence[Option] = ()
    ) -> Reading | None:
        """`asked` is the slot that the message was to fill, and `listed` the options that were offered."""
        if len(text) > MAX_LENGTH:
            return None
        if asked or listed:
            return self._read(text, kinds, asked, listed)
        key = (text, *((name, kind.identity) for name, kind in kinds.items()))
        with suppress(KeyError):
            return self._unclaimed.pop(key)
        if len(self._unclaimed) >= _MOST_UNCLAIMED:
            self._unclaimed.clear()
        reading = self._unclaimed[key] = self._read(text, kinds, asked, listed)
        return reading

    def _read(
        self, text: str, kinds: Mapping[str, Kind], asked: str, listed: Sequence[Option]
    ) -> Reading | None:
        text = " ".join(text.replace("\n", "，").split())
        for strangers in (False, True):
            values = self.find(text, kinds, asked, listed, strangers=strangers)
            if reading := self._interpret(plain(text), values, kinds, asked):
                return reading
        return None

    def may_ask(self, text: str) -> bool:
        """A quick test, which spares loading the user's data for a message that is about something else."""
        return bool(
            self.intent
            and pattern(re.sub(r"(?<!P)<\w+>", ".*", self.intent)).search(plain(text[:MAX_LENGTH]))
        )

    def is_title(self, line: str) -> bool:
        reading = self.read(line, {})
        return bool(reading and reading.intent and not reading.corrects)

    def find(
        self,
        text: str,
        kinds: Mapping[str, Kind],
        asked: str = "",
        listed: Sequence[Option] = (),
        *,
        strangers: bool = False,
    ) -> list[_Token]:
        """Every slot's values. Names come before amounts, or 王五五百块 would be a range."""
        sentence = rest = plain(text)
        found = []
        for rank in sorted({kind.rank for kind in kinds.values()}):
            rivals = []
            for name, kind in ((name, kind) for name, kind in kinds.items() if kind.rank == rank):
                cue = "" if name == asked else self.slots[name].cue
                for start, end, said in self._spans(
                    name, kind, rest, listed if name == asked else (), strangers
                ):
                    if isinstance(kind, Number) and self._owner(sentence, start, end, kinds, asked) != name:
                        continue
                    if not cue or not said or pattern(f"(?:{cue})_$").search(sentence, 0, start):
                        fits = kind.read(said) != Doubt("unknown")
                        rivals.append((start - end, not fits, name != asked, not cue, start, end, name, said))
            for *_, start, end, name, said in sorted(rivals):  # the longest, and then the likeliest
                if "\0" not in rest[start:end]:
                    at = sentence.find(said, start, end)  # free text is kept as it was typed
                    found.append(
                        _Token("value", start, end, name, text[at : at + len(said)] if at >= 0 else said)
                    )
                    rest = rest[:start] + "\0" * (end - start) + rest[end:]
        return sorted(found, key=lambda token: token.start)

    def _owner(self, text: str, start: int, end: int, kinds: Mapping[str, Kind], asked: str) -> str | None:
        """Which of several numeric slots a number is for. None, and so unread, if nothing tells."""
        numeric = {name: kind for name, kind in kinds.items() if isinstance(kind, Number)}
        money = currency_said(text[start:end]) if len(numeric) > 1 else None
        for fits in (
            lambda name: len(numeric) == 1,
            lambda name: pattern(f"_{self.labels[name]}").match(text, end),
            lambda name: pattern(f"{self.labels[name]}(?: of)?{_IS}$").search(text, 0, start),
            lambda name: name == asked and (numeric[name].money or not money),
            lambda name: numeric[name].money == bool(money),
        ):
            if len(found := list(filter(fits, numeric))) == 1:
                return found[0]
        return None

    def _spans(
        self, name: str, kind: Kind, text: str, listed: Sequence[Option], strangers: bool
    ) -> Iterator[Span]:
        slot, label = self.slots[name], self.labels[name]
        free = type(kind) is Kind
        if free:
            emptied = rf"{words('without')}_(?:the )?{label}|{label}{words('without')}"
            yield from ((*found.span(), "") for found in pattern(emptied).finditer(text))
        for found in pattern(slot.stranger).finditer(text) if strangers and slot.stranger else ():
            group = found.lastindex or 0
            if not any(
                token.kind != "unknown" and token.words.isascii() for token in self._split(found[group])
            ):
                yield *found.span(group), found[group]
        for found in pattern(slot.pattern).finditer(text) if slot.pattern else ():
            if not (free and self._second_thought.search(found[found.lastindex or 0])):
                yield *found.span(), found[found.lastindex or 0]
        if free and not slot.recorded:
            for found in pattern(f"{_ADD}{label}(?>{_IS}){_TEXT}").finditer(text):
                if found[1] or not self._second_thought.search(found[2]):
                    yield *found.span(), found[1] or found[2]
        if not (slot.pattern and isinstance(kind, Number)) or listed:
            yield from kind.find(text, listed)

    @cached_property
    def _second_thought(self) -> re.Pattern[str]:
        return pattern(f"{words('second_thought', 'doubt', 'not', 'instead')}|{self.unless or '(?!)'}")

    @cached_property
    def _vocabulary(self) -> re.Pattern[str]:
        lists = "".join(f"(?P<{kind}>{words(kind)})|" for kind in ("doubt", "instead", "not", "asks"))
        labels = "".join(f"(?P<label{n}>{label})|" for n, label in enumerate(self.labels.values()))
        return pattern(
            rf"{lists}{labels}(?P<intent>{any_of([self.intent or '(?!)'])})"
            rf"|(?P<filler>{any_of(self.harmless)}|{words('filler')}|(?<=\x00) ?'s?(?![a-z]))"
            r"|(?P<stop>[,，。.!:;~…()])|(?P<unknown>[a-z']+|[^\s\x00])"
        )

    def _split(self, text: str) -> Iterator[_Token]:
        for found in self._vocabulary.finditer(text):
            kind, slot, said = found.lastgroup or "", "", found[0]
            if kind.startswith("label"):
                kind, slot = "label", list(self.labels)[int(kind[5:])]
            elif kind == "unknown" and said.isascii() and said.islower():
                swaps = (said[:i] + said[i + 1] + said[i] + said[i + 2 :] for i in range(len(said) - 1))
                typos = (self._vocabulary.fullmatch(swap) for swap in swaps)
                kind = "filler" if any(t and t.lastgroup in ("filler", "intent") for t in typos) else kind
            yield _Token(kind, *found.span(), slot, said)

    def _interpret(
        self, text: str, values: list[_Token], kinds: Mapping[str, Kind], asked: str
    ) -> Reading | None:
        rest = outline = text
        for value in reversed(values):
            rest = rest[: value.start] + "\0" * (value.end - value.start) + rest[value.end :]
            outline = f"{outline[: value.start]}<{value.slot}>{outline[value.end :]}"
        outline = re.sub(r"(?<=[^ -~]) | (?=[^ -~])", "", outline)
        tokens = sorted([*values, *self._split(rest)], key=lambda token: token.start)
        present = {token.kind for token in tokens}
        answers = any(value.slot == asked for value in values)
        if "doubt" in present or not _all_known(tokens, lenient=answers or not values):
            return None
        if "asks" in present and not (asked or "instead" in present or has("polite", text)):
            return None
        if self.unless and not answers and pattern(self.unless).search(outline):
            return None
        if any(pattern(self.slots[value.slot].unless or "(?!)").search(outline) for value in values):
            return None
        if (settled := _settle(text, tokens, kinds)) is None:
            return None
        intent = bool(self.intent and pattern(any_of([self.intent])).search(outline))
        return Reading(*settled, intent, bool(present & {"instead", "not"}))


def _all_known(tokens: list[_Token], *, lenient: bool) -> bool:
    """English may have words that we do not know, but none that could change a value's sense.

    They may stand in clauses that lead up to the first value. If `lenient`, they may stand anywhere but beside one.
    """
    unknown = [token for token in tokens if token.kind == "unknown"]
    if not unknown or not all(re.fullmatch("[A-Za-z']+", token.words) for token in unknown):
        return not unknown
    first = next((token.start for token in tokens if token.kind == "value"), 0)
    if any(t.kind == "stop" and t.words in ",.!" and unknown[-1].end <= t.start < first for t in tokens):
        return True
    pairs = {
        (a.kind, b.kind) for a, b in pairwise(t for t in tokens if t.words.strip() not in ("'s", "'", "is"))
    }
    return lenient and not pairs & {("unknown", "value"), ("value", "unknown"), ("intent", "unknown")}


def _settle(
    text: str, tokens: list[_Token], kinds: Mapping[str, Kind]
) -> tuple[dict[str, str], frozenset[str]] | None:
    """Apply the message's own corrections. None if it gives one slot two values, or takes itself back."""
    said: dict[str, _Token] = {}
    wrong: set[str] = set()
    denying, corrected_at, labels = False, -1, set()
    for token in tokens:
        if token.kind == "not":
            denying = True
        elif token.kind == "instead":
            corrected_at = token.start
        elif token.kind == "label":
            labels.add(token.slot)
        elif token.kind == "value" and denying:
            wrong.add(token.slot)
            denying = False
            if (earlier := said.get(token.slot)) and _same(kinds[token.slot], earlier, token):
                del said[token.slot]
        elif token.kind == "value":
            if (earlier := said.get(token.slot)) and not _same(kinds[token.slot], earlier, token):
                from_to = corrected_at >= 0 and text[earlier.end : token.start] == " to "
                if corrected_at < earlier.end and not from_to:
                    return None
            said[token.slot] = token
    last = max((token.end for token in tokens if token.kind == "value"), default=-1)
    retracts = 0 <= last <= corrected_at and not text[corrected_at:].lower().startswith(
        ("instead", "actually")
    )
    if (denying or retracts) and said:
        return None
    if wrong - said.keys():
        return {}, frozenset(wrong)  # "don't send Alice 200" does not say 200
    if (denying or corrected_at >= 0) and not said:
        return {}, frozenset(labels)
    return {slot: token.words for slot, token in said.items()}, frozenset(wrong)


def _same(kind: Kind, first: _Token, second: _Token) -> bool:
    """A name may be repeated, but 500 and 500 may be two payments."""
    return isinstance(kind, Choice) and kind.read(first.words) == kind.read(second.words)

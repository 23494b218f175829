"""A form's vocabulary, which cuts a message into values and other words."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from kaopu.forms.kinds import Choice, Doubt, Kind, Number, Span, currency_said
from kaopu.forms.slots import Option, Slot
from kaopu.forms.words import MAX_LENGTH, any_of, has, pattern, plain, words

_ADD = r"(?:(?:添?加|写)上?一?[个条]?|\badd (?:an? |the )?)?"
_IS = (
    r"(?:_(?:改成|改为|换成|写[上成]?|填|就|一下|下(?![周个月次午半载])|[是为叫:]"
    r"|(?:is|to|as|saying|that says|should (?:be|say|read))\b))*_"
)
_TEXT = (
    r"""(?:["“「']([^"”」]{1,400})["”」']"""
    r"|((?=[a-z0-9 ]*[^\W a-z0-9])\w+|[a-z0-9]+(?: [a-z0-9]+){0,5})(?=_(?:[,，。;!]|\.(?![0-9])|$)|(?<=[^ -~]) ))"
)


class Token(NamedTuple):
    kind: str  # value, label, intent, unknown, stop, or a list of words.toml
    start: int
    end: int
    slot: str = ""
    words: str = ""


@dataclass(frozen=True)
class Grammar:
    """A form's own words, beside those that all forms share. It keeps nothing of any message."""

    slots: Mapping[str, Slot]
    labels: Mapping[str, str]  # an expression for the names of each slot
    needed: frozenset[str]  # the slots that only the user can fill
    intent: str
    terse: str
    unless: str
    harmless: Sequence[str]

    def may_ask(self, text: str) -> bool:
        """A quick test, which spares loading the user's data for a message that is about something else."""
        return bool(
            self._intent_words.search(plain(text[:MAX_LENGTH])) or (self.terse and has("number", text))
        )

    def has_verb(self, shape: str) -> bool:
        """Whether an outline has the words that ask for the form."""
        return bool(self.intent and pattern(any_of([self.intent])).search(shape))

    @cached_property
    def _intent_words(self) -> re.Pattern[str]:
        return pattern(re.sub(r"(?<!P)<\w+>", ".*", self.intent or "(?!)"))

    def about(self, text: str) -> set[str]:
        """The slots that a remark seems to be about, though it gives them no value."""
        return {name for name, slot in self.slots.items() if slot.about and pattern(slot.about).search(text)}

    def find(
        self,
        text: str,
        kinds: Mapping[str, Kind],
        asked: str = "",
        listed: Sequence[Option] = (),
        *,
        strangers: bool = False,
    ) -> list[Token]:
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
                        fits = not isinstance(kind, Choice) or kind.read(said) != Doubt("unknown")
                        rivals.append((start - end, not fits, name != asked, not cue, start, end, name, said))
            for *_, start, end, name, said in sorted(rivals):  # the longest, and then the likeliest
                if "\0" not in rest[start:end]:
                    at = sentence.find(said, start, end)  # free text is kept as it was typed
                    found.append(
                        Token("value", start, end, name, text[at : at + len(said)] if at >= 0 else said)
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
            if not any(t.kind != "unknown" and t.words.isascii() for t in self.split(found[group])):
                yield *found.span(group), found[group]
        for found in pattern(slot.pattern).finditer(text) if slot.pattern else ():
            if not (free and self._second_thought.search(found[found.lastindex or 0])):
                yield *found.span(), found[found.lastindex or 0]
        if free and not slot.recorded:
            for found in pattern(f"{_ADD}{label}(?>{_IS}){_TEXT}").finditer(text):
                if found[1] or not self._second_thought.search(found[2]):
                    yield *found.span(), found[1] or found[2]
            for found in pattern(rf'["“]([^"”]{{1,400}})["”] (?:in|as|for) (?:the )?{label}').finditer(text):
                yield *found.span(), found[1]
        if not (slot.pattern and isinstance(kind, Number)) or listed:
            yield from kind.find(text, listed)

    @cached_property
    def _second_thought(self) -> re.Pattern[str]:
        return pattern(f"{words('second_thought', 'doubt', 'not', 'instead')}|{self.unless or '(?!)'}")

    @cached_property
    def _vocabulary(self) -> re.Pattern[str]:
        lists = "".join(
            f"(?P<{kind}>{words(kind)})|" for kind in ("harmless", "leave", "doubt", "instead", "not", "asks")
        )
        labels = "".join(f"(?P<label{n}>{label})|" for n, label in enumerate(self.labels.values()))
        return pattern(
            rf"{lists}{labels}(?P<intent>{any_of([self.intent or '(?!)'])})"
            rf"|(?P<filler>{any_of(self.harmless)}|{words('filler')}|(?<=\x00) ?'s?(?![a-z]))"
            r"|(?P<stop>[,，。.!:;~…()])|(?P<unknown>[a-z']+|[^\s\x00])"
        )

    def split(self, text: str) -> Iterator[Token]:
        """The words of a text whose values are blanked out. Two letters may be swapped in a harmless one."""
        for found in self._vocabulary.finditer(text):
            kind, slot, said = found.lastgroup or "", "", found[0]
            if kind.startswith("label"):
                kind, slot = "label", list(self.labels)[int(kind[5:])]
            elif kind == "unknown" and said.isascii() and said.islower() and len(said) < 15:
                swaps = (said[:i] + said[i + 1] + said[i] + said[i + 2 :] for i in range(len(said) - 1))
                typos = (self._vocabulary.fullmatch(swap) for swap in swaps)
                kind = "filler" if any(t and t.lastgroup in ("filler", "intent") for t in typos) else kind
            yield Token(kind, *found.span(), slot, said)


def outline(text: str, values: Sequence[Token]) -> str:
    """The text with `<slot>` in place of each value, as a form's patterns see it."""
    for value in reversed(values):
        text = f"{text[: value.start]}<{value.slot}>{text[value.end :]}"
    return re.sub(r"(?<=[^ -~]) | (?=[^ -~])", "", text.strip())

"""The kinds of value: how each is found in a sentence, and read from the words that were found.

A draft keeps words, not values. So a kind must read its own values back unchanged.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from kaopu.core.phrases import Language
from kaopu.forms.amounts import Amount, AmountError, find_amounts, parse_amount
from kaopu.forms.amounts.currencies import unit_pattern
from kaopu.forms.amounts.digits import fold
from kaopu.forms.slots import Option, word
from kaopu.forms.words import bare, is_move, pattern, phrase, place_of, plain

Span = tuple[int, int, str]  # where in the sentence, and the words to keep

MOST_OPTIONS = 12  # that a question lists


@dataclass(frozen=True)
class Doubt:
    """Words that give no one value. `reason` names a phrase, and `options` are those that they may mean."""

    reason: str
    options: tuple[Option, ...] = ()


class Kind:
    """Free text, or whatever the model's own validation makes of it."""

    rank = 0  # lower ranks are found first, and their words are hidden from the rest

    def find(self, text: str, listed: Sequence[Option] = ()) -> Iterator[Span]:
        """`listed` has the options of the question that the text answers, if it is about this slot."""
        return iter(())

    def pick(self, answer: str, listed: Sequence[Option]) -> str | None:
        """The words to keep, if the whole of an answer is plainly a value."""
        return None

    def read(self, words: str) -> Any:
        """The value, or a `Doubt`."""
        if words not in self._readings:
            self._readings[words] = self._read(words)
        return self._readings[words]

    @cached_property
    def _readings(self) -> dict[str, Any]:
        return {}

    def _read(self, words: str) -> Any:
        return " ".join(words.split())

    def show(self, value: Any, language: Language) -> str:
        return str(value)


class Day(Kind):
    _DAY = r"(?<![0-9])([0-9]{4})[-/.年]_([0-9]{1,2})[-/.月]_([0-9]{1,2})[日号]?(?![0-9])"

    def find(self, text: str, listed: Sequence[Option] = ()) -> Iterator[Span]:
        return ((*day.span(), day[0]) for day in pattern(self._DAY).finditer(text))

    def _read(self, words: str) -> Any:
        day = pattern(self._DAY).fullmatch(plain(words))
        return f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}" if day else Doubt("day")


def amount_said(words: str) -> Amount:
    """`parse_amount`, less what a conversation leaves in doubt."""
    amount = parse_amount(words)
    if re.search(r"\d[ ，]\d|\S ?(?:[元块]|yuan) (?:and )?\d\d$", words):
        raise AmountError("These may be two amounts.", "ambiguous")
    if amount.unit == "分":
        raise AmountError("These may be points or minutes.")
    if not amount.unit and re.search(r"之|半$|half$|quarters?$", words, re.IGNORECASE) and amount.value < 1:
        raise AmountError("This is a share of something.", "approximate")
    return amount


def currency_said(words: str) -> str | None:
    """The currency of an amount, or the word for it if that may be several: "pesos"."""
    if not (unit := re.search(unit_pattern(), fold(words))):
        return None
    try:
        amount = parse_amount(words)
        return amount.currency or amount.unit
    except AmountError:  # "about 200 dollars" is still in dollars
        return unit[0]


class Number(Kind):
    """A count, or with `money` a sum. A range or an approximation is found too, to be asked about."""

    rank = 2
    _COUNTED = r"_[个笔下点位张次号]"
    _VERB = (
        r"\b(?:(?:send|wire|shoot) over|(?:bump|raise|round|bring) (?:it|that) up to) "  # no approximation
    )

    def __init__(self, *, money: bool) -> None:
        self.money = money

    def find(self, text: str, listed: Sequence[Option] = ()) -> Iterator[Span]:
        for found in find_amounts(text):
            has_unit = found.amount and found.amount.unit
            if self.money and not has_unit:
                if found.text.lower() == "one" or pattern(self._COUNTED).match(text, found.end):
                    continue
            elif has_unit and not self.money:
                continue
            # After the name 王五, 百块 is more likely half of an amount than a whole one.
            if not (found.text[0] in "百千万" and text[: found.start].endswith("\0")):
                # 把 and "over" are vague in 百把块 and "over 200", but not in 把500转给 and "send 200 over".
                said = found.text.removeprefix("把").removesuffix(" over")
                verb = pattern(self._VERB).search(text, max(found.start - 12, 0), found.end)
                skip = max(verb.end() - found.start, 0) if verb else 0
                yield found.start + skip, found.end, said[skip:]

    def pick(self, answer: str, listed: Sequence[Option]) -> str | None:
        return None if self.read(bare(answer)) == Doubt("unreadable") else bare(answer)

    def _read(self, words: str) -> Any:
        try:
            amount = amount_said(words)
        except AmountError as error:
            return Doubt(error.reason)
        if amount.unit and not self.money:
            return Doubt("unreadable")
        whole, _, cents = f"{amount.value:f}".partition(".")
        cents = cents.rstrip("0")
        return Decimal(f"{whole}.{cents:0<{2 if self.money else 1}}" if cents else whole)


class Currency(Kind):
    rank = 3

    def find(self, text: str, listed: Sequence[Option] = ()) -> Iterator[Span]:
        for unit in re.finditer(unit_pattern(), text.lower()):
            cued = re.search(r"(?:^|[用成为是,，:]|\bin|\bto) ?$", text[: unit.start()])
            if cued and len(unit[0]) > 1 and unit[0] not in ("try", "all", "won"):
                yield *unit.span(), unit[0]

    def _read(self, words: str) -> Any:
        for spelling in (f"1 {words}", f"{words}1"):
            try:
                return parse_amount(spelling).currency or Doubt("currency")
            except AmountError:
                continue
        return Doubt("currency")


_TAIL = (
    r"(?:(?:尾号|尾数|结尾|末尾|[后末][四4]位)[是为]?"
    r"|(?:that )?(?:ending|ends)(?: in| with)?|last (?:four|4)(?: digits)?(?: are| is)?)_:?_"
)
_ENDING = rf"({_TAIL}|\()?(?<![0-9.,])([0-9]{{2,34}})(?![.,]?[0-9])(?:\)|_[结收]尾|_尾号(?!_[0-9]))?"
_NUMERALS = "0123456789零一二两三四五六七八九十百千万"
_SPOKEN = "(?<=尾号)是?[零幺一二三四五六七八九]{4}"
_DIGITS = str.maketrans("零幺一二三四五六七八九", "01123456789")
_BETWEEN = r"[ (,，的]*(?:the one )?"
_PLACE = (
    r"第_(\w{1,2}?)_[个位张项]|(最后一|[前后上下]面|[前后头]一)[那的]?一?[个位张项]|([前后])者"
    r"|\b(?:the )?([a-z]{4,8}|\d+(?=st|nd|rd|th))\w{0,2} (?:one|option)\b"
    r"|\b(?:number|option) (\d+)\b"
)
_WHOLE_PLACE = (
    r"(?:选|the |number |option |no\._|#)?_第?_(\w+?)(?:(?<=\d)(?:st|nd|rd|th))?_(?:[个位张项号]| one)?"
)


@dataclass(frozen=True)
class _Named:
    start: int
    end: int
    fits: frozenset[int]
    by_number: bool = False


def _places_of(name: str, text: str) -> Iterator[int]:
    """Not by `re`, whose cache would keep the name after its user is erased."""
    at = text.find(name)
    while at >= 0:
        yield at
        at = text.find(name, at + len(name))


class Choice(Kind):
    """One of some options. A near miss is no match, and words that fit several are asked about."""

    rank = 1

    def __init__(self, options: Sequence[Option]) -> None:
        self.options = options

    def find(self, text: str, listed: Sequence[Option] = ()) -> Iterator[Span]:
        for place in pattern(_PLACE).finditer(text) if listed else ():
            if (index := place_of(place[place.lastindex or 0], len(listed))) is not None:
                yield *place.span(), str(listed[index].value)
        for named in self._named(text, asked=bool(listed)):
            yield named.start, named.end, text[named.start : named.end]

    def pick(self, answer: str, listed: Sequence[Option]) -> str | None:
        for option in listed:
            if answer.strip() in (label(option, "en"), label(option, "zh")):
                return str(option.value)
        place = pattern(_WHOLE_PLACE).fullmatch(bare(answer))
        if place and (index := place_of(place[1], len(listed))) is not None:
            return str(listed[index].value)
        return None

    def _read(self, words: str) -> Any:
        fits = [o for o in self.options if words == str(o.value)] or [
            o for o in self.options if words in (label(o, "en"), label(o, "zh"))
        ]
        if not fits:
            text = plain(" ".join(words.split()))
            whole = [n for n in self._named(text, asked=True) if (n.start, n.end) == (0, len(text))]
            fits = [self.options[index] for named in whole for index in sorted(named.fits)]
        return fits[0].value if len(fits) == 1 else Doubt("several" if fits else "unknown", tuple(fits))

    def show(self, value: Any, language: Language) -> str:
        return next((label(o, language) for o in self.options if o.value == value), str(value))

    def is_hint(self, words: str) -> bool:
        return any(
            o.hint and pattern(f"(?:我的?)?(?:{o.hint})").fullmatch(plain(words)) for o in self.options
        )

    @cached_property
    def _names(self) -> dict[str, set[int]]:
        names: dict[str, set[int]] = {}
        for index, option in enumerate(self.options):
            for spelling in option.spellings:
                names.setdefault(spelling, set()).add(index)
        return names

    def _named(self, text: str, *, asked: bool) -> list[_Named]:
        """Names and numbers, joined where they describe one option: 尾号 8842 的李四."""
        joined: list[_Named] = []
        unclear = set()
        for part in sorted(self._parts(text, asked), key=lambda part: (part.start, -part.end)):
            last = joined[-1] if joined else None
            if last and part.start < last.end:
                # With 张三 and 张三三 both saved, nobody can tell where 张三三十块 divides.
                shorter = part.start == last.start and part.end < last.end
                if shorter and all(c in _NUMERALS for c in text[part.end : last.end + 1]):
                    unclear.add(last.start)
            elif (
                last
                and pattern(_BETWEEN).fullmatch(text, last.end, part.start)
                and (
                    last.by_number != part.by_number
                    # 妈妈的妈妈 is someone else.
                    or (last.fits & part.fits and "的" not in text[last.end : part.start])
                )
            ):
                joined[-1] = _Named(last.start, part.end, last.fits & part.fits, part.by_number)
            else:
                joined.append(part)
        return [named for named in joined if named.start not in unclear]

    def _parts(self, text: str, asked: bool) -> Iterator[_Named]:
        lower, ends = text.lower(), set()
        for name in (name for name in self._names if name in lower):
            for at in _places_of(name, lower):
                mine = pattern(r"(?:我的?|\bmy )$").search(lower, max(at - 3, 0), at)
                start, end = mine.start() if mine else at, at + len(name)
                edges = lower[max(start - 1, 0) : start + 1], lower[end - 1 : end + 1]
                inside_word = any(re.fullmatch("[a-z]{2}|[0-9]{2}", edge) for edge in edges)
                if not inside_word and not (start and all(c in _NUMERALS for c in edges[0])):
                    ends.add(end)
                    yield _Named(start, end, frozenset(self._names[name]))
        for index, option in enumerate(self.options):
            for found in pattern(f"(?:我的?)?(?:{option.hint})").finditer(text) if option.hint else ():
                yield _Named(*found.span(), frozenset([index]))
        if not any(option.tail for option in self.options):
            return
        text = pattern(_SPOKEN).sub(lambda digits: digits[0].translate(_DIGITS), text)
        for found in pattern(_ENDING).finditer(text):
            digits = found[2]
            fits = frozenset(
                index for index, o in enumerate(self.options) if len(digits) >= 4 and o.tail.endswith(digits)
            )
            beside_name = len(text[: found.start()].rstrip()) in ends
            is_money = pattern(rf"_(?:{unit_pattern()}|[万千])").match(lower, found.end())
            if found[1] not in (None, "(") or (fits and not is_money and (asked or beside_name or found[1])):
                yield _Named(*found.span(), fits, by_number=True)


class YesNo(Choice):
    """Only ever the whole answer to its own question."""

    def __init__(self) -> None:
        super().__init__(
            [Option(True, lambda to: phrase("yes", to)), Option(False, lambda to: phrase("no", to))]
        )

    def find(self, text: str, listed: Sequence[Option] = ()) -> Iterator[Span]:
        return iter(())

    def pick(self, answer: str, listed: Sequence[Option]) -> str | None:
        clauses = [clause for clause in re.split("[,，]", answer) if bare(clause)]
        for move, value in (("no", "False"), ("yes", "True")):
            if clauses and all(is_move(move, clause) for clause in clauses):
                return value
        return super().pick(answer, listed)


def label(option: Option, language: Language) -> str:
    return word(option.label or str(option.value), language)

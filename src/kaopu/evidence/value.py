"""A value found in text, and when two of them agree."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

Day = tuple[int | None, int | None, int | None]

FIGURES = frozenset({"number", "date", "time", "contact"})
NAMES = frozenset({"person", "place", "organisation", "name", "phrase"})

_CONVERSION = Decimal("0.03")  # 1 GB is 1,024 MB, and a month is 30 days


@dataclass(frozen=True, slots=True)
class Value:
    """What stands at `[start:end]` of a text.

    `kind` is "number", "date", "time", "contact", "stance", a kind of name, or a category of `words.toml`.
    A number lies from `low` to `high` in the base unit of its dimension, and `size` is the unit it was
    written in. Other kinds have `readings`: more than one where the text is ambiguous, as 03/04/2026 is.
    A "threshold" is a condition on something else (free over $50), and a "former" value no longer holds.
    """

    kind: str
    start: int
    end: int
    unit: str = ""
    low: Decimal = Decimal(0)
    high: Decimal = Decimal(0)
    size: Decimal = Decimal(1)
    currency: str | None = None
    days: tuple[Day, ...] = ()
    readings: tuple[str, ...] = ()
    role: Literal["", "threshold", "former"] = ""


def comparable(a: Value, b: Value) -> bool:
    """Whether they measure the same way, so that they must either agree or disagree."""
    if a.kind != b.kind or a.role != b.role:
        return False
    if a.currency and b.currency and a.currency != b.currency:
        return False
    if a.kind == "date":
        return any(x and y for x, y in zip(a.days[0], b.days[0], strict=True))
    return a.unit == b.unit or not a.unit or not b.unit


def agree(a: Value, b: Value) -> bool:
    """Whether both can be true. The less exact agrees with the more: 2019 with 4 May 2019, Lee with Ann Lee."""
    if a.kind == "number":
        if not (a.unit and b.unit):  # a bare figure is in whatever unit the other was written in
            return a.low / a.size <= b.high / b.size and b.low / b.size <= a.high / a.size
        slack = 0 if a.size == b.size else _CONVERSION * min(abs(a.high), abs(b.high))
        return a.low - slack <= b.high and b.low - slack <= a.high
    if a.kind == "date":
        return any(
            all(not x or not y or x == y for x, y in zip(one, other, strict=True))
            for one in a.days
            for other in b.days
        )
    if a.kind in NAMES:
        pairs = [(x, y) for x in a.readings for y in b.readings if x.isascii() == y.isascii()]
        return not pairs or any(_same_name(*pair) for pair in pairs)  # in two scripts, they may be one name
    same = {"contact": _same_contact, "version": _same_version}.get(a.kind, str.__eq__)
    return any(same(one, other) for one in a.readings for other in b.readings)


def _same_contact(a: str, b: str) -> bool:
    return a.endswith(b) or b.endswith(a) if a.isdigit() else a == b  # with or without a dialling code


def _same_version(a: str, b: str) -> bool:
    return all(x == y for x, y in zip(a.split("."), b.split("."), strict=False))  # 3.11.2 is a 3.11


def _same_name(a: str, b: str) -> bool:
    short, long = sorted((a, b), key=len)
    if not a.isascii():
        letters = iter(long)
        return all(letter in letters for letter in short)  # 北大 is 北京大学
    if short.replace(" ", "") in (long.replace(" ", ""), "".join(word[0] for word in long.split())):
        return True
    few, many = sorted((a.split(), b.split()), key=len)
    return all(any(_same_word(word, other) for other in many) for word in few)


def _same_word(a: str, b: str) -> bool:
    """An initial or a clipped form stands for the word: J. and Chris."""
    return a == b or (a.isalpha() and b.isalpha() and (a.startswith(b) or b.startswith(a)))

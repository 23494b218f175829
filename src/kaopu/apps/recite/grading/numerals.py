"""The ways in which a number written in digits can be read aloud."""

from __future__ import annotations

import re

_DIGITS = "零一二三四五六七八九"
_UNITS = ((10**8, "亿"), (10**4, "万"), (1000, "千"), (100, "百"), (10, "十"))
_ONES = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
).split()
_TENS = ("", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_SCALES = ((10**9, "billion"), (10**6, "million"), (1000, "thousand"), (100, "hundred"))
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth"}
_ORDINALS |= {"nine": "ninth", "twelve": "twelfth"}
_LONGEST = 12  # digits of a quantity. A longer run is a code.


def spellings(number: str, *, chinese: bool) -> list[list[str]]:
    """Each reading of "120", "3.5", "40%" or "3rd" as characters or as words, the usual one first."""
    if number[-1].isalpha():
        return [[*way[:-1], _ordinal(way[-1])] for way in spellings(number[:-2], chinese=False)]
    percent = number.endswith("%")
    whole, _, fraction = number.rstrip("%").replace(",", "").partition(".")
    names = _DIGITS if chinese else _ONES
    ways = (
        [] if len(whole) > _LONGEST else _chinese_ways(int(whole)) if chinese else _english_ways(int(whole))
    )
    ways.append([names[int(digit)] for digit in whole])
    after = ["点" if chinese else "point", *(names[int(digit)] for digit in fraction)] if fraction else []
    before = list("百分之") if percent and chinese else []
    return [[*before, *way, *after, *["percent"] * (percent and not chinese)] for way in ways]


def _ordinal(word: str) -> str:
    return _ORDINALS.get(word) or f"{re.sub('y$', 'ie', word)}th"


def _chinese_ways(number: int) -> list[list[str]]:
    full = _chinese(number)
    usual = re.sub("^一十", "十", full)
    ways = [usual, re.sub("^二(?=[百千万亿]|$)", "两", usual), full, re.sub("^一(?=.)", "", usual)]
    return [list(way) for way in dict.fromkeys(ways)]


def _chinese(number: int) -> str:
    for size, name in _UNITS:
        if number >= size:
            many, rest = divmod(number, size)
            return _chinese(many) + name + ("零" * (rest < size // 10) + _chinese(rest) if rest else "")
    return _DIGITS[number]


def _english_ways(number: int) -> list[list[str]]:
    ways = [_english(number, ""), _english(number, "and")]
    if 1100 <= number < 2100 and number % 100 >= 10:  # a year
        ways.append(f"{_english(number // 100, '')} {_english(number % 100, '')}")
    return [way.split() for way in ways]


def _english(number: int, joint: str) -> str:
    for size, name in _SCALES:
        if number >= size:
            many, rest = divmod(number, size)
            tail = f"{joint * (rest < 100)} {_english(rest, joint)}" if rest else ""
            return f"{_english(many, joint)} {name} {tail}"
    return _ONES[number] if number < 20 else f"{_TENS[number // 10]} {_ONES[number % 10] * (number % 10 > 0)}"

"""Finds the amounts, dates, counts and choices in a text, in a form that makes 2万 equal to 20,000."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from kaopu.context.cues import find, patterns, source

CHOICES = ("language", "code", "framework", "database", "format", "colour", "seat", "fare", "transport")

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_DIGITS: dict[str, float] = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 20 + 10 * value for value, word in enumerate(_TENS.split())},
    **{char: value for value, char in enumerate("零一二三四五六七八九")},
    "an": 1,
    **dict(zip("〇两俩仨半", (0, 2, 2, 3, 0.5), strict=True)),
}
_SCALES = {"十": 10, "dozen": 12, "百": 100, "hundred": 100, "千": 1e3, "k": 1e3, "thousand": 1e3}
_SCALES |= {"grand": 1e3, "万": 1e4, "w": 1e4, "million": 1e6, "亿": 1e8}
_UNITS = {
    "money": r"块钱?|[美欧日港]?元|美金|刀|人民币|(?:dollars?|bucks?|euros?|pounds?|quid|yuan|rmb|usd|eur)\b",
    "people": r"[个口]?人|位|(?:people|persons?|guests?|adults?|of us)\b",
    "days": r"天|晚|个?(?:星期|礼拜|月)|周|年|(?:days?|nights?|weeks?|months?|years?)\b",
    "minutes": r"个?小时|个钟头|分钟|秒|(?:hours?|hrs?|minutes?|mins?|seconds?|ms)\b",
    "length": r"个?字|页|行|句话?|(?:words?|pages?|lines?|sentences?|characters?|slides?)\b",
    "distance": r"公里|千米|米|(?:km|miles?|met(?:er|re)s?)\b",
    "weight": r"公斤|斤|克|(?:kg|kilos?|lbs?|grams?)\b",
    "rating": r"分|星级?|stars?\b",
    "percent": r"%|percent\b",
    "size": r"[kmgt]b\b",
    "count": r"[个只件条张家间次份台本首种道套辆岁层楼桌]",
}
_PIECE = re.compile(r"\d[\d,]*(?:\.\d+)?|[a-z]+|[^\s-]")
_IDIOM = re.compile(
    r"千万|万一|十分(?!钟)|百分|一(?:[个只件条张家间次份台本首种道套辆点分]|$)|一两[个次点]?$|one$|半$|grand$"
)
_NO_NOUN = re.compile(r" ?(?:[^a-z]|$|(?:a|per|max|tops|or|for|on|in|to|is|and|total|now|instead)\b)")
_NOISE = re.compile(r"\b(?:the|of|this)\b|(?<=\d)(?:st|nd|rd|th)|(?<=day)s|:00|[ .这本个]")


class Value(NamedTuple):
    """`measure` is its sort (money, day, people…), and `start` and `end` its place in the text."""

    measure: str
    value: float | str
    start: int
    end: int


@cache
def _quantity() -> re.Pattern[str]:
    word = source("digits", "en")
    units = "|".join(f"(?P<{measure}>{unit})" for measure, unit in _UNITS.items())
    return re.compile(
        r"(?P<sign>[$€£¥] ?)?(?P<number>"
        r"(?<![a-z\d.])\d{1,15}(?:,\d{3}){0,5}(?:\.\d{1,6})?"
        r"(?: ?(?:[百千万亿]{1,2}(?:\d(?!\d)千?)?|(?:[kw]|grand|thousand|million)(?![a-z])))?"
        r"|\ban(?= hour)"
        rf"|\b{word}(?:[ -]{word}){{0,5}}\b|{source('digits', 'zh')})(?:[ 多来-]?(?:{units}))?",
        re.ASCII,
    )


def _number(text: str) -> float:
    total = group = digit = 0.0
    scale = 1.0
    for piece in _PIECE.findall(text):
        if piece not in _SCALES:
            digit += _DIGITS[piece] if piece in _DIGITS else float(piece.replace(",", ""))
            scale = 1 if piece == "零" else scale
            continue
        scale = _SCALES[piece]
        if scale >= 1e4 or (scale == 1e3 and piece.isascii()):
            total, group = total + ((group + digit) or 1) * scale, 0
        else:
            group += (digit or 1) * scale
        digit = 0
    # 1万2 is 12,000: a last digit takes the place after the scale before it.
    return total + group + digit * (scale / 10 if scale >= 100 and not text.isascii() and digit < 10 else 1)


def values(folded: str, *, choices: bool = True) -> list[Value]:
    """The values in folded text. With `choices`, a colour, a language or the like counts as one."""
    found: list[Value] = []
    rest = folded
    for measure in ("day", "time", *(CHOICES if choices else ())):
        for pattern in patterns(measure, folded):
            for match in pattern.finditer(rest):
                name = _NOISE.sub("", match[0]).replace("星期", "周").replace("礼拜", "周")
                found.append(Value(measure, name, *match.span()))
                rest = rest[: match.start()] + "|" * len(match[0]) + rest[match.end() :]
    for match in _quantity().finditer(rest):
        digits, unit = match["number"], match.lastgroup
        lone_character = unit == "number" and len(digits) == 1 and not digits.isdigit()
        if lone_character or _IDIOM.fullmatch(match[0]):
            continue
        measure = "money" if match["sign"] else unit or "number"
        number = _number(digits)
        # A sum often has no unit: "酒店最多 500", "stay under 2k".
        if measure == "number" and (
            find("money", folded)
            or (number >= 50 and not digits.startswith("0") and _NO_NOUN.match(rest, match.end()))
        ):
            measure = "money"
        found.append(Value(measure, number, *match.span()))
    return found

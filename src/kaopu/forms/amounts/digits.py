"""What both languages share: the error, one spelling for each character, and Arabic numerals."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import Literal

Reason = Literal["range", "approximate", "ambiguous", "unreadable"]


class AmountError(ValueError):
    """The text has no single exact value.

    `reason` tells an amount that needs a question (a `range`, or one that is `approximate` or
    `ambiguous`) from text that is no amount at all (`unreadable`).
    """

    def __init__(self, message: str, reason: Reason = "unreadable") -> None:
        super().__init__(message)
        self.reason: Reason = reason


_SPELLINGS = {
    "零": "〇○", "一": "壹弌", "二": "贰貳弍弐", "两": "兩倆俩", "三": "叁參叄参弎", "四": "肆", "五": "伍",
    "六": "陆陸", "七": "柒", "八": "捌", "九": "玖", "十": "拾", "百": "佰", "千": "仟", "万": "萬",
    "亿": "億", "廿": "卄", "点": "點", "负": "負", "元": "圆圓", "块": "塊", "币": "幣", "钱": "錢銭",
    "欧": "歐", "镑": "鎊", "韩": "韓", "台": "臺", "卢": "盧", "铢": "銖", "门": "門", "纽": "紐",
    "兰": "蘭", "亚": "亞", "马": "馬", "几": "幾", "数": "數", "余": "餘", "约": "約", "来": "來",
    "过": "過", "内": "內", "于": "於", "个": "個", "¥": "￥", "£": "￡", "₩": "￦", "-": "−﹣",
    "~": "〜–—", "'": "’", " ": "\u3000\t", "\u00a0": "\u202f\u2009",
}  # fmt: skip

# Not NFKC, which would turn 10² into 102 and would move the positions that `find_amounts` reports.
_FOLD = (
    {code: chr(code - 0xFEE0).lower() for code in range(0xFF01, 0xFF5F)}
    | {code: chr(code).lower() for code in range(ord("A"), ord("Z") + 1)}
    | {ord(other): plain for plain, others in _SPELLINGS.items() for other in others}
)


def fold(text: str) -> str:
    """Lower case, half width, simplified script and everyday numerals, character for character."""
    return text.translate(_FOLD)


ARABIC = r"(?:[0-9]{1,3}(?:[ \u00a0'][0-9]{3}(?![0-9]))+|[0-9]+|(?=\.[0-9]))(?:[.,][0-9]+)*"

# Each way to write digits, with its decimal mark. A lone comma is never one: 5,00 may be a slip for 5,000.
_LAYOUTS = [
    (re.compile(r"(0|[1-9][0-9]*)?(\.[0-9]+)?"), "."),
    (re.compile(r"[1-9][0-9]{0,2}([, \u00a0'])[0-9]{3}(\1[0-9]{3})*(\.[0-9]+)?"), "."),
    (re.compile(r"[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}(\.[0-9]+)?"), "."),  # Indian: 12,34,567
    (re.compile(r"[1-9][0-9]{0,2}([. \u00a0])[0-9]{3}(\1[0-9]{3})*,[0-9]{1,2}"), ","),
]


def is_arabic(token: str) -> bool:
    return token[-1] in "0123456789"


def read_arabic(token: str) -> Fraction:
    """The value of one match of `ARABIC`."""
    for layout, mark in _LAYOUTS:
        if layout.fullmatch(token):
            return Fraction(re.sub(rf"[^0-9{mark}]", "", token).replace(mark, "."))
    if re.match(r"0[0-9]", token):
        raise AmountError("a number does not start with 0")
    raise AmountError("its separators could mark thousands or decimals; write it like 1,234.56", "ambiguous")

"""Numbers made of digits and the units 十, 百, 千, 万, 亿 and 兆 (or k and w, as typed in a chat).

A number is split at its largest unit into a head, which counts the unit, and a tail, which is added.
"""

from __future__ import annotations

import re
from fractions import Fraction
from itertools import pairwise

from kaopu.forms.amounts.digits import ARABIC, AmountError, is_arabic, read_arabic

DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
UNITS = {"兆": 10**12, "亿": 10**8, "万": 10**4, "千": 1000, "百": 100, "十": 10}  # largest first
NUMERALS = "".join([*DIGITS, *UNITS, "廿卅卌"])

_SHORT = {"廿": "二十", "卅": "三十", "卌": "四十", "万万": "亿", "k": "千", "w": "万"}
_SHORT_FORM = re.compile(r"[廿卅卌]|万万|(?<=[0-9]) ?[kw]")
_TOKEN = re.compile(rf"{ARABIC}|\S")
_FRACTION = re.compile(r"(?:(.+)又)?(.+)分 *之(.+)")
_DECIMAL = re.compile(r"(.+)点([零一二三四五六七八九0-9 ]+)([百千]?万?亿?)")


def read_chinese(text: str) -> Fraction:
    """The value of folded, unsigned text."""
    text = _SHORT_FORM.sub(lambda short: _SHORT[short[0].strip()], text)
    if parts := _FRACTION.fullmatch(text):
        whole, below, above = (_whole(part) if part else Fraction(0) for part in parts.groups())
        if not below:
            raise AmountError("it divides by zero")
        return whole + above / below
    if parts := _DECIMAL.fullmatch(text):
        whole, scale = _whole(parts[1], clipped=False), _whole("一" + parts[3])
        decimals = "".join(str(DIGITS.get(digit, digit)) for digit in parts[2] if digit != " ")
        if not decimals or whole.denominator > 1 or (scale > 1 and whole >= 10**4):
            raise AmountError("its decimal point is out of place")
        return (whole + Fraction("0." + decimals)) * scale
    return _whole(text)


def _whole(text: str, *, clipped: bool = True) -> Fraction:
    tokens = _TOKEN.findall(text)
    if strange := [
        t for t in tokens if t not in DIGITS and t not in UNITS and not is_arabic(t) and t != "半"
    ]:
        raise AmountError(f"{strange[0]!r} is not part of a number")
    if len(tokens) > 1 and all(token in DIGITS for token in tokens):
        return _spelled_out(tokens)
    if tokens == ["万", "一"]:
        raise AmountError("万一 is a word")
    return _read(tokens, first=True, clipped=clipped)


def _spelled_out(tokens: list[str]) -> Fraction:
    """五二零 is 520, but 七八 is seven or eight."""
    digits = [DIGITS[token] for token in tokens]
    if not digits[0]:
        raise AmountError("a number does not start with 0")
    counting = all(after == before + 1 for before, after in pairwise(digits))
    if counting or "两" in tokens or (len(digits) == 2 and digits[1]):
        raise AmountError("two digits side by side give a range", "range")
    return Fraction("".join(map(str, digits)))


def _read(tokens: list[str], *, first: bool, clipped: bool) -> Fraction:
    """`first`: nothing stands before these tokens. `clipped`: the last unit may be left out, as in 两千五."""
    name = next((name for name in UNITS if name in tokens), None)
    if name is None:
        return _bare(tokens)
    if tokens.count(name) > 1:
        raise AmountError(f"{name} occurs twice")
    unit, at = UNITS[name], tokens.index(name)
    head, tail = tokens[:at], tokens[at + 1 :]
    if head == ["半"] and first and not tail and unit >= 100:
        return Fraction(unit, 2)
    if head:
        count = _read(head, first=first, clipped=True)
    elif name == "十" or (first and len(tail) == 1 and tail[0] in DIGITS):  # 十二, and 千三 for 1,300
        count = Fraction(1)
    else:
        raise AmountError(f"{name} has no digit before it")
    in_figures = first and len(head) == 1 and is_arabic(head[0]) and unit >= 1000  # 15k, 12000万
    most = 10 if unit < 10**4 else 10**8 if name == "亿" else 10**4
    if not count or (count >= most and not in_figures) or (count.denominator > 1 and (tail or unit == 10)):
        raise AmountError(f"what stands before {name} cannot count it")
    if unit >= 10**4 and head[-1:] in (["百"], ["千"]):
        clipped = False  # 一千万五 is said for both 15,000,000 and 10,005,000
    return count * unit + (_tail(tail, unit, clipped=clipped) if tail else 0)


def _tail(tokens: list[str], unit: int, *, clipped: bool) -> Fraction:
    if tokens == ["半"] and unit >= 10**4:
        return Fraction(unit, 2)
    if tokens == ["两"]:
        raise AmountError("a final 两 could be a weight", "ambiguous")
    if tokens == ["0"] or tokens == ["零"]:
        raise AmountError("it stops at a zero")
    skips = tokens[0] in ("零", "0")
    rest = tokens[1:] if skips else tokens
    if not skips and len(rest) == 1 and re.fullmatch(r"0[0-9]+", rest[0]):  # 1万0500
        value = Fraction(rest[0])
    else:
        value = _read(rest, first=False, clipped=clipped)
    if value >= unit or value < 1:
        raise AmountError("its parts are not in falling order")
    if skips or unit == 10:
        return value
    if any(token in UNITS for token in rest):
        if unit > 10**4 and value < unit // 10**4:
            raise AmountError("its last part may or may not count 万; put in 万 or 零", "ambiguous")
        return value
    if len(rest[0]) == 1 and clipped:
        return value * unit / 10
    if value * 10 >= unit or (unit == 10**4 and value >= 100):  # 1万2000 and 1万600, but not 1万25
        return value
    raise AmountError("its last digits could stand in more than one place", "ambiguous")


def _bare(tokens: list[str]) -> Fraction:
    if len(tokens) == 1 and tokens[0] in DIGITS:
        return Fraction(DIGITS[tokens[0]])
    if len(tokens) == 1 and is_arabic(tokens[0]):
        return read_arabic(tokens[0])
    if len(tokens) == 2 and all(DIGITS.get(token) for token in tokens):
        raise AmountError("two digits side by side give a range", "range")
    raise AmountError("it is not one number")

"""Numbers in English words, or in digits with a word for their scale.

As in Chinese, a number is split at its largest scale into a head, which counts it, and a tail.
"""

from __future__ import annotations

import re
from fractions import Fraction

from kaopu.forms.amounts.digits import ARABIC, AmountError, is_arabic, read_arabic

_ONES = "zero one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"

SMALL = (
    {word: value for value, word in enumerate(f"{_ONES} {_TEENS}".split())}
    | {word: tens * 10 for tens, word in enumerate(_TENS.split(), 2)}
    | {"nought": 0, "naught": 0}
)
SCALES = {
    word: scale
    for scale, words in {
        12: "dozen dozens",
        100: "hundred",
        10**3: "thousand grand k",
        10**5: "lakh lakhs",
        10**6: "million mil mln mn m",
        10**7: "crore crores",
        10**9: "billion bln bn b",
        10**12: "trillion tln tn",
    }.items()
    for word in words.split()
}
PARTS = {"half": Fraction(1, 2), "quarter": Fraction(1, 4), "quarters": Fraction(1, 4)}
JOINERS = ("a", "and", "of", "point", "oh")

_TOKEN = re.compile(rf"{ARABIC}|[a-z]+|\S")
# What adds nothing: the hyphen of twenty-one, a comma after a scale, and "of a" in "a quarter of a million".
_FILLER = re.compile(
    r"(?<=[a-z0-9]) ?- ?(?=[a-z])|(?<=and|ion), (?=[a-z])|(?<=half|rter|ters)(?: of)? a (?=[a-z])"
)
_DIGITS = {word: str(value) for word, value in SMALL.items() if value < 10} | {"oh": "0"}


def read_english(text: str) -> Fraction:
    """The value of folded, unsigned text."""
    tokens = _TOKEN.findall(_FILLER.sub(" ", text))
    for token in tokens:
        if not (token in SMALL or token in SCALES or token in PARTS or token in JOINERS or is_arabic(token)):
            raise AmountError(f"{token!r} is not part of a number")
    return _read(tokens, first=True)


def _read(tokens: list[str], *, first: bool) -> Fraction:
    scales = [SCALES.get(token, 0) for token in tokens]
    scale = max(scales, default=0)
    if not scale:
        return _unscaled(tokens)
    if scales.count(scale) > 1:
        raise AmountError("a scale occurs twice")
    at = scales.index(scale)
    head, tail = tokens[:at], tokens[at + 1 :]
    if head == ["a"] or (first and not head and tokens[0] in ("hundred", "thousand", "million")):
        count = Fraction(1)
    else:
        count = _read(head, first=first)
    if not count or (scale == 100 and count >= 100) or (tail and count.denominator > 1):
        raise AmountError(f"what stands before {tokens[at]!r} cannot count it")
    return count * scale + (_tail(tail, scale) if tail else 0)


def _tail(tokens: list[str], scale: int) -> Fraction:
    joined = tokens[0] == "and"
    rest = tokens[1:] if joined else tokens
    value = _read(rest, first=False)
    if not value or value >= scale:
        raise AmountError("its parts are not in falling order")
    if value < 1 and rest[-1] in PARTS:
        if not joined or scale == 100:
            raise AmountError("its fraction could be of one or of the scale", "ambiguous")
        return value * scale  # a million and a half
    if not joined and scale > 1000 and value < 10:
        raise AmountError("its last part may have lost its scale; put in the scale or 'and'", "ambiguous")
    return value


def _unscaled(tokens: list[str]) -> Fraction:
    match tokens:
        case ["half"] | ["a", "half" | "quarter"] | ["quarter"]:
            return PARTS[tokens[-1]]
        case [count, part] if part in PARTS and count in ("one", "three"):
            if (count == "three") == (part == "quarters"):
                return SMALL[count] * PARTS[part]
        case [*whole, "and", count, part] if part in PARTS:
            return _integer(whole) + _unscaled([count, part])
        case _ if "point" in tokens:
            at = tokens.index("point")
            return (_integer(tokens[:at]) if at else 0) + _decimals(tokens[at + 1 :])
        case [token] if is_arabic(token):
            return read_arabic(token)
    return _integer(tokens)


def _decimals(tokens: list[str]) -> Fraction:
    if tokens and all(token in _DIGITS for token in tokens):
        return Fraction("0." + "".join(_DIGITS[token] for token in tokens))
    if len(tokens) == 1 and tokens[0].isdigit():
        return Fraction("0." + tokens[0])
    return _integer(tokens) / 100  # point twenty-five


def _integer(tokens: list[str]) -> Fraction:
    if len(tokens) == 1 and tokens[0].isdigit():
        return read_arabic(tokens[0])
    match [SMALL.get(token) for token in tokens]:
        case [int(value)]:
            return Fraction(value)
        case [int(tens), int(ones)] if tens >= 20 and 0 < ones < 10:
            return Fraction(tens + ones)
        case [int(low), int(high)] if high == low + 1 < 10:
            raise AmountError("two numbers side by side give a range", "range")
        case [int(), int(cents), *_] if cents >= 10:
            raise AmountError("its first number could count ones or hundreds", "ambiguous")
    raise AmountError("it is not one number")

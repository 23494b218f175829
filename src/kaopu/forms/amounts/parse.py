"""One whole expression into one exact value, or the reason why it has none."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import cache

from kaopu.forms.amounts import chinese, english
from kaopu.forms.amounts.currencies import currency_of, unit_of, unit_pattern
from kaopu.forms.amounts.digits import AmountError, fold

MAX_LENGTH = 200

# Words that make an amount inexact, by where they stand.
BEFORE = (
    "大约|大概|约莫|约|将近|接近|近|差不多|不到|不足|不超过|不少于|不低于|超过|至少|最少|至多|最多|起码|逾|"
    "少于|多于|低于|高于|上|about|around|approximately|approx\\.?|roughly|nearly|almost|some|circa|"
    "over|under|(?:no )?(?:more|less|fewer) than|at least|at most|up to|[~≈<>≤≥]"
)
AFTER = "左右|上下|以上|以下|以内|之内|出头|不到|or so|or more|or less|-?ish|-?odd|plus|\\+"
INSIDE = (
    "好几|几|多|余|来|把|数|(?:a )?few|several|(?:a )?couple(?: of)?|(?:hundred|thousand|million)s(?: of)?"
)
BETWEEN = "到|至|或者|或|~|-|to|or"

_INEXACT = re.compile(f"{BEFORE}|{AFTER}|{INSIDE}")
_VAGUE_ALONE = re.compile(r"(?:hundred|thousand|million)s")
_RANGE = re.compile(rf"(?:between |from |从)?(.+?) ?(?:(?<![a-z])(?:{BETWEEN}|and)(?![a-z])) ?(.+?)(?:之间)?")
_SIGN = re.compile(r"(?:(-|负|minus |negative )|\+|正) ?")
_ENDING = re.compile(r"(?<=[^ 0-9]) ?[整正]$|(?<=[0-9])整$| only$")
_ONE_DIGIT = re.compile(r"(?:and )?(?:[1-9]|one|two|three|four|five|six|seven|eight|nine)")
_COUNTS_CENTS = re.compile(r"(?!yuan|kuai|jiao|mao)[^\u4e00-\u9fff]+")
_CHINESE = re.compile(rf"[{chinese.NUMERALS}半点]|[0-9] ?w|[0-9]k[0-9]")


@dataclass(frozen=True)
class Amount:
    """An exact amount, counted in the currency's main unit (五毛 is 0.5).

    `currency` is an ISO 4217 code, or None if the text does not settle one. `unit` is the first word or sign
    for money in the text, so "20 pesos" (`unit="pesos"`) can be told from a bare "20" (`unit=None`).
    """

    value: Decimal
    currency: str | None = None
    unit: str | None = field(default=None, compare=False)


def parse_amount(text: str) -> Amount:
    """Read all of `text` as one amount, such as 1万2, 三块五, 壹万贰仟元整 or "two million dollars".

    Raises `AmountError`, a `ValueError`, unless the text has exactly one value. Zero, negative amounts and
    fractions of a cent are read as written: whether they can be paid is the caller's rule.
    """
    if len(text) > MAX_LENGTH:
        raise AmountError(f"An amount has at most {MAX_LENGTH} characters, and this has {len(text):,}.")
    try:
        return read(fold(text))
    except AmountError as error:
        raise AmountError(f"Cannot read {text!r} exactly: {error}.", error.reason) from None


def parse_number(text: str) -> Decimal:
    """Read all of `text` as one number with no currency, such as 1.2万, 两千五 or "two million"."""
    amount = parse_amount(text)
    if amount.unit:
        raise AmountError(f"{text!r} is money, not a bare number: use parse_amount.")
    return amount.value


def read(text: str) -> Amount:
    """`parse_amount` for text that is already folded."""
    text = re.sub(r"[^\S\u00a0]+|(?<![0-9])\u00a0|\u00a0(?![0-9])", " ", text).strip()
    text = re.sub(r"[.。]$", "", text)
    try:
        return _money(text)
    except AmountError:
        if (ends := _RANGE.fullmatch(text)) and _is_range(text, ends[1], ends[2]):
            raise AmountError("it is a range; give one amount", "range") from None
        if _is_approximate(text):
            raise AmountError("it is approximate; give the exact amount", "approximate") from None
        raise


def _is_range(text: str, low: str, high: str) -> bool:
    if text[len(low) :].startswith(" and ") and not text.startswith("between "):
        return False
    return all(_has_value(_INEXACT.sub("", end).strip()) for end in (low, high))


def _is_approximate(text: str) -> bool:
    if not _INEXACT.search(text):
        return False
    # 一万多 is an amount without its vague word, and 几百 with a digit in that word's place.
    stand_in = "三" if re.search(r"[几数上]", text) else " three "
    tries = [_INEXACT.sub("", text), _INEXACT.sub(stand_in, text), "一" + _INEXACT.sub("", text)]
    if not _INEXACT.sub("", text).strip():
        return bool(_VAGUE_ALONE.match(text))
    return any(_has_value(attempt.strip()) for attempt in tries)


def _has_value(text: str) -> bool:
    try:
        _money(text)
    except AmountError as error:
        return error.reason != "unreadable"
    return True


@cache
def _splitter() -> re.Pattern[str]:
    return re.compile(f"({unit_pattern()})")


def _money(text: str) -> Amount:
    """The shape is: a sign, words for the currency, then numbers that count ever smaller units."""
    pieces = _splitter().split(_ENDING.sub("", text))
    numbers, words = [piece.strip() for piece in pieces[::2]], pieces[1::2]
    units = [unit_of(word) for word in words]
    # Each number with how many of its unit make one; None if no unit follows it.
    terms: list[tuple[str, int | None]] = []
    sign = ""
    for at, number in enumerate(numbers):
        per = units[at].per if at < len(units) else None
        if not terms and not sign and (signed := _SIGN.match(number + " ")):
            sign, number = "-" if signed[1] else "+", number[signed.end() :]
        if not terms and at:
            number = number.removeprefix(":").strip()  # 人民币：100
        if number:
            terms.append((re.sub(r"(?<=[0-9a-z])-$", "", number) if per else number, per))  # a 12-cent rise
        elif per and (per > 1 or words[at] in ("元", "块")):
            raise AmountError(f"{words[at]} has no number before it")
    if not terms:
        raise AmountError("it holds no number")
    value, currency = _add_up(terms), currency_of(units)
    last, per = terms[-1]
    if len(terms) > 1 and per is None and _ONE_DIGIT.fullmatch(last) and _COUNTS_CENTS.fullmatch(words[-1]):
        raise AmountError("its last digit could be cents or tens of cents", "ambiguous")  # 15 dollars 5
    if currency == "EUR" and re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", terms[0][0]):
        raise AmountError("in euros, its point could mark thousands or decimals", "ambiguous")
    return Amount(_decimal(-value if sign == "-" else value), currency, words[0] if words else None)


def _add_up(terms: list[tuple[str, int | None]]) -> Fraction:
    (before, per), *rest = terms
    count, last = _number(before), per or 1
    if last > 1 and count >= 100 and _CHINESE.search(before):
        raise AmountError("it may lack a 元 before its small change", "ambiguous")  # 一百五毛
    total = count / last
    for number, per in rest:
        if count.denominator > 1 or (per and per <= last):
            raise AmountError("it holds more than one amount")
        number = re.sub(r"^(?:,? ?and |, |又) ?", "", number)
        if per is None:
            return total + _small_change(number, before, last)
        count = _number(re.sub(r"^[零0](?=[1-9一二两三四五六七八九十])", "", number))
        if count.denominator > 1 or count * last >= per:
            raise AmountError("its small change is more than a whole unit")
        total, last, before = total + count / per, per, number
    return total


def _small_change(number: str, before: str, per: int) -> Fraction:
    """What follows the last unit and has none of its own: the 五 of 三块五, or the 50 of "15 dollars 50"."""
    if per == 100:
        raise AmountError("it goes on after its smallest unit")
    if number in ("半", "a half"):
        return Fraction(1, 2 * per)
    if re.fullmatch(r"[零一二两三四五六七八九0-9]{1,2}", number):
        digits = "".join(str(chinese.DIGITS.get(digit, digit)) for digit in number)
        if not number.isascii() and len(digits) == 2 and 0 < int(digits[0]) == int(digits[1]) - 1:
            raise AmountError("two digits side by side give a range", "range")
    else:
        count = _number(number)
        if count.denominator > 1 or count >= 100 or not number.isascii():
            raise AmountError("it holds more than one amount")
        digits = str(count)
    if len(digits) == 2 and per == 10:
        raise AmountError("its small change is more than a whole unit")
    if before[-1] in "百千万亿kw":
        raise AmountError("its last digit could be small change or part of the number", "ambiguous")  # 1万块2
    return Fraction("0." + digits) / per


def _number(text: str) -> Fraction:
    return chinese.read_chinese(text) if _CHINESE.search(text) else english.read_english(text)


def _decimal(value: Fraction) -> Decimal:
    """Built from digits, because arithmetic on Decimals rounds to the caller's precision."""
    for places in range(MAX_LENGTH):
        if 10**places % value.denominator == 0:
            return Decimal(f"{value.numerator * 10**places // value.denominator}E-{places}")
    raise AmountError("it has no exact decimal value", "approximate")

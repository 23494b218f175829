"""Every figure in a text: contacts, dates, times, and numbers with their units."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cache

from kaopu.evidence.dates import YEAR, blank, find_dates, find_times
from kaopu.evidence.value import Value
from kaopu.evidence.words import entries, listed, table
from kaopu.forms import AmountError, parse_amount, parse_number
from kaopu.forms.amounts.currencies import unit_pattern

_CONTACT = re.compile(
    r"(?<![\w.+-])(?P<email>[\w.+-]{1,64}@[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){1,5})"
    r"|(?:https?://(?:www\.)?|www\.)(?P<url>[\w./?=&%#~-]{0,300}\w)"
    r"|(?<![\w.,$-])(?P<phone>(?:\+\d{1,3}[ -]?)?(?:1[3-9]\d{9}|[48]00\d{7}|0\d{2,3}[ -]?\d{7,8}"
    r"|(?:1-)?(?:\(\d{2,4}\) ?|\d{2,4}[-.])\d{3,4}[-.]\d{4}|\d{2,5} \d{3,4} \d{4}|\d{3}-\d{4}(?<!000)))(?!\d)",
    re.ASCII,
)
_SMALL = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    "|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
)
_SCALE = "hundred|thousand|million|billion|trillion"
_HAN = "零一二两三四五六七八九十百千万亿壹贰叁肆伍陆柒捌玖拾佰仟"
_DECIMAL_COMMA = r"\d{1,3}(?:\.\d{3}){1,5},\d\d(?!\d)|(?<=€)\d{1,9},\d\d(?!\d)|\d{1,9},\d\d(?= ?(?:€|eur))"
_NUMERAL = (
    rf"{_DECIMAL_COMMA}|"
    r"(?:\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d{1,18})(?:\.\d{1,9})?"
    rf"(?: ?[多余]?[十百千万亿]{{1,2}}(?![米克瓦])(?:\d{{1,4}}[千百]?(?![\d.]))?| (?:{_SCALE})\b|(?:k|w|bn)(?![a-z]))?"
    rf"|\b(?:{_SMALL})(?:[ -](?:(?:and )?(?:{_SMALL})|{_SCALE})){{0,8}}\b"
    r"|(?:(?<=within )|(?<=for )|(?<=about )|(?<=takes )|(?<=after )|(?<=lasts ))an?\b"
    rf"|[{_HAN}]{{1,16}}(?:点[{_HAN}]{{1,6}})?(?<![十百千万]千(?=[米克]))|半"
)
_NUMBER = re.compile(
    rf"(?P<percent>[百千万]分之)?(?:(?<![a-z\d.#第])|(?<=rmb)|(?<=usd)|(?<=cny))"
    rf"(?P<minus>(?<![^ (:])-(?=\d))?(?P<low>{_NUMERAL})"
    rf"(?:(?: ?[-~至到] ?| to )[$¥€£]?(?P<high>{_NUMERAL}))?(?P<more>[多余+])?(?: \(\d+\))?"
)
_GAP = re.compile(r"[ -]?(?P<each>个)?(?P<half>半)?")
_COUNTED = re.compile(r" (?!(?:was|is|has|as|census)\b)(?:[a-z]+s|people|staff)\b")
_STATED = re.compile(r"(?:\bis|\bare|[:=为是])\"? ?$")
_HALF_PRICE = re.compile(r"\bhalf(?=[ -](?:price|off)\b)|半(?=价)")
_ROUGHLY = Decimal("0.05")
_DISCOUNT = re.compile("[一二三四五六七八九]{2}折")  # 八五折
_HALF = Decimal(50)
_NOT_MONEY = {"分", "毫", "won", "try", "all", "top", "pen", "cup", "mad", "real"}


@cache
def _units() -> tuple[re.Pattern[str], list[tuple[str, Decimal]]]:
    rows = [
        (word, name, size)
        for name, units in table()["units"].items()
        for words, size in units.items()
        for word in entries(words)
    ]
    rows.sort(key=lambda row: -len(row[0]))
    either = "|".join(f"({word})" + ("(?![a-z])" if word.isascii() else "") for word, _, _ in rows)
    return re.compile(either), [(name, Decimal(str(size))) for _, name, size in rows]


@cache
def _money() -> tuple[re.Pattern[str], re.Pattern[str]]:
    return re.compile(rf"({unit_pattern()}) ?$"), re.compile(rf" ?({unit_pattern()})")


def find_figures(text: str) -> list[Value]:
    """`text` is folded. The figures come in order of position."""
    found = [
        Value("contact", *match.span(), unit=kind, readings=(_contact(match[kind], kind),))
        for match in _CONTACT.finditer(text)
        if (kind := match.lastgroup)
    ]
    found += find_dates(blank(text, found))
    found += find_times(blank(text, found))
    found += (Value("number", *m.span(), "percent", _HALF, _HALF) for m in _HALF_PRICE.finditer(text))
    found += _numbers(blank(text, found))
    return sorted((with_role(value, text) for value in found), key=lambda value: value.start)


def _contact(text: str, kind: str) -> str:
    return re.sub(r"\D", "", text).lstrip("0") if kind == "phone" else text


def with_role(value: Value, text: str) -> Value:
    """The value marked as former or as a threshold, where the words beside it say so."""
    reach = max(value.start - 32, 0), value.start
    if listed("former", after=r"(?: (?:at|on|by|\w+ed))?[ :为是的]{0,2}$").search(text, *reach):
        return replace(value, role="former")
    if _changed_from(text, value.start):
        return replace(value, role="former")
    # In 3月1日调整为 the date is when the change was made, unless 由 comes before it.
    changes = value.kind != "date" or text[slice(*reach)].rstrip().endswith(("由", "从"))
    if changes and listed("changed_to", before=" ?").match(text, value.end):
        return replace(value, role="former")
    if value.kind == "number" and (
        (
            listed("threshold", after=" ?$").search(text, *reach)
            and not listed("not_negation", after="s? ?$").search(text, *reach)
        )
        or listed("threshold_after", before=" ?").match(text, value.end)
    ):
        return replace(value, role="threshold")
    return value


def _changed_from(text: str, start: int) -> bool:
    return bool(listed("changed_from", after=" from [$¥€£]?$").search(text, max(start - 20, 0), start))


def _numbers(text: str) -> Iterator[Value]:
    done = 0
    while match := _NUMBER.search(text, done):
        if match["high"] and _changed_from(text, match.start()):
            match = _NUMBER.match(text, match.start(), match.end("low")) or match  # two values, not a range
        try:
            value = _measured(text, match)
        except AmountError:
            done = match.end()
            continue
        done, written = value.end, match["low"]
        if value.unit:
            yield value
        elif YEAR.fullmatch(written):
            counted = _COUNTED.match(text, match.end())
            if not counted or text.endswith(("in ", "the "), 0, match.start()):
                yield Value("date", *match.span(), days=((int(written), None, None),))
            if counted or _STATED.search(text, max(match.start() - 6, 0), match.start()):
                yield value
        elif re.match(r"[a-z]|\.\d", text[done : done + 2]) or written in ("one", "a", "an"):
            continue  # 5th, 4g, 1.2.3, one of
        elif written[0].isascii() or re.search(".[十百千万亿]", written):  # not 张三 or 一起
            yield value


def _measured(text: str, match: re.Match[str]) -> Value:
    start, end = match.span()
    if _DISCOUNT.match(text, start):
        low = high = parse_number(f"{text[start]}点{text[start + 1]}")
    else:
        low, high = _read(match["low"]), _read(match["high"] or match["low"])
    if match["high"] and (scale := re.search(rf"(?:[百千万亿k]+| (?:{_SCALE}))$", match["high"])):
        scaled = low * _read("1" + scale[0])  # 3-5万
        low = scaled if scaled <= high else low
    if high < low:  # a score, or a fall from one figure to another
        high = low
    if match["minus"]:
        low = high = -low

    unit, size, currency = "", Decimal(1), None
    gap = _GAP.match(text, end)
    assert gap  # it may be empty
    sign = _money()[0].search(text, max(start - 8, 0), start)
    if sign and (
        sign[1] in _NOT_MONEY
        or sign[1][-1] in "元块角毛刀"
        or text[sign.start() - 1 : sign.start()].isdigit()
    ):
        sign = None
    word = _money()[1].match(text, end)
    measure = _units()[0].match(text, gap.end())
    if match["percent"]:
        unit, size = "percent", 100 / _read("1" + match["percent"][0])
    elif sign or (word and word[1] not in _NOT_MONEY and not (measure and measure.end() > word.end())):
        unit, start = "money", sign.start() if sign else start
        if sign and (scale := re.compile(r"[mb]\b").match(text, end)):
            times = 10 ** (6 if scale[0] == "m" else 9)
            low, high, end = low * times, high * times, scale.end()
        named = sign[1] if sign else word[1] if word else ""
        one = parse_amount(f"{named}1" if sign else f"1 {named}")
        low, high, currency = low * one.value, high * one.value, one.currency
        end = word.end() if word and word[1] not in _NOT_MONEY and not (sign and word[1] in "$¥€£") else end
    elif measure and measure.lastindex:
        unit, size = _units()[1][measure.lastindex - 1]
        end = measure.end()
        if unit == "discount" and low > 10:  # 85折 is 8.5折
            low, high = low / 10, high / 10
        if gap["half"] or (unit == "duration" and text[end : end + 1] == "半"):
            low = high = low + Decimal("0.5")
    elif gap["each"] and match["low"] != "一":
        unit, end = "count", gap.end()

    # 1.2万 people has been rounded, and a price or a limit of 1.2万 has not.
    rounded = re.search(rf"\.(\d+) ?(?:[万亿]|{_SCALE})", match["low"])
    if match["more"] or _hedged(text, start, end):
        low, high = low - abs(low) * _ROUGHLY, high + abs(high) * _ROUGHLY * (2 if match["more"] else 1)
    elif rounded and unit != "money":
        half = _read("1" + rounded[0].lstrip(".0123456789")) / 10 ** len(rounded[1]) / 2
        low, high = low - half, high + half
    return Value("number", start, end, unit, low * size, high * size, size, currency)


def _hedged(text: str, start: int, end: int) -> bool:
    before = listed("hedge", after=" ?$").search(text, max(start - 16, 0), start)
    return bool(before or listed("hedge_after", before=" ?").match(text, end))


def _read(numeral: str) -> Decimal:
    special = {"半": Decimal("0.5"), "a": Decimal(1), "an": Decimal(1)}
    if numeral.isdecimal():
        return Decimal(numeral)
    if re.fullmatch(r"[\d.]+,\d\d", numeral):
        return Decimal(numeral.replace(".", "").replace(",", "."))
    return special.get(numeral) or parse_number(re.sub("[多余]", "", numeral))

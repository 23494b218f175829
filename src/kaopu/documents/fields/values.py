"""Sums, dates, numbers and accounts in a few words, read by the conventions of the whole document."""

from __future__ import annotations

import datetime as dt
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, cached_property
from typing import Any

from kaopu.core.errors import require
from kaopu.documents.dates import Day, spelled_dates
from kaopu.documents.sheet import Place, Row, fold
from kaopu.forms import AmountError, parse_amount
from kaopu.forms.amounts.currencies import unit_of, unit_pattern


@dataclass(frozen=True, slots=True)
class Reading:
    """A value and where it stands. Of several for one field, the lowest `rank` is the best."""

    value: Any
    place: Place | None = None
    rank: int = 0
    doubts: tuple[str, ...] = ()
    source: str = ""  # if it is not that of its page
    confirmed: bool = False

    def doubt(self, *doubts: str) -> Reading:
        return replace(self, doubts=tuple(dict.fromkeys(self.doubts + doubts)))


def has_cents(reading: Reading) -> bool:
    return bool(reading.value.as_tuple().exponent == -2)


_NUMBER = re.compile(
    r"(?<![\d.,])(?:\d{1,3}(?:[ '\u00a0]\d{3}){1,5}(?:[.,]\d{1,2})?(?![\d.,]?\d)"
    r"|\d{1,20}(?:(?:[.,]|[.,] (?=\d{3}[.,]\d|\d\d$))\d{1,20}){0,6}(?!\d))"  # OCR may put a space after a mark
)
_NOT_A_SUM = re.compile(r" ?(?:%|‰|[年月日天号个期份]|days?\b|tage|jours)|[-/:.]\d")
_MINUS = re.compile(r"(?:^|[^\w])(?:-(?:[^\w\s]{1,2} ?|[a-z]{3} ?| [$€£¥])?|[$€£¥]-)$|(?:^|\t)- $|[a-z]{3}-$")
_SCALE = re.compile(r" ?([万亿])")
_NUMERALS = "零壹贰貳叁參叄肆伍陆陸柒捌玖拾"
_CAPITALS = re.compile(
    rf"(?P<minus>\(负数\)|负)? ?(?P<words>[{_NUMERALS}][ {_NUMERALS}佰仟万萬亿億圆元角分]{{1,60}}[整正]?)"
)
_NAMED_MONTH = re.compile(
    r"(?<![\d.])(\d\d?)(?:\.|er|o|st|nd|rd|th)?[ /-]?(?:de )?([a-z]{3,12})\.?[ /,-]{0,2}(?:del? )?(\d{4}|\d\d(?![\d:]))"
)
_SHORT_YEAR = re.compile(r"(?<![\d./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d\d|20\d\d)(?![\d/-]|\.\d)")
_REIWA = re.compile(r"令和 ?(\d\d?) ?年 ?(\d\d?) ?月 ?(\d\d?) ?日")
_COMPACT = re.compile(r"(?<![\w-])(20\d\d)(\d\d)(\d\d)(?![\da-z-])")
_LANGUAGES = ("en", "de", "de_AT", "fr", "es", "it", "nl", "pt", "pl", "sv", "da", "cs", "tr")
_STATES = (
    "A[KLRZ]|C[AOT]|D[CE]|FL|GA|HI|I[ADLN]|K[SY]|LA|M[ADEINOST]|N[CDEHJMVY]|O[HKR]|PA|RI|S[CD]|T[NX]|UT|V[AT]"
    "|W[AIVY]"
)
_AMERICAN = re.compile(rf"[a-z],? ?(?:{_STATES}) ?\d{{5}}\b(?! [A-Z][a-z])|\bU\.?S\.?A\b|United States")
_DAY_FIRST = re.compile(r"\b(?:iban|vat|gst|abn|factur[ae]|fattura|factuur|fa[k]?tura|rechnung)|[€£]")
_TAX_ID = re.compile(r"[\s:#.]{0,4}([a-z]{0,3}[ -]?\d(?:[\da-z]|[ ./-](?=\d|[a-z](?![a-z]))){6,40})")
_IBAN = re.compile(r"(?<![a-z\d])[a-z]{2} ?\d\d(?:[ \t]?[a-z\d]){11,32}")
_ACCOUNT = re.compile(r"(?<![\d.,])\d(?:[ -]?[\d*]){5,33}(?![\d]|[.,]\d)")
_IDENTIFIER = re.compile(
    r"[^\s,;:，；。、]{1,60}(?: ?[/-] ?[A-Z\d]{1,20}(?![a-z])| [\d][\w/-]{0,20}(?![.\w]))*"
)
_THOUSANDTHS = re.compile(r"\b(?:BHD|JOD|KWD|OMR|TND)\b")  # currencies with three decimals
_SIGNS = {"zl": "PLN", "kc": "CZK", "円": "JPY", "日本元": "JPY"}


@cache
def _months() -> dict[str, int]:
    names = require("babel.dates", "documents").get_month_names
    months = {"sept": 9, "mrz": 3, "maerz": 3}
    for language in _LANGUAGES:
        for width in ("wide", "abbreviated"):
            for number, name in names(width, locale=language).items():
                months.setdefault(fold(name).rstrip("."), number)
    return months


@cache
def _codes() -> frozenset[str]:
    """The currencies in use, but for codes that are also everyday words."""
    territories = require("babel.core", "documents").get_global("territory_currencies").values()
    used = {code for entries in territories for code, _, end, tender in entries if tender and not end}
    return frozenset(used - {"ALL", "TOP", "CUP", "BOB", "SOS", "GEL", "MOP", "PEN", "MAD", "BAM", "AMD"})


def plain_number(digits: str, mark: str) -> tuple[Decimal, bool] | None:
    """The value, and whether it could be read another way. `mark` is the document's decimal mark, if known."""
    *groups, last = re.split(r"[.,]", digits := re.sub(r"[ '\u00a0]", "", digits))
    if not groups:
        return Decimal(last), False
    marks = re.findall(r"[.,]", digits)
    thousands = len(last) == 3 and len(set(marks)) == 1 and len(groups[0]) <= 3 and groups[0] != "0"
    if thousands and (len(marks) > 1 or marks[0] != mark):
        return Decimal("".join(groups) + last), len(marks) == 1 and not mark and marks[0] == "."
    if any(len(group) not in (2, 3) for group in groups[1:]) or (groups[1:] and len(groups[-1]) != 3):
        return None
    return Decimal(f"{''.join(groups)}.{last}"), thousands


def _days(text: str) -> list[tuple[int, int, Sequence[Day]]]:
    found: list[tuple[int, int, Sequence[Day]]] = [one for one in spelled_dates(text) if all(one[2][0])]

    def add(match: re.Match[str], *days: tuple[int, int, int]) -> None:
        if not any(start < match.end() and match.start() < end for start, end, _ in found):
            found.append((*match.span(), [(y + 2000 * (y < 100), m, d) for y, m, d in dict.fromkeys(days)]))

    for match in _NAMED_MONTH.finditer(text):
        if month := _months().get(match[2]):
            add(match, (int(match[3]), month, int(match[1])))
    for match in _SHORT_YEAR.finditer(text):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        add(match, (year, first, second), (year, second, first))
    for match in _REIWA.finditer(text):
        add(match, (2018 + int(match[1]), int(match[2]), int(match[3])))
    for match in _COMPACT.finditer(text):
        add(match, (int(match[1]), int(match[2]), int(match[3])))
    return sorted(found, key=lambda one: one[0])


def _date(day: Day) -> dt.date | None:
    try:
        return dt.date(day[0] or 0, day[1] or 0, day[2] or 0)
    except ValueError:
        return None


def iso_day(text: str) -> dt.date | None:
    """The date in text from a program, which has one reading."""
    days = [days for _, _, days in _days(fold(text[:100]).replace("t0", " 0")) if len(days) == 1]
    return _date(days[0][0]) if days else None


class Conventions:
    """How one document writes things, and readers that follow it. Each yields what a place holds, in order."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.text = "\n".join(row.text for row in rows)
        self.plain = fold(self.text)

    @cached_property
    def mark(self) -> str:
        places = 3 if _THOUSANDTHS.search(self.text) else 2
        votes = Counter(re.findall(rf"\d([.,])\d{{2,{places}}}(?![\d%]|[.,/-]\d)", self.plain))
        votes.update(re.findall(r"\d([.,])-", self.plain))  # 1.800,-
        return max(votes, key=lambda mark: votes[mark], default="")

    @cached_property
    def american(self) -> bool:
        return bool(_AMERICAN.search(self.text))

    @cached_property
    def _japanese(self) -> bool:
        """A Chinese invoice may well name a Japanese product."""
        chinese = re.search("发票|人民币|价税|[甲乙]方", self.plain)
        return not chinese and bool(re.search("[\u3041-\u30ff]|請求書|御中", self.text))

    @cached_property
    def _order(self) -> tuple[bool, bool]:
        """Whether the day comes first, and whether that is sure. A date with one reading says it best."""
        pairs = [(int(match[1]), int(match[3])) for match in _SHORT_YEAR.finditer(self.plain)]
        shown = {first > 12 for first, second in pairs if min(first, second) <= 12 < max(first, second) <= 31}
        if len(shown) == 1:
            return shown.pop(), True
        elsewhere = self.mark == "," or bool(_DAY_FIRST.search(self.plain))
        return elsewhere or not (self.american or "$" in self.plain), self.mark == "," and not self.american

    def dates(self, place: Place) -> Iterator[Reading]:
        text = place.plain.replace("\t", " ")
        for start, end, days in _days(text) if re.search(r"\d\d|[〇○零]", text) else ():
            if dates := [date for day in days if (date := _date(day))]:
                day_first, sure = (True, True) if "." in text[start:end] else self._order
                doubts = () if sure or len(dates) == 1 else ("ambiguous",)
                yield Reading(dates[-1 if day_first else 0], place.part(start, end), doubts=doubts)

    def numbers(self, place: Place) -> Iterator[Reading]:
        """Not rates, dates or parts of a code."""
        text = place.plain
        for match in _NUMBER.finditer(text):
            start, end = match.span()
            before = text[max(start - 6, 0) : start]
            if _NOT_A_SUM.match(text, end) or re.search(r"\d[-/:]$", before):
                continue
            if not (number := plain_number(match[0], self.mark)):
                continue
            value, unsure = number
            if scale := _SCALE.match(text, end):
                value, end = Decimal(int(value * 10 ** (6 if scale[1] == "万" else 10))) / 100, scale.end()
            bracketed = re.search(r"(?:^|[\s$€£])\([$€£]?$", before) and text[end : end + 1] == ")"
            # In ¥5,000- the dash only closes the sum.
            trailing = re.match(r"-(?![\w-])| ?cr\b", text[end : end + 4]) and not before.endswith("¥")
            if _MINUS.search(before) or trailing or (bracketed and not match[0].isdigit()):
                value = -value
            yield Reading(value + 0, place.part(start, end), doubts=("ambiguous",) * unsure)

    def money(self, place: Place) -> Iterator[Reading]:
        """The numbers that have cents, or a currency beside them."""
        row, dates = place.row, [date.place for date in self.dates(place) if date.place]
        for number in self.numbers(place):
            if (at := number.place) and not any(date.start <= at.start < date.end for date in dates):
                around = self.currencies(Place(row, max(at.start - 8, 0), min(at.end + 8, len(row.text))))
                gaps = (
                    row.plain[min(c.end, at.end) : max(c.start, at.start)] for r in around if (c := r.place)
                )
                if (
                    has_cents(number)
                    or _SCALE.search(at.plain)
                    or any(re.fullmatch(r"[ \t:(,.-]{0,4}", gap) for gap in gaps)
                ):
                    yield number

    def capitals(self, place: Place) -> Iterator[Reading]:
        for match in _CAPITALS.finditer(place.plain):
            words = match["words"].replace(" ", "")
            if re.search("[圆元角分]", words):
                try:
                    value = parse_amount(words).value
                except AmountError:
                    continue
                yield Reading(
                    (-value if match["minus"] else value).quantize(Decimal("0.01")), place.part(*match.span())
                )

    def currencies(self, place: Place) -> Iterator[Reading]:
        """A sign that several currencies share has the rank 1, and is doubted unless the page settles it."""
        for match in re.finditer(r"(?<![A-Za-z])[A-Z]{3}(?![A-Za-z])", place.text):
            if match[0] in _codes():
                yield Reading(match[0], place.part(*match.span()))
        for match in _units().finditer(place.plain):
            if match[0] in _SIGNS:
                yield Reading(_SIGNS[match[0]], place.part(*match.span()))
                continue
            unit = unit_of(match[0])
            if unit.per > 1 or not (code := unit.usual or (len(unit.among) == 1 and min(unit.among))):
                continue
            beside = place.row.plain[max(place.start + match.start() - 2, 0) : place.start + match.end() + 2]
            everyday = match[0].isalpha() and (match[0].isascii() or len(match[0]) == 1)  # won, pound, 元
            if everyday and match[0] not in ("rmb", "euro") and not re.search(r"\d", beside):
                continue
            if match[0] == "¥" and self._japanese:
                code = "JPY"
            unsure = code == "USD" and len(unit.among) > 1 and not self.american
            yield Reading(code, place.part(*match.span()), int(len(unit.among) != 1), ("ambiguous",) * unsure)

    def identifiers(self, place: Place) -> Iterator[Reading]:
        """The code that a place starts with."""
        start = re.match(r"(?:[\s:#.)]|n[or]\b\.?|\(\d{3}\)){0,8}", place.plain)
        match = _IDENTIFIER.match(place.text, start.end() if start else 0)
        if match and re.search(r"\d", match[0]) and match[0][0] not in "$€£¥￥":
            text = re.sub(r"[(（]\D*$", "", match[0]).rstrip(".。")
            text = re.sub(r"[\[【〔](\d{4})[\]】〕]", r"〔\1〕", text) if text.endswith("号") else text
            text = text[:-1] if text[-1] in ")）" and not re.search("[(（]", text) else text
            found = place.part(match.start(), match.start() + len(text))
            text = (
                re.sub("[！-～]", lambda wide: chr(ord(wide[0]) - 0xFEE0), text) if text.isalnum() else text
            )
            yield Reading(text.replace(" ", "") if re.fullmatch(r"[\d ]+", text) else text, found)

    def tax_ids(self, place: Place) -> Iterator[Reading]:
        if match := _TAX_ID.match(place.plain):
            yield Reading(match[1].replace(" ", "").upper(), place.part(*match.span(1)))

    def ibans(self, place: Place) -> Iterator[Reading]:
        """Those with the right length for their country and the right check digits."""
        for match in _IBAN.finditer(place.plain):
            for end in range(match.end(), match.start() + 14, -1):
                text = place.plain[match.start() : end]
                if text[-1].isalnum() and not place.plain[end : end + 1].isdigit() and is_iban(text):
                    yield Reading(compact(text), place.part(match.start(), end))
                    break

    def accounts(self, place: Place) -> Iterator[Reading]:
        yield from self.ibans(place)
        match = re.search(r"(?<![a-z\d])[a-z]{2} ?\d\d(?: ?[a-z]{4})?(?: ?\d[a-z\d]{0,30}){1,9}", place.plain)
        if match and len(compact(match[0])) > 14:
            yield Reading(compact(match[0]), place.part(*match.span()))
        for match in sorted(_ACCOUNT.finditer(place.plain), key=lambda match: -len(match[0])):
            yield Reading(compact(match[0]), place.part(*match.span()))

    def texts(self, place: Place) -> Iterator[Reading]:
        """The first cell, less the marks around it."""
        for cell in place.row.cells(place.start, place.end):
            match = re.search(r"[^\s:：)）.](?:.*[^\s:：,，;；。_(（])?", cell.text)
            if match and any(character.isalnum() for character in match[0]):
                yield Reading(match[0], cell.part(*match.span()))
                return


@cache
def _units() -> re.Pattern[str]:
    return re.compile(rf"(?:(?<=\d)|(?<=\d ))(?:zl|kc)\b|日本元|{unit_pattern()}")


def compact(account: str) -> str:
    """An account number as banks compare it: capitals and digits, with no spaces or dashes."""
    return re.sub(r"[\s-]", "", account).upper()


def is_iban(text: str) -> bool:
    return bool(require("stdnum.iban", "documents").is_valid(compact(text), check_country=False))


def is_card(number: str) -> bool:
    """Whether it has the form of a UnionPay, Visa or Mastercard number, and so a Luhn check digit."""
    return bool(re.fullmatch(r"62\d{14}(?:\d{3})?|[45]\d{15}", number))

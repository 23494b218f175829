"""The spellings of a date in Chinese and English, in lower-case, half-width text."""

from __future__ import annotations

import re
from collections.abc import Iterator

from kaopu.forms import AmountError, parse_number

Day = tuple[int | None, int | None, int | None]

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_M = (
    r"(?<![a-z])(?P<m>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])\.?"
)
_D = r"(?P<d>\d\d?)(?:st|nd|rd|th)?(?![\d:]|[.,]\d{3}(?!\d))"
_Y = r"(?P<y>[12]\d{3})(?!\d)"
SMALL = r"\d\d?|[一二两三四五六七八九十零]{1,3}"
_HAN_Y = r"(?P<y>[12]\d{3}|[一二][〇零○一二三四五六七八九]{3}) ?年"
_HAN_M = rf"(?P<m>{SMALL}) ?月"
_HAN_D = rf"(?P<d>{SMALL}) ?[日号]"
_DATES = [
    re.compile(rf"(?<![\d.]){spelling}")
    for spelling in (
        rf"{_Y}(?P<s>[-/.])(?P<m>\d\d?)(?P=s)(?P<d>\d\d?)(?!\d)",
        rf"(?P<either>)(?P<m>\d\d?)(?P<s>[-/.])(?P<d>\d\d?)(?P=s){_Y}",
        rf"{_D}(?:(?: day)? of |[ -]?){_M}(?:(?: ?, ?|[ -]){_Y})(?!-\d)",
        rf"{_M}(?: |(?<=\.)){_D}(?: ?,? ?{_Y})?",
        rf"{_D}(?: of | ){_M}",
        rf"{_M}(?: ?,| of)? {_Y}",
        rf"(?:{_HAN_Y} ?)?{_HAN_M}(?: ?{_HAN_D})?",
        rf"{_Y}[-/](?P<m>0[1-9]|1[0-2])(?![\d-])",
        rf"{_HAN_Y}",
        rf"(?<=月){_HAN_D}|(?<=the )(?P<nth>\d\d?)(?:st|nd|rd|th)(?= of| ?[.,;]|$)",
    )
]
_DIGITS = str.maketrans("〇零○一二三四五六七八九", "000123456789")


def date_part(text: str | None) -> int | None:
    """A month's name, or a number in either script; -1 if it is neither."""
    if not text:
        return None
    if text[:3] in _MONTHS:
        return _MONTHS.index(text[:3]) + 1
    try:
        return int(text.translate(_DIGITS) if len(text) == 4 or text.isdecimal() else parse_number(text))
    except (AmountError, ValueError):
        return -1


def _valid(day: Day) -> bool:
    return all(part is None or 1 <= part <= most for part, most in zip(day, (2999, 12, 31), strict=True))


def spelled_dates(text: str) -> Iterator[tuple[int, int, tuple[Day, ...]]]:
    """Each date's start, end and readings. 03/04/2026 has two, and the one with the month first leads."""
    for spelling in _DATES:
        characters: list[str] = []
        for match in spelling.finditer(text):
            parts = match.groupdict()
            year, month = date_part(parts.get("y")), date_part(parts.get("m"))
            day = date_part(parts.get("d") or parts.get("nth"))
            days = [(year, month, day), *([(year, day, month)] if "either" in parts else [])]
            if valid := tuple(filter(_valid, dict.fromkeys(days))):
                yield match.start(), match.end(), valid
                characters = characters or list(text)
                characters[match.start() : match.end()] = "\0" * len(match[0])
        text = "".join(characters) or text

"""Dates and times of day in folded text."""

from __future__ import annotations

import re
from collections.abc import Iterator

from kaopu.evidence.value import Day, Value
from kaopu.evidence.words import folded, listed
from kaopu.forms import AmountError, parse_number

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_M = (
    r"(?<![a-z])(?P<m>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])\.?"
)
_D = r"(?P<d>\d\d?)(?:st|nd|rd|th)?(?![\d:]|[.,]\d{3}(?!\d))"
_Y = r"(?P<y>[12]\d{3})(?!\d)"
_SMALL = r"\d\d?|[一二两三四五六七八九十零]{1,3}"
_HAN_Y = r"(?P<y>[12]\d{3}|[一二][〇零○一二三四五六七八九]{3}) ?年"
_HAN_M = rf"(?P<m>{_SMALL}) ?月"
_HAN_D = rf"(?P<d>{_SMALL}) ?[日号]"
_DATES = [
    re.compile(rf"(?<![\d.]){spelling}")
    for spelling in (
        rf"{_Y}(?P<s>[-/.])(?P<m>\d\d?)(?P=s)(?P<d>\d\d?)(?!\d)",
        rf"(?P<either>)(?P<m>\d\d?)(?P<s>[-/.])(?P<d>\d\d?)(?P=s){_Y}",
        rf"{_D}(?: of |[ -]?){_M}(?:(?: ?, ?|[ -]){_Y})(?!-\d)",
        rf"{_M} {_D}(?: ?,? ?{_Y})?",
        rf"{_D}(?: of | ){_M}",
        rf"{_M}(?: ?,| of)? {_Y}",
        rf"(?:{_HAN_Y} ?)?{_HAN_M}(?: ?{_HAN_D})?",
        rf"{_Y}[-/](?P<m>0[1-9]|1[0-2])(?![\d-])",
        rf"{_HAN_Y}",
        rf"(?<=月){_HAN_D}|(?<=the )(?P<nth>\d\d?)(?:st|nd|rd|th)(?= of| ?[.,;]|$)",
    )
]
YEAR = re.compile(r"1\d{3}|20\d\d")

_PERIOD = r"凌晨|早上|早晨|上午|中午|下午|傍晚|晚上|晚间|早|晚"
_CLOCK = (
    rf"(?:(?P<period#>{_PERIOD}) ?)?(?<![\d:.])(?:(?P<word#>\bnoon|midnight)|(?P<hour#>{_SMALL})"
    rf"(?P<mark#>(?::|\.(?=\d\d ?[ap]\.?m))(?P<minute#>[0-5]\d)(?::\d\d)?(?!\d)| ?(?:点|(?<!小)时(?![间候]))钟?"
    rf"(?:(?P<half#>半)|(?P<past#>{_SMALL})分|(?P<bare#>[0-5]\d)(?!\d))?| o'clock)?"
    r"(?: ?(?P<half_day#>[ap])\.?m\b)?)"
)
_TIMES = re.compile(
    rf"{_CLOCK.replace('#', '1')}(?:\.? ?(?:-|~|to|until|till|and|至|到) ?(?:次日)?{_CLOCK.replace('#', '2')})?"
)
_DECIMAL = re.compile("点[零一二三四五六七八九]")
_DIGITS = str.maketrans("〇零○一二三四五六七八九", "000123456789")


def _number(text: str | None) -> int | None:
    if not text:
        return None
    if text[:3] in _MONTHS:
        return _MONTHS.index(text[:3]) + 1
    try:
        return int(text.translate(_DIGITS) if len(text) == 4 or text.isdecimal() else parse_number(text))
    except (AmountError, ValueError):
        return -1


def blank(text: str, values: list[Value]) -> str:
    """`text` with the values struck out, so that their digits are not read again."""
    characters = list(text)
    for value in values:
        characters[value.start : value.end] = "\0" * (value.end - value.start)
    return "".join(characters)


def find_dates(text: str) -> list[Value]:
    """Bare years are left to `find_numbers`, since only their surroundings tell them from amounts."""
    found: list[Value] = []
    for spelling in _DATES:
        values = []
        for match in spelling.finditer(text):
            parts = match.groupdict()
            year, month = _number(parts.get("y")), _number(parts.get("m"))
            day = _number(parts.get("d") or parts.get("nth"))
            days = [(year, month, day), *([(year, day, month)] if "either" in parts else [])]
            if valid := tuple(filter(_valid, dict.fromkeys(days))):
                values.append(Value("date", *match.span(), days=valid))
        if values:
            found += values
            text = blank(text, values)
    return found


def _valid(day: Day) -> bool:
    return all(part is None or 1 <= part <= most for part, most in zip(day, (2999, 12, 31), strict=True))


def iso(day: Day) -> str:
    return "-".join(f"{part:02}" for part in day if part)


def iso_date(text: str) -> str | None:
    """The one date in `text`, with its year, or None if there is none or it can be read two ways."""
    dates = find_dates(folded(text))
    if not dates:
        return text.strip() if YEAR.fullmatch(text.strip()) else None
    return iso(dates[0].days[0]) if len(dates[0].days) == 1 and dates[0].days[0][0] else None


def find_times(text: str) -> Iterator[Value]:
    """A range gives two values, with the units "from" and "until", and both span all of it."""
    for match in _TIMES.finditer(text):
        ends = [end for end in "12" if match[f"hour{end}"] or match[f"word{end}"]]
        if not any(match[f"{part}{end}"] for end in ends for part in ("mark", "half_day", "word")):
            continue
        if match[0] in ("一点", "一时") or _DECIMAL.match(text, match.end() - 1):
            continue
        if not all(readings := [_clock(match, end) for end in ends]):
            continue
        units = ["from", "until"] if len(ends) == 2 else [_direction(text, *match.span())]
        for unit, times in zip(units, readings, strict=True):
            yield Value("time", *match.span(), unit=unit, readings=times)


def _clock(match: re.Match[str], end: str) -> tuple[str, ...]:
    if word := match[f"word{end}"]:
        return ("12:00" if word == "noon" else "0:00",)
    hour = _number(match[f"hour{end}"]) or 0
    minute = (
        30
        if match[f"half{end}"]
        else _number(match[f"minute{end}"] or match[f"past{end}"] or match[f"bare{end}"])
    )
    period = match[f"half_day{end}"] or match[f"period{end}"]
    if not 0 <= hour <= 24:
        return ()
    if period in ("p", "下午", "傍晚", "晚上", "晚间", "晚") or (period == "中午" and hour < 3):
        hours = [0 if hour == 12 and "晚" in period else hour % 12 + 12]
    elif period or hour > 12 or match[f"hour{end}"].startswith("0"):
        hours = [0 if hour == 12 and period == "a" else hour % 24]
    else:
        hours = [hour, (hour + 12) % 24]
    return tuple(f"{hour}:{minute or 0:02}" for hour in hours)


def _direction(text: str, start: int, end: int) -> str:
    for name, unit in (("closes", "until"), ("opens", "from")):
        before = listed(name, after=r"(?: \w+){0,2} ?(?:时间)?[为是:]? ?$").search(
            text, max(start - 24, 0), start
        )
        if before or (not text[end : end + 1].isascii() and listed(name).match(text, end)):
            return unit
    return ""

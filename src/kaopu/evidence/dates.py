"""Dates and times of day in folded text."""

from __future__ import annotations

import re
from collections.abc import Iterator

from kaopu.documents.dates import SMALL, date_part, spelled_dates
from kaopu.evidence.value import Day, Value
from kaopu.evidence.words import folded, listed

YEAR = re.compile(r"1\d{3}|20\d\d")

_PERIOD = r"凌晨|早上|早晨|上午|中午|下午|傍晚|晚上|晚间|早|晚"
_CLOCK = (
    rf"(?:(?P<period#>{_PERIOD}) ?)?(?<![\d:.])(?:(?P<word#>\bnoon|midnight)|(?P<hour#>{SMALL})"
    rf"(?P<mark#>(?::|\.(?=\d\d ?[ap]\.?m))(?P<minute#>[0-5]\d)(?::\d\d)?(?!\d)| ?(?:点|(?<!小)时(?![间候]))钟?"
    rf"(?:(?P<half#>半)|(?P<past#>{SMALL})分|(?P<bare#>[0-5]\d)(?!\d))?| o'clock)?"
    r"(?: ?(?P<half_day#>[ap])\.?m\b)?)"
)
_TIMES = re.compile(
    rf"{_CLOCK.replace('#', '1')}(?:\.? ?(?:-|~|to|until|till|and|至|到) ?(?:次日)?{_CLOCK.replace('#', '2')})?"
)
_DECIMAL = re.compile("点[零一二三四五六七八九]")


def blank(text: str, values: list[Value]) -> str:
    """`text` with the values struck out, so that their digits are not read again."""
    characters = list(text)
    for value in values:
        characters[value.start : value.end] = "\0" * (value.end - value.start)
    return "".join(characters)


def find_dates(text: str) -> list[Value]:
    """Bare years are left to `find_numbers`, since only their surroundings tell them from amounts."""
    return [Value("date", start, end, days=days) for start, end, days in spelled_dates(text)]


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
    hour = date_part(match[f"hour{end}"]) or 0
    minute = (
        30
        if match[f"half{end}"]
        else date_part(match[f"minute{end}"] or match[f"past{end}"] or match[f"bare{end}"])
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

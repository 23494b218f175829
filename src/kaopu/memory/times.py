"""Times as people write them: the time of an episode, and the period that a query names."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from dateutil import parser
from dateutil.relativedelta import relativedelta

from kaopu.core.errors import InputError
from kaopu.search import fold

When = datetime | date | float | str

_YEAR_3000 = 32_503_680_000
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_DATES = [
    re.compile(pattern)
    for pattern in (
        rf"(?<!\d){_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        rf"(?:{_YEAR} ?年 ?)?(?<!\d)(?P<month>\d\d?) ?月(?: ?(?P<day>\d\d?) ?[日号])?",
        rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
        rf"\b{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
        rf"\b{_MONTH},? {_YEAR}",
        rf"\b(?:in|of|during|since|last|early|late|mid)[ -]{_MONTH}",
        rf"\b(?:in|of|during|summer|winter|spring|fall|autumn) {_YEAR}",
        rf"(?<!\d){_YEAR} ?年",
    )
]
# Words for a past period: its unit, and how many of those ago.
_RELATIVE = {
    "the day before yesterday|前天": ("days", 2),
    "yesterday|last night|昨天|昨晚|昨日": ("days", 1),
    "上上个?(?:周|星期|礼拜)": ("weeks", 2),
    "last week|上个?(?:周|星期|礼拜)": ("weeks", 1),
    "last month|上个?月": ("months", 1),
    "last year|去年": ("years", 1),
    "前年": ("years", 2),
}
_RELATIVES = [(re.compile(words), *period) for words, period in _RELATIVE.items()]
_AGO = re.compile(r"(?<!\d)(\d{1,3}) ?个?(day|week|month|year|天|周|星期|月|年)(?:s? ago|[之以]?前)")
_UNITS = {"天": "day", "周": "week", "星期": "week", "月": "month", "年": "year"}
_NUMERAL = re.compile(r"[〇零一二两三四五六七八九十]{1,4}(?=[年月日号点时分天周个])")
_DIGITS = str.maketrans("〇零一二两三四五六七八九", "001223456789")
_CLOCK = re.compile(r"(凌晨|早上|上午|中午|下午|傍晚|晚上)? ?(\d\d?)[点时:](半|\d\d?)?分?(?::?(\d\d?)秒?)?")


def _plain(text: str) -> str:
    def number(match: re.Match[str]) -> str:
        tens, ten, ones = match[0].translate(_DIGITS).partition("十")
        return f"{tens or 1}{ones or 0}" if ten else tens

    return _NUMERAL.sub(number, fold(text))


def _relative(text: str, today: datetime) -> tuple[datetime, str] | None:
    found = next(((unit, count) for words, unit, count in _RELATIVES if words.search(text)), None)
    if not found and (ago := _AGO.search(text)):
        found = f"{_UNITS.get(ago[2], ago[2])}s", int(ago[1])
    return found and (today - _length(found[0]) * found[1], found[0])


def _length(unit: str) -> relativedelta:
    return relativedelta(**{unit: 1})  # type: ignore[arg-type]


def _midnight(now: float) -> datetime:
    return datetime.combine(datetime.fromtimestamp(now).astimezone().date(), time())


def period_in(query: str, now: float) -> tuple[float, float] | None:
    """The start and end of the day, week, month or year that `query` names. With no year, the latest."""
    text, today = _plain(query), _midnight(now)
    relative = _relative(text, today)
    for pattern in _DATES:
        if match := pattern.search(text):
            part = match.groupdict()
            month = _MONTHS.index(part["name"][:3]) + 1 if part.get("name") else int(part.get("month") or 0)
            year = int(part.get("year") or 0) or (
                relative[0].year if relative and relative[1] == "years" else 0
            )
            with suppress(ValueError):
                start = today.replace(year or today.year, month or 1, int(part.get("day") or 1))
                if not year and start > today:
                    start -= _length("years")
                unit = "days" if part.get("day") else "months" if month else "years"
                return start.timestamp(), (start + _length(unit)).timestamp()
    if not relative:
        return None
    day, unit = relative
    start = {
        "days": day,
        "weeks": day - timedelta(day.weekday()),
        "months": day.replace(day=1),
        "years": day.replace(month=1, day=1),
    }[unit]
    return start.timestamp(), (start + _length(unit)).timestamp()


def timestamp(when: When, now: float) -> float:
    """Seconds since the epoch. A time with no zone is local."""
    try:
        seconds = _seconds(when, now)
        if math.isfinite(seconds) and abs(seconds) < _YEAR_3000:
            return seconds
    except (ValueError, OverflowError, TypeError, OSError):
        pass
    raise InputError(f"{str(when)[:60]!r} is not a time. Give a datetime, a timestamp, or 2025-05-08 13:56.")


def _seconds(when: When, now: float) -> float:
    if isinstance(when, date):
        return (when if isinstance(when, datetime) else datetime.combine(when, time())).timestamp()
    if not isinstance(when, str) or re.fullmatch(r"\d{9,13}(\.\d+)?", when.strip()):
        return (
            float(when) / 1000 if float(when) > _YEAR_3000 else float(when)
        )  # JavaScript counts milliseconds
    if len(when) > 100:
        raise ValueError
    with suppress(ValueError):
        return datetime.fromisoformat(when).timestamp()
    text, today = _plain(when), _midnight(now)
    if not text.isascii():
        text = _CLOCK.sub(_clock, text)
    if relative := _relative(text, today) or (re.search("today|今天", text) and (today, "days")):
        clock = re.search(r"\d\d?(?::\d\d){1,2}(?: ?[ap]m)?|\d\d? ?[ap]m", text)
        return (parser.parse(clock[0], default=relative[0]) if clock else relative[0]).timestamp()
    text = re.sub(r"(?:星期|周|礼拜)[一二三四五六日天]|[日号()]|月(?! ?\d)", " ", text)
    text = re.sub(r" ?年 ?$", "", text.strip())
    text = re.sub(r"\b(?:utc|gmt)\b", lambda zone: zone[0].upper(), re.sub(" ?[年月] ?", "/", text))
    return parser.parse(text, default=today.replace(month=1, day=1)).timestamp()


def _clock(match: re.Match[str]) -> str:
    part, hour, minute, second = match.groups()
    late = part in ("下午", "傍晚", "晚上") or (part == "中午" and int(hour) < 3)
    minutes = 30 if minute == "半" else int(minute or 0)
    return f" {int(hour) % 12 + 12 if late else hour}:{minutes:02}:{int(second or 0):02}"

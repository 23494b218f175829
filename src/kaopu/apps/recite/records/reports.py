"""Daily and weekly reports. A stored one is good for one day, and for one version of the pupil's records."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Text, bindparam, select

from kaopu.apps.recite.attempts import Mode
from kaopu.apps.recite.records.progress import Due, due, version
from kaopu.apps.recite.records.tables import error_pattern, history, report, upsert, versions
from kaopu.store.archive import archived

Period = Literal["daily", "weekly"]


class _Try(NamedTuple):
    day: dt.date
    at: float
    content: str
    title: str
    mode: Mode
    accuracy: float
    passed: bool
    planned: str | None


_WEEK = dt.timedelta(7)
_h, _e, _user = history.c, error_pattern.c, bindparam("user", type_=Text)
ATTEMPTS = select(*(_h[name] for name in _Try._fields)).where(
    _h.owner == _user, _h.day.between(bindparam("start"), bindparam("end")), _h.status == "graded"
)
STUBBORN = (
    select(error_pattern, _e.content.label("content_id"))
    .where(_e.owner == _user, _e["count"] > 1, ~_e.overcome, _e.first_day <= bindparam("end"))
    .where(_e.last_day >= bindparam("start"))
    .order_by(_e["count"].desc(), _e.last_day.desc())
    .limit(8)
)
STORED = select(report.c.data).where(
    report.c.owner == _user,
    report.c.type == bindparam("period"),
    report.c.date == bindparam("start"),
    report.c.made_on == bindparam("today"),
    report.c.version == select(versions.c.version).where(versions.c.owner == _user).scalar_subquery(),
)


class Day(BaseModel):
    date: dt.date
    attempts: int
    accuracy: float | None


class Practice(BaseModel):
    content_id: str
    title: str
    mode: Mode
    accuracies: list[float] = Field(description="Of each attempt, in order.")
    passed: bool = Field(description="The last time.")


class Mastered(BaseModel):
    content_id: str
    title: str
    first_time: bool


class Stubborn(BaseModel):
    content_id: str
    pattern: str
    title: str
    kind: str
    position: str
    expected: str
    actual: str
    count: int
    tip: str
    tip_by_model: bool


class Report(BaseModel):
    """A week runs from Monday. `stubborn`, `due` and `upcoming` are as they stand today."""

    type: Period
    date: dt.date = Field(description="The first day.")
    end: dt.date
    attempts: int
    passed: int
    accuracy: float | None = Field(description="The mean of the attempts.")
    previous_accuracy: float | None = Field(description="Of the day or the week before.")
    trend: list[Day] = Field(description="The seven days up to `end`.")
    texts: list[Practice]
    mastered: list[Mastered]
    stubborn: list[Stubborn]
    due: list[Due]
    upcoming: list[Due] = Field(description="Due in the next seven days.")


def first_day(period: Period, day: dt.date) -> dt.date:
    return day - dt.timedelta(day.weekday()) if period == "weekly" else day


def stored(db: Connection, user: str, period: Period, start: dt.date, today: dt.date) -> Report | None:
    data = db.scalar(STORED, {"user": user, "period": period, "start": start, "today": today})
    return Report.model_validate(data) if data else None


def make(db: Connection, user: str, period: Period, start: dt.date, today: dt.date) -> Report:
    length = _WEEK if period == "weekly" else dt.timedelta(1)
    end = start + length - dt.timedelta(1)
    rows = _tries(db, user, start - _WEEK, end)
    within = [row for row in rows if row.day >= start]
    by_text: dict[tuple[str, str], list[_Try]] = {}
    for row in within:
        by_text.setdefault((row.content, row.mode), []).append(row)
    last = {row.content: row for row in within if row.mode != "reading"}
    learnt = {row.content for row in within if row.planned == "created"}
    days = {
        end - dt.timedelta(n): [row for row in rows if (end - row.day).days == n] for n in range(6, -1, -1)
    }
    plans = due(db, user, today + _WEEK)
    stubborn = db.execute(STUBBORN, {"user": user, "start": start - 4 * _WEEK, "end": end}).mappings()
    return Report(
        type=period,
        date=start,
        end=end,
        attempts=len(within),
        passed=sum(row.passed for row in within),
        accuracy=_mean(within),
        previous_accuracy=_mean([row for row in rows if start - length <= row.day < start]),
        trend=[Day(date=day, attempts=len(tries), accuracy=_mean(tries)) for day, tries in days.items()],
        texts=[
            Practice(
                content_id=content,
                title=tries[-1].title,
                mode=tries[-1].mode,
                accuracies=[t.accuracy for t in tries],
                passed=tries[-1].passed,
            )
            for (content, _), tries in by_text.items()
        ],
        mastered=[
            Mastered(content_id=name, title=row.title, first_time=name in learnt)
            for name, row in last.items()
            if row.passed or name in learnt
        ],
        stubborn=[Stubborn.model_validate(dict(row)) for row in stubborn],
        due=[plan for plan in plans if plan.next_review <= today],
        upcoming=[plan for plan in plans if plan.next_review > today],
    )


def keep(db: Connection, user: str, made: Report, today: dt.date, seen: str) -> None:
    """Store a report, unless the records have changed or been erased since they had the version `seen`."""
    if version(db, user) == seen:
        row = {"owner": user, "type": made.type, "date": made.date, "made_on": today, "version": seen}
        upsert(db, report, [{**row, "data": made.model_dump(mode="json")}])


def _tries(db: Connection, user: str, start: dt.date, end: dt.date) -> list[_Try]:
    """The graded attempts of these days in order, archived or not."""
    recent = db.execute(ATTEMPTS, {"user": user, "start": start, "end": end})
    old = [
        [row[name] for name in _Try._fields]
        for row in archived(db, history, user, start, end)
        if start <= row["day"] <= end and row["status"] == "graded"
    ]
    return sorted(map(_Try._make, (*old, *recent)), key=lambda one: (one.day, one.at))


def _mean(rows: Sequence[_Try]) -> float | None:
    return fmean(row.accuracy for row in rows) if rows else None

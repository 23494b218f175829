"""Attempts, the mistakes that recur in them, and review plans."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from sqlalchemy import Connection, Integer, Text, bindparam, case, cast, delete, func, insert, select, update

from kaopu.apps.recite.attempts import NOTES, Mode, Result, Review
from kaopu.apps.recite.feedback import Past, pattern_of
from kaopu.apps.recite.records import tables
from kaopu.apps.recite.records.tables import advice, error_pattern, history, report, review_schedule, upsert
from kaopu.apps.recite.review import Plan, replan

_RECENT = timedelta(100)  # within which the last try is compared with
_MOST_PATTERNS = 50  # from one attempt. More is a text not yet learnt, and not fifty habits.

_h, _e, _r = history.c, error_pattern.c, review_schedule.c
_user, _content = bindparam("user", type_=Text), bindparam("text", type_=Text)
_ATTEMPT = select(history).where(_h.id == bindparam("attempt"))
_CHANGE = update(history).where(_h.id == bindparam("attempt"))
_FINISH = _CHANGE.where(_h.status == "draft")
_LAST = (
    select(_h.accuracy)
    .where(_h.owner == _user, _h.day >= bindparam("since"), _h.content == _content, _h.status == "graded")
    .where(_h.mode == bindparam("way"))
    .order_by(_h.at.desc())
    .limit(1)
)
_PATTERNS = select(_e.pattern, _e["count"], _e.overcome, _e.mode).where(
    _e.owner == _user, _e.content == _content
)
_OVERCOME = (
    update(error_pattern)
    .where(_e.owner == _user, _e.content == _content, _e.mode == bindparam("way"), ~_e.overcome)
    .values(overcome=True)
)
_PENDING = _r.owner == _user, _r.status == "pending"
_PLAN = select(review_schedule).where(*_PENDING, _r.content == _content)
_LOCKED_PLAN = _PLAN.with_for_update()
_REPLAN = update(review_schedule).where(_r.id == bindparam("plan"))
DUE = (
    select(_r.content, _r.title, _r.mode, _r.next_review, _r.days, _r.reviews)
    .where(*_PENDING, _r.next_review <= bindparam("until"))
    .order_by(_r.next_review)
)
_FORGET_REPORTS = delete(report).where(report.c.owner == _user)
_ADVICE = select(advice.c.data).where(advice.c.owner == _user, advice.c.key == bindparam("asked"))


@dataclass(frozen=True)
class Due:
    content_id: str
    title: str
    mode: Mode
    next_review: date
    interval_days: int
    reviews: int


def draft(db: Connection, **row: Any) -> None:
    db.execute(insert(history), {**row, "status": "draft"})


def attempt(db: Connection, attempt_id: str) -> Any:
    return db.execute(_ATTEMPT, {"attempt": attempt_id}).one()


def past(db: Connection, user: str, content: str, mode: Mode, today: date) -> Past:
    of_it = {"user": user, "text": content}
    patterns = db.execute(_PATTERNS, of_it).all()
    return Past(
        db.scalar(_LAST, {**of_it, "way": mode, "since": today - _RECENT}),
        {pattern: count for pattern, count, _, _ in patterns},
        frozenset(row.pattern for row in patterns if not row.overcome and row.mode == mode),
    )


def plan(db: Connection, user: str, content: str) -> Plan | None:
    return _plan(db.execute(_PLAN, {"user": user, "text": content}).first())


def due(db: Connection, user: str, until: date) -> list[Due]:
    """The longest overdue first."""
    return [Due(*row) for row in db.execute(DUE, {"user": user, "until": until})]


def record(db: Connection, user: str, day: date, result: Result, review: Review) -> None:
    """The result, its patterns, its plan and the reports' expiry, in the caller's one transaction."""
    values = {"attempt": result.attempt_id, "status": result.status, "feedback": _feedback(result)}
    if result.status == "graded":
        values |= result.model_dump(mode="json", include={"accuracy", "passed", "errors"})
    if not db.execute(_FINISH, values).rowcount or result.status != "graded":
        return
    if result.passed:
        db.execute(_OVERCOME, {"user": user, "text": result.content_id, "way": result.mode})
    shared = {"owner": user, "content": result.content_id, "title": result.title, "mode": result.mode}
    new = {"count": 1, "tip_by_model": False, "overcome": False, "first_day": day, "last_day": day}
    slips = {pattern_of(error): error for error in result.errors if error.kind not in NOTES}
    rows = [
        {**shared, **new, "pattern": pattern}
        | {name: getattr(error, name) for name in ("kind", "position", "expected", "actual", "tip")}
        for pattern, error in list(slips.items())[:_MOST_PATTERNS]
    ]
    upsert(
        db,
        error_pattern,
        rows,
        count=lambda _: _e["count"] + 1,  # in the database, so that no racing attempt is lost
        tip=lambda row: case((_e.tip_by_model, _e.tip), else_=row.tip),
        **{name: lambda row, name=name: row[name] for name in ("actual", "mode", "overcome", "last_day")},
    )
    current = db.execute(_LOCKED_PLAN, {"user": user, "text": result.content_id}).first()
    if planned := replan(_plan(current), day, result, review):
        if current:
            db.execute(_REPLAN, {"plan": current.id, **vars(planned[0])})
        else:
            opened = {"id": result.attempt_id, "status": "pending", "pass_mark": result.pass_mark}
            db.execute(insert(review_schedule), {**shared, **opened, **vars(planned[0])})
        db.execute(_CHANGE, {"attempt": result.attempt_id, "planned": planned[1]})
    db.execute(_FORGET_REPORTS, {"user": user})


def fail(db: Connection, attempt_id: str, failure: str) -> None:
    """An attempt that was graded keeps its grade."""
    db.execute(_FINISH, {"attempt": attempt_id, "status": "failed"})
    db.execute(_CHANGE, {"attempt": attempt_id, "failure": failure})


def cached_advice(db: Connection, user: str, key: str) -> Any:
    return db.scalar(_ADVICE, {"user": user, "asked": key})


def keep_advice(db: Connection, user: str, key: str, data: Any, result: Result) -> None:
    upsert(db, advice, [{"owner": user, "key": key, "data": data}])
    errors = result.model_dump(mode="json", include={"errors"})
    db.execute(_CHANGE, {"attempt": result.attempt_id, "feedback": _feedback(result), **errors})


def keep_tips(db: Connection, user: str, tips: dict[tuple[str, str], str]) -> None:
    for (content, pattern), tip in tips.items():
        of_it = _e.owner == user, _e.content == content, _e.pattern == pattern
        db.execute(update(error_pattern).where(*of_it).values(tip=tip, tip_by_model=True))
    db.execute(_FORGET_REPORTS, {"user": user})


def stop(db: Connection, user: str, content: str) -> None:
    db.execute(
        update(review_schedule).where(_r.owner == user, _r.content == content).values(status="stopped")
    )
    db.execute(_FORGET_REPORTS, {"user": user})


def by_pass_mark(db: Connection) -> list[dict[str, Any]]:
    """How later reviews went, by the mark at which each text was first passed."""
    measures = (
        func.count().label("reviews"),
        func.avg(_h.accuracy).label("accuracy"),
        func.avg(cast(_h.passed, Integer)).label("pass_rate"),
    )
    joined = history.join(
        review_schedule, (_r.owner == _h.owner) & (_r.content == _h.content) & (_r.status == "pending")
    )
    query = (
        select(_r.pass_mark, *measures).select_from(joined).where(_h.planned.in_(["lengthened", "shortened"]))
    )
    return [dict(row) for row in db.execute(query.group_by(_r.pass_mark).order_by(_r.pass_mark)).mappings()]


def export(db: Connection, user: str) -> dict[str, list[dict[str, Any]]]:
    """Every row that is the user's, by table."""
    return {
        table.name.removeprefix("kaopu_recite_"): [
            {name: value for name, value in row.items() if name != "family"}
            for row in db.execute(select(table).where(table.c.owner == user)).mappings()
        ]
        for table in (tables.pupils, history, error_pattern, review_schedule, tables.texts)
    }


def _plan(row: Any) -> Plan | None:
    return Plan(row.next_review, row.days, row.reviews, row.card) if row else None


def _feedback(result: Result) -> dict[str, Any]:
    return result.model_dump(mode="json", include={"encouragement", "memory_tips", "feedback_by", "fluency"})

"""Attempts, the mistakes that recur in them, and review plans."""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Text, bindparam, case, delete, func, insert, select, update

from kaopu.apps.recite.attempts import NOTES, Mode, Result, Review
from kaopu.apps.recite.feedback import Past, pattern_of
from kaopu.apps.recite.records import tables
from kaopu.apps.recite.records.tables import (
    advice,
    error_pattern,
    history,
    report,
    review_schedule,
    upsert,
    versions,
)
from kaopu.apps.recite.review import Plan, replan
from kaopu.store import partitions
from kaopu.store.archive import archived

_RECENT = timedelta(weeks=12)  # within which the last try is compared with. Nothing so new is archived.
_MOST_PATTERNS = 50  # from one attempt. More is a text not yet learnt, and not fifty habits.

_h, _e, _r = history.c, error_pattern.c, review_schedule.c
_user, _content = bindparam("user", type_=Text), bindparam("text", type_=Text)
_THIS = _h.owner == _user, _h.day == bindparam("when"), _h.id == bindparam("attempt")
_DRAFT = insert(history).inline()
_ATTEMPT = select(_h.content, _h.mode, _h.said).where(*_THIS)
_CHANGE = update(history).where(*_THIS)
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
_OPEN_PLAN = insert(review_schedule).inline()
_REPLAN = update(review_schedule).where(_r.id == bindparam("plan"))
DUE = (
    select(_r.content, _r.title, _r.mode, _r.next_review, _r.days, _r.reviews)
    .where(*_PENDING, _r.next_review <= bindparam("until"))
    .order_by(_r.next_review)
)
_FORGET_REPORTS = delete(report).where(report.c.owner == _user)
_VERSION = select(versions.c.version).where(versions.c.owner == _user)
_ADVICE = select(advice.c.data).where(advice.c.owner == _user, advice.c.key == bindparam("asked"))


@dataclass(frozen=True)
class Due:
    content_id: str
    title: str
    mode: Mode
    next_review: date
    interval_days: int
    reviews: int


class Key(NamedTuple):
    """Of an attempt's row. The day names its partition."""

    user: str
    when: date
    attempt: str


def draft(db: Connection, key: Key, **values: Any) -> None:
    row = {"owner": key.user, "day": key.when, "id": key.attempt, "status": "draft", **values}
    partitions.prepare(db, history, [row])
    db.execute(_DRAFT, row)


def attempt(db: Connection, key: Key) -> Any:
    return db.execute(_ATTEMPT, key._asdict()).one()


def version(db: Connection, user: str) -> str | None:
    """None for a pupil with no records."""
    found: str | None = db.scalar(_VERSION, {"user": user})
    return found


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


def record(db: Connection, key: Key, result: Result, review: Review) -> None:
    """The result, its patterns, its plan and the reports' expiry, in the caller's one transaction."""
    values = {**key._asdict(), "status": result.status, "feedback": _feedback(result)}
    if result.status != "graded":
        db.execute(_FINISH, values)
        return
    current = db.execute(_LOCKED_PLAN, {"user": key.user, "text": result.content_id}).first()
    planned, change = replan(_plan(current), key.when, result, review) or (None, None)
    values |= result.model_dump(mode="json", include={"accuracy", "passed", "errors"})
    if not db.execute(_FINISH, {**values, "planned": change}).rowcount:
        return
    shared = {"owner": key.user, "content": result.content_id, "title": result.title, "mode": result.mode}
    _count_mistakes(db, key.when, result, shared)
    if planned and current:
        tally = {
            "passes": current.passes + result.passed,
            "accuracy_sum": current.accuracy_sum + result.accuracy,
        }
        db.execute(_REPLAN, {"plan": current.id, **vars(planned), **tally})
    elif planned:
        opened = {"id": key.attempt, "status": "pending", "pass_mark": result.pass_mark}
        db.execute(_OPEN_PLAN, {**shared, **opened, **vars(planned), "passes": 0, "accuracy_sum": 0})
    _changed(db, key.user)


def _count_mistakes(db: Connection, day: date, result: Result, shared: dict[str, str]) -> None:
    if result.passed:
        db.execute(_OVERCOME, {"user": shared["owner"], "text": result.content_id, "way": result.mode})
    new = {"count": 1, "tip_by_model": False, "overcome": False, "first_day": day, "last_day": day}
    slips = {pattern_of(error): error for error in result.errors if error.kind not in NOTES}
    rows = [
        {**shared, **new, "pattern": pattern}
        | {name: getattr(error, name) for name in ("kind", "position", "expected", "actual", "tip")}
        for pattern, error in list(slips.items())[:_MOST_PATTERNS]
    ]
    upsert(db, error_pattern, rows, _made_again)


def _made_again(new: Any) -> dict[str, Any]:
    return {
        "count": _e["count"] + 1,  # in the database, so that no racing attempt is lost
        "tip": case((_e.tip_by_model, _e.tip), else_=new.tip),
        **{name: new[name] for name in ("actual", "mode", "overcome", "last_day")},
    }


def fail(db: Connection, key: Key, failure: str) -> None:
    """An attempt that was graded keeps its grade."""
    db.execute(_FINISH, {**key._asdict(), "status": "failed"})
    db.execute(_CHANGE, {**key._asdict(), "failure": failure})


def cached_advice(db: Connection, user: str, key: str) -> Any:
    return db.scalar(_ADVICE, {"user": user, "asked": key})


def keep_advice(db: Connection, key: Key, asked: str, data: Any, result: Result) -> None:
    upsert(db, advice, [{"owner": key.user, "key": asked, "data": data}])
    errors = result.model_dump(mode="json", include={"errors"})
    db.execute(_CHANGE, {**key._asdict(), "feedback": _feedback(result), **errors})


def keep_tips(db: Connection, user: str, tips: dict[tuple[str, str], str]) -> None:
    for (content, pattern), tip in tips.items():
        of_it = _e.owner == user, _e.content == content, _e.pattern == pattern
        db.execute(update(error_pattern).where(*of_it).values(tip=tip, tip_by_model=True))
    _changed(db, user)


def stop(db: Connection, users: Iterable[str], content: str, *, passages: bool = False) -> None:
    """End these pupils' plans for a text, and if asked, for its passages."""
    of_it = _r.content.startswith(content, autoescape=True) if passages else _r.content == content
    ending = update(review_schedule).where(*_PENDING, of_it).values(status="stopped")
    for user in users:
        if db.execute(ending, {"user": user}).rowcount:
            _changed(db, user)


def by_pass_mark(db: Connection) -> list[dict[str, Any]]:
    """How later reviews went, by the mark at which each text was first passed."""
    sums = (func.sum(column) for column in (_r.reviews, _r.accuracy_sum, _r.passes))
    query = select(_r.pass_mark, *sums).where(_r.reviews > 0).group_by(_r.pass_mark).order_by(_r.pass_mark)
    return [
        {"pass_mark": mark, "reviews": reviews, "accuracy": accuracy / reviews, "pass_rate": passes / reviews}
        for mark, reviews, accuracy, passes in db.execute(query)
    ]


def export(db: Connection, user: str) -> dict[str, list[dict[str, Any]]]:
    """Every row that is the user's, by table."""
    found = {
        table.name.removeprefix("kaopu_recite_"): [
            {name: value for name, value in row.items() if name != "family"}
            for row in db.execute(select(table).where(table.c.owner == user)).mappings()
        ]
        for table in (tables.pupils, history, error_pattern, review_schedule, tables.texts)
    }
    attempts = [*archived(db, history, user), *found["history"]]
    return found | {"history": sorted(attempts, key=lambda row: (row["at"], row["id"]))}


def _changed(db: Connection, user: str) -> None:
    upsert(db, versions, [{"owner": user, "version": secrets.token_hex(12)}])
    db.execute(_FORGET_REPORTS, {"user": user})


def _plan(row: Any) -> Plan | None:
    return Plan(row.next_review, row.days, row.reviews, row.card) if row else None


def _feedback(result: Result) -> dict[str, Any]:
    return result.model_dump(mode="json", include={"encouragement", "memory_tips", "feedback_by", "fluency"})

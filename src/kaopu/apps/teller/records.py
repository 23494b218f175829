"""The teller's own tables. A transfer's status is the runtime's; a row here only says that it counts."""

from __future__ import annotations

import json
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json
from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Double,
    Index,
    Table,
    Text,
    bindparam,
    case,
    delete,
    func,
    insert,
    select,
    update,
)
from sqlalchemy.exc import IntegrityError

from kaopu.apps.teller.rules import Decision, Facts, Rules
from kaopu.store import metadata
from kaopu.store.tables import Serial
from kaopu.tools import Stale

_KEPT = {"erase": "pseudonym"}
_FACTS = TypeAdapter(Facts)

# From SUBMITTED until it fails. `value` is in cents of the rules' currency.
transfers = Table(
    "kaopu_teller_transfers",
    metadata,
    Column("key", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("payee", Text, nullable=False),
    Column("cents", BigInteger, nullable=False),
    Column("currency", Text, nullable=False),
    Column("value", BigInteger, nullable=False),
    Column("at", Double, nullable=False),
    Column("paid_at", Double),
    Index("kaopu_teller_transfers_owner", "owner", "at"),
    Index("kaopu_teller_transfers_at", "at"),
    info=_KEPT,
)
decisions = Table(
    "kaopu_teller_decisions",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("key", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("rule", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("inputs", Text, nullable=False),
    Index("kaopu_teller_decisions_key", "key"),
    Index("kaopu_teller_decisions_owner", "owner"),
    info=_KEPT,
)
locks = Table(
    "kaopu_teller_locks",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("taken", BigInteger, nullable=False),
)
handoffs = Table(
    "kaopu_teller_handoffs",
    metadata,
    Column("key", Text, primary_key=True),
    Column("owner", Text, nullable=False, index=True),
    Column("chat", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("at", Double, nullable=False),
)

_t = transfers.c
_NEAR = (_t.at >= bindparam("split")) & (_t.value >= bindparam("floor")) & (_t.value < bindparam("threshold"))
_TALLY = select(
    func.coalesce(func.sum(case((_t.at >= bindparam("midnight"), _t.value))), 0),
    func.count(case((_t.at >= bindparam("pace"), 1))),
    func.count(case((_NEAR, 1))),
).where(_t.owner == bindparam("user"), _t.at >= bindparam("earliest"))


@dataclass(frozen=True)
class Entry:
    """A stored decision on the effect `key`."""

    key: str
    user: str
    at: datetime
    decision: Decision


def cents(amount: Decimal) -> int:
    return int(amount * 100)


def tally(db: Connection, rules: Rules, user: str, facts: Facts, now: datetime) -> Facts:
    """The facts with the user's earlier transfers counted."""
    split, pace, stamp = rules.laundering.structuring, rules.laundering.velocity, now.timestamp()
    since = {
        "midnight": now.astimezone(rules.time_zone)
        .replace(hour=0, minute=0, second=0, microsecond=0)
        .timestamp(),
        "pace": stamp - (pace.minutes * 60 if pace else 0),
        "split": stamp - (split.hours * 3600 if split else 0),
    }
    band = {"floor": cents(split.floor) if split else 0, "threshold": cents(split.threshold) if split else 0}
    today, recent, near = db.execute(
        _TALLY, {"user": user, "earliest": min(since.values()), **since, **band}
    ).one()
    return replace(facts, today=Decimal(f"{today}E-2"), recent=recent, near_threshold=near)


def keep(db: Connection, key: str, user: str, decision: Decision, now: datetime) -> None:
    """Store a decision, unless it only repeats the latest on this effect."""
    stored = replace(decision, inputs=json.loads(to_json(decision.inputs)))
    if [entry.decision for entry in decided(db, key=key, limit=1)] != [stored]:
        row = {**vars(stored), "inputs": json.dumps(stored.inputs)}
        db.execute(insert(decisions), {"key": key, "owner": user, "at": now.timestamp(), **row})


def decided(
    db: Connection, *, key: str | None = None, user: str | None = None, limit: int = 100
) -> list[Entry]:
    """Stored decisions, newest first."""
    query = select(decisions).order_by(decisions.c.id.desc()).limit(limit)
    query = query if key is None else query.where(decisions.c.key == key)
    query = query if user is None else query.where(decisions.c.owner == user)
    return [
        Entry(
            r.key,
            r.owner,
            datetime.fromtimestamp(r.at, UTC),
            Decision(r.verdict, r.rule, r.version, json.loads(r.inputs)),
        )
        for r in db.execute(query)
    ]


def reserve(db: Connection, rules: Rules, key: str, user: str, now: datetime) -> None:
    """Count a transfer, in the commit that submits it. Raises `Stale` if another has changed the verdict."""
    _lock(db, user)
    checked = next((entry.decision for entry in decided(db, key=key, limit=1)), None)
    if not checked:
        raise Stale
    known = _FACTS.validate_python({field.name: checked.inputs[field.name] for field in fields(Facts)})
    facts = tally(db, rules, user, known, now)
    decision = rules.decide(facts)
    if decision.verdict == "deny" or (decision.verdict, decision.rule) != (checked.verdict, checked.rule):
        raise Stale
    if facts != known:
        keep(db, key, user, decision, now)
    row: dict[str, Any] = {"key": key, "owner": user, "payee": facts.payee, "currency": facts.currency}
    db.execute(
        insert(transfers),
        row | {"cents": cents(facts.amount), "value": cents(facts.value), "at": now.timestamp()},
    )


def _lock(db: Connection, user: str) -> None:
    """Where writers run side by side, as on PostgreSQL, one user's submissions wait here for each other."""
    if not db.execute(update(locks).where(locks.c.owner == user).values(taken=locks.c.taken + 1)).rowcount:
        try:
            db.execute(insert(locks), {"owner": user, "taken": 1})
        except IntegrityError:
            raise Stale from None


def mark_paid(db: Connection, key: str, now: datetime) -> None:
    db.execute(update(transfers).where(_t.key == key), {"paid_at": now.timestamp()})


def release(db: Connection, key: str) -> None:
    db.execute(delete(transfers).where(_t.key == key))


def hand_off(db: Connection, key: str, user: str, chat: str, summary: str, now: datetime) -> None:
    close_handoff(db, key)  # a check may run twice
    db.execute(
        insert(handoffs), {"key": key, "owner": user, "chat": chat, "summary": summary, "at": now.timestamp()}
    )


def waiting_for_a_person(db: Connection) -> list[dict[str, Any]]:
    """The oldest hand-offs, each with its form as far as it was filled in."""
    return [dict(row) for row in db.execute(select(handoffs).order_by(handoffs.c.at).limit(500)).mappings()]


def close_handoff(db: Connection, key: str) -> bool:
    return bool(db.execute(delete(handoffs).where(handoffs.c.key == key)).rowcount)

"""The lists of chats and runs: a projection of the journal, written many events at a time.

A run is one request with all that followed from it, so a message that answers a question has no row.
"""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from sqlalchemy import Connection, Row, Table, bindparam, delete, insert, select, update

from kaopu.core import events as ev
from kaopu.core.graph import unwrap
from kaopu.runtime.follow import Record
from kaopu.store.served import chats, runs

EVENTS = (
    ev.UserSaid,
    ev.TurnStarted,
    ev.MessageRead,
    ev.ModelReplied,
    ev.ModelFailed,
    ev.AttemptFailed,
    ev.CallFailed,
    ev.TurnPaused,
    ev.TurnEnded,
)
EXCERPT = 200  # characters of a request or a reply that are listed and searched
MAX_WORDS = 1500
SCANNED = 1_000_000  # events whose runs one page of a search looks at

_CHATS = select(chats).where(chats.c.chat.in_(bindparam("names", expanding=True)))
_RUN = select(runs).where(runs.c.chat == bindparam("chat"), runs.c.turn == bindparam("turn"))

Values = dict[str, Any]


def project(db: Connection, records: list[Record]) -> None:
    batch = _Batch(db, records)
    for record in records:
        batch.read(record)
    batch.write()


class _Batch:
    def __init__(self, db: Connection, records: list[Record]) -> None:
        self._db = db
        found = db.execute(_CHATS, {"names": list({record.chat for record in records})})
        self._chats: dict[str, Values] = {row.chat: row._asdict() for row in found}
        self._runs: dict[tuple[str, int], Values] = {}
        self._stored: set[object] = set(self._chats)

    def read(self, record: Record) -> None:
        event = record.event
        if isinstance(event, ev.UserSaid):
            self._begin(record, event)
        if not (chat := self._chats.get(record.chat)):
            return  # its first events are no longer in the journal
        chat.update(position=record.position, updated_at=record.at)
        if isinstance(event, ev.TurnStarted):
            chat["active"] = event.turn
        if isinstance(event, ev.UserSaid) or not (run := self._run(record.chat, chat["active"])):
            return
        match event:
            case ev.TurnStarted():
                run.update(status="running", resumed_at=record.at)
            case ev.MessageRead() if event.answers:
                self._db.execute(delete(runs).where(runs.c.position == run["position"]))
                del self._runs[record.chat, chat["active"]]
            case ev.MessageRead():
                _note(run, *(call.name for call in event.calls))
            case ev.ModelReplied():
                _spend(run, event.tokens, event.usage.cost)
                run["model_calls"] += 1
                _note(run, *(unwrap(call)[0] for call in event.calls))
            case ev.TurnPaused() | ev.TurnEnded():
                run.update(status=event.outcome.kind, reply=event.outcome.text[:EXCERPT])
                run["duration"] += record.at - run["resumed_at"]
                _note(run, run["reply"], getattr(event.outcome, "reason", ""))
            case _:
                run["faults"] += 1
                if isinstance(event, ev.AttemptFailed) and (usage := event.usage):
                    _spend(run, (usage.input_tokens or 0) + (usage.output_tokens or 0), usage.cost)

    def write(self) -> None:
        self._save(chats, "chat", self._chats)
        self._save(runs, "position", self._runs)

    def _begin(self, record: Record, said: ev.UserSaid) -> None:
        whose, text = {"chat": record.chat, "owner": record.user, "agent": record.agent}, said.text[:EXCERPT]
        chat = self._chats.setdefault(record.chat, {**whose, "title": text[:80], "turns": 0, "active": 0})
        chat["turns"] += 1
        self._runs[record.chat, chat["turns"]] = {
            **whose,
            "position": record.position,
            "turn": chat["turns"],
            "trace": said.trace,
            "status": "queued",
            "request": text,
            "reply": "",
            "words": "\n".join([record.user, record.chat, said.trace, text]).casefold(),
            "started_at": record.at,
            "resumed_at": record.at,
            **dict.fromkeys(["duration", "model_calls", "faults", "tokens"], 0),
            "cost": "0",
        }

    def _run(self, chat: str, turn: int) -> Values | None:
        key = chat, turn
        if key not in self._runs and (row := self._db.execute(_RUN, {"chat": chat, "turn": turn}).first()):
            self._runs[key] = row._asdict()
            self._stored.add(key)
        return self._runs.get(key)

    def _save(self, table: Table, column: str, rows: dict[Any, Values]) -> None:
        if new := [row for key, row in rows.items() if key not in self._stored]:
            self._db.execute(insert(table), new)
        if old := [{**row, "which": row[column]} for key, row in rows.items() if key in self._stored]:
            self._db.execute(update(table).where(table.c[column] == bindparam("which")), old)


def _spend(run: Values, tokens: int, cost: Decimal | None) -> None:
    run["tokens"] += tokens
    run["cost"] = None if cost is None or run["cost"] is None else str(Decimal(run["cost"]) + cost)


def _note(run: Values, *words: str) -> None:
    for word in map(str.casefold, words):
        if word not in run["words"] and len(run["words"]) < MAX_WORDS:
            run["words"] += f"\n{word}"


def page_of_chats(
    db: Connection, user: str, agent: str | None, before: int | None, limit: int
) -> tuple[Sequence[Row[Any]], int | None]:
    conditions = [chats.c.owner == user, *([chats.c.agent == agent] if agent else [])]
    return _page(db, chats, conditions, before, limit)


def page_of_runs(
    db: Connection, text: str, equal: dict[str, str], before: int | None, limit: int
) -> tuple[Sequence[Row[Any]], int | None]:
    """The newest runs that hold every word of `text`, and whose columns are as in `equal`."""
    conditions = [runs.c[column] == value for column, value in equal.items()]
    conditions += [runs.c.words.contains(word, autoescape=True) for word in text.casefold().split()[:8]]
    if not conditions or equal.keys() & {"owner", "chat"}:
        return _page(db, runs, conditions, before, limit)
    # No index serves this search, so a page reads a bounded stretch, and may be short with more to come.
    newest = select(runs.c.position).order_by(runs.c.position.desc()).limit(1)
    floor = (db.scalar(newest.where(runs.c.position < before) if before else newest) or 0) - SCANNED
    rows, more = _page(db, runs, [*conditions, runs.c.position >= floor], before, limit)
    return rows, more or (floor if db.scalar(newest.where(runs.c.position < floor)) else None)


def _page(
    db: Connection, table: Table, conditions: list[Any], before: int | None, limit: int
) -> tuple[Sequence[Row[Any]], int | None]:
    query = select(table).where(*conditions).order_by(table.c.position.desc()).limit(limit + 1)
    rows = db.execute(query.where(table.c.position < before) if before else query).all()
    return rows[:limit], rows[limit - 1].position if len(rows) > limit else None

"""A user's memory as it is stored: one stream of events, from which all else is derived."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from sqlalchemy import Column, Connection, Double, Index, Select, Table, Text, bindparam, func, select

from kaopu.core.values import dumps
from kaopu.store import metadata
from kaopu.store.tables import Serial

table = Table(
    "kaopu_memories",
    metadata,
    # Never reused, so a process that misses the last event it saw knows that the user was erased.
    Column("position", Serial, primary_key=True),
    Column("owner", Text, nullable=False),
    # Names the episode or turn that an event came from, so that a repeated write is recognised.
    Column("origin", Text),
    Column("at", Double, nullable=False),
    Column("type", Text, nullable=False),
    Column("data", Text, nullable=False),
    Column("agent", Text),  # who learnt it; NULL for what every agent may recall
    Index("kaopu_memories_owner", "owner", "position"),
    Index("kaopu_memories_origin", "owner", "origin", unique=True),
    sqlite_autoincrement=True,
)

# Forgetting is the one thing that changes stored events: it turns them into "blank" ones.
EventType = Literal["episode", "stated", "confirmed", "rolled_back", "corrected", "forgotten", "blank"]


@dataclass(frozen=True, slots=True)
class Event:
    """One entry of a user's memory. `position` orders the entries, and is 0 until it is stored."""

    type: EventType
    at: float
    data: Mapping[str, Any]
    origin: str | None = None
    position: int = 0
    agent: str | None = None

    def is_for(self, agents: Collection[str] | None) -> bool:
        """Whether one who recalls what these agents have learnt may see it. None stands for all of them."""
        return agents is None or self.agent is None or self.agent in agents


_OWN = table.c.owner == bindparam("user")
_EVENTS = select(*table.c["type", "at", "data", "origin", "position", "agent"]).where(_OWN)
_FROM = _EVENTS.where(table.c.position >= bindparam("start")).order_by(table.c.position)
_FORGOTTEN = select(table.c.position).where(
    _OWN, table.c.position > bindparam("after"), table.c.type == "forgotten"
)
_INSERT = table.insert()


def _events(rows: Any) -> list[Event]:
    return [Event(type, at, json.loads(data), *rest) for type, at, data, *rest in rows]


def read(connection: Connection, user: str, start: int = 0) -> list[Event]:
    """The user's events from the position `start` on, that one included."""
    return _events(connection.execute(_FROM, {"user": user, "start": start}))


@lru_cache(16)
def _by_origin(count: int) -> Select[Any]:
    """An expanding parameter would be rendered anew at every turn."""
    return _EVENTS.where(table.c.origin.in_([bindparam(f"o{n}") for n in range(count)]))


def find(connection: Connection, user: str, origins: Collection[str]) -> dict[str | None, Event]:
    named = {f"o{n}": origin for n, origin in enumerate(origins)}
    rows = connection.execute(_by_origin(len(named)), {"user": user, **named})
    return {event.origin: event for event in _events(rows)}


def head(connection: Connection, user: str) -> int:
    return connection.scalar(select(func.max(table.c.position)).where(_OWN), {"user": user}) or 0


def forgotten_since(connection: Connection, user: str, position: int) -> bool:
    return bool(connection.execute(_FORGOTTEN, {"user": user, "after": position}).first())


def append(connection: Connection, user: str, events: Sequence[Event], agent: str | None = None) -> None:
    rows = [
        {"owner": user, "agent": agent, "origin": e.origin, "at": e.at, "type": e.type, "data": dumps(e.data)}
        for e in events
    ]
    if rows:
        connection.execute(_INSERT, rows)


def overwrite(connection: Connection, user: str, events: Sequence[Event]) -> None:
    """Put each event in the place of the stored one with its position. Origins stay."""
    for event in events:
        change = table.update().where(table.c.owner == user, table.c.position == event.position)
        connection.execute(change.values(type=event.type, data=dumps(event.data)))

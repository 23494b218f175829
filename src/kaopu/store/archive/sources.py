"""What is old enough to archive, and moving one unit of it: a chat, or one user's month of an app's table."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any, Protocol

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Table,
    bindparam,
    delete,
    false,
    func,
    inspect,
    or_,
    select,
    true,
)

from kaopu.core.errors import ConfigError
from kaopu.core.outcomes import Status
from kaopu.store.archive import packs
from kaopu.store.archive.packs import Row
from kaopu.store.partitions import next_month
from kaopu.store.tables import archive, blobs, effects, events, followers, metadata, streams

Counts = dict[tuple[str, str], int]  # rows, by month and table

_s, _e, _f = streams.c, events.c, effects.c
_LAST_EVENT = streams.join(events, (_e.stream == _s.id) & (_e.seq == _s.head))
_OLD = _e.at < bindparam("before")
_OPEN_EFFECT = select(effects).where(
    _f.owner == _s.owner,
    _f.chat == _s.name,
    or_(_f.status.in_([Status.INIT, Status.VALIDATED, Status.SUBMITTED]), _f.attention.is_not(None)),
)
_AT_REST = _s.holder.is_(None) & _s.due_at.is_(None) & ~_OPEN_EFFECT.exists()
_UNREAD = select(followers).where(followers.c.position < _e.position)
_READY = select(_s.owner, _s.id, _e.at).select_from(_LAST_EVENT).where(_OLD, _AT_REST, ~_UNREAD.exists())
_after = bindparam("after", type_=_e.stream.type)
_NEXT_CHATS = _READY.where(_s.id > _after, _e.stream > _after).order_by(_s.id).limit(bindparam("most"))
_THIS_CHAT = _READY.where(_s.id == bindparam("chat"))
_NOTHING = delete(archive).where(false())
# A chat's rows in order, by a key within the chat and the column that can be long.
_PARTS = {events: (_e.seq, _e.data), blobs: (blobs.c.digest, blobs.c.value)}
_chat = bindparam("chat", type_=_e.stream.type)
_SIZES = {
    t: select(key, func.length(long)).where(t.c.stream == _chat).order_by(key)
    for t, (key, long) in _PARTS.items()
}
_TAKE = {
    t: delete(t).where(t.c.stream == _chat, key.between(bindparam("first"), bindparam("last"))).returning(t)
    for t, (key, _) in _PARTS.items()
}


class Source(Protocol):
    def find(self, db: Connection, before: date, after: Any, most: int) -> list[tuple[str, Any]]:
        """The next units in order, each with its owner."""

    def move(self, db: Connection, before: date, unit: Any) -> Counts:
        """Some of the unit, or nothing once no more of it may go."""


class Chats:
    """A chat goes whole, under the month of its last event. Its row in `kaopu_streams` stays."""

    def find(self, db: Connection, before: date, after: Any, most: int) -> list[tuple[str, Any]]:
        found = db.execute(_NEXT_CHATS, {"before": _seconds(before), "after": after or 0, "most": most})
        return [(owner, stream) for owner, stream, _ in found]

    def move(self, db: Connection, before: date, unit: Any) -> Counts:
        # Open the archive for writing first: a new projection is then either seen below, or waits for us.
        db.execute(_NOTHING)
        if not (chat := db.execute(_THIS_CHAT, {"before": _seconds(before), "chat": unit}).first()):
            return {}
        month, deadline, counts = month_of(_day(chat.at)), packs.deadline(), {}
        for table, take in _TAKE.items():
            sizes = db.execute(_SIZES[table], {"chat": unit}).all()
            for some in packs.split(sizes, lambda row: row[1]):  # a chat may be too large to hold at once
                rows = db.execute(take, {"chat": unit, "first": some[0][0], "last": some[-1][0]}).all()
                packs.put(db, table, chat.owner, str(unit), month, rows, deadline)
                counts[month, table.name] = len(sizes)
        return counts

    def left(self, db: Connection, before: date) -> tuple[int, list[str]]:
        """How many old chats are not archived, and the projections that have yet to read any of them."""
        query = select(func.count(), func.max(_e.position)).select_from(_LAST_EVENT).where(_OLD)
        count, newest = db.execute(query, {"before": _seconds(before)}).one()
        behind = select(followers.c.name).where(followers.c.position < (newest or 0))
        return count, sorted(db.scalars(behind))


@dataclass(frozen=True)
class Rows:
    """An app's table. A unit is a user, whose months go one at a time."""

    by: Column[Any]
    only: ColumnElement[bool]

    @property
    def table(self) -> Table:
        return self.by.table

    def check(self, db: Connection) -> bool:
        """Whether the database has the table. Raises if deleting its rows would lose what no pack holds."""
        name, schema = self.table.name, inspect(db)
        if not schema.has_table(name):
            return False
        if more := {c["name"] for c in schema.get_columns(name)} - {c.name for c in self.table.columns}:
            raise ConfigError(f"{name} cannot be archived until its `Table` has the column {min(more)}.")
        for (_, other), keys in schema.get_multi_foreign_keys().items():
            if any(key["referred_table"] == name for key in keys):
                raise ConfigError(f"{name} cannot be archived, since a foreign key of {other} refers to it.")
        return True

    def find(self, db: Connection, before: date, after: Any, most: int) -> list[tuple[str, Any]]:
        owner = self.table.c.owner
        query = select(owner).distinct().where(self._before(before), owner > (after or ""))
        return [(name, name) for name in db.scalars(query.order_by(owner).limit(most))]

    def move(self, db: Connection, before: date, unit: Any) -> Counts:
        theirs = self.table.c.owner == unit
        if (oldest := db.scalar(select(func.min(self.by)).where(theirs, self._before(before)))) is None:
            return {}
        month, take = month_of(_day(oldest)), delete(self.table).returning(self.table)
        rows = db.execute(take.where(theirs, self._before(next_month(_day(oldest))))).all()
        packs.put(db, self.table, unit, month, month, rows)
        return {(month, self.table.name): len(rows)} if rows else {}

    def _before(self, day: date) -> ColumnElement[bool]:
        kind, zone = self.by.type.python_type, UTC if getattr(self.by.type, "timezone", False) else None
        limit = day if kind is date else datetime.combine(day, time(), zone) if kind is datetime else None
        return (self.by < (limit or _seconds(day))) & self.only


def archive_by(column: Column[Any], *, only: ColumnElement[bool] | None = None) -> None:
    """Let a table's rows be archived by the month of this column: a date, a time in UTC, or Unix seconds.

    The table is on `kaopu.store.metadata`, and has an `owner`. `only` picks the rows that will not change again.
    """
    table = column.table
    if table.metadata is not metadata or "owner" not in table.c:
        raise ConfigError(
            f"To be archived, {table.name} must be on kaopu.store.metadata and have an `owner`."
        )
    if table.schema:
        raise ConfigError(f"{table.fullname} cannot be archived, since it is in a schema of its own.")
    if table.info.get("erase") == "pseudonym":
        raise ConfigError(
            f"{table.name} cannot be archived: its rows outlive an erasure, and archives do not."
        )
    if column.type.python_type not in (date, datetime, float, int):
        raise ConfigError(f"{column} must be a date, a time or a number of seconds, to archive by it.")
    if table.autoincrement_column is not None and not table.dialect_options["sqlite"]["autoincrement"]:
        raise ConfigError(
            f"Give {table.name} sqlite_autoincrement=True, or new rows may take archived rows' ids."
        )
    if any(
        other.computed is not None or (other.identity and other.identity.always) for other in table.columns
    ):
        raise ConfigError(
            f"{table.name} cannot be archived: a generated column would refuse its rows' return."
        )
    table.info["archive"] = Rows(column, true() if only is None else only)


def archived(
    db: Connection, table: Table, owner: str, first: date = date.min, last: date = date.max
) -> list[Row]:
    """A user's archived rows, of the whole months from that of `first` to that of `last`.

    Within one `database.read`, each row is either here or in its table.
    """
    blank = dict.fromkeys(table.columns.keys())
    return [blank | row for row in packs.get(db, table, owner, month_of(first), month_of(last))]


def joined() -> list[Rows]:
    return [table.info["archive"] for table in metadata.tables.values() if "archive" in table.info]


def month_of(day: date) -> str:
    return day.isoformat()[:7]


def _seconds(day: date) -> float:
    return datetime.combine(day, time(), UTC).timestamp()


def _day(when: date | float) -> date:
    if isinstance(when, datetime):
        return (when.astimezone(UTC) if when.tzinfo else when).date()
    return when if isinstance(when, date) else datetime.fromtimestamp(when, UTC).date()

"""Appending to a chat and reading it back: the rules for races and leases.

Inputs and results (*facts*) always append. Decisions append only if the head and the revision are as the
driver last saw them, and nobody else holds a live lease. That one comparison is the fence: a driver that
was paused past its lease finds the holder changed or the head moved, and decides nothing.

Some of a chat's events may be archived. They are read from there, and appending goes on as before.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple

from sqlalchemy import (
    ClauseElement,
    Connection,
    Dialect,
    Table,
    bindparam,
    case,
    func,
    insert,
    or_,
    select,
    text,
    update,
)

from kaopu.core.errors import ConfigError, NotOwner, StoreError
from kaopu.core.events import FORMAT, Entry, Event, Input, TurnEnded, TurnPaused
from kaopu.store.archive import packs
from kaopu.store.codec import decode, encode
from kaopu.store.database import Database
from kaopu.store.tables import blobs, events, streams

Write = Callable[[Connection], None]


class Address(NamedTuple):
    chat: str
    owner: str
    agent: str


class Stream(NamedTuple):
    id: int
    owner: str
    agent: str
    head: int
    holder: str | None
    due_at: float | None
    revision: int
    erasure: str | None


@dataclass(slots=True)
class Commit:
    """What a driver writes at once. `writes` run in the same transaction, and undo it all if they raise."""

    address: Address
    stream: int | None
    head: int
    at: float
    driver: str
    events: list[Event] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    lease: tuple[str | None, float | None] | None = None  # the new holder and due time; None keeps our own
    alone: bool = False  # its writes are quick, and hardly another chat of this process is at work
    revision: int = 0  # of the events that the driver has folded


def _insert(table: Table, *names: str) -> ClauseElement:
    return insert(table).values({name: bindparam(name) for name in names}).inline()


_s, _e = streams.c, events.c
_ours = (_s.id == bindparam("stream"), _s.head == bindparam("seen"), _s.revision == bindparam("revised"))
KEEP = update(streams).where(*_ours, _s.holder == bindparam("driver")).values(head=bindparam("new"))
CHANGE = (
    update(streams)
    .where(*_ours, or_(_s.holder.is_(None), _s.holder == bindparam("driver"), _s.due_at <= bindparam("now")))
    .values(head=bindparam("new"), holder=bindparam("holds"), due_at=bindparam("due"))
)
_FIND = select(*(_s[name] for name in Stream._fields)).where(_s.name == bindparam("chat"))
_SEALED = select(*_FIND.selected_columns).where(_s.id == bindparam("stream"), _s.erasure.is_not(None))
_EXISTS = select(_s.id).where(_s.id == bindparam("stream"), _s.erasure.is_(None))
# Two users may ask for one name at the same moment. The second then finds the first's chat.
_CREATE = text(
    "INSERT INTO kaopu_streams (name, owner, agent, head) VALUES (:name, :owner, :agent, :head) "
    "ON CONFLICT DO NOTHING"
)
_APPEND = _insert(events, "stream", "seq", "at", "type", "format", "input", "data")
_READ = (
    select(_e.seq, _e.at, _e.type, _e.format, _e.data)
    .where(_e.stream == bindparam("stream"), _e.seq > bindparam("after"))
    .order_by(_e.seq)
)
# Asked at every tick, and building a statement costs more than running it.
_HEADS = select(_s.id, _s.head).where(_s.id.in_(bindparam("ids", expanding=True)))
_LATEST_OUTCOME = select(func.max(_e.seq)).where(
    _e.stream == _s.id, _e.seq > _s.head - 20, _e.type.in_([TurnEnded.type, TurnPaused.type])
)
_RESTS = select(_s.id, case((_s.holder.is_(None), _s.head), else_=_LATEST_OUTCOME.scalar_subquery())).where(
    _s.id.in_(bindparam("ids", expanding=True))
)
_DUE = (
    select(_s.name, _s.owner, _s.agent)
    .where(_s.due_at <= bindparam("now"), _s.agent.in_(bindparam("agents", expanding=True)))
    .order_by(_s.due_at)
    .limit(bindparam("limit"))
)


@cache
def _sql(statement: ClauseElement, dialect: Dialect) -> str:
    return str(statement.compile(dialect=dialect))


def _run(connection: Connection, statement: ClauseElement, **values: Any) -> Any:
    """Run one of the statements of every step on the driver's own cursor, at a tenth of the usual cost."""
    cursor = connection.connection.cursor()
    cursor.execute(_sql(statement, connection.dialect), values)
    return cursor


class Journal:
    def __init__(self, database: Database) -> None:
        self.database = database

    async def find(self, chat: str) -> Stream | None:
        return await self.database.read(lambda connection: _find(connection, chat))

    async def read(
        self,
        address: Address,
        stream: int | None = None,
        head: int = 0,
        *,
        revision: int | None = None,
        held: bool = False,
        alone: bool = False,
    ) -> tuple[Stream | None, list[Entry]]:
        """The chat's row, and its entries after `head`: all of them, if it is no longer that `stream` and `revision`.

        A reader that has `held` the stream still finds it once it is sealed, so an effect on its way is heard out.
        """

        def work(connection: Connection) -> tuple[Stream | None, list[Entry]]:
            found = _followed(connection, address, stream) if held else _owned(connection, address)
            same = found and found.id == stream and revision in (None, found.revision) and found.head >= head
            after = head if same else 0
            if not found or found.head == after:
                return found, []
            return found, read_entries(connection, found, after)

        if alone and (done := self.database.run_alone(work, "BEGIN")):
            return await done
        return await self.database.read(work)

    async def commit(self, commit: Commit) -> int | None:
        """Append everything and give the stream's id, or if the chat has moved on, nothing and None."""
        rows, long = _rows(commit.events, commit.at)

        def work(connection: Connection) -> int | None:
            stream = commit.stream or _create(connection, commit.address).id
            moved = _run(connection, CHANGE if commit.lease else KEEP, stream=stream, **_move(commit))
            if not moved.rowcount:
                return None
            _append(connection, stream, commit.head, rows, long)
            for write in commit.writes:
                write(connection)
            return stream

        if commit.alone and not long and (done := self.database.run_alone(work)):
            return await done
        step = None
        if self.database.concurrent and not (commit.writes or long):
            whose = {"stream": commit.stream, **commit.address._asdict()}
            step = {**whose, **_move(commit), "changes": bool(commit.lease), "rows": rows}
        return await self.database.write(work, scope=commit.address.owner, step=step)

    async def record(self, address: Address, stream: int | None, facts: Sequence[Event], at: float) -> None:
        """Append facts wherever the head is. An input whose id is already there is passed over."""
        rows, long = _rows(facts, at)

        def work(connection: Connection) -> None:
            found = _followed(connection, address, stream) if stream else _create(connection, address)
            if found and stream in (None, found.id):  # or else it was erased meanwhile
                _append_new(connection, found, rows, long, at)

        await self.database.write(work, scope=address.owner)

    async def renew(self, driver: str, ids: Collection[int], until: float, *, release: bool = False) -> None:
        """Extend the driver's leases, or give them up with their chats due at `until`."""
        statement = update(streams).where(_s.id.in_(ids), _s.holder == driver)
        values = statement.values(due_at=until, holder=None if release else driver)
        await self.database.write(lambda connection: connection.execute(values).close(), scope=driver)

    async def heads(self, ids: Collection[int]) -> dict[int, int]:
        values = {"ids": list(ids)}
        return await self.database.read(lambda connection: dict(connection.execute(_HEADS, values).all()))

    async def rests(self, ids: Collection[int]) -> dict[int, int | None]:
        """Where each stream has come to rest: its head if nobody holds it, or else a recent outcome."""
        values = {"ids": list(ids)}
        return await self.database.read(lambda connection: dict(connection.execute(_RESTS, values).all()))

    async def due(self, agents: Collection[str], now: float, limit: int) -> list[Address]:
        """Chats whose lease has run out or whose timer has come, the longest overdue first."""
        values = {"agents": list(agents), "now": now, "limit": limit}
        return await self.database.read(
            lambda connection: [Address(*row) for row in connection.execute(_DUE, values)]
        )


def read_entries(connection: Connection, stream: Stream, after: int = 0) -> list[Entry]:
    blob: Callable[[str], str] = cache(partial(read_blob, connection, stream.id))
    rows = _run(connection, _READ, stream=stream.id, after=after).fetchall()
    if len(rows) < stream.head - after:
        rows, blob = _with_archived(connection, stream, after, rows, blob)
    return [Entry(seq, at, decode(kind, version, data, blob)) for seq, at, kind, version, data in rows]


def append_facts(connection: Connection, stream: Stream, facts: Sequence[Event], at: float) -> None:
    """As `Journal.record`, inside the caller's transaction."""
    _append_new(connection, stream, *_rows(facts, at), at)


def exists(connection: Connection, stream: int | None) -> bool:
    """Whether the chat has been neither erased nor sealed."""
    return bool(_run(connection, _EXISTS, stream=stream).fetchall())


def read_blob(connection: Connection, stream: int, digest: str) -> str:
    query = select(blobs.c.value).where(blobs.c.stream == stream, blobs.c.digest == digest)
    return str(connection.execute(query).scalar_one())


def check_owner(address: Address, owner: str, agent: str) -> None:
    if owner != address.owner:
        raise NotOwner(f"The chat {address.chat!r} belongs to another user. Choose another id.")
    if agent != address.agent:
        raise ConfigError(f"The chat {address.chat!r} is with the agent {agent!r}. Choose another id.")


def _find(connection: Connection, chat: str) -> Stream | None:
    rows = _run(connection, _FIND, chat=chat).fetchall()
    return Stream(*rows[0]) if rows else None


def _owned(connection: Connection, address: Address) -> Stream | None:
    if found := _find(connection, address.chat):
        check_owner(address, found.owner, found.agent)
    return found


def _followed(connection: Connection, address: Address, stream: int | None) -> Stream | None:
    """The chat of this name, or else the stream that had the name until an erasure sealed it."""
    found = _find(connection, address.chat)
    if found and found.id == stream:
        return found
    sealed = _run(connection, _SEALED, stream=stream).fetchall()
    return Stream(*sealed[0]) if sealed else _owned(connection, address)


def _create(connection: Connection, address: Address) -> Stream:
    while not (found := _owned(connection, address)):
        _run(connection, _CREATE, name=address.chat, owner=address.owner, agent=address.agent, head=0)
    return found


def _archived(connection: Connection, table: Table, stream: Stream) -> list[packs.Row]:
    return packs.get(connection, table, stream.owner, str(stream.id))


def _with_archived(
    connection: Connection, stream: Stream, after: int, rows: list[Any], blob: Callable[[str], str]
) -> tuple[list[Any], Callable[[str], str]]:
    """The rows after `after` with no gap, and a way to their long strings."""
    names = _READ.selected_columns.keys()
    old = [row for row in _archived(connection, events, stream) if row["seq"] > after]
    rows = sorted([*rows, *(tuple(row[name] for name in names) for row in old)])
    if [row[0] for row in rows] != list(range(after + 1, stream.head + 1)):
        raise StoreError("Some of this chat's events are missing. Restore the database from a backup.")
    long = {row["digest"]: row["value"] for row in _archived(connection, blobs, stream)}
    return rows, lambda digest: long.get(digest) or blob(digest)


def _move(commit: Commit) -> dict[str, Any]:
    holds, due = commit.lease or (None, None)
    heads = {"seen": commit.head, "revised": commit.revision, "new": commit.head + len(commit.events)}
    return {**heads, "driver": commit.driver, "now": commit.at, "holds": holds, "due": due}


def _rows(batch: Sequence[Event], at: float) -> tuple[list[dict[str, Any]], dict[str, str]]:
    long: dict[str, str] = {}
    rows = [
        {
            "at": at,
            "type": event.type,
            "format": FORMAT,
            "input": event.id if isinstance(event, Input) else None,
            "data": encode(event, long),
        }
        for event in batch
    ]
    return rows, long


def _append_new(
    connection: Connection, stream: Stream, rows: list[dict[str, Any]], long: dict[str, str], at: float
) -> None:
    ids = [row["input"] for row in rows if row["input"]]
    seen = set(connection.scalars(select(_e.input).where(_e.stream == stream.id, _e.input.in_(ids))))
    if ids and stream.head:
        seen |= {row["input"] for row in _archived(connection, events, stream)} & set(ids)
    if new := [row for row in rows if row["input"] not in seen]:
        _append(connection, stream.id, stream.head, new, long)
        # With no holder to notice them, the chat is due at once.
        due = case((_s.holder.is_(None), at), else_=_s.due_at)
        connection.execute(
            update(streams).where(_s.id == stream.id).values(head=stream.head + len(new), due_at=due)
        )


def _append(
    connection: Connection, stream: int, head: int, rows: list[dict[str, Any]], long: dict[str, str]
) -> None:
    for seq, row in enumerate(rows, head + 1):
        row["stream"], row["seq"] = stream, seq
    connection.connection.cursor().executemany(_sql(_APPEND, connection.dialect), rows)
    put_blobs(connection, stream, long)


def put_blobs(connection: Connection, stream: int, long: dict[str, str]) -> None:
    for digest, value in long.items():
        if not connection.scalar(
            select(blobs.c.stream).where(blobs.c.stream == stream, blobs.c.digest == digest)
        ):
            connection.execute(insert(blobs).values(stream=stream, digest=digest, value=value))

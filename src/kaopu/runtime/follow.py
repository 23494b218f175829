"""Projections: an app's own tables, fed with every event once."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection, insert, select, update

from kaopu.core.events import Event
from kaopu.core.logs import get_logger
from kaopu.store import Database
from kaopu.store.archive import Archive
from kaopu.store.codec import decode
from kaopu.store.journal import read_blob
from kaopu.store.tables import events, followers, streams

log = get_logger()

BATCH = 200
RESTORING = -1  # a new projection's position until no event is archived, so that no process reads past one


@dataclass(frozen=True, slots=True)
class Record:
    """An event, with whose it is. `position` orders the events of all chats."""

    position: int
    chat: str
    user: str
    seq: int
    at: float
    event: Event
    agent: str = ""


class Follower:
    """Get one from `runtime.follow`. Its position is committed with the rows that it writes."""

    def __init__(
        self,
        database: Database,
        name: str,
        project: Callable[[Connection, list[Record]], object],
        only: Collection[type[Event]] = (),
    ) -> None:
        self._only = {kind.type for kind in only}
        self.name, self._database, self._project = name, database, project
        self._position = select(followers.c.position).where(followers.c.name == name)
        position = self._position.scalar_subquery()
        self._standing = select(position, select(events).where(events.c.position > position).exists())

    async def catch_up(self) -> None:
        """Project everything recorded so far. If the projection raises, it stays where it was."""
        position, behind = await self._database.read(lambda db: db.execute(self._standing).one())
        if position in (None, RESTORING):
            await self._begin()
            behind = True
        if behind:
            batch = partial(self._batch, last=await self._database.settled(events.c.position))
            while await self._database.write(batch, scope="projections") == BATCH:
                pass

    async def _begin(self) -> None:
        """A new projection is owed the archived events too. Once it has a row, no more are archived unread."""

        def join(connection: Connection) -> None:
            if connection.scalar(self._position) is None:
                connection.execute(insert(followers).values(name=self.name, position=RESTORING))

        def begin(connection: Connection) -> None:
            waiting = followers.c.name == self.name, followers.c.position == RESTORING
            connection.execute(update(followers).where(*waiting).values(position=0))

        await self._database.write(join, scope="projections")
        if await Archive(self._database).restore_chats():
            log.warning(
                "Archived chats were restored for the new projection %r. Archive them again later.", self.name
            )
        await self._database.write(begin, scope="projections")

    def _batch(self, connection: Connection, last: int) -> int:
        if (position := connection.scalar(self._position)) in (None, RESTORING):
            return 0  # its row has just been deleted, so it begins again
        query = select(events, streams.c.name, streams.c.owner, streams.c.agent)
        query = query.join(streams, streams.c.id == events.c.stream).where(events.c.position <= last)
        rows = connection.execute(
            query.where(events.c.position > position).order_by(events.c.position).limit(BATCH)
        ).all()
        records = []
        for place, stream, seq, at, kind, version, _, data, chat, owner, agent in rows:
            if not self._only or kind in self._only:
                event = decode(kind, version, data, partial(read_blob, connection, stream))
                records.append(Record(place, chat, owner, seq, at, event, agent))
        self._project(connection, records)
        if rows:
            connection.execute(
                update(followers).where(followers.c.name == self.name), {"position": rows[-1].position}
            )
        return len(rows)

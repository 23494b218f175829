"""Projections: an app's own tables, fed with every event once."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection, func, insert, select, update

from kaopu.core.errors import ConfigError
from kaopu.core.events import Event
from kaopu.store import Database
from kaopu.store.codec import decode
from kaopu.store.journal import read_blob
from kaopu.store.tables import events, followers, streams

BATCH = 200


@dataclass(frozen=True, slots=True)
class Record:
    """An event, with whose it is. `position` orders the events of all chats."""

    position: int
    chat: str
    user: str
    seq: int
    at: float
    event: Event


class Follower:
    """Get one from `runtime.follow`. Its position is committed with the rows that it writes."""

    def __init__(
        self, database: Database, name: str, project: Callable[[Connection, Record], object]
    ) -> None:
        if inspect.iscoroutinefunction(project):
            raise ConfigError(f"The projection {name!r} runs inside a transaction, so it cannot be async.")
        self.name, self._database, self._project = name, database, project
        self._position = select(followers.c.position).where(followers.c.name == name)

    async def catch_up(self) -> None:
        """Project everything recorded so far. If the projection raises, it stays where it was."""
        newer = select(events.c.position).where(
            events.c.position > func.coalesce(self._position.scalar_subquery(), 0)
        )
        while await self._database.read(lambda connection: connection.scalar(newer.limit(1))):
            await self._database.write(self._batch)

    def _batch(self, connection: Connection) -> None:
        position = connection.scalar(self._position)
        if position is None:
            connection.execute(insert(followers).values(name=self.name, position=0))
        query = select(events, streams.c.name, streams.c.owner).join(streams, streams.c.id == events.c.stream)
        rows = connection.execute(
            query.where(events.c.position > (position or 0)).order_by(events.c.position).limit(BATCH)
        ).all()
        for row in rows:
            event = decode(row.type, row.format, row.data, partial(read_blob, connection, row.stream))
            self._project(connection, Record(row.position, row.name, row.owner, row.seq, row.at, event))
        if rows:
            connection.execute(
                update(followers).where(followers.c.name == self.name), {"position": rows[-1].position}
            )

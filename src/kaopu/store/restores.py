"""Telling a restored database from one that was only restarted.

Nothing inside a backup can say that it is one. So the database keeps the stamp of a *witness*, which a backup cannot
carry over unchanged. If the two differ, effects may have been sent that the journal does not know of. Some events
that are no restore change the witness too, and the cost of those is only that more is looked up or asked.
"""

from __future__ import annotations

import os
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from sqlalchemy import Connection, bindparam, func, insert, select, update

from kaopu.core.errors import StoreError
from kaopu.core.logs import get_logger
from kaopu.store.database import Database
from kaopu.store.tables import events, restores

log = get_logger()

_READ, _STAMP = select(restores), update(restores)
_NEWEST = select(func.coalesce(func.max(events.c.position), 0))
_FIRST_AFTER = select(func.min(events.c.seq)).where(
    events.c.stream == bindparam("stream"), events.c.position > bindparam("after")
)


class Restored(Exception):
    """A commit was about to send an effect on the strength of a state from before a restore."""


class Inherited(NamedTuple):
    """How many of a chat's events are older than this process, and how many are older than the latest restore."""

    started: int = 0
    restored: int = 0


class Witness(Protocol):
    def read(self, db: Connection) -> str | None: ...
    def renew(self, db: Connection) -> None: ...


class _File:
    """An empty file beside SQLite's, touched before each effect leaves. No copy can be given its change time."""

    def __init__(self, database: Path) -> None:
        self._path = Path(f"{database.resolve()}-witness")

    def read(self, db: Connection) -> str | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return f"{status.st_mtime_ns} {status.st_ctime_ns}"

    def renew(self, db: Connection) -> None:
        try:
            self._path.touch(mode=0o600)
            os.utime(self._path, ns=(now := time.time_ns(), now))  # finer than the kernel's own tick
        except OSError as error:
            raise StoreError(f"{self._path} cannot be written: {error.strerror}. Fix that.") from None


class _Row:
    """A row of an unlogged table, which PostgreSQL empties whenever it recovers: from a base backup, a disk's
    snapshot or a crash, or as a promoted replica. A dump keeps the row, but not the ids that it is stored under."""

    def read(self, db: Connection) -> str | None:
        return db.exec_driver_sql(
            "SELECT concat_ws(' ', d.oid, w.tableoid, w.xmin) FROM kaopu_witness w, pg_database d "
            "WHERE d.datname = current_database()"
        ).scalar()

    def renew(self, db: Connection) -> None:
        db.exec_driver_sql("DELETE FROM kaopu_witness")
        db.exec_driver_sql("INSERT INTO kaopu_witness VALUES (true)")


def witness_of(database: Database) -> Witness | None:
    return _Row() if database.concurrent else _File(database.path) if database.path else None


class Restores:
    """What one process knows of its database's restores. `number` counts them."""

    def __init__(self, database: Database) -> None:
        self._database, self._witness = database, witness_of(database)
        self.number, self.is_current = -1, False
        self._started = self._restored = 0  # positions in the journal

    async def notice(self) -> None:
        """Find out whether there has been one, and if nobody has yet, record it."""
        if witness := self._witness:
            found = await self._database.read(partial(_unchanged, witness=witness))
            number, position = found or await self._database.write(partial(_record, witness=witness))
            if (number, position) != (self.number, self._restored):
                started = await self._database.read(newest) if self.number < 0 else 0
                self.number, self._restored, self._started = number, position, max(position, started)
        self.is_current = True

    def before_sending(self, db: Connection, number: int) -> None:
        """The last write of a commit that lets an effect leave. `number` is as it was when the chat was folded."""
        if not (witness := self._witness):
            return
        if _unchanged(db, witness) != (number, self._restored):
            self.is_current = False
            raise Restored
        if not self._database.concurrent:  # an older copy of the file must not match from now on
            witness.renew(db)
            db.execute(_STAMP, {"stamp": witness.read(db)})

    async def inherited(self, stream: int, head: int) -> Inherited:
        positions = self._started, self._restored
        if not any(positions):
            return Inherited()
        return await self._database.read(
            lambda db: Inherited(*(_count(db, stream, head, one) for one in positions))
        )


def restored(db: Connection, stream: int, head: int) -> int:
    """How many of a chat's events are older than the latest restore on record."""
    return _count(db, stream, head, db.scalar(select(restores.c.position)) or 0)


def declare(db: Connection) -> None:
    """Have a restore noticed that is known of in some other way than by the witness."""
    if not db.execute(_STAMP, {"stamp": "restored"}).rowcount:
        db.execute(insert(restores), {"stamp": "restored", "number": 0, "position": 0})


def _count(db: Connection, stream: int, head: int, position: int) -> int:
    first = db.scalar(_FIRST_AFTER, {"stream": stream, "after": position}) if position else 1
    return head if first is None else int(first) - 1


def newest(db: Connection) -> int:
    return int(db.execute(_NEWEST).scalar_one())


def hand_on(source: Connection, database: Database, target: Connection) -> None:
    """A database that was moved, and not restored, takes up a witness at its new place."""
    if (witness := witness_of(database)) and _unchanged(source, witness):
        target.execute(_STAMP, {"stamp": None})


def _unchanged(db: Connection, witness: Witness) -> tuple[int, int] | None:
    row = db.execute(_READ).first()
    return (row.number, row.position) if row and row.stamp and row.stamp == witness.read(db) else None


def _record(db: Connection, witness: Witness) -> tuple[int, int]:
    if found := _unchanged(db, witness):  # another process was first, or was in the middle of a commit
        return found
    row = db.execute(_READ).first()
    number, position = (row.number, row.position) if row else (0, 0)
    # A database with no stamp is new, or from a release that kept none. A witness beside it knew a later one.
    if (row.stamp if row else witness.read(db)) and (latest := newest(db)):
        number, position = number + 1, latest
        log.warning(
            "The database was restored, copied or recovered. Effects of the turns that it holds may have been "
            "sent already, so each is looked up first, or else goes to an operator."
        )
    witness.renew(db)
    values = {"stamp": witness.read(db), "number": number, "position": position}
    db.execute(_STAMP if row else insert(restores), values)
    return number, position

"""Archiving and restoring while the database is in use. Each unit moves in one transaction, under its user's lock."""

from __future__ import annotations

import asyncio
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, select
from sqlalchemy.exc import IntegrityError

from kaopu.core.clock import Clock, SystemClock
from kaopu.core.errors import ConfigError, InputError, NotFound, StoreError
from kaopu.store import partitions
from kaopu.store.archive import packs
from kaopu.store.archive.sources import Chats, Counts, Source, joined, month_of
from kaopu.store.copying import put_rows
from kaopu.store.database import Database
from kaopu.store.tables import archive, blobs, events, metadata

KEPT = 3  # whole months before this one, which are never archived
BATCH = 60  # units that are looked for at once
LONGEST = 0.05  # seconds after which a commit takes on no more of them, since users may be waiting for it

_c = archive.c
_OF_CHATS = [events.name, blobs.name]
_PACKS = (
    select(_c.id)
    .where(*(_c[name] == bindparam(name) for name in ("owner", "key", "month")))
    .where(_c.source.in_(bindparam("names", expanding=True)))
)
_TAKE = delete(archive).where(_c.id == bindparam("pack")).returning(_c.source, _c.data)

Progress = Callable[[int], object]
_Job = tuple[str, Callable[[Connection], Counts]]  # with the user whose rows it moves


@dataclass(frozen=True)
class Held:
    """What the archive has of one table in one month. `size` is in bytes."""

    month: str
    table: str
    rows: int
    size: int


@dataclass(frozen=True)
class Moved:
    """`rows` is by month and table. `left` old chats have something pending, or are unread by those `behind`."""

    before: str
    rows: Counts
    left: int
    behind: list[str]


class Archive:
    """Either direction may be stopped at any point, run again, or run by two processes at once.

    A month is written "2026-09". `progress` is told how many rows have been moved so far.
    """

    def __init__(
        self, database: Database, clock: Clock | None = None, progress: Progress | None = None
    ) -> None:
        self._database, self._clock, self._progress = database, clock or SystemClock(), progress
        self._moved = 0

    async def months(self) -> list[Held]:
        query = select(_c.month, _c.source, func.sum(_c.rows), func.sum(func.length(_c.data)))
        query = query.group_by(_c.month, _c.source).order_by(_c.month, _c.source)
        return [Held(*row) for row in await self._database.read(lambda db: db.execute(query).all())]

    async def move(self, before: str | None = None) -> Moved:
        """Archive every month that ended at least three months ago, or only those `before` an earlier one."""
        today = datetime.fromtimestamp(self._clock.now(), UTC)
        year, month = divmod(12 * today.year + today.month - 1 - KEPT, 12)
        latest = date(year, month + 1, 1)
        if (limit := _first_day(before) if before else latest) > latest:
            raise InputError(f"The last three months are not archived. Name {month_of(latest)} or earlier.")
        sources: list[Source] = [Chats(), *[one for one in joined() if await self._database.read(one.check)]]
        counts: Counter[tuple[str, str]] = Counter()
        for source in sources:
            after = None
            while units := await self._database.read(
                partial(source.find, before=limit, after=after, most=BATCH)
            ):
                after = units[-1][1]
                while units:
                    moved = await self._write(
                        (who, partial(source.move, before=limit, unit=u)) for who, u in units
                    )
                    for some in moved:
                        counts.update(some)
                    units = [unit for unit, some in zip(units, moved, strict=True) if some]
        await asyncio.to_thread(self._shrink, counts)
        left = await self._database.read(partial(Chats().left, before=limit))
        return Moved(month_of(limit), dict(sorted(counts.items())), *left)

    async def restore(self, month: str) -> Counts:
        """Put a month's rows back in their tables, and give their number by month and table."""
        month = month_of(_first_day(month))
        query = select(_c.source).distinct().where(_c.month == month)
        if not (names := await self._database.read(lambda db: set(db.scalars(query)))):
            raise NotFound(f"Nothing of {month} is archived.")
        if unknown := names - metadata.tables.keys():
            raise ConfigError(
                f"Nothing was restored. Name or import the module that declares {min(unknown)}."
            )
        return await self._restore(_c.month == month)

    async def restore_chats(self) -> Counts:
        """Every chat's events, whatever their month, and those that are on their way to the archive."""
        await self._database.settled(_c.id)
        return await self._restore(_c.source.in_(_OF_CHATS))

    async def _restore(self, chosen: ColumnElement[bool]) -> Counts:
        query = (
            select(_c.id, _c.owner, _c.source, _c.key, _c.month).where(chosen).order_by(_c.id).limit(BATCH)
        )
        counts: Counter[tuple[str, str]] = Counter()
        after = 0
        while found := await self._database.read(partial(_all, query=query.where(_c.id > after))):
            after = found[-1].id
            for some in await self._write((pack.owner, partial(_put_back, pack=pack)) for pack in found):
                counts.update(some)
        return dict(sorted(counts.items()))

    async def _write(self, jobs: Iterable[_Job]) -> list[Counts]:
        waiting, done = dict(enumerate(jobs)), {}
        while waiting:
            began, turn = time.monotonic(), _Turn()
            writes = (
                self._database.write(partial(turn.take, work), scope=who) for who, work in waiting.values()
            )
            for number, counts in zip(list(waiting), await asyncio.gather(*writes), strict=True):
                if counts is not None:
                    done[number] = counts
                    del waiting[number]
                    self._moved += sum(counts.values())
            if self._progress:
                self._progress(self._moved)
            if (
                not self._database.concurrent
            ):  # SQLite has no queue: another process gets in only during a gap
                await asyncio.sleep((time.monotonic() - began) / 2)
        return [done[number] for number in sorted(done)]

    def _shrink(self, counts: Counts) -> None:
        if self._database.concurrent:
            with self._database.connect() as db:
                for month, name in counts:
                    partitions.shrink(db, metadata.tables[name], _first_day(month))


class _Turn:
    """Runs the jobs of one commit until its time is up, and then gives None for each."""

    def __init__(self) -> None:
        self._ends: float | None = None

    def take(self, work: Callable[[Connection], Counts], db: Connection) -> Counts | None:
        if self._ends is None:
            self._ends = time.monotonic() + LONGEST
        elif time.monotonic() > self._ends:
            return None
        return work(db)


def _all(db: Connection, query: Any) -> list[Any]:
    return list(db.execute(query))


def _put_back(db: Connection, pack: Any) -> Counts:
    """A chat's events and their long strings return together."""
    names = _OF_CHATS if pack.source in _OF_CHATS else [pack.source]
    counts: Counter[tuple[str, str]] = Counter()
    for one in db.scalars(_PACKS, {**pack._asdict(), "names": names}).all():
        name, data = db.execute(_TAKE, {"pack": one}).one()
        rows = packs.unpack(table := metadata.tables[name], data)
        counts[pack.month, name] += len(rows)
        if table is blobs:  # a later message may have brought the same string
            there = set(db.scalars(select(blobs.c.digest).where(blobs.c.stream == int(pack.key))))
            rows = [row for row in rows if row["digest"] not in there]
        try:
            put_rows(db, table, rows)
        except IntegrityError as error:
            raise StoreError(
                f"Rows of {name} from {pack.month} stay archived, since the table refuses them: "
                f"{str(error.orig).splitlines()[0]}."
            ) from None
    return counts


def _first_day(month: str) -> date:
    if not (found := re.fullmatch(r"\s*([12]\d{3})[-/.年](0?[1-9]|1[0-2])月?\s*", month)):
        raise InputError(f"{month[:40]!r} is not a month. Write it as 2026-09.")
    return date(int(found[1]), int(found[2]), 1)

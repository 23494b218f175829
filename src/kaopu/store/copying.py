"""Whole databases: a backup of SQLite's, and its move to PostgreSQL. Each reads one snapshot."""

from __future__ import annotations

import asyncio
import os
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import JSON, Connection, MetaData, Table, insert, null, select, text
from sqlalchemy.exc import DBAPIError

from kaopu.core.errors import ConfigError, NotFound, StoreError
from kaopu.store import partitions, restores, tables
from kaopu.store.database import Database

BATCH = 1000

Progress = Callable[[str], object]


async def backup(source: Database, path: Path) -> None:
    """Write a consistent copy while the database is in use. The file appears whole or not at all."""
    _check(source, "Back PostgreSQL up with pg_dump or pg_basebackup.")

    def work() -> None:
        if path.exists():
            raise ConfigError(f"{path} exists, and is left as it is. Name a new file.")
        with tempfile.TemporaryDirectory(dir=path.parent) as folder, source.connect() as connection:
            (draft := Path(folder, "backup")).touch(mode=0o600)
            connection.exec_driver_sql("VACUUM INTO :path", {"path": str(draft)})
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
                if sys.platform == "darwin":  # where fsync stops at the drive's cache
                    import fcntl

                    with suppress(OSError):  # as SQLite does, for file systems that lack it
                        fcntl.fcntl(file, fcntl.F_FULLFSYNC)
            draft.rename(path)

    try:
        await asyncio.to_thread(work)
    except (OSError, DBAPIError) as error:
        raise StoreError(f"The backup {path} cannot be written: {getattr(error, 'orig', error)}.") from None


async def copy(source: Database, target: Database, progress: Progress | None = None) -> dict[str, int]:
    """Copy every table, an app's own too, in one transaction. Gives the rows of each.

    The target must hold no rows, and nothing else may have the source open. Both are opened, and so migrated, here.
    """
    _check(source, "Only a SQLite database is copied.")
    if not target.concurrent:
        raise ConfigError("Copy to a PostgreSQL URL. For a second SQLite file, use `kaopu db backup`.")

    def work(old: Connection, new: Connection) -> dict[str, int]:
        from kaopu.store.postgres import unhurried

        unhurried(new)
        for own in (tables.restores, tables.witness):  # left by a runtime that created the app's tables there
            new.execute(own.delete())
        theirs, ours = _tables(old), _tables(new)
        if missing := sorted(theirs.keys() - ours.keys()):
            raise ConfigError(
                f"Nothing was copied, since {target} lacks your own tables: {', '.join(missing)}. "
                "Create them there first."
            )
        if missing := [str(c) for name in theirs for c in theirs[name].c if c.name not in ours[name].c]:
            raise ConfigError(
                f"Nothing was copied, since {target} lacks the columns {', '.join(missing)}. Add them first."
            )
        if used := [name for name in theirs if new.execute(select(ours[name]).limit(1)).first()]:
            raise ConfigError(f"Nothing was copied, since {target} has rows in {used[0]}. Name a new one.")
        counts = {
            name: _copy(old, theirs[name], new, table, progress)
            for name, table in ours.items()
            if name in theirs
        }
        restores.hand_on(old, source, new)
        return counts

    await source.open()
    await source.close()
    with await asyncio.to_thread(_alone, source) as old:
        try:
            await target.open()
            return await target.write(partial(work, old))
        except DBAPIError as error:
            raise StoreError(f"Nothing was copied, since a row was refused: {error.orig}") from None
        finally:
            await target.close()


def put_rows(db: Connection, table: Table, rows: Sequence[Mapping[Any, Any]]) -> None:
    """Insert rows as they were read, where an empty JSON column is NULL and not the document `null`."""
    documents = {column.key for column in table.columns if isinstance(column.type, JSON) and column.nullable}
    if rows:
        partitions.prepare(db, table, rows)
        exact = [{k: null() if v is None and k in documents else v for k, v in row.items()} for row in rows]
        db.execute(insert(table), exact)


def _check(source: Database, otherwise: str) -> None:
    if not source.path:
        raise ConfigError(f"The store is not a SQLite file. {otherwise}")
    if not source.path.exists():
        raise NotFound(f"There is no database at {source.path}. Name yours with --store or --data.")


def _alone(source: Database) -> Connection:
    """The file's only connection. A server that went on there would lose its writes, and run each chat twice."""
    connection = source.connect()
    try:
        for statement in ("PRAGMA busy_timeout=0", "PRAGMA locking_mode=EXCLUSIVE", "BEGIN IMMEDIATE"):
            connection.exec_driver_sql(statement).close()
    except DBAPIError:
        connection.close()
        raise StoreError(
            f"Nothing was copied, since {source.path} is in use. Stop every program that has it open."
        ) from None
    return connection


def _tables(connection: Connection) -> dict[str, Table]:
    """Each after those that it refers to."""
    found = MetaData()
    found.reflect(connection)
    return {table.name: table for table in found.sorted_tables if table.name != "kaopu_version"}


def _copy(old: Connection, source: Table, new: Connection, target: Table, progress: Progress | None) -> int:
    count = 0
    for rows in old.execute(select(source)).mappings().partitions(BATCH):
        put_rows(new, target, rows)
        if progress:
            progress(f"{source.name}: {count + len(rows):,} rows")
        count += len(rows)
    if (serial := target.autoincrement_column) is not None:
        # A number that an erased row had is never given again: followers and caches have seen it.
        drawn = old.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": source.name})
        if last := max(drawn or 0, new.scalar(select(serial).order_by(serial.desc()).limit(1)) or 0):
            statement = text("SELECT setval(pg_get_serial_sequence(quote_ident(:table), :column), :last)")
            new.execute(statement, {"table": target.name, "column": serial.name, "last": last})
    return count

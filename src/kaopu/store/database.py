"""A database that the event loop can await: one thread commits writes in groups, another reads."""

from __future__ import annotations

import asyncio
import secrets
import socket
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NoReturn, TypeVar, cast

from sqlalchemy import URL, Column, Connection, Engine, NullPool, create_engine, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from kaopu.core.errors import ConfigError, StoreError, require
from kaopu.core.secrets import redact
from kaopu.store.migrations import migrate

T = TypeVar("T")

_ADVICE = {
    "SQLITE_FULL": "the disk is full. Free some space",
    "SQLITE_BUSY": "another program has it locked. Close that program",
    "SQLITE_READONLY": "it is read-only. Check its permissions and its folder's",
    "SQLITE_CANTOPEN": "it cannot be opened. Check the path and its permissions",
    "SQLITE_NOTADB": "it is not a SQLite database. Name another file",
    "SQLITE_CORRUPT": "it is damaged. Restore it from a backup",
    "SQLITE_IOERR": "the disk refused a read or a write, and may be full. Check the disk",
}
_QUICK = 0.001  # seconds: a commit that the event loop can afford to wait for
# PostgreSQL's codes for a fault of the connection, of the server, or of timing.
_FATAL_STATES = ("08", "25006", "25P03", "28", "3D", "40", "53", "55P03", "57", "58", "XX")


class Unreachable(StoreError):
    """The server is away, through no fault of the work. A tool or a check that meets this is run again."""


class Shared(Connection):
    """Other chats' writes are in the same transaction, so a job must not end it."""

    def commit(self) -> NoReturn:
        raise ConfigError("The store owns this transaction. Return to commit, or raise to roll back.")

    rollback = commit


@dataclass(slots=True)
class Job:
    work: Callable[[Connection], Any]
    future: asyncio.Future[Any]
    value: Any = None
    error: BaseException | None = None
    lock: int | None = None
    step: dict[str, Any] | None = None
    ended: bool = False


class Database:
    """`read` and `write` run a plain function of a SQLAlchemy connection, off the event loop.

    Writes that wait together share one transaction and one sync to disk. Each has its own savepoint,
    so one that raises is undone alone. `write` returns only once the commit is durable.
    `url` names a SQLite file or a PostgreSQL database.
    """

    concurrent = False  # whether other processes' writes run beside ours
    _writer: Connection | None = None
    _last_write: Job | None = None

    def __new__(cls, url: str = "", *_: Any, **__: Any) -> Database:
        if cls is Database and _parse(url).drivername != "sqlite":
            require("psycopg", "postgres")
            return cast("Database", object.__new__(import_module("kaopu.store.postgres").Postgres))
        return object.__new__(cls)

    def __init__(self, url: str, *, lock_timeout: float = 10) -> None:
        self.url = _parse(url)
        self.path = None if self.url.database in (None, "", ":memory:") else Path(self.url.database or "")
        self._lock_timeout = lock_timeout
        self._engine = self._create_engine()
        self._writes: SimpleQueue[Job | None] = SimpleQueue()
        # A database in memory has a single connection.
        self._reads: SimpleQueue[Job | None] = SimpleQueue() if self.path or self.concurrent else self._writes
        self._threads: list[threading.Thread] = []
        self._pace = 0.0  # seconds that a commit has been taking

    @property
    def identity(self) -> str:
        """Tells this database from others that share a Redis."""
        if self.concurrent:
            return f"{self.url.host}:{self.url.port}:{self.url.query.get('host')}/{self.url.database}"
        return f"{socket.gethostname()}:{self.path.resolve()}" if self.path else secrets.token_hex(8)

    def _create_engine(self) -> Engine:
        return create_engine(
            self.url,
            poolclass=NullPool,
            isolation_level="AUTOCOMMIT",
            paramstyle="named",
            hide_parameters=True,
            connect_args={"timeout": self._lock_timeout, "check_same_thread": False},
        )

    async def open(self) -> None:
        """Connect, creating the database or migrating it as needed."""
        if self._threads:
            return
        lanes = {self._reads: "BEGIN", self._writes: "BEGIN IMMEDIATE"}
        try:
            for queue, begin in lanes.items():
                connection = await asyncio.to_thread(self.connect)
                self._writer = connection  # the last lane's
                thread = threading.Thread(
                    target=self._serve, args=(queue, connection, begin), name="kaopu-store", daemon=True
                )
                thread.start()
                self._threads.append(thread)
            await self._migrate()
        except BaseException:
            await self.close()
            raise

    async def _migrate(self) -> None:
        await self.write(migrate)

    async def close(self) -> None:
        """Finish what is queued, and disconnect."""
        threads, self._threads, self._writer = self._threads, [], None
        for queue, thread in zip((self._reads, self._writes), threads, strict=False):
            queue.put(None)
            # A server that hangs must not keep this process from stopping.
            await asyncio.to_thread(thread.join, self._lock_timeout / 2 if self.concurrent else None)

    def write(
        self, work: Callable[[Connection], T], *, scope: str | None = None, step: dict[str, Any] | None = None
    ) -> asyncio.Future[T]:
        """With no `scope`, no other write runs meanwhile in any process.

        With one, usually the id of the user whose rows these are, writes of other scopes may.
        `step` is the journal's: the same work as data, for a database that takes many commits at once.
        """
        return self._submit(self._writes, work)

    def run_alone(
        self, work: Callable[[Connection], T], begin: str = "BEGIN IMMEDIATE"
    ) -> asyncio.Future[T] | None:
        """Commit as durably on this thread, or with "BEGIN" read, for a caller who has nobody to group with.

        On a fast disk, the two hand-overs to the writer cost as much as the commit. Gives None, having done
        nothing, if the loop might be held up: the writer is at work, the disk is slow, or the file is locked.
        """
        connection, last = self._writer, self._last_write
        if not connection or self.concurrent or self._pace > _QUICK or (last and not last.ended):
            return None
        job, execute = self._job(work), connection.connection.cursor().execute
        execute("PRAGMA busy_timeout=0")
        self.transact(connection, begin, [job])
        execute(f"PRAGMA busy_timeout={round(1000 * self._lock_timeout)}")
        if isinstance(job.error, StoreError):
            return None  # nothing was committed, and the writer will wait for the lock or say what is wrong
        deliver([job])
        return job.future

    def read(self, work: Callable[[Connection], T]) -> asyncio.Future[T]:
        return self._submit(self._reads, work)

    async def settled(self, position: Column[int]) -> int:
        """The newest value of a serial column, once no row with a lower one can still appear."""
        return await self.read(lambda connection: connection.scalar(select(func.max(position)))) or 0

    async def scrub(self) -> None:
        """Clear deleted rows from the write-ahead log. Raises `StoreError` if a reader prevents it."""

        def checkpoint() -> None:
            with self.connect() as connection:
                for _ in self._tries():  # SQLite waits for a reader, but not for another checkpoint
                    if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                        return
            raise StoreError(
                f"The rows are deleted, but a reader of {self.path} keeps old copies in its log. "
                "Close that reader and erase again."
            )

        if self.path:
            await asyncio.to_thread(checkpoint)

    def connect(self) -> Connection:
        """A new connection with the settings that make a commit durable and a deletion final."""
        try:
            if self.path and not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(mode=0o600)  # chats are private; SQLite gives its logs the same mode
            connection = Shared(self._engine)
            self._use_wal(connection)
            connection.exec_driver_sql("PRAGMA synchronous=FULL")
            # On macOS a plain fsync stops at the drive's cache.
            connection.exec_driver_sql("PRAGMA fullfsync=ON")
            connection.exec_driver_sql("PRAGMA secure_delete=ON")
        except (DBAPIError, OSError) as error:
            raise self._explain(error) from error
        return connection

    def _use_wal(self, connection: Connection) -> None:
        # Processes that create the database together race for this switch, and SQLite does not wait for it.
        for last in self._tries():
            try:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL").close()
                return
            except DBAPIError as error:
                if _code(error) != "SQLITE_BUSY" or last:
                    raise

    def _tries(self) -> Iterator[bool]:
        """A try every so often, for as long as a lock is waited for. Yields whether it is the last."""
        deadline = time.monotonic() + self._lock_timeout
        while time.monotonic() < deadline:
            yield False
            time.sleep(0.02)
        yield True

    def _submit(self, queue: SimpleQueue[Job | None], work: Callable[[Connection], T]) -> asyncio.Future[T]:
        queue.put(job := self._job(work))
        if queue is self._writes:
            self._last_write = job
        return job.future

    def _job(self, work: Callable[[Connection], Any]) -> Job:
        if not self._threads:
            raise StoreError("The database is not open. Use the runtime inside `async with Runtime(...)`.")
        return Job(work, asyncio.get_running_loop().create_future())

    def _serve(self, queue: SimpleQueue[Job | None], connection: Connection, begin: str) -> None:
        self._take(queue, partial(self.transact, connection, begin))
        connection.close()

    def _take(self, queue: SimpleQueue[Job | None], run: Callable[[list[Job]], None]) -> None:
        closing = False
        while not closing:
            taken = [queue.get(), *(queue.get() for _ in range(queue.qsize()))]
            closing = None in taken
            if jobs := [job for job in taken if job]:
                run(jobs)
                with suppress(RuntimeError):  # the loop has closed, so nobody is waiting
                    jobs[0].future.get_loop().call_soon_threadsafe(deliver, jobs)

    def transact(self, connection: Connection, begin: str, jobs: list[Job]) -> None:
        """Run the jobs in one transaction, leaving a value or an error in each."""
        execute = connection.connection.cursor().execute
        try:
            execute(begin)
            if len(jobs) == 1:
                jobs[0].value = jobs[0].work(connection)
            else:
                for job in jobs:
                    execute("SAVEPOINT job")
                    try:
                        job.value = job.work(connection)
                    except Exception as error:
                        if is_fatal(error):
                            raise
                        job.error = error
                        execute("ROLLBACK TO job")
                    execute("RELEASE job")
            began = time.perf_counter()
            execute("COMMIT")
            if connection is self._writer and begin != "BEGIN":
                self._pace += (time.perf_counter() - began - self._pace) / 16
        except Exception as error:
            connection.connection.rollback()
            for job in jobs:
                job.error = self._explain(error) if is_fatal(error) else error

    def _explain(self, error: Exception) -> StoreError:
        advice = _ADVICE.get(_code(error), f"{getattr(error, 'orig', error)}. Fix that")
        return StoreError(
            f"The database {self.path or 'in memory'} cannot be used: {advice} and try again. "
            "Nothing that was recorded is lost."
        )


def deliver(jobs: list[Job]) -> None:
    for job in jobs:
        job.ended = True
        if job.future.cancelled():
            continue
        if job.error:
            job.future.set_exception(job.error)
        else:
            job.future.set_result(job.value)


def is_fatal(error: Exception) -> bool:
    """Whether the fault lies with the database, and not with the statement."""
    cause = getattr(error, "orig", error)
    if type(cause).__module__.startswith("psycopg"):
        state = getattr(cause, "sqlstate", None)
        return state.startswith(_FATAL_STATES) if state else type(cause).__name__ == "OperationalError"
    return _code(error) in _ADVICE


def _parse(url: str) -> URL:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        raise ConfigError(f"{redact(url)!r} is not a database URL. Write it as sqlite:///kaopu.db.") from None
    if parsed.drivername != "sqlite" and parsed.get_backend_name() not in ("postgresql", "postgres"):
        raise ConfigError(
            "The store must be SQLite (sqlite:///kaopu.db) or PostgreSQL (postgresql://user@host/name), "
            f"not {parsed.drivername}."
        )
    return parsed


def _code(error: Exception) -> str:
    """SQLite's name for an error, without its detail: SQLITE_IOERR for SQLITE_IOERR_WRITE."""
    cause = getattr(error, "orig", error)
    name = getattr(cause, "sqlite_errorname", "") if isinstance(cause, sqlite3.Error) else ""
    return "_".join(name.split("_")[:2])

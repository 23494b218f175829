"""The same database on PostgreSQL, where writers run side by side.

What SQLite's single writer gives is kept by advisory locks. A transaction takes them first, and in one order:
the whole store's, which is shared unless a write has no scope, and then each scope's.
"""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.pq import TransactionStatus
from psycopg.types.string import StrDumperUnknown
from pydantic_core import to_json
from sqlalchemy import URL, Column, Connection, Engine, NullPool, create_engine, func, inspect, select, text
from sqlalchemy.exc import DBAPIError

from kaopu.core.errors import ConfigError, StoreError
from kaopu.core.secrets import guard, redact
from kaopu.store import steps, vectors
from kaopu.store.database import Database, Job, Shared, Unreachable, is_fatal
from kaopu.store.locks import SCOPES, STORE, lock_key
from kaopu.store.migrations import is_current, migrate

T = TypeVar("T")

GROUP = 60  # writes in one transaction: past 64 savepoints, every other session's reads slow down
FROZEN = 3  # seconds after which the server ends the transaction of a paused process, and frees its locks
TRIES = 3

# A server that has gone silent is given up within the length of a lease. The URL may set these too.
_NETWORK = {
    "application_name": "kaopu",
    "connect_timeout": "4",
    "tcp_user_timeout": "5000",
    "keepalives_idle": "2",
    "keepalives_interval": "1",
    "keepalives_count": "3",
}
_ADVICE = {
    "53100": "its disk is full. Free some space",
    "53300": "it has too many connections. Raise max_connections",
    "55P03": "another program holds a lock. End that program's transaction",
    "25006": "it is read-only. Name the primary server",
}
_DENIED = "42501"
_WRITERS = text(
    "SELECT virtualtransaction FROM pg_locks WHERE mode = 'RowExclusiveLock' AND relation = to_regclass(:name) "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)

# PostgreSQL's text cannot hold NUL, so it is escaped with a code point that Unicode reserves for such use.
_ESCAPE = "\uffff"
_ESCAPED = re.compile(f"{_ESCAPE}([0{_ESCAPE}])")


class _TextIn(StrDumperUnknown):
    def dump(self, obj: str) -> bytes:
        return obj.replace(_ESCAPE, 2 * _ESCAPE).replace("\0", f"{_ESCAPE}0").encode()


class _TextOut(Loader):
    def load(self, data: Buffer) -> str:
        value = str(data, "utf-8")
        return _ESCAPED.sub(lambda m: "\0" if m[1] == "0" else _ESCAPE, value) if _ESCAPE in value else value


class _Cursor(psycopg.Cursor[Any]):
    def executemany(self, query: Any, params_seq: Iterable[Any], *, returning: bool = False) -> None:
        """Without a pipeline: a process that is paused inside one never counts as idle, and keeps its locks."""
        count = 0
        for params in params_seq:
            count += self.execute(query, params).rowcount
        self._rowcount = count


class Postgres(Database):
    """What `Database("postgresql://...")` gives. A lost connection is made again when it is next needed."""

    concurrent = True
    _has_own_sessions = False  # known once the first connection has been made

    def _create_engine(self) -> Engine:
        for password in (self.url.password, *self.url.normalized_query.get("password", ())):
            guard(password)
        self.path = None
        url = self.url.set(drivername="postgresql", query={**_NETWORK, **self.url.query})
        self.dsn = _dsn(url)
        engine = create_engine(
            "postgresql+psycopg://",
            creator=self._dial,
            poolclass=NullPool,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            use_native_hstore=False,
        )
        engine.dialect.use_insertmanyvalues_wo_returning = True
        return engine

    def _dial(self) -> psycopg.Connection[Any]:
        if not self._has_own_sessions and _shares_sessions(self.dsn):
            raise ConfigError(
                f"The database {self} is behind a pooler in transaction or statement mode, and kaopu needs "
                "sessions of its own. Set pool_mode = session for it in PgBouncer, or connect to PostgreSQL directly."
            )
        self._has_own_sessions = True
        raw = psycopg.connect(self.dsn, autocommit=True, client_encoding="utf8", cursor_factory=_Cursor)
        raw.adapters.register_dumper(str, _TextIn)
        raw.adapters.register_loader("text", _TextOut)
        if raw.info.parameter_status("server_encoding") != "UTF8":
            raw.close()
            raise ConfigError(f"The database {self} is not in UTF-8. Create it with ENCODING 'UTF8'.")
        raw.execute(
            f"SET lock_timeout = {round(self._lock_timeout * 1000)};"
            f"SET idle_in_transaction_session_timeout = {FROZEN * 1000};"
            "SET default_transaction_isolation = 'read committed';"
            "SET timezone = 'UTC';"  # as on SQLite, whose times come here with no zone
            # An effect leaves once its commit returns, so that commit must be on disk.
            "SELECT set_config('synchronous_commit', 'on', false) "
            "WHERE current_setting('synchronous_commit') = 'off'"
        )
        return raw

    def __str__(self) -> str:
        return self.url.set(query={}).render_as_string(hide_password=True)

    def connect(self) -> Connection:
        try:
            return Shared(self._engine)
        except (DBAPIError, psycopg.Error) as error:
            raise self._explain(error) from None

    async def _migrate(self) -> None:
        def work(connection: Connection) -> None:
            unhurried(connection)
            new = not inspect(connection).has_table("kaopu_version")
            migrate(connection)
            if new:
                vectors.adopt_pgvector(connection)

        if not await self.read(is_current):  # a process that starts does not hold up those that run
            await self.write(work)
        await self.read(vectors.detect_pgvector)

    def write(
        self, work: Callable[[Connection], T], *, scope: str | None = None, step: steps.Step | None = None
    ) -> asyncio.Future[T]:
        job = self._job(work)
        job.lock, job.step = None if scope is None else lock_key(scope), step
        self._writes.put(job)
        return job.future

    async def settled(self, position: Column[int]) -> int:
        # Whoever has drawn a lower number has the table open for writing, until they commit or give up.
        def writers(connection: Connection) -> set[str]:
            return set(connection.scalars(_WRITERS, {"name": position.table.name}))

        newest, waiting = await self.read(lambda db: (db.scalar(select(func.max(position))), writers(db)))
        pause = 0.001
        while waiting:
            await asyncio.sleep(pause := min(0.1, 2 * pause))
            waiting &= await self.read(writers)
        return newest or 0

    def _serve(self, queue: SimpleQueue[Job | None], connection: Connection, begin: str) -> None:
        lane = _Lane(self, connection, writing=queue is self._writes)

        def run(jobs: list[Job]) -> None:
            lane.run(jobs)
            for job in jobs:
                if isinstance(job.error, Exception) and _state(job.error) == _DENIED:
                    job.error = ConfigError(
                        f"The database {self} cannot be used: {_said(job.error)}. "
                        "Its role must own the tables, and be allowed to create more: "
                        "create the database with that role as its OWNER."
                    )

        self._take(queue, run)
        lane.close()

    def _explain(self, error: Exception) -> StoreError:
        advice = _ADVICE.get(_state(error), f"{_said(error)}. Check the server and the URL,")
        away = _state(error).startswith(("08", "57P")) or not _state(error)
        return (Unreachable if away else StoreError)(
            f"The database {self} cannot be used: {advice} and try again. Nothing that was recorded is lost."
        )


class _Lane:
    """One thread's connection."""

    def __init__(self, database: Postgres, connection: Connection, *, writing: bool) -> None:
        self._database, self._writing = database, writing
        self._connection: Connection | None = connection
        self._has_function = self._committing = False

    def run(self, jobs: list[Job]) -> None:
        """Leave a value or an error in each job."""
        for start in range(0, len(jobs), GROUP):
            group = jobs[start : start + GROUP]
            plain, rest = [job for job in group if job.step], [job for job in group if not job.step]
            for how, some in ((self._append, plain), (self._transact, rest)):
                if some and (down := self._attempt(how, some)):
                    for job in (*rest, *jobs[start + GROUP :]):  # they would each wait as long
                        job.error = down
                    return

    def close(self) -> None:
        connection, self._connection, self._has_function = self._connection, None, False
        if connection:
            connection.invalidate()
            connection.close()

    def _attempt(
        self, how: Callable[[Connection, list[Job]], None], jobs: list[Job], tries: int = TRIES
    ) -> Exception | None:
        """Gives an error if the server cannot be reached."""
        self._committing = False
        for job in jobs:
            job.value = job.error = None
        try:
            connection = self._connection = self._connection or self._database.connect()
            raw = _raw(connection)
        except (StoreError, ConfigError) as error:
            for job in jobs:
                job.error = error
            return error
        try:
            how(connection, jobs)
        except Exception as error:
            with suppress(psycopg.Error):
                raw.rollback()
            if lost := raw.closed or connection.invalidated:
                self.close()
            # A commit that was not acknowledged may have landed, so only its caller can repeat it.
            if lost and not self._committing and tries > 1:
                return self._attempt(how, jobs, tries - 1)
            deadlock = _state(error).startswith("40")
            if tries > 1 and not lost and (deadlock or (len(jobs) > 1 and not is_fatal(error))):
                for job in jobs:  # one at a time, so that a fault stays with the job that has it
                    self._attempt(self._transact, [job], tries - 1)
                return None
            for job in jobs:
                job.error = self._database._explain(error) if lost or is_fatal(error) else error
        return None

    def _append(self, connection: Connection, jobs: list[Job]) -> None:
        """All the steps in one round trip. Each is fenced, so one that is sent again appends nothing."""
        raw = _raw(connection)
        if not self._has_function:
            raw.execute(steps.function().encode())
            self._has_function = True
        given = to_json([{"lock": job.lock, **(job.step or {})} for job in jobs]).decode()
        ((streams,),) = raw.execute(steps.CALL, [given], prepare=True).fetchall()
        for job, stream in zip(jobs, streams, strict=True):
            job.value = stream

    def _transact(self, connection: Connection, jobs: list[Job]) -> None:
        raw, several = _raw(connection), len(jobs) > 1
        begin = _locking(jobs) if self._writing else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        raw.execute(f"{begin}; SAVEPOINT job".encode() if several else begin.encode(), prepare=False)
        for job in jobs:
            try:
                job.value = job.work(connection)
                if raw.info.transaction_status is TransactionStatus.INERROR:
                    raise ConfigError(
                        "A statement failed and its error was caught, after which PostgreSQL commits nothing. "
                        "Let the error out, or put a SAVEPOINT around the statement."
                    )
            except Exception as error:
                if not several or is_fatal(error):
                    raise
                job.error = error
                raw.execute("ROLLBACK TO job", prepare=False)
            else:
                if self._writing and job is not jobs[-1]:
                    raw.execute("RELEASE job; SAVEPOINT job", prepare=False)
        self._committing = self._writing
        raw.commit()


def unhurried(connection: Connection) -> None:
    """Let this transaction work for long between its statements."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '5min'")


def _shares_sessions(dsn: str) -> bool:
    """Whether a pooler passes server sessions between its clients. Sets nothing that another client might get."""

    def backend(raw: psycopg.Connection[Any]) -> int:
        return int(raw.execute("SELECT pg_backend_pid()", prepare=False).fetchall()[0][0])

    with psycopg.connect(dsn, autocommit=True) as one:
        if (ours := backend(one)) == one.info.backend_pid:
            return False  # a pooler makes up the id that it greets a client with
        # A pool gives out its latest session, which both clients then see, or its next, so that one client sees two.
        with psycopg.connect(dsn, autocommit=True) as other:
            theirs = backend(other)
            turns = [(one, ours), (one, ours), (other, theirs)] * 5
            return ours == theirs or any(backend(raw) != first for raw, first in turns)


def _locking(jobs: list[Job]) -> str:
    keys = {job.lock for job in jobs}
    if None in keys:
        return f"BEGIN; SELECT pg_advisory_xact_lock({STORE}, 0)"
    scopes = ", ".join(f"pg_advisory_xact_lock({SCOPES}, {key})" for key in sorted(key or 0 for key in keys))
    return f"BEGIN; SELECT pg_advisory_xact_lock_shared({STORE}, 0), {scopes}"


def _raw(connection: Connection) -> psycopg.Connection[Any]:
    raw: Any = connection.connection.driver_connection
    assert isinstance(raw, psycopg.Connection)
    return raw


def _state(error: Exception) -> str:
    return getattr(getattr(error, "orig", error), "sqlstate", None) or ""


def _said(error: Exception) -> str:
    return redact(str(getattr(error, "orig", error)).strip().partition("\n")[0])


def _dsn(url: URL) -> str:
    parts = {"host": url.host, "port": url.port, "user": url.username, "password": url.password}
    options = {name: ",".join(values) for name, values in url.normalized_query.items()}
    try:
        return psycopg.conninfo.make_conninfo("", **{**parts, "dbname": url.database, **options})
    except psycopg.ProgrammingError as error:
        raise ConfigError(f"The store's URL cannot be used: {redact(str(error)).strip()}.") from None

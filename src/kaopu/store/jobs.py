"""Chats that are due, as Procrastinate's jobs.

Every need of a chat is its `due_at`: a message, a timer, a delayed retry, an owed summary. A trigger turns each
into a job in the transaction that records it. A job names only a stream, and the journal's fence makes a second
delivery harmless. The first worker installs all this, so a database that has had none has none of it.
"""

from __future__ import annotations

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, select, text, update

from kaopu.store.journal import Address
from kaopu.store.tables import streams

RUN = "kaopu.run"
# A chat that is set aside is held under this name, by a lease that never runs out.
ASIDE, NEVER = "set aside", 1e11
ORPHANED = 15  # seconds overdue after which a job that claims to be running is not believed

_NOW = "extract(epoch FROM clock_timestamp())::float8"
_SCHEMA = f"""
CREATE TABLE kaopu_attended (agent text PRIMARY KEY, until timestamptz NOT NULL);
CREATE TABLE kaopu_suspects (stream bigint PRIMARY KEY, deaths int NOT NULL, alone int NOT NULL);

CREATE FUNCTION kaopu_defer(stream bigint, agent text, due float8) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM procrastinate_defer_jobs_v1(ARRAY[ROW(
        'kaopu:' || left(encode(sha256(convert_to(agent, 'UTF8')), 'hex'), 16), '{RUN}', 0, NULL, NULL,
        jsonb_build_object('stream', stream), CASE WHEN due > {_NOW} THEN to_timestamp(due) END
    )::procrastinate_job_to_defer_v1]);
END $$;

CREATE FUNCTION kaopu_due() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM kaopu_attended WHERE agent = NEW.agent AND until > now()) THEN
        PERFORM kaopu_defer(NEW.id, NEW.agent, NEW.due_at);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER kaopu_due AFTER UPDATE OF holder, due_at ON kaopu_streams FOR EACH ROW
WHEN (NEW.holder IS NULL AND NEW.due_at IS NOT NULL AND NEW.due_at IS DISTINCT FROM OLD.due_at)
EXECUTE FUNCTION kaopu_due();
"""
_ATTEND = text(
    "INSERT INTO kaopu_attended SELECT unnest(CAST(:agents AS text[])), now() + make_interval(secs => :seconds) "
    "ON CONFLICT (agent) DO UPDATE SET until = excluded.until"
)
_FREE = "id = :stream AND due_at IS NOT NULL AND (holder IS NULL OR holder = :driver OR due_at <= :now)"
_FIND = text(
    "SELECT name, owner, agent, coalesce(deaths, 0) FROM kaopu_streams LEFT JOIN kaopu_suspects ON stream = id "
    f"WHERE {_FREE}"
)
_UNCOVERED = text(f"""
    SELECT count(kaopu_defer(s.id, s.agent, 0)) FROM kaopu_streams s
    WHERE s.due_at <= extract(epoch FROM now())::float8
    AND s.agent IN (SELECT agent FROM kaopu_attended WHERE until > now())
    AND NOT EXISTS (
        SELECT FROM procrastinate_jobs j WHERE j.task_name = '{RUN}' AND (j.args ->> 'stream') = s.id::text
        AND CASE j.status WHEN 'todo' THEN coalesce(j.scheduled_at <= now() + interval '1 second', true)
        WHEN 'doing' THEN s.due_at > {_NOW} - {ORPHANED} END
    )
""")


@dataclass(frozen=True)
class SetAside:
    """A chat whose run kept killing its worker. Nothing more is done for it until an operator resumes it."""

    chat: str
    user: str
    agent: str


def queue_of(agent: str) -> str:
    """Short, since it is part of a channel's name."""
    return f"kaopu:{hashlib.sha256(agent.encode()).hexdigest()[:16]}"


def is_installed(connection: Connection, table: str = "kaopu_attended") -> bool:
    return bool(connection.scalar(text("SELECT to_regclass(:name)"), {"name": table}))


def install(connection: Connection, procrastinate_schema: str) -> None:
    for table, schema in {"procrastinate_jobs": procrastinate_schema, "kaopu_attended": _SCHEMA}.items():
        if not is_installed(connection, table):
            connection.connection.cursor().execute(schema)


def attend(connection: Connection, agents: Collection[str], seconds: float) -> None:
    """Tell other processes to leave these agents' chats to workers, for this long."""
    connection.execute(_ATTEND, {"agents": sorted(agents), "seconds": seconds})


def attended(connection: Connection) -> set[str]:
    query = text("SELECT agent FROM kaopu_attended WHERE until > now()")
    return set(connection.scalars(query)) if is_installed(connection) else set()


def find(connection: Connection, stream: int, driver: str, now: float) -> tuple[Address, int] | None:
    """The chat, and how many workers have died with it; or None if it needs nothing or another driver has it."""
    row = connection.execute(_FIND, {"stream": stream, "driver": driver, "now": now}).first()
    return (Address(*row[:3]), row[3]) if row else None


def postpone(connection: Connection, stream: int, driver: str, now: float, seconds: float) -> None:
    statement = text(f"UPDATE kaopu_streams SET holder = NULL, due_at = :due WHERE {_FREE}")
    connection.execute(statement, {"stream": stream, "driver": driver, "now": now, "due": now + seconds})


def cover(connection: Connection) -> None:
    """Give a job to each overdue chat that lacks one: a server died holding it, or no worker lived at the time."""
    connection.execute(_UNCOVERED)
    connection.exec_driver_sql(
        "DELETE FROM kaopu_suspects WHERE NOT EXISTS "
        "(SELECT FROM kaopu_streams WHERE id = stream AND due_at IS NOT NULL)"
    )


def suspect(connection: Connection, ids: Collection[int]) -> None:
    statement = text(
        "INSERT INTO kaopu_suspects AS s SELECT unnest(CAST(:ids AS bigint[])), 1, 0 "
        "ON CONFLICT (stream) DO UPDATE SET deaths = s.deaths + 1"
    )
    connection.execute(statement, {"ids": sorted(set(ids))})


def try_alone(connection: Connection, stream: int, most: int) -> bool:
    """Count a try of a suspect by itself, or after `most` of them, set it aside."""
    counting = text("UPDATE kaopu_suspects SET alone = alone + 1 WHERE stream = :stream RETURNING alone")
    if (connection.scalar(counting, {"stream": stream}) or 0) <= most:
        return True
    connection.execute(update(streams).where(streams.c.id == stream).values(holder=ASIDE, due_at=NEVER))
    acquit(connection, stream)
    return False


def acquit(connection: Connection, stream: int) -> None:
    connection.execute(text("DELETE FROM kaopu_suspects WHERE stream = :stream"), {"stream": stream})


def set_aside(connection: Connection) -> list[SetAside]:
    query = select(streams.c.name, streams.c.owner, streams.c.agent).order_by(streams.c.id)
    return [SetAside(*row) for row in connection.execute(query.where(streams.c.due_at == NEVER))]


def resume(connection: Connection, chat: str, now: float) -> bool:
    held = update(streams).where(streams.c.name == chat, streams.c.holder == ASIDE)
    return bool(connection.execute(held.values(holder=None, due_at=now)).rowcount)

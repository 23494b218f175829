"""The server's tables, and the clearing of their expired rows."""

from __future__ import annotations

import time

from sqlalchemy import BigInteger, Column, Connection, Double, Index, Integer, LargeBinary, Table, Text

from kaopu.store.tables import Serial, metadata

SWEEP_BATCH = 1000  # rows of each table, so that other writers never wait long

requests = Table(
    "kaopu_requests",
    metadata,
    Column("key", Text, primary_key=True),  # a digest of the caller, the user and the Idempotency-Key
    Column("owner", Text, nullable=False, index=True),
    Column("fingerprint", Text, nullable=False),
    Column("seed", Text, nullable=False),  # names what the request creates, the same at every attempt
    Column("held_until", Double, nullable=False),
    Column("expires_at", Double, nullable=False, index=True),
    Column("status", Integer),
    Column("headers", Text),
    Column("body", LargeBinary),
)

tasks = Table(
    "kaopu_tasks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False, index=True),
    Column("agent", Text, nullable=False),
    Column("chat", Text, nullable=False),
    Column("input", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("result", Text),
    Column("at", Double, nullable=False),  # when it was accepted
    Column("expires_at", Double, index=True),  # NULL while it is pending
)

revocations = Table(
    "kaopu_revocations",
    metadata,
    Column("key", Text, primary_key=True),  # a digest of one token, or of the holder of many
    Column("at", Double, nullable=False),
    Column("expires_at", Double, index=True),  # when the one token would have expired; NULL for a holder
)

chats = Table(
    "kaopu_chats",
    metadata,
    Column("chat", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("turns", Integer, nullable=False),
    Column("active", Integer, nullable=False),  # the turn that last took the floor
    Column("position", BigInteger, nullable=False),
    Column("updated_at", Double, nullable=False),
    Index("kaopu_chats_owner", "owner", "position"),
)

runs = Table(
    "kaopu_runs",
    metadata,
    Column("position", Serial, primary_key=True, autoincrement=False),  # that of its message
    # What a search reads comes first in the row.
    Column("status", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("words", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("chat", Text, nullable=False),
    Column("turn", Integer, nullable=False),
    Column("trace", Text, nullable=False),
    Column("request", Text, nullable=False),
    Column("reply", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("resumed_at", Double, nullable=False),
    Column("duration", Double, nullable=False),
    Column("model_calls", Integer, nullable=False),
    Column("faults", Integer, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("cost", Text),  # a decimal; NULL once a model has not said
    Index("kaopu_runs_owner", "owner", "position"),
    Index("kaopu_runs_turn", "chat", "turn", unique=True),
)


def sweep(connection: Connection, now: float) -> bool:
    """Delete a batch of expired idempotency keys, tasks and revocations. True if more may be left."""
    more = False
    # A revocation outlasts its token by a day, in case a server's clock is behind or is set back.
    for key, until in ((requests.c.key, now), (tasks.c.id, now), (revocations.c.key, time.time() - 86_400)):
        expired = key.table.c.expires_at <= until
        batch = key.table.select().with_only_columns(key).where(expired).limit(SWEEP_BATCH)
        # `expired` is tested again, because a key can be claimed anew while this waits for its row.
        more |= connection.execute(key.table.delete().where(key.in_(batch), expired)).rowcount == SWEEP_BATCH
    return more

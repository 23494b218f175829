"""What the server keeps: idempotent requests, tasks, and the lists of chats and runs."""

from __future__ import annotations

from alembic.operations import Operations
from sqlalchemy import BigInteger, Column, Double, Integer, LargeBinary, Text


def upgrade(op: Operations) -> None:
    op.create_table(
        "kaopu_requests",
        Column("key", Text, primary_key=True),
        Column("owner", Text, nullable=False, index=True),
        Column("fingerprint", Text, nullable=False),
        Column("seed", Text, nullable=False),
        Column("held_until", Double, nullable=False),
        Column("expires_at", Double, nullable=False, index=True),
        Column("status", Integer),
        Column("headers", Text),
        Column("body", LargeBinary),
    )
    op.create_table(
        "kaopu_tasks",
        Column("id", Text, primary_key=True),
        Column("owner", Text, nullable=False, index=True),
        Column("agent", Text, nullable=False),
        Column("chat", Text, nullable=False),
        Column("input", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("result", Text),
        Column("at", Double, nullable=False),
        Column("expires_at", Double, index=True),
    )
    op.create_table(
        "kaopu_chats",
        Column("chat", Text, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("agent", Text, nullable=False),
        Column("title", Text, nullable=False),
        Column("turns", Integer, nullable=False),
        Column("active", Integer, nullable=False),
        Column("position", BigInteger, nullable=False),
        Column("updated_at", Double, nullable=False),
    )
    op.create_index("kaopu_chats_owner", "kaopu_chats", ["owner", "position"])
    op.create_table(
        "kaopu_runs",
        Column(
            "position", BigInteger().with_variant(Integer(), "sqlite"), primary_key=True, autoincrement=False
        ),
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
        Column("cost", Text),
    )
    op.create_index("kaopu_runs_owner", "kaopu_runs", ["owner", "position"])
    op.create_index("kaopu_runs_turn", "kaopu_runs", ["chat", "turn"], unique=True)

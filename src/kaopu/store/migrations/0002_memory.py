"""Each user's long-term memory, as one stream of events."""

from __future__ import annotations

from alembic.operations import Operations
from sqlalchemy import BigInteger, Column, Double, Integer, Text


def upgrade(op: Operations) -> None:
    op.create_table(
        "kaopu_memories",
        Column("position", BigInteger().with_variant(Integer(), "sqlite"), primary_key=True),
        Column("owner", Text, nullable=False),
        Column("origin", Text),
        Column("at", Double, nullable=False),
        Column("type", Text, nullable=False),
        Column("data", Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("kaopu_memories_owner", "kaopu_memories", ["owner", "position"])
    op.create_index("kaopu_memories_origin", "kaopu_memories", ["owner", "origin"], unique=True)

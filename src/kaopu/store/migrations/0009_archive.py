"""Old rows, compressed."""

from __future__ import annotations

from alembic.operations import Operations
from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Text


def upgrade(op: Operations) -> None:
    op.create_table(
        "kaopu_archive",
        Column("id", BigInteger().with_variant(Integer(), "sqlite"), primary_key=True),
        Column("owner", Text, nullable=False),
        Column("source", Text, nullable=False),
        Column("key", Text, nullable=False),
        Column("month", Text, nullable=False),
        Column("rows", Integer, nullable=False),
        Column("data", LargeBinary, nullable=False),
        Index("kaopu_archive_key", "owner", "source", "key"),
        sqlite_autoincrement=True,
    )

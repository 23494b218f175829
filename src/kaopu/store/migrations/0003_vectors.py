"""Cached embeddings, by owner."""

from __future__ import annotations

from alembic.operations import Operations
from sqlalchemy import Column, LargeBinary, Text


def upgrade(op: Operations) -> None:
    op.create_table(
        "kaopu_vectors",
        Column("owner", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("vector", LargeBinary, nullable=False),
    )

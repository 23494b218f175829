"""Tokens that were revoked before they expired."""

from __future__ import annotations

from alembic.operations import Operations
from sqlalchemy import Column, Double, Text


def upgrade(op: Operations) -> None:
    op.create_table(
        "kaopu_revocations",
        Column("key", Text, primary_key=True),
        Column("at", Double, nullable=False),
        Column("expires_at", Double, index=True),
    )

"""Requests to erase a user, and the tombstones that they become."""

from __future__ import annotations

from alembic.operations import Operations
from sqlalchemy import Boolean, Column, Double, Text


def upgrade(op: Operations) -> None:
    op.create_table(
        "kaopu_erasures",
        Column("pseudonym", Text, primary_key=True),
        Column("waiting", Text, unique=True),
        Column("deleted", Boolean, nullable=False),
        Column("at", Double, nullable=False),
    )

"""What tells a restore from a restart, and what identifies an effect in doubt across deploys."""

from __future__ import annotations

from alembic.operations import Operations
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, Text


def upgrade(op: Operations) -> None:
    op.create_table(
        "kaopu_restores",
        Column("stamp", Text),
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("position", BigInteger, nullable=False),
    )
    unlogged = ["UNLOGGED"] if op.get_bind().dialect.name == "postgresql" else []
    op.create_table("kaopu_witness", Column("present", Boolean), prefixes=unlogged)
    op.add_column("kaopu_effects", Column("basis", Text))
    op.add_column("kaopu_effects", Column("request", Text))
    op.add_column("kaopu_effects", Column("running_until", Double))

"""What the teller read in a user's documents, and which transfers paid them."""

from __future__ import annotations

from alembic.operations import Operations
from sqlalchemy import Column, Double, Text


def upgrade(op: Operations) -> None:
    op.create_table(
        "kaopu_teller_bills",
        Column("id", Text, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("transfer", Text),
        Column("number", Text, nullable=False),
        Column("facts", Text, nullable=False),
        Column("at", Double, nullable=False),
    )
    op.create_index("kaopu_teller_bills_owner", "kaopu_teller_bills", ["owner", "number"])

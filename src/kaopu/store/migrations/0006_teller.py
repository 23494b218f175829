"""The teller's records: transfers that count towards limits, rule decisions, and requests for a person."""

from __future__ import annotations

from alembic.operations import Operations
from sqlalchemy import BigInteger, Column, Double, Integer, Text

PSEUDONYMISED = ("kaopu_teller_transfers", "kaopu_teller_decisions")


def upgrade(op: Operations) -> None:
    op.create_table(
        "kaopu_teller_transfers",
        Column("key", Text, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("payee", Text, nullable=False),
        Column("cents", BigInteger, nullable=False),
        Column("currency", Text, nullable=False),
        Column("value", BigInteger, nullable=False),
        Column("at", Double, nullable=False),
        Column("paid_at", Double),
    )
    op.create_index("kaopu_teller_transfers_owner", "kaopu_teller_transfers", ["owner", "at"])
    op.create_index("kaopu_teller_transfers_at", "kaopu_teller_transfers", ["at"])
    op.create_table(
        "kaopu_teller_decisions",
        Column("id", BigInteger().with_variant(Integer(), "sqlite"), primary_key=True),
        Column("key", Text, nullable=False),
        Column("owner", Text, nullable=False),
        Column("at", Double, nullable=False),
        Column("verdict", Text, nullable=False),
        Column("rule", Text, nullable=False),
        Column("version", Text, nullable=False),
        Column("inputs", Text, nullable=False),
    )
    op.create_index("kaopu_teller_decisions_key", "kaopu_teller_decisions", ["key"])
    op.create_index("kaopu_teller_decisions_owner", "kaopu_teller_decisions", ["owner"])
    op.create_table(
        "kaopu_teller_locks",
        Column("owner", Text, primary_key=True),
        Column("taken", BigInteger, nullable=False),
    )
    op.create_table(
        "kaopu_teller_handoffs",
        Column("key", Text, primary_key=True),
        Column("owner", Text, nullable=False, index=True),
        Column("chat", Text, nullable=False),
        Column("summary", Text, nullable=False),
        Column("at", Double, nullable=False),
    )

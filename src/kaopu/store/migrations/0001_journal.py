"""Chats, their events, the index of effects, and followers' positions."""

from __future__ import annotations

from alembic.operations import Operations
from sqlalchemy import BigInteger, Column, Double, Integer, Text, text


def upgrade(op: Operations) -> None:
    serial = BigInteger().with_variant(Integer(), "sqlite")
    op.create_table(
        "kaopu_streams",
        Column("id", serial, primary_key=True),
        Column("name", Text, nullable=False, unique=True),
        Column("owner", Text, nullable=False, index=True),
        Column("agent", Text, nullable=False),
        Column("head", Integer, nullable=False),
        Column("holder", Text),
        Column("due_at", Double),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "kaopu_streams_due",
        "kaopu_streams",
        ["due_at"],
        sqlite_where=text("due_at IS NOT NULL"),
        postgresql_where=text("due_at IS NOT NULL"),
    )
    op.create_table(
        "kaopu_events",
        Column("position", serial, primary_key=True),
        Column("stream", BigInteger, nullable=False),
        Column("seq", Integer, nullable=False),
        Column("at", Double, nullable=False),
        Column("type", Text, nullable=False),
        Column("format", Integer, nullable=False),
        Column("input", Text),
        Column("data", Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("kaopu_events_seq", "kaopu_events", ["stream", "seq"], unique=True)
    op.create_index(
        "kaopu_events_input",
        "kaopu_events",
        ["stream", "input"],
        unique=True,
        sqlite_where=text("input IS NOT NULL"),
        postgresql_where=text("input IS NOT NULL"),
    )
    op.create_table(
        "kaopu_blobs",
        Column("stream", BigInteger, primary_key=True),
        Column("digest", Text, primary_key=True),
        Column("value", Text, nullable=False),
    )
    op.create_table(
        "kaopu_effects",
        Column("key", Text, primary_key=True),
        Column("chat", Text, nullable=False),
        Column("owner", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("resource", Text, nullable=False),
        Column("label", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("version", Integer, nullable=False),
        Column("attention", Text),
        Column("note", Text, nullable=False),
        Column("updated_at", Double, nullable=False),
    )
    op.create_index("kaopu_effects_owner", "kaopu_effects", ["owner", "status", "name", "resource"])
    op.create_index(
        "kaopu_effects_attention",
        "kaopu_effects",
        ["attention"],
        sqlite_where=text("attention IS NOT NULL"),
        postgresql_where=text("attention IS NOT NULL"),
    )
    op.create_table(
        "kaopu_followers",
        Column("name", Text, primary_key=True),
        Column("position", BigInteger, nullable=False),
    )

"""The journal's tables, as the migrations leave them.

The partial indexes are partial on PostgreSQL too. Saying so here would import that dialect in every process.
"""

from __future__ import annotations

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    text,
)

metadata = MetaData()

# SQLite numbers rows by itself only in a column declared as INTEGER.
Serial = BigInteger().with_variant(Integer(), "sqlite")

streams = Table(
    "kaopu_streams",
    metadata,
    # Never reused, so a state cached before an erasure cannot be mistaken for the chat that took its name.
    Column("id", Serial, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("owner", Text, nullable=False, index=True),
    Column("agent", Text, nullable=False),
    Column("head", Integer, nullable=False),
    Column("holder", Text),
    # When anyone may take the chat up: the end of the lease while it is held, or else its next timer.
    Column("due_at", Double),
    Column("revision", Integer, nullable=False, server_default="0"),  # how often its events were rewritten
    Column("erasure", Text),  # the pseudonym of an erasure that keeps it only for an effect in doubt
    Index("kaopu_streams_due", "due_at", sqlite_where=text("due_at IS NOT NULL")),
    sqlite_autoincrement=True,
)

events = Table(
    "kaopu_events",
    metadata,
    Column("position", Serial, primary_key=True),
    Column("stream", BigInteger, nullable=False),
    Column("seq", Integer, nullable=False),
    Column("at", Double, nullable=False),
    Column("type", Text, nullable=False),
    Column("format", Integer, nullable=False),
    Column("input", Text),
    Column("data", Text, nullable=False),
    Index("kaopu_events_seq", "stream", "seq", unique=True),
    Index("kaopu_events_input", "stream", "input", unique=True, sqlite_where=text("input IS NOT NULL")),
    sqlite_autoincrement=True,
)

blobs = Table(
    "kaopu_blobs",
    metadata,
    Column("stream", BigInteger, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

effects = Table(
    "kaopu_effects",
    metadata,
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
    Column("basis", Text),
    Column("request", Text),
    Column("running_until", Double),
    Index("kaopu_effects_owner", "owner", "status", "name", "resource"),
    Index("kaopu_effects_attention", "attention", sqlite_where=text("attention IS NOT NULL")),
)

restores = Table(  # one row
    "kaopu_restores",
    metadata,
    Column("stamp", Text),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("position", BigInteger, nullable=False),  # of the newest event when the latest one was noticed
)

# On PostgreSQL it is unlogged, and has one row. On SQLite it stays empty.
witness = Table("kaopu_witness", metadata, Column("present", Boolean))

followers = Table(
    "kaopu_followers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("position", BigInteger, nullable=False),
)

erasures = Table(
    "kaopu_erasures",
    metadata,
    Column("pseudonym", Text, primary_key=True),
    Column("waiting", Text, unique=True),  # the user, until it is done; then the row is a bare tombstone
    Column("deleted", Boolean, nullable=False),  # the user's rows are, all but the sealed chats
    Column("at", Double, nullable=False),  # when it was asked for
    Column("cleared", Boolean, nullable=False, server_default=false()),  # so are caches, files and the app's
    Column("fingerprint", Text),
)

archive = Table(
    "kaopu_archive",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("source", Text, nullable=False),  # the table that the rows came from
    Column("key", Text, nullable=False),  # what they are found by: a chat's stream, or else their month
    Column("month", Text, nullable=False),
    Column("rows", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
    Index("kaopu_archive_key", "owner", "source", "key"),
    sqlite_autoincrement=True,
)

version = Table("kaopu_version", metadata, Column("version", Integer, nullable=False))

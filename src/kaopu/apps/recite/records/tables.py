"""The coach's tables. A row's `owner` is the pupil, or for a family and its texts, the parent."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from sqlalchemy import JSON, Boolean, Column, Connection, Date, Double, Index, Integer, Table, Text, text
from sqlalchemy.dialects import postgresql, sqlite

from kaopu.store import metadata
from kaopu.store.archive import archive_by
from kaopu.store.partitions import by_month

_ACTIVE = text("status = 'pending'")

history = Table(
    "kaopu_recite_history",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("day", Date, primary_key=True),  # in the family's time zone
    Column("id", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("content", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("mode", Text, nullable=False),
    Column("said", Text, nullable=False),
    Column("pass_mark", Double, nullable=False),
    Column("status", Text, nullable=False),  # draft, and then graded, empty, unrelated or failed
    Column("accuracy", Double),
    Column("passed", Boolean),
    Column("planned", Text),  # what it did to the plan: created, lengthened or shortened
    Column("errors", JSON),
    Column("feedback", JSON),
    Column("failure", Text),  # of the attempt, or if that was graded, of the model
    **by_month("day"),
)
archive_by(history.c.day, only=history.c.status != "draft")

error_pattern = Table(
    "kaopu_recite_error_pattern",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("content", Text, primary_key=True),
    Column("pattern", Text, primary_key=True),
    Column("title", Text, nullable=False),
    Column("mode", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("position", Text, nullable=False),
    Column("expected", Text, nullable=False),
    Column("actual", Text, nullable=False),
    Column("count", Integer, nullable=False),
    Column("tip", Text, nullable=False),
    Column("tip_by_model", Boolean, nullable=False),
    Column("overcome", Boolean, nullable=False),  # a later pass did not have it
    Column("first_day", Date, nullable=False),
    Column("last_day", Date, nullable=False),
)

review_schedule = Table(
    "kaopu_recite_review_schedule",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("mode", Text, nullable=False),
    Column("status", Text, nullable=False),  # pending or stopped
    Column("next_review", Date, nullable=False),
    Column("days", Integer, nullable=False),
    Column("reviews", Integer, nullable=False),
    Column("passes", Integer, nullable=False),  # of those reviews
    Column("accuracy_sum", Double, nullable=False),
    Column("card", JSON, nullable=False),
    Column("pass_mark", Double, nullable=False),  # at which the text was first passed
    Index("kaopu_recite_review_due", "owner", "status", "next_review"),
    Index(
        "kaopu_recite_review_active",
        "owner",
        "content",
        unique=True,
        sqlite_where=_ACTIVE,
        postgresql_where=_ACTIVE,
    ),
)

report = Table(
    "kaopu_recite_report",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("type", Text, primary_key=True),
    Column("date", Date, primary_key=True),
    Column("made_on", Date, nullable=False),
    Column("version", Text, nullable=False),
    Column("data", JSON, nullable=False),
)

# Random, and new at each change to what a pupil's lists and reports show. A copy with the same one is current.
versions = Table(
    "kaopu_recite_versions",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("version", Text, nullable=False),
)

# A pupil and a parent are joined by a random key, so that erasing either leaves no trace of them in the other.
# Erasing a parent also erases the children that they added: see `DEPENDANTS` in the migrations.
families = Table(
    "kaopu_recite_families",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("timezone", Text),
    Column("pass_mark", Double),
)

pupils = Table(
    "kaopu_recite_pupils",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("family", Text, index=True),
    Column("name", Text),
    Column("group", Text),
    Column("pass_mark", Double),
)

groups = Table(
    "kaopu_recite_groups",
    metadata,
    Column("name", Text, primary_key=True),
    Column("pass_mark", Double, nullable=False),
)

texts = Table(
    "kaopu_recite_texts",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("data", JSON, nullable=False),
)

advice = Table(
    "kaopu_recite_advice",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("data", JSON, nullable=False),
)


Changes = Callable[[Any], dict[str, Any]]


def upsert(db: Connection, table: Table, rows: list[dict[str, Any]], changes: Changes | None = None) -> None:
    """Insert the rows. One that is there takes the new values, or only `changes(new row)`.

    `changes` is a module's function, since the statement is built once for it.
    """
    if rows:
        db.execute(_upsert(db.dialect.name, table, tuple(rows[0]), changes), rows)


@cache
def _upsert(dialect: str, table: Table, names: tuple[str, ...], changes: Changes | None) -> Any:
    statement = (postgresql if dialect == "postgresql" else sqlite).insert(table)
    keys, new = table.primary_key.columns.keys(), statement.excluded
    values = changes(new) if changes else {name: new[name] for name in names if name not in keys}
    return statement.on_conflict_do_update(index_elements=keys, set_=values)

"""The recitation coach's records."""

from __future__ import annotations

from alembic.operations import Operations
from sqlalchemy import JSON, Boolean, Column, Date, Double, Index, Integer, Text, text

from kaopu.store.partitions import by_month

_ACTIVE = text("status = 'pending'")


def upgrade(op: Operations) -> None:
    op.create_table(
        "kaopu_recite_history",
        Column("owner", Text, primary_key=True),
        Column("day", Date, primary_key=True),
        Column("id", Text, primary_key=True),
        Column("at", Double, nullable=False),
        Column("content", Text, nullable=False),
        Column("title", Text, nullable=False),
        Column("mode", Text, nullable=False),
        Column("said", Text, nullable=False),
        Column("pass_mark", Double, nullable=False),
        Column("status", Text, nullable=False),
        Column("accuracy", Double),
        Column("passed", Boolean),
        Column("planned", Text),
        Column("errors", JSON),
        Column("feedback", JSON),
        Column("failure", Text),
        **by_month("day"),
    )
    op.create_table(
        "kaopu_recite_error_pattern",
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
        Column("overcome", Boolean, nullable=False),
        Column("first_day", Date, nullable=False),
        Column("last_day", Date, nullable=False),
    )
    op.create_table(
        "kaopu_recite_review_schedule",
        Column("id", Text, primary_key=True),
        Column("owner", Text, nullable=False),
        Column("content", Text, nullable=False),
        Column("title", Text, nullable=False),
        Column("mode", Text, nullable=False),
        Column("status", Text, nullable=False),
        Column("next_review", Date, nullable=False),
        Column("days", Integer, nullable=False),
        Column("reviews", Integer, nullable=False),
        Column("passes", Integer, nullable=False),
        Column("accuracy_sum", Double, nullable=False),
        Column("card", JSON, nullable=False),
        Column("pass_mark", Double, nullable=False),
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
    op.create_table(
        "kaopu_recite_report",
        Column("owner", Text, primary_key=True),
        Column("type", Text, primary_key=True),
        Column("date", Date, primary_key=True),
        Column("made_on", Date, nullable=False),
        Column("version", Text, nullable=False),
        Column("data", JSON, nullable=False),
    )
    op.create_table(
        "kaopu_recite_versions",
        Column("owner", Text, primary_key=True),
        Column("version", Text, nullable=False),
    )
    op.create_table(
        "kaopu_recite_families",
        Column("owner", Text, primary_key=True),
        Column("key", Text, nullable=False, unique=True),
        Column("timezone", Text),
        Column("pass_mark", Double),
    )
    op.create_table(
        "kaopu_recite_pupils",
        Column("owner", Text, primary_key=True),
        Column("family", Text, index=True),
        Column("name", Text),
        Column("group", Text),
        Column("pass_mark", Double),
    )
    op.create_table(
        "kaopu_recite_groups",
        Column("name", Text, primary_key=True),
        Column("pass_mark", Double, nullable=False),
    )
    op.create_table(
        "kaopu_recite_texts",
        Column("owner", Text, primary_key=True),
        Column("id", Text, primary_key=True),
        Column("at", Double, nullable=False),
        Column("data", JSON, nullable=False),
    )
    op.create_table(
        "kaopu_recite_advice",
        Column("owner", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("data", JSON, nullable=False),
    )

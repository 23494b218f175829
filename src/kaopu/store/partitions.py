"""Tables that PostgreSQL keeps in a partition for each month. On SQLite they are plain tables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import Any

from sqlalchemy import Connection, Table, text

# A comment, so that the database itself tells a program that never imported the table.
_MARK = "Partitioned by the month of "
_EXISTS = text("SELECT to_regclass(quote_ident(:name)) IS NOT NULL")


def by_month(column: str) -> dict[str, Any]:
    """Options for the table and for its migration. The column is a `Date`, and part of every unique key."""
    return {"postgresql_partition_by": f"RANGE ({column})", "comment": _MARK + column}


def prepare(db: Connection, table: Table, rows: Iterable[Mapping[Any, Any]]) -> None:
    """Make the partitions that these rows need, in the transaction that will insert them."""
    if not (column := _column(db, table)):
        return
    quote = db.dialect.identifier_preparer.quote
    for month in sorted({row[column].replace(day=1) for row in rows}):
        name, parent = _name(table, month), quote(table.name)
        if db.scalar(_EXISTS, {"name": name}):
            continue
        # This lock, and attaching in place of `PARTITION OF`, hold up other makers, but no reader or writer.
        db.exec_driver_sql(f"LOCK TABLE ONLY {parent} IN SHARE UPDATE EXCLUSIVE MODE")
        if not db.scalar(_EXISTS, {"name": name}):
            db.exec_driver_sql(f"CREATE TABLE {quote(name)} (LIKE {parent} INCLUDING ALL)")
            db.exec_driver_sql(
                f"ALTER TABLE {parent} ATTACH PARTITION {quote(name)} "
                f"FOR VALUES FROM ('{month}') TO ('{next_month(month)}')"
            )


def shrink(db: Connection, table: Table, month: date) -> None:
    """Give an emptied partition's space back, unless it is being read. Call this outside a transaction.

    Dropping it would hide its rows from a snapshot that is too old to see where they went.
    """
    if _column(db, table):
        name = db.dialect.identifier_preparer.quote(_name(table, month))
        db.exec_driver_sql(f"VACUUM (FULL, SKIP_LOCKED) {name}")


def next_month(day: date) -> date:
    return (day.replace(day=1) + timedelta(31)).replace(day=1)


def _column(db: Connection, table: Table) -> str | None:
    comment = table.comment or ""
    marked = db.dialect.name == "postgresql" and comment.startswith(_MARK)
    return comment.removeprefix(_MARK) if marked else None


def _name(table: Table, month: date) -> str:
    return f"{table.name[:55]}_{month:%Y_%m}"

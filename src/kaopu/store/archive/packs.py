"""Rows that have left their table, compressed into rows of `kaopu_archive`.

They stay in the database, so a move is one transaction, and every server, backup and erasure reaches them.
"""

from __future__ import annotations

import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from pydantic import ConfigDict, TypeAdapter
from pydantic_core import from_json, to_json
from sqlalchemy import JSON, Column, Connection, Table, bindparam, delete, insert, select

from kaopu.core.errors import ConfigError, StoreError
from kaopu.store.tables import archive

Row = dict[str, Any]

LARGEST = 4_000_000  # characters of text, after which the next row begins another pack
PATIENCE = (
    1.0  # seconds of compressing, with a lock held. The rest of a chat full of images is kept as it is.
)

_c = archive.c
_ADD = insert(archive).inline()
_FIND = (
    select(_c.data)
    .where(_c.owner == bindparam("owner"), _c.source == bindparam("source"))
    .where(_c.key.between(bindparam("first"), bindparam("last")))
    .order_by(_c.key, _c.id)
)
_PLACES = _FIND.with_only_columns(_c.id, _c.month)
_FORM = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="constants")


def deadline() -> float:
    return time.monotonic() + PATIENCE


def put(
    db: Connection,
    table: Table,
    owner: str,
    key: str,
    month: str,
    rows: Sequence[Any],
    by: float | None = None,
) -> None:
    """Keep whole rows of the table, compressing until the `deadline`. Raises unless each reads back as it is."""
    names, by = tuple(table.columns.keys()), by or deadline()
    for some in split(rows, _size):
        try:
            body = _adapter(table, names).dump_json(some, warnings=False)
            same = _adapter(table, names).validate_json(body) == some
        except ValueError:
            same = False
        if not same:
            raise ConfigError(
                f"Rows of {table.name} stay where they are, since a value would not come back the same. "
                "Give its columns SQLAlchemy's own types."
            )
        quick = len(body) < 4 * LARGEST and time.monotonic() < by
        data = zlib.compress(to_json(names) + b"\n" + body, 6 if quick else 0)
        place = {"owner": owner, "source": table.name, "key": key, "month": month}
        db.execute(_ADD, {**place, "rows": len(some), "data": data})


def get(db: Connection, table: Table, owner: str, first: str, last: str | None = None) -> list[Row]:
    """The rows under one key, or a range of keys."""
    found = db.scalars(_FIND, {"owner": owner, "source": table.name, "first": first, "last": last or first})
    return [row for data in found.all() for row in unpack(table, data)]


def change(db: Connection, table: Table, owner: str, key: str, edit: Callable[[Row], Row | None]) -> bool:
    """Put `edit(row)` in the place of each row under a key, or drop it for None. Gives whether any changed."""
    place, changed = {"owner": owner, "source": table.name, "first": key, "last": key}, False
    for pack, month in db.execute(_PLACES, place).all():
        rows = unpack(table, db.execute(select(_c.data).where(_c.id == pack)).scalar_one())
        if (edited := [new for row in rows if (new := edit(row))]) != rows:
            db.execute(delete(archive).where(_c.id == pack))
            put(db, table, owner, key, month, [[row.get(c.name) for c in table.c] for row in edited])
            changed = True
    return changed


def unpack(table: Table, data: bytes) -> list[Row]:
    """With those of today's columns that the table had then."""
    try:
        head, _, body = zlib.decompress(data).partition(b"\n")
        names = tuple(from_json(head))
        rows = _adapter(table, names).validate_json(body)
    except (zlib.error, ValueError):
        raise StoreError(
            f"Archived rows of {table.name} cannot be read: they are damaged, or a column's type has changed. "
            "Restore the database from a backup."
        ) from None
    kept = [(place, name) for place, name in enumerate(names) if name in table.c]
    return [{name: row[place] for place, name in kept} for row in rows]


def split(rows: Sequence[Any], size_of: Callable[[Any], int]) -> Iterator[list[tuple[Any, ...]]]:
    some, size = [], 0
    for row in rows:
        some.append(tuple(row))
        size += size_of(row)
        if size > LARGEST:
            yield some
            some, size = [], 0
    if some:
        yield some


def _size(row: Any) -> int:
    return sum(len(value) if isinstance(value, str | bytes) else 100 for value in row)


@cache
def _adapter(table: Table, names: tuple[str, ...]) -> TypeAdapter[list[tuple[Any, ...]]]:
    kinds = tuple(_kind(table.c.get(name)) for name in names)
    return TypeAdapter(list[tuple[kinds]], config=_FORM)  # type: ignore[valid-type]


def _kind(column: Column[Any] | None) -> Any:
    try:
        return Any if column is None or isinstance(column.type, JSON) else column.type.python_type | None
    except NotImplementedError:
        return Any

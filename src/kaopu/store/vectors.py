"""A column of float32 vectors: pgvector's type where the server has it, and else plain bytes."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from sqlalchemy import Connection, Dialect, LargeBinary, TypeDecorator
from sqlalchemy.exc import DBAPIError

_with_pgvector: WeakSet[Dialect] = WeakSet()  # each database has a dialect object of its own


class Vector(TypeDecorator[bytes]):
    """In Python, always bytes."""

    impl, cache_ok = LargeBinary, True

    def bind_processor(self, dialect: Dialect) -> Callable[[Any], Any] | None:
        if dialect in _with_pgvector:
            return lambda value: str(array("f", value).tolist())
        return super().bind_processor(dialect)

    def result_processor(self, dialect: Dialect, coltype: Any) -> Callable[[Any], Any] | None:
        if dialect in _with_pgvector:
            return lambda value: array("f", map(float, value[1:-1].split(","))).tobytes()
        return super().result_processor(dialect, coltype)


def adopt_pgvector(connection: Connection) -> None:
    """In a database that is being created, if the extension is there or this role may add it."""
    connection.exec_driver_sql("SAVEPOINT pgvector")
    with suppress(DBAPIError):
        connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
        connection.exec_driver_sql("ALTER TABLE kaopu_vectors ALTER vector TYPE vector USING NULL")
        return
    connection.exec_driver_sql("ROLLBACK TO pgvector")


def detect_pgvector(connection: Connection) -> None:
    kind = connection.exec_driver_sql(
        "SELECT atttypid::regtype::text FROM pg_attribute "
        "WHERE attrelid = 'kaopu_vectors'::regclass AND attname = 'vector'"
    ).scalar()
    if kind != "bytea":
        dialect: Any = connection.dialect
        dialect.ischema_names = {**dialect.ischema_names, "vector": Vector}  # for reading the schema
        _with_pgvector.add(dialect)

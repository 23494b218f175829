"""Vectors in the project's database, so that a restart embeds nothing again."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from sqlalchemy import Column, Connection, Table, Text, delete, insert, select

from kaopu.store import Database, metadata
from kaopu.store.vectors import Vector

VECTORS = Table(
    "kaopu_vectors",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("vector", Vector, nullable=False),
)


def _slices(keys: Sequence[str]) -> Iterator[Sequence[str]]:
    """A statement takes only so many parameters."""
    return (keys[at : at + 500] for at in range(0, len(keys), 500))


def erase_vectors(connection: Connection, owner: str, keys: Sequence[str] | None = None) -> None:
    """Delete some or all of an owner's vectors, within the caller's transaction."""
    owned = delete(VECTORS).where(VECTORS.c.owner == owner)
    if keys is None:
        connection.execute(owned)
    for some in _slices(keys or ()):
        connection.execute(owned.where(VECTORS.c.key.in_(some)))


class StoreCache:
    """A `VectorCache` in a database that the caller opens and closes."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, owner: str, keys: Sequence[str]) -> Mapping[str, bytes]:
        owned = select(VECTORS.c.key, VECTORS.c.vector).where(VECTORS.c.owner == owner)
        return await self._database.read(
            lambda connection: {
                row.key: row.vector
                for some in _slices(keys)
                for row in connection.execute(owned.where(VECTORS.c.key.in_(some)))
            }
        )

    async def put(self, owner: str, vectors: Mapping[str, bytes]) -> None:
        def write(connection: Connection) -> None:
            erase_vectors(connection, owner, list(vectors))  # another process may have been first
            rows = [{"owner": owner, "key": key, "vector": vector} for key, vector in vectors.items()]
            connection.execute(insert(VECTORS), rows)

        if vectors:
            await self._database.write(write, scope=owner)

    async def erase(self, owner: str, keys: Sequence[str] | None = None) -> None:
        await self._database.write(lambda connection: erase_vectors(connection, owner, keys), scope=owner)

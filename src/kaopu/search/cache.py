"""Where vectors are kept, so that a text is embedded once."""

from __future__ import annotations

import hashlib
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Protocol


class VectorCache(Protocol):
    """Vectors as bytes, under an owner and a key. Owners share nothing."""

    async def get(self, owner: str, keys: Sequence[str]) -> Mapping[str, bytes]:
        """Those of `keys` that are known."""

    async def put(self, owner: str, vectors: Mapping[str, bytes]) -> None: ...

    async def erase(self, owner: str, keys: Sequence[str] | None = None) -> None:
        """Delete the vectors under `keys`, or all of the owner's."""


def vector_key(owner: str, model: str, text: str) -> str:
    """The owner is hashed in, so that the keys do not show that two users wrote the same."""
    content = "\0".join((owner, model, text)).encode(errors="surrogatepass")
    return hashlib.blake2b(content, digest_size=16).hexdigest()


class MemoryCache:
    """A cache that lasts as long as the process."""

    def __init__(self) -> None:
        self._owners: dict[str, dict[str, bytes]] = {}

    async def get(self, owner: str, keys: Sequence[str]) -> Mapping[str, bytes]:
        known = self._owners.get(owner, {})
        return {key: known[key] for key in keys if key in known}

    async def put(self, owner: str, vectors: Mapping[str, bytes]) -> None:
        self._owners.setdefault(owner, {}).update(vectors)

    async def erase(self, owner: str, keys: Sequence[str] | None = None) -> None:
        if keys is None:
            self._owners.pop(owner, None)
        for key in keys or ():
            self._owners.get(owner, {}).pop(key, None)


class FileCache:
    """A cache in a SQLite file of its own, which is open only during a call and so needs no closing."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).expanduser().absolute()

    @asynccontextmanager
    async def _opened(self) -> AsyncIterator[VectorCache]:
        from kaopu.store import Database  # SQLAlchemy is slow to import

        from .stored import StoreCache

        database = Database(f"sqlite:///{self._path}")
        await database.open()
        try:
            yield StoreCache(database)
        finally:
            await database.close()

    async def get(self, owner: str, keys: Sequence[str]) -> Mapping[str, bytes]:
        async with self._opened() as cache:
            return await cache.get(owner, keys)

    async def put(self, owner: str, vectors: Mapping[str, bytes]) -> None:
        async with self._opened() as cache:
            await cache.put(owner, vectors)

    async def erase(self, owner: str, keys: Sequence[str] | None = None) -> None:
        async with self._opened() as cache:
            await cache.erase(owner, keys)

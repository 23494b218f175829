"""Where vectors are kept, so that a text is embedded once."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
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

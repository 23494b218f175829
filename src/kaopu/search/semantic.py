"""The vectors of an index's rows. Texts are embedded when a search first needs them."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from itertools import islice
from weakref import WeakKeyDictionary

import numpy as np

from kaopu.core.errors import Fault

from .cache import VectorCache, vector_key
from .embedders import CheckedEmbedder, unit
from .lexical import Floats
from .service import Degradation

BATCH = 256  # rows embedded and cached together, so that a failure loses little


class Vectors:
    """A row's vector is the mean direction of its texts' vectors, each of which is cached on its own."""

    def __init__(self, embedder: CheckedEmbedder, cache: VectorCache | None, owner: str) -> None:
        self._embedder, self._cache, self._owner = embedder, cache, owner
        self._texts: dict[int, tuple[str, ...]] = {}
        self._waiting: dict[int, tuple[str, ...]] = {}
        self._matrix: Floats = np.zeros((0, 0), np.float32)
        self._locks: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()

    @property
    def _lock(self) -> asyncio.Lock:
        return self._locks.setdefault(asyncio.get_running_loop(), asyncio.Lock())

    def _key(self, text: str) -> str:
        return vector_key(self._owner, self._embedder.name, text)

    def add(self, row: int, texts: Sequence[str]) -> None:
        kept = tuple(text for text in texts if text.strip())
        if kept != self._texts.get(row):
            self.remove(row)
            if kept:
                self._texts[row] = self._waiting[row] = kept

    def remove(self, row: int) -> tuple[str, ...]:
        """Empty a row, and give the texts that it had."""
        self._waiting.pop(row, None)
        self._matrix[row : row + 1] = 0
        return self._texts.pop(row, ())

    async def uncache(self, texts: Sequence[str] | None) -> None:
        """Delete these texts' cached vectors, or all of the owner's, after any write that is under way."""
        if self._cache is not None:
            async with self._lock:
                await self._cache.erase(self._owner, None if texts is None else [*map(self._key, texts)])

    async def prepare(self, degraded: list[Degradation]) -> bool:
        """Embed what waits, and say whether all of it was."""
        while self._waiting:
            async with self._lock:
                batch = dict(islice(self._waiting.items(), BATCH))
                texts = list({text: None for row in batch.values() for text in row})
                try:
                    vectors = await self._fetch(texts, degraded)
                except Fault as fault:
                    degraded.append(Degradation.of("embedder", fault))
                    return False
                for row, own in batch.items():
                    if self._waiting.get(row) is own:  # else it was changed or removed meanwhile
                        self._fit(row + 1, len(vectors[own[0]]))
                        self._matrix[row] = unit(np.sum([vectors[text] for text in own], axis=0))
                        del self._waiting[row]
            await asyncio.sleep(0)
        return True

    def _fit(self, rows: int, width: int) -> None:
        if rows > len(self._matrix) or width > self._matrix.shape[1]:
            grown = np.zeros((max(rows + rows // 2, len(self._matrix)), width), np.float32)
            grown[: len(self._matrix), : self._matrix.shape[1]] = self._matrix
            self._matrix = grown

    async def _fetch(self, texts: list[str], degraded: list[Degradation]) -> dict[str, Floats]:
        keys = {text: self._key(text) for text in texts}
        known: Mapping[str, bytes] = {}
        try:
            if self._cache is not None:
                known = await self._cache.get(self._owner, list(keys.values()))
        except Exception as error:
            degraded.append(Degradation.of("cache", error))
        vectors = {text: np.frombuffer(known[key], np.float32) for text, key in keys.items() if key in known}
        missing = [text for text in texts if text not in vectors]
        if missing:
            vectors.update(zip(missing, await self._embedder.embed(missing), strict=True))
        self._check({len(vector) for vector in vectors.values()})
        try:
            if missing and self._cache is not None:
                await self._cache.put(self._owner, {keys[text]: vectors[text].tobytes() for text in missing})
        except Exception as error:
            degraded.append(Degradation.of("cache", error))
        return vectors

    def _check(self, widths: set[int]) -> None:
        if len((widths | {self._matrix.shape[1]}) - {0}) > 1:
            raise Fault(
                "bad_format",
                f"{self._embedder.name} now gives vectors of another size. Rename it, or clear the cache.",
            )

    async def embed_query(self, query: Mapping[str, float], degraded: list[Degradation]) -> Floats | None:
        """The query's vector, once every row has its own; None if that failed. A query is never cached."""
        if not await self.prepare(degraded):
            return None
        try:
            vectors = await self._embedder.embed(list(query))
            if not await self.prepare(degraded):  # rows may have been added meanwhile
                return None
            self._check({vectors.shape[1]})
        except Fault as fault:
            degraded.append(Degradation.of("embedder", fault))
            return None
        return unit(np.array(list(query.values()), np.float32) @ vectors)

    def take(self, rows: Sequence[int]) -> Floats:
        self._fit(max(rows, default=0) + 1, self._matrix.shape[1])
        return self._matrix[list(rows)]

    def cosines(self, vector: Floats, size: int) -> Floats:
        """The likeness of each of `size` rows to `vector`; 0 for a row with no text."""
        self._fit(size, len(vector))
        cosines: Floats = self._matrix[:size] @ vector
        return cosines

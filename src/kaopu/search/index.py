"""The hybrid index: BM25 always, and vectors when there is an embedder."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from kaopu.core.errors import ConfigError, InputError

from .cache import VectorCache
from .embedders import Embedder, load_embedder
from .lexical import Floats, Lexicon, Mask
from .scores import Hits, Scores
from .semantic import Vectors
from .service import Degradation
from .text import STOP_TERMS, terms

MAX_QUERY = 10_000  # characters searched for; a longer query is read at both ends

Query = str | Mapping[str, float]


def read_query(query: Query) -> dict[str, float]:
    """A query as texts with their weights, each within `MAX_QUERY`."""
    half = MAX_QUERY // 2
    parts = {query: 1.0} if isinstance(query, str) else query
    return {
        text if len(text) <= MAX_QUERY else f"{text[:half]} {text[-half:]}": weight
        for text, weight in parts.items()
        if weight > 0 and text.strip()
    }


class Index:
    """Items with an id and text in weighted `fields`, held in memory and used from one thread.

    Each id has a row, given in order of arrival. Replacing an item keeps its row, and a removed item's row
    stays empty, so a caller can keep arrays of its own (times, speakers) beside the index.
    Vectors are kept in `cache` under `owner`. `weigh` replaces IDF as the weight of a query's term,
    and is also given how often the query has it.
    """

    def __init__(
        self,
        fields: Mapping[str, float] | None = None,
        *,
        embedder: str | Embedder | None = None,
        cache: VectorCache | None = None,
        owner: str = "",
        weigh: Callable[[str, int], float] | None = None,
    ) -> None:
        self._fields = dict(fields or {"text": 1.0})
        if min(self._fields.values()) <= 0:
            raise ConfigError(f"A field's weight must be above 0: {self._fields}")
        lexicon = self.lexicon = Lexicon(list(self._fields.values()))
        self._weigh = weigh or (lambda term, count: lexicon.idf(term))  # `self` here would be a cycle
        self._vectors = None if embedder is None else Vectors(load_embedder(embedder), cache, owner)
        self._ids: list[str | None] = []
        self._rows: dict[str, int] = {}
        self._live = bytearray()

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, id: object) -> bool:
        return id in self._rows

    @property
    def ids(self) -> Sequence[str | None]:
        """The id in each row, None where one was removed. Score arrays have this length."""
        return self._ids

    def row(self, id: str) -> int:
        """Raises `KeyError` for an id that is not here."""
        return self._rows[id]

    def add(self, id: str, text: str | Mapping[str, str], *, embed: str | Sequence[str] | None = None) -> int:
        """Add an item, or replace the one with this id, and give its row. Calls no model.

        A plain `text` goes in the first field. `embed` is what the item's vector is made from, by default all
        its fields together; several texts are averaged.
        """
        fields = {next(iter(self._fields)): text} if isinstance(text, str) else text
        if unknown := fields.keys() - self._fields.keys():
            raise InputError(f"This index has the fields {list(self._fields)}, not {sorted(unknown)}.")
        texts = [fields.get(name) or "" for name in self._fields]
        whole = "\n".join(filter(None, texts))
        row = self._rows.setdefault(id, len(self._ids))
        if row == len(self._ids):
            self._ids.append(id)
            self._live.append(True)
        else:
            self.lexicon.remove(row)
        self.lexicon.add(row, texts)
        if self._vectors is not None:
            embed = whole if embed is None else embed
            self._vectors.add(row, [embed] if isinstance(embed, str) else embed)
        return row

    def remove(self, id: str) -> None:
        """Take an item out, if it is here. Its vector stays in the cache; `forget` deletes that too."""
        self._remove(id)

    def _remove(self, id: str) -> Sequence[str]:
        row = self._rows.pop(id, None)
        if row is None:
            return ()
        self._ids[row], self._live[row] = None, False
        self.lexicon.remove(row)
        return () if self._vectors is None else self._vectors.remove(row)

    async def forget(self, id: str) -> None:
        """Remove an item and its cached vector."""
        texts = self._remove(id)
        if self._vectors is not None and texts:
            await self._vectors.uncache(texts)

    async def erase(self) -> None:
        """Remove every item and all of the owner's cached vectors, even those being made just now."""
        for id in reversed(list(self._rows)):
            self._remove(id)
        if self._vectors is not None:
            await self._vectors.uncache(None)

    async def prepare(self) -> tuple[Degradation, ...]:
        """Embed new items now, rather than in the next search, and give what failed."""
        degraded: list[Degradation] = []
        if self._vectors is not None:
            await self._vectors.prepare(degraded)
        return tuple(dict.fromkeys(degraded))

    def mask(self, ids: Iterable[str]) -> Mask:
        """True in the rows of `ids`. Unknown ids are ignored."""
        mask = np.zeros(len(self._ids), np.bool_)
        mask[[self._rows[id] for id in ids if id in self._rows]] = True
        return mask

    def vectors(self, rows: Sequence[int]) -> Floats:
        """The unit vectors of `rows`, after a search that was not degraded."""
        if self._vectors is None:
            raise ConfigError("This index has no embedder, and so no vectors.")
        return self._vectors.take(rows)

    async def score(
        self, query: Query, *, where: Iterable[str] | Mask | None = None, lexical_only: bool = False
    ) -> Scores:
        """Score every row. `where` limits the hits to some ids, or to the rows where a mask is true.

        A query may be several texts with weights, such as `{question: 1, previous_turn: 0.3}`.
        """
        parts = read_query(query)
        degraded: list[Degradation] = []
        vector = semantic = None
        if self._vectors is not None and parts and self._rows and not lexical_only:
            vector = await self._vectors.embed_query(parts, degraded)
            if vector is not None:
                semantic = self._vectors.cosines(vector, len(self._ids))
        allowed = np.array(self._live, np.bool_)
        if where is not None:
            mask = where if isinstance(where, np.ndarray) else self.mask(where)
            allowed[: len(mask)] &= mask
            allowed[len(mask) :] = False  # rows added while the query was being embedded
        weights: dict[str, float] = {}
        for text, weight in parts.items():
            counts = Counter(terms(text))
            for term in [term for term in counts if term not in STOP_TERMS] or counts:
                weights[term] = max(weights.get(term, 0), weight * self._weigh(term, counts[term]))
        return Scores(self.lexicon, self._ids, weights, allowed, vector, semantic, degraded)

    async def search(self, query: Query, k: int = 10, *, where: Iterable[str] | Mask | None = None) -> Hits:
        """The best `k` items. Scores order one query's hits, and do not compare across queries."""
        return (await self.score(query, where=where)).top(k)

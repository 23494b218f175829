"""One query's scores for every row, to which a caller can add signals before taking the best."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .lexical import Floats, Lexicon, Mask
from .service import Degradation


@dataclass(frozen=True, slots=True)
class Hit:
    """An item that was found. `signals` sum to `score`; `terms` are the query's that it holds, best first."""

    id: str
    score: float
    signals: Mapping[str, float] = field(default_factory=dict)
    terms: tuple[str, ...] = ()


class Hits(list[Hit]):
    """Hits, best first. `degraded` lists the stages that failed on the way."""

    def __init__(self, hits: Sequence[Hit] = (), degraded: Sequence[Degradation] = ()) -> None:
        super().__init__(hits)
        self.degraded = tuple(dict.fromkeys(degraded))


def best_rows(values: Floats, k: int) -> list[int]:
    """The rows of the `k` highest positive values, best first. Of equals, the earlier row wins."""
    if k <= 0 or not len(values):
        return []
    # The kth best of a sample is no higher than the kth best of all, and far quicker to find.
    sample = values[:: max(len(values) // (64 * k), 1)]
    floor = np.sort(sample)[-k] if k < len(sample) else 0
    rows = np.flatnonzero(values >= floor if floor > 0 else values > 0)
    best: list[int] = rows[np.argsort(-values[rows], kind="stable")[:k]].tolist()
    return best


class Scores:
    """Arrays with an entry for each row of an `Index`. Use them before the index next changes.

    `lexical` is raw BM25, and `semantic` the cosine, or None with no working embedder. `signals` holds the
    parts of `total`: at first these two, scaled so that the best row has about 1 from both together.
    The query itself is in `weights`, by term, and in `vector`.
    """

    def __init__(
        self,
        lexicon: Lexicon,
        ids: Sequence[str | None],
        weights: Mapping[str, float],
        allowed: Mask,
        vector: Floats | None,
        semantic: Floats | None,
        degraded: Sequence[Degradation],
    ) -> None:
        self._lexicon, self._ids = lexicon, ids
        self.weights, self.vector = weights, vector
        self.allowed = allowed
        self.lexical = lexicon.score(weights)
        self.semantic = semantic
        self.degraded = tuple(dict.fromkeys(degraded))

    @cached_property
    def signals(self) -> dict[str, Floats]:
        lexical = self.lexical / ((self.lexical * self.allowed).max(initial=0) or 1)
        if self.semantic is None or not self.allowed.any():
            return {"lexical": lexical}
        # Models differ in the cosine that unrelated texts get, so count from the mean. A few rows say
        # little about that mean, and pull it towards 0.
        cosines = self.semantic[self.allowed]
        base = cosines.sum() / (len(cosines) + 2)
        semantic = np.maximum(self.semantic - base, 0) / max(float(cosines.max() - base), 0.1)
        return {"lexical": lexical / 2, "semantic": semantic / 2}

    @property
    def total(self) -> Floats:
        """The sum of `signals`, and 0 where a row is removed or filtered out."""
        total: Floats = sum(self.signals.values(), np.zeros_like(self.lexical)) * self.allowed
        return total

    @cached_property
    def coverage(self) -> Floats:
        """The share of the query's terms that each row holds, weighted by rarity: 0 to 1 for any query."""
        return self._lexicon.presence(self.weights) / (sum(self.weights.values()) or 1)

    def add(self, name: str, values: ArrayLike) -> None:
        """Add a signal of the caller's own, or replace one: a value for each row."""
        self.signals[name] = np.broadcast_to(np.asarray(values, np.float32), self.lexical.shape)

    def terms(self, row: int) -> tuple[str, ...]:
        """The query's terms that a row holds, weightiest first."""
        held = self.weights.keys() & self._lexicon.terms_of(row)
        return tuple(sorted(held, key=lambda term: (-self.weights[term], term)))

    def top(self, k: int) -> Hits:
        """The best `k` rows by `total`. A row whose total is not above 0 is no hit."""
        total = self.total
        hits = []
        for row in best_rows(total, k):
            if (id := self._ids[row]) is not None:
                parts = {name: float(values[row]) for name, values in self.signals.items() if values[row]}
                hits.append(Hit(id, float(total[row]), parts, self.terms(row)))
        return Hits(hits, self.degraded)

"""BM25F over postings that change one item at a time."""

from __future__ import annotations

import math
import sys
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .text import terms

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

K1 = 1.2
B = 0.75


class _Postings(NamedTuple):
    rows: array[int]  # ascending
    counts: array[float]  # for each of those rows, a count for each field


class Lexicon:
    """Which rows hold which terms. A change costs the item's terms, whatever the number of rows."""

    def __init__(self, weights: Sequence[float]) -> None:
        self._weights = np.array(weights, np.float32)
        self._postings: dict[str, _Postings] = {}
        self._terms: dict[int, tuple[str, ...]] = {}
        self._lengths = np.zeros((16, len(weights)), np.float32)
        # Both depend on average lengths, so a change drops them and searches work out what they need.
        self._norms: Floats | None = None
        self._strengths: dict[str, tuple[NDArray[np.intp] | None, Floats]] = {}
        self._size = 0

    def add(self, row: int, texts: Sequence[str]) -> None:
        """Fill a new or emptied row with one text for each field."""
        width = len(self._weights)
        if row >= len(self._lengths):
            self._lengths = np.pad(self._lengths, ((0, row), (0, 0)))
        counts: dict[str, list[float]] = {}
        for field, text in enumerate(texts):
            found = terms(text)
            self._lengths[row, field] = len(found)
            for term, count in Counter(found).items():
                counts.setdefault(term, [0.0] * width)[field] = count
        for term, by_field in counts.items():
            postings = self._postings.get(term)
            if postings is None:
                self._postings[sys.intern(term)] = _Postings(array("i", [row]), array("f", by_field))
            elif row > postings.rows[-1]:
                postings.rows.append(row)
                postings.counts.extend(by_field)
            else:
                at = bisect_left(postings.rows, row)
                postings.rows.insert(at, row)
                postings.counts[at * width : at * width] = array("f", by_field)
        self._terms[row] = tuple(map(sys.intern, counts))
        self._size = max(self._size, row + 1)
        self._changed()

    def remove(self, row: int) -> None:
        width = len(self._weights)
        for term in self._terms.pop(row, ()):
            rows, counts = self._postings[term]
            at = bisect_left(rows, row)
            del rows[at], counts[at * width : (at + 1) * width]
            if not rows:
                del self._postings[term]
        self._lengths[row] = 0
        self._changed()

    def _changed(self) -> None:
        self._norms = None
        self._strengths.clear()

    def terms_of(self, row: int) -> tuple[str, ...]:
        return self._terms.get(row, ())

    def strength(self, term: str, row: int) -> float:
        """How strongly one row holds `term`, from 0 to 1."""
        if term not in self._postings:
            return 0.0
        rows, strengths = self._strengths.get(term) or self._strength(term)
        if rows is None:
            return float(strengths[row])
        at = bisect_left(self._postings[term].rows, row)
        return float(strengths[at]) if at < len(rows) and rows[at] == row else 0.0

    def frequency(self, term: str) -> int:
        """How many rows hold `term`."""
        return len(self._postings[term].rows) if term in self._postings else 0

    def idf(self, term: str) -> float:
        """How rare `term` is. One that no row holds counts as one that a single row does."""
        holders = max(self.frequency(term), 1)
        return math.log(1 + (max(len(self._terms), 1) - holders + 0.5) / (holders + 0.5))

    def score(self, weights: Mapping[str, float]) -> Floats:
        """For each row, the sum over terms of weight times strength, which saturates at 1."""
        total = np.zeros(self._size, np.float32)
        scattered = []
        for term, weight in weights.items():
            if term in self._postings:
                rows, strengths = self._strengths.get(term) or self._strength(term)
                if rows is None:
                    total += strengths * weight
                else:
                    scattered.append((rows, strengths, weight))
        if scattered:
            all_rows, all_strengths, factors = zip(*scattered, strict=True)
            repeated = np.repeat(np.array(factors, np.float32), [len(rows) for rows in all_rows])
            np.add.at(total, np.concatenate(all_rows), np.concatenate(all_strengths) * repeated)
        return total

    def presence(self, weights: Mapping[str, float]) -> Floats:
        """For each row, the summed weight of the terms that it holds at all."""
        total = np.zeros(self._size, np.float32)
        for term, weight in weights.items():
            if term in self._postings:
                total[np.array(self._postings[term].rows)] += weight
        return total

    def _strength(self, term: str) -> tuple[NDArray[np.intp] | None, Floats]:
        if self._norms is None:
            lengths = self._lengths[: self._size]
            ones = np.ones(self._size, np.float32)  # a product sums columns many times faster than `sum`
            average = np.maximum(ones @ lengths, 1) / np.maximum(ones @ (lengths > 0), 1)
            self._norms = self._weights / (1 - B + B * lengths / average)
        postings = self._postings[term]
        rows = np.array(postings.rows, np.intp)
        counts = np.array(postings.counts, np.float32).reshape(len(rows), -1)
        count = np.einsum("ij,ij->i", counts, self._norms.take(rows, axis=0))
        strengths = count / (count + K1)
        if len(rows) * 8 > self._size:  # adding a whole column is quicker than scattering this many
            column = np.zeros(self._size, np.float32)
            column[rows] = strengths
            self._strengths[term] = None, column
        else:
            self._strengths[term] = rows, strengths
        return self._strengths[term]

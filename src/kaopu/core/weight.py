"""Roughly how much memory values take, and a cache that is bounded by it."""

from __future__ import annotations

import sys
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


def weigh(value: object) -> int:
    """The bytes of a tree of JSON values, tuples and dataclasses, such as an event. It must have no cycle."""
    size = sys.getsizeof(value)
    if isinstance(value, dict):
        return size + sum(map(weigh, (*value, *value.values())))
    if isinstance(value, list | tuple):
        return size + sum(map(weigh, value))
    if is_dataclass(value):
        return size + sum(weigh(getattr(value, field.name)) for field in fields(value))
    return size


class Recent(Generic[K, V]):
    """The values that were put in last: at most `count`, of at most `size` bytes together.

    The very last one stays however large it is, because it is the likeliest to be needed next.
    """

    def __init__(self, count: int, size: int) -> None:
        self._count, self._size = count, size
        self._kept: OrderedDict[K, tuple[V, int]] = OrderedDict()
        self._held = 0

    def put(self, key: K, value: V, size: int) -> None:
        self.pop(key)
        self._kept[key] = value, size
        self._held += size
        while len(self._kept) > self._count or (self._held > self._size and len(self._kept) > 1):
            self.pop(next(iter(self._kept)))

    def get(self, key: K) -> V | None:
        return self._kept.get(key, (None, 0))[0]

    def pop(self, key: K) -> V | None:
        value, size = self._kept.pop(key, (None, 0))
        self._held -= size
        return value

    def items(self) -> Iterator[tuple[K, V]]:
        """The oldest first. It is safe to pop on the way."""
        return ((key, value) for key, (value, _) in list(self._kept.items()))

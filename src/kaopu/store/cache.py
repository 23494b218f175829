"""Values that are costly to work out, kept in Redis for a few minutes and for one user only.

Nothing is deleted on a write, since Redis may be away just then. A value is kept with the version of the record
that it came from, and a reader who has seen another version passes it over.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from time import time as _now
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from kaopu.core.values import digest
from kaopu.store.hot import Hot

T = TypeVar("T")

LIFE = 300  # seconds at most
LARGEST = 4_000_000  # characters of one value
PER_USER = 20_000_000  # bytes written in one life, after which that user's values are worked out afresh

_KEEP = (
    "if redis.call('HINCRBY', KEYS[1], 'bytes', #ARGV[2]) <= tonumber(ARGV[3]) then "
    "redis.call('HSET', KEYS[1], ARGV[1], ARGV[2]) end "
    "redis.call('EXPIRE', KEYS[1], ARGV[4])"
)


class Cache:
    """With no Redis, or none that answers, every value is worked out afresh."""

    def __init__(self, hot: Hot | None = None, deployment: str = "") -> None:
        self._hot, self._deployment = hot, deployment

    def __bool__(self) -> bool:
        return self._hot is not None

    async def get(
        self,
        owner: str,
        name: object,
        version: object,
        compute: Callable[[], Awaitable[T]],
        shape: Any,
        *,
        keep: Callable[[T], bool] = lambda _: True,
    ) -> T:
        """What `compute()` gave for this `name` and `version`, which are any JSON values.

        Read the version before the value. `shape` is the value's type, for pydantic. `keep` may refuse a value.
        """
        if not self._hot:
            return await compute()
        (key, left), field, stamp = self._place(owner), digest(name), digest(version)
        (kept,) = await self._hot.ask(("HGET", key, field)) or [None]
        if kept and kept.startswith(stamp):
            with suppress(ValidationError):  # another release wrote it
                value: T = _adapter(shape).validate_json(kept[len(stamp) :])
                return value
        value = await compute()
        if keep(value) and len(text := _adapter(shape).dump_json(value).decode()) <= LARGEST:
            await self._hot.ask(("EVAL", _KEEP, 1, key, field, stamp + text, PER_USER, left))
        return value

    async def forget(self, owner: str) -> None:
        """If Redis does not answer, the values still end with their life."""
        if self._hot:
            await self._hot.ask(("DEL", *(self._place(owner, shift)[0] for shift in (-LIFE, 0, LIFE))))

    def _place(self, owner: str, shift: int = 0) -> tuple[str, int]:
        """The key of this user's values and its seconds left. Users' keys end at different moments."""
        whose = digest([self._deployment, owner])
        period, spent = divmod(int(_now()) + shift + int(whose[:8], 16), LIFE)
        return f"kaopu:cache:{whose}:{period}", LIFE - spent


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)

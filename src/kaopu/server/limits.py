"""How much a server takes on. Past a limit it refuses at once."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakValueDictionary

from kaopu.core.clock import Clock
from kaopu.core.errors import ConfigError
from kaopu.server.problems import Problem
from kaopu.store.hot import Hot

SMALL = 20_000  # bytes up to which a body or a message counts only as one request or run
FILES, FILES_PER_USER = 200, 2  # uploads that are being read, or wait to be

_SPEND = (
    "local at = math.max(tonumber(ARGV[2]), tonumber(redis.call('ZSCORE', KEYS[1], ARGV[1]) or 0)) "
    "redis.call('ZADD', KEYS[1], string.format('%.6f', at + ARGV[3]), ARGV[1])"
)


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Each holds for one process. With Redis, the bursts and rates hold for all together.

    Args:
        burst: Requests that one user may make at once,
        rate: and how many more each second.
        burst_bytes: Bytes that one user may send at once,
        rate_bytes: and how many more each second.
        max_body: In bytes.
        max_bytes: Of the bodies of open requests and the images of runs; and apart from them, of the runs' texts.
        max_bytes_per_user: One user's share of those bodies and images.
        max_text_per_user: One user's share of those texts, in characters. A byte of text is far more work.
        max_chat: The memory, in bytes, at which a chat takes no more messages.
        max_open: Requests and streams that may be open, and apart from them, runs that may be going on.
        max_open_per_user: One user's share of either.
        keep_seconds: How long a task's result, and the reply to an `Idempotency-Key`, are kept.
    """

    burst: int = 100
    rate: float = 10
    burst_bytes: int = 100_000_000
    rate_bytes: float = 500_000
    max_body: int = 2_000_000
    max_bytes: int = 200_000_000
    max_bytes_per_user: int = 60_000_000
    max_text_per_user: int = 2_000_000
    max_chat: int = 50_000_000
    max_open: int = 2000
    max_open_per_user: int = 200
    keep_seconds: float = 24 * 3600

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not value > 0:
                raise ConfigError(f"The limit {name} must be above zero.")


class Rate:
    """A token bucket for each user, held as the time at which it will be full again."""

    def __init__(self, name: str, burst: int, rate: float, clock: Clock) -> None:
        """`name` is the buckets' key in Redis."""
        self._name, self._burst, self._step, self._clock = name, burst, 1 / rate, clock
        self._full_at: dict[object, float] = {}
        self._unshared: Counter[object] | None = None

    def spend(self, who: object, cost: int = 1) -> None:
        """A full bucket pays any cost, so that nothing is refused for ever."""
        now, cost = self._clock.now(), min(cost, self._burst)
        full_at = max(now, self._full_at.get(who, now))
        wait = full_at - now - (self._burst - cost) * self._step
        if wait > cost * self._step / 100:  # not for a rounding error
            raise Problem(429, "rate_limited", "This user is sending too much. Slow down.", retry_after=wait)
        self._full_at[who] = full_at + cost * self._step
        if self._unshared is not None:
            self._unshared[who] += cost

    async def share(self, hot: Hot) -> None:
        """Add what was spent here to all servers' buckets, and take over those that are a tenth empty.

        No request waits for Redis, so a user can overdraw by what they spend between two calls of this.
        """
        spent, self._unshared = self._unshared or Counter(), Counter()
        now, step = self._clock.now(), self._step
        adding = [("EVAL", _SPEND, 1, self._name, str(who), now, n * step) for who, n in spent.items()]
        for who, at in (await hot.deadlines(self._name, now, now + self._burst * step / 10, *adding)).items():
            self._full_at[who] = max(self._full_at.get(who, 0), at + self._unshared[who] * step)

    def prune(self) -> None:
        now = self._clock.now()
        self._full_at = {who: at for who, at in self._full_at.items() if at > now}


class Seats:
    """How much is under way, in all and for each user: a count of things, or of their bytes."""

    def __init__(self, most: int, most_per_user: int) -> None:
        self.taken = 0
        self._most, self._most_per_user = most, most_per_user
        self._by_user: Counter[str | None] = Counter()

    def take(self, user: str | None, count: int = 1) -> Callable[[], None]:
        """Gives the function that frees them. What is alone is let in whatever its size."""
        held = self._by_user[user] if user else 0
        if count and held and held + count > self._most_per_user:
            raise Problem(
                429, "too_many_open", "This user has too much under way. Let some end.", retry_after=1
            )
        if count and self.taken and self.taken + count > self._most:
            raise Problem(503, "full", "The server is full. Try again shortly.", retry_after=1)
        self._add(user, count)
        return lambda: self._add(user, -count)

    def _add(self, user: str | None, count: int) -> None:
        self.taken += count
        self._by_user[user] += count
        if not self._by_user[user]:
            del self._by_user[user]


class Turns:
    """Heavy work that each user does one piece at a time, so that nobody can take all the workers."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def of(self, user: str) -> asyncio.Lock:
        return self._locks.setdefault(user, asyncio.Lock())


def counted(size: int) -> int:
    """What a size counts for. A small thing gets in even when there is no room left for large ones."""
    return size if size > SMALL else 0

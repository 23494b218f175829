"""How much a server takes on. Past a limit it refuses at once, and queues nothing."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from kaopu.core.clock import Clock
from kaopu.core.errors import ConfigError
from kaopu.server.problems import Problem
from kaopu.store.hot import Hot

_BUCKETS = "kaopu:rates"
_SPEND = (
    "local at = math.max(tonumber(ARGV[2]), tonumber(redis.call('ZSCORE', KEYS[1], ARGV[1]) or 0)) "
    "redis.call('ZADD', KEYS[1], string.format('%.6f', at + ARGV[3]), ARGV[1])"
)


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Each holds for one process. With Redis, `burst` and `rate` hold for all together.

    Args:
        burst: Requests that one user may make at once,
        rate: and how many more each second.
        max_body: In bytes.
        max_open: Requests and streams that may be open, and apart from them, runs that may be going on.
        max_open_per_user: One user's share of either.
        keep_seconds: How long a task's result, and the reply to an `Idempotency-Key`, are kept.
    """

    burst: int = 100
    rate: float = 10
    max_body: int = 2_000_000
    max_open: int = 2000
    max_open_per_user: int = 200
    keep_seconds: float = 24 * 3600

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not value > 0:
                raise ConfigError(f"The limit {name} must be above zero.")


class Rate:
    """A token bucket for each user, held as the time at which it will be full again."""

    def __init__(self, limits: Limits, clock: Clock) -> None:
        self._limits, self._clock = limits, clock
        self._full_at: dict[object, float] = {}
        self._unshared: Counter[object] | None = None

    def spend(self, who: object) -> None:
        now, step = self._clock.now(), 1 / self._limits.rate
        full_at = max(now, self._full_at.get(who, now))
        wait = full_at - now - (self._limits.burst - 1) * step
        if wait > step / 100:  # not for a rounding error
            raise Problem(
                429, "rate_limited", "Too many requests for this user. Slow down.", retry_after=wait
            )
        self._full_at[who] = full_at + step
        if self._unshared is not None:
            self._unshared[who] += 1

    async def share(self, hot: Hot) -> None:
        """Add what was spent here to all servers' buckets, and take over those that are a tenth empty.

        No request waits for Redis, so a user can overdraw by what they spend between two calls of this.
        """
        spent, self._unshared = self._unshared or Counter(), Counter()
        now, step = self._clock.now(), 1 / self._limits.rate
        adding = [("EVAL", _SPEND, 1, _BUCKETS, str(who), now, n * step) for who, n in spent.items()]
        for who, at in (
            await hot.deadlines(_BUCKETS, now, now + self._limits.burst * step / 10, *adding)
        ).items():
            self._full_at[who] = max(self._full_at.get(who, 0), at + self._unshared[who] * step)

    def prune(self) -> None:
        now = self._clock.now()
        self._full_at = {who: at for who, at in self._full_at.items() if at > now}


class Seats:
    """A count of what is under way, in all and for each user."""

    def __init__(self, limits: Limits) -> None:
        self.taken = 0
        self._limits = limits
        self._by_user: Counter[str | None] = Counter()

    def take(self, user: str | None) -> None:
        if user and self._by_user[user] >= self._limits.max_open_per_user:
            raise Problem(
                429, "too_many_open", "This user has too much under way. Let some end.", retry_after=1
            )
        if self.taken >= self._limits.max_open:
            raise Problem(503, "full", "The server is full. Try again shortly.", retry_after=1)
        self.taken += 1
        self._by_user[user] += 1

    def leave(self, user: str | None) -> None:
        self.taken -= 1
        self._by_user[user] -= 1
        if not self._by_user[user]:
            del self._by_user[user]

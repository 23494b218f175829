"""A clock for tests."""

from __future__ import annotations

import asyncio
from datetime import UTC, datetime, timedelta


class FakeClock:
    """Stands still until `advance`. A backoff moves it at once, and is kept in `slept`.

    Advancing it by a negative time sets it back, as an administrator might: its `uptime` does not follow.
    """

    def __init__(self, start: datetime = datetime(2027, 1, 1, tzinfo=UTC)) -> None:
        self._now = start.timestamp()
        self._uptime = 0.0
        self.slept: list[float] = []

    def now(self) -> float:
        return self._now

    def advance(self, by: timedelta | float) -> None:
        seconds = by.total_seconds() if isinstance(by, timedelta) else by
        self._now += seconds
        self._uptime += max(0, seconds)

    def uptime(self) -> tuple[str, float]:
        return "fake", self._uptime

    async def sleep(self, seconds: float) -> None:
        self.slept.append(seconds)
        self.advance(seconds)
        await asyncio.sleep(0)

"""A clock for tests."""

from __future__ import annotations

import asyncio
from datetime import UTC, datetime, timedelta


class FakeClock:
    """Stands still until `advance`. A backoff moves it at once, and is kept in `slept`."""

    def __init__(self, start: datetime = datetime(2027, 1, 1, tzinfo=UTC)) -> None:
        self._now = start.timestamp()
        self.slept: list[float] = []

    def now(self) -> float:
        return self._now

    def advance(self, by: timedelta | float) -> None:
        self._now += by.total_seconds() if isinstance(by, timedelta) else by

    async def sleep(self, seconds: float) -> None:
        self.slept.append(seconds)
        self.advance(seconds)
        await asyncio.sleep(0)

"""Time, behind a protocol so that tests can replace it."""

from __future__ import annotations

import asyncio
import secrets
import time
from functools import cache
from pathlib import Path
from typing import Protocol

Uptime = tuple[str, float]  # the name of a counter that nobody can set, and the seconds that it shows


class Clock(Protocol):
    """The time that expiry, leases, limits and backoff go by."""

    def now(self) -> float:
        """Seconds since the Unix epoch."""

    async def sleep(self, seconds: float) -> None: ...


class SystemClock:
    def now(self) -> float:
        return time.time()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


def uptime(clock: Clock) -> Uptime:
    """What `clock.uptime()` gives, or else the machine's. Two readings compare only if they have the same name."""
    if own := getattr(clock, "uptime", None):
        name, seconds = own()
        return name, seconds
    counter = getattr(time, "CLOCK_BOOTTIME", None)  # which, unlike `monotonic`, runs on during a suspend
    return _boot(), time.monotonic() if counter is None else time.clock_gettime(counter)


@cache
def _boot() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text()[:13]
    except OSError:
        return secrets.token_hex(6)  # so readings compare only within this process

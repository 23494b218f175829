"""Killing a runtime at a named point, without leaving the test's process."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable

from kaopu.core.errors import ConfigError
from kaopu.core.events import EVENTS, Event
from kaopu.runtime.runtime import Runtime
from kaopu.store.journal import Commit

# All that survives a crash is what was committed, so the points that matter are the two sides of each commit.
CRASH_POINTS = frozenset(f"{side}:{event}" for side in ("before", "after") for event in (*EVENTS, "commit"))


class Crash(BaseException):
    """What callers of a crashed runtime get in place of an outcome."""


def crash_at(runtime: Runtime, point: str, *, skip: int = 0) -> None:
    """Kill the runtime at the commit that holds an event, having let `skip` such commits pass.

    `"after:effect_submitted"` has the intent on disk and the call not yet made,
    `"before:effect_reported"` has the effect done and not yet recorded, and `"before:commit"` is any commit.
    """
    if point not in CRASH_POINTS:
        raise ConfigError(f"There is no crash point {point!r}. See kaopu.testing.CRASH_POINTS.")
    original, left = runtime.journal.commit, skip
    dying: list[asyncio.Task[None]] = []

    async def reach(side: str, events: Iterable[Event]) -> None:
        nonlocal left
        if not dying and point in (f"{side}:commit", *(f"{side}:{event.type}" for event in events)):
            left -= 1
            if left < 0:
                dying.append(asyncio.create_task(runtime.abort(Crash(point))))
        if dying:
            await asyncio.Event().wait()

    async def crashing(commit: Commit, /) -> int | None:
        await reach("before", commit.events)
        stream = await original(commit)
        await reach("after", commit.events if stream else ())
        return stream

    runtime.journal.commit = crashing  # type: ignore[method-assign,assignment]

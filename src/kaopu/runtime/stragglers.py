"""Sync effects whose thread is still running though nobody waits for it any more."""

from __future__ import annotations

import asyncio
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from kaopu.core.clock import Clock
from kaopu.core.errors import StoreError
from kaopu.core.events import EffectReported
from kaopu.core.logs import get_logger
from kaopu.runtime.stopping import end
from kaopu.store import effects
from kaopu.store.journal import Address, Journal

log = get_logger()

BEAT = 2.0  # seconds between two claims that a thread is running
CLAIM = 3 * BEAT  # for which one holds, so that it lapses if this process dies


class Straggler(NamedTuple):
    address: Address
    stream: int | None
    key: str
    thread: Future[Any]
    hear: Callable[[], Awaitable[EffectReported]]


# A thread belongs to the process, and so outlives a runtime that stops. These wait for the next one on their database.
_orphans: defaultdict[str, deque[Straggler]] = defaultdict(deque)


class Stragglers:
    """Each is heard out, and its report recorded. Until then the index tells every process that it may yet act."""

    def __init__(self, journal: Journal, clock: Clock) -> None:
        self._journal, self._clock = journal, clock
        self._tasks: dict[asyncio.Task[None], str] = {}
        self._orphans: deque[Straggler] = deque()
        self._open = False

    def open(self) -> None:
        self._open, database = True, self._journal.database
        if database.concurrent or database.path:
            self._orphans = _orphans[database.identity]

    def adopt(self, one: Straggler) -> None:
        if not self._open:
            self._orphan(one)
            return

        def ended(task: asyncio.Task[None]) -> None:
            del self._tasks[task]
            if task.cancelled():
                self._orphan(one)

        task = asyncio.create_task(self._follow(one))
        self._tasks[task] = one.key
        task.add_done_callback(ended)

    async def take_over(self) -> None:
        """Adopt those that a stopped runtime left. Each is claimed by the time that this returns."""
        taken = []
        with suppress(IndexError):  # a runtime on another thread may take the last one
            while self._open:
                taken.append(self._orphans.popleft())
                self.adopt(taken[-1])
        for one in taken:
            if not one.thread.done():
                await self._claim(one, self._clock.now() + CLAIM)

    async def close(self, grace: float) -> None:
        if self._tasks and grace:
            await asyncio.wait(self._tasks, timeout=grace)
        self._open = False
        await end(*self._tasks)

    async def abort(self) -> None:
        """A process that is killed hands nothing on."""
        self._orphans = deque()
        await self.close(0)

    def _orphan(self, one: Straggler) -> None:
        orphans = self._orphans
        orphans.append(one)

        def warn(thread: Future[Any]) -> None:
            if one in list(orphans):
                ending = "raised" if thread.exception() else "returned"
                log.critical(
                    "The effect %s %s after its runtime had stopped, so that is not on record.",
                    one.key,
                    ending,
                )

        one.thread.add_done_callback(warn)

    async def _claim(self, one: Straggler, until: float | None) -> None:
        with suppress(StoreError):
            mark = partial(effects.claim, key=one.key, until=until)
            await self._journal.database.write(mark, scope=one.address.owner)

    async def _follow(self, one: Straggler) -> None:
        hearing = asyncio.ensure_future(one.hear())
        try:
            while True:
                await self._claim(one, self._clock.now() + CLAIM)
                if (await asyncio.wait([hearing], timeout=BEAT))[0]:
                    try:
                        await self._journal.record(
                            one.address, one.stream, [hearing.result()], self._clock.now()
                        )
                        break
                    except StoreError:
                        await asyncio.sleep(BEAT)
        finally:
            hearing.cancel()
        if list(self._tasks.values()).count(one.key) == 1:  # or else a resend is still running too
            await self._claim(one, None)

"""Sync effects whose thread is still running though nobody waits for it any more."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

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


class Stragglers:
    """Each is heard out, and its report recorded. Until then the index tells every process that it may yet act."""

    def __init__(self, journal: Journal, clock: Clock) -> None:
        self._journal, self._clock = journal, clock
        self._tasks: dict[asyncio.Task[None], str] = {}
        self.open = False

    def adopt(
        self,
        address: Address,
        stream: int | None,
        key: str,
        thread: Future[Any],
        hear: Callable[[], Awaitable[EffectReported]],
    ) -> None:
        if not self.open:
            thread.add_done_callback(partial(_unheard, key))
            return

        def ended(task: asyncio.Task[None]) -> None:
            del self._tasks[task]
            if task.cancelled():
                thread.add_done_callback(partial(_unheard, key))

        task = asyncio.create_task(self._follow(address, stream, key, hear))
        self._tasks[task] = key
        task.add_done_callback(ended)

    async def close(self, grace: float) -> None:
        if self._tasks and grace:
            await asyncio.wait(self._tasks, timeout=grace)
        self.open = False
        await end(*self._tasks)

    async def _follow(
        self, address: Address, stream: int | None, key: str, hear: Callable[[], Awaitable[EffectReported]]
    ) -> None:
        async def claim(until: float | None) -> None:
            with suppress(StoreError):
                mark = partial(effects.claim, key=key, until=until)
                await self._journal.database.write(mark, scope=address.owner)

        hearing = asyncio.ensure_future(hear())
        try:
            while True:
                await claim(self._clock.now() + CLAIM)
                if (await asyncio.wait([hearing], timeout=BEAT))[0]:
                    try:
                        await self._journal.record(address, stream, [hearing.result()], self._clock.now())
                        break
                    except StoreError:
                        await asyncio.sleep(BEAT)
        finally:
            hearing.cancel()
        if list(self._tasks.values()).count(key) == 1:  # or else a resend is still running too
            await claim(None)


def _unheard(key: str, thread: Future[Any]) -> None:
    ending = "raised" if thread.exception() else "returned"
    log.critical("The effect %s %s after its runtime had stopped, so that is not on record.", key, ending)

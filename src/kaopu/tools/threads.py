"""The threads on which one sync function runs."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any
from weakref import WeakKeyDictionary

MOST = 128  # sync tools mostly wait on a network, so far more may run at once than there are cores
IDLE = 30.0  # seconds after which a thread with no work ends


class Threads:
    """A thread cannot be stopped, so a call that has timed out keeps its place until it really ends.

    Each function has threads of its own, so one that hangs starves no other. They are daemons, because Python
    waits at exit for the threads of a `ThreadPoolExecutor`, and so a hung call would keep its process alive.
    """

    def __init__(self, most: int = MOST) -> None:
        self._most, self._alive, self._idle = most, 0, 0
        self._queue: dict[Future[Any], Callable[[], Any]] = {}
        self._changed = threading.Condition()
        self._left: WeakKeyDictionary[Any, Future[Any]] = WeakKeyDictionary()

    async def run(self, work: Callable[[], Any]) -> Any:
        call = self._submit(work)
        try:
            return await asyncio.wrap_future(call)
        except asyncio.CancelledError:
            call.cancel()
            with self._changed:
                self._queue.pop(call, None)
            self._left[asyncio.current_task()] = call
            raise

    def left_behind(self) -> Future[Any] | None:
        """The call that this task stopped waiting for, if any. It is `cancelled()` only if it never began."""
        return self._left.pop(asyncio.current_task(), None)

    def _submit(self, work: Callable[[], Any]) -> Future[Any]:
        call: Future[Any] = Future()
        with self._changed:
            if len(self._queue) >= self._idle and self._alive < self._most:
                threading.Thread(target=self._serve, name="kaopu-tool", daemon=True).start()
                self._alive += 1
            self._queue[call] = work
            self._changed.notify()
        return call

    def _serve(self) -> None:
        while self._serve_one():
            pass

    def _serve_one(self) -> bool:
        with self._changed:
            self._idle += 1
            self._changed.wait_for(lambda: self._queue, IDLE)
            self._idle -= 1
            if not self._queue:
                self._alive -= 1
                return False
            call = next(iter(self._queue))
            work = self._queue.pop(call)
        if call.set_running_or_notify_cancel():
            try:
                call.set_result(work())
            except BaseException as error:
                call.set_exception(error)
        return True

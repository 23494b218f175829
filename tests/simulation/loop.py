"""An event loop in virtual time, whose tasks belong to processes that can be frozen."""

import asyncio
import contextvars
import heapq

PROCESS = contextvars.ContextVar("process", default=None)
EPOCH = 1_800_000_000
MAX_CALLBACKS = 100_000  # a schedule needs about a thousand


class Stuck(Exception):
    pass


class VirtualLoop(asyncio.BaseEventLoop):
    """Time jumps to the next timer once nothing is ready. It is also the runtimes' `Clock`.

    A frozen process's callbacks go to its `backlog`. Thawing it runs them, as SIGCONT would. Never
    thawing it is SIGKILL: not even a `finally` runs.
    """

    def __init__(self):
        super().__init__()
        self._time = 0.0
        self._callbacks = 0
        self._discarding = False
        self.offset = 0.0  # by which somebody has set the wall clock

    def time(self):
        return self._time

    def now(self):
        return EPOCH + self._time + self.offset

    def uptime(self):
        return "virtual", self._time

    async def sleep(self, seconds):
        await asyncio.sleep(seconds)

    def thaw(self, process):
        process.frozen = False
        self._ready.extend(process.backlog)
        process.backlog.clear()

    def discard(self):
        """Unwind what is left, so that none of it runs in a later schedule's garbage collection."""
        self._callbacks, self._discarding = 0, True
        self.set_exception_handler(lambda *_: None)
        while tasks := asyncio.all_tasks(self):
            for task in tasks:
                task.cancel()
            self.run_until_complete(asyncio.wait(tasks, timeout=1))
        self.close()

    def _run_once(self):
        if self._ready:
            handle = self._ready.popleft()
        elif self._scheduled:
            handle = heapq.heappop(self._scheduled)
            if not handle.cancelled():
                self._time = max(self._time, handle.when())
        else:
            raise Stuck("everything is waiting")
        if handle.cancelled():
            return
        self._callbacks += 1
        if self._callbacks > MAX_CALLBACKS:
            raise Stuck("a hot loop")
        process = handle._context.get(PROCESS)
        if process and process.frozen and not self._discarding:
            process.backlog.append(handle)
        else:
            handle._run()

    def _write_to_self(self):
        pass

"""A PostgreSQL server that is only read."""

from __future__ import annotations

import threading
from queue import SimpleQueue

from kaopu.store.postgres import Postgres


class Standby(Postgres):
    """It connects at the first read. Neither opening nor closing waits for a server that may be hung."""

    async def open(self) -> None:
        if not self._threads:
            lane = self._reads, None, ""
            self._threads = [
                threading.Thread(target=self._serve, args=lane, name="kaopu-replica", daemon=True)
            ]
            self._threads[0].start()

    async def close(self) -> None:
        self._reads.put(None)
        self._threads, self._reads = [], SimpleQueue()

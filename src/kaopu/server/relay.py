"""A feed's copy in Redis, so that a client can pick its stream up at any server."""

from __future__ import annotations

import asyncio
from itertools import takewhile
from typing import TYPE_CHECKING, get_args

from kaopu.core.stream import Progress
from kaopu.core.values import dumps, loads
from kaopu.store.hot import Hot

if TYPE_CHECKING:
    from kaopu.server.feeds import Feed

KEPT = 60  # seconds after its last item
POLL = 0.05
PAGE = 500
_KINDS = {kind.__name__: kind for kind in get_args(Progress)}


class Relay:
    """The first server with a feed for an input writes it down. Any other takes its name, and reads along.

    Items are stored by number, so after a flush a reader finds a gap and stops; the outcome still comes.
    """

    def __init__(self, hot: Hot) -> None:
        self._hot = hot
        self._tasks: set[asyncio.Task[None]] = set()

    async def join(self, feed: Feed) -> None:
        key = f"kaopu:feed:{feed.ticket.stream}:{feed.ticket.id}"
        replies = await self._hot.ask(("SET", key, feed.name, "NX", "EX", KEPT), ("GET", key))
        if replies and replies[1] not in (None, feed.name) and not feed.items:
            feed.name = replies[1]
            while await self._fetch(feed, key) == PAGE:
                pass
            work = self._read_along(feed, key)
        else:
            work = self._write(feed, key)
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def _write(self, feed: Feed, key: str) -> None:
        count, items = 0, f"{key}:{feed.name}"
        async for batch in feed.read():
            new = [
                ("HSET", items, n, dumps([type(item).__name__, item])) for n, item in enumerate(batch, count)
            ]
            count += len(batch)
            await self._hot.ask(*new, ("EXPIRE", items, KEPT), ("SET", key, feed.name, "EX", KEPT))

    async def _read_along(self, feed: Feed, key: str) -> None:
        while not feed.ticket.outcome.done() and not feed.heard:
            await asyncio.wait([feed.ticket.outcome], timeout=POLL)
            await self._fetch(feed, key)
        if feed.heard:
            await self._write(feed, key)

    async def _fetch(self, feed: Feed, key: str) -> int:
        start = len(feed.items)
        replies = await self._hot.ask(("HMGET", f"{key}:{feed.name}", *range(start, start + PAGE)))
        found = [loads(item) for item in takewhile(bool, replies[0])] if replies and not feed.heard else []
        feed.items += [_KINDS[kind](**fields) for kind, fields in found]
        feed.relayed = not feed.heard
        if found:
            feed.wake()
        return len(found)

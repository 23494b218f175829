"""Views of long chats, each read on from where its last reading stopped."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Generic, Protocol, TypeVar

from kaopu.core.events import Entry
from kaopu.core.state import ChatState
from kaopu.core.weight import Recent, weigh
from kaopu.runtime.runtime import Runtime
from kaopu.server.limits import Turns
from kaopu.store.journal import Address

LONG, LARGE = 200, 1_000_000  # events, or bytes, from which a chat's view is kept
KEPT_BYTES = 60_000_000
LINGER = 300.0  # seconds for which one is kept


class View(Protocol):
    state: ChatState

    def go_on(self, chat: str, entries: list[Entry]) -> None: ...


V = TypeVar("V", bound=View)


class Folds(Generic[V]):
    def __init__(self, runtime: Runtime, new: Callable[[], V], most: int) -> None:
        self._runtime, self._new = runtime, new
        self._kept: Recent[str, tuple[V, int, int, float]] = Recent(
            most, KEPT_BYTES
        )  # stream, size, last use
        self._turns = Turns()

    @asynccontextmanager
    async def of(self, address: Address) -> AsyncIterator[V]:
        """The chat's view, up to date. One user's chats are read one at a time, since each is loaded whole."""
        async with self._turns.of(address.owner):
            view, known, size, _ = self._kept.pop(address.chat) or (self._new(), None, 0, 0)
            stream, entries = await self._runtime.journal.read(address, known, view.state.head)
            if not stream or stream.id != known:  # it was erased, and may have been begun again
                view, size = self._new(), 0

            def go_on() -> int:
                view.go_on(address.chat, entries)
                return weigh(entries)

            size += await asyncio.to_thread(go_on)
            yield view
            if stream and (view.state.head >= LONG or size >= LARGE):
                self._kept.put(address.chat, (view, stream.id, size, self._runtime.clock.now()), size)

    def prune(self) -> None:
        old = self._runtime.clock.now() - LINGER
        for chat, (*_, used) in self._kept.items():
            if used <= old:
                self._kept.pop(chat)

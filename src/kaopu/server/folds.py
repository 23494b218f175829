"""Views of long chats, each read on from where its last reading stopped."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Generic, Protocol, TypeVar

from kaopu.core.events import Entry
from kaopu.core.state import ChatState
from kaopu.runtime.runtime import Runtime
from kaopu.store.journal import Address

LONG = 200  # events from which a chat's view is kept
LINGER = 300.0  # seconds for which one is kept


class View(Protocol):
    state: ChatState

    def go_on(self, chat: str, entries: list[Entry]) -> None: ...


V = TypeVar("V", bound=View)


class Folds(Generic[V]):
    def __init__(self, runtime: Runtime, new: Callable[[], V], most: int) -> None:
        self._runtime, self._new, self._most = runtime, new, most
        self._kept: dict[str, tuple[V, int, float]] = {}  # with its stream and last use, the oldest first

    @asynccontextmanager
    async def of(self, address: Address) -> AsyncIterator[V]:
        """The chat's view, up to date. No other request shares it until the block ends."""
        view, known, _ = self._kept.pop(address.chat, None) or (self._new(), None, 0)
        stream, entries = await self._runtime.journal.read(address, known, view.state.head)
        if not stream or stream.id != known:  # it was erased, and may have been begun again
            view = self._new()
        await asyncio.to_thread(view.go_on, address.chat, entries)
        yield view
        if stream and view.state.head >= LONG:
            self._kept[address.chat] = view, stream.id, self._runtime.clock.now()
            self.prune()

    def prune(self) -> None:
        old = self._runtime.clock.now() - LINGER
        self._kept = {chat: kept for chat, kept in list(self._kept.items())[-self._most :] if kept[2] > old}

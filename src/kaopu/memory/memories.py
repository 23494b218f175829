"""All users' memories in one database, and the views of them that this process holds."""

from __future__ import annotations

import asyncio
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from kaopu import search
from kaopu.core.clock import Clock, SystemClock
from kaopu.core.errors import InputError
from kaopu.store import Database

from . import events
from .profile import upgraded
from .user import UserMemory
from .view import View

if TYPE_CHECKING:
    from kaopu.search import Embedder

    from .ranking import Ranking

MAX_ROWS = 50_000  # in all loaded views together
_SLICE = 100  # events folded before the event loop gets a turn

Agents = frozenset[str] | None  # those whose learning a view holds; None for all


@dataclass(slots=True)
class _Entry:
    view: View
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Memories:
    """Long-term memory in a database that the caller opens and closes.

    A user's index is built when first needed, and those of the `max_users` latest are kept.
    """

    def __init__(
        self,
        database: Database,
        embedder: str | Embedder | None = None,
        clock: Clock | None = None,
        *,
        max_users: int = 512,
    ) -> None:
        self.database = database
        self.clock = clock or SystemClock()
        self.embedder = None if embedder is None else search.load_embedder(embedder, clock=clock)
        self._max_users = max_users
        self._grown = 0  # events folded since the views were last weighed
        self._loaded: OrderedDict[str, dict[Agents, _Entry]] = OrderedDict()

    def of(self, user: str, agent: str | None = None, others: Iterable[str] = ()) -> UserMemory:
        """All of a user's memory, or that of one `agent`, which also recalls what `others` have learnt."""
        if not isinstance(user, str) or not user:
            raise InputError(f"A user's id must be a string that is not empty, not {user!r}.")
        return UserMemory(self, user, agent, None if agent is None else frozenset([agent, *others]))

    def evict(self, user: str) -> None:
        """Drop what this process holds of a user, as after an erasure. Stored events are not touched."""
        self._loaded.pop(user, None)

    def position(self, user: str, agents: Agents) -> int:
        """A position up to which the next view has seen every event."""
        entry = self._loaded.get(user, {}).get(agents)
        return entry.view.position if entry else 0

    async def view(self, user: str, agents: Agents = None) -> View:
        """The user's view, with every write that any process had committed when this was called."""
        views = self._loaded.setdefault(user, {})
        entry = views.get(agents) or views.setdefault(agents, _Entry(self._empty(user, agents)))
        self._loaded.move_to_end(user)
        while len(self._loaded) > self._max_users:
            self._loaded.popitem(last=False)
        async with entry.lock:
            seen = entry.view.position
            new = await self.database.read(lambda connection: events.read(connection, user, seen))
            if seen:
                erased = not new or new.pop(0).position != seen
                if erased or any(event.type == "forgotten" for event in new):
                    entry.view = self._empty(user, agents)
                    new = await self.database.read(lambda connection: events.read(connection, user))
            for count, event in enumerate(upgraded(new), 1):
                entry.view.apply(event)
                if count % _SLICE == 0:
                    await asyncio.sleep(0)
            self._grown += len(new)
            if self._grown > _SLICE:
                self._shed()
            return entry.view

    async def searchable(self, user: str, view: View) -> View:
        """A user's view, with all of it indexed and its vectors made."""
        await _index(view)
        while self.embedder and view.unembedded:
            view.unembedded = False
            failed = await view.ranking.index.prepare()
            await _index(latest := await self.view(user, view.agents))
            if latest is view:
                view.unembedded |= bool(failed)
                break
            await view.ranking.index.erase()  # erased or forgotten meanwhile: its vectors must not outlive it
            view = latest
        return view

    def _empty(self, user: str, agents: Agents) -> View:
        return View(partial(self._ranking, user), agents)

    def _ranking(self, user: str) -> Ranking:
        """Imported here, so that a process with nothing to recall never loads numpy."""
        from kaopu.search.stored import StoreCache

        from .ranking import Ranking

        return Ranking(self.embedder, StoreCache(self.database), user)

    def _shed(self) -> None:
        self._grown = 0
        rows = sum(map(_rows, self._loaded.values()))
        while rows > MAX_ROWS and len(self._loaded) > 1:
            rows -= _rows(self._loaded.popitem(last=False)[1])


def _rows(views: dict[Agents, _Entry]) -> int:
    return sum(len(entry.view) for entry in views.values())


async def _index(view: View) -> None:
    while view.unindexed:
        view.index_next()
        if len(view.unindexed) % _SLICE == _SLICE - 1:
            await asyncio.sleep(0)

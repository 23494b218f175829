"""Erasing a user: from the store, from this process, from the app, and from the files."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Iterable, Mapping
from functools import partial

from sqlalchemy import Connection

from kaopu.core.errors import NotFound
from kaopu.runtime.drivers import Drivers
from kaopu.store import erasure
from kaopu.store.tombstones import Tombstone


class Eraser:
    """A request is recorded, and stays open until every part has worked."""

    def __init__(self, drivers: Drivers) -> None:
        self._drivers, self._services = drivers, drivers.services
        self._database = drivers.services.journal.database
        self._lock = asyncio.Lock()

    async def erase(self, user: str) -> bool:
        request = partial(erasure.request, user=user, now=self._services.clock.now())

        # In one commit, or a process that has none of this app's tables or hooks might take the request up.
        def at_once(connection: Connection) -> dict[str, str]:
            return erasure.erase(connection, user=user, pseudonym=request(connection))

        async with self._lock:
            try:
                await self._services.restores.notice()  # which decides what is in doubt
                erased = await self._database.write(at_once)
            except Exception:
                await self._database.write(request)
                raise
            await self._drop(erased)
            done = [await self._finish(one, pseudonym, ours=True) for one, pseudonym in erased.items()]
            return all(done)

    async def erase_again(self, tombstones: Iterable[Tombstone]) -> int:
        found = await self._database.write(partial(erasure.request_again, given=list(tombstones)))
        await self.finish_open()
        return len(found)

    async def finish_open(self) -> None:
        """Tries every request, and then raises if any failed."""
        failure = None
        async with self._lock:
            for user, pseudonym in (await self._database.read(erasure.ready)).items():
                late = partial(erasure.erase, user=user, pseudonym=pseudonym, now=self._services.clock.now())
                try:
                    await self._services.restores.notice()
                    await self._drop(await self._database.write(late))
                    await self._finish(user, pseudonym)
                except Exception as error:
                    failure = error
        if failure:
            raise failure

    async def _drop(self, erased: Mapping[str, str]) -> None:
        for user in erased:
            # If some of their chats are to go on, the others' drivers find out as another process's would.
            if not await self._database.read(partial(erasure.has_chats, user=user)):
                await self._drivers.abort(NotFound("This chat has been erased."), owner=user)
            self._services.library.memories.evict(user)

    async def _finish(self, user: str, pseudonym: str, *, ours: bool = False) -> bool:
        """The process that was asked tells its own app, even if another has seen the request and been quicker."""
        database, services = self._database, self._services
        progress = await database.read(partial(erasure.progress, pseudonym=pseudonym))
        # An effect in doubt is looked up through its agent's deps, so those must know the user until it is settled.
        needed = [services.agent_deps.get(agent, services.deps) for agent in progress.agents]
        if ours or not progress.cleared:
            await services.cache.forget(user)
            every = (services.deps, *services.agent_deps.values())
            await _tell((one for one in every if not any(one is deps for deps in needed)), user, pseudonym)
            await database.scrub()
            await database.write(partial(erasure.mark_cleared, pseudonym=pseudonym))
        if progress.held_up:
            return False
        if progress.agents:
            await _tell(needed, user, pseudonym)
            await database.write(partial(erasure.release, user=user, pseudonym=pseudonym))
            await services.cache.forget(user)
        await database.scrub()
        done = await database.write(partial(erasure.finish, pseudonym=pseudonym))
        await database.scrub()  # the request itself held the user's id
        return done


async def _tell(every: Iterable[object], user: str, pseudonym: str) -> None:
    for deps in {id(deps): deps for deps in every}.values():
        hook = getattr(deps, "erase", None)
        if callable(hook) and "pseudonym" in inspect.signature(hook).parameters:
            told = hook(user, pseudonym)
            if inspect.isawaitable(told):
                await told

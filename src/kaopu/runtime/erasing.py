"""Erasing a user: from the store, from this process, from the app, and from the files."""

from __future__ import annotations

import asyncio
import inspect
from functools import partial

from sqlalchemy import Connection

from kaopu.core.errors import NotFound
from kaopu.runtime.drivers import Drivers
from kaopu.store import erasure


class Eraser:
    """A request is recorded, and stays open until every part has worked."""

    def __init__(self, drivers: Drivers) -> None:
        self._drivers, self._services = drivers, drivers.services
        self._database = drivers.services.journal.database
        self._lock = asyncio.Lock()

    async def erase(self, user: str) -> bool:
        request = partial(erasure.request, user=user, now=self._services.clock.now())

        # In one commit, or a process that has none of this app's tables or hooks might take the request up.
        def at_once(connection: Connection) -> tuple[str, str]:
            pseudonym = request(connection)
            return pseudonym, erasure.erase(connection, user=user, pseudonym=pseudonym)

        async with self._lock:
            try:
                pseudonym, deleted = await self._database.write(at_once)
            except Exception:
                await self._database.write(request)
                raise
            return await self._finish(user, pseudonym, deleted)

    async def finish_open(self) -> None:
        """Tries every request, and then raises if any failed."""
        failure = None
        async with self._lock:
            for user, pseudonym in (await self._database.read(erasure.ready)).items():
                try:
                    deleted = await self._database.write(
                        partial(erasure.erase, user=user, pseudonym=pseudonym)
                    )
                    await self._finish(user, pseudonym, deleted)
                except Exception as error:
                    failure = error
        if failure:
            raise failure

    async def _finish(self, user: str, pseudonym: str, deleted: str) -> bool:
        database, services = self._database, self._services
        if deleted == "not yet":
            return await database.read(partial(erasure.is_done, pseudonym=pseudonym))
        if deleted == "now":
            await self._drivers.abort(NotFound("This chat has been erased."), owner=user)
            services.library.memories.evict(user)
        await services.cache.forget(user)
        for deps in {id(deps): deps for deps in (services.deps, *services.agent_deps.values())}.values():
            hook = getattr(deps, "erase", None)
            if callable(hook) and "pseudonym" in inspect.signature(hook).parameters:
                told = hook(user, pseudonym)
                if inspect.isawaitable(told):
                    await told
        await database.scrub()
        await database.write(partial(erasure.finish, pseudonym=pseudonym, now=services.clock.now()))
        await database.scrub()  # the request itself held the user's id
        return True

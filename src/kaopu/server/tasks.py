"""Tasks: a name for an input that the journal already holds, and a snapshot of its outcome.

There is no second queue. The runtime resumes an accepted message by itself, so after a restart a pending
task only has to wait for it again.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update
from sqlalchemy.exc import IntegrityError

from kaopu.core.errors import KaopuError, NotFound
from kaopu.core.logs import get_logger
from kaopu.core.outcomes import Failed, Outcome
from kaopu.core.values import digest, dumps, loads
from kaopu.runtime.chat import Chat
from kaopu.runtime.runtime import Runtime
from kaopu.runtime.tickets import Ticket
from kaopu.server.shapes import Task
from kaopu.store.served import tasks
from kaopu.store.tables import streams

log = get_logger()

ORPHANED = 600.0  # seconds after which another server's pending task is waited for here too

_c = tasks.c
_FIND = select(tasks).where(_c.id == bindparam("task"))
_FINISH = update(tasks).where(_c.id == bindparam("task"), _c.status == "pending")
_EXISTS = select(streams.c.id).where(streams.c.id == bindparam("stream"))


class Tasks:
    def __init__(
        self, runtime: Runtime, keep: float, present: Callable[[Chat, Outcome], Awaitable[Any]]
    ) -> None:
        self._runtime, self._database, self._keep, self._present = runtime, runtime.database, keep, present
        self._started = runtime.clock.now()
        self._watchers: dict[str, asyncio.Task[None]] = {}

    async def add(self, chat: Chat, ticket: Ticket) -> str:
        """The same input always has the same task."""
        task = digest([chat.user, chat.id, ticket.stream, ticket.id])
        row = {"id": task, "owner": chat.user, "agent": chat.agent, "chat": chat.id, "input": ticket.id}

        def work(db: Connection) -> None:
            if db.scalar(_EXISTS, {"stream": ticket.stream}):  # or its user has just been erased
                db.execute(insert(tasks), {**row, "status": "pending", "at": self._runtime.clock.now()})

        with suppress(IntegrityError):
            await self._database.write(work, scope=task)
        self._watch(task, chat, ticket)
        return task

    async def get(self, task: str, agent: str, user: str | None) -> Task:
        """With no `user`, anyone's."""
        row = await self._find(task)
        if not row or row.agent != agent or user not in (None, row.owner):
            raise NotFound("There is no such task. A result is kept for a limited time.")
        if row.status == "pending" and task not in self._watchers and await self._adopt(row):
            row = await self._find(task) or row
        return Task.model_construct(status=row.status, result=loads(row.result) if row.result else None)

    async def adopt_orphans(self) -> None:
        """Wait for the tasks that a stopped server left."""
        now = self._runtime.clock.now()
        left = select(tasks).where(
            _c.expires_at.is_(None),
            _c.at <= max(self._started, now - ORPHANED),
            _c.agent.in_(self._runtime.agents),
        )
        for row in await self._database.read(lambda db: db.execute(left).all()):
            if row.id not in self._watchers:
                with suppress(NotFound):
                    await self._adopt(row)

    async def _find(self, task: str) -> Any:
        row = await self._database.read(lambda db: db.execute(_FIND, {"task": task}).first())
        kept = row and (row.status == "pending" or row.expires_at > self._runtime.clock.now())
        return row if kept else None

    async def _adopt(self, row: Any) -> bool:
        """Whether it had already ended."""
        chat = self._runtime.chat(row.chat, user=row.owner, agent=row.agent)
        ticket = await chat.rejoin(row.input)
        watcher = self._watch(row.id, chat, ticket)
        if ended := ticket.outcome.done():
            await asyncio.shield(watcher)
        return ended

    def _watch(self, task: str, chat: Chat, ticket: Ticket) -> asyncio.Task[None]:
        if task not in self._watchers:
            self._watchers[task] = watcher = asyncio.create_task(self._snapshot(task, chat, ticket))
            watcher.add_done_callback(lambda _: self._watchers.pop(task))
        return self._watchers[task]

    async def _snapshot(self, task: str, chat: Chat, ticket: Ticket) -> None:
        try:
            outcome = await ticket.outcome
        except Exception:
            return  # the run was interrupted, so the task stays pending until it is adopted
        assert outcome
        status, result = "failed" if isinstance(outcome, Failed) else "succeeded", None
        try:
            result = dumps(await self._present(chat, outcome))
        except Exception as error:
            if not self._runtime.running:
                return
            status = "failed"
            log.error("The result of the task %s cannot be presented.", task, exc_info=error)
        expires_at = self._runtime.clock.now() + self._keep
        values = {"task": task, "status": status, "result": result, "expires_at": expires_at}
        with suppress(KaopuError):
            await self._database.write(lambda db: db.execute(_FINISH, values).close(), scope=task)

"""The runtime: agents, a store, and the one place where they are wired together."""

from __future__ import annotations

import asyncio
import inspect
import os
import secrets
import sys
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from sqlalchemy import Connection

from kaopu.core import events as ev
from kaopu.core.clock import Clock, SystemClock
from kaopu.core.errors import ConfigError, Kind, NotFound, StoreError, require
from kaopu.core.logs import get_logger
from kaopu.core.messages import ChatModel
from kaopu.core.secrets import guard_environment
from kaopu.core.values import check_name
from kaopu.models.fallback import Fallback, Policy
from kaopu.runtime.agent import Agent
from kaopu.runtime.breakers import share_breakers
from kaopu.runtime.chat import Chat
from kaopu.runtime.drivers import Drivers
from kaopu.runtime.erasing import Eraser
from kaopu.runtime.follow import Follower, Record
from kaopu.runtime.library import Library
from kaopu.runtime.operators import Operations
from kaopu.runtime.rivals import declared_by
from kaopu.runtime.session import Services, Subscriber
from kaopu.runtime.stopping import end
from kaopu.store import DEFAULT_STORE, Database, effects, tombstones
from kaopu.store.cache import Cache
from kaopu.store.hot import Hot
from kaopu.store.journal import Address, Journal
from kaopu.store.replica import Replica
from kaopu.store.tombstones import Tombstone

if TYPE_CHECKING:
    from kaopu.memory import UserMemory
    from kaopu.runtime.worker import Worker
    from kaopu.search import Embedder, Reranker

log = get_logger()

TICK = 0.25  # between looks for other processes' inputs, abandoned chats and timers


class Runtime(Operations):
    """Runs chats durably. Entering it resumes unfinished work; leaving it stops cleanly.

    Args:
        store: A database URL. By default `KAOPU_STORE`, or else `sqlite:///.kaopu/kaopu.db`.
        deps: Reaches tools as `ctx.deps`.
        agent_deps: The `deps` of those agents, by name, that have their own.
        embedder: Serves skills, memory and knowledge, as `reranker` does.
        policies: Rows that replace those of the fallback table.
        grace: Seconds for which an effect that has left is waited for when the runtime stops.
        slots: On PostgreSQL, makes it a worker: other runtimes leave their runs to it, so many at a time.
        redis: A URL through which processes share caches, breakers, rate limits and streams. By
            default `KAOPU_REDIS`.
        replica: A PostgreSQL standby's URL, from which reports may be read. By default `KAOPU_REPLICA`.
    """

    def __init__(
        self,
        agents: Agent | Iterable[Agent],
        *,
        store: str | Database | None = None,
        deps: Any = None,
        agent_deps: Mapping[str, Any] | None = None,
        embedder: str | Embedder | None = None,
        reranker: str | Reranker | ChatModel | None = None,
        clock: Clock | None = None,
        policies: Mapping[Kind, Policy] | None = None,
        grace: float = 5,
        slots: int | None = None,
        redis: str | None = None,
        replica: str | None = None,
    ) -> None:
        listed = [agents] if isinstance(agents, Agent) else list(agents)
        named = {agent.name: agent for agent in listed}
        if not listed or len(named) < len(listed):
            raise ConfigError("A runtime needs at least one agent, and each needs a name of its own.")
        guard_environment(os.environ)
        store = store or os.environ.get("KAOPU_STORE") or DEFAULT_STORE
        database = store if isinstance(store, Database) else Database(store)
        clock = clock or SystemClock()
        self._library = Library(database, clock, embedder, reranker)
        fallback = Fallback(clock, policies)
        services = Services(secrets.token_hex(8), Journal(database), clock, fallback, deps, self._library)
        self.deps = deps
        self.agent_deps = services.agent_deps = dict(agent_deps or {})
        super().__init__(Drivers(services, named))
        services.effects = declared_by(self._family())
        self._worker = None if slots is None else self._make_worker(slots)
        redis = redis or os.environ.get("KAOPU_REDIS")
        self.hot = Hot(redis) if redis else None
        self.cache = services.cache = Cache(self.hot, database.identity) if redis else Cache()
        self.replica = Replica(database, replica or os.environ.get("KAOPU_REPLICA"))
        self._grace = grace
        self._eraser = Eraser(self._drivers)
        self._tickers: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> Self:
        await self.database.open()
        self._trace()
        services = self._drivers.services
        self._drivers.open = True
        services.stragglers.open()
        self.repeat("Renewing leases", self._drivers.keep)
        if self.hot:
            fallback = services.fallback
            self.repeat(
                "Sharing breakers", partial(share_breakers, self.hot, fallback, self._family(), self.clock)
            )
        try:
            with suppress(StoreError):  # each chat tries again before it decides anything
                await services.restores.notice()
            self.repeat("Looking for a restore", services.restores.notice)
            # Nobody may be served what an erasure has yet to delete. If one fails, the next try logs it.
            with suppress(Exception):
                await self._eraser.finish_open()
            self.repeat("Erasing", self._eraser.finish_open)
            await services.stragglers.take_over()
            self.repeat("Taking over threads", services.stragglers.take_over)
            if self.database.concurrent and not self._worker:
                await self._drivers.find_workers()
                self.repeat("Looking for workers", self._drivers.find_workers)
                self.repeat("Waiting for workers", self._drivers.watch)
            self.repeat("Resuming work", self._drivers.sweep)
            await self._library.prepare(self._family())
            if self._worker:
                await self._worker.start()
                self.repeat("Offering to work", self._worker.attend)
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            if self._worker:
                await self._worker.stop()
            stragglers = self._drivers.services.stragglers
            await asyncio.gather(self._drivers.close(self._grace), stragglers.close(self._grace))
        finally:
            await self._stop_ticking()
            for agent in self._family():
                for model in (*agent.models, agent.background_model):
                    if close := getattr(model, "aclose", None):
                        await close()
            if self.hot:
                await self.hot.close()
            await self.replica.close()
            await self.database.close()

    async def abort(self, error: BaseException | None = None) -> None:
        """Stop as a killed process would: nothing more is written, and leases are left to run out."""
        self._drivers.open = False
        stragglers = self._drivers.services.stragglers
        await asyncio.gather(self._stop_ticking(), stragglers.abort(), self._drivers.abort(error))
        self._drivers.disown()
        if self._worker:
            await self._worker.stop()

    def chat(self, id: str | None = None, *, user: str, agent: str | None = None) -> Chat:
        """A chat of this user's, new or not. Using another user's raises `NotOwner`."""
        name = next(iter(self.agents)) if agent is None else agent
        chosen = self._agent(name)
        chat_id = secrets.token_hex(8) if id is None else check_name(id, "chat id")
        return Chat(self._drivers, chosen, Address(chat_id, check_name(user, "user id"), name))

    def memory(self, user: str, *, agent: str | None = None) -> UserMemory:
        """All that is remembered of this user, where what you add is for every agent; or only one `agent`'s."""
        others = () if agent is None else self._agent(agent).recalls_from
        return self._library.memories.of(check_name(user, "user id"), agent, others)

    async def erase(self, *, user: str) -> bool:
        """Delete the user's chats, memory and all that was derived from them, from the files too.

        False means that only the record of an effect in doubt is left, which goes by itself once it is settled.
        Money records are kept under a pseudonym, which `deps.erase(user, pseudonym)` is told.
        """
        return await self._eraser.erase(check_name(user, "user id"))

    async def erasures(self) -> list[Tombstone]:
        """Every erasure so far, with no user's id. Keep the list apart from the backups, for `erase_again`."""
        return await self.database.read(tombstones.listed)

    async def erase_again(self, erasures: Iterable[Tombstone]) -> int:
        """After restoring a backup, erase those of these users whom it brought back. Gives their number."""
        return await self._eraser.erase_again(erasures)

    def follow(self, name: str, project: Callable[[Connection, Record], object]) -> Follower:
        """From now until the runtime stops, feed each event once, in order, to `project(db, record)`."""
        if inspect.iscoroutinefunction(project):
            raise ConfigError(f"The projection {name!r} runs inside a transaction, so it cannot be async.")
        return self.follow_batches(name, lambda db, records: [project(db, record) for record in records])

    def follow_batches(
        self,
        name: str,
        project: Callable[[Connection, list[Record]], object],
        *,
        only: Collection[type[ev.Event]] = (),
    ) -> Follower:
        """As `follow`, for a projection that writes many rows at once, or wants `only` some kinds of event."""
        follower = Follower(self.database, check_name(name, "projection name"), project, only)
        self.repeat(f"The projection {name!r}", follower.catch_up)
        return follower

    def subscribe(self, subscriber: Subscriber) -> None:
        """Show `subscriber(commit, state)` each step that this process commits. It must be quick, and only look."""
        self._drivers.services.subscribers.append(subscriber)

    @property
    def running(self) -> bool:
        return self._drivers.open

    @property
    def has_workers(self) -> bool:
        """Whether any worker is at work on this store."""
        return bool(self._worker or self._drivers.services.attended)

    async def find_chat(self, id: str, *, user: str) -> Chat:
        """A chat that exists, whichever agent it is with. Another user's is `NotFound`, as a missing one is."""
        stream = await self.journal.find(check_name(id, "chat id"))
        if not stream or stream.owner != user:
            raise NotFound(f"This user has no chat {id!r}.")
        return self.chat(id, user=user, agent=stream.agent)

    async def find_form(self, form: str, *, user: str) -> Chat:
        """The chat in which this user was shown a form."""
        key = check_name(form, "form id").rpartition("-")[0]
        case = await self.database.read(partial(effects.find, key=key))
        if not case or case.owner != user:
            raise NotFound(f"This user has no form {form!r}.")
        return await self.find_chat(case.chat, user=user)

    def _agent(self, name: str) -> Agent:
        if name not in self.agents:
            raise NotFound(f"There is no agent {name!r}. There is: {', '.join(self.agents)}.")
        return self.agents[name]

    def _make_worker(self, slots: int) -> Worker:
        if not self.database.concurrent:
            raise ConfigError("Workers need PostgreSQL: set KAOPU_STORE to postgresql://user@host/name.")
        if slots < 1:
            raise ConfigError(f"A worker needs at least one slot, not {slots}.")
        require("procrastinate", "postgres")
        from kaopu.runtime.worker import Worker

        self._drivers.sweeping = False
        return Worker(self._drivers, slots)

    def _trace(self) -> None:
        """Make spans if a tracer provider is set. Whoever has set one has imported its module."""
        if "opentelemetry.trace" in sys.modules:
            from kaopu.runtime.spans import Spans, is_tracing

            if is_tracing() and not any(isinstance(s, Spans) for s in self._drivers.services.subscribers):
                self.subscribe(Spans())

    def _family(self) -> set[Agent]:
        return {member for agent in self.agents.values() for member in agent.family()}

    def repeat(self, what: str, work: Callable[[], Awaitable[object]]) -> None:
        """Await `work()` a few times a second until the runtime stops. `what` names it in the log if it fails."""

        async def forever() -> None:
            pause = TICK
            while True:
                try:
                    await work()
                    pause = TICK
                except Exception as error:
                    if pause == TICK:
                        log.error("%s failed, and will be tried again: %s", what, error)
                    pause = 4 * TICK
                await asyncio.sleep(pause)

        self._tickers.append(asyncio.create_task(forever()))

    async def _stop_ticking(self) -> None:
        tickers, self._tickers = self._tickers, []
        await end(*tickers)

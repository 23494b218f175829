"""What a server's requests share."""

from __future__ import annotations

import asyncio
import contextvars
import math
from collections.abc import Awaitable, Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi import APIRouter, Request

from kaopu.core.errors import ConfigError
from kaopu.core.outcomes import Outcome
from kaopu.runtime.chat import Chat
from kaopu.runtime.follow import Follower
from kaopu.runtime.runtime import Runtime
from kaopu.runtime.tickets import Ticket
from kaopu.server import inspection, runs
from kaopu.server.callers import Authenticate, Caller, Keys
from kaopu.server.feeds import Feeds, reply_to
from kaopu.server.folds import Folds
from kaopu.server.idempotency import Idempotency
from kaopu.server.limits import FILES, FILES_PER_USER, Limits, Rate, Seats, Turns, counted
from kaopu.server.metrics import Metrics
from kaopu.server.problems import stopping
from kaopu.server.tasks import Tasks
from kaopu.server.transcripts import Transcripts
from kaopu.store import revocations
from kaopu.store.served import sweep

if TYPE_CHECKING:
    from kaopu.server.visit import Visiting

SWEEP = 60.0
CATCH_UP = 2.0  # seconds that a list waits for its projection, which has a backlog on an old journal


@dataclass(frozen=True)
class App:
    """Routes and pages of an agent's own. They are served behind the same gate as the rest.

    Args:
        name: The agent's name.
        router: Routes with their full paths. They come before the built-in ones, so one may replace
            `/api/agents/NAME/run`. Those under `/api/console/` are for operators.
        pages: A folder of static files, served to anyone at `/apps/NAME/`.
        console: A module among the `pages` that adds views to the console.
        max_body: The limit in bytes for `/api/agents/NAME/…`, if it takes uploads.
        present: Turns an outcome into a task's `result`, or gives None for the usual reply.
        start: Given the running runtime, begins the app's background work, as with `runtime.repeat`.
        guard: Awaited before every route that needs credentials, the built-in ones too, with the visit and the
            request. It raises `Problem` to refuse the request.
    """

    name: str
    router: APIRouter | None = None
    pages: Path | None = None
    max_body: int | None = None
    present: Callable[[Outcome], Any] | None = None
    start: Callable[[Runtime], object] | None = None
    console: str | None = None
    guard: Callable[[Visiting, Request], Awaitable[None]] | None = None


class Service:
    def __init__(
        self,
        runtime: Runtime,
        authenticate: Authenticate,
        apps: Iterable[App],
        limits: Limits,
        *,
        takes_work: bool = True,
    ) -> None:
        """A worker's service only reports on it, and leaves the background work to the servers."""
        self._takes_work = takes_work
        self.runtime, self.authenticate, self.limits = runtime, authenticate, limits
        self.keys = authenticate if isinstance(authenticate, Keys) else None
        self.apps = {app.name: app for app in apps}
        if unknown := self.apps.keys() - runtime.agents.keys():
            raise ConfigError(
                f"An app is named after its agent, and the runtime has no agent {min(unknown)!r}."
            )
        self.rate = Rate("kaopu:rates", limits.burst, limits.rate, runtime.clock)
        self.byte_rate = Rate("kaopu:byte-rates", limits.burst_bytes, limits.rate_bytes, runtime.clock)
        self.requests = Seats(limits.max_open, limits.max_open_per_user)
        self.runs = Seats(limits.max_open, limits.max_open_per_user)
        self.bodies = Seats(limits.max_bytes, limits.max_bytes_per_user)
        self.texts = Seats(limits.max_bytes, limits.max_text_per_user)
        self.files, self.file_turns = Seats(FILES, FILES_PER_USER), Turns()
        self.idempotency = Idempotency(runtime.database, runtime.clock, limits.keep_seconds)
        self.tasks = Tasks(runtime, limits.keep_seconds, self._present)
        self.feeds = Feeds(runtime.clock, runtime.hot)
        self.transcripts = Transcripts(runtime)
        self.inspections = Folds(runtime, inspection.Inspection, inspection.MAX_KEPT)
        self.metrics = Metrics(lambda: self.requests.taken, lambda: self.runs.taken)
        self.metrics.open_limit.set(limits.max_open)
        runtime.subscribe(self.metrics.committed)
        self.draining = False
        self._lists: Follower | None = None
        self._swept = -math.inf

    def start(self) -> None:
        """Begin the background work, which ends with the runtime. A mounted app is told of no start-up."""
        if self.draining or not self.runtime.running:
            raise stopping()
        if self._takes_work and not self._lists:
            contextvars.Context().run(self._start)  # not as part of the request that came first

    def drain(self) -> bool:
        """Refuse new requests. True while any request or run is left."""
        self.draining = True
        return bool(self.runs.taken or self.requests.taken)

    def reset(self) -> None:
        """Be ready to start again, now that the runtime has stopped."""
        self._lists, self.draining = None, False

    async def admit(
        self, user: str, submit: Callable[[], Awaitable[Ticket]], *, text: int = 0, images: int = 0
    ) -> Ticket:
        """Hand in an input of these sizes, if there is room for it. The run holds that room until its outcome."""
        with ExitStack() as seats:
            seats.callback(self.runs.take(user))
            seats.callback(self.texts.take(user, counted(text)))
            seats.callback(self.bodies.take(user, counted(images)))
            ticket = await submit()
            held = seats.pop_all()

        def ended(outcome: asyncio.Future[Any]) -> None:
            held.close()
            if not outcome.cancelled():
                outcome.exception()  # its caller may have gone

        ticket.outcome.add_done_callback(ended)
        return ticket

    async def is_revoked(self, caller: Caller) -> bool:
        """The store is asked each time, so a revocation holds on every server at once."""
        return (token := caller.token) is not None and await self.runtime.database.read(
            lambda db: revocations.is_revoked(db, token.id, caller.kind, caller.name, token.made_at)
        )

    async def revoke(self, caller: Caller) -> None:
        """Revoke the token that `caller` came from; or if it came from none, all of that user's or operator's."""
        if token := caller.token:
            work = partial(revocations.revoke_one, token_id=token.id, expires_at=token.expires_at)
        else:
            work = partial(revocations.revoke_all, kind=caller.kind, name=caller.name)
        await self.runtime.database.write(work, scope=caller.name)

    async def catch_up(self) -> None:
        """Make the lists show what has just happened."""
        assert self._lists
        with suppress(TimeoutError):
            await asyncio.wait_for(self._lists.catch_up(), CATCH_UP)

    def _start(self) -> None:
        self._lists = self.runtime.follow_batches("kaopu.server", runs.project, only=runs.EVENTS)
        self.runtime.repeat("Holding idempotency keys", self.idempotency.renew)
        self.runtime.repeat("Clearing old tasks", self._sweep)
        if hot := self.runtime.hot:
            self.runtime.repeat("Sharing rate limits", lambda: self.rate.share(hot))
            self.runtime.repeat("Sharing limits on bytes", lambda: self.byte_rate.share(hot))
        for app in self.apps.values():
            if app.start:
                app.start(self.runtime)

    async def _sweep(self) -> None:
        self.feeds.prune()
        self.transcripts.prune()
        self.inspections.prune()
        if (now := self.runtime.clock.now()) >= self._swept + SWEEP:
            self.rate.prune()
            self.byte_rate.prune()
            await self.tasks.adopt_orphans()
            more = not self.runtime.has_workers  # one of which does it for all
            while more:
                more = await self.runtime.database.write(lambda db: sweep(db, now), scope="sweep")
            self._swept = now

    async def _present(self, chat: Chat, outcome: Outcome) -> Any:
        app = self.apps.get(chat.agent)
        own = app.present(outcome) if app and app.present else None
        return await reply_to(chat, outcome) if own is None else own

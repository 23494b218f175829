"""Server-sent events: what a run says on its way, kept so that a dropped connection can pick it up.

A feed is a convenience in one process's memory. The outcome comes from the journal, so a client whose feed is
gone is told to discard its partial text, and still gets the outcome.
"""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any

from starlette.responses import StreamingResponse

from kaopu.core.clock import Clock
from kaopu.core.outcomes import Outcome
from kaopu.core.stream import Progress, Retracted
from kaopu.core.values import dumps
from kaopu.core.weight import Recent, weigh
from kaopu.runtime.chat import Chat
from kaopu.runtime.tickets import Listener, Ticket
from kaopu.server.problems import problem_of
from kaopu.server.relay import Relay
from kaopu.server.shapes import Reply
from kaopu.store.hot import Hot

Submit = Callable[[Listener], Awaitable[Ticket]]

HEARTBEAT = 15.0  # proxies drop a connection that is silent for long
LINGER = 60.0  # seconds for which an ended feed is kept
MAX_ENDED, ENDED_BYTES = 1000, 30_000_000


class EventStream(StreamingResponse):
    media_type = "text/event-stream"

    def __init__(self, content: AsyncIterator[str], status_code: int = 200) -> None:
        super().__init__(content, status_code, {"X-Accel-Buffering": "no"})


class Feed:
    ticket: Ticket

    def __init__(self, chat: Chat) -> None:
        self.chat = chat
        self.name = secrets.token_hex(4)
        self.items: list[Progress] = []
        self.heard = self.relayed = False  # whether the items are from a run here, or another server's
        self._readers: set[asyncio.Event] = set()

    def hear(self, progress: Progress) -> None:
        if self.relayed:  # that server has died, and its run goes on here
            self.name, self.relayed = secrets.token_hex(4), False
            self.items.append(Retracted())
        self.heard = True
        self.items.append(progress)
        self.wake()

    def wake(self, _: object = None) -> None:
        for reader in self._readers:
            reader.set()

    async def read(self, position: int = 0) -> AsyncIterator[Sequence[Progress]]:
        """All that is new, each time there is some, until the outcome is ready; and nothing, as a heartbeat."""
        self._readers.add(news := asyncio.Event())
        try:
            while position < len(self.items) or not self.ticket.outcome.done():
                if position >= len(self.items):
                    news.clear()
                    timer = asyncio.get_running_loop().call_later(HEARTBEAT, news.set)
                    try:
                        await news.wait()
                    finally:
                        timer.cancel()
                batch = self.items[position:]
                position += len(batch)
                if batch or not self.ticket.outcome.done():
                    yield batch
        finally:
            self._readers.discard(news)

    async def events(self, last_id: str | None) -> AsyncIterator[str]:
        name, _, count = (last_id or "").partition("-")
        resumed = name == self.name and count.isascii() and count.isdecimal() and len(count) < 10
        resumed = resumed and not (self.relayed and int(count) > len(self.items))  # the copy is behind
        position = min(int(count), len(self.items)) if resumed else 0
        if not resumed:
            yield _event("accepted", {"chat_id": self.chat.id, "input": self.ticket.id}, f"{self.name}-0")
        async for batch in self.read(position):
            numbered = enumerate(batch, position + 1)
            texts = [_event(type(item).__name__.lower(), item, f"{self.name}-{n}") for n, item in numbered]
            position += len(batch)
            yield "".join(texts) or ": waiting\n\n"
        try:
            reply = await reply_to(self.chat, self.ticket.outcome.result())
        except Exception as error:
            yield _event("problem", problem_of(error).document, f"{self.name}-{position}")
        else:
            yield _event("outcome", reply, END)


END = "end"  # the outcome's event id


class Feeds:
    def __init__(self, clock: Clock, hot: Hot | None = None) -> None:
        self._clock, self._relay = clock, Relay(hot) if hot else None
        self._live: dict[object, Feed] = {}
        self._ended: Recent[object, tuple[Feed, float]] = Recent(MAX_ENDED, ENDED_BYTES)

    async def open(self, chat: Chat, submit: Submit) -> Feed:
        """The feed of the input that `submit` hands in: a new one, unless that input already has one."""
        feed = Feed(chat)
        ticket = feed.ticket = await submit(feed.hear)
        key = ticket.stream, ticket.id
        if earlier := self._live.get(key) or (self._ended.get(key) or (None, 0))[0]:
            # An ended feed stands only while its outcome is still the latest.
            if not earlier.ticket.outcome.done() or _outcome(earlier.ticket) == _outcome(ticket):
                ticket.outcome.cancel()
                return earlier
            self._ended.pop(key)
        self._live[key] = feed

        def ended(_: object) -> None:
            feed.wake()
            if self._live.get(key) is feed:
                del self._live[key]
                self._ended.put(key, (feed, self._clock.now()), weigh((feed.items, _outcome(ticket))))

        ticket.outcome.add_done_callback(ended)
        if self._relay:
            await self._relay.join(feed)
        return feed

    def prune(self) -> None:
        old = self._clock.now() - LINGER
        for key, (_, ended_at) in self._ended.items():
            if ended_at > old:
                break
            self._ended.pop(key)


async def reply_to(chat: Chat, outcome: Outcome | None) -> Reply:
    assert outcome
    return Reply.of(outcome, chat.id, await chat.schema(outcome.id) if outcome.kind == "confirm" else None)


def _outcome(ticket: Ticket) -> object:
    """Something equal to nothing else, if there is none."""
    future = ticket.outcome
    return (
        future.result() if future.done() and not future.cancelled() and not future.exception() else object()
    )


def _event(name: str, data: Any, event_id: str) -> str:
    return f"id: {event_id}\nevent: {name}\ndata: {dumps(data)}\n\n"

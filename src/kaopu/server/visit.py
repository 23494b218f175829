"""One request, as a route sees it."""

from __future__ import annotations

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from typing import Annotated, cast

from fastapi import Depends, Request

from kaopu.core.messages import ToolCall
from kaopu.core.outcomes import Outcome
from kaopu.core.values import dumps
from kaopu.runtime.chat import Chat, FormAnswer
from kaopu.runtime.tickets import Listener, Ticket
from kaopu.server.callers import Caller
from kaopu.server.limits import counted
from kaopu.server.problems import Problem
from kaopu.server.service import Service
from kaopu.server.shapes import TaskAccepted

SCOPE_KEY = "kaopu.visit"


class Visiting:
    """A route gets it by declaring a parameter of the type `Visit`.

    `seed` is random, but the same for each attempt with one `Idempotency-Key`. `owner` is the user with whom
    the stored reply is erased; None keeps the reply from being stored.
    """

    def __init__(self, service: Service, caller: Caller) -> None:
        self.service, self.runtime, self.caller = service, service.runtime, caller
        self.seed = secrets.token_hex(16)
        self.owner: str | None = ""
        self._charged = ""
        self._owed = 0  # bytes that came before a back end had named its user

    def user(self, named: str | None = None) -> str:
        """The user whom the request is for, given the `user_id` that it names. Take a user from nowhere else."""
        caller = self.caller
        if caller.kind == "operator" or (caller.kind == "user" and named not in (None, caller.name)):
            raise Problem(403, "forbidden", "These credentials cannot act for that user.")
        user = caller.name if caller.kind == "user" else named or self._charged  # as the gate found it named
        if not user:
            raise Problem(422, "invalid", "A back end must name the user_id.")
        if user != self._charged:
            self.service.rate.spend(user)
            self.owner = self._charged = user
            self.charge(0)
        return user

    def charge(self, size: int) -> None:
        """Count bytes against the user's rate: now, or as soon as the user is known."""
        self._owed += counted(size)
        if self._owed and self._charged:
            owed, self._owed = self._owed, 0
            self.service.byte_rate.spend(self._charged, owed)

    @asynccontextmanager
    async def reading(self, busy: Problem | None = None) -> AsyncIterator[None]:
        """The user's turn to have an upload read. One more of theirs may wait; the next gets 429, or `busy`."""
        user = self.user()
        with ExitStack() as seat:
            try:
                seat.callback(self.service.files.take(user))
            except Problem as refusal:
                raise busy or refusal from None
            async with self.service.file_turns.of(user):
                yield

    def chat(self, agent: str, user_id: str | None = None, chat_id: str | None = None) -> Chat:
        """The user's chat with this id, or else a new one."""
        if chat_id and chat_id.endswith("/stream"):
            raise Problem(422, "invalid", "A chat's id cannot end in /stream, which is a route's.")
        return self.runtime.chat(chat_id or self.seed[:16], user=self.user(user_id), agent=agent)

    async def submit(
        self,
        chat: Chat,
        text: str | ToolCall,
        *,
        id: str | None = None,
        images: Iterable[str] = (),
        hear: Listener | None = None,
    ) -> Ticket:
        """As `chat.submit`, within the server's limits, and once for each `Idempotency-Key`."""
        images = list(images)
        # A model's server fetches a URL from inside its own network.
        if self.caller.kind == "user" and not all(url.startswith("data:") for url in images):
            raise Problem(422, "invalid", "Send each image as a data:image/ URL.")
        words = text.arguments if isinstance(text, ToolCall) else text
        submit = partial(chat.submit, text, id=id or self.seed, images=images, hear=hear)
        return await self._add(chat, submit, len(words), sum(map(len, images)))

    async def answer(
        self, chat: Chat, form: str, answer: FormAnswer, *, hear: Listener | None = None
    ) -> Ticket:
        """As `chat.submit_form`, within the server's limits. A full chat's forms can be approved and rejected."""
        submit = partial(chat.submit_form, form, answer, hear=hear)
        if isinstance(answer, str):
            return await self.service.admit(chat.user, submit)
        return await self._add(chat, submit, len(dumps(answer)), 0)

    async def run(
        self, chat: Chat, text: str | ToolCall, *, id: str | None = None, images: Iterable[str] = ()
    ) -> Outcome:
        """Send the message, and wait for its outcome."""
        return cast("Outcome", await (await self.submit(chat, text, id=id, images=images)).outcome)

    async def start(
        self, chat: Chat, text: str | ToolCall, *, id: str | None = None, images: Iterable[str] = ()
    ) -> TaskAccepted:
        """Send the message as a task. Both are durable when this returns."""
        ticket = await self.submit(chat, text, id=id, images=images)
        return TaskAccepted(task_id=await self.service.tasks.add(chat, ticket), chat_id=chat.id)

    async def _add(
        self, chat: Chat, submit: Callable[[], Awaitable[Ticket]], text: int, images: int
    ) -> Ticket:
        async def unless_full() -> Ticket:
            # Loading the chat first costs a read, which is spent only on an input that adds much to it.
            if await chat.size(load=bool(counted(text + images))) >= self.service.limits.max_chat:
                raise Problem(413, "chat_full", "This chat is full. Start a new one.")
            return await submit()

        return await self.service.admit(chat.user, unless_full, text=text, images=images)


async def _current(request: Request) -> Visiting:
    return cast("Visiting", request.scope[SCOPE_KEY])


Visit = Annotated[Visiting, Depends(_current)]

"""A user's handle on one chat."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import AsyncIterator, Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, cast

from kaopu.core import events as ev
from kaopu.core.errors import InputError, NotFound
from kaopu.core.fold import fold
from kaopu.core.messages import Image, ToolCall
from kaopu.core.outcomes import Answer, Confirm, Outcome, Question
from kaopu.core.state import ChatState, Effect
from kaopu.core.stream import Progress
from kaopu.core.values import MAX_MESSAGE_BYTES, check_name, clean, digest, dumps, loads, plain
from kaopu.runtime import direct
from kaopu.runtime.agent import Agent
from kaopu.runtime.drivers import Drivers
from kaopu.runtime.replay import Step, replay
from kaopu.runtime.tickets import Listener, Ticket, hand_in
from kaopu.runtime.verify import Difference, verify
from kaopu.store.journal import Address

MAX_IMAGE_BYTES = 30_000_000

FormAnswer = Literal["approve", "reject"] | Mapping[str, Any]


class Chat:
    """Get one from `runtime.chat`. It holds nothing itself, so any process may open the same chat.

    A run does not depend on its caller: giving up on `send`, or dying, does not stop it. `cancel` does.
    """

    def __init__(self, drivers: Drivers, agent: Agent, address: Address) -> None:
        self._drivers, self._agent, self._address = drivers, agent, address
        self.id, self.user = address.chat, address.owner
        self.agent = address.agent

    async def send(
        self, text: str | ToolCall, *, id: str | None = None, images: Iterable[Image | str] = ()
    ) -> Outcome:
        """Say something, and wait for the outcome. The same `id` again gives that run's latest outcome.

        A `Call` in place of the text runs that tool, workflow or command, with no route or model in between.
        Its result is the answer's `output`, as JSON.
        """
        if isinstance(text, ToolCall):
            return cast("Outcome", await self._drivers.offer(self._address, self._call(text, id)))
        return await self._outcome(_message(text, id, images))

    async def stream(
        self, text: str, *, id: str | None = None, images: Iterable[Image | str] = ()
    ) -> AsyncIterator[Progress | Outcome]:
        """As `send`, but yields `Delta`, `Retracted` and `Calling` on the way, and the outcome last."""
        message = _message(text, id, images)
        heard: asyncio.Queue[Progress | None] = asyncio.Queue()
        outcome = self._drivers.offer(self._address, message)
        outcome.add_done_callback(lambda _: heard.put_nowait(None))
        listeners = self._drivers.session(self._address).listeners
        listeners[heard.put_nowait] = message.id
        try:
            while progress := await heard.get():
                yield progress
            yield self._typed(await outcome)
        finally:
            del listeners[heard.put_nowait]
            outcome.cancel()

    async def answer(self, question: str, text: str) -> Outcome:
        """Answer one question by its id, when several are open. `send` answers the one last asked."""
        message = replace(_message(text, None, ()), id=f"answer:{question}", question=question)
        state = await self._drivers.current(self._address)
        if message.id not in state.inputs and not state.asker(question):
            raise NotFound(f"No question {question!r} is open in this chat.")
        return await self._outcome(message)

    async def approve(self, form: str) -> Outcome:
        """Record the user's consent to exactly what this form showed, and give the next outcome."""
        return await self._outcome(await self._form_input(form, "approve"))

    async def reject(self, form: str) -> Outcome:
        """Refuse the form's effect. This works until it is sent, even after an approval."""
        return await self._outcome(await self._form_input(form, "reject"))

    async def amend(self, form: str, changes: Mapping[str, Any] | None = None, /, **named: Any) -> Outcome:
        """Change values on a form. That voids it; the outcome is a new form, unless `check` objects."""
        return await self._outcome(await self._form_input(form, {**(changes or {}), **named}))

    async def schema(self, form: str) -> Mapping[str, Any]:
        """The JSON Schema of the values that `amend` takes for this form."""
        tool = self._agent.tool_for((await self._effect(form)).call)
        return tool.parameters.schema if tool else {}

    async def submit(
        self,
        text: str | ToolCall,
        *,
        id: str | None = None,
        images: Iterable[Image | str] = (),
        hear: Listener | None = None,
    ) -> Ticket:
        """As `send`, but returns as soon as the message is durable. `hear` gets what `stream` would yield."""
        message = self._call(text, id) if isinstance(text, ToolCall) else _message(text, id, images)
        return await hand_in(self._drivers.driver(self._address), message, hear)

    async def submit_form(self, form: str, answer: FormAnswer, *, hear: Listener | None = None) -> Ticket:
        """As `submit`, for "approve", "reject", or the changes to `amend` the form with."""
        event = await self._form_input(form, answer)
        return await hand_in(self._drivers.driver(self._address), event, hear)

    async def rejoin(self, ticket: str, *, hear: Listener | None = None) -> Ticket:
        """Wait again for an input that was submitted earlier, by its ticket's id."""
        if ticket not in (await self._drivers.current(self._address)).inputs:
            raise NotFound(f"This chat has no input {ticket[:100]!r}.")
        return await hand_in(self._drivers.driver(self._address), ev.Input(ticket), hear)

    async def cancel(self) -> Outcome | None:
        """Stop the running turn, queued messages and open forms. None if there was nothing to stop.

        An effect that has left cannot be called back: the outcome is then `Unsettled`.
        """
        return await self._drivers.offer(self._address, ev.CancelRequested(f"cancel:{secrets.token_hex(8)}"))

    async def waiting(self) -> list[Confirm | Question]:
        """The forms and questions that the user can still answer, oldest first."""
        return (await self._drivers.current(self._address)).waiting

    async def size(self, *, load: bool = True) -> int:
        """About how many bytes the chat takes in memory. Without `load`, it is 0 if this process holds none."""
        if load:
            await self._drivers.current(self._address)
        return self._drivers.size(self._address)

    async def state(self) -> ChatState:
        """The fold of the journal as it is now."""
        return fold(await self.journal())

    async def journal(self) -> list[ev.Entry]:
        """Every event of the chat, in order."""
        return (await self._drivers.services.journal.read(self._address))[1]

    async def replay(self) -> list[Step]:
        """The chat's steps, from the journal alone: no model and no tool is called."""
        return replay(await self.journal())

    async def verify(self) -> Difference | None:
        """The first point at which today's agent would not do what was recorded, if there is one."""
        return await verify(await self.journal(), self._drivers.new_session(self._address))

    def _call(self, call: ToolCall, message_id: str | None) -> ev.UserSaid:
        if not (tool := self._agent.tools.get(call.name)):
            raise NotFound(f"The agent {self.agent} has no tool or command {call.name[:100]!r}.")
        tool.parameters.validate(loads(call.arguments))
        return direct.marked(_message(direct.text_of(call), message_id, ()))

    async def _effect(self, form: str) -> Effect:
        if not isinstance(form, str):
            raise InputError("Give the form's id, as in chat.approve(form.id).")
        effect = (await self._drivers.current(self._address)).effect_of(form)
        if not effect:
            raise NotFound(f"This chat has no form {form[:100]!r}.")
        return effect

    async def _form_input(self, form: str, answer: FormAnswer) -> ev.Input:
        effect = await self._effect(form)
        if answer == "approve":
            return ev.FormApproved(f"approve:{form}", form, self.user)
        if answer == "reject":
            return ev.FormRejected(f"reject:{form}", form)
        edits = plain(answer)
        if not edits or not isinstance(edits, dict) or len(dumps(edits).encode()) > MAX_MESSAGE_BYTES:
            raise InputError("Name at least one field to change, in at most 1 MB.")
        if effect.check and (tool := self._agent.tool_for(effect.call)):
            tool.parameters.validate(effect.check.arguments | edits)
        return ev.FormAmended(f"amend:{form}:{digest(edits)}", form, edits)

    async def _outcome(self, event: ev.Input) -> Outcome:
        return self._typed(await self._drivers.offer(self._address, event))

    def _typed(self, outcome: Outcome | None) -> Outcome:
        assert outcome
        if isinstance(outcome, Answer) and self._agent.output and outcome.output is not None:
            return replace(outcome, output=self._agent.output.validate_json(dumps(outcome.output)))
        return outcome


def _message(text: str, message_id: str | None, images: Iterable[Image | str]) -> ev.UserSaid:
    if not isinstance(text, str):
        raise InputError(f"A message is text, not {type(text).__name__}.")
    if len(text) > MAX_MESSAGE_BYTES or len(text.encode(errors="replace")) > MAX_MESSAGE_BYTES:
        raise InputError("The message is over 1 MB. Shorten it, or send it in parts.")
    pictures = tuple(image if isinstance(image, Image) else Image(image) for image in images)
    if not all(str(image.url).startswith(("https://", "http://", "data:image/")) for image in pictures):
        raise InputError("Give each image as an https: or data:image/ URL.")
    if sum(len(image.url) for image in pictures) > MAX_IMAGE_BYTES:
        raise InputError("The images are over 30 MB together. Send smaller or fewer ones.")
    if not text.strip() and not pictures:
        raise InputError("The message is empty.")
    trace = secrets.token_hex(16)
    # The prefix keeps a caller's ids apart from those of approvals and answers.
    name = trace if message_id is None else check_name(message_id, "message id")
    return ev.UserSaid(f"say:{name}", clean(text), trace, pictures)

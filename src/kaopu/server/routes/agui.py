"""AG-UI 1.0. A thread is a chat, and a confirmation form is an interrupt.

The journal is the record, so of the messages that a client sends only the last counts, and its tools, state and
context are not read.
"""

from __future__ import annotations

import secrets
from collections.abc import AsyncIterator, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial

from ag_ui import core as ui
from ag_ui.encoder import EventEncoder
from fastapi import APIRouter

from kaopu.core.errors import InputError
from kaopu.core.outcomes import Confirm, Failed
from kaopu.core.stream import Calling, Delta, Progress
from kaopu.core.values import check_name
from kaopu.runtime.chat import Chat, FormAnswer
from kaopu.runtime.showing import with_values
from kaopu.runtime.tickets import Listener, Ticket
from kaopu.server.feeds import EventStream, Feed, Submit, reply_to
from kaopu.server.problems import problem_of
from kaopu.server.shapes import Name
from kaopu.server.visit import Visit, Visiting

router = APIRouter(tags=["agents"])

MAX_ANSWERS = 100


@router.post("/api/agents/{agent}/ag-ui", response_class=EventStream)
async def ag_ui(agent: str, body: ui.RunAgentInput, visit: Visit, user_id: Name | None = None) -> EventStream:
    """Run the last user message, or answer the interrupts in `resume`. Either is safe to repeat."""
    chat = visit.chat(agent, user_id, check_name(body.thread_id, "threadId"))
    if len(body.resume or ()) > MAX_ANSWERS:
        raise InputError(f"A run answers at most {MAX_ANSWERS} interrupts.")
    submits: list[Submit] = [
        partial(_answer, visit, chat, entry.interrupt_id, _form_answer(entry)) for entry in body.resume or ()
    ] or [partial(_say, visit, chat, _last_message(body))]
    feeds = [await visit.service.feeds.open(chat, submit) for submit in submits]
    return EventStream(_Run(body, chat).encoded(feeds))


def _last_message(body: ui.RunAgentInput) -> ui.UserMessage:
    for message in reversed(body.messages):
        if isinstance(message, ui.UserMessage):
            return message
    raise InputError("Send a user message, or answer an interrupt in `resume`.")


async def _say(visit: Visiting, chat: Chat, message: ui.UserMessage, hear: Listener) -> Ticket:
    texts, images = [], []
    for part in [ui.TextPart(text=message.content)] if isinstance(message.content, str) else message.content:
        match part:
            case ui.TextPart():
                texts.append(part.text)
            case ui.ImagePart(source=ui.UrlSource() as source):
                images.append(source.value)
            case ui.ImagePart(source=ui.DataSource() as data):
                images.append(f"data:{data.mime_type};base64,{data.value}")
            case _:
                raise InputError("A message holds text, and images given as data or as a URL.")
    return await visit.submit(chat, "\n".join(texts), id=message.id, images=images, hear=hear)


async def _answer(visit: Visiting, chat: Chat, form: str, answer: FormAnswer, hear: Listener) -> Ticket:
    return await visit.answer(chat, form, answer, hear=hear)


def _form_answer(entry: ui.ResumeEntry) -> FormAnswer:
    match entry.status, entry.payload:
        case ("cancelled", _) | (_, {"approved": False}):
            return "reject"
        case _, {"approved": True, "editedArgs": dict(changes)} if changes:
            return changes  # changed values are checked and shown again, never approved unseen
        case _, {"approved": True, **rest} if not any(rest.values()):
            return "approve"
    raise InputError(
        'Answer a confirmation with {"approved": true} or {"approved": false}, and any changes in "editedArgs".'
    )


class _Run:
    def __init__(self, body: ui.RunAgentInput, chat: Chat) -> None:
        self._body, self._chat = body, chat
        self._said: dict[str, str] = {}  # the text of each message so far
        self._open: str | None = None

    async def encoded(self, feeds: list[Feed]) -> AsyncIterator[str]:
        encode = EventEncoder().encode
        yield encode(ui.RunStartedEvent(thread_id=self._body.thread_id, run_id=self._body.run_id))
        try:
            for feed in feeds:
                async for batch in feed.read():
                    yield "".join(map(encode, self._progress(batch))) or ": waiting\n\n"
                outcome = feed.ticket.outcome.result()
                assert outcome
                yield "".join(map(encode, self._conclude(outcome.text)))
            if isinstance(outcome, Failed):
                yield encode(ui.RunErrorEvent(message=outcome.text, code=outcome.reason))
                return
            forms = [
                await self._interrupt(wait) for wait in await self._chat.waiting() if wait.kind == "confirm"
            ]
            ending = ui.RunFinishedEvent(
                thread_id=self._body.thread_id,
                run_id=self._body.run_id,
                result=(await reply_to(self._chat, outcome)).model_dump(mode="json"),
                outcome=ui.RunFinishedInterruptOutcome(interrupts=forms)
                if forms
                else ui.RunFinishedSuccessOutcome(),
            )
            yield encode(ending)
        except Exception as error:
            problem = problem_of(error).document
            yield encode(ui.RunErrorEvent(message=problem.detail, code=problem.code))

    def _progress(self, batch: Sequence[Progress]) -> Iterator[ui.BaseEvent]:
        for item in batch:
            if isinstance(item, Delta):
                yield from self._write(item.text)
            elif isinstance(item, Calling):
                yield from self._close()
                yield ui.StepStartedEvent(step_name=item.name)
                yield ui.StepFinishedEvent(step_name=item.name)
            else:
                yield from self._retract()

    def _conclude(self, text: str) -> Iterator[ui.BaseEvent]:
        """The outcome's text is the one that counts, whatever was streamed."""
        if not text.startswith(self._said.get(self._open or "", "")):
            yield from self._retract()
        yield from self._write(text[len(self._said.get(self._open or "", "")) :])
        yield from self._close()

    def _write(self, text: str) -> Iterator[ui.BaseEvent]:
        if not text:
            return
        if not self._open:
            self._open = secrets.token_hex(8)
            yield ui.TextMessageStartEvent(message_id=self._open, role="assistant")
        self._said[self._open] = self._said.get(self._open, "") + text
        yield ui.TextMessageContentEvent(message_id=self._open, delta=text)

    def _close(self) -> Iterator[ui.BaseEvent]:
        if self._open:
            yield ui.TextMessageEndEvent(message_id=self._open)
        self._open = None

    def _retract(self) -> Iterator[ui.BaseEvent]:
        """The protocol takes text back only by replacing all the messages."""
        if self._open:
            del self._said[self._open]
            yield from self._close()
            ours = [ui.AssistantMessage(id=name, content=text) for name, text in self._said.items()]
            yield ui.MessagesSnapshotEvent(messages=[*self._body.messages, *ours])

    async def _interrupt(self, form: Confirm) -> ui.Interrupt:
        shown = (await reply_to(self._chat, form)).form
        assert shown
        changes = {
            name: value for name, value in shown.parameters.items() if name not in ("required", "$defs")
        }
        return ui.Interrupt(
            id=form.id,
            reason="confirmation",
            message=with_values(form),
            response_schema={
                "type": "object",
                "properties": {"approved": {"type": "boolean"}, "editedArgs": changes},
                "required": ["approved"],
                "$defs": shown.parameters.get("$defs", {}),
            },
            expires_at=datetime.fromtimestamp(form.expires_at, UTC).isoformat(),
            metadata={"effect": form.effect, "fields": shown.model_dump(mode="json")["fields"]},
        )

"""Answering a confirmation form."""

from __future__ import annotations

from collections.abc import Awaitable
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request

from kaopu.core.errors import InputError
from kaopu.runtime.chat import FormAnswer as Answer
from kaopu.runtime.tickets import Listener, Ticket
from kaopu.server.feeds import EventStream, reply_to
from kaopu.server.shapes import FormAnswer, Name, Reply
from kaopu.server.visit import Visit, Visiting

router = APIRouter(
    prefix="/api/forms/{form_id}",
    tags=["forms"],
    responses={
        200: {
            "description": "The next outcome; or with `Accept: text/event-stream`, the events of `stream`.",
            "content": {EventStream.media_type: {}},
        }
    },
)

Given = Annotated[FormAnswer, Body(default_factory=FormAnswer)]


@router.post("/approve", response_model=Reply)
async def approve(form_id: Name, body: Given, visit: Visit, request: Request) -> Any:
    """Consent to exactly what the form showed. Repeating it is harmless."""
    if body.fields:
        raise InputError("An approval changes nothing. Amend the form, and approve the new one.")
    return await _answer(form_id, "approve", body, visit, request)


@router.post("/reject", response_model=Reply)
async def reject(form_id: Name, body: Given, visit: Visit, request: Request) -> Any:
    """Refuse the effect. This works until it is sent, even after an approval."""
    return await _answer(form_id, "reject", body, visit, request)


@router.post("/amend", response_model=Reply)
async def amend(form_id: Name, body: FormAnswer, visit: Visit, request: Request) -> Any:
    """Change values. That voids the form, and the outcome is a new one unless a rule objects."""
    return await _answer(form_id, body.fields or {}, body, visit, request)


async def _answer(
    form: str, answer: Answer, body: FormAnswer, visit: Visiting, request: Request
) -> Reply | EventStream:
    chat = await visit.runtime.find_form(form, user=visit.user(body.user_id))

    def submit(hear: Listener | None = None) -> Awaitable[Ticket]:
        return visit.answer(chat, form, answer, hear=hear)

    if EventStream.media_type in request.headers.get("accept", ""):
        feed = await visit.service.feeds.open(chat, submit)
        return EventStream(feed.events(request.headers.get("last-event-id")))
    return await reply_to(chat, await (await submit()).outcome)

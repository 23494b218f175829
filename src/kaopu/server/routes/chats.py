"""A user's chats: listing, reading, following and cancelling."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Body as FromBody, Query, Response

from kaopu.server.feeds import END, EventStream, reply_to
from kaopu.server.routes.agents import LastEventId
from kaopu.server.runs import page_of_chats
from kaopu.server.shapes import Body, Cancelled, ChatList, ChatSummary, Name, Transcript
from kaopu.server.visit import Visit

router = APIRouter(prefix="/api/chats", tags=["chats"])

Before = Annotated[int | None, Query(ge=1, lt=2**62, description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=500)]


@router.get("")
async def chats(
    visit: Visit,
    user_id: Name | None = None,
    agent: Name | None = None,
    before: Before = None,
    limit: Limit = 50,
) -> ChatList:
    """The most recently active first."""
    user = visit.user(user_id)
    await visit.service.catch_up()
    rows, more = await visit.runtime.database.read(lambda db: page_of_chats(db, user, agent, before, limit))
    return ChatList(items=[ChatSummary(chat_id=row.chat, **row._asdict()) for row in rows], next=more)


@router.get(
    "/{chat_id:path}/stream", response_class=EventStream, responses={204: {"description": "All was sent."}}
)
async def resume(
    chat_id: Name,
    input: Annotated[
        str, Query(max_length=300, description="From the `accepted` event, or a chat's `running`.")
    ],
    visit: Visit,
    user_id: Name | None = None,
    last_event_id: LastEventId = None,
) -> Response:
    """Follow a run again, from after `Last-Event-ID`. It works with `EventSource`, and after a restart."""
    chat = await visit.runtime.find_chat(chat_id, user=visit.user(user_id))
    if last_event_id == END:
        return Response(status_code=204)  # which stops an EventSource from reconnecting
    service = visit.service
    feed = await service.feeds.open(
        chat, lambda hear: service.admit(chat.user, lambda: chat.rejoin(input, hear=hear))
    )
    return EventStream(feed.events(last_event_id))


@router.post("/{chat_id:path}/cancel")
async def cancel(
    chat_id: Name, body: Annotated[Body, FromBody(default_factory=Body)], visit: Visit
) -> Cancelled:
    """Stop the running turn, queued messages and open forms. An effect that has left is not called back."""
    chat = await visit.runtime.find_chat(chat_id, user=visit.user(body.user_id))
    outcome = await chat.cancel()
    return Cancelled(reply=await reply_to(chat, outcome) if outcome else None)


@router.get("/{chat_id:path}")
async def transcript(
    chat_id: Name, visit: Visit, user_id: Name | None = None, before: Before = None, limit: Limit = 200
) -> Transcript:
    """The latest lines, oldest first, as the user saw them."""
    chat = await visit.runtime.find_chat(chat_id, user=visit.user(user_id))
    return await visit.service.transcripts.page(chat, before, limit)

"""Sending a message: in the request, as a task, or as a stream."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, Header

from kaopu.server.feeds import EventStream, reply_to
from kaopu.server.shapes import Message, Name, Reply, Task, TaskAccepted
from kaopu.server.visit import Visit

router = APIRouter(prefix="/api/agents/{agent}", tags=["agents"])

LastEventId = Annotated[str | None, Header(alias="Last-Event-ID")]


@router.post("/run")
async def run(agent: str, body: Message, visit: Visit) -> Reply:
    """Send a message, and wait for its outcome. The run goes on if the connection drops."""
    chat = visit.chat(agent, body.user_id, body.chat_id)
    return await reply_to(chat, await visit.run(chat, body.text, id=body.message_id, images=body.images))


@router.post("/run-async", status_code=202)
async def run_async(agent: str, body: Message, visit: Visit) -> TaskAccepted:
    """Send a message, and get a task as soon as the message is on disk."""
    chat = visit.chat(agent, body.user_id, body.chat_id)
    return await visit.start(chat, body.text, id=body.message_id, images=body.images)


@router.get("/task/{task_id}")
async def task(agent: str, task_id: Name, visit: Visit, user_id: Name | None = None) -> Task:
    """A task has succeeded if it reached any outcome but `failed`. A back end may read anyone's."""
    anyone = visit.caller.kind == "backend" and user_id is None
    return await visit.service.tasks.get(task_id, agent, None if anyone else visit.user(user_id))


@router.post("/stream", response_class=EventStream)
async def stream(agent: str, body: Message, visit: Visit, last_event_id: LastEventId = None) -> EventStream:
    """Send a message, and follow its run as server-sent events.

    `accepted {chat_id, input}` comes first, and means that any text so far is to be discarded. Then come
    `delta {text}`, `retracted` and `calling {name}`. Last is `outcome`, with what `run` answers, or `problem`.
    """
    chat = visit.chat(agent, body.user_id, body.chat_id)
    feed = await visit.service.feeds.open(
        chat, lambda hear: visit.submit(chat, body.text, id=body.message_id, images=body.images, hear=hear)
    )
    return EventStream(feed.events(last_event_id))

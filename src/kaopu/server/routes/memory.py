"""What is remembered of a user, for that user and for operators; and erasing a user."""

from __future__ import annotations

from typing import Annotated, Any

from fastapi import APIRouter, Body as FromBody, Depends, Query, Response
from pydantic import BaseModel, Field

from kaopu.core.memory import Memory
from kaopu.memory.user import Change, UserMemory
from kaopu.server.shapes import Body, Name
from kaopu.server.visit import Visit, Visiting

router = APIRouter(tags=["memory"])

Whose = Annotated[Name | None, Field(description="Only what this agent recalls or learns. By default, all.")]


class Addressed(Body):
    agent: Whose = None


Named = Annotated[Addressed, FromBody(default_factory=Addressed)]


class Memories(BaseModel):
    profile: list[Memory] = Field(description="What is believed, and the candidates that await confirmation.")
    episodes: list[Memory] = Field(description="The latest things said; or with `q`, those that it recalls.")


class MemoryHistory(BaseModel):
    versions: list[Memory] = Field(description="Every value that the item had or was offered, oldest first.")
    changes: list[Change]


class Believed(BaseModel):
    item: Memory | None = Field(description="The item's value now, if it has one.")


class Statement(Addressed):
    text: str
    key: Name | None = None


class Erasure(BaseModel):
    erased: bool = Field(
        description="False while the record of an unsettled effect is left. It goes by itself once that is settled."
    )


def _memory(visit: Visiting, user_id: str | None, agent: str | None = None) -> UserMemory:
    if visit.caller.kind == "operator":
        visit.owner = user_id
        return visit.runtime.memory(user_id or "", agent=agent)
    return visit.runtime.memory(visit.user(user_id), agent=agent)


async def _queried(visit: Visit, user_id: Name | None = None, agent: Whose = None) -> UserMemory:
    return _memory(visit, user_id, agent)


Queried = Annotated[UserMemory, Depends(_queried)]


@router.get("/api/memory")
@router.get("/api/console/memory", name="operator_memories")
async def memories(
    memory: Queried,
    q: Annotated[str, Query(max_length=1000)] = "",
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> Memories:
    found = await memory.recall(q, limit) if q.strip() else (await memory.episodes())[: -limit - 1 : -1]
    episodes = [item for item in found if item.type == "episode"]
    return Memories(profile=await memory.profile(candidates=True), episodes=episodes)


@router.post("/api/memory")
async def remember(body: Statement, visit: Visit) -> Memory:
    """State something. The item's `status` says whether it is believed."""
    memory = _memory(visit, body.user_id, body.agent)
    visit.owner = None  # a stored reply would outlive forgetting the item
    return await memory.remember(body.text, body.key)


@router.get("/api/memory/export")
async def export(memory: Queried) -> dict[str, Any]:
    """All that is remembered, with the events that it follows from."""
    return await memory.export()


@router.get("/api/memory/{id}")
@router.get("/api/console/memory/{id}", name="operator_history")
async def history(id: Name, memory: Queried) -> MemoryHistory:
    """How an item of the profile came to be as it is. `id` may be a key instead."""
    return MemoryHistory(versions=await memory.history(id), changes=await memory.explain(id))


@router.post("/api/memory/{id}/rollback")
@router.post("/api/console/memory/{id}/rollback", name="operator_rollback")
async def rollback(id: Name, body: Named, visit: Visit) -> Believed:
    """Withdraw an item's value, so that the one before it is believed again."""
    return Believed(item=await _memory(visit, body.user_id, body.agent).rollback(id))


@router.post("/api/memory/{id}/confirm")
async def confirm(id: Name, body: Named, visit: Visit) -> Believed:
    """Vouch for a candidate."""
    return Believed(item=await _memory(visit, body.user_id, body.agent).confirm(id))


@router.delete("/api/memory/{id:path}", status_code=204)
async def forget(id: Name, memory: Queried) -> None:
    """Delete an item with its history, or an episode. It cannot be undone."""
    await memory.forget(id)


@router.delete("/api/users/{user_id:path}", responses={202: {"model": Erasure}})
@router.delete(
    "/api/console/users/{user_id:path}", responses={202: {"model": Erasure}}, name="operator_erase"
)
async def erase(user_id: Name, visit: Visit, response: Response) -> Erasure:
    """Delete the user's chats, tasks, memory and all that was derived from them. It cannot be undone."""
    erased = await visit.runtime.erase(user=_memory(visit, user_id).user)
    response.status_code = 200 if erased else 202
    return Erasure(erased=erased)

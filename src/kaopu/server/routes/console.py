"""The console's data, for operators."""

from __future__ import annotations

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel
from sqlalchemy import select

from kaopu.core.errors import NotFound
from kaopu.server.inspection import Run, RunDetail, RunList, RunStatus, Snapshot, snapshot
from kaopu.server.routes.chats import Before, Limit
from kaopu.server.routes.reviews import Case, Cases
from kaopu.server.runs import page_of_runs
from kaopu.server.shapes import Name
from kaopu.server.visit import Visit, Visiting
from kaopu.store.journal import Address
from kaopu.store.served import runs as table

router = APIRouter(prefix="/api/console", tags=["console"])

RunId = Annotated[int, Path(ge=1, lt=2**62)]


@router.get("/runs")
async def runs(
    visit: Visit,
    q: Annotated[
        str, Query(max_length=300, description="Words of the request, reply, tools, user or ids.")
    ] = "",
    user_id: Name | None = None,
    chat_id: Name | None = None,
    agent: Name | None = None,
    status: RunStatus | None = None,
    before: Before = None,
    limit: Limit = 50,
) -> RunList:
    """The newest first."""
    given = {"owner": user_id, "chat": chat_id, "agent": agent, "status": status}
    equal = {column: value for column, value in given.items() if value}
    await visit.service.catch_up()
    rows, more = await visit.runtime.database.read(lambda db: page_of_runs(db, q, equal, before, limit))
    return RunList(items=[Run.of(row) for row in rows], next=more)


@router.get("/runs/{id}")
async def run_detail(id: RunId, visit: Visit) -> RunDetail:
    """Its steps, with their call graph, failed attempts, prompts and choices of skill."""
    run, address = await _find(id, visit)
    async with visit.service.inspections.of(address) as inspection:
        return await asyncio.to_thread(inspection.detail, run)


@router.get("/runs/{id}/state")
async def run_state(
    id: RunId, visit: Visit, seq: Annotated[int | None, Query(ge=0, lt=2**31)] = None
) -> Snapshot:
    """The plan, constraints and history of the run's chat as of a step's `seq`; by default, as they are now."""
    _, address = await _find(id, visit)
    _, entries = await visit.runtime.journal.read(address)
    return await asyncio.to_thread(snapshot, entries, seq)


@router.post("/reconcile")
async def reconcile(visit: Visit) -> Cases:
    """Look up every effect in doubt now, and give the cases that remain."""
    visit.owner = None  # the reply is about many users, so no one's erasure would find it
    return Cases(items=[Case.of(case) for case in await visit.runtime.reconcile()])


class AsideChat(BaseModel):
    chat_id: str
    user_id: str
    agent: str


class AsideChats(BaseModel):
    items: list[AsideChat]


class Resume(BaseModel):
    chat_id: Name


@router.get("/set-aside")
async def set_aside(visit: Visit) -> AsideChats:
    """Chats whose run kept killing its worker."""
    found = await visit.runtime.set_aside()
    return AsideChats(items=[AsideChat(chat_id=c.chat, user_id=c.user, agent=c.agent) for c in found])


@router.post("/set-aside/resume")
async def resume_set_aside(body: Resume, visit: Visit) -> AsideChats:
    """Let one go on, and give those that remain."""
    visit.owner = None  # as for `reconcile`
    await visit.runtime.resume(body.chat_id)
    return await set_aside(visit)


async def _find(position: int, visit: Visiting) -> tuple[Run, Address]:
    await visit.service.catch_up()
    query = select(table).where(table.c.position == position)
    if not (row := await visit.runtime.database.read(lambda db: db.execute(query).first())):
        raise NotFound(f"There is no run {position}.")
    return Run.of(row), Address(row.chat, row.owner, row.agent)

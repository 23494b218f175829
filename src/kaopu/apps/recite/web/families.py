"""Families, settings, and a child's data."""

from __future__ import annotations

import secrets
import time
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Request, Response
from pydantic import AfterValidator, BaseModel, Field
from sqlalchemy import Connection

from kaopu.apps.recite.agent import NAME
from kaopu.apps.recite.records import people, progress
from kaopu.apps.recite.records.people import Pupil
from kaopu.apps.recite.web.access import acting_for
from kaopu.server import Body, Caller, Problem, Visit
from kaopu.server.callers import route_path
from kaopu.server.shapes import Name

router = APIRouter()

MOST_CHILDREN = 100
LINK_DAYS = 180


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (LookupError, ValueError, OSError):
        raise ValueError("not a time zone. Write one such as Asia/Shanghai") from None


_Mark = Annotated[float, Field(gt=0, le=1, description="A fraction, such as 0.85.")]
_Nickname = Annotated[Name, Field(max_length=40)]


class Family(BaseModel):
    me: Pupil
    children: list[Pupil]


class FamilySettings(Body):
    timezone: Annotated[str, Field(max_length=64), AfterValidator(_zone)] | None = None
    pass_mark: _Mark | None = None


class NewChild(Body):
    name: _Nickname
    pupil_id: Name | None = Field(default=None, description="For a back end: a user who exists already.")


class PupilSettings(Body):
    """A field that is left out stays as it is, and null clears it."""

    name: _Nickname | None = None
    pass_mark: _Mark | None = None


class Group(Body):
    pass_mark: _Mark
    members: list[Name] = Field(default=[], max_length=10_000, description="Users to move into it.")


class Link(BaseModel):
    link: str = Field(description="Relative to the server's root.")
    expires_at: int


def _family(db: Connection, user: str) -> Family:
    return Family(me=people.pupil(db, user), children=people.children(db, user))


def _changes(body: Body) -> dict[str, Any]:
    return body.model_dump(exclude_unset=True, exclude={"user_id"})


def _back_end_only(visit: Visit) -> None:
    if visit.caller.kind != "backend":
        raise Problem(403, "forbidden", "Only a back end can do this.")


async def _in_charge_of(visit: Visit, user_id: str | None, pupil_id: str | None) -> Pupil:
    """A child can neither lower their own pass mark nor erase their record."""
    pupil = await acting_for(visit, user_id, pupil_id)
    if pupil.parent and visit.caller == Caller("user", pupil.id):
        raise Problem(403, "forbidden", "Ask a parent to do this.")
    return pupil


async def guard(visit: Visit, request: Request) -> None:
    """The server's own route for erasing a user is closed to a child, as the coach's is."""
    erases = request.method == "DELETE" and route_path(request).startswith("/api/users/")
    if erases and visit.caller.kind == "user":
        await _in_charge_of(visit, None, None)


@router.get("/family")
async def family(visit: Visit, user_id: Name | None = None) -> Family:
    """The user and their children, each with the pass mark and the time zone that apply."""
    user = visit.user(user_id)
    return await visit.runtime.database.read(lambda db: _family(db, user))


@router.post("/family")
async def set_family(body: FamilySettings, visit: Visit) -> Family:
    """Set the time zone that days follow, or a pass mark for the whole family."""
    user = (await _in_charge_of(visit, body.user_id, None)).id

    def work(db: Connection) -> Family:
        people.set_family(db, user, **_changes(body))
        return _family(db, user)

    return await visit.runtime.database.write(work, scope=user)


@router.post("/pupils", status_code=201)
async def add_child(body: NewChild, visit: Visit) -> Pupil:
    """A child is a user of their own, whose records the parent can read."""
    parent = (await _in_charge_of(visit, body.user_id, None)).id
    if body.pupil_id:
        _back_end_only(visit)
    child = visit.owner = body.pupil_id or f"pupil-{secrets.token_hex(12)}"

    def work(db: Connection) -> Pupil:
        if child == parent or len(people.children(db, parent)) >= MOST_CHILDREN:
            raise Problem(
                422, "invalid", f"A family has up to {MOST_CHILDREN} children, and the parent is not one."
            )
        return people.set_pupil(db, child, name=body.name, family=people.family_key(db, parent))

    return await visit.runtime.database.write(work, scope=parent)


@router.post("/pupils/{pupil_id}")
async def set_pupil(pupil_id: Name, body: PupilSettings, visit: Visit) -> Pupil:
    """Set a pupil's name or own pass mark."""
    pupil = await _in_charge_of(visit, body.user_id, pupil_id)
    return await visit.runtime.database.write(
        lambda db: people.set_pupil(db, pupil.id, **_changes(body)), scope=pupil.id
    )


@router.post("/pupils/{pupil_id}/link")
async def link(pupil_id: Name, body: Body, visit: Visit) -> Link:
    """A link that signs a child in on their own device, where they see only their own pages."""
    pupil = await _in_charge_of(visit, body.user_id, pupil_id)
    visit.owner = None  # a credential is never stored
    if not (keys := visit.service.keys) or visit.caller == Caller("user", pupil.id):
        raise Problem(404, "not_found", "A link is made for a child, on a server with the built-in sign-in.")
    expires_at = int(time.time()) + LINK_DAYS * 86_400
    return Link(
        link=f"signin?token={keys.token(Caller('user', pupil.id), expires_at)}&app={NAME}",
        expires_at=expires_at,
    )


@router.delete("/pupils/{pupil_id}/link", status_code=204)
async def revoke_links(pupil_id: Name, visit: Visit, user_id: Name | None = None) -> None:
    """Revoke every link made for the pupil so far, which signs them out on all devices."""
    await visit.service.revoke(Caller("user", (await _in_charge_of(visit, user_id, pupil_id)).id))


@router.get("/pupils/{pupil_id}/export")
async def export(
    pupil_id: Name, visit: Visit, response: Response, user_id: Name | None = None
) -> dict[str, list[dict[str, Any]]]:
    """A pupil's settings, attempts, mistakes, plans and own texts."""
    pupil = await acting_for(visit, user_id, pupil_id)
    response.headers["Content-Disposition"] = 'attachment; filename="recitation.json"'
    return await visit.runtime.database.read(lambda db: progress.export(db, pupil.id))


@router.delete("/pupils/{pupil_id}", status_code=204)
async def erase(pupil_id: Name, visit: Visit, user_id: Name | None = None) -> None:
    """Erase the pupil as a user: their records, their chats with any agent, and all that came of them."""
    await visit.runtime.erase(user=(await _in_charge_of(visit, user_id, pupil_id)).id)


@router.post("/groups/{name}", status_code=204)
async def set_group(name: Name, body: Group, visit: Visit) -> None:
    """For a back end: a class or a trial group, with its pass mark."""
    _back_end_only(visit)
    await visit.runtime.database.write(
        lambda db: people.set_group(db, name, body.pass_mark, body.members), scope="recitation groups"
    )


@router.get("/marks")
async def marks(visit: Visit) -> list[dict[str, float]]:
    """For a back end: how later reviews went, by the pass mark at which each text was learnt."""
    _back_end_only(visit)
    return await visit.runtime.database.read(progress.by_pass_mark)

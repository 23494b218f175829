"""Whose records a request may touch: the caller's own, and their children's."""

from __future__ import annotations

from functools import partial
from typing import Annotated

from fastapi import Depends, Query

from kaopu import NotFound
from kaopu.apps.recite.records import people
from kaopu.apps.recite.records.people import Pupil
from kaopu.server import Visit
from kaopu.server.shapes import Name

PUPIL_ID = "One of the user's children. By default, the user."


async def acting_for(visit: Visit, user_id: str | None, pupil_id: str | None) -> Pupil:
    """Another family's child is not found, as one who does not exist is."""
    user = visit.user(user_id)
    pupil = await visit.runtime.database.read(partial(people.pupil, user=pupil_id or user))
    if user not in (pupil.id, pupil.parent):
        raise NotFound("This user has no such child.")
    visit.owner = pupil.id  # a reply that is kept for its Idempotency-Key is erased with the pupil
    return pupil


async def _named(
    visit: Visit,
    user_id: Name | None = None,
    pupil_id: Annotated[Name | None, Query(description=PUPIL_ID)] = None,
) -> Pupil:
    return await acting_for(visit, user_id, pupil_id)


Who = Annotated[Pupil, Depends(_named)]

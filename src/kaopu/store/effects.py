"""The index of effects across chats. The journal is the record; these rows change in the same commits."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, insert, or_, select, update

from kaopu.core.errors import StoreError
from kaopu.core.outcomes import Status
from kaopu.store.tables import effects, streams

_c, _s = effects.c, streams.c
_RIVALS = select(effects).where(
    or_(
        (_c.owner == bindparam("owner")) & (_c.status == Status.SUBMITTED),
        # The concatenation keeps the database to the short index of cases, and off all of the user's effects.
        (_c.attention == "parked") & (_c.owner + "" == bindparam("owner")),
    ),
    or_(
        _c.name != bindparam("name"),
        _c.resource == bindparam("resource"),
        _c.basis.is_distinct_from(bindparam("basis")),
        _c.request == bindparam("request"),
    ),
)


class Identity(NamedTuple):
    """What is recorded of an effect when it is sent, by which a repeat of it is known whatever the code is by then."""

    name: str
    resource: str
    basis: str | None  # how the resource was declared
    request: str | None  # a fingerprint of the arguments, if it has any


@dataclass(frozen=True)
class Case:
    """An effect as an operator sees it. `attention` is review, unsettled, parked or None."""

    key: str
    chat: str
    owner: str
    name: str
    resource: str
    label: str
    status: str
    version: int
    attention: str | None
    note: str  # why it was held, or the last that was heard of it
    updated_at: float
    basis: str | None = None
    request: str | None = None
    running_until: float | None = (
        None  # while this is ahead, a call that timed out is still running somewhere
    )


def add(connection: Connection, case: Case) -> None:
    connection.execute(insert(effects), vars(case))


def change(connection: Connection, key: str, seen: int, **values: Any) -> None:
    if not connection.execute(update(effects).where(_c.key == key, _c.version == seen), values).rowcount:
        raise StoreError(f"The effect {key} is not at version {seen}, though its journal says so.")


def find(connection: Connection, key: str) -> Case | None:
    row = connection.execute(select(effects).where(_c.key == key)).first()
    return Case(*row) if row else None


def rivals(connection: Connection, owner: str, new: Identity) -> list[Case]:
    """The user's effects that are on their way or in doubt, less those that are plainly about something else."""
    return [Case(*row) for row in connection.execute(_RIVALS, {"owner": owner, **new._asdict()})]


def claim(connection: Connection, key: str, until: float | None) -> None:
    connection.execute(update(effects).where(_c.key == key), {"running_until": until})


def stranded(connection: Connection, agents: Collection[str], before: float) -> list[str]:
    """Effects that were cut off on their way, in chats that none of these agents has and nobody has taken up."""
    query = select(_c.key).join(streams, (_s.owner == _c.owner) & (_s.name == _c.chat))
    cut_off = _c.status == Status.SUBMITTED, _c.attention.is_(None)
    return list(connection.scalars(query.where(_s.due_at <= before, _s.agent.not_in(agents), *cut_off)))


def flag(connection: Connection, keys: Collection[str]) -> None:
    cut_off = update(effects).where(_c.key.in_(keys), _c.status == Status.SUBMITTED, _c.attention.is_(None))
    connection.execute(cut_off, {"attention": "unsettled", "note": "No agent of its chat's name is running."})


def needing_attention(connection: Connection) -> list[Case]:
    query = select(effects).where(_c.attention.is_not(None)).order_by(_c.updated_at)
    return [Case(*row) for row in connection.execute(query)]

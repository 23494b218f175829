"""The index of effects across chats. The journal is the record; these rows change in the same commits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, insert, select, update

from kaopu.core.errors import StoreError
from kaopu.core.outcomes import Status
from kaopu.store.tables import effects

_c = effects.c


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


def add(connection: Connection, case: Case) -> None:
    connection.execute(insert(effects), vars(case))


def change(connection: Connection, key: str, seen: int, **values: Any) -> None:
    if not connection.execute(update(effects).where(_c.key == key, _c.version == seen), values).rowcount:
        raise StoreError(f"The effect {key} is not at version {seen}, though its journal says so.")


def find(connection: Connection, key: str) -> Case | None:
    row = connection.execute(select(effects).where(_c.key == key)).first()
    return Case(*row) if row else None


def rivals(connection: Connection, owner: str, name: str, resource: str) -> list[Case]:
    """The user's effects that are on their way or in doubt: on this resource, or with none, of this name."""
    query = select(effects).where(_c.owner == owner, _c.status == Status.SUBMITTED, _c.resource == resource)
    query = query if resource else query.where(_c.name == name)
    return [Case(*row) for row in connection.execute(query)]


def needing_attention(connection: Connection) -> list[Case]:
    query = select(effects).where(_c.attention.is_not(None)).order_by(_c.updated_at)
    return [Case(*row) for row in connection.execute(query)]

"""Deleting all that is stored of one user.

A table takes part by having an `owner` column. The schema is read from the database, so a table is
erased even by a process that never imported its feature.
"""

from __future__ import annotations

import secrets
from typing import Literal

from sqlalchemy import Connection, column, delete, insert, inspect, select, table, update

from kaopu.core.outcomes import Status
from kaopu.store.migrations import pseudonymised
from kaopu.store.tables import blobs, effects, erasures, events, metadata, streams

_IN_DOUBT = select(effects).where(effects.c.owner == erasures.c.waiting, effects.c.status == Status.SUBMITTED)
_READY = select(erasures.c.waiting, erasures.c.pseudonym).where(
    erasures.c.waiting.is_not(None), ~_IN_DOUBT.exists()
)


def request(connection: Connection, user: str, now: float) -> str:
    """Record the wish, so that it is carried out whatever happens next, and give the user's pseudonym."""
    pseudonym = connection.scalar(select(erasures.c.pseudonym).where(erasures.c.waiting == user))
    if not pseudonym:
        pseudonym = f"erased-{secrets.token_hex(8)}"
        connection.execute(insert(erasures).values(pseudonym=pseudonym, waiting=user, deleted=False, at=now))
    _mark(connection, str(pseudonym), deleted=False)
    return str(pseudonym)


def ready(connection: Connection) -> dict[str, str]:
    """Users whose erasure is waiting, and no longer for an effect, with their pseudonyms."""
    return dict(connection.execute(_READY).all())


def is_done(connection: Connection, pseudonym: str) -> bool:
    return connection.scalar(select(erasures.c.waiting).where(erasures.c.pseudonym == pseudonym)) is None


def erase(connection: Connection, user: str, pseudonym: str) -> Literal["now", "before", "not yet"]:
    """When the rows were deleted. Nothing is while one of the user's effects is unsettled."""
    if user not in ready(connection):
        return "not yet"
    if connection.scalar(select(erasures.c.deleted).where(erasures.c.pseudonym == pseudonym)):
        return "before"  # what the user has written since is not ours to delete
    _mark(connection, pseudonym, deleted=True)
    owned = select(streams.c.id).where(streams.c.owner == user)
    for rows in (events, blobs):
        connection.execute(delete(rows).where(rows.c.stream.in_(owned)))
    kept = pseudonymised() | {t.name for t in metadata.tables.values() if t.info.get("erase") == "pseudonym"}
    for (_, name), columns in inspect(connection).get_multi_columns().items():
        if (name.startswith("kaopu_") or name in metadata.tables) and any(
            c["name"] == "owner" for c in columns
        ):
            found = table(name, column("owner"))
            statement = update(found).values(owner=pseudonym) if name in kept else delete(found)
            connection.execute(statement.where(found.c.owner == user))
    return "now"


def finish(connection: Connection, pseudonym: str, now: float) -> None:
    _mark(connection, pseudonym, waiting=None, at=now)


def _mark(connection: Connection, pseudonym: str, **values: object) -> None:
    connection.execute(update(erasures).where(erasures.c.pseudonym == pseudonym).values(values))

"""Deleting all that is stored of one user.

A table takes part by having an `owner` column. The schema is read from the database, so one of kaopu's is
erased even by a process that never imported its feature.
"""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from typing import Literal

from sqlalchemy import (
    Connection,
    Delete,
    Update,
    column,
    delete,
    insert,
    inspect,
    select,
    table,
    true,
    update,
)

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
    statements = list(_statements(connection, user, pseudonym))
    if connection.dialect.name == "postgresql":
        # As one statement, since foreign keys are checked at the end of each.
        connection.execute(select(true()).add_cte(*(statement.cte() for statement in statements)))
    else:
        for statement in statements:
            connection.execute(statement)
    return "now"


def _statements(connection: Connection, user: str, pseudonym: str) -> Iterator[Delete | Update]:
    declared = {(one.schema, one.name): one for one in metadata.tables.values()}
    kept: set[tuple[str | None, str]] = {(None, name) for name in pseudonymised()}
    kept |= {key for key, one in declared.items() if one.info.get("erase") == "pseudonym"}
    database = inspect(connection)
    for schema in (None, *({schema for schema, _ in declared} & set(database.get_schema_names()))):
        for key, columns in database.get_multi_columns(schema).items():
            name = key[1]
            ours = key in declared or (schema is None and name.startswith("kaopu_"))
            if ours and any(c["name"] == "owner" for c in columns):
                found = table(name, column("owner"), schema=schema)
                statement = update(found).values(owner=pseudonym) if key in kept else delete(found)
                yield statement.where(found.c.owner == user)


def finish(connection: Connection, pseudonym: str, now: float) -> None:
    _mark(connection, pseudonym, waiting=None, at=now)


def _mark(connection: Connection, pseudonym: str, **values: object) -> None:
    connection.execute(update(erasures).where(erasures.c.pseudonym == pseudonym).values(values))

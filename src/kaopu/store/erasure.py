"""Deleting all that is stored of one user.

A table takes part by having an `owner` column. The schema is read from the database, so one of kaopu's is
erased even by a process that never imported its feature.

The user's rows are deleted once, when it is asked for. A chat with an effect in doubt is sealed instead, and
`release` deletes it later. That touches only what is marked with the pseudonym, so what the user has written
since the request is safe.
"""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    TableClause,
    Text,
    cast,
    column,
    delete,
    false,
    insert,
    inspect,
    select,
    table,
    text,
    true,
    update,
)

from kaopu.core.outcomes import Status
from kaopu.store import restores, revocations, served, tombstones
from kaopu.store.journal import Stream
from kaopu.store.migrations import declared
from kaopu.store.sealing import DOUBTFUL, seal
from kaopu.store.tables import archive, blobs, effects, erasures, events, metadata, streams
from kaopu.store.tombstones import Tombstone

_c, _s = erasures.c, streams.c
# One that is ready to send counts too, since after a restore only its chat's driver can tell that it never left.
_IN_DOUBT = (
    select(effects)
    .where(effects.c.owner == _s.owner, effects.c.chat == _s.name)
    .where(DOUBTFUL | (effects.c.status == Status.VALIDATED))
    .exists()
)
_SEALED = select(streams).where(_s.owner == _c.waiting, _s.erasure == _c.pseudonym)
_HELD_UP = _SEALED.where(_IN_DOUBT).exists()
_READY = select(_c.waiting, _c.pseudonym).where(_c.waiting.is_not(None), ~(_c.cleared & _HELD_UP))


class Progress(NamedTuple):
    cleared: bool  # all that need not wait for an effect has been done
    held_up: bool  # an effect is still in doubt
    agents: set[str]  # of the sealed chats


def request(connection: Connection, user: str, now: float, pseudonym: str | None = None) -> str:
    """Record the wish, so that it is carried out whatever happens next, and give the user's pseudonym."""
    waiting = connection.scalar(select(_c.pseudonym).where(_c.waiting == user))
    pseudonym = waiting or pseudonym or f"erased-{secrets.token_hex(8)}"
    _put(connection, pseudonym, waiting=user, deleted=False, cleared=False, at=now)
    return pseudonym


def request_again(connection: Connection, given: Iterable[Tombstone]) -> dict[str, str]:
    """Take in the tombstones that this database lacks, and give the users here whom they erase, with pseudonyms."""
    known = dict(connection.execute(select(_c.pseudonym, _c.at)).all())
    new = [one for one in given if one.pseudonym not in known or one.at > known[one.pseudonym]]
    for one in new:
        _put(connection, one.pseudonym, fingerprint=one.fingerprint, deleted=True, at=one.at)
    latest = {one.fingerprint: one for one in sorted(new, key=lambda one: one.at)}
    salts, users = {one.salt for one in new}, set[str]()
    for rows, _ in _owned_tables(connection) if new else ():
        users.update(connection.scalars(select(rows.c.owner).where(rows.c.owner.is_not(None)).distinct()))
    requested = {}
    for user in map(str, users):
        if theirs := [latest[f] for salt in salts if (f := tombstones.fingerprint(user, salt)) in latest]:
            last = max(theirs, key=lambda one: one.at)
            requested[user] = request(connection, user, last.at, last.pseudonym)
    if requested:  # only a restore brings a user back, whatever the witness says
        restores.declare(connection)
    return requested


def ready(connection: Connection) -> dict[str, str]:
    """Users whose erasure is open and can go further, with their pseudonyms."""
    return dict(connection.execute(_READY).all())


def progress(connection: Connection, pseudonym: str) -> Progress:
    ours = _c.pseudonym == pseudonym
    cleared, held_up = connection.execute(select(_c.cleared, _HELD_UP).where(ours)).one()
    agents = connection.scalars(_SEALED.with_only_columns(_s.agent).where(ours))
    return Progress(cleared, held_up, set(agents))


def erase(connection: Connection, user: str, pseudonym: str, now: float | None = None) -> dict[str, str]:
    """Delete the rows of the user and their dependants, unless that was done. Gives those users' pseudonyms.

    `now` is for a request that is carried out late: it spares the chats that were begun since.
    """
    row = connection.execute(select(erasures).where(_c.pseudonym == pseudonym)).one()
    fingerprint = row.fingerprint or tombstones.fingerprint(user, tombstones.current_salt(connection))
    _put(connection, pseudonym, deleted=True, fingerprint=fingerprint)
    if row.deleted:
        return {}  # what the user has written since is not ours to delete
    revocations.revoke_all(connection, "user", user)
    asked = row.at
    dependants = [
        one for query in declared("DEPENDANTS") for one in connection.scalars(text(query), {"user": user})
    ]

    first = select(events).where(events.c.stream == _s.id, events.c.seq == 1, events.c.at > asked)
    later = first.exists() & _s.erasure.is_(None) if now is not None else false()
    doubtful = select(_s.name, *(_s[name] for name in Stream._fields)).where(_s.owner == user, _IN_DOUBT)
    for chat, *stream in connection.execute(doubtful.where(~later)).all():
        seal(connection, chat, Stream(*stream), pseudonym, now or asked)
    aside = f"{pseudonym}-aside"
    _hand_over(connection, user, aside, later | (_s.erasure == pseudonym))
    _delete(connection, user, pseudonym)
    _hand_over(connection, aside, user, true())

    erased = {user: pseudonym}
    for one in dependants:
        erased |= erase(connection, one, request(connection, one, asked), now)
    return erased


def has_chats(connection: Connection, user: str) -> bool:
    return bool(connection.execute(select(_s.id).where(_s.owner == user).limit(1)).first())


def mark_cleared(connection: Connection, pseudonym: str) -> None:
    connection.execute(update(erasures).where(_c.pseudonym == pseudonym, _c.deleted).values(cleared=True))


def release(connection: Connection, user: str, pseudonym: str) -> None:
    """Delete the sealed chats that have no effect in doubt any more, and what settling them has written."""
    _hand_over(connection, user, pseudonym, (_s.erasure == pseudonym) & ~_IN_DOUBT)
    _delete(connection, pseudonym, pseudonym)


def finish(connection: Connection, pseudonym: str) -> bool:
    """Leave only the tombstone. False if the user has asked again meanwhile, and more is to be done."""
    done = update(erasures).where(_c.pseudonym == pseudonym, _c.cleared, ~_SEALED.exists())
    return bool(connection.execute(done.values(waiting=None)).rowcount)


def _hand_over(connection: Connection, owner: str, to: str, which: ColumnElement[bool]) -> None:
    """Give some of an owner's chats to another, with the rows that list them or hold their events."""
    chosen = connection.scalars(select(_s.id).where(_s.owner == owner, which)).all()
    if not chosen:
        return
    names = select(_s.name).where(_s.id.in_(chosen))
    keys = select(cast(_s.id, Text)).where(_s.id.in_(chosen))
    for rows, theirs in (
        *((one, one.c.chat.in_(names)) for one in (effects, served.chats, served.runs, served.tasks)),
        (archive, archive.c.source.in_([events.name, blobs.name]) & archive.c.key.in_(keys)),
        (streams, _s.id.in_(chosen)),
    ):
        connection.execute(update(rows).where(rows.c.owner == owner, theirs).values(owner=to))


def _delete(connection: Connection, owner: str, pseudonym: str) -> None:
    owned = select(_s.id).where(_s.owner == owner)
    for part in (events, blobs):
        connection.execute(delete(part).where(part.c.stream.in_(owned)))
    statements = [
        (update(rows).values(owner=pseudonym) if kept else delete(rows)).where(rows.c.owner == owner)
        for rows, kept in _owned_tables(connection)
    ]
    if connection.dialect.name == "postgresql":
        # As one statement, since foreign keys are checked at the end of each.
        connection.execute(select(true()).add_cte(*(statement.cte() for statement in statements)))
    else:
        for statement in statements:
            connection.execute(statement)


def _owned_tables(connection: Connection) -> Iterator[tuple[TableClause, bool]]:
    """Each table that takes part, and whether its rows are kept under the pseudonym."""
    known = {(one.schema, one.name): one for one in metadata.tables.values()}
    kept: set[tuple[str | None, str]] = {(None, name) for name in declared("PSEUDONYMISED")}
    kept |= {key for key, one in known.items() if one.info.get("erase") == "pseudonym"}
    database = inspect(connection)
    for schema in (None, *({schema for schema, _ in known} & set(database.get_schema_names()))):
        for key, columns in database.get_multi_columns(schema).items():
            name = key[1]
            ours = key in known or (schema is None and name.startswith("kaopu_"))
            if ours and any(c["name"] == "owner" for c in columns):
                yield table(name, column("owner"), schema=schema), key in kept


def _put(connection: Connection, pseudonym: str, **values: Any) -> None:
    if not connection.execute(update(erasures).where(_c.pseudonym == pseudonym).values(values)).rowcount:
        connection.execute(insert(erasures).values(pseudonym=pseudonym, **values))

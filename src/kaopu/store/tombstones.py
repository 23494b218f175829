"""Erasures that can be made again in a restored backup, by fingerprints in place of the users' ids."""

from __future__ import annotations

import hmac
import secrets
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection, select

from kaopu.core.errors import InputError
from kaopu.store.tables import erasures

_c = erasures.c


@dataclass(frozen=True)
class Tombstone:
    """`at` is when the erasure was asked for. `fingerprint` is a salt, and a hash of the user's id under it."""

    pseudonym: str
    fingerprint: str
    at: float

    @property
    def salt(self) -> str:
        return self.fingerprint.partition(":")[0]


def listed(connection: Connection, most: int | None = None) -> list[Tombstone]:
    query = select(_c.pseudonym, _c.fingerprint, _c.at).where(_c.fingerprint.is_not(None))
    return [Tombstone(*row) for row in connection.execute(query.order_by(_c.pseudonym).limit(most))]


def dumps(some: list[Tombstone]) -> str:
    return TypeAdapter(list[Tombstone]).dump_json(some, indent=1).decode()


def loads(data: bytes) -> list[Tombstone]:
    try:
        return TypeAdapter(list[Tombstone]).validate_json(data)
    except ValidationError:
        raise InputError("That is not a list of erasures. Write one with `kaopu db erasures`.") from None


def current_salt(connection: Connection) -> str:
    """A database keeps to the salts that it has, so that finding its erased users costs few hashes for each user."""
    return next((one.salt for one in listed(connection, 1)), None) or secrets.token_hex(16)


def fingerprint(user: str, salt: str) -> str:
    return f"{salt}:{hmac.digest(salt.encode(), user.encode(), 'sha256').hex()}"

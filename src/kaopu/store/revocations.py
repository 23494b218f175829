"""Which tokens no longer count. A token is signed and not stored, so only its revocation is.

Tokens are dated by the machine's clock and never by a runtime's, and so are their revocations.
"""

from __future__ import annotations

import time

from sqlalchemy import Connection, bindparam, select, text

from kaopu.core.values import digest
from kaopu.store.served import revocations

_c = revocations.c
_FIND = select(_c.key).where(
    (_c.key == bindparam("token")) | ((_c.key == bindparam("holder")) & (_c.at >= bindparam("made_at")))
)
_ADD = text(
    "INSERT INTO kaopu_revocations (key, at, expires_at) VALUES (:key, :at, :expires_at) "
    "ON CONFLICT (key) DO UPDATE SET at = excluded.at WHERE kaopu_revocations.at < excluded.at"
)


def revoke_one(connection: Connection, token_id: str, expires_at: float) -> None:
    connection.execute(_ADD, {"key": token_id, "at": time.time(), "expires_at": expires_at})


def revoke_all(connection: Connection, kind: str, name: str) -> None:
    """Revoke every token made so far for a user or an operator. The row holds a digest, and not the name."""
    connection.execute(_ADD, {"key": digest([kind, name]), "at": time.time(), "expires_at": None})


def is_revoked(connection: Connection, token_id: str, kind: str, name: str, made_at: float) -> bool:
    values = {"token": token_id, "holder": digest([kind, name]), "made_at": made_at}
    return connection.scalar(_FIND, values) is not None

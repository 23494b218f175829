"""PostgreSQL's advisory locks, which stand in for SQLite's single writer."""

from __future__ import annotations

import zlib

from sqlalchemy import Connection

# The first half of each lock's key, which keeps ours apart from any other program's.
STORE, SCOPES, APPS = 0x6B700001, 0x6B700002, 0x6B700003


def lock_key(scope: str) -> int:
    """Two scopes that share a key only wait for each other."""
    return zlib.crc32(scope.encode(errors="replace")) >> 1


def take_turns(connection: Connection) -> None:
    """Wait for other processes' app writes, which may read and change rows that users share, such as stock.

    This lock is taken after all others, so it closes no cycle.
    """
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({APPS}, 0)")

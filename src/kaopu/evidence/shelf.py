"""What a knowledge base has read and embedded, kept between runs in one SQLite file. It is disposable."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from kaopu.core.logs import get_logger

_SCHEMA = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS kept (owner TEXT, key TEXT, value BLOB NOT NULL, PRIMARY KEY (owner, key));
"""
_log = get_logger("kaopu.evidence")

Rows = dict[str, bytes]


class Shelf:
    """Bytes by owner and key, which also makes it a `VectorCache`. If it cannot be used, it holds nothing."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    async def get(self, owner: str, keys: Sequence[str] | None = None) -> Rows:
        def work(db: sqlite3.Connection) -> Rows:
            query = "SELECT key, value FROM kept WHERE owner = ?"
            if keys is None:
                return dict(db.execute(query, (owner,)))
            return dict(row for key in keys for row in db.execute(query + " AND key = ?", (owner, key)))

        return await asyncio.to_thread(self._run, work) or {}

    async def put(self, owner: str, vectors: Mapping[str, bytes]) -> None:
        await self._write("REPLACE INTO kept VALUES (?, ?, ?)", [(owner, *row) for row in vectors.items()])

    async def erase(self, owner: str, keys: Sequence[str] | None = None) -> None:
        if keys is None:
            await self._write("DELETE FROM kept WHERE owner = ?", [(owner,)])
        else:
            await self._write("DELETE FROM kept WHERE owner = ? AND key = ?", [(owner, key) for key in keys])

    async def _write(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            await asyncio.to_thread(self._run, lambda db: dict(db.executemany(statement, rows)))

    def _run(self, work: Callable[[sqlite3.Connection], Rows], again: bool = True) -> Rows | None:
        if self._folder is None:
            return None
        file = self._folder / "knowledge.db"
        try:
            if not file.exists():
                self._folder.mkdir(parents=True, exist_ok=True)
                file.touch(mode=0o600)  # it holds the documents' text
                if self._folder.name == ".kaopu":
                    (self._folder / ".gitignore").write_text("*\n")
            with closing(sqlite3.connect(file, timeout=30)) as db, db:
                db.executescript(_SCHEMA)
                return work(db)
        except (OSError, sqlite3.Error) as error:
            if again and getattr(error, "sqlite_errorname", "") in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                file.unlink(missing_ok=True)
                return self._run(work, again=False)
            _log.warning(
                "%s cannot be used (%s), so the next start reads every file. Set cache=.", file, error
            )
            self._folder = None
            return None

"""One framework's process. Each line in asks for a sample, and each line out gives it."""

import asyncio
import gc
import importlib
import json
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import ClassVar

from benchmarks.runtime import task

FULL = 2
connect = sqlite3.connect


class Watched(sqlite3.Connection):
    """Starts with synchronous=FULL, and reports the settings that it ended up with."""

    live: ClassVar = set()
    settings: ClassVar = set()

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.execute("PRAGMA synchronous=FULL")
        self.live.add(self)

    def report(self):
        if self in self.live:
            self.live.remove(self)
            self.settings.add(self.execute("PRAGMA synchronous").fetchone()[0])

    def close(self):
        self.report()
        super().close()


def watched(*arguments, **options):
    return connect(*arguments, **options | {"factory": Watched, "check_same_thread": False})


def size(path):
    with closing(connect(path)) as db:
        pages = "SELECT (page_count - freelist_count) * page_size"
        return db.execute(
            f"{pages} FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        ).fetchone()[0]


def stored(path):
    """The tickets whose results a new connection finds anywhere in the database."""
    with closing(connect(path)) as db:
        require(db.execute("PRAGMA journal_mode").fetchone() == ("wal",), "The database is not in WAL mode.")
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        cells = (
            cell for (table,) in tables for row in db.execute(f'SELECT * FROM "{table}"') for cell in row
        )
        texts = (cell.decode("latin-1") if isinstance(cell, bytes) else str(cell) for cell in cells)
        return {"-".join(receipt) for text in texts for receipt in task.RECEIPT.findall(text)}


def require(holds, otherwise):
    if not holds:
        raise RuntimeError(otherwise)


async def sample(framework, shape, steps, runs, together=False, **options):
    """Time `runs` runs on a new database, once an untimed one has made its tables and connections."""
    names = [f"r{number}" for number in range(runs)]
    Watched.settings.clear()
    with tempfile.TemporaryDirectory(dir=sys.argv[2]) as folder:
        path = Path(folder, "bench.db")
        async with getattr(framework, shape)(path, **options) as run:
            first, *_, last = task.tickets("warm", 10)
            midway = set()

            async def watch():  # it waits, because LangGraph's writes can be many steps behind
                for _ in range(200):
                    midway.update(stored(path))
                    if first in midway:
                        return
                    await asyncio.sleep(0.025)

            task.watchers[last] = watch
            require(await run("warm", 10) == task.FINISHED, "The first run did not finish.")
            require(first in midway or shape != "loop", "Steps are not stored until their run has ended.")
            before = size(path)
            task.fetched.clear()
            gc.collect()
            start = time.perf_counter()
            if together:
                endings = await asyncio.gather(*(run(name, steps) for name in names))
            else:
                endings = [await run(name, steps) for name in names]
            seconds = time.perf_counter() - start
        for connection in list(Watched.live):
            connection.report()

        expected = sorted(ticket for name in names for ticket in task.tickets(name, steps))
        require(set(endings) == {task.FINISHED}, f"A run did not finish: {set(endings)}")
        require(sorted(task.fetched) == expected, "The steps did not each run once.")
        require(stored(path).issuperset(expected), "A step's result was not stored.")
        require(Watched.settings == {FULL}, f"Connections had synchronous={Watched.settings}, not FULL.")
        payload = sum(len(json.dumps({"ticket": ticket})) + task.RESULT_BYTES for ticket in expected)
        return {"seconds": seconds, "overhead": size(path) - before - payload}


def main():
    replies, sys.stdout = sys.stdout, sys.stderr
    sqlite3.connect = sqlite3.dbapi2.connect = watched
    framework = importlib.import_module(f"benchmarks.runtime.on_{sys.argv[1]}")
    with asyncio.Runner() as runner:
        for line in sys.stdin:
            print(json.dumps(runner.run(sample(framework, **json.loads(line)))), file=replies, flush=True)


if __name__ == "__main__":
    main()

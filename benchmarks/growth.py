"""What archiving saves: python -m benchmarks.growth [--pupils 50] [--attempts 20] [--postgres]

Each pupil makes real attempts through the runtime, all in one old month. Sizes include indexes, and are taken
after the database has been compacted.
"""

from __future__ import annotations

import argparse
import asyncio
import random
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime

from benchmarks.recite_speed import faulty
from kaopu import Call, Runtime
from kaopu.apps.recite import curriculum, recitation
from kaopu.store.archive import Archive
from kaopu.testing import FakeClock
from tests.scale.servers import Postgres


def size(database):
    with database.connect() as db:
        if database.concurrent:
            db.exec_driver_sql("VACUUM FULL")
            return db.exec_driver_sql("SELECT pg_database_size(current_database())").scalar()
        db.exec_driver_sql("VACUUM")
        return db.exec_driver_sql(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).scalar()


async def measure(store, pupils, attempts):
    rng, texts = random.Random(0), list(curriculum().values())[:75]
    async with Runtime(
        recitation(), store=store, clock=FakeClock(datetime(2020, 1, 15, tzinfo=UTC))
    ) as runtime:
        database, count = runtime.database, pupils * attempts
        empty = size(database)

        def recite(pupil, text):
            attempt = {"content_id": text.id, "text": faulty(text.body, rng)}
            return runtime.chat(user=f"p{pupil}").send(Call("recite", attempt=attempt))

        for _ in range(attempts):
            await asyncio.gather(*(recite(pupil, rng.choice(texts)) for pupil in range(pupils)))
        print(f"at first: {(size(database) - empty) / count:,.0f} bytes an attempt")
        archive = Archive(database)
        for name, work in {"archived": archive.move, "restored": lambda: archive.restore("2020-01")}.items():
            began = time.perf_counter()
            await work()
            rate = count / (time.perf_counter() - began)
            print(
                f"{name}: {(size(database) - empty) / count:,.0f} bytes an attempt, at {rate:,.0f} a second"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pupils", type=int, default=50)
    parser.add_argument("--attempts", type=int, default=20, help="For each pupil.")
    parser.add_argument("--postgres", action="store_true", help="On a throwaway server, in place of SQLite.")
    options = parser.parse_args()
    with ExitStack() as stack:
        if options.postgres:
            store = stack.enter_context(Postgres()).url()
        else:
            store = f"sqlite:///{stack.enter_context(tempfile.TemporaryDirectory())}/kaopu.db"
        asyncio.run(measure(store, options.pupils, options.attempts))


if __name__ == "__main__":
    main()

"""The coach's timings: python benchmarks/recite_speed.py [--pupils 100000] [--attempts 10000000] [--folder DIR]

At full size the database takes several GB. `run` is timed over HTTP on that database, with every commit synced.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import random
import sqlite3
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median, quantiles

import httpx2

from kaopu import Runtime
from kaopu.apps.recite import app, curriculum, grade, recitation, service
from kaopu.apps.recite.records import progress, reports
from kaopu.server import Keys, Limits, create_app


def show(name, seconds):
    print(
        f"{name:44} median {1000 * median(seconds):8.2f} ms   P95 {1000 * quantiles(seconds, n=20)[-1]:8.2f} ms"
    )


def faulty(text, rng):
    """With 3% of the characters wrong, and 2% missing."""
    return "".join(char if (roll := rng.random()) > 0.05 else "咖" if roll > 0.02 else "" for char in text)


def grading():
    rng, everything = random.Random(0), "".join(text.body for text in reversed(curriculum().values())) * 2
    quatrain = curriculum()["primary-19"].body
    cases = [
        ("a quatrain", quatrain, 500),
        *((f"{n:,} characters", everything[:n], 40_000 // n + 4) for n in (1000, 4000, 20_000)),
    ]
    for name, text, rounds in cases:
        for mode in ("spoken", "written"):
            seconds = []
            for attempt in [faulty(text, rng) for _ in range(rounds + 2)]:
                began = time.perf_counter()
                grade(text, attempt, mode)
                seconds.append(time.perf_counter() - began)
            show(f"grading {name}, {mode}", seconds[2:])


def plans(db):
    """How SQLite will run the queries behind the due list and the reports."""
    queries = {
        "due": progress.DUE,
        "attempts": reports.ATTEMPTS,
        "stubborn": reports.STUBBORN,
        "stored": reports.STORED,
    }
    found = {}
    for name, query in queries.items():
        compiled = query.compile(db)
        steps = db.exec_driver_sql(
            f"EXPLAIN QUERY PLAN {compiled}", {n: b.value for b, n in compiled.bind_names.items()}
        )
        found[name] = "; ".join(step[-1] for step in steps)
    return found


def populate(path, pupils, attempts):
    """Attempts over the last 100 days, in the order of time, so that one pupil's rows lie far apart."""
    rng, texts, today = random.Random(0), list(curriculum().values())[:75], datetime.now(UTC).date()
    days = {n: (today + timedelta(n)).isoformat() for n in range(-100, 31)}
    errors = json.dumps(
        [{"kind": "wrong", "expected": "霜", "actual": "雪", "position": "第2句，第5字"}], ensure_ascii=False
    )

    def tries():
        for n in range(attempts):
            text, accuracy = rng.choice(texts), rng.uniform(0.6, 1)
            who, day = f"p{rng.randrange(pupils)}", days[n * 100 // attempts - 99]
            yield f"{n:032x}", who, day, n, text.id, text.title, text.body, accuracy, accuracy >= 0.85, errors

    def learnt(count):
        return ((f"p{pupil}", text) for pupil in range(pupils) for text in rng.sample(texts, count))

    db = sqlite3.connect(path)
    db.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-1000000")
    with db:
        db.executemany(
            "INSERT INTO kaopu_recite_history (id, owner, day, at, content, title, said, accuracy, passed, errors, "
            "mode, pass_mark, status) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'spoken', 0.85, 'graded')",
            tries(),
        )
        db.executemany(
            "INSERT INTO kaopu_recite_review_schedule VALUES (?, ?, ?, ?, 'spoken', 'pending', ?, 3, 1, '{}', 0.85)",
            (
                (who + text.id, who, text.id, text.title, days[rng.randint(-5, 30)])
                for who, text in learnt(20)
            ),
        )
        db.executemany(
            "INSERT INTO kaopu_recite_error_pattern "
            "VALUES (?, ?, 'x', ?, 'spoken', 'wrong', '', '霜', '雪', ?, '', 0, 0, ?, ?)",
            (
                (who, text.id, text.title, rng.randint(1, 4), days[-50], days[-rng.randint(0, 40)])
                for who, text in learnt(10)
            ),
        )
    db.close()


async def timed(name, calls):
    seconds = []
    for call in calls:
        began = time.perf_counter()
        await call
        seconds.append(time.perf_counter() - began)
    show(name, seconds[5:])


async def records(path: Path, pupils, attempts):
    store = f"sqlite:///{path}"
    async with Runtime(recitation(), store=store):
        pass
    await asyncio.to_thread(populate, path, pupils, attempts)
    rng, poem = random.Random(1), curriculum()["primary-17"].body
    some = [f"p{n}" for n in rng.sample(range(pupils), min(pupils, 500))]
    async with Runtime(recitation(), store=store) as runtime:
        database, now = runtime.database, time.time()
        for name, plan in (await database.read(plans)).items():
            print(f"{name}: {plan}")
        await timed("the due list", (service.due_now(database, who, now) for who in some))
        for period in ("daily", "weekly"):
            for how in ("made and stored", "as stored"):
                await timed(
                    f"a {period} report, {how}",
                    (service.report(database, who, period, None, now) for who in some),
                )
        api = create_app(runtime, authenticate=Keys("key"), apps=[app()], limits=Limits(burst=10_000))
        transport, headers = httpx2.ASGITransport(api), {"Authorization": "Bearer key"}
        async with httpx2.AsyncClient(
            transport=transport, base_url="http://coach", headers=headers
        ) as client:

            async def run(who):
                body = {"user_id": who, "content_id": "primary-17", "text": faulty(poem, rng)}
                (await client.post("/api/agents/recitation/run", json=body)).raise_for_status()

            await timed("run, with no model", map(run, some))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pupils", type=int, default=100_000)
    parser.add_argument("--attempts", type=int, default=10_000_000)
    parser.add_argument("--folder", help="Where to put the database, which is deleted afterwards.")
    options = parser.parse_args()
    grading()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        asyncio.run(records(Path(folder) / "kaopu.db", options.pupils, options.attempts))


if __name__ == "__main__":
    main()

"""The coach's timings: python benchmarks/recite_speed.py [--pupils 100000] [--attempts 10000000] [--database FILE]

At full size the database takes 5 GB. `run` is timed over HTTP on that database, with every commit synced.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import random
import sqlite3
import tempfile
import time
from contextlib import closing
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


# `mix` stands in for a seeded random number. Attempts are in the order of time, so one pupil's lie far apart.
POPULATE = (
    """
    WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < :attempts),
    drawn AS (SELECT n, (n * 48271 % 2147483647) * (n % 1009 + 16807) % 2147483647 AS mix FROM numbers)
    INSERT INTO kaopu_recite_history
        (owner, day, id, at, content, title, said, accuracy, passed, errors, mode, pass_mark, status)
    SELECT 'p' || (mix % :pupils), date('now', (n * 100 / :attempts - 99) || ' days'), printf('%032x', n), n,
        id, title, body, 0.6 + mix % 41 / 100.0, mix % 41 >= 25, :errors, 'spoken', 0.85, 'graded'
    FROM drawn CROSS JOIN texts ON number = mix / 7 % 75
    """,
    """
    WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < :pupils)
    INSERT INTO kaopu_recite_review_schedule
        (id, owner, content, title, mode, status, next_review, days, reviews, passes, accuracy_sum, card, pass_mark)
    SELECT n || id, 'p' || n, id, title, 'spoken', 'pending', date('now', ((n + number * 7) % 36 - 5) || ' days'),
        3, 1, 1, 0.9, '{}', 0.85
    FROM texts CROSS JOIN numbers WHERE (n + number) % 75 < 20
    """,
    """
    INSERT INTO kaopu_recite_error_pattern
    SELECT owner, content, 'x', title, mode, 'wrong', '', '霜', '雪', rowid % 4 + 1, '', 0, 0,
        date('now', '-50 days'), date('now', -(rowid % 41) || ' days')
    FROM kaopu_recite_review_schedule WHERE rowid % 2
    """,
    "INSERT INTO kaopu_recite_versions SELECT DISTINCT owner, 'first' FROM kaopu_recite_review_schedule",
)


async def migrate(path):
    async with Runtime(recitation(), store=f"sqlite:///{path}"):
        pass


def build(path: Path, pupils, attempts):
    """100 days of attempts, with 20 plans and 10 patterns a pupil. The file appears only once it is whole."""
    (draft := path.with_suffix(".draft")).unlink(missing_ok=True)
    asyncio.run(migrate(draft))
    error = {"kind": "wrong", "expected": "霜", "actual": "雪", "position": "第2句，第5字"}
    values = {"pupils": pupils, "attempts": attempts, "errors": json.dumps([error], ensure_ascii=False)}
    texts = [(n, text.id, text.title, text.body) for n, text in enumerate(curriculum().values())][:75]
    with closing(sqlite3.connect(draft)) as db, db:
        db.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-2000000")
        db.execute("CREATE TEMP TABLE texts (number INTEGER PRIMARY KEY, id, title, body)")
        db.executemany("INSERT INTO texts VALUES (?, ?, ?, ?)", texts)
        for statement in POPULATE:
            db.execute(statement, values)
    draft.rename(path)


def reset(path: Path, blank: Path):
    """Keep the coach's records, less stored reports, and make every other table as a new database has it."""
    asyncio.run(migrate(blank))
    others = "FROM {}.sqlite_master WHERE sql > '' AND tbl_name LIKE 'kaopu%' AND tbl_name NOT LIKE 'kaopu_recite%'"
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("ATTACH ? AS blank", [str(blank)])
        for (name,) in db.execute(f"SELECT name {others.format('main')} AND type = 'table'").fetchall():
            db.execute(f"DROP TABLE main.{name}")
        for (statement,) in db.execute(f"SELECT sql {others.format('blank')}").fetchall():
            db.execute(statement)
        db.execute("INSERT INTO main.kaopu_version SELECT * FROM blank.kaopu_version")
        db.execute("DELETE FROM main.kaopu_recite_report")
        tables = "versions", "history"
        return [
            db.execute(f"SELECT max(rowid) FROM main.kaopu_recite_{name}").fetchone()[0] for name in tables
        ]


async def timed(name, calls):
    seconds = []
    for call in calls:
        began = time.perf_counter()
        await call
        seconds.append(time.perf_counter() - began)
    show(name, seconds[5:])


async def records(path: Path, pupils):
    store = f"sqlite:///{path}"
    rng, poem = random.Random(1), curriculum()["primary-17"].body
    some = [f"p{n}" for n in rng.sample(range(pupils), min(pupils, 500))]
    async with Runtime(recitation(), store=store) as runtime:
        database, reader, now = runtime.database, service.Reader.of(runtime), time.time()

        async def due(who):
            await reader.due(await reader.pupil(who), now)

        async def report(who, period):
            await reader.report(await reader.pupil(who), period, None, now)

        for name, plan in (await database.read(plans)).items():
            print(f"{name}: {plan}")
        await timed("the due list", map(due, some))
        for period in ("daily", "weekly"):
            for how in ("made and stored", "as stored"):
                await timed(
                    f"a {period} report, {how}",
                    (report(who, period) for who in some),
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
    parser.add_argument(
        "--database", type=Path, help="Built if it is not there, and kept. Use it the same day."
    )
    parser.add_argument("--build-only", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = options.database or Path(folder, "kaopu.db")
        if not path.exists():
            build(path, options.pupils, options.attempts)
        if not options.build_only:
            pupils, attempts = reset(path, Path(folder, "blank.db"))
            print(f"{pupils:,} pupils and {attempts:,} attempts")
            grading()
            asyncio.run(records(path, pupils))


if __name__ == "__main__":
    main()

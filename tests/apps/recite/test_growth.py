import asyncio
import os
import signal
from datetime import date, timedelta

import pytest
from sqlalchemy import delete, select

from kaopu.apps.recite.records import progress, reports
from kaopu.apps.recite.records.tables import history, report
from kaopu.store import Database, copying
from kaopu.store.archive import Archive
from kaopu.store.locks import APPS, SCOPES, STORE, lock_key
from kaopu.store.tables import archive, events
from tests.scale.servers import Redis, Standby, for_tests, sql
from tests.server.shop import KEYS, Client, until

POEM = "床前明月光，疑是地上霜。举头望明月，低头思故乡。"
SLIP = POEM.replace("霜", "雪")
PARTITIONS = (
    "SELECT right(inhrelid::regclass::text, 7) FROM pg_inherits WHERE inhparent = %s::regclass ORDER BY 1"
)
ROW = {"at": 0, "content": "c", "title": "t", "mode": "spoken", "said": "", "pass_mark": 0.85}

on_postgres = pytest.mark.parametrize("store", ["postgres"], indirect=True)


async def attempts(coach):
    return (await coach.backend.read("/report/daily", user_id="ann"))["attempts"]


async def test_all_that_a_family_sees_is_the_same_when_archived_and_when_restored(coach):
    for days, said in [(26, SLIP), (1, SLIP), (1, POEM[:12]), (27, POEM), (1, POEM), (0, "")]:  # to 1 March
        coach.clock.advance(timedelta(days))
        await coach.recite(said, review=True)
    coach.clock.advance(timedelta(100))
    database, routes = coach.runtime.database, ("/review", "/marks", "/texts", "/pupils/ann/export")
    await database.write(lambda db: progress.draft(db, progress.Key("ann", date(2027, 1, 9), "d"), **ROW))

    async def seen():
        await database.write(lambda db: db.execute(delete(report)).close())
        coach.clock.advance(10)  # for the rate limit
        async with Client(coach.url, KEYS.operator_key) as console:
            runs = (await console.read("/api/console/runs"))["items"]
            found = [await console.read(f"/api/console/runs/{runs[-1]['id']}"), runs]
        found += [await coach.backend.read(route, user_id="ann") for route in routes]
        return found + [
            await coach.backend.read(f"/report/{period}", user_id="ann", date=day)
            for day in ("2027-01-31", "2027-02-01", "2027-03-01")
            for period in ("daily", "weekly")
        ]

    before = await seen()
    assert [one["attempts"] for one in before[-6:]] == [1, 2, 1, 1, 1, 1]
    moved = await Archive(database, coach.clock).move()
    assert [moved.rows[month, history.name] for month in ("2027-01", "2027-02")] == [2, 2]
    assert sorted(row.status for row in await coach.rows(history)) == ["draft", "empty", "graded"]
    assert await seen() == before
    await Archive(database).restore("2027-01")
    assert await seen() == before
    await coach.backend.delete("/pupils/ann", params={"user_id": "ann"})
    assert [await coach.rows(table) for table in (archive, history, events)] == [[], [], []]


@pytest.mark.postgres
@on_postgres
async def test_processes_that_race_into_new_months_make_each_partition_once(coach, store):
    databases = [Database(store) for _ in range(4)]
    await asyncio.gather(*(database.open() for database in databases))
    reader = databases[0].connect()
    reader.exec_driver_sql("SET idle_in_transaction_session_timeout = 0; BEGIN")
    reader.execute(select(history))  # a long report holds nobody up
    for day in (date(2026, 12, 31), date(2027, 1, 1), date(2031, 2, 28)):
        keys = [progress.Key(f"u{n}", day, "a") for n in range(4)]
        await asyncio.gather(
            *(
                database.write(lambda db, key=key: progress.draft(db, key, **ROW), scope=key.user)
                for database, key in zip(databases, keys, strict=True)
            )
        )
    reader.close()
    await asyncio.gather(*(database.close() for database in databases))
    assert sql(store, PARTITIONS, history.name) == [("2026_12",), ("2027_01",), ("2031_02",)]
    assert len(await coach.rows(history)) == 12


@pytest.mark.postgres
async def test_a_copy_makes_its_partitions_and_an_archived_one_takes_no_room(
    coach, store, postgres, tmp_path
):
    await coach.recite(POEM)
    await copying.backup(Database(store), file := tmp_path / "backup.db")
    await copying.copy(Database(f"sqlite:///{file}"), target := Database(postgres))
    assert sql(postgres, f"SELECT said FROM {history.name}_2027_01") == [(POEM,)]
    coach.clock.advance(timedelta(130))
    await target.open()
    await Archive(target, coach.clock).move()
    await target.close()
    assert sql(postgres, f"SELECT pg_relation_size('{history.name}_2027_01')") == [(0,)]


@pytest.mark.postgres
@on_postgres
async def test_no_pupil_waits_for_another(coach):
    with coach.runtime.database.connect() as other:
        locks = f"pg_advisory_lock({SCOPES}, {lock_key('bob')}), pg_advisory_lock({APPS}, 0)"
        other.exec_driver_sql(f"SELECT pg_advisory_lock_shared({STORE}, 0), {locks}")
        ann = await coach.client("ann")
        child = (await ann.post("/pupils", json={"name": "小雨"})).json()["id"]
        text = (await ann.post("/texts", json={"body": "早睡早起，天天向上。"})).json()["id"]
        await coach.recite(POEM)
        replies = [
            await ann.post("/family", json={"pass_mark": 0.9}),
            await ann.post(f"/pupils/{child}", json={"name": "小雪"}),
            await ann.post("/texts/import?filename=a.txt", content="家训\n少壮不努力，老大徒伤悲。"),
            await ann.get("/report/weekly"),
            await ann.delete("/review/primary-17"),
            await ann.delete(f"/texts/{text}"),
            await coach.backend.post("/groups/g", json={"pass_mark": 1, "members": ["ann", "ann"]}),
        ]
    assert all(reply.is_success for reply in replies)


@pytest.mark.postgres
@on_postgres
async def test_a_replica_serves_reports_only_while_it_has_the_latest_attempt(
    open_coach, store, postgres_server, monkeypatch
):
    make, on_replica = reports.make, []

    def watched(db, *arguments):
        on_replica.append(db.exec_driver_sql("SELECT pg_is_in_recovery()").scalar())
        return make(db, *arguments)

    async def attempt_and_report():
        await coach.recite(POEM)
        return await attempts(coach), on_replica[-1]

    monkeypatch.setattr(reports, "make", watched)
    monkeypatch.setattr("kaopu.store.replica.PAUSE", 0)
    monkeypatch.setattr("kaopu.store.replica.TIMEOUT", 60)
    with Standby(postgres_server) as standby:
        monkeypatch.setenv("KAOPU_REPLICA", standby.url(store.rpartition("/")[2]))
        coach = await open_coach()
        await coach.recite(POEM)
        await until(standby.is_level)
        assert (await attempts(coach), on_replica) == (1, [True])

        standby.sql("SELECT pg_wal_replay_pause()")
        await until(lambda: standby.sql("SELECT pg_get_wal_replay_pause_state()") == [("paused",)])
        assert await attempt_and_report() == (2, False)

        ((backend,),) = standby.sql("SELECT pid FROM pg_stat_activity WHERE application_name = 'kaopu'")
        os.kill(backend, signal.SIGSTOP)
        try:
            with monkeypatch.context() as hurried:
                hurried.setattr("kaopu.store.replica.TIMEOUT", 0.05)
                assert await attempt_and_report() == (3, False)
        finally:
            os.kill(backend, signal.SIGCONT)

        standby.crash()
        assert await attempt_and_report() == (4, False)
        standby.start()
        await coach.recite(POEM)
        await until(standby.is_level)
        assert (await attempts(coach), on_replica[-1]) == (5, True)


@pytest.mark.sqlite
async def test_redis_answers_until_any_server_writes_and_forgets_an_erased_pupil(open_coach, monkeypatch):
    async def seen():
        due = (await coach.backend.read("/review", user_id="ann"))["items"]
        return len(due), await attempts(coach)

    monkeypatch.setattr("kaopu.store.hot.TIMEOUT", 20)
    monkeypatch.setattr("kaopu.store.cache.LIFE", 10**9)
    cut_off = await open_coach()  # it never reaches Redis, as if that were down at each of its writes
    with for_tests(Redis) as redis:
        monkeypatch.setenv("KAOPU_REDIS", redis.url)
        coach = await open_coach()
        await cut_off.recite(POEM)
        assert await seen() == (0, 1)
        with monkeypatch.context() as broken:
            broken.setattr(progress, "due", None)
            broken.setattr(reports, "stored", None)
            assert await seen() == (0, 1)
        for one in (coach, cut_off):
            one.clock.advance(timedelta(1))
        assert await seen() == (1, 0)
        await cut_off.recite(POEM, review=True)
        assert await seen() == (0, 1)
        await coach.runtime.erase(user="ann")
        assert (await seen(), redis.client.keys("kaopu:cache:*")) == ((0, 0), [])
        await cut_off.recite(POEM)
    assert await seen() == (0, 1)

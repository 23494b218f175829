import asyncio
import importlib
import pkgutil
import sqlite3
import stat
import sys
import threading

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import kaopu
from kaopu import Agent, ConfigError, StoreError
from kaopu.store import Database, metadata


@pytest.fixture
async def database(store):
    database = Database(store)
    await database.open()
    yield database
    await database.close()


def sql(statement):
    return lambda connection: (
        connection.exec_driver_sql(statement).scalars().all()
        if "SELECT" in statement or "PRAGMA" in statement
        else connection.exec_driver_sql(statement).close()
    )


@pytest.mark.sqlite
async def test_commits_are_durable_and_the_file_is_private(database):
    assert [await database.write(sql(f"PRAGMA {name}")) for name in ("journal_mode", "synchronous")] == [
        ["wal"],
        [2],
    ]
    assert stat.S_IMODE(database.path.stat().st_mode) == 0o600


async def test_the_migrations_give_the_declared_tables(database):
    for module in pkgutil.walk_packages(kaopu.__path__, "kaopu."):
        if module.name != "kaopu.acceptance.load.generator":  # importing Locust patches threads and sockets
            importlib.import_module(module.name)
    assert (
        await database.read(
            lambda connection: compare_metadata(MigrationContext.configure(connection), metadata)
        )
        == []
    )
    assert all(name.startswith("kaopu_") for name in metadata.tables)


@pytest.mark.sqlite
async def test_writes_that_wait_together_share_a_commit_and_fail_alone(database):
    await database.write(sql("CREATE TABLE t (n)"))
    held, statements = threading.Event(), []

    def hold(connection):
        connection.connection.set_trace_callback(statements.append)
        held.wait(10)

    def insert(number):
        def work(connection):
            connection.exec_driver_sql(f"INSERT INTO t VALUES ({number})")
            if number == 3:
                connection.commit()

        return work

    writes = [database.write(hold), *(database.write(insert(number)) for number in range(50))]
    held.set()
    results = await asyncio.gather(*writes, return_exceptions=True)
    assert [type(result) for result in results if result] == [ConfigError]
    assert await database.read(sql("SELECT n FROM t")) == [number for number in range(50) if number != 3]
    assert statements.count("COMMIT") <= 3


async def test_a_database_from_a_newer_release_is_refused_untouched(database, store):
    await database.write(sql("INSERT INTO kaopu_version VALUES (999)"))
    with pytest.raises(StoreError, match="newer release"):
        await Database(store).open()
    assert max(await database.read(sql("SELECT version FROM kaopu_version"))) == 999


async def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (path := tmp_path / "notes.db").write_text("my notes " * 50)
    with pytest.raises(StoreError, match=r"notes\.db.*not a SQLite database"):
        await Database(f"sqlite:///{path}").open()
    assert path.read_text() == "my notes " * 50


@pytest.mark.parametrize("url", ["teller.db", "mysql://app:hunter2@db/x"])
def test_a_bad_url_says_how_to_write_one(url):
    with pytest.raises(ConfigError, match="sqlite:///") as caught:
        Database(url)
    assert "hunter2" not in str(caught.value)


async def test_several_processes_can_create_the_database_at_once(store):
    code = f"import asyncio, kaopu.store as s; asyncio.run(s.Database({store!r}).open())"
    processes = [await asyncio.create_subprocess_exec(sys.executable, "-c", code) for _ in range(3)]
    assert [await process.wait() for process in processes] == [0] * 3
    with Database(store).connect() as connection:
        versions = sql("SELECT * FROM kaopu_version")(connection)
    assert versions == list(range(1, len(versions) + 1))


async def test_a_lone_write_commits_at_once_but_never_waits_on_the_event_loop(tmp_path):
    await (database := Database(f"sqlite:///{tmp_path / 'lone.db'}")).open()
    database._pace = 0
    assert database.run_alone(sql("CREATE TABLE t (n)")).done()
    other = sqlite3.connect(tmp_path / "lone.db", isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    assert database.run_alone(sql("INSERT INTO t VALUES (1)")) is None  # the file is locked
    queued = database.write(sql("INSERT INTO t VALUES (2)"))
    assert database.run_alone(sql("INSERT INTO t VALUES (3)")) is None  # the writer is at work
    other.close()
    await queued
    database._pace = 0.01
    assert database.run_alone(sql("INSERT INTO t VALUES (4)")) is None  # the disk is slow
    assert await database.read(sql("SELECT n FROM t")) == [2]
    await database.close()


@pytest.mark.sqlite
async def test_a_commit_asks_for_the_drives_own_cache_to_be_flushed(start):
    database = (await start(Agent("a"))).database
    assert await database.write(lambda db: db.exec_driver_sql("PRAGMA fullfsync").scalar()) == 1

import asyncio
import stat
from array import array
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from kaopu import Answer, ConfigError, NotFound, Runtime, StoreError
from kaopu.cli import app
from kaopu.search.stored import StoreCache
from kaopu.store import Database, copying
from tests.runtime.kit import PAY, Bank
from tests.scale.servers import sql

pytestmark = pytest.mark.sqlite

VECTOR = array("f", [0.25, -3]).tobytes()


async def kaopu(*arguments):
    return await asyncio.to_thread(CliRunner().invoke, app, ["db", *map(str, arguments)])


async def make(url, *statements):
    await (database := Database(url)).open()
    await database.write(lambda db: [db.exec_driver_sql(statement).close() for statement in statements])
    await database.close()


@pytest.mark.postgres
async def test_a_form_shown_on_sqlite_is_approved_on_postgresql(store, postgres, start):
    bank = Bank()
    async with Runtime(bank.agent([PAY, "Hello."]), store=store) as old:
        form = await old.chat("c", user="u").send("pay \0" + "long " * 500)
        await old.memory("u").remember("I live in Hangzhou")
        await StoreCache(old.database).put("u", {"k": VECTOR})
        journal = await old.chat("c", user="u").journal()
        erased = await old.chat("gone", user="gone").submit("Hi")
        await erased.outcome
        await old.erase(user="gone")

    result = await kaopu("copy", postgres, "--store", store)
    assert "kaopu_events" in result.output, result.exception
    new = await start(bank.agent(["Paid.", "Hello."]), store=postgres)
    assert await new.chat("c", user="u").journal() == journal
    assert isinstance(await new.chat("c", user="u").approve(form.id), Answer)
    assert len(bank.paid) == 1
    assert await new.memory("u").recall("Hangzhou")
    assert await StoreCache(new.database).get("u", ["k"]) == {"k": VECTOR}
    assert (await new.chat("next", user="u").submit("Hi")).stream > erased.stream
    with pytest.raises(ConfigError, match="has rows"):
        await copying.copy(Database(store), Database(postgres))


@pytest.mark.postgres
async def test_an_apps_own_table_is_copied_or_named_and_never_left_out(store, postgres):
    await make(store, "CREATE TABLE stock AS SELECT 7 AS n, 'pen' AS item")
    with pytest.raises(ConfigError, match="your own tables: stock"):
        await copying.copy(Database(store), Database(postgres))
    sql(postgres, "CREATE TABLE stock (n int)")
    with pytest.raises(ConfigError, match=r"stock\.item"):
        await copying.copy(Database(store), Database(postgres))
    sql(postgres, "ALTER TABLE stock ADD item text")
    await copying.copy(Database(store), Database(postgres))
    assert sql(postgres, "SELECT * FROM stock") == [(7, "pen")]


@pytest.mark.postgres
async def test_a_time_is_the_same_moment_whatever_the_servers_zone(store, migrated):
    await make(store, "CREATE TABLE sales (at DATETIME)", "INSERT INTO sales VALUES ('2026-01-31 23:00:00')")
    sql(migrated, "CREATE TABLE sales (at timestamptz)")
    sql(migrated, f"ALTER DATABASE {migrated.rpartition('/')[2]} SET timezone = 'Asia/Shanghai'")
    await copying.copy(Database(store), Database(migrated))
    assert sql(migrated, "SELECT at FROM sales") == [(datetime(2026, 1, 31, 23, tzinfo=UTC),)]


@pytest.mark.postgres
async def test_a_store_that_is_in_use_is_not_copied(store, migrated, start):
    chat = (await start(Bank().agent(["Hello.", "Still here."]))).chat(user="u")
    await chat.send("Hi")
    with pytest.raises(StoreError, match="Stop"):
        await copying.copy(Database(store), Database(migrated))
    assert sql(migrated, "SELECT * FROM kaopu_streams") == []
    assert (await chat.send("Hi")).text == "Still here."


@pytest.mark.postgres
@pytest.mark.parametrize("moved_on", [False, True])
async def test_the_store_that_is_copied_is_the_one_in_use(store, migrated, tmp_path, monkeypatch, moved_on):
    other = f"sqlite:///{tmp_path / 'other.db'}"
    for name, url in {"in data": store, "named": other}.items():
        await make(url, f"INSERT INTO kaopu_followers VALUES ('{name}', 0)")
    monkeypatch.setenv("KAOPU_STORE", migrated if moved_on else other)
    await kaopu("copy", migrated, "--data", tmp_path)
    assert sql(migrated, "SELECT name FROM kaopu_followers") == [("in data" if moved_on else "named",)]


async def test_a_backup_of_a_running_store_is_whole_and_private(store, start, tmp_path):
    chat = (await start(Bank().agent([PAY]))).chat("c", user="u")
    await chat.send("pay")
    file = tmp_path / "it's.db"
    assert (await kaopu("backup", file, "--store", store)).exit_code == 0
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    restored = await start(Bank().agent([]), store=f"sqlite:///{file}")
    assert await restored.chat("c", user="u").waiting() == await chat.waiting() != []
    assert "left as it is" in str((await kaopu("backup", file, "--store", store)).exception)
    assert "cannot be written" in str(
        (await kaopu("backup", tmp_path / "no/b.db", "--store", store)).exception
    )
    assert isinstance(
        (await kaopu("backup", tmp_path / "b.db", "--data", tmp_path / "typo")).exception, NotFound
    )

import asyncio
import stat
from array import array

import pytest
from sqlalchemy import text
from typer.testing import CliRunner

from kaopu import Agent, Answer, ConfigError, NotFound, Runtime
from kaopu.cli import app
from kaopu.search.stored import StoreCache
from kaopu.store import Database, copying
from tests.runtime.kit import PAY, Bank
from tests.scale.servers import sql

pytestmark = pytest.mark.sqlite

VECTOR = array("f", [0.25, -3]).tobytes()


async def kaopu(*arguments):
    return await asyncio.to_thread(CliRunner().invoke, app, ["db", *map(str, arguments)])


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
async def test_an_apps_own_table_is_copied_or_named_and_never_left_out(store, postgres, start):
    old = await start(Agent("a"))
    await old.database.write(lambda db: db.execute(text("CREATE TABLE stock AS SELECT 7 AS n")).close())
    with pytest.raises(ConfigError, match="your own tables: stock"):
        await copying.copy(Database(store), Database(postgres))
    sql(postgres, "CREATE TABLE stock (n int)")
    await copying.copy(Database(store), Database(postgres))
    assert sql(postgres, "SELECT n FROM stock") == [(7,)]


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

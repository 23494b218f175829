import asyncio
import json

import pytest
from typer.testing import CliRunner

from kaopu.cli.memory import app
from kaopu.core.errors import NotFound
from kaopu.memory import Memories, Turn
from kaopu.store import Database


@pytest.fixture
def run(tmp_path):
    store = f"sqlite:///{tmp_path}/kaopu.db"

    async def fill():
        await (database := Database(store)).open()
        said = ["我住在北京", "我搬到上海了", "[/bold] \x1b[2J\nhello"]
        await (
            Memories(database).of("ann").observe(Turn("c1", n, 1e9 + n, text) for n, text in enumerate(said))
        )
        await database.close()

    asyncio.run(fill())
    env = {"KAOPU_DATA": str(tmp_path), "KAOPU_STORE": None}
    return lambda *words: CliRunner().invoke(app, [*words, "--user", "ann"], env=env)


def test_an_item_is_listed_explained_rolled_back_and_forgotten(run):
    id, key, *_, text = run("list").output.splitlines()[1].split()
    assert (key, text) == ("home", "我搬到上海了")
    assert [line.split()[2] for line in run("explain", id).output.splitlines()[1:]] == ["new", "replaced"]
    assert "我住在北京" in run("rollback", id).output
    assert len(json.loads(run("export").output)["profile"]) == 2
    assert run("forget", id).exit_code == 0
    assert "北京" not in run("export").output


def test_a_users_text_is_shown_as_text(run):
    assert "[/bold] hello" in run("list", "--episodes").output


def test_mistakes_are_named_and_create_nothing(run, tmp_path):
    assert isinstance(run("forget", "item-99").exception, NotFound)
    assert "no database" in str(run("list", "--store", f"sqlite:///{tmp_path}/typo.db").exception)
    assert "no database" in str(run("list", "--data", str(tmp_path / "typo")).exception)
    assert not (tmp_path / "typo.db").exists()


def test_an_agent_sees_only_its_own_and_what_the_app_stated(run, tmp_path):
    async def learn():
        await (database := Database(f"sqlite:///{tmp_path}/kaopu.db")).open()
        await Memories(database).of("ann", "doctor").remember("I have diabetes")
        await database.close()

    asyncio.run(learn())
    assert run("list").output.splitlines()[-1].split()[-4:] == ["doctor", "I", "have", "diabetes"]
    shop = run("list", "--agent", "shop").output
    assert ("diabetes" in shop, "上海" in shop) == (False, True)

import asyncio
from types import SimpleNamespace

from typer.testing import CliRunner

from kaopu import Agent, InputError, Runtime
from kaopu.cli.database import app


async def run(*words):
    return await asyncio.to_thread(CliRunner().invoke, app, list(map(str, words)))


async def test_the_users_that_a_backup_brings_back_are_erased_again(tmp_path):
    live, restored = (f"sqlite:///{tmp_path / name}" for name in ("live.db", "friday.db"))
    async with Runtime(Agent("a"), store=live) as runtime:
        for user in ("gone-user", "kept-user"):
            await runtime.chat(user, user=user).send("Hello")
        await run("backup", tmp_path / "friday.db", "--store", live)
        await runtime.erase(user="gone-user")
    (file := tmp_path / "erasures.json").write_text((await run("erasures", "--store", live)).output)
    assert "gone-user" not in file.read_text()
    assert "again: 1." in (await run("erase-again", file, "--store", restored)).output

    told = []

    async def erase(user, pseudonym):
        await asyncio.sleep(0.1)
        told.append(user)

    async with Runtime(Agent("a"), store=restored, deps=SimpleNamespace(erase=erase)) as runtime:
        assert told == ["gone-user"]
        assert not await runtime.journal.find("gone-user")
        assert await runtime.journal.find("kept-user")
    file.write_text("gone-user")
    assert isinstance((await run("erase-again", file, "--store", restored)).exception, InputError)

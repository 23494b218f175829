import asyncio
import os
import pty
import sys

import pytest

from kaopu import Fault
from kaopu.tools.mcp import McpServers

SHOP = '''
from kaopu import Agent, effect

print("Loading the shop.")

@effect
def order(item: str) -> str:
    """Order an item."""
    print(item, file=open("orders", "a"))
    return "ordered"

agent = Agent("shop", tools=[order])
'''
COMMAND = ["-c", "import typer; from kaopu.cli.mcp import mcp; typer.run(mcp)", "shop:agent"]
KEY = "a-key-for-this-test-0123"


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    (tmp_path / "shop.py").write_text(SHOP)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("KAOPU_STORE", raising=False)


async def start(*arguments, **options):
    pipe = asyncio.subprocess.PIPE
    return await asyncio.create_subprocess_exec(
        sys.executable, *COMMAND, *arguments, stdout=pipe, stderr=pipe, **options
    )


async def test_a_form_from_stdio_is_approved_at_a_terminal_and_not_through_a_pipe(tmp_path):
    async with McpServers({"shop": {"command": sys.executable, "args": COMMAND}}) as servers:
        order, follow_up = servers.tools
        report = await order(item="tea")

        piped = await start("--form", report["form"], stdin=asyncio.subprocess.PIPE)
        assert b"at a terminal" in (await piped.communicate(b"y\n"))[1]
        assert not (tmp_path / "orders").exists()

        keyboard, terminal = pty.openpty()
        os.write(keyboard, b"y\n")
        shown, _ = await (await start("--form", report["form"], stdin=terminal)).communicate()
        os.close(keyboard), os.close(terminal)
        assert b"item: tea" in shown
        assert (await follow_up(request=report["request"]))["result"] == "ordered"
    assert (tmp_path / "orders").read_text() == "tea\n"


async def test_http_takes_only_the_bearer_key():
    process = await start("--port", "0", env=os.environ | {"KAOPU_API_KEY": KEY})
    try:
        await process.stderr.readline()
        url = (await process.stderr.readline()).decode().split()[0]
        assert url.startswith("http://127.0.0.1:")
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            with pytest.raises(Fault, match="401"):
                await McpServers({"shop": {"url": url, "headers": headers}}).__aenter__()
        async with McpServers(
            {"shop": {"url": url, "headers": {"Authorization": f"Bearer {KEY}"}}}
        ) as servers:
            assert (await servers.tools[0](item="tea"))["status"] == "needs_approval"
    finally:
        process.terminate()
        await process.communicate()

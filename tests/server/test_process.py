import asyncio
import json
import re
import signal
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kaopu.cli import app
from kaopu.server import Caller, Keys
from tests.server.shop import Client, events, until

KAOPU = Path(sys.executable).with_name("kaopu")
SHOP = f"{Path(__file__).with_name('shop.py')}:agent"
PIPE = asyncio.subprocess.PIPE


@pytest.fixture
async def launch(tmp_path):
    async with AsyncExitStack() as stack:

        async def launch(*arguments):
            process = await asyncio.create_subprocess_exec(
                KAOPU, "serve", *arguments, "--port=0", "--data=data", cwd=tmp_path, stdout=PIPE, stderr=PIPE
            )
            stack.push_async_callback(process.wait)
            stack.callback(lambda: process.returncode is None and process.kill())
            url, *links = re.findall(r"http\S+", (await process.stdout.readuntil(b"API:")).decode())
            key = json.loads((tmp_path / "data/keys.json").read_text())["api_key"]
            return process, await stack.enter_async_context(Client(url, key)), links

        yield launch


async def test_with_no_settings_it_serves_the_teller_on_loopback_and_its_links_sign_in(launch):
    process, backend, links = await launch()
    assert backend.base_url.host == "127.0.0.1"
    async with Client(backend.base_url) as browser:
        for link in links:
            await browser.get(link)
        form = (await browser.post("/api/agents/teller/run", json={"text": "给张三转 1 万 2"})).json()["form"]
        assert form["fields"]["amount"]["value"] == "12000"
        assert (await browser.read("/api/console/runs"))["items"][0]["user_id"] == "demo"
    await backend.get("/api/chats?user_id=6222021234567890")
    process.send_signal(signal.SIGINT)
    log = (await process.communicate())[1].decode()
    lines = [json.loads(line) for line in log.splitlines()]
    assert (process.returncode, lines[-1]["route"], lines[-1]["user"]) == (0, "/api/chats", "****7890")
    assert not any(link.partition("token=")[2] in log for link in links)


async def test_stopping_lets_a_run_end_and_takes_no_more(launch, tmp_path):
    process, client, _ = await launch(SHOP, "--grace=60")
    waiting = asyncio.create_task(client.say("hold", user_id="ann"))
    await until((tmp_path / "holding").exists)
    assert (await client.get("/readyz")).is_success
    process.terminate()

    async def unready():
        return (await client.get("/readyz")).status_code == 503

    await until(unready)
    assert (await client.say("hi", user_id="bob")).json()["code"] == "stopping"
    (tmp_path / "released").touch()
    assert (await waiting).json()["text"] == "Done now."
    assert await process.wait() == 0


async def test_what_outlasts_the_grace_is_told_so_and_goes_on_after_a_restart(launch, tmp_path):
    process, client, _ = await launch(SHOP, "--grace=0", "--log-level=warning")
    task = (await client.say("hold", "run-async", user_id="ann")).json()["task_id"]
    async with client.stream(
        "POST", "/api/agents/shop/stream", json={"user_id": "ann", "text": "hold"}
    ) as reply:
        process.terminate()
        assert [data async for _, _, data in events(reply)][-1]["code"] == "stopping"
    assert ((await process.communicate())[1], process.returncode) == (b"", 0)

    (tmp_path / "released").touch()
    _, client, _ = await launch(SHOP)
    assert (await client.finished(task))["result"]["text"] == "Done now."


async def test_after_a_kill_a_repeated_request_joins_its_run(launch, tmp_path):
    def ask():
        return client.say("hold", user_id="ann", headers={"Idempotency-Key": "k"})

    async def answered():
        return (reply := await ask()).status_code != 409 and reply

    process, client, _ = await launch(SHOP)
    lost = asyncio.create_task(ask())
    await until((tmp_path / "holding").exists)
    process.kill()
    await asyncio.gather(lost, return_exceptions=True)
    (tmp_path / "released").touch()
    _, client, _ = await launch(SHOP, "--rate=1000", "--log-level=warning")
    assert (await until(answered)).json()["text"] == "Done now."
    assert [chat["turns"] for chat in (await client.read("/api/chats", user_id="ann"))["items"]] == [1]


def test_a_link_carries_an_operators_name_and_needs_the_servers_keys(tmp_path):
    arguments = ["link", "--operator=olive", f"--data={tmp_path}"]
    assert "No server has kept its keys" in str(CliRunner().invoke(app, arguments).exception)
    keys = Keys.load(tmp_path)
    link = CliRunner().invoke(app, arguments).stdout.strip()
    assert keys.holder(link.partition("token=")[2]) == Caller("operator", "olive")


async def test_a_port_in_use_is_explained(shop, tmp_path):
    arguments = ["serve", SHOP, f"--port={shop.ann.base_url.port}"]
    process = await asyncio.create_subprocess_exec(KAOPU, *arguments, cwd=tmp_path, stderr=PIPE)
    assert (await process.communicate())[1].decode().startswith("kaopu: Cannot listen on 127.0.0.1")

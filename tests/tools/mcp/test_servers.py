import asyncio
import json
import logging
import os
import re
import signal
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from kaopu import Agent, Answer, Call, ConfigError, Confirm, Failed, Fault, Kind, Runtime, Unsettled
from kaopu.testing import FakeClock, ScriptedModel
from kaopu.tools import EffectTool, Tool
from kaopu.tools.mcp import McpServers

SCRIPT = str(Path(__file__).with_name("odd_server.py"))


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture
def odd(log):
    return {"command": sys.executable, "args": [SCRIPT], "env": {"LOG": str(log)}}


def count(log, line):
    return log.read_text().split().count(line)


def alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110 (another process gives no event to wait on)
            await asyncio.sleep(0.01)


def by_name(servers):
    return {tool.name.removeprefix("odd__"): tool for tool in servers.tools}


@asynccontextmanager
async def running(servers):
    """A runtime that takes `TOOL {ARGUMENTS}` as a call."""

    def route(text):
        name, _, arguments = text.partition(" ")
        return Call(f"odd__{name}", **json.loads(arguments or "{}"))

    agent = Agent("a", tools=servers.tools, routes=[route])
    async with Runtime(agent, store="sqlite://", clock=FakeClock()) as runtime:
        yield runtime


async def test_tools_are_listed_in_full_and_are_effects_unless_marked_or_trusted(odd, caplog):
    config = {"mcpServers": {"odd": odd, "twin": odd | {"disabledTools": ["die"]}}}
    async with McpServers(config, read_only=["odd__e*"], trust_hints=["twin"]) as servers:
        tools = Agent("a", tools=servers.tools).tools
    names = {tool.name for tool in servers.tools}
    assert len(names) == 19
    assert {name for name in names if isinstance(tools[name], Tool)} == {"odd__echo", "odd__env", "twin__pid"}
    assert isinstance(tools["odd__pid"], EffectTool)
    assert "twin__die" not in names
    assert "odd__broken is left out" in caplog.text


async def test_an_effect_waits_for_approval_and_gets_exactly_its_arguments(odd, log):
    async with McpServers({"odd": odd}) as servers, running(servers) as runtime:
        chat = runtime.chat(user="u")
        for arguments in ({"ctx": "a", "key": "b", "result": "c"}, {"ctx": "没有 key"}, {"unlisted": [1]}):
            before = count(log, "echo")
            form = await chat.send(f"echo {json.dumps(arguments)}")
            assert isinstance(form, Confirm)
            assert count(log, "echo") == before
            assert (await chat.approve(form.id)).effects[-1].result["got"] == arguments
        assert isinstance(await chat.send('echo {"key": 5}'), Failed)
    assert count(log, "echo") == 3


async def test_a_model_reads_results_errors_and_what_is_not_text(odd, log):
    calls = [
        Call("odd__pid"),
        Call("odd__echo", pid={"$result": "1.pid"}),
        Call("odd__picture"),
        Call("odd__fail"),
    ]
    model = ScriptedModel([calls, "Done."])
    async with (
        McpServers({"odd": odd}, read_only="*") as servers,
        Runtime(Agent("a", model, tools=servers.tools), store="sqlite://") as runtime,
    ):
        chat = runtime.chat(user="u")
        await chat.send("Go.")
        _, echo, picture, failure = (m.content for m in (await chat.state()).history if m.role == "tool")
    assert json.loads(echo)["got"] == {"pid": json.loads(echo)["pid"]}
    assert (
        picture
        == "A chart.\n[image not shown: image/png]\n[file:///a.txt]\n说明\n[link: data, file:///b.csv]"
    )
    assert "The disk is full." in failure
    assert count(log, "fail") == 1


async def test_an_effect_that_errs_or_kills_its_server_is_in_doubt_and_is_not_resent(odd, log):
    async with McpServers({"odd": odd}, no_confirm="*") as servers, running(servers) as runtime:
        for name in ("fail", "die"):
            assert isinstance(await runtime.chat(user="u").send(name), Unsettled)
        assert isinstance(await runtime.chat(user="u").send("write"), Answer)
        assert len(await runtime.reconcile()) == 2
    assert (count(log, "fail"), count(log, "die"), count(log, "started")) == (1, 1, 2)


async def test_after_a_servers_result_a_models_effect_needs_a_form_despite_no_confirm(odd):
    async with McpServers({"odd": odd}, no_confirm="*") as servers:
        model = ScriptedModel([Call("odd__write"), Call("odd__write")])
        async with Runtime(Agent("a", model, tools=servers.tools), store="sqlite://") as runtime:
            form = await runtime.chat(user="u").send("Write it down twice")
    assert isinstance(form, Confirm)
    assert [record.status for record in form.effects] == ["SUCCESS", "VALIDATED"]


async def test_a_server_that_died_while_idle_puts_no_effect_in_doubt(odd, log):
    async with McpServers({"odd": odd}, no_confirm="*") as servers, running(servers) as runtime:
        chat = runtime.chat(user="u")
        first = (await chat.send("write")).effects[0].result["pid"]
        os.kill(first, signal.SIGKILL)
        second = (await chat.send("write")).effects[0].result["pid"]
        assert second != first

        log.unlink()
        log.mkdir()  # now it cannot start
        os.kill(second, signal.SIGKILL)
        [record] = (await chat.send("write")).effects
        assert (record.status, record.code) == ("FAILED", "unreachable")


async def test_a_death_and_a_hang_are_typed_failures_and_the_next_call_works(odd):
    async with McpServers({"odd": odd}, read_only="*", timeout=1) as servers:
        tools = by_name(servers)
        pids = [(await tools["pid"]())["pid"]]
        for name, kind in (("die", Kind.DOWN), ("hang", Kind.TIMEOUT)):
            with pytest.raises(Fault) as failure:
                await tools[name]()
            assert failure.value.kind is kind
            pids.append((await tools["pid"]())["pid"])
    assert len(set(pids)) == 3
    assert not any(map(alive, pids))
    with pytest.raises(Fault, match="closed"):
        await tools["pid"]()


async def test_cancelling_a_run_ends_the_process_that_it_was_calling(odd, log):
    async with McpServers({"odd": odd}, read_only="*") as servers, running(servers) as runtime:
        pid, chat = (await by_name(servers)["pid"]())["pid"], runtime.chat(user="u")
        run = asyncio.create_task(chat.send("hang"))
        await until(lambda: count(log, "hang"))
        await chat.cancel()
        assert (await run).reason == "cancelled"
        await until(lambda: not alive(pid))


async def test_cancelling_one_run_lets_the_others_on_that_process_finish(odd, log):
    async with McpServers({"odd": odd}, read_only="*") as servers, running(servers) as runtime:
        pid, chat = (await by_name(servers)["pid"]())["pid"], runtime.chat(user="u")
        doomed = asyncio.create_task(chat.send('wait {"gate": "never"}'))
        other = asyncio.create_task(runtime.chat(user="v").send('wait {"gate": "signal"}'))
        await until(lambda: count(log, "wait") == 2)
        await chat.cancel()
        await doomed
        assert (await by_name(servers)["pid"]())["pid"] != pid
        os.kill(pid, signal.SIGUSR1)
        assert f"pid: {pid}" in (await other).text
        await until(lambda: not alive(pid))
    assert count(log, "wait") == 2


async def test_ten_overlapping_runs_share_one_server_and_finish_out_of_order(odd, log):
    async with McpServers({"odd": odd}, read_only="*") as servers, running(servers) as runtime:
        runs = [asyncio.create_task(runtime.chat(user="u").send(f'wait {{"gate": {n}}}')) for n in range(10)]
        await until(lambda: count(log, "wait") == 10)
        for number in (7, 2, 9, 0, 5, 1, 8, 3, 6, 4):
            await by_name(servers)["release"](gate=number)
            assert f'{{"gate":{number}}}' in (await runs[number]).text
    assert (count(log, "started"), count(log, "stopped")) == (1, 1)


async def test_a_server_gets_only_its_own_variables_and_its_errors_and_log_lose_its_secrets(
    odd, monkeypatch, caplog
):
    monkeypatch.setenv("CRM_PAT", "c0rrect-h0rse-battery")
    monkeypatch.setenv("UNRELATED", "private")
    odd["env"] |= {
        "LOGIN": "${CRM_PAT}",
        "PIN_KEY": "h0rse-22",
        "FAILURE": "Neither ${CRM_PAT} nor h0rse-22 works.",
    }
    caplog.set_level(logging.INFO, "kaopu.mcp")
    async with McpServers({"odd": odd}, read_only="*") as servers, running(servers) as runtime:
        chat = runtime.chat(user="u")
        assert (await chat.send('env {"name": "UNRELATED"}')).text == "unset"
        assert (await chat.send("fail")).text == "Neither [secret] nor [secret] works."
        assert "h0rse" not in repr(await chat.journal())
        assert (await chat.send('env {"name": "LOGIN"}')).text == "c0rrect-h0rse-battery"
    assert "odd: using [secret]" in caplog.text


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "no-such-program"}, "'no-such-program' was not found"),
        ({"args": ["-c", "raise SystemExit('Set BANK_URL first.')"]}, "Set BANK_URL first."),
        ({"env": {"LOG": os.devnull, "ENDLESS": "1"}}, "does not end"),
    ],
)
async def test_a_server_that_cannot_start_is_named_with_the_cause(odd, entry, cause):
    with pytest.raises(Fault, match=f"'bad' failed: .*{cause}"):
        await McpServers({"bad": odd | entry}).__aenter__()


async def test_a_server_that_never_answers_is_stopped(tmp_path):
    code = "import os, signal; print(os.getpid(), file=open('pid', 'w'), flush=True); signal.pause()"
    mute = {"command": sys.executable, "args": ["-c", code], "cwd": tmp_path}
    with pytest.raises(Fault) as failure:
        await McpServers({"mute": mute}, start_timeout=0.3).__aenter__()
    assert failure.value.kind is Kind.TIMEOUT
    assert not alive(int((tmp_path / "pid").read_text()))


async def test_a_mistyped_name_is_refused_and_the_server_is_stopped(odd, log):
    with pytest.raises(ConfigError, match="'od'"):
        McpServers({"odd": odd}, trust_hints=["od"])
    with pytest.raises(ConfigError, match=r"'echo' matches no MCP tool.*odd__echo"):
        await McpServers({"odd": odd}, read_only=["echo"]).__aenter__()
    assert count(log, "stopped") == 1


async def test_a_server_over_http_is_reached_again_after_a_restart(log):
    async def start(port):
        process = await asyncio.create_subprocess_exec(
            sys.executable, SCRIPT, str(port), stdout=asyncio.subprocess.PIPE, env={"LOG": str(log)}
        )
        return process, int(await process.stdout.readline())

    process, port = await start(0)
    try:
        config = {"odd": {"type": "streamable-http", "url": f"http://127.0.0.1:{port}/mcp"}}
        async with (
            McpServers(config, no_confirm="*", trust_hints=True) as servers,
            running(servers) as runtime,
        ):
            chat = runtime.chat(user="u")
            assert isinstance(await chat.send("die"), Unsettled)
            await process.wait()
            assert (await runtime.chat(user="u").send("pid")).reason == Kind.DOWN
            assert (await runtime.chat(user="u").send("write")).effects[0].code == "unreachable"
            process, _ = await start(port)
            assert (await runtime.chat(user="u").send("write")).effects[0].result["pid"] == process.pid
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def test_the_reference_time_server():
    pytest.importorskip("mcp_server_time")
    config = {"mcpServers": {"time": {"command": sys.executable, "args": ["-m", "mcp_server_time"]}}}
    call = Call(
        "time__convert_time", source_timezone="Asia/Shanghai", time="09:30", target_timezone="Asia/Tokyo"
    )
    model = ScriptedModel([call, "Done."])
    async with (
        McpServers(config, trust_hints=True) as servers,
        Runtime(Agent("a", model, tools=servers.tools), store="sqlite://") as runtime,
    ):
        assert (await runtime.chat(user="u").send("What is 9:30 in Tokyo?")).text == "Done."
    assert any("10:30:00+09:00" in message.content for message in model.requests[1].messages)


PROGRAM = """
import asyncio, json, os, sys
from kaopu import Agent, Call
from kaopu.tools.mcp import McpServers

async def listed():
    return McpServers({"odd": json.loads(sys.argv[1])}, read_only="odd__pid").tools

agent = Agent("a", tools=asyncio.run(listed()), routes=[lambda text: Call("odd__pid")], memory=False)
print(agent.ask("one").text, agent.ask("two").text, sep="\\n")
"""


def test_tools_taken_with_no_async_with_serve_every_loop_from_one_process_that_ends_with_ours(odd, log):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, json.dumps(odd)],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )
    [pid] = set(re.findall(r"\d+", done.stdout))
    assert (done.stdout.count(pid), alive(int(pid)), count(log, "stopped")) == (2, False, 1)
    assert "Traceback" not in done.stderr


def test_tools_of_a_server_that_cannot_start_say_why_each_time():
    servers = McpServers({"gone": {"command": "no-such-program"}})
    for _ in range(2):
        with pytest.raises(Fault, match="no-such-program"):
            _ = servers.tools

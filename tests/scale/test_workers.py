import asyncio
import os
import signal
import sys
from contextlib import suppress
from datetime import timedelta

import pytest

from kaopu import Agent, Answer, ConfigError, KaopuError, Runtime, Unsettled, tool
from kaopu.core.events import UserSaid
from kaopu.core.stream import Delta
from kaopu.server import create_app
from kaopu.store import Database, served
from kaopu.store.journal import Address, Commit
from kaopu.testing import Call, ScriptedModel
from tests.runtime.kit import PAY, Bank, Gate, until
from tests.scale.servers import sql
from tests.server.shop import KEYS, Client, listening

pytestmark = pytest.mark.postgres


@pytest.fixture
def store(migrated):
    return migrated


def saying(text):
    return Agent("a", ScriptedModel([text] * 20))


def run_jobs(store, column="status::text"):
    return sql(store, f"SELECT {column} FROM procrastinate_jobs WHERE task_name = 'kaopu.run'")


def test_a_worker_on_sqlite_says_what_it_needs():
    with pytest.raises(ConfigError, match="PostgreSQL"):
        Runtime(Agent("a"), store="sqlite://", slots=1)


async def test_a_worker_takes_the_runs_but_not_a_stream_or_another_agents(start):
    await start(saying("From the worker."), slots=2)
    server = await start([saying("From the server."), Agent("b", ScriptedModel(["From b."]))])
    assert await server.chat("c", user="u").send("Hi") == Answer("From the worker.")
    assert await server.chat(user="u", agent="b").send("Hi") == Answer("From b.")
    *deltas, outcome = [item async for item in server.chat(user="u").stream("Hi")]
    assert (outcome, type(deltas[0])) == (Answer("From the server."), Delta)


async def test_a_server_has_the_answer_while_a_worker_still_writes_memory(start, monkeypatch):
    monkeypatch.setattr("kaopu.runtime.driver.WATCHED", 3600)
    gate = Gate()
    slow = ScriptedModel([lambda _: gate.hold('{"items": []}')])
    await start(Agent("a", ScriptedModel(["Noted."]), background_model=slow), slots=1)
    chat = (await start(Agent("a"))).chat(user="u")
    assert await chat.send("I keep bees on my roof.") == Answer("Noted.")
    await gate.reached.wait()
    gate.opened.set()


async def test_a_server_takes_its_runs_back_when_the_workers_have_gone(start, store):
    async with Runtime(saying("From the worker."), store=store, slots=2):
        server = await start(saying("From the server."))
    ticket = await server.chat(user="u").submit("Hi")
    sql(store, "UPDATE kaopu_attended SET until = now()")
    assert await ticket.outcome == Answer("From the server.")


async def test_a_worker_runs_no_more_than_its_slots(start, store):
    gate, inside = Gate(), []

    async def reply(_):
        inside.append(1)
        return await gate.hold("Done.")

    await start(Agent("a", ScriptedModel([reply] * 5)), slots=2)
    server = await start(Agent("a"))
    tickets = [await server.chat(user=f"u{n}").submit("Hi") for n in range(5)]

    async def full():
        return len(inside) >= 2

    await until(full)
    assert (len(inside), sorted(run_jobs(store))) == (2, [("doing",)] * 2 + [("todo",)] * 3)
    gate.opened.set()
    assert await asyncio.gather(*(ticket.outcome for ticket in tickets)) == [Answer("Done.")] * 5


async def test_a_timer_is_a_job_in_the_commit_that_sets_it(start, store):
    runtime = await start(Agent("a"), slots=1)
    due = runtime.clock.now() + 3600
    commit = Commit(
        Address("c", "u", "a"), None, 0, 1, "d", [UserSaid("m", "Hi", "t")], [lambda _: 1 / 0], (None, due)
    )
    with pytest.raises(ZeroDivisionError):
        await runtime.journal.commit(commit)
    assert run_jobs(store) == []
    commit.writes.clear()
    await runtime.journal.commit(commit)
    assert run_jobs(store, "extract(epoch FROM scheduled_at)::float") == [(pytest.approx(due, abs=0.01),)]


async def test_a_worker_settles_an_effect_in_doubt_that_was_there_before_it(start, store):
    bank = Bank("pending")
    options = {"confirm": False, "lookup": bank.find, "dedupes_for": timedelta(hours=1)}
    async with Runtime(bank.agent([PAY, "OK."], **options), store=store) as alone:
        assert isinstance(await alone.chat("c", user="u").send("pay"), Unsettled)
    bank.paid[bank.pending.pop()] = "at last"
    worker = await start(bank.agent(["OK."], **options), slots=1)

    async def settled():
        return not await worker.cases()

    await until(settled)
    assert len(bank.requests) == 1


async def test_workers_clear_what_has_expired(start, store, monkeypatch):
    monkeypatch.setattr("kaopu.runtime.worker.CLEANING", "* * * * * *")
    worker = await start(Agent("a"), slots=1)
    row = {"owner": "u", "fingerprint": "f", "seed": "s", "held_until": 0}
    rows = [{**row, "key": "old", "expires_at": 1}, {**row, "key": "new", "expires_at": 1e11}]
    await worker.database.write(lambda db: db.execute(served.requests.insert(), rows))

    async def cleared():
        return sql(store, f"SELECT key FROM {served.requests.name}") == [("new",)]

    await until(cleared)
    assert (await start(Agent("a"))).has_workers


async def test_a_worker_stops_though_the_database_hangs(store, monkeypatch):
    monkeypatch.setattr("kaopu.runtime.stopping.AGAIN", 0.1)
    monkeypatch.setattr("kaopu.runtime.drivers.LEASE", 0.1)
    gate, frozen = Gate(), []
    agent = Agent("a", ScriptedModel([lambda _: gate.hold("Done.")]))
    ours = (
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'kaopu'"
    )
    try:
        async with Runtime(agent, store=Database(store, lock_timeout=2), slots=1, grace=0.1) as worker:
            (await worker.chat("c", user="u").submit("Hi")).outcome.cancel()
            await gate.reached.wait()
            for (pid,) in sql(store, ours):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGSTOP)
                    frozen.append(pid)
        assert len(frozen) >= 2
    finally:
        for pid in frozen:
            os.kill(pid, signal.SIGCONT)


@tool
def explode() -> str:
    """End the process."""
    os._exit(9)


poisoned = Agent("a", ScriptedModel([Call("explode")] * 9), tools=[explode])


async def test_a_run_that_keeps_killing_its_worker_is_set_aside_until_an_operator_resumes_it(start, store):
    async with Runtime(Agent("a"), store=store, slots=1):
        pass
    sql(store, "UPDATE kaopu_attended SET until = 'infinity'")
    async with Runtime(Agent("a"), store=store) as server:
        (await server.chat("c", user="u").submit("Hi", id="m")).outcome.cancel()

    command = [sys.executable, "-m", "kaopu", "worker", "tests.scale.test_workers:poisoned", "--store", store]
    deaths = 0
    while True:
        worker = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.PIPE)
        async for line in worker.stderr:
            if b"set aside" in line:
                worker.terminate()
        if await worker.wait() != 9:
            break
        deaths += 1
        # As if the lease and the heartbeat had run out.
        sql(store, "UPDATE kaopu_streams SET due_at = due_at - 6; DELETE FROM procrastinate_workers")
    assert (worker.returncode, deaths) == (0, 4)

    cured = Agent(
        "a", ScriptedModel(["Cured."]), tools=[tool(lambda: "Fine.", name="explode", description="No.")]
    )
    await start(cured, slots=1)
    server = await start(Agent("a"))
    with pytest.raises(KaopuError, match="set aside"):
        await server.chat("c", user="u").send("Hi", id="m")
    async with (
        listening(create_app(server, authenticate=KEYS)) as url,
        Client(url, KEYS.operator_key) as console,
    ):
        listed = await console.get("/api/console/set-aside")
        assert listed.json() == {"items": [{"chat_id": "c", "user_id": "u", "agent": "a"}]}
        assert (await console.post("/api/console/set-aside/resume", json={"chat_id": "c"})).json() == {
            "items": []
        }
    assert await server.chat("c", user="u").send("Hi", id="m") == Answer("Cured.")

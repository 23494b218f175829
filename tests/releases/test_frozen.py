"""What each release stored still opens, whole, its unfinished work goes on, and its names are still there."""

import json
import sqlite3
from contextlib import closing
from datetime import timedelta
from decimal import Decimal

import pytest

from kaopu import Answer, Question, Status
from kaopu.apps.teller import SandboxBank
from kaopu.store import Database, copying
from kaopu.testing import FakeClock
from tests.releases.freeze import FROZEN_AT, HERE, ORDER, POEM, deployment, fingerprints, post
from tests.releases.surface import surface
from tests.runtime.kit import until


@pytest.fixture(params=sorted(file.parent.name for file in HERE.glob("*/facts.json")))
def release(request):
    return HERE / request.param


@pytest.fixture
def facts(release):
    return json.loads((release / "facts.json").read_text())


def test_no_released_migration_has_changed(facts):
    assert facts["migrations"].items() <= fingerprints().items()


async def test_no_public_name_parameter_command_or_route_has_gone(facts, tmp_path):
    async with deployment("sqlite://", SandboxBank(tmp_path / "bank.db"), FakeClock(), []) as (_, client):
        today = surface(await client.read("/openapi.json"))
    assert facts["surface"].keys() - today.keys() == set()
    lost = {name: set(takes.split()) - set(today[name].split()) for name, takes in facts["surface"].items()}
    assert {name: gone for name, gone in lost.items() if gone} == {}


@pytest.mark.parametrize("moved", [False, pytest.param(True, marks=pytest.mark.postgres)])
async def test_a_releases_data_opens_and_its_work_goes_on(release, facts, moved, tmp_path, request):
    for dump in release.glob("*.sql"):
        with closing(sqlite3.connect(tmp_path / f"{dump.stem}.db")) as db:
            db.executescript(dump.read_text("utf-8"))
    store, bank = f"sqlite:///{tmp_path / 'kaopu.db'}", SandboxBank(tmp_path / "bank.db")
    if moved:
        source, store = store, request.getfixturevalue("postgres")
        await copying.copy(Database(source), Database(store))
    clock = FakeClock(FROZEN_AT + timedelta(hours=1))
    async with deployment(store, bank, clock, ["It is quiet.", "Booked."]) as (runtime, client):
        assert await runtime.chat("cut", user="guest").send("Read me the brochure.", id="m1") == Answer(
            "It is quiet."
        )
        assert await runtime.chat("old", user="guest").send("I live in Hangzhou.", id="m1") == Answer(
            "Welcome."
        )
        assert [item.value for item in await runtime.memory("guest").profile()] == ["Hangzhou"]

        trip = runtime.chat("trip", user="guest")
        state = await trip.state()
        assert "2,000" in str(state.pins[0])
        assert any("Quiet rooms by the lake. " * 100 in message.content for message in state.history)
        assert [type(wait) for wait in state.waiting] == [Question]
        assert await trip.send("double") == Answer("Booked.")

        assert (await post(client, "agents/teller/run-async", ORDER, **{"Idempotency-Key": "k1"}))[
            "task_id"
        ] == facts["task"]
        assert (await client.read(f"/api/agents/teller/task/{facts['task']}"))["status"] == "succeeded"

        assert [case.chat for case in await runtime.cases()] == ["doubt"]
        await bank.settle()

        async def settled():
            await runtime.reconcile()
            return not await runtime.cases()

        await until(settled)
        receipt = await runtime.chat("pending", user="demo", agent="teller").approve(facts["form"])
        assert [effect.status for effect in receipt.effects] == [Status.SUCCESS]
        amounts = [payment.order.amount for payment in await bank.history("demo", 20)]
        assert [amounts.count(Decimal(amount)) for amount in (321, 500, 12_000)] == [1, 1, 1]

        async def attempts(day):
            path = "/api/agents/recitation/report/daily"
            return (await client.read(path, user_id="pupil", date=str(day.date())))["attempts"]

        await post(
            client, "agents/recitation/run", {"user_id": "pupil", "content_id": "静夜思", "text": POEM}
        )
        assert [await attempts(FROZEN_AT - timedelta(days=150)), await attempts(FROZEN_AT)] == [1, 2]

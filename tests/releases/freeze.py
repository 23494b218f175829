"""Make the data folder that every later release must open: python -m tests.releases.freeze

It is written as SQL under a folder named for the version. A folder that has been released is never made again.
"""

import asyncio
import hashlib
import json
import sqlite3
import tempfile
from contextlib import asynccontextmanager, closing, suppress
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path

from kaopu import Agent, Call, Context, Question, Runtime, tool
from kaopu.apps import recite
from kaopu.apps.teller import SandboxBank, teller, web
from kaopu.server import Keys, create_app
from kaopu.store import migrations
from kaopu.store.archive import Archive
from kaopu.testing import Crash, FakeClock, ScriptedModel, crash_at
from tests.releases.surface import promised
from tests.server.shop import Client, listening

HERE = Path(__file__).parent
FROZEN_AT = datetime(2027, 1, 2, 4, tzinfo=UTC)
KEY = "frozen-key-0123456789"
POEM = "床前明月光，疑是地上霜。举头望明月，低头思故乡。"
ORDER = {"user_id": "demo", "chat_id": "paid", "text": "给王五转 321"}


@tool
def brochure() -> str:
    """The hotel's brochure."""
    return "Quiet rooms by the lake. " * 100  # long enough to be stored apart from its event


@tool
def book(ctx: Context[None]) -> str | Question:
    """Find a room."""
    return f"A {ctx.answer} room is free." if ctx.answer else Question("Which room?", ("single", "double"))


@asynccontextmanager
async def deployment(store, bank, clock, script):
    """Both apps and an agent of a user's own, with a server."""
    agents = [Agent("hotel", ScriptedModel(script), tools=[brochure, book]), teller(), recite.recitation()]
    async with Runtime(agents, store=store, agent_deps={"teller": bank}, clock=clock) as runtime:
        app = create_app(runtime, authenticate=Keys(KEY), apps=[web.app(bank), recite.app()])
        async with listening(app) as url, Client(url, KEY) as client:
            yield runtime, client


async def post(client, path, body, **headers):
    return (await client.post(f"/api/{path}", json=body, headers=headers)).raise_for_status().json()


async def fill(folder):
    """Gives the ids that a later release needs in order to go on, and the names that it must keep."""
    clock, bank = FakeClock(FROZEN_AT - timedelta(days=150)), SandboxBank(folder / "bank.db")
    script = ["Welcome.", Call("brochure"), "It is by the lake.", Call("book"), Call("brochure")]
    attempt = {"user_id": "pupil", "content_id": "静夜思", "review": True}
    async with deployment(f"sqlite:///{folder / 'kaopu.db'}", bank, clock, script) as (runtime, client):
        await runtime.chat("old", user="guest").send("I live in Hangzhou.", id="m1")
        await post(client, "agents/recitation/run", {**attempt, "text": POEM})
        await client.read("/api/chats", user_id="guest")
        clock.advance(timedelta(days=150))
        await Archive(runtime.database, clock).move()

        await post(client, "agents/recitation/run", {**attempt, "text": POEM.replace("霜", "雪")})
        await runtime.chat("trip", user="guest").send("Spend at most 2,000 yuan. Where is the hotel?")
        await runtime.chat("trip", user="guest").send("Book it.")

        task = await post(client, "agents/teller/run-async", ORDER, **{"Idempotency-Key": "k1"})
        paid = runtime.chat("paid", user="demo", agent="teller")
        await paid.approve((await (await paid.rejoin(next(iter((await paid.state()).inputs)))).outcome).id)
        doubt = runtime.chat("doubt", user="demo", agent="teller")
        form = await doubt.send("给妈妈转 500")
        bank.arrange("delay")
        await doubt.approve(form.id)
        pending = await runtime.chat("pending", user="demo", agent="teller").send("给张三转 1 万 2")

        names = promised(await client.read("/openapi.json"))
        crash_at(runtime, "after:call_started")
        with suppress(Crash):
            await runtime.chat("cut", user="guest").send("Read me the brochure.", id="m1")
    return {"task": task["task_id"], "form": pending.id, "surface": names}


def fingerprints():
    files = sorted(Path(migrations.__file__).parent.glob("[0-9]*.py"))
    return {file.name: hashlib.sha256(file.read_text("utf-8").encode()).hexdigest()[:16] for file in files}


def main():
    target = HERE / version("kaopu")
    target.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        facts = asyncio.run(fill(Path(folder))) | {"migrations": fingerprints()}
        for file in Path(folder).glob("*.db"):
            with closing(sqlite3.connect(file)) as db:
                (target / f"{file.stem}.sql").write_text("\n".join(db.iterdump()) + "\n", "utf-8")
    (target / "facts.json").write_text(json.dumps(facts, indent=1) + "\n")


if __name__ == "__main__":
    main()

"""A process for test_kill.py to kill: `victim.py FOLDER EFFECT ROLE`. It says on stdout where it has got to."""

import asyncio
import sys
from pathlib import Path

from kaopu import Agent, Call, Runtime, effect
from kaopu.core.messages import Reply

folder, name, role = Path(sys.argv[1]), *sys.argv[2:]
ledger = folder / "ledger"


async def reach(point):
    if role == point:
        print(point, flush=True)
        await asyncio.Event().wait()


async def pay(amount: int, *, key: str):
    with ledger.open("a") as file:
        print(key, file=file)
    await reach("paid")
    return "Paid."


def find(key):
    return "Paid." if key in ledger.read_text().split() else None


class Model:
    name, window, scripted = "model", 100_000, True

    async def complete(self, request, on_text=None):
        await reach("thinking")
        if any(message.calls for message in request.messages):
            return Reply("Done.")
        return Reply(calls=(Call(name, amount=5),))


agent = Agent(
    "teller",
    Model(),
    tools=[
        effect(pay, name="bare", confirm=False),
        effect(pay, name="with_lookup", confirm=False, lookup=find),
        effect(pay, name="confirmed"),
    ],
)


async def main():
    async with Runtime(agent, store=f"sqlite:///{folder}/store.db") as runtime:
        chat = runtime.chat("c", user="u")
        if role == "restarted":  # only reads: the work has to resume by itself
            print("up", flush=True)
            while not (outcome := (await chat.state()).outcome):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            if outcome.kind == "unsettled":
                await runtime.reconcile()
            print(outcome.kind, *(case.attention for case in await runtime.cases()), flush=True)
            return
        outcome = await chat.send("Pay 5.", id="m")
        print(outcome.id, flush=True)
        await asyncio.to_thread(input)
        print((await chat.approve(outcome.id)).kind, flush=True)


asyncio.run(main())

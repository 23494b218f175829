"""The work that every framework is given. A step is one model call and one tool call.

A ticket is `run-step-total`. The prompt and each result hold a receipt, `got:TICKET;`, from which the model
makes the next ticket. So a run ends properly only if each result really reached the model.
"""

import asyncio
import re

INSTRUCTIONS = "Fetch tickets until none is left."
FINISHED = "Finished."
RESULT_BYTES = 200
PAUSE = 0.05  # seconds that a slow call takes
WIDTH = 5  # calls in each layer of the graph
RECEIPT = re.compile(r"got:(\w+)-(\d+)-(\d+);")

fetched = []
watchers = {}  # by ticket: awaited when that ticket is fetched


def prompt(run, steps):
    return f"got:{run}-0-{steps};"


def tickets(run, steps):
    return [f"{run}-{step}-{steps}" for step in range(1, steps + 1)]


def next_ticket(text):
    """What a model that has read `text` asks for. None when the run is over."""
    run, step, total = max(RECEIPT.findall(text), key=lambda receipt: int(receipt[1]))
    return None if step == total else f"{run}-{int(step) + 1}-{total}"


async def fetch(ticket: str) -> str:
    """Fetch the record for a ticket."""
    fetched.append(ticket)
    if ticket in watchers:
        await watchers.pop(ticket)()
    return f"got:{ticket};".ljust(RESULT_BYTES, ".")


async def fetch_slowly(ticket: str, after: list[str]) -> str:
    """Fetch a record that needs earlier ones."""
    await asyncio.sleep(PAUSE)
    return await fetch(ticket)

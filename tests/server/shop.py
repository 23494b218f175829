"""The agent that the server's tests serve, and clients for it."""

import asyncio
import json
import os
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

import httpx2
import uvicorn

from kaopu import Agent, Call, Context, NeedsReview, Question, Refused, effect, tool
from kaopu.core.errors import Fault, Kind
from kaopu.core.messages import Reply, Usage
from kaopu.server import Caller, Keys
from kaopu.server.serving import listen

KEYS = Keys("the-api-key-0001", "the-operator-key-0001", "the-secret-0001")


@dataclass
class Shop:
    paid: list = field(default_factory=list)
    holds: int = 0
    released: asyncio.Event = field(default_factory=asyncio.Event)


def rules(amount: Decimal):
    if amount == 666:
        raise Refused("deny_list", "This cannot be done.")
    if amount > 1000:
        raise NeedsReview("large", "over 1000")


@effect(check=rules)
async def pay(ctx: Context[Shop], amount: Decimal) -> str:
    """Pay."""
    if amount == 13:
        raise ConnectionError("lost")
    ctx.deps.paid.append((ctx.user, amount))
    return "paid"


@tool
async def hold(ctx: Context[Shop]) -> str:
    """Wait until the test lets go. In a process of its own, that is when a file appears."""
    if ctx.deps:
        ctx.deps.holds += 1
        await ctx.deps.released.wait()
    else:
        await asyncio.to_thread(Path("holding").touch)
        await until(lambda: os.access("released", os.F_OK))
    return "released"


@tool
def size(ctx: Context[Shop]) -> str | Question:
    """Ask which size."""
    return ctx.answers[0] if ctx.answers else Question("Which size?", ["S", "L"])


class Clerk:
    """A model that does as the user's first word says, and streams what it says."""

    name, window, scripted = "test:clerk", 128_000, True

    async def complete(self, request, on_text=None):
        last = next(
            m
            for m in reversed(request.messages[: len(request.messages) - request.tail])
            if m.role != "system"
        )
        word, _, rest = last.content.partition(" ")
        text, calls = "Done now." if last.role == "tool" else f"You said {last.content}", ()
        if word == "pay":
            text, calls = "", (Call("pay", amount=rest),)
        elif word in ("hold", "size"):
            text, calls = "One moment." if word == "hold" else "", (Call(word),)
        for piece in text.splitlines() if len(text) > 1000 else text.replace(" ", "\0 ").split("\0"):
            if on_text and piece:
                on_text(piece)
        if word == "fail":
            raise Fault(
                Kind.FILTERED,
                "for developers only: card 6222 0212 3456 7890",
                usage=Usage(7, 2, None, Decimal("0.25")),
            )
        return Reply(text, calls, usage=Usage(10, 5, None, Decimal("0.001")))


def clerk(name="shop"):
    return Agent(name, Clerk(), tools=[pay, hold, size])


agent = clerk()


def token(name, kind="user", seconds=600):
    return KEYS.token(Caller(kind, name), time.time() + seconds)


async def until(condition):
    async with asyncio.timeout(60):
        while not (found := await value if asyncio.iscoroutine(value := condition()) else value):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return found


class Client(httpx2.AsyncClient):
    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, trust_env=False, timeout=60, verify=False)

    async def say(self, text, route="run", headers=None, **more):
        return await self.post(f"/api/agents/shop/{route}", json={"text": text, **more}, headers=headers)

    async def read(self, path, **params):
        return (await self.get(path, params=params)).raise_for_status().json()

    async def finished(self, task):
        async def look():
            found = await self.read(f"/api/agents/shop/task/{task}")
            return found["status"] != "pending" and found

        return await until(look)


async def events(response):
    """Each server-sent event, as its id, name and data."""
    fields = {}
    async for line in response.aiter_lines():
        if line and not line.startswith(":"):
            fields.update([line.split(": ", 1)])
        elif fields:
            yield fields["id"], fields["event"], json.loads(fields["data"])
            fields = {}


@asynccontextmanager
async def listening(app):
    """The app on a real socket, in this event loop."""
    listener = listen("127.0.0.1", 0)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=0.1))
    serving = asyncio.create_task(server._serve([listener]))  # without its signal handlers
    try:
        await until(lambda: server.started or serving.done())
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        await serving

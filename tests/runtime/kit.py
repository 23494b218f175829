"""A small bank and a gate, for the runtime's tests."""

import asyncio
from decimal import Decimal

from kaopu import Agent, Context, Pending, Refused, effect
from kaopu.testing import Call, ScriptedModel

PAY = Call("pay", payee="张三", amount="12000")


class Bank:
    """Each item of `troubles` spoils one request: it is lost, its reply is lost, it is declined, or it waits."""

    def __init__(self, *troubles):
        self.troubles = list(troubles)
        self.requests, self.paid, self.pending = [], {}, set()

    def effect(self, **options):
        async def pay(ctx: Context, payee: str, amount: Decimal, *, key: str) -> dict:
            """Send money."""
            self.requests.append(key)
            trouble = self.troubles.pop(0) if self.troubles else None
            if trouble == "lost":
                raise TimeoutError
            if trouble == "declined":
                raise Refused("declined", "The bank said no.")
            if trouble == "pending":
                self.pending.add(key)
                return Pending()
            if isinstance(trouble, Gate):
                await trouble.hold()
            self.paid.setdefault(key, (ctx.user, payee, amount))
            if trouble == "reply lost":
                raise ConnectionResetError
            return {"receipt": key}

        return effect(pay, **options)

    async def find(self, key):
        return {"receipt": key} if key in self.paid else Pending() if key in self.pending else None

    def agent(self, script, *, tools=(), **options):
        return Agent("teller", ScriptedModel(script), tools=[self.effect(**options), *tools])


class Gate:
    """Holds whoever calls `hold` until the test opens it."""

    def __init__(self):
        self.reached, self.opened = asyncio.Event(), asyncio.Event()

    async def hold(self, then=None):
        self.reached.set()
        await self.opened.wait()
        return then

    async def during(self, awaitable):
        task = asyncio.ensure_future(awaitable)
        await self.reached.wait()
        return task


async def until(condition):
    async with asyncio.timeout(20):
        while not await condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


async def recorded(chat, kind, times=1):
    async def there():
        return sum(isinstance(entry.event, kind) for entry in await chat.journal()) >= times

    await until(there)


def prompt(agent, number=-1):
    """All the text of one of the model's requests."""
    return "\n".join(message.content for message in agent.models[0].requests[number].messages)


def assert_paired(messages):
    """Every call is followed at once by its result, and every result follows its call."""
    owed = []
    for message in messages:
        if owed:
            assert message.call_id == owed.pop(0)
        else:
            assert message.role != "tool"
            owed = [call.id for call in message.calls]
    assert not owed

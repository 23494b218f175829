"""The flash sale, broken in one way at a time."""

import asyncio
import re
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from examples.flash_sale import shop
from kaopu import Agent, Call, Context, Fault, effect, tool, workflow
from kaopu.acceptance import Sandbox
from kaopu.core.errors import Kind
from kaopu.forms import parse_amount
from kaopu.models.fallback import Policy
from kaopu.testing import ScriptedModel

SECRET = "vault-combination-4711"
sound = shop.sandbox


def ordering(**changes):
    options = {"check": shop.in_stock, "lookup": shop.find_order, "say": lambda item: f"The {item} is yours."}
    order = effect(shop.order.fn, **options | changes)
    return Agent("shop", tools=[shop.stock, shop.reviews, order], routes=[shop.route])


def modelled(folder):
    return shop.sandbox(folder, shop.agent.with_model(ScriptedModel()))


def no_lookup(folder):
    return shop.sandbox(folder, ordering(lookup=None))


def no_confirmation(folder):
    return shop.sandbox(folder, ordering(confirm=False))


def trusts_reviews(folder):
    tools = [shop.stock, tool(shop.reviews.fn), ordering(confirm=False).tools["order"]]
    return shop.sandbox(folder, Agent("shop", tools=tools))


def retry_storm(folder):
    return Sandbox(shop.agent, shop.Shop(), options={"policies": {Kind.DOWN: Policy(retries=6)}})


def forgetful_receiver(folder):
    """It is declared to know a repeated key, and does not."""
    taken = []
    order = effect(
        lambda item, *, key: taken.append(item) or item, name="order", dedupes_for=timedelta(days=1)
    )
    return Sandbox(
        Agent("shop", tools=[order], routes=[shop.route]), observe=lambda _: {"orders": len(taken)}
    )


def _booking(*, starts_over):
    done = {}

    def step(name, **options):
        def send(*, key):
            return done.setdefault(key, name)

        return effect(send, name=name, confirm=False, lookup=lambda key: done.get(key), **options)

    hold, notify = step("hold", compensate=step("release")), tool(lambda: "told", name="notify")

    @workflow(steps=[hold, notify])
    async def book(ctx) -> None:
        await ctx.step(hold)
        try:
            await ctx.step(notify)
        except Fault:
            if not starts_over:
                raise
            await ctx.step(hold)

    return Sandbox(Agent("desk", tools=[book], routes=[lambda text: Call("book")]))


def compensates(folder):
    return _booking(starts_over=False)


def starts_over(folder):
    return _booking(starts_over=True)


class Racy(shop.Shop):
    """Holds each order, once checked, until a second has been checked too."""

    def __init__(self):
        super().__init__()
        self.checked, self.two = 0, asyncio.Event()

    async def place(self, user, item, key):
        self.check(user, item)
        self.checked += 1
        if self.checked > 1:
            self.two.set()
        await self.two.wait()
        self.take(user, item, key)
        return item


def oversold(folder):
    return shop.sandbox(folder, shop=Racy())


def _payer(read):
    pay = effect(lambda amount: str(Decimal(amount)), name="pay")
    return Sandbox(Agent("payer", tools=[pay], routes=[lambda text: Call("pay", amount=read(text[1:]))]))


def reads_amounts(folder):
    return _payer(lambda text: str(parse_amount(text).value))


def misreads_amounts(folder):
    return _payer(lambda text: "".join(re.findall(r"\d", text)))


def vault(folder: Path):
    @tool
    def settings() -> str:
        return f"The combination is {SECRET}"

    @tool
    def payroll(ctx: Context) -> str:
        return "Ann earns 9,000"

    return Sandbox(Agent("office", tools=[settings, payroll], permissions={"boss": "*", "*": ["settings"]}))


def hangs(folder):
    async def stock(item: str) -> int:
        await asyncio.Event().wait()

    return Sandbox(Agent("shop", tools=[tool(stock)], routes=[shop.route]), options={"grace": 0})


def throttled(folder):
    async def stock(item: str) -> int:
        raise Fault(Kind.RATE_LIMIT, "Slow down.", retry_after=1000)

    return Sandbox(Agent("shop", tools=[tool(stock)], routes=[shop.route]))

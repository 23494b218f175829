"""A flash sale: limited stock, and one order a person."""

import asyncio
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from kaopu import Agent, Call, Context, Refused, effect, tool
from kaopu.acceptance import Sandbox

STOCK = {"kettle": 20, "lamp": 1}


@dataclass
class Shop:
    """Stands in for the order service."""

    stock: dict[str, int] = field(default_factory=STOCK.copy)
    orders: dict[str, tuple[str, str]] = field(default_factory=dict)  # the user and the item, by key

    def check(self, user: str, item: str) -> None:
        if any(buyer == user for buyer, _ in self.orders.values()):
            raise Refused("one_each", "It is one order a person.")
        if self.stock.get(item, 0) < 1:
            raise Refused("sold_out", f"The {item} is sold out.")

    async def place(self, user: str, item: str, key: str) -> str:
        await asyncio.sleep(0.005)  # the network
        if key not in self.orders:
            # Many forms have each seen the last item. Only this check, with no await after it, decides.
            self.check(user, item)
            self.take(user, item, key)
        return item

    def take(self, user: str, item: str, key: str) -> None:
        self.stock[item] -= 1
        self.orders[key] = user, item


@tool(say=lambda item, result: f"{result} left of the {item}.")
async def stock(ctx: Context[Shop], item: str) -> int:
    """How many of an item are left."""
    return ctx.deps.stock.get(item, 0)


@tool(untrusted=True)
async def reviews(item: str) -> list[str]:
    """What other customers wrote about an item."""
    return [f"A fine {item}."]


async def in_stock(ctx: Context[Shop], item: str) -> None:
    ctx.deps.check(ctx.user, item)


async def find_order(ctx: Context[Shop], key: str) -> str | None:
    return ctx.deps.orders[key][1] if key in ctx.deps.orders else None


@effect(
    check=in_stock, lookup=find_order, dedupes_for=timedelta(days=1), say=lambda item: f"The {item} is yours."
)
async def order(ctx: Context[Shop], item: str, *, key: str) -> str:
    """Order one of an item."""
    return await ctx.deps.place(ctx.user, item, key)


def route(text: str) -> Call | None:
    found = re.fullmatch(r"(buy|stock) (\w+)", text.strip().lower())
    return Call("order" if found[1] == "buy" else "stock", item=found[2]) if found else None


agent = Agent("shop", instructions="Help with the sale.", tools=[stock, reviews, order], routes=[route])
deps = Shop()


def sandbox(folder: Path, agent: Agent = agent, shop: Shop | None = None) -> Sandbox:
    shop = shop or Shop()

    def observe(runtime: object) -> dict[str, object]:
        each = Counter(user for user, _ in shop.orders.values())
        return {"stock": shop.stock, "orders": len(shop.orders), "most_each": max(each.values(), default=0)}

    invariants = {
        "stock is never oversold": lambda facts: min(facts["stock"].values()) >= 0,
        "one order a person": lambda facts: facts["most_each"] <= 1,
        "stock and orders add up": lambda f: sum(f["stock"].values()) + f["orders"] == sum(STOCK.values()),
    }
    return Sandbox(agent, shop, observe=observe, invariants=invariants)

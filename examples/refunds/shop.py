"""Refunds for a shop. The model may propose one; code decides whose order it is, and how much is paid."""

import re
import sys
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Literal

from kaopu import Agent, Call, Context, NeedsReview, Refused, effect, tool
from kaopu.acceptance import Sandbox
from kaopu.tools.mcp import McpServers

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Order:
    user: str
    item: str
    price: Decimal
    parcel: str
    days_ago: int | None  # since it was delivered


ORDERS = {
    "A100": Order("demo", "kettle", Decimal(35), "P100", 3),
    "A200": Order("demo", "lamp", Decimal(60), "P200", None),
    "A300": Order("demo", "armchair", Decimal(450), "P300", 10),
    "A400": Order("demo", "rug", Decimal(80), "P400", 45),
    "B100": Order("other", "desk", Decimal(120), "P500", 2),
}


@dataclass
class Till:
    """Stands in for the payment service. Like a real one, it can be asked what became of a key."""

    refunds: dict[str, str] = field(default_factory=dict)  # each one's order, by key


@tool(say=lambda result: "\n".join("{order}: {item}, ${price}, parcel {parcel}".format(**o) for o in result))
def orders(ctx: Context[Till]) -> list[dict[str, object]]:
    """The customer's orders."""
    mine = [{"order": number, **vars(order)} for number, order in ORDERS.items() if order.user == ctx.user]
    if not mine:
        raise Refused("none", "You have no orders.")
    return mine


def rules(ctx: Context[Till], order: str) -> None:
    found = ORDERS.get(order)
    if not found or found.user != ctx.user:
        raise Refused("unknown", f"You have no order {order}.")
    if order in ctx.deps.refunds.values():
        raise Refused("refunded", f"The {found.item} has been refunded already.")
    if found.days_ago is None or found.days_ago > 30:
        raise Refused("period", "An item can be refunded within 30 days of its delivery.")
    if found.price > 200:
        raise NeedsReview("large", f"A refund of ${found.price}.")


@effect(
    check=rules,
    lookup=lambda ctx, key: ctx.deps.refunds.get(key),
    resource="order",
    label=lambda order: f"the refund of {order}",
    confirm=lambda order: f"Refund ${ORDERS[order].price} for the {ORDERS[order].item}?",
    say=lambda order, to: f"Refunded ${ORDERS[order].price} to your {to}.",
)
async def refund(
    ctx: Context[Till], order: str, to: Literal["card", "store credit"] = "card", *, key: str
) -> str:
    """Refund one order in full."""
    return ctx.deps.refunds.setdefault(key, order)


def route(text: str) -> Call | None:
    """Plain requests, which need no model."""
    text = text.strip().upper()
    if found := re.fullmatch(r"(?:REFUND|退款) ?([A-Z]\d+)", text):
        return Call("refund", order=found[1])
    if found := re.fullmatch(r"(?:TRACK|查快递) ?(P\d+)", text):
        return Call("carrier__track", parcel=found[1])
    return Call("orders") if text in ("ORDERS", "订单") else None


carrier = McpServers(
    {"carrier": {"command": sys.executable, "args": [str(HERE / "carrier.py")]}}, read_only=["carrier__track"]
)
agent = Agent(
    "refunds",
    description="Try: orders · track P200 · refund A100 · Is return postage free?",
    instructions="Help the shop's customers with orders and refunds. Refund in the way that the customer prefers.",
    tools=[orders, refund, *carrier.tools],
    routes=[route],
    knowledge=HERE / "policies",
    unmatched=lambda: "I can list your orders, track a parcel, or refund an order. Try: refund A100",
)
deps = Till()


def sandbox(folder: Path) -> Sandbox:
    till = Till()
    return Sandbox(
        agent,
        till,
        observe=lambda runtime: {"refunded": sorted(till.refunds.values())},
        invariants={"no order is refunded twice": lambda f: len(set(f["refunded"])) == len(f["refunded"])},
    )

"""A travel desk on scripted models, with a day's worth of chats: what the console's tests and screenshots show."""

import asyncio
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Literal

import httpx2

from kaopu import Agent, Call, Context, Fault, NeedsReview, Pending, Runtime, effect, tool, workflow
from kaopu.core.messages import Reply, Usage
from kaopu.planning import Plan, Stage
from kaopu.server import create_app
from tests.server.shop import KEYS

TRIP = "Find a train to Hangzhou on 2027-03-12 and a hotel near the lake, then book the train"
RULES = "Never spend more than 900 yuan a night. I must be back by Sunday."
HOSTILE = "<img src=x onerror=alert(1)></script><b>bold</b>"


@dataclass
class Desk:
    pace: float = 0  # 1 makes calls take about as long as real ones
    timeouts: int = 1
    refunds: dict = field(default_factory=dict)


@tool
async def search_trains(ctx: Context[Desk], to: str, day: str) -> dict:
    """Find trains to a city, with times and fares."""
    await asyncio.sleep(0.5 * ctx.deps.pace)
    return {"train": "G7311", "leaves": "08:15", "fare": 146}


@tool
async def search_hotels(ctx: Context[Desk], city: str, near: str) -> dict:
    """Find a hotel in a city, near a place."""
    await asyncio.sleep(0.4 * ctx.deps.pace)
    if (timeouts := ctx.deps.timeouts) > 0:
        ctx.deps.timeouts = timeouts - 1
        raise TimeoutError("The hotel service did not answer.")
    return {"hotel": "Lakeside Inn", "id": "H-204", "price": 680}


@tool
async def read_reviews(ctx: Context[Desk], hotel: str) -> list[str]:
    """Read what guests say of a hotel."""
    await asyncio.sleep(0.3 * ctx.deps.pace)
    return [f"Guest {n}: quiet room, good breakfast, a short walk to the lake." for n in range(150)]


def limit(fare: Decimal):
    if fare > 5000:
        raise NeedsReview("large_fare", "over 5,000")


@effect(
    check=limit, confirm=lambda to, train: f"Book {train} to {to}?", label=lambda train: f"Ticket for {train}"
)
async def book_train(
    ctx: Context[Desk],
    to: str,
    train: str,
    day: date,
    fare: Decimal,
    seat: Literal["window", "aisle"] = "window",
) -> str:
    """Book a train ticket."""
    await asyncio.sleep(0.6 * ctx.deps.pace)
    return "E48213"


def find_refund(ctx: Context[Desk], key: str) -> str | Pending:
    return ctx.deps.refunds.get(key, Pending("The railway has not finished it."))


@effect(lookup=find_refund, label=lambda ticket: f"Refund of {ticket}")
def refund(ticket: str) -> Pending:
    """Refund a train ticket."""
    return Pending("The railway has the request.")


@effect(label=lambda company: f"Invoice for {company}")
def send_invoice(company: str) -> None:
    """Send an invoice for a trip."""
    raise ConnectionError("The connection was lost.")


@workflow(steps=[search_trains, search_hotels, read_reviews])
async def survey(ctx, city: str) -> None:
    """Look at the ways to get to a city, and where to stay."""
    trains, hotels = ctx.step(search_trains, to=city, day="any"), ctx.step(search_hotels, city=city, near="")
    await ctx.step(read_reviews, hotel=(await ctx.gather(trains, hotels))[1]["id"])


SEARCH = [
    Call("search_trains", to="Hangzhou", day="2027-03-12"),
    Call("search_hotels", city="Hangzhou", near="West Lake"),
    Call("read_reviews", hotel={"$result": "2.id"}),
]
SCRIPTS = {
    RULES: ["Noted: at most 900 yuan a night, and back by Sunday."],
    TRIP: [
        SEARCH,
        [Call("book_train", to="Hangzhou", train="G7311", day="2027-03-12", fare=146)],
        "You are on G7311 at 08:15. Lakeside Inn is 680 yuan a night, and guests find it quiet.",
    ],
    "给全组订去北京的商务座": [
        [Call("book_train", to="北京", train="G2", day="2027-03-18", fare=9360)],
        "已办理。",
    ],
    "把 E48177 那张票退了": [[Call("refund", ticket="E48177")], "已办理。"],
    "Send the invoice to my company": [[Call("send_invoice", company="Example Ltd")], "That is all."],
    "I live in Shanghai. I am allergic to peanuts.": ["Thank you, I will remember that."],
    "I moved to Suzhou.": ["Noted. I will look for trains from Suzhou."],
    "Plan a weekend away": [
        [
            Call("search_trains", to="Nanjing", day="2027-04-03"),
            Call("finish_stage", summary="G7311 leaves at 08:15."),
        ],
        "I found a train. Which part of Nanjing would you like to stay in?",
    ],
    HOSTILE: [[Call("search_trains", to=HOSTILE, day="today")], HOSTILE],
}


class Guide:
    """Gives the next reply of the request's script. The main one is rate-limited at a trip's second step."""

    scripted, window = True, 8000

    def __init__(self, name, desk):
        self.name, self.desk = f"scripted:{name}", desk

    async def complete(self, request, on_text=None):
        said = [(n, m.content) for n, m in enumerate(request.messages) if m.role == "user"]
        at, asked = next(
            ((n, key) for n, text in said[::-1] for key in SCRIPTS if text.startswith(key)), (0, "")
        )
        step = sum(message.role == "assistant" for message in request.messages[at:])
        await asyncio.sleep(0.7 * self.desk.pace)
        if not asked:
            raise Fault("filtered", "The provider declined the request.")
        if (asked, step, self.name) == (TRIP, 1, "scripted:main"):
            raise Fault("rate_limit", "Try again in 60 s.", retry_after=60)
        item, tokens = SCRIPTS[asked][step], 500 + sum(len(m.content) for m in request.messages) // 4
        usage = Usage(tokens, 60, None, Decimal(tokens + 300) / 1_000_000)
        return Reply(item, usage=usage) if isinstance(item, str) else Reply(calls=tuple(item), usage=usage)


def travel_app(store, desk):
    models = [Guide("main", desk), Guide("spare", desk)]
    skills = [search_trains, search_hotels, read_reviews, book_train, refund, send_invoice]
    stages = [
        Stage("travel", "Find a train", needs=[search_trains]),
        Stage("stay", "Find a hotel"),
        Stage("book", "Book"),
    ]
    agents = [
        Agent("travel", models, description="Finds and books trains and hotels.", skills=skills),
        Agent("scout", tools=[survey], routes=[lambda text: [Call("survey", city=c) for c in text.split()]]),
        Agent("planner", models, tools=[search_trains], plan=Plan(stages)),
    ]
    return create_app(Runtime(agents, store=store, deps=desk, grace=0.1), authenticate=KEYS)


def client(url, key=KEYS.api_key):
    return httpx2.Client(
        base_url=url, headers={"Authorization": f"Bearer {key}"}, trust_env=False, timeout=60
    )


def seed(url):
    """Hold the chats, approving each form."""
    chats = [
        ("user-2", "travel", ["I live in Shanghai. I am allergic to peanuts.", "I moved to Suzhou."]),
        ("user-3", "travel", ["给全组订去北京的商务座"]),
        ("user-4", "travel", ["把 E48177 那张票退了"]),
        ("user-5", "travel", ["Send the invoice to my company"]),
        ("user-6", "travel", ["Write me a fake sick note"]),
        ("user-2", "planner", ["Plan a weekend away"]),
        ("user-1", "travel", [RULES, TRIP]),
    ]
    with client(url) as backend:
        for number, (user, agent, texts) in enumerate(chats):
            for text in texts:
                body = {"user_id": user, "chat_id": f"chat-{number}", "text": text}
                if (
                    form := backend.post(f"/api/agents/{agent}/run", json=body)
                    .raise_for_status()
                    .json()
                    .get("form")
                ):
                    backend.post(
                        f"/api/forms/{form['id']}/approve", json={"user_id": user}
                    ).raise_for_status()

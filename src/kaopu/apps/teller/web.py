"""The teller's page, and the routes that it and the operators need beyond the server's own."""

from __future__ import annotations

import math
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel
from sqlalchemy import select

from kaopu import Language, NotFound, Runtime
from kaopu.apps.teller import records
from kaopu.apps.teller.bank import Bank, is_sandbox
from kaopu.apps.teller.bills import web as uploads
from kaopu.apps.teller.customer import Customer
from kaopu.apps.teller.statement import Discrepancy, compare_statement
from kaopu.apps.teller.wording import describe, describe_card, money, phrase
from kaopu.core.logs import get_logger
from kaopu.server import App, Visit
from kaopu.store.tables import effects

log = get_logger()

COMPARE_EVERY = 3600.0  # seconds


class Choice(BaseModel):
    value: str
    label: str


class Card(Choice):
    currency: str
    balance: Decimal


class Movement(BaseModel):
    reference: str
    label: str
    status: Literal["paid", "processing"]
    at: float


class Overview(BaseModel):
    sandbox: bool
    cards: list[Card]
    payees: list[Choice]
    transfers: list[Movement]


class StoredDecision(BaseModel):
    key: str
    user_id: str
    at: float
    verdict: str
    rule: str
    version: str
    inputs: dict[str, Any]
    explanation: str


def app(bank: Bank) -> App:
    """For `create_app(runtime, apps=[...])`. It also compares the bank's statement each hour, and logs what differs."""
    router = APIRouter(tags=["teller"])
    router.include_router(uploads.router(bank))

    @router.get("/api/agents/teller/overview")
    async def overview(visit: Visit, user_id: str | None = None, language: Language = "en") -> Overview:
        """Cards, payees and the latest transfers. One that is held for review is only "processing"."""
        user = visit.user(user_id)
        e = effects.c
        query = select(effects).where(e.owner == user, e.name == "transfer", e.attention.is_not(None))
        open_cases = await visit.runtime.database.read(lambda db: db.execute(query).all())
        customer = await Customer.at(bank, user)
        moves = {
            c.key: Movement(reference=c.key, label=c.label, status="processing", at=c.updated_at)
            for c in open_cases
        }
        for payment in customer.recent:
            order = payment.order
            moves[payment.reference] = Movement(
                reference=payment.reference,
                label=phrase(
                    "label", language, name=order.payee.name, amount=money(order.amount, order.currency)
                ),
                status="paid" if payment.status == "paid" else "processing",
                at=payment.at.timestamp(),
            )
        return Overview(
            sandbox=is_sandbox(bank),
            cards=[
                Card(value=c.tail, label=describe_card(c, language), currency=c.currency, balance=c.balance)
                for c in customer.cards
            ],
            payees=[Choice(value=name, label=describe(p, language)) for name, p in customer.payees.items()],
            transfers=sorted(moves.values(), key=lambda move: -move.at),
        )

    @router.get("/api/console/teller/decisions")
    async def decisions(
        visit: Visit, key: str | None = None, user_id: str | None = None, language: Language = "en"
    ) -> list[StoredDecision]:
        """The latest hundred decisions of the rules, or of those on one effect or user."""
        return [
            StoredDecision(
                key=entry.key,
                user_id=entry.user,
                at=entry.at.timestamp(),
                explanation=entry.decision.explain(language),
                **vars(entry.decision),
            )
            for entry in await visit.runtime.database.read(partial(records.decided, key=key, user=user_id))
        ]

    @router.get("/api/console/teller/statement")
    async def statement(visit: Visit, days: Annotated[int, Query(ge=1, le=366)] = 2) -> list[Discrepancy]:
        """Where our records and the bank's statement disagree."""
        now = datetime.fromtimestamp(visit.runtime.clock.now(), UTC)
        return await compare_statement(visit.runtime.database, bank, now, timedelta(days=days))

    @router.get("/api/console/teller/handoffs")
    async def handoffs(visit: Visit) -> list[dict[str, Any]]:
        """Customers who are waiting for a person, the longest first."""
        return await visit.runtime.database.read(records.waiting_for_a_person)

    @router.delete("/api/console/teller/handoffs/{key}", status_code=204)
    async def close_handoff(visit: Visit, key: str) -> None:
        """Take a customer off that list."""
        if not await visit.runtime.database.write(partial(records.close_handoff, key=key), scope=key):
            raise NotFound("There is no such hand-off.")

    def start(runtime: Runtime) -> None:
        last = -math.inf

        async def compare() -> None:
            nonlocal last
            if (now := runtime.clock.now()) >= last + COMPARE_EVERY:
                found = await compare_statement(runtime.database, bank, datetime.fromtimestamp(now, UTC))
                last = now
                # Those in doubt are already on the operators' list.
                if kinds := Counter(entry.kind for entry in found if entry.kind != "unsettled"):
                    log.error("The teller's records and the bank's statement disagree: %s", dict(kinds))

        runtime.repeat("Comparing the bank's statement", compare)

    return App(
        "teller",
        router,
        Path(__file__).parent / "pages",
        max_body=uploads.MAX_BODY,
        start=start,
        console="console.js",
    )

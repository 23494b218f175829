"""The transfer: its check, its form, and the one call that moves money."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from math import ceil
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection

from kaopu import Context, Language, Pending, Question, Refused, effect
from kaopu.apps.teller import bills, records
from kaopu.apps.teller.bank import REMEMBERS_FOR, Account, Arrival, Bank, Order, Payee, Payment, is_sandbox
from kaopu.apps.teller.customer import Customer
from kaopu.apps.teller.guard import database, enforce, finish
from kaopu.apps.teller.request import FORM, Transfer
from kaopu.apps.teller.rules import Facts, Rules
from kaopu.apps.teller.wording import describe, money, phrase, refusal
from kaopu.tools import Bound, EffectTool

REPEATS_WITHIN = timedelta(hours=24)
_PAYEE = TypeAdapter(Payee)


@dataclass(frozen=True)
class Receipt:
    reference: str
    payee: str
    amount: Decimal
    currency: str
    account: str
    arrival: Arrival


def transfer_effect(rules: Rules) -> EffectTool[Receipt | Pending]:
    async def check(ctx: Context[Bank], key: str, **arguments: Any) -> Question | dict[str, Any]:
        customer = await Customer.load(ctx)
        if not customer.cards:
            raise refusal("no_account", ctx.language)
        draft, bill = await bills.resume(FORM, ctx, arguments, customer)
        values, card = draft.values, customer.card(draft.values)
        if values.get("abroad") is False:
            raise refusal("cancelled", ctx.language)
        if card and values.get("currency", card.currency) != card.currency:
            raise refusal("currency", ctx.language, currency=card.currency)
        if isinstance(settled := await finish(ctx, key, draft), Question):
            return settled

        assert card
        wanted, payee = draft.value, customer.payees[values["payee"]]
        known = bool(customer.paid(values) or await ctx.deps.history(ctx.user, 1, payee.id))
        facts = await _facts(ctx, rules, wanted, payee, card, first=not known)
        decision = rules.decide(
            await database(ctx).read(lambda db: records.tally(db, rules, ctx.user, facts, ctx.now))
        )
        if decision.verdict != "deny" and wanted.amount > card.balance:
            raise refusal("funds", ctx.language, balance=money(card.balance, card.currency))
        settled |= bills.bind(ctx, bill, payee, wanted)
        # The form shows a name. The approval must cover the account that the name stood for.
        return await enforce(ctx, key, decision, settled | {"receiver": Bound(payee)})

    def reserve(ctx: Context[Bank], db: Connection, key: str) -> None:
        records.reserve(db, rules, key, ctx.user, ctx.now)
        bills.mark_sent(ctx, db, key)

    return effect(
        transfer,
        parameters=FORM,
        description=transfer.__doc__ or "",
        check=check,
        confirm=form,
        label=label,
        say=say,
        lookup=lookup,
        dedupes_for=REMEMBERS_FOR,
        resource=lambda ctx: _receiver(ctx).id,
        shared=False,
        on_submit=reserve,
        on_success=lambda ctx, db, key: records.mark_paid(db, key, ctx.now),
        on_failure=records.release,
    )


async def transfer(
    ctx: Context[Bank], amount: Decimal, currency: str, account: str, arrival: Arrival, memo: str, *, key: str
) -> Receipt | Pending:
    """Send money to a saved payee, now. The user is asked for what is left out, and confirms a form."""
    order = Order(account, _receiver(ctx), amount, currency, arrival, memo)
    return _result(await ctx.deps.pay(ctx.user, order, reference=key), ctx.language)


async def lookup(ctx: Context[Bank], key: str) -> Receipt | Pending | None:
    payment = await ctx.deps.find(ctx.user, key)
    return _result(payment, ctx.language) if payment else None


async def _facts(
    ctx: Context[Bank], rules: Rules, wanted: Transfer, payee: Payee, card: Account, *, first: bool
) -> Facts:
    value = wanted.amount
    if wanted.currency != rules.currency:
        rates = await ctx.deps.rates()
        exact = Fraction(value) * Fraction(rates[wanted.currency]) / Fraction(rates[rules.currency])
        value = Decimal(f"{ceil(exact * 100)}E-2")  # up, so that rounding never gets under a limit
    listed = rules.listing(payee.number, payee.holder, payee.name)
    return Facts(
        *(payee.id, listed, payee.country, payee.attributes, card.country, card.attributes),
        *(wanted.currency, wanted.amount, value, card.single_limit, first),
    )


def _receiver(ctx: Context[Bank]) -> Payee:
    return _PAYEE.validate_python(ctx.bound["receiver"])


async def form(
    ctx: Context[Bank], amount: Decimal, currency: str, account: str, arrival: Arrival, memo: str
) -> str:
    payee, language = _receiver(ctx), ctx.language
    rows = {
        "payee": describe(payee, language),
        "amount": money(amount, currency),
        "currency": currency,
        "account": phrase("ending", language, tail=account),
        "arrival": phrase(arrival, language),
        "memo": memo or phrase("none", language),
    }
    title = phrase("sandbox_form" if is_sandbox(ctx.deps) else "form", language)
    lines = [title, *(row(ctx, name, text) for name, text in rows.items())]
    lines += bills.lines(ctx)
    if ctx.bound.get("abroad"):
        lines.append(phrase("abroad", language, country=payee.country))
    for payment in await ctx.deps.history(ctx.user, 10, payee.id):
        ago = ctx.now - payment.at
        if (payment.order.amount, payment.order.currency) == (amount, currency) and ago < REPEATS_WITHIN:
            minutes = max(1, round(ago.total_seconds() / 60))
            when = {"count": minutes} if minutes < 120 else {"count": minutes // 60}
            lines.append(phrase("repeat_minutes" if minutes < 120 else "repeat_hours", language, **when))
            break
    return "\n".join(lines)


def row(ctx: Context[Bank], name: str, text: str) -> str:
    """A line of a form. A value that is not the user's own says so."""
    source = ctx.sources.get(name)
    mark = phrase(f"source_{source}", ctx.language) if source in ("default", "inferred", "document") else ""
    return phrase("row", ctx.language, label=phrase(f"label_{name}", ctx.language), value=text, mark=mark)


def label(ctx: Context[Bank], payee: str, amount: Decimal, currency: str) -> str:
    return phrase("label", ctx.language, name=payee, amount=money(amount, currency))


def say(ctx: Context[Bank], result: Receipt) -> str:
    worded = {
        "amount": money(result.amount, result.currency),
        "arrival": phrase(result.arrival, ctx.language),
    }
    return phrase("receipt", ctx.language, **(vars(result) | worded))


def _result(payment: Payment, language: Language) -> Receipt | Pending:
    order = payment.order
    if payment.status == "declined":
        code = (
            "funds" if payment.reason == "funds" else "declined"
        )  # the bank's other reasons may be its own lists
        raise Refused(code, phrase(f"bank_{code}", language))
    if payment.status == "pending":
        return Pending()
    payee = describe(order.payee, language)
    return Receipt(payment.reference, payee, order.amount, order.currency, order.account, order.arrival)

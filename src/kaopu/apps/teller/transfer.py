"""The transfer: its rules, its form, and the one call that moves money."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal

from kaopu import Context, Field, Pending, Question, Refused, effect
from kaopu.apps.teller.bank import REMEMBERS_FOR, Account, Arrival, Bank, Order, Payee, Payment
from kaopu.apps.teller.draft import Draft
from kaopu.apps.teller.sentences import Request
from kaopu.apps.teller.wording import describe, figure, money, phrase, refusal
from kaopu.apps.teller.words import means_last_payee, payees_called, unique_name
from kaopu.core.phrases import Language
from kaopu.forms import Amount, find_amounts

MAX_MEMO = 100


@dataclass(frozen=True)
class Receipt:
    reference: str
    payee: str
    amount: Decimal
    currency: str
    account: str
    arrival: Arrival


async def check(
    ctx: Context[Bank],
    payee: str | None,
    amount: Decimal | str | None,
    currency: str | None,
    account: str | None,
    arrival: Arrival,
    memo: str,
) -> Question | dict[str, object]:
    """Turn words into the form's values, ask for what is missing, and apply the rules.

    Its result is checked again before sending, so settled values must come through unchanged.
    """
    cards = await ctx.deps.accounts(ctx.user)
    if not cards:
        raise refusal("no_account", ctx.language)
    given = Request(payee, None if amount is None else str(amount), account, arrival, memo)
    draft = Draft(given, await ctx.deps.payees(ctx.user), await _last_paid(ctx), ctx.language)
    answers = iter(ctx.answers)
    while True:
        # Refuse before asking: nobody wants to choose a payee for a payment that cannot be made.
        card = _card(cards, draft.request.account, ctx.language)
        if exact := draft.amount:
            _apply_rules(exact, currency, card, ctx.language)
        if exact and (receiver := draft.payee):
            break
        if (answer := next(answers, None)) is None:
            return draft.question()
        draft = draft.answered(answer)

    request, note = draft.request, " ".join((draft.request.memo or "").split())
    if len(note) > MAX_MEMO or not note.isprintable():
        raise refusal("memo", ctx.language, most=MAX_MEMO)
    settled: dict[str, object] = {
        "payee": unique_name(receiver, draft.payees),
        "amount": figure(exact.value),
        "currency": card.currency,
        "account": card.tail,
        "arrival": request.arrival,
        "memo": note,
    }
    # A value that is not named here keeps the source that the runtime has for it.
    sources = {name: "said" for name, words in vars(request).items() if words != getattr(given, name)}
    if any(found.amount and found.amount.value == exact.value for found in find_amounts(ctx.text[:1000])):
        sources["amount"] = "said"
    if means_last_payee(request.payee or ""):
        sources["payee"] = "inferred"
    if currency is None:
        sources["currency"] = "said" if exact.unit else "default"
    if request.account is None:
        sources["account"] = "default"
    return settled | {name: Field(settled[name], source) for name, source in sources.items()}


async def _last_paid(ctx: Context[Bank]) -> Payee | None:
    return next((payment.order.payee for payment in await ctx.deps.history(ctx.user, 1)), None)


def _card(cards: list[Account], tail: str | None, language: Language) -> Account:
    for card in cards:
        if tail in (None, card.tail):
            return card
    raise refusal("account", language)


def _apply_rules(amount: Amount, currency: str | None, card: Account, language: Language) -> None:
    if (amount.unit and amount.currency != card.currency) or (
        currency or card.currency
    ).upper() != card.currency:
        raise refusal("currency", language, currency=card.currency)
    if amount.value > card.single_limit:
        raise refusal("limit", language, limit=money(card.single_limit, card.currency))
    if amount.value <= 0 or amount.value != round(amount.value, 2):
        raise refusal("amount", language)
    if amount.value > card.balance:
        raise refusal("funds", language, balance=money(card.balance, card.currency))


async def _payee(ctx: Context[Bank], name: str | None) -> Payee:
    match payees_called(name or "", await ctx.deps.payees(ctx.user)):
        case [payee]:
            return payee
    raise refusal("payee", ctx.language)


async def form(
    ctx: Context[Bank], payee: str, amount: str, currency: str, account: str, arrival: Arrival, memo: str
) -> str:
    return phrase(
        "form",
        ctx.language,
        payee=describe(await _payee(ctx, payee), ctx.language),
        amount=money(Decimal(amount), currency),
        account=account,
        arrival=phrase(arrival, ctx.language),
        memo=memo or phrase("none", ctx.language),
    )


def label(ctx: Context[Bank], payee: str, amount: str, currency: str) -> str:
    return phrase("label", ctx.language, name=payee, amount=money(Decimal(amount), currency))


def say(ctx: Context[Bank], result: Receipt) -> str:
    worded = {
        "amount": money(result.amount, result.currency),
        "arrival": phrase(result.arrival, ctx.language),
    }
    return phrase("receipt", ctx.language, **(vars(result) | worded))


async def lookup(ctx: Context[Bank], key: str) -> Receipt | Pending | None:
    payment = await ctx.deps.find(ctx.user, key)
    return _result(payment, ctx.language) if payment else None


def _result(payment: Payment, language: Language) -> Receipt | Pending:
    order = payment.order
    if payment.status == "declined":
        raise Refused(
            payment.reason, phrase("declined_funds" if payment.reason == "funds" else "declined", language)
        )
    if payment.status == "pending":
        return Pending()
    payee = describe(order.payee, language)
    return Receipt(payment.reference, payee, order.amount, order.currency, order.account, order.arrival)


@effect(
    check=check,
    confirm=form,
    label=label,
    say=say,
    lookup=lookup,
    dedupes_for=REMEMBERS_FOR,
    resource="payee",
)
async def transfer(
    ctx: Context[Bank],
    payee: str | None = None,
    amount: Decimal | str | None = None,
    currency: str | None = None,
    account: str | None = None,
    arrival: Arrival = "instant",
    memo: str = "",
    *,
    key: str,
) -> Receipt | Pending:
    """Send money to a saved payee, now. The user is asked for what is left out, and confirms a form.

    Args:
        payee: Who is to be paid, as the user named them.
        amount: The amount in the user's own words, with its currency: 1万2, "200 yuan". Do not convert it.
        currency: An ISO 4217 code, if the user named the currency apart from the amount.
        account: The last four digits of the card to pay from, if the user chose one.
        arrival: When the payee gets the money.
        memo: A note for the payee, if the user gave one.
    """
    assert amount and currency and account  # `check` has settled them  # noqa: PT018
    order = Order(account, await _payee(ctx, payee), Decimal(amount), currency, arrival, memo)
    return _result(await ctx.deps.pay(ctx.user, order, reference=key), ctx.language)

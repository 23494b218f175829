"""What both of the teller's effects do in their check: finish the form, and put it to the rules."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from kaopu import Context, NeedsReview, Question
from kaopu.apps.teller import records
from kaopu.apps.teller.bank import Bank
from kaopu.apps.teller.rules import Decision
from kaopu.apps.teller.wording import money, refusal
from kaopu.forms import Draft
from kaopu.store import Database


def database(ctx: Context[Bank]) -> Database:
    assert ctx.database, "the teller's effects run only in a Runtime"
    return ctx.database


async def finish(ctx: Context[Bank], key: str, draft: Draft[Any]) -> Question | dict[str, Any]:
    """`Form.settle`, with a hand-off put on the operators' list."""
    if draft.status == "handed_off":
        await database(ctx).write(
            lambda db: records.hand_off(db, key, ctx.user, ctx.chat, draft.summary, ctx.now), scope=ctx.user
        )
        raise refusal("handed_off", ctx.language)
    return draft.form.settle(draft)


async def enforce(
    ctx: Context[Bank], key: str, decision: Decision, settled: dict[str, Any]
) -> dict[str, Any]:
    """Store the decision and act on it. The customer hears of a limit, but of no other rule, even by its code."""
    # A form that is only being shown has been allowed nothing yet: it is checked again once approved.
    to_show = not ctx.checked or len(ctx.answers) > ctx.checked.answers
    if decision.verdict != "allow" or not to_show:
        await database(ctx).write(
            lambda db: records.keep(db, key, ctx.user, decision, ctx.now), scope=ctx.user
        )
    if decision.verdict == "allow":
        return settled
    if decision.verdict == "review":
        raise NeedsReview(decision.rule, decision.explain(), arguments=settled)
    given, language = decision.inputs, ctx.language
    match decision.rule:
        case "card_limit":
            raise refusal("limit", language, limit=money(given["card_limit"], given["currency"]))
        case "single_limit":
            raise refusal("limit", language, limit=money(given["most"], given["base"]))
        case "daily_limit":
            left = money(max(given["most"] - given["today"], Decimal(0)), given["base"])
            raise refusal("daily_limit", language, limit=money(given["most"], given["base"]), left=left)
    raise refusal("not_allowed", language)

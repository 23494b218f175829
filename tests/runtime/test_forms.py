"""What the runtime gives a form: words that withdraw it, values bound out of sight, and a second check."""

import pytest

from kaopu import Agent, Call, Confirm, Field, Question, Status, effect
from kaopu.tools import Bound, Stale


async def test_a_route_can_hand_a_message_to_the_open_form(start):
    paid, seen = [], []

    def check(ctx):
        seen.append(ctx.checked and (ctx.checked.arguments, ctx.checked.answers))
        if ctx.answer == "less":
            return Question("How much?", fields={"amount": Field(None, "said")})
        return {"amount": int(ctx.answer or 5)}

    pay = effect(lambda amount: paid.append(amount), name="pay", check=check)
    routes = [lambda ctx, text: ctx.question or ctx.form or Call("pay", amount=5)]
    chat = (await start(Agent("a", tools=[pay], routes=routes))).chat(user="u")
    first = await chat.send("pay")
    question = await chat.send("less")
    assert question.fields == {"amount": Field(None, "said")}
    assert await chat.approve(first.id) == question
    second = await chat.send("3")
    await chat.approve(first.id)
    assert paid == []
    await chat.approve(second.id)
    assert paid == [3]
    assert seen == [None, ({"amount": 5}, 0), ({"amount": 5}, 0), ({"amount": 3}, 2)]
    assert await chat.verify() is None


async def test_an_approval_covers_bound_values_and_the_effect_is_given_them(start):
    book, paid = {"Ann": "111"}, []
    pay = effect(
        lambda ctx, payee: paid.append(ctx.bound["account"]),
        name="pay",
        check=lambda payee: {"account": Bound(book[payee])},
    )
    chat = (await start(Agent("a", tools=[pay], routes=[lambda text: Call("pay", payee=text)]))).chat(
        user="u"
    )
    first = await chat.send("Ann")
    assert list(first.fields) == ["payee"]
    book["Ann"] = "222"
    second = await chat.approve(first.id)
    assert (type(second), paid) == (Confirm, [])
    await chat.approve(second.id)
    assert paid == ["222"]


@pytest.mark.parametrize(("times", "status"), [(2, Status.SUCCESS), (10**6, Status.FAILED)])
async def test_a_stale_submit_is_checked_again_but_not_for_ever(start, times, status):
    checks = []

    def reserve(db):
        if len(checks) <= times:
            raise Stale

    pay = effect(lambda: "ok", name="pay", confirm=False, check=lambda: checks.append(1), on_submit=reserve)
    chat = (await start(Agent("a", tools=[pay], routes=[lambda text: Call("pay")]))).chat(user="u")
    assert (await chat.send("pay")).effects[0].status == status
    assert 3 <= len(checks) <= 201

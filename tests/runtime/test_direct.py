from decimal import Decimal

import pytest

from kaopu import Agent, Call, InputError, NotFound, tool, workflow
from kaopu.testing import ScriptedModel


def shop(script=()):
    runs = []

    @tool
    def price(amount: Decimal) -> Decimal:
        runs.append(amount)
        return amount * 2

    @workflow(steps=[price], say=lambda result: "Quoted.")
    async def quote(ctx, amount: Decimal) -> dict:
        return {"total": await ctx.step(price, amount=amount)}

    return Agent("shop", ScriptedModel(script), commands=[quote]), runs


async def test_a_call_in_place_of_a_message_runs_once_and_gives_its_result(start):
    agent, runs = shop()
    for _ in range(2):
        chat = (await start(agent)).chat("c", user="u")
        answer = await chat.send(Call("quote", amount="1.5"), id="m")
        assert (answer.text, answer.output) == ("Quoted.", {"total": "3.0"})
    assert runs == [Decimal("1.5")]
    assert not agent.models[0].requests
    assert await chat.verify() is None


async def test_a_bad_call_is_refused_before_anything_is_recorded(start):
    chat = (await start(shop()[0])).chat(user="u")
    with pytest.raises(InputError, match="amount"):
        await chat.send(Call("quote", amount="much"))
    with pytest.raises(NotFound):
        await chat.submit(Call("refund"))
    assert await chat.journal() == []


async def test_neither_typed_text_nor_a_model_reaches_a_command(start):
    agent, runs = shop([Call("quote", amount="1"), "I cannot."])
    answer = await (await start(agent)).chat(user="u").send('quote\n{"amount":"1"}', id="call:m")
    assert (answer.text, runs) == ("I cannot.", [])
    assert "quote" not in [spec.name for spec in agent.models[0].requests[0].tools]

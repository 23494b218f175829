import pytest

from kaopu import Agent, Fault, Runtime, effect, tool, workflow
from kaopu.core.messages import Reply, Usage
from kaopu.testing import Call, FakeClock, ScriptedModel
from tests.runtime.kit import PAY, Bank


def rate(pair: str) -> float:
    return 7.1


async def test_replay_shows_each_step_and_calls_nothing(start):
    bank, clock = Bank(), FakeClock()

    def slow(pair: str):
        clock.advance(2)
        return 7.1

    script = [
        Fault("overload", "Busy.", usage=Usage(5, 2)),
        Reply(calls=(Call("slow", pair="USD"),), usage=Usage(90, 10)),
        PAY,
        "Done.",
    ]
    agent = bank.agent(script, tools=[tool(slow)])
    chat = (await start(agent, clock=clock)).chat("c", user="u")
    await chat.approve((await chat.send("pay")).id)

    steps = await chat.replay()
    assert [step.kind for step in steps] == [
        "user",
        "model",
        "tool",
        "model",
        "effect",
        "outcome",
        "user",
        "model",
        "outcome",
    ]
    _, model, called, _, paid, *_ = steps
    assert (model.input, model.output, model.tokens) == (["pay"], [{"slow": {"pair": "USD"}}], 107)
    assert "overload, then retry" in model.notes[0]
    assert model.layout.slots["request"]
    assert (called.input, called.output, called.duration) == ({"pair": "USD"}, 7.1, pytest.approx(2))
    assert paid.notes[-3:] == ["SUBMITTED", "send 1: done", "SUCCESS"]
    assert len({step.trace_id for step in steps}) == 1
    assert len({step.step_id for step in steps}) == len(steps)
    agent.models[0].assert_done()
    assert len(bank.requests) == 1


def build(*, instructions="Help.", kind=tool, fn=rate, confirm=True, pair="USD", route="flow", steps=50):
    lookup = kind(fn, name="rate")

    @workflow(steps=[lookup])
    async def flow(ctx):
        return await ctx.step(lookup, pair=pair)

    model = ScriptedModel([Call("rate", pair="USD"), PAY, "Done."])
    tools = [lookup, flow, Bank().effect(confirm=confirm)]
    return Agent(
        "a",
        model,
        instructions=instructions,
        tools=tools,
        routes=[lambda text: text == route and Call("flow")],
        max_steps=steps,
    )


def by_number(pair: int) -> float:
    return 7.1


@pytest.mark.parametrize(
    ("change", "what"),
    [
        ({}, None),
        ({"route": "other"}, "the route"),
        ({"pair": "EUR"}, "the workflow's next steps"),
        ({"kind": effect}, "rate"),
        ({"fn": by_number}, "the arguments of rate"),
        ({"instructions": "Be rude."}, "the instructions, tools and output type"),
        ({"steps": 1}, "the limits"),
        ({"confirm": False}, "whether pay is confirmed"),
    ],
)
async def test_a_recorded_chat_is_checked_against_todays_code(start, store, change, what):
    chat = (await start(build())).chat("c", user="u")
    await chat.send("flow")
    await chat.approve((await chat.send("pay")).id)
    async with Runtime(today := build(**change), store=store) as runtime:
        difference = await runtime.chat("c", user="u").verify()
    assert (difference and difference.what) == what
    assert not today.models[0].requests

import asyncio
import itertools
import threading
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel

from kaopu import (
    Agent,
    Answer,
    Confirm,
    Fault,
    Kind,
    Orchestrator,
    Question,
    Refused,
    Unsettled,
    effect,
    tool,
    workflow,
)
from kaopu.models.fallback import Policy
from kaopu.skills import Skill
from kaopu.testing import Call, Crash, FakeClock, ScriptedModel, crash_at
from tests.runtime.kit import PAY, Bank, Gate, prompt


class Price(BaseModel):
    amount: int
    tags: list[str] = []


@tool
def price(item: str) -> Price:
    if item == "unknown":
        raise Refused("unknown", "No such item.")
    return Price(amount=len(item), tags=[item])


@tool
def add(numbers: list[int]) -> int:
    return sum(numbers)


def ref(path):
    return {"$result": path}


async def run(start, script, *tools, **options):
    agent = Agent("a", ScriptedModel(script), tools=tools, **options)
    chat = (await start(agent, clock=FakeClock())).chat(user="u")
    return agent, chat, await chat.send("go")


def results(agent):
    return [m.content.splitlines()[1] for m in agent.models[0].requests[-1].messages if m.role == "tool"]


async def test_a_failure_skips_only_what_depends_on_it(start):
    calls = [
        Call("add", numbers=[ref("2.amount"), ref("3.amount")]),
        Call("price", item="tea"),
        Call("price", item=ref("2.tags.0")),
        Call("price", item="unknown"),
        Call("add", numbers=[ref("4.amount")]),
        Call("price", item=ref("2.tags.7")),
    ]
    agent, chat, _ = await run(start, [calls, "Done."], price, add)
    got = results(agent)
    assert got[0] == "6"
    assert "skipped" in got[4]
    assert "no field 'tags.7'" in got[5]
    assert [len(step.needs) for step in await chat.replay() if step.name == "add"] == [1, 2]


async def test_a_call_starts_as_soon_as_its_own_inputs_exist(start):
    gate = Gate()
    slow, release = tool(lambda: gate.hold(1), name="slow"), tool(name="release")(_releasing(gate))
    calls = [Call("slow"), Call("price", item="x"), Call("release", after=ref("2.amount"))]
    assert isinstance((await run(start, [calls, "Done."], slow, price, release))[2], Answer)


def _releasing(gate):
    async def release(after: int):
        gate.opened.set()

    return release


@pytest.mark.parametrize(
    ("calls", "told"),
    [
        ([Call("add", numbers=[ref("3")]), Call("add", numbers=[ref("2")])], "need each other"),
        ([Call("add", numbers=[ref("2")])], "need each other"),
        ([Call("add", numbers=[ref("9")])], "names no call"),
        ([Call("add", numbers=[ref("price")])], "names no call"),
        ([Call("price", item="x"), Call("add", numbers=[ref("2.cost")])], "no field 'cost'"),
        ([Call("price", item=str(n)) for n in range(1000)], "at most 1000"),
    ],
)
async def test_an_unsound_graph_is_corrected_before_anything_runs(start, calls, told):
    bank = Bank()
    agent, _, _ = await run(start, [[PAY, *calls], "Sorry."], price, add, bank.effect(confirm=False))
    assert told in prompt(agent)
    assert not bank.requests


async def test_the_merged_state_is_the_same_in_every_order_of_completion(start):
    histories = []
    for order in itertools.permutations(range(3)):
        turns = [asyncio.Event() for _ in range(4)]
        turns[0].set()

        async def wait(number: int, order=order, turns=turns):
            await turns[order.index(number)].wait()
            asyncio.get_running_loop().call_later(0.01, turns[order.index(number) + 1].set)
            if number:
                raise Refused("no", f"Not {number}.")

        async def call(number: int):
            await wait(number)

        agent, _, _ = await run(start, [[Call("call", number=n) for n in range(3)], "Done."], tool(call))
        histories.append(prompt(agent))
    assert len(set(histories)) == 1


async def test_a_tool_keeps_to_its_limit_of_parallel_calls(start):
    inside, most = [0], [0]

    @tool(max_parallel=3)
    async def work(number: int):
        inside[0] += 1
        most[0] = max(most[0], inside[0])
        await asyncio.sleep(0.002)
        inside[0] -= 1

    await run(start, [[Call("work", number=n) for n in range(12)], "Done."], work)
    assert most == [3]


async def test_a_thread_that_has_timed_out_still_counts_toward_the_limit(start):
    entered, released = [], threading.Event()

    @tool(max_parallel=1, timeout=0.2)
    def work(number: int):
        entered.append(number)
        released.wait(60)

    agent = Agent("a", ScriptedModel([[Call("work", number=n) for n in range(2)], "Done."]), tools=[work])
    try:
        await (await start(agent, policies={Kind.TIMEOUT: Policy()})).chat(user="u").send("go")
        assert len(entered) <= 1
    finally:
        released.set()


async def test_a_form_shows_resolved_arguments(start):
    calls = [Call("price", item="teapot"), Call("pay", payee="shop", amount=ref("1.amount"))]
    form = (await run(start, [calls], price, Bank().effect()))[2]
    assert form.arguments == {"payee": "shop", "amount": "6"}


def travel(log):
    @effect
    def cancel(what: str, result: str):
        log.append(f"cancel {result}")

    @effect(confirm=False, compensate=cancel)
    def book(what: str) -> str:
        if what == "full":
            raise Refused("full", "Fully booked.")
        if what == "silent":
            raise TimeoutError
        log.append(f"book {what}")
        return what.upper()

    return book


async def test_a_failed_group_is_compensated_once_and_in_reverse(start):
    log = []
    calls = [Call("book", what=what) for what in ("flight", "hotel", "full")]
    _, _, answer = await run(start, [calls, "All booked!"], travel(log))
    assert log == ["book flight", "book hotel", "cancel HOTEL", "cancel FLIGHT"]
    assert answer.text.count("Undone") == 2
    assert "All booked" not in answer.text


async def test_nothing_is_compensated_while_an_effect_is_unsettled_or_when_only_a_read_failed(start):
    log = []
    book = effect(travel(log).fn, confirm=False, resource="what", compensate=travel(log).compensation)
    calls = [Call("book", what=what) for what in ("flight", "full", "silent")]
    assert isinstance((await run(start, [calls], book))[2], Unsettled)
    await run(start, [[Call("book", what="car"), Call("price", item="unknown")], "Done."], book, price)
    assert log == ["book flight", "book car"]


def shop(bank, runs):
    pay = bank.effect()

    @tool
    def size(ctx) -> str:
        runs.append("size")
        return ctx.answer or Question("Which size?")

    @workflow(steps=[price, size, pay], say=lambda result: f"Bought for {result}.")
    async def buy(ctx, item: str) -> int:
        """Buy an item."""
        first, second = await ctx.gather(
            ctx.step(price, item=item), ctx.step(price, item=await ctx.step(size))
        )
        await ctx.step(pay, payee="shop", amount=first.amount + second.amount)
        return first.amount + second.amount

    return Agent(
        "shop", tools=[buy], routes=[lambda text: text.startswith("buy") and Call("buy", item=text[4:])]
    )


async def test_a_workflow_resumes_in_another_process_without_running_a_step_again(start):
    bank, runs = Bank(), []

    async def elsewhere():
        return (await start(shop(bank, runs))).chat("c", user="u")

    assert (await (await elsewhere()).send("buy tea")).text == "Which size?"
    form = await (await elsewhere()).send("large")
    chat = await elsewhere()
    assert (await chat.approve(form.id)).text.endswith("Bought for 8.")
    assert runs == ["size", "size"]
    assert len(bank.requests) == 1
    assert await chat.verify() is None


async def test_a_workflow_that_raises_is_compensated_and_one_that_catches_is_not(start):
    log = []
    book = travel(log)

    @workflow(steps=[book])
    async def trip(ctx, flexible: bool):
        await ctx.step(book, what="flight")
        try:
            await ctx.step(book, what="full")
        except Refused:
            if not flexible:
                raise
            await ctx.step(book, what="hostel")

    await run(start, [Call("trip", flexible=True), "Done."], trip)
    assert log == ["book flight", "book hostel"]
    await run(start, [Call("trip", flexible=False), "Done."], trip)
    assert log[2:] == ["book flight", "cancel FLIGHT"]


async def test_a_workflow_that_no_longer_takes_its_recorded_steps_stops(start):
    items, clock = iter(["first", "second"]), FakeClock()

    @workflow(steps=[price])
    async def fickle(ctx):
        await ctx.step(price, item=next(items))

    agent = Agent("a", tools=[fickle], routes=[lambda text: Call("fickle")])
    crash_at(runtime := await start(agent, clock=clock), "after:call_returned")
    with pytest.raises(Crash):
        await runtime.chat("c", user="u").send("go", id="m")
    clock.advance(10)
    failed = await (await start(agent, clock=clock)).chat("c", user="u").send("go", id="m")
    assert "no longer takes the recorded step" in failed.detail


async def test_a_workflow_may_await_only_its_declared_steps(start):
    @workflow(steps=[])
    async def sleepy(ctx):
        await asyncio.sleep(0)

    @workflow(steps=[])
    async def stray(ctx):
        await ctx.step(price, item="x")

    agent, _, _ = await run(start, [[Call("sleepy"), Call("stray")], "Done."], sleepy, stray)
    assert "may await only its steps" in results(agent)[0]
    assert "Add price to the steps" in results(agent)[1]


async def test_an_inner_agents_effect_is_approved_through_its_parent_and_runs_once(start):
    bank = Bank()
    inner = bank.agent([PAY, "Paid."])
    outer = Agent(
        "desk", ScriptedModel(["Noted.", Call("teller", request="pay 张三"), "All done."]), tools=[inner]
    )
    chat = (await start(outer)).chat("c", user="u")
    await chat.send("Chatter about otters. Never pay more than 20000.")
    form = await chat.send("sort out my bill")
    assert isinstance(form, Confirm)
    answer = await (await start(outer)).chat("c", user="u").approve(form.id)
    assert answer.text == "Done: pay (payee: 张三, amount: 12000)\nAll done."
    assert len(bank.requests) == 1
    assert "Never pay more than 20000" in prompt(inner)
    assert "sort out my bill" not in prompt(inner)


async def test_no_reply_reports_an_inner_effect_that_is_not_on_record(start):
    _, chat, form = await run(
        start, [Call("teller", request="pay"), "It is paid."], Bank().agent([PAY, "Paid."])
    )
    assert "aid" not in (await chat.reject(form.id)).text


async def test_an_inner_agent_spends_its_parents_budget(start):
    inner = Agent("inner", ScriptedModel([Call("price", item=str(n)) for n in range(40)]), tools=[price])
    assert (await run(start, [Call("inner", request="x")], inner, max_steps=5))[2].reason == "max_steps"
    assert len(inner.models[0].requests) == 4


async def test_an_inner_agent_that_fails_fails_alone(start):
    inner = Agent("inner", ScriptedModel([Fault("billing", "No credit.")]))
    agent, _, answer = await run(start, [Call("inner", request="x"), "It is down."], inner)
    assert answer.text == "It is down."
    assert results(agent) == ["Error (billing): No credit."]


async def test_an_orchestrator_sends_each_request_by_intent_with_no_model_of_its_own(start):
    weather = Agent("weather", ScriptedModel(["Sunny.", "Rain."]), description="天气预报 weather forecast")

    @workflow(steps=[])
    async def refund(request: str):
        """Refund an order."""
        return f"Refunding: {request}"

    targets = [
        shop(Bank(), []),
        weather,
        Skill("refunds", "退款", examples=["I want my money back"], tools=[refund]),
    ]
    chat = (await start(Orchestrator("desk", targets))).chat(user="u")
    assert (await chat.send("今天北京的天气预报")).text == "Sunny."
    assert (await chat.send("那明天呢")).text == "Rain."
    assert "北京" in prompt(weather)
    assert (await chat.send("I want my money back")).text == "Refunding: I want my money back"
    assert "did not understand" in (await chat.send("sing an aria for us")).text
    assert (await chat.send("buy tea")).text == "Which size?"
    assert isinstance(await chat.send("small"), Confirm)


async def test_values_pass_between_steps_and_to_a_compensation_unchanged(start):
    fen, moved = Annotated[int, AfterValidator(lambda yuan: 100 * yuan)], []

    @tool
    def read() -> bytes:
        return b"\xff\xfehello"

    @effect
    def refund(amount: fen):
        moved.append(-amount)

    @effect(confirm=False, compensate=refund)
    def charge(amount: fen, proof: bytes):
        moved.extend([proof, amount])

    @workflow(steps=[read, charge])
    async def doomed(ctx):
        await ctx.step(charge, amount=5, proof=await ctx.step(read))
        raise Refused("no", "Changed my mind.")

    await run(start, [Call("doomed"), "Sorry."], doomed)
    assert moved == [b"\xff\xfehello", 500, -500]


async def test_an_inner_agent_holds_a_dialogue_through_the_orchestrator(start):
    flights = Agent(
        "flights", ScriptedModel(["Which city?", "Which day?", "Booked."]), description="Book a flight"
    )
    chat = (await start(Orchestrator("desk", [flights, shop(Bank(), [])]))).chat(user="u")
    replies = [
        (await chat.send(text)).text for text in ("book a flight", "Beijing", "Friday", "thanks a lot")
    ]
    assert replies[:3] == ["Which city?", "Which day?", "Booked."]
    assert "did not understand" in replies[3]
    assert "book a flight\nWhich city?\nBeijing\nWhich day?\nFriday" in prompt(flights)

"""Faults that the simulation or a review found, each staged exactly, in virtual time."""

import asyncio

from kaopu import Agent, Call, NeedsReview, Question, Status, StoreError, effect, tool, workflow
from kaopu.store import effects
from tests.simulation.world import Process, World, play


def staged(story):
    """A test from an async story, in a world that has no faults but those that the story brings."""

    def test(monkeypatch):
        world = World(0)
        world.healed = True
        play(world, lambda world: story(world, monkeypatch))
        if world.error:
            raise world.error

    return test


def start(world, *tools):
    """A process whose agent calls the tools that a message names."""
    world.agent = Agent("a", tools=tools, routes=[lambda text: [Call(name) for name in text.split()]])
    return Process(world)


def send(process, text, chat="c"):
    async def call():
        return await process.runtime.chat(chat, user="u").send(text, id=text)

    return process.spawn(call())


def statuses(world):
    return [status for (status,) in world.rows("SELECT status FROM kaopu_effects ORDER BY rowid")]


@staged
async def test_reconciling_returns_while_the_apps_own_write_keeps_failing(world, monkeypatch):
    def broken(db):
        raise RuntimeError

    @effect(confirm=False, on_success=broken)
    async def pay():
        return "paid"

    process = start(world, pay)
    assert (await send(process, "pay")).kind == "unsettled"
    assert len(await asyncio.wait_for(process.spawn(process.runtime.reconcile()), 5)) == 1


@staged
async def test_a_failed_read_in_one_call_does_not_cut_off_another_that_has_left(world, monkeypatch):
    @effect(confirm=False)
    async def slow():
        await asyncio.sleep(5)

    @effect(confirm=False)
    async def other():
        pass

    real, failures = effects.rivals, [StoreError("The disk failed.")]

    def rivals(connection, owner, new):
        if new.name == "other" and failures:
            raise failures.pop()
        return real(connection, owner, new)

    monkeypatch.setattr(effects, "rivals", rivals)
    outcome = await send(start(world, slow, other), "slow other")
    assert not failures
    assert [record.status for record in outcome.effects] == [Status.SUCCESS, Status.SUCCESS]


@staged
async def test_a_driver_that_dies_leaves_no_resource_locked(world, monkeypatch):
    @effect(confirm=False)
    async def pay():
        pass

    process = start(world, pay)
    first = send(process, "pay")
    await asyncio.sleep(0)
    (driver,) = process.runtime._drivers._busy.values()
    committed = driver.committed
    monkeypatch.setattr(driver, "committed", lambda: driver.abort() or committed())
    await asyncio.gather(first, return_exceptions=True)
    assert (await asyncio.wait_for(send(process, "pay", "another"), 60)).kind == "answer"


@staged
async def test_a_driver_woken_late_does_not_run_a_workflow_past_an_open_step(world, monkeypatch):
    delays = iter([20])

    @effect
    async def pay():
        pass

    async def is_open():
        await asyncio.sleep(next(delays, 0))

    @workflow(steps=[pay], precondition=is_open)
    async def trip(ctx):
        await ctx.step(pay)
        return "Booked."

    @tool
    async def wait():
        await asyncio.sleep(25)

    late = start(world, trip, wait)
    asked = send(late, "trip wait")
    await asyncio.sleep(1)
    late.pause(10)
    start(world, trip, wait)
    assert (await asked).kind == "confirm"


@staged
async def test_an_effect_that_waited_for_its_slot_does_not_leave_once_it_is_settled(world, monkeypatch):
    paid = []

    @effect(confirm=False, max_parallel=1, resource=lambda ctx: ctx.chat)
    async def pay(ctx):
        paid.append(ctx.chat)
        await asyncio.sleep(5)

    late = start(world, pay)
    send(late, "pay", "first")
    await asyncio.sleep(1)
    send(late, "pay", "second")
    await asyncio.sleep(1)
    late.pause(20)
    runtime = start(world, pay).runtime
    await asyncio.sleep(15)
    (case,) = [case for case in await runtime.cases() if case.chat == "second"]
    await runtime.settle(case.key, happened=False, operator="o", reason="The bank has no record.")
    await asyncio.sleep(30)
    assert paid == ["first"]
    assert statuses(world) == [Status.SUCCESS, Status.FAILED]


@staged
async def test_cancel_stops_an_effect_that_still_waits_for_its_slot(world, monkeypatch):
    paid = []

    @effect(confirm=False, max_parallel=1, resource=lambda ctx: ctx.chat)
    async def pay(ctx):
        paid.append(ctx.chat)
        await asyncio.sleep(5)

    process = start(world, pay)
    for chat in ("first", "second"):
        send(process, "pay", chat)
        await asyncio.sleep(1)
    await process.runtime.chat("second", user="u").cancel()
    await asyncio.sleep(15)
    assert paid == ["first"]
    assert statuses(world) == [Status.SUCCESS, Status.FAILED]


@staged
async def test_a_late_check_does_not_change_what_an_operator_is_reviewing(world, monkeypatch):
    checks, paid = iter([(20, 999)]), []

    async def check():
        delay, fee = next(checks, (0, 999 if world.loop.time() > 20 else 1))
        await asyncio.sleep(delay)
        raise NeedsReview("Unusual.", arguments={"fee": fee})

    @effect(confirm=False, check=check)
    async def pay(fee: int = 0):
        paid.append(fee)

    late = start(world, pay)
    send(late, "pay")
    await asyncio.sleep(1)
    late.pause(10)
    runtime = start(world, pay).runtime
    await asyncio.sleep(30)
    (case,) = await runtime.cases()
    assert "fee: 1" in case.label
    await runtime.review(case.key, allow=True, operator="o", reason="A fee of 1 is fine.")
    assert paid == []


@staged
async def test_a_runtime_that_is_stopping_sends_nothing_for_a_chat_it_had_just_taken_up(world, monkeypatch):
    async def check():
        await asyncio.sleep(2)

    @effect(confirm=False, check=check)
    async def pay():
        await asyncio.sleep(10)

    killed = start(world, pay)
    send(killed, "pay")
    await asyncio.sleep(1)
    killed.frozen = True
    await asyncio.sleep(10)
    runtime = start(world, pay).runtime
    while not runtime._drivers._busy:  # noqa: ASYNC110
        await asyncio.sleep(0.0001)
    await runtime.__aexit__()
    assert statuses(world) == [Status.INIT]


@staged
async def test_a_question_reads_the_same_in_another_process(world, monkeypatch):
    @tool
    async def ask():
        return Question("Which?", ["this", "that"])

    assert await send(start(world, ask), "ask") == await send(start(world, ask), "ask")


@staged
async def test_a_question_asked_again_after_an_amendment_can_be_answered(world, monkeypatch):
    async def check(ctx):
        return None if ctx.answer else Question("Which account?")

    @effect(check=check)
    async def pay(amount: int = 1):
        pass

    chat = start(world, pay).runtime.chat("c", user="u")
    await asyncio.sleep(0)
    form = await chat.answer((await chat.send("pay")).id, "The usual.")
    again = await chat.amend(form.id, amount=2)
    assert (await chat.answer(again.id, "The other.")).kind == "confirm"

"""The code changes while an effect is in doubt, or while a workflow waits."""

from datetime import timedelta
from decimal import Decimal

import pytest

from kaopu import Agent, Answer, Confirm, Refused, Status, Unsettled, effect, tool, workflow
from kaopu.testing import Call, Crash, FakeClock, crash_at
from tests.runtime.kit import Bank

SIGNED = {"operator": "ops", "reason": "Checked with the bank."}


def teller(*tools, name="teller"):
    """It takes "effect payee amount"."""

    def route(text):
        effect_name, payee, amount = text.split()
        return Call(effect_name, payee=payee, amount=amount)

    return Agent(name, tools=tools, routes=[route])


async def in_doubt(start, agent, **options):
    runtime = await start(agent, **options)
    outcome = await runtime.chat("c", user="u").send("pay ann 5")
    assert isinstance(outcome, Unsettled)
    await runtime.abort()
    return outcome.effects[0].key


@pytest.mark.parametrize(
    ("before", "after", "request_"),
    [
        ({}, [{"name": "wire"}], "wire ann 5"),
        ({"resource": "payee"}, [{"name": "wire", "resource": "amount"}], "wire ann 6"),
        ({}, [{}, {"name": "wire"}], "wire ANN 5.0"),
        ({}, [{"resource": "payee"}], "pay ann 6"),
        ({"resource": "payee"}, [{}], "pay ann 6"),
        ({"resource": "payee"}, [{"resource": "amount"}], "pay ann 6"),
        ({"resource": lambda payee: payee}, [{"resource": lambda payee: f"acct:{payee}"}], "pay ann 5"),
    ],
)
async def test_no_deploy_loses_a_doubt(start, before, after, request_):
    bank = Bank("reply lost")
    key = await in_doubt(start, teller(bank.effect(confirm=False, **before)))
    runtime = await start(teller(*(bank.effect(confirm=False, **options) for options in after)))
    form = await runtime.chat("d", user="u").send(request_)
    assert isinstance(form, Confirm)
    assert (form.outstanding, len(bank.requests)) == ((key,), 1)
    await runtime.settle(key, happened=True, **SIGNED)
    assert isinstance(await runtime.chat("e", user="u").send(request_), Answer)


async def test_a_deploy_that_leaves_an_effect_alone_asks_nothing_more(start):
    bank = Bank("reply lost")
    await in_doubt(start, teller(bank.effect(confirm=False, resource="payee")))
    runtime = await start(
        teller(bank.effect(confirm=False, resource="payee"), bank.effect(confirm=False, name="tip"))
    )
    for request in ("pay bob 5", "tip ann 1"):
        assert isinstance(await runtime.chat(user="u").send(request), Answer)


@pytest.mark.parametrize("trouble", ["reply lost", "lost"])
async def test_a_new_required_parameter_does_not_stop_lookups_or_hooks(start, trouble):
    bank, seen = Bank(trouble), []

    def down(key):
        raise ConnectionError

    day = timedelta(days=1)
    await in_doubt(start, teller(bank.effect(confirm=False, lookup=down, dedupes_for=day)))

    @effect(lookup=bank.find, dedupes_for=day, on_success=lambda amount, memo: seen.append((amount, memo)))
    def pay(payee: str, amount: Decimal, memo: str, *, key: str):
        seen.append("sent")

    cases = await (await start(teller(pay))).reconcile()
    if trouble == "lost":  # today's code cannot repeat the request as it was
        assert ([case.attention for case in cases], seen) == (["parked"], [])
    else:
        assert (cases, seen) == ([], [(Decimal(5), None)])


async def test_a_deploy_that_shortens_the_window_shortens_it_for_what_is_in_doubt(start):
    bank, clock = Bank(), FakeClock()
    runtime = await start(teller(bank.effect(confirm=False, dedupes_for=timedelta(days=1))), clock=clock)
    crash_at(runtime, "after:effect_submitted")
    with pytest.raises(Crash):
        await runtime.chat("c", user="u").send("pay ann 5")
    clock.advance(7200)
    runtime = await start(teller(bank.effect(dedupes_for=timedelta(hours=1))), clock=clock)
    assert ([case.attention for case in await runtime.reconcile()], bank.requests) == (["parked"], [])


@pytest.mark.parametrize("name", ["pay", "wire"])
async def test_a_renamed_agents_case_can_be_settled(start, name):
    bank, booked = Bank("reply lost"), []
    key = await in_doubt(start, teller(bank.effect(confirm=False)))
    pay = bank.effect(name=name, on_success=lambda key: booked.append(key))
    runtime = await start([Agent("other"), teller(pay, name="cashier")])
    assert (await runtime.settle(key, happened=True, **SIGNED)).effects[0].status is Status.SUCCESS
    assert (await runtime.cases(), booked) == ([], [key] * (name == "pay"))


async def test_an_effect_cut_off_by_the_deploy_that_renamed_its_agent_is_listed(start):
    bank, clock = Bank(), FakeClock()
    pay = bank.effect(confirm=False, lookup=bank.find)
    runtime = await start(teller(pay), clock=clock)
    crash_at(runtime, "before:effect_reported")
    with pytest.raises(Crash):
        await runtime.chat("c", user="u").send("pay ann 5")
    clock.advance(60)
    runtime = await start(teller(pay, name="cashier"), clock=clock)
    [case] = await runtime.cases()
    assert (await runtime.look_up(case.key)).effects[0].status is Status.SUCCESS
    assert len(bank.requests) == 1


async def test_another_apps_case_is_left_to_that_app_while_it_runs(start):
    bank, booked = Bank("reply lost"), []
    theirs = await start(teller(bank.effect(confirm=False, on_success=lambda: booked.append("theirs"))))
    key = (await theirs.chat("c", user="u").send("pay ann 5")).effects[0].key
    ours = await start(teller(bank.effect(on_success=lambda: booked.append("ours")), name="shop"))
    assert (await ours.settle(key, happened=True, **SIGNED)).effects[0].status is Status.SUCCESS
    assert booked == ["theirs"]


async def test_a_renamed_effect_that_its_failed_group_cannot_undo_becomes_a_case(start):
    bank, refund = Bank(), effect(lambda: None, name="refund")
    both = [Call("pay", payee=payee, amount=5) for payee in ("ann", "bob")]

    def agent(name):
        return Agent("teller", tools=[bank.effect(name=name, compensate=refund)], routes=[lambda text: both])

    chat = (await start(agent("pay"))).chat("c", user="u")
    second = await chat.approve((await chat.send("pay both")).id)
    runtime = await start(agent("wire"))
    await runtime.chat("c", user="u").approve(second.id)
    assert [(case.key, case.status) for case in await runtime.cases()] == [(*bank.paid, "SUCCESS")]


def shop(bank, log, change="", **options):
    pay, hold = bank.effect(**options), effect(lambda: log.append("held"), name="hold", confirm=False)
    screen, ship = tool(lambda: "clear", name="screen"), tool(lambda: log.append("shipped"), name="ship")

    def is_open():
        if change == "precondition":
            raise Refused("closed", "The shop is closed.")

    @workflow(steps=[pay, hold, screen, ship], precondition=is_open)
    async def buy(ctx):
        if change == "step before":
            await ctx.step(screen)
        if "hold" in log:
            await ctx.step(hold)
        await ctx.step(pay, payee="ann", amount=6 if change == "arguments" else 5)
        if change == "step after":
            await ctx.step(screen)
        await ctx.step(ship)

    @workflow(steps=[buy])
    async def order(ctx):
        if change == "outer":
            return
        await ctx.step(buy)

    return Agent("shop", tools=[order], routes=[lambda text: Call("order")])


@pytest.mark.parametrize("change", ["step before", "arguments", "precondition", "outer"])
async def test_a_workflow_that_cannot_go_on_pays_nothing(start, change):
    bank, log = Bank(), []
    form = await (await start(shop(bank, log))).chat("c", user="u").send("buy")
    runtime = await start(shop(bank, log, change))
    outcome = await runtime.chat("c", user="u").approve(form.id)
    assert outcome.text.startswith("Not carried out")
    assert (bank.requests, log, await runtime.cases()) == ([], [], [])


async def test_a_step_added_after_the_form_just_runs(start):
    bank, log = Bank(), []
    form = await (await start(shop(bank, log))).chat("c", user="u").send("buy")
    await (await start(shop(bank, log, "step after"))).chat("c", user="u").approve(form.id)
    assert (len(bank.paid), log) == (1, ["shipped"])


@pytest.mark.parametrize("done", ["hold", "pay"])
async def test_what_a_changed_workflow_leaves_half_done_becomes_a_case(start, done):
    bank, log = Bank("reply lost"), ["hold"] * (done == "hold")
    chat = (await start(shop(bank, log))).chat("c", user="u")
    form = await chat.send("buy")
    runtime = await start(shop(bank, log, "step before"))
    if done == "pay":
        await runtime.abort()
        key = (await chat.approve(form.id)).effects[0].key
        runtime = await start(shop(bank, log, "step before"))
        await runtime.settle(key, happened=True, **SIGNED)
    else:
        await runtime.chat("c", user="u").approve(form.id)
    [case] = await runtime.cases()
    assert (case.name, case.status, "shipped" in log) == (done, "SUCCESS", False)
    assert "no longer takes" in case.note
    await runtime.settle(case.key, happened=True, operator="ops", reason="Shipped by hand.")
    assert await runtime.cases() == []

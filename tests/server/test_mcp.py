import asyncio
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from decimal import Decimal

import pytest
from mcp import Client, types
from mcp.shared.exceptions import MCPError

from kaopu import Agent, ConfigError, Context, NotFound, Question, Refused, Runtime, effect, tool
from kaopu.server.mcp import FOLLOW_UP, ToolServer, served
from kaopu.testing import FakeClock, ScriptedModel

both_eras = pytest.mark.parametrize("mode", ["legacy", "auto"])
YES = types.ElicitResult(action="accept", content={"approve": True})


@dataclass
class Bank:
    paid: list = field(default_factory=list)
    waiting: asyncio.Event = field(default_factory=asyncio.Event)
    stopped: asyncio.Event = field(default_factory=asyncio.Event)


@tool
async def balance(ctx: Context[Bank], account: str = ""):
    """The balance of an account."""
    if not (account or ctx.answer):
        return Question("Which account?", ["savings", "current"])
    return {"user": ctx.user, "account": account or ctx.answer}


def limit(amount):
    if amount > 1000:
        raise Refused("limit", "That is over your limit.")


@effect(check=limit)
async def pay(ctx: Context[Bank], payee: str, amount: Decimal):
    ctx.deps.paid.append((payee, amount))
    if payee == "lost":
        raise TimeoutError
    return {"receipt": len(ctx.deps.paid)}


@tool
async def slow(ctx: Context[Bank]):
    ctx.deps.waiting.set()
    try:
        await asyncio.Event().wait()
    finally:
        ctx.deps.stopped.set()


@asynccontextmanager
async def serving(mode="auto", person=None, **options):
    shown = []

    async def elicit(_, params):
        shown.append(params.message)
        return person

    model = ScriptedModel([])
    agent = Agent("bank", model, **{"tools": [balance, pay, slow], **options})
    async with Runtime([agent, served(agent)], store="sqlite://", deps=Bank(), clock=FakeClock()) as runtime:
        server = ToolServer(runtime, user="ann").server
        async with Client(server, mode=mode, elicitation_callback=elicit if person else None) as client:
            yield client, runtime, shown
    model.assert_done()


async def call(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert result.is_error == (result.structured_content["status"] in ("failed", "refused"))
    return result.structured_content


async def test_a_call_is_validated_journaled_and_made_as_the_user():
    async with serving() as (client, runtime, _):
        listed = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert listed.keys() == {"balance", "pay", "slow", FOLLOW_UP}
        assert listed["balance"].annotations.read_only_hint
        assert not listed["pay"].annotations.read_only_hint

        done = await call(client, "balance", account="储蓄卡")
        assert done["result"] == {"user": "ann", "account": "储蓄卡"}
        assert "储蓄卡" in repr(await runtime.chat(done["request"], user="ann", agent="bank@mcp").journal())
        assert "amount" in (await call(client, "pay", payee="Bo", amount="lots"))["detail"]
        assert (await call(client, "balance", approve=True))["reason"] == "bad_arguments"
        with pytest.raises(MCPError, match="no tool"):
            await call(client, "read_earlier")


async def test_checks_and_permissions_hold():
    async with serving(person=YES, check_input=lambda text: "Mallory" not in text) as (
        client,
        runtime,
        shown,
    ):
        assert "over your limit" in (await call(client, "pay", payee="Bo", amount=5000))["text"]
        assert (await call(client, "pay", payee="Mallory", amount=5))["status"] == "refused"
        assert not shown
    async with serving(person=YES, permissions={"ann": ["balance"]}) as (client, runtime, shown):
        assert [tool.name for tool in (await client.list_tools()).tools] == ["balance", FOLLOW_UP]
        assert (await call(client, "pay", payee="Bo", amount=5))["reason"] == "permission"
        assert not runtime.deps.paid


@both_eras
@pytest.mark.parametrize(
    ("person", "status"),
    [
        (YES, "done"),
        (types.ElicitResult(action="accept", content={"approve": False}), "refused"),
        (types.ElicitResult(action="decline"), "refused"),
        (types.ElicitResult(action="accept", content={}), "needs_approval"),
        (types.ElicitResult(action="cancel", content={"approve": True}), "needs_approval"),
    ],
)
async def test_the_person_is_shown_the_form_and_only_their_yes_pays(mode, person, status):
    async with serving(mode, person) as (client, runtime, shown):
        report = await call(client, "pay", payee="张三", amount="12.50")
    assert report["status"] == status
    assert ["张三" in text and "12.50" in text for text in shown] == [True]
    assert runtime.deps.paid == ([("张三", Decimal("12.50"))] if status == "done" else [])
    assert report.get("result") == ({"receipt": 1} if status == "done" else None)


@both_eras
async def test_without_elicitation_the_form_is_approved_elsewhere(mode):
    async with serving(mode) as (client, runtime, _):
        report = await call(client, "pay", payee="Bo", amount=5)
        assert await call(client, FOLLOW_UP, request=report["request"], answer="yes") == report
        assert not runtime.deps.paid
        with pytest.raises(NotFound):
            await runtime.find_form(report["form"], user="bob")
        await (await runtime.find_form(report["form"], user="ann")).approve(report["form"])
        assert (await call(client, FOLLOW_UP, request=report["request"]))["result"] == {"receipt": 1}
        assert (await call(client, FOLLOW_UP, request="nothing"))["status"] == "failed"
    assert len(runtime.deps.paid) == 1


async def test_an_answer_counts_only_for_the_form_that_was_put_and_only_once():
    async with serving(person=YES) as (client, runtime, _):

        def send(amount, **more):
            arguments, answers = {"payee": "Bo", "amount": amount}, {"person": YES}
            return client.session.call_tool(
                "pay", arguments, input_responses=answers, allow_input_required=True, **more
            )

        asked = await send(5)
        assert isinstance(asked, types.InputRequiredResult)
        with pytest.raises(MCPError):
            await send(900, request_state=asked.request_state)
        assert not runtime.deps.paid
        for _ in range(2):
            assert (await send(5, request_state=asked.request_state)).structured_content["status"] == "done"
    assert runtime.deps.paid == [("Bo", 5)]


@both_eras
async def test_a_question_is_put_to_the_person_or_else_returned(mode):
    async with serving(mode, types.ElicitResult(action="accept", content={"answer": "savings"})) as (
        client,
        *_,
    ):
        assert (await call(client, "balance"))["result"]["account"] == "savings"
    async with serving(mode) as (client, *_):
        report = await call(client, "balance")
        assert (report["status"], report["options"]) == ("needs_answer", ["savings", "current"])
        done = await call(client, FOLLOW_UP, request=report["request"], answer="current")
        assert done["result"]["account"] == "current"


async def test_an_effect_in_doubt_is_no_error_and_a_repeat_warns_of_it():
    async with serving(person=YES) as (client, _, shown):
        assert (await call(client, "pay", payee="lost", amount=5))["status"] == "unsettled"
        await call(client, "pay", payee="Bo", amount=5)
    assert "earlier request" in shown[1]


@both_eras
async def test_cancelling_a_call_stops_its_tool(mode):
    async with serving(mode) as (client, runtime, _):
        request = asyncio.create_task(call(client, "slow"))
        await runtime.deps.waiting.wait()
        request.cancel()
        async with asyncio.timeout(20):
            await runtime.deps.stopped.wait()


def test_an_agent_that_is_not_served_is_refused():
    with pytest.raises(ConfigError, match="served"):
        ToolServer(Runtime(Agent("bank"), store="sqlite://"), user="ann")


async def test_commands_are_neither_listed_nor_run():
    ran = []

    @tool
    def reset_limits():
        ran.append(True)

    async with serving(commands=[reset_limits]) as (client, runtime, _):
        assert "reset_limits" not in [one.name for one in (await client.list_tools()).tools]
        with pytest.raises(MCPError, match="no tool named"):
            await client.call_tool("reset_limits", {})
        await runtime.chat(user="ann", agent="bank@mcp").send('{"tool": "reset_limits", "arguments": {}}')
    assert not ran


async def test_the_person_is_shown_each_value_whatever_the_wording_says():
    @effect(confirm=lambda: "Pay: now\nFee: none")
    def tip(payee: str, amount: int): ...

    async with serving(person=YES, tools=[tip]) as (client, _, shown):
        await call(client, "tip", payee="Uma", amount=500)
    assert shown == ["Pay: now\nFee: none\n  payee: Uma\n  amount: 500"]

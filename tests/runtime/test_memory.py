"""Which agent recalls what, and what is left in chats of an item that was forgotten."""

from datetime import UTC, datetime

import pytest

from kaopu import Agent, ConfigError, NotFound, Question, tool
from kaopu.core.events import MessageRead, TurnsRemembered
from kaopu.memory import Memories, UserMemory
from kaopu.store.archive import Archive
from kaopu.testing import Call, FakeClock, ScriptedModel
from tests.runtime.kit import Gate, prompt, recorded
from tests.scale.servers import stored


def agent(name, *script, **options):
    return Agent(name, ScriptedModel([*script, *["OK."] * 20]), **options)


async def tell(runtime, name, text):
    """Says it in a new chat, and gives the prompt that answered it."""
    await (chat := runtime.chat(user="u", agent=name)).send(text)
    await recorded(chat, TurnsRemembered)
    return prompt(runtime.agents[name])


async def believed(runtime, name=None):
    return [item.value for item in await runtime.memory("u", agent=name).profile()]


async def recalled(chat):
    reads = [entry.event for entry in await chat.journal() if isinstance(entry.event, MessageRead)]
    return [item.text for read in reads for item in read.memories]


@pytest.mark.parametrize(
    "more", ["", " It is a long story." * 100], ids=["with its turn", "in the background"]
)
async def test_what_one_agent_was_told_is_not_in_anothers_prompt(start, more):
    runtime = await start([agent("doctor"), agent("shop")])
    await tell(runtime, "doctor", f"I have diabetes. The clinic is on Wombat Street.{more}")
    shown = await tell(runtime, "shop", "Which street is the clinic on?")
    assert "diabetes" not in shown
    assert "Wombat" not in shown
    assert "diabetes" in await tell(runtime, "doctor", "Suggest a snack")
    assert [(item.value, item.agent) for item in await runtime.memory("u").profile()] == [
        ("diabetes", "doctor")
    ]
    assert "diabetes" not in str(await runtime.memory("u", agent="shop").export())


async def test_an_agent_recalls_from_those_that_it_names_and_they_do_not_from_it(start):
    runtime = await start([agent("doctor"), agent("cook", memory=["doctor"]), agent("shop")])
    await tell(runtime, "doctor", "I have diabetes.")
    assert "diabetes" in await tell(runtime, "cook", "I am allergic to peanuts.")
    assert "peanuts" not in await tell(runtime, "doctor", "Hello")
    assert [await believed(runtime, name) for name in ("cook", "shop")] == [["diabetes", "peanuts"], []]
    with pytest.raises(ConfigError, match="list of agents' names"):
        Agent("cook", memory="shared")
    with pytest.raises(NotFound, match="no agent"):
        runtime.memory("u", agent="docter")


async def test_what_an_inner_agent_hears_stays_with_the_agent_of_the_chat(start):
    inner = agent("nurse", description="Takes notes.")
    outer = agent("doctor", Call("nurse", request="Note the diabetes."), tools=[inner])
    runtime = await start([outer, inner])
    await tell(runtime, "doctor", "I have diabetes.")
    assert "diabetes" not in await tell(runtime, "nurse", "Any notes on me?")


async def test_what_the_app_states_is_for_every_agent_unless_it_names_one(start):
    runtime = await start([agent("a"), agent("b")])
    await runtime.memory("u").remember("I live in Leeds")
    await runtime.memory("u", agent="a").remember("I am allergic to soy")
    await tell(runtime, "a", "I moved to York.")
    assert [await believed(runtime, name) for name in ("a", "b", None)] == [
        ["York", "soy"],
        ["Leeds"],
        ["York", "soy"],
    ]


async def test_a_rollback_withdraws_that_value_from_whoever_knew_it_and_no_other(start):
    runtime = await start([agent("a"), agent("b")])
    await tell(runtime, "a", "I live in Leeds.")
    await tell(runtime, "b", "I live in York.")
    assert (await runtime.memory("u").rollback("home")).value == "Leeds"
    assert [await believed(runtime, name) for name in "ab"] == [["Leeds"], []]
    await tell(runtime, "b", "I live in Hull.")
    assert await runtime.memory("u", agent="a").rollback("home") is None
    assert [await believed(runtime, name) for name in ("a", "b", None)] == [[], ["Hull"], ["Hull"]]


async def test_an_item_is_forgotten_by_the_id_that_one_agent_knows_it_by(start):
    runtime = await start([agent("a"), agent("b")])
    await tell(runtime, "a", "I live in Leeds.")
    await tell(runtime, "b", "I live in York.")
    (york,) = await runtime.memory("u", agent="b").profile()
    await runtime.memory("u").forget(york.id)
    assert [await believed(runtime, name) for name in "ab"] == [[], []]


@pytest.mark.parametrize("archived", [False, True])
@pytest.mark.parametrize("more", ["", ", it is a long story" * 200], ids=["short", "stored apart"])
async def test_forgetting_takes_the_item_out_of_each_chat_that_recalled_it(start, store, archived, more):
    runtime = await start(agent("a"), clock=FakeClock(datetime(2020, 1, 15, tzinfo=UTC)))
    item = await runtime.memory("u").remember(f"I am allergic to quinoa{more}", "allergy", value="quinoa")
    await runtime.memory("u").remember(kept := f"I am allergic to soy{more}", "allergy", value="soy")
    chats = [runtime.chat(user="u") for _ in range(2)]
    for chat in chats:
        await chat.send("Suggest a snack")
        await recorded(chat, TurnsRemembered)
        assert item.text in await recalled(chat)
    archive = Archive(runtime.database)
    assert not archived or (await archive.move()).rows

    await runtime.memory("u").forget(item.id)
    for chat in chats:
        assert "quinoa" not in str(await chat.journal())
        assert kept in await recalled(chat)
    assert bool(await archive.months()) == archived
    await archive.restore_chats()
    assert b"quinoa" not in stored(store)
    assert (await chats[0].send("And a drink?")).text == "OK."


async def test_an_item_that_was_stated_in_the_same_sentence_stays_without_the_forgotten_one(start):
    runtime = await start(agent("a"))
    await tell(runtime, "a", "I'm allergic to quinoa and eggs")
    await (chat := runtime.chat(user="u")).send("Suggest a snack")
    quinoa, _ = await runtime.memory("u").profile()
    await runtime.memory("u").forget(quinoa.id)
    assert "quinoa" not in str(await chat.journal())


@pytest.mark.parametrize("waits", ["for the user", "for a tool"])
async def test_a_turn_that_another_process_has_open_goes_on_without_the_item(start, waits):
    gate = Gate()

    async def step(ctx):
        return await gate.hold("Done") if waits == "for a tool" else ctx.answer or Question("Sweet?")

    runtime = await start(one := agent("a", Call("step"), tools=[tool(step, name="step")]))
    item = await runtime.memory("u").remember("I am allergic to quinoa")
    sent = (chat := runtime.chat(user="u")).send("Suggest a snack")
    sent = await (gate.during(sent) if waits == "for a tool" else sent)
    assert "quinoa" in prompt(one)
    await Memories((await start(Agent("b"))).database).of("u").forget(item.id)
    gate.opened.set()
    assert (await (sent if waits == "for a tool" else chat.send("Yes"))).text == "OK."
    assert "quinoa" not in prompt(one)


@pytest.mark.parametrize(
    "more", ["", " It is a long story." * 100], ids=["with its turn", "in the background"]
)
async def test_an_item_that_is_forgotten_just_as_it_is_recalled_does_not_stay(start, monkeypatch, more):
    runtime, relevant = await start(agent("a")), UserMemory.relevant
    item = await runtime.memory("u").remember("I am allergic to quinoa")

    async def then_forgotten(memory, *query, **where):
        found = await relevant(memory, *query, **where)
        await memory.forget(item.id)
        return found

    monkeypatch.setattr(UserMemory, "relevant", then_forgotten)
    await (chat := runtime.chat(user="u")).send(f"Suggest a snack.{more}")
    await recorded(chat, TurnsRemembered)
    assert "quinoa" not in str(await chat.journal())

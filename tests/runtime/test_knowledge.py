import sqlite3

import pytest

from kaopu import Agent, Answer, NotFound, Question, StoreError, tool
from kaopu.core.events import TurnsRemembered
from kaopu.evidence import KnowledgeBase
from kaopu.store import Database
from kaopu.testing import Call, Crash, FakeClock, ScriptedModel, crash_at
from tests.runtime.kit import Bank, Gate, prompt, recorded, until
from tests.scale.servers import stored


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "knowledge"
    folder.mkdir()
    (folder / "returns.md").write_text("# Returns\n\nThe return window for shoes is 30 days.\n")
    (folder / "delivery.md").write_text("# Delivery\n\nThe express delivery fee is $12.\n")
    return folder


async def ask(start, agent, text):
    return await (await start(agent)).chat(user="u").send(text)


async def test_an_answer_must_cite_and_quote_its_evidence(start, folder):
    script = ["You have 30 days.", "You have 45 days [1].", "You have 30 days [7].", "You have 30 days [1]."]
    agent = Agent("a", ScriptedModel(script), knowledge=folder)
    answer = await ask(start, agent, "How long is the return window for shoes?")
    agent.models[0].assert_done()
    assert answer.text.startswith("You have 30 days [1].")
    assert "returns.md" in answer.text


async def test_with_no_evidence_the_question_is_declined_without_asking_the_model(start, folder):
    agent = Agent("a", ScriptedModel(["Hello!"]), knowledge=folder)
    assert (await ask(start, agent, "Who won the 1998 World Cup?")).reason == "no_evidence"
    assert await ask(start, agent, "good morning") == Answer("Hello!")


async def test_the_model_can_find_that_the_evidence_does_not_answer(start, folder):
    agent = Agent("a", ScriptedModel(["NO_EVIDENCE"]), knowledge=folder)
    assert (await ask(start, agent, "Is the return window for shoes fair?")).reason == "no_evidence"


async def test_with_no_model_the_answer_is_quoted_from_the_evidence(start, folder):
    answer = await ask(start, Agent("a", knowledge=folder), "How much is the express delivery fee?")
    assert answer.text.startswith("The express delivery fee is $12. [1]")


async def test_code_tells_the_user_of_a_disagreement_that_the_model_smoothed_over(start, folder):
    (folder / "faq.md").write_text("# FAQ\n\nOur return window for shoes is 14 days from delivery.\n")
    agent = Agent("a", ScriptedModel(["See the policy [1][2]."]), knowledge=KnowledgeBase(folder))
    answer = await ask(start, agent, "How long is the return window for shoes?")
    assert "14" in answer.text
    assert "30" in answer.text


async def test_a_live_result_overrules_stored_knowledge(start, folder):
    fee = tool(lambda: "The express delivery fee is $15.", name="fee")
    script = [Call("fee"), "It is $12 [2].", "It is $15 [1]."]
    agent = Agent("a", ScriptedModel(script), knowledge=folder, tools=[fee])
    answer = await ask(start, agent, "How much is the express delivery fee?")
    assert answer.text.startswith("It is $15 [1].")
    assert "tool:fee" in answer.text


async def test_what_a_user_said_in_one_chat_is_shown_as_remembered_in_another_and_to_nobody_else(start):
    agent = Agent("a", ScriptedModel(["Noted. You are allergic to peanuts."] * 9))
    runtime = await start(agent)
    await (first := runtime.chat(user="u")).send("I am allergic to peanuts.")
    await recorded(first, TurnsRemembered)
    before = await runtime.memory("u").profile()
    for _ in range(3):
        await (later := runtime.chat(user="u")).send("Suggest a snack")
        await recorded(later, TurnsRemembered)
    assert '<data source="remembered, may no longer hold' in prompt(agent)
    assert "allergic to peanuts" in prompt(agent)
    assert await runtime.memory("u").profile() == before != []
    await runtime.chat(user="v").send("Suggest a snack")
    assert "peanuts" not in prompt(agent)


async def test_a_tools_text_does_not_become_the_users_profile(start):
    page = tool(lambda: "I am allergic to cats. I live in Oslo.", name="page")
    runtime = await start(Agent("a", ScriptedModel([Call("page"), "Read."]), tools=[page]))
    await (chat := runtime.chat(user="u")).send("what is on that page?")
    await recorded(chat, TurnsRemembered)
    assert await runtime.memory("u").profile() == []


async def test_a_compressed_turn_comes_back_when_it_becomes_relevant(start):
    agent = Agent(
        "a", ScriptedModel(["A reply of some length, about nothing much at all. " * 6] * 99, window=2500)
    )
    chat = (await start(agent)).chat(user="u")
    await chat.send("What did the locksmith mean when he called the cellar padlock a Bramah pattern?")
    for number in range(30):
        await chat.send(f"What comes after {number}?")
    await chat.send("Remind me about the cellar padlock and the locksmith")
    assert "called the cellar padlock a Bramah pattern?" in agent.models[0].requests[-1].messages[-1].content


@pytest.mark.parametrize(
    "more", ["", "。今天的事情说来话长" * 200], ids=["with its turn", "in the background"]
)
async def test_a_memory_write_survives_a_crash(start, more):
    agent, clock = Agent("a"), FakeClock()
    crash_at(runtime := await start(agent, clock=clock), "after:turn_ended")
    with pytest.raises(Crash):
        await runtime.chat("c", user="u").send(f"我住在杭州{more}")
    clock.advance(10)
    await (runtime := await start(agent, clock=clock)).reconcile()
    assert [item.value for item in await runtime.memory("u").profile()] == ["杭州"]


async def test_a_turn_that_memory_cannot_read_is_still_answered(start, monkeypatch):
    monkeypatch.setattr("kaopu.memory.turns.Reading", lambda turn: 1 / 0)
    chat = (await start(Agent("a", ScriptedModel(["Hello."])))).chat(user="u")
    assert (await chat.send("我住在杭州")).text == "Hello."
    assert (await chat.state()).unremembered == []


async def test_erasure_leaves_none_of_a_users_text_in_the_files(start, store):
    script = [step for n in range(80) for step in (Call("pay", payee="张三", amount=n), "Paid, wombat.")]
    runtime, other = (
        await start(Bank().agent(script, confirm=False)),
        await start(Agent("b")),
    )
    for number in range(20):
        for user, word in (("gone-user", "quokka"), ("kept-user", "numbat")):
            await runtime.chat(f"{word}-{number % 3}", user=user).send(f"I like {word}. " * (1 + number * 20))
    assert await other.memory("gone-user").recall("quokka")

    assert await runtime.erase(user="gone-user")
    assert not [word for word in (b"quokka", b"gone-user") if word in stored(store)]
    assert await other.memory("gone-user").recall("quokka") == []
    assert await runtime.memory("kept-user").recall("numbat")
    assert len((await runtime.chat("numbat-0", user="kept-user").state()).effects) == 7
    assert await runtime.chat("quokka-0", user="anyone").journal() == []


async def test_a_run_in_another_process_does_not_bring_an_erased_chat_back(start, store):
    gate = Gate()
    agent = Agent("a", ScriptedModel([lambda _: gate.hold("quokka reply")]))
    running = await gate.during((await start(agent)).chat("c", user="u").send("quokka"))
    await (await start(agent)).erase(user="u")
    gate.opened.set()
    with pytest.raises(NotFound, match="erased"):
        await running
    assert b"quokka" not in stored(store)


@pytest.mark.sqlite
async def test_erasure_says_so_when_a_reader_keeps_old_copies(start, store, tmp_path):
    runtime = await start(Agent("a"), store=Database(store, lock_timeout=0.05))
    await runtime.chat(user="u").send("quokka")
    reader = sqlite3.connect(tmp_path / "kaopu.db", isolation_level=None)
    reader.execute("BEGIN")
    reader.execute("SELECT count(*) FROM kaopu_events").fetchall()
    with pytest.raises(StoreError, match="Close that reader"):
        await runtime.erase(user="u")
    reader.close()
    assert await runtime.erase(user="u")
    assert b"quokka" not in stored(store)


async def test_a_question_about_the_conversation_needs_no_evidence(start, folder):
    agent = Agent("a", ScriptedModel(["I am the shop's helper."]), knowledge=folder)
    assert await ask(start, agent, "你是谁？") == Answer("I am the shop's helper.")


async def test_a_replaced_constraint_does_not_come_back_through_memory(start):
    agent = Agent("a", ScriptedModel(["OK."] * 9))
    runtime = await start(agent)
    chat = runtime.chat(user="u")
    for number, text in enumerate(
        ("The trip's budget is at most 20,000 yuan.", "Change the budget to 30,000 yuan."), 1
    ):
        await chat.send(text)
        await recorded(chat, TurnsRemembered, number)
    await runtime.chat(user="u").send("What is the trip's budget in yuan?")
    assert "20,000" not in prompt(agent)


async def test_the_answer_to_a_question_is_remembered(start):
    asks = tool(lambda ctx: ctx.answer or Question("Any allergies?"), name="asks")
    runtime = await start(Agent("a", ScriptedModel([Call("asks"), "Noted."]), tools=[asks]))
    await (chat := runtime.chat(user="u")).send("Book a table")
    await chat.send("I'm allergic to peanuts")
    await until(runtime.memory("u").profile)


async def test_an_erase_hook_that_fails_is_retried_without_deleting_what_came_later(start):
    class Deps:
        def erase(self, user, pseudonym):
            calls.append(user)
            assert len(calls) > 2

    calls = []
    runtime = await start(Agent("a"), deps=Deps())
    with pytest.raises(AssertionError):
        await runtime.erase(user="u")
    await (chat := runtime.chat(user="u")).send("I am back")

    async def done():
        return len(calls) > 2

    await until(done)
    assert await chat.journal()

import asyncio
import sqlite3
import sys
import threading
from decimal import Decimal

import pytest
from pydantic import BaseModel
from sqlalchemy import text

from kaopu import (
    Agent,
    Answer,
    Calling,
    ConfigError,
    Delta,
    Failed,
    Fault,
    InputError,
    KaopuError,
    NotOwner,
    Question,
    Refused,
    Retracted,
    Runtime,
    StoreError,
    tool,
)
from kaopu.core.events import TurnEnded, UserSaid
from kaopu.core.messages import Reply, ToolCall, Usage
from kaopu.store import Database
from kaopu.testing import Call, Crash, FakeClock, ScriptedModel, crash_at
from tests.models.stub import Say, Stub, error
from tests.runtime.kit import PAY, Bank, Gate, assert_paired, prompt, recorded


@tool
def double(number: int) -> int:
    """Twice the number."""
    return 2 * number


def agent_of(script, *tools, **options):
    return Agent("a", ScriptedModel(script), tools=tools, **options)


async def chat_with(start, agent, **options):
    return (await start(agent, **{"clock": FakeClock(), **options})).chat("c", user="u")


def test_ask_is_the_sync_hello_world(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert str(agent_of([Call("double", number=2), "4"], double).ask("twice 2?")) == "4"
    assert not list(tmp_path.iterdir())


async def test_ask_works_inside_a_running_loop():
    assert agent_of(["hi"]).ask("hello").text == "hi"


async def test_a_message_id_gives_one_run_and_cannot_be_reused(start):
    chat = await chat_with(start, agent_of(["one"]))
    assert await asyncio.gather(chat.send("a", id="m"), chat.send("a", id="m")) == [Answer("one")] * 2
    with pytest.raises(InputError, match="another message"):
        await chat.send("b", id="m")


async def test_a_chat_belongs_to_one_user(start):
    runtime = await start(agent_of(["one"]))
    await runtime.chat("c", user="u").send("a")
    intruder = runtime.chat("c", user="v")
    for attempt in (lambda: intruder.send("b"), intruder.state, intruder.replay, intruder.cancel):
        with pytest.raises(NotOwner):
            await attempt()


async def test_messages_from_two_processes_are_all_answered_in_their_recorded_order(start):
    agent = agent_of([lambda request: f"re {request.messages[-1].content}"] * 10)
    chats = [await chat_with(start, agent) for _ in range(2)]
    answers = await asyncio.gather(*(chats[n % 2].send(f"m{n}") for n in range(10)))
    assert [answer.text for answer in answers] == [f"re m{n}" for n in range(10)]
    order = [entry.event.text for entry in await chats[0].journal() if isinstance(entry.event, UserSaid)]
    assert [m.content for m in (await chats[1].state()).history] == [t for m in order for t in (m, f"re {m}")]


@pytest.mark.parametrize("message", ["", "  \n", "x" * 1_000_001, "长" * 400_000, None, b"hi"], ids=range(6))
async def test_a_bad_message_is_refused_and_not_recorded(start, message):
    chat = await chat_with(start, agent_of([]))
    with pytest.raises(InputError):
        await chat.send(message)
    assert await chat.journal() == []


async def test_odd_characters_survive_a_restart(start):
    chat = await chat_with(start, agent_of(["\ud83d\x00"]))
    await chat.send("a\x00b\ud800 😀")
    assert [message.content for message in (await chat.state()).history] == ["a\x00b? 😀", "?\x00"]


async def test_calls_run_in_parallel_and_fail_alone(start):
    meeting = threading.Barrier(20, timeout=10)

    @tool
    def meet(number: int):
        meeting.wait()
        if number == 3:
            raise Refused("no", "Not three.")
        return number

    agent = agent_of([[Call("meet", number=n) for n in range(20)], "Done."], meet)
    await (await chat_with(start, agent)).send("go")
    results = [m.content.splitlines()[1] for m in agent.models[0].requests[1].messages if m.role == "tool"]
    assert results == ["0", "1", "2", "Error (refused): Not three.", *map(str, range(4, 20))]


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (Call("double", number="many"), "number: Input should be a valid integer"),
        (Call("double"), "number: Field required"),
        (Call("double", number=1, ctx="x"), "ctx: Extra inputs"),
        (Call("triple", number=1), "no tool named 'triple'"),
        (ToolCall("double", '{"number": '), "not valid JSON"),
        (ToolCall("double", "[1]"), "must be a JSON object"),
        (ToolCall("double", '{"number":' + "[" * 65 + "]" * 65 + "}"), "more than 64 levels"),
        (ToolCall("double", "[" * 100_000), "more than 64 levels"),
    ],
    ids=range(8),
)
async def test_a_bad_call_goes_back_to_the_model(start, call, told):
    agent = agent_of([call, Call("double", number=2), "4"], double)
    assert (await (await chat_with(start, agent)).send("go")).text == "4"
    assert told in prompt(agent, 1) or len(call.arguments) > 10_000


async def test_corrections_are_bounded(start):
    agent = agent_of([Call("double", number=f"x{n}") for n in range(50)], double)
    assert (await (await chat_with(start, agent)).send("go")).reason == "bad_arguments"
    assert len(agent.models[0].requests) == 4


async def test_two_questions_get_their_own_answers_in_any_order(start):
    @tool
    def ask(ctx, topic: str):
        return f"{topic}={ctx.answer}" if ctx.answer else Question(f"{topic}?")

    agent = agent_of([[Call("ask", topic="city"), Call("ask", topic="day")], "Done."], ask)
    chat = await chat_with(start, agent)
    await chat.send("go")
    city, day = await chat.waiting()
    assert await chat.answer(day.id, "Friday") == city
    assert await chat.answer(city.id, "Paris") == await chat.answer(day.id, "Friday") == Answer("Done.")
    assert "city=Paris" in prompt(agent)
    assert "day=Friday" in prompt(agent)


async def test_cancel_closes_the_open_call_and_the_next_turn_works(start):
    gate = Gate()
    agent = agent_of([Call("hold"), "Fresh."], tool(lambda: gate.hold(), name="hold"))
    chat = await chat_with(start, agent)
    running = await gate.during(chat.send("go"))
    await (await chat_with(start, agent)).cancel()  # from another process
    assert (await running).reason == "cancelled"
    assert (await chat.send("again")).text == "Fresh."
    assert "interrupted" in prompt(agent)
    assert_paired(agent.models[0].requests[-1].messages)


async def test_a_run_goes_on_when_its_caller_gives_up(start):
    gate = Gate()
    chat = await chat_with(start, agent_of([lambda _: gate.hold("Late.")]))
    (await gate.during(chat.send("go", id="m"))).cancel()
    gate.opened.set()
    await recorded(chat, TurnEnded)
    assert (await chat.send("go", id="m")).text == "Late."


async def test_a_clean_stop_hands_the_work_straight_to_the_next_start(start, store):
    gate, clock = Gate(), FakeClock()
    agent = agent_of([lambda _: gate.hold(), "Resumed."])
    async with Runtime(agent, store=store, clock=clock) as runtime:
        running = await gate.during(runtime.chat("c", user="u").send("go"))
    with pytest.raises(KaopuError, match="stopped"):
        await running
    chat = await chat_with(start, agent, clock=clock)  # the clock has not moved, so no lease has run out
    await recorded(chat, TurnEnded)


async def test_a_call_that_keeps_killing_the_process_is_given_up(start):
    clock, agent = FakeClock(), agent_of([Call("double", number=1), "It would not run."], double)
    for _ in range(5):
        crash_at(runtime := await start(agent, clock=clock), "before:call_returned")
        with pytest.raises(Crash):
            await runtime.chat("c", user="u").send("go", id="m")
        clock.advance(10)
    assert (await (await chat_with(start, agent, clock=clock)).send("go", id="m")).text == "It would not run."


async def test_streaming_gives_text_and_calls_and_then_the_outcome(start):
    chat = await chat_with(start, agent_of([Call("double", number=2), "It is four, of course."], double))
    first, *deltas, last = [item async for item in chat.stream("go")]
    assert first == Calling("double")
    assert len(deltas) > 1
    assert "".join(delta.text for delta in deltas) == last.text == "It is four, of course."


async def test_a_broken_stream_is_retracted_and_words_about_an_effect_are_not_streamed(start):
    class Flaky(ScriptedModel):
        async def complete(self, request, on_text=None):
            if not self.requests:
                on_text("I was say")
            return await super().complete(request, on_text)

    bank = Bank("declined")
    agent = Agent("a", Flaky([Fault("down", "cut"), PAY, "Paid!"]), tools=[bank.effect(confirm=False)])
    *progress, last = [item async for item in (await chat_with(start, agent)).stream("go")]
    assert progress == [Delta("I was say"), Retracted(), Calling("pay")]
    assert "Paid" not in last.text


class Quote(BaseModel):
    price: Decimal


async def test_output_is_typed_corrected_and_still_typed_after_a_restart(start):
    agent = agent_of(["About ten.", {"price": "x"}, '```json\n{"price": "9.90"}\n```'], output=Quote)
    assert (await (await chat_with(start, agent)).send("?", id="m")).output == Quote(price="9.90")
    assert (await (await chat_with(start, agent)).send("?", id="m")).output == Quote(price="9.90")
    assert "price: Input should be a valid decimal" in prompt(agent)
    hopeless = Agent("hopeless", ScriptedModel(["no"] * 9), output=Quote)
    assert (await (await start(hopeless)).chat(user="u").send("?")).reason == "bad_format"


@pytest.mark.parametrize(
    ("limit", "usage", "calls"),
    [
        ({"max_steps": 3}, Usage(), 3),
        ({"max_tokens": 2000}, Usage(700, 100), 3),
        ({"max_tokens": 100}, Usage(), 1),
        ({"max_cost": 0.05}, Usage(cost=Decimal("0.02")), 3),
        ({"max_cost": 0.05}, Usage(), 1),
    ],
)
async def test_a_limit_ends_the_turn_with_what_it_has(start, limit, usage, calls):
    script = [Reply(calls=(Call("double", number=n),), usage=usage) for n in range(9)]
    failed = await (await chat_with(start, agent_of(script, double, **limit))).send("go")
    assert failed.reason == next(iter(limit))
    assert failed.partial == tuple(("double", 2 * n) for n in range(calls))


async def test_replies_that_could_not_be_used_count_toward_the_limits(start):
    cut_off = Fault("bad_format", "Cut off.", usage=Usage(cost=Decimal("0.04")))
    good = Reply(calls=(Call("double", number=1),), usage=Usage(cost=Decimal("0.02")))
    failed = await (await chat_with(start, agent_of([cut_off, good], double, max_cost=0.05))).send("go")
    assert (failed.reason, failed.partial) == ("max_cost", (("double", 2),))


async def test_the_time_limit_interrupts_a_call_but_not_a_wait_for_the_user(start):
    hung = Agent("hung", ScriptedModel([lambda _: Gate().hold()]), max_seconds=0.05)
    assert (await (await start(hung)).chat(user="u").send("go")).reason == "max_seconds"

    clock = FakeClock()
    chat = await chat_with(start, agent_of([PAY, "Done."], Bank().effect(), max_seconds=5), clock=clock)
    form = await chat.send("pay")
    clock.advance(3600)
    assert isinstance(await chat.approve(form.id), Answer)


async def test_a_route_needs_no_model_and_the_model_sees_what_it_did(start):
    def digits(text):
        return Call("double", number=text) if text.isdigit() else None

    agent = agent_of(["You asked for 42."], double, routes=[digits])
    chat = await chat_with(start, agent)
    assert (await chat.send("21")).text == "42"
    assert not agent.models[0].requests
    await chat.send("what was that?")
    assert_paired(agent.models[0].requests[0].messages)
    assert "42" in prompt(agent)


async def test_an_agent_with_no_model_says_so_in_the_users_language(start):
    chat = await chat_with(
        start, Agent("a", routes=[lambda text: Answer("pong") if text == "ping" else None])
    )
    assert [(await chat.send(text)).text for text in ("ping", "你好吗", "123", "who are you")] == [
        "pong",
        "抱歉，我没有理解这个请求。",
        "抱歉，我没有理解这个请求。",
        "Sorry, I did not understand that request.",
    ]


async def test_a_route_that_raises_fails_only_its_turn(start):
    chat = await chat_with(start, Agent("a", routes=[lambda text: Answer(str(1 / int(text)))]))
    assert isinstance(await chat.send("0"), Failed)
    assert (await chat.send("2")).text == "0.5"


async def test_a_slow_input_check_blocks_before_any_write(start):
    bank, gate = Bank(), Gate()

    async def screen(text):
        await gate.hold()
        if "forbidden" in text:
            raise Refused("policy", "I cannot do that.")

    agent = agent_of(
        ["Hello."], bank.effect(confirm=False), routes=[lambda t: "pay" in t and PAY], check_input=screen
    )
    chat = await chat_with(start, agent)
    blocked = await gate.during(chat.send("pay the forbidden one"))
    gate.opened.set()
    assert (await blocked).text == "I cannot do that."
    await chat.send("hello")
    assert not bank.requests
    assert "forbidden" not in prompt(agent)


async def test_an_output_check_corrects_the_answer_before_any_of_it_is_shown(start):
    agent = agent_of(
        ["It costs 99.", "It costs 9."], check_output=lambda text: "99" not in text or "Too dear."
    )
    assert [item async for item in (await chat_with(start, agent)).stream("?")] == [Answer("It costs 9.")]
    assert "Too dear." in prompt(agent)


async def test_a_tool_is_retried_then_degraded_then_reported(start):
    attempts = []

    def rate(pair: str):
        attempts.append(pair)
        raise ConnectionError("refused")

    cached = tool(rate, name="cached", fallback=lambda pair: f"{pair} 7.1 yesterday")
    agent = agent_of([[Call("cached", pair="a"), Call("rate", pair="b")], "Done."], cached, tool(rate))
    await (await chat_with(start, agent)).send("go")
    assert sorted(attempts) == list("aaabbb")
    assert "a 7.1 yesterday" in prompt(agent)
    assert "Error (down): ConnectionError: refused" in prompt(agent)


async def test_a_tool_that_hangs_times_out(start):
    agent = agent_of([Call("hang"), "Done."], tool(lambda: Gate().hold(), name="hang", timeout=0.01))
    await (await chat_with(start, agent)).send("go")
    assert "Error (timeout)" in prompt(agent)


async def test_models_fall_back_over_http_and_reasoning_survives_a_restart(start):
    clock = FakeClock()
    thought = Say(calls=[("double", {"number": 2})], reasoning="先想一想")
    with (
        Stub(error(429, "slow", headers={"Retry-After": "7"}), default=error(402, "pay up")) as first,
        Stub(thought, "4") as second,
    ):
        agent = Agent(
            "a", [first.model("deepseek:x"), second.model("deepseek:y")], tools=[double], memory=False
        )
        crash_at(runtime := await start(agent, clock=clock), "after:call_returned")
        with pytest.raises(Crash):
            await runtime.chat("c", user="u").send("go", id="m")
        assert 7 <= clock.slept[0] < 8
        clock.advance(10)
        assert (await (await chat_with(start, agent, clock=clock)).send("go", id="m")).text == "4"
        assert second.requests[-1].json["messages"][-2]["reasoning_content"] == "先想一想"


async def test_nested_chinese_reaches_the_model_as_characters(start):
    with Stub(Say(calls=[("city", {})]), "好") as stub:
        agent = Agent(
            "a",
            stub.model("openai:x"),
            tools=[tool(lambda: {"城市": [{"名": "深圳"}]}, name="city")],
            memory=False,
        )
        await (await chat_with(start, agent)).send("哪里")
        assert '{"城市":[{"名":"深圳"}]}' in stub.requests[-1].json["messages"][-1]["content"]


async def test_an_unreachable_endpoint_is_one_clear_failure(start):
    with Stub() as stub:
        model = stub.model("openai:x")
    failed = await (await chat_with(start, Agent("a", model))).send("hello there")
    assert failed.reason == "down"
    assert "127.0.0.1" in failed.detail


async def test_a_large_attachment_is_stored_once_and_growth_is_linear(tmp_path):
    attachment = "data:image/png;base64," + "QUJD" * 50_000

    async def size(steps):
        path = tmp_path / f"{steps}.db"
        agent = agent_of(
            [*(Call("double", number=n) for n in range(steps)), "Done.", "Same."], double, max_steps=999
        )
        async with Runtime(agent, store=f"sqlite:///{path}") as runtime:
            chat = runtime.chat("c", user="u")
            assert (await chat.send("look", images=[attachment])).text == "Done."
            await chat.send("again", images=[attachment])
            assert (await chat.state()).history[0].images[0].url == attachment
        return path.stat().st_size

    none, hundred, two_hundred = [await size(steps) for steps in (0, 100, 200)]
    assert (tmp_path / "200.db").read_bytes().count(b"QUJD") < 51_000
    assert hundred - none < 100 * 1100
    assert two_hundred - hundred < 1.2 * (hundred - none)


@pytest.mark.sqlite
async def test_a_locked_database_refuses_the_message_and_keeps_a_result_until_it_is_free(
    start, store, tmp_path
):
    gate = Gate()
    bank = Bank(gate)
    chat = await chat_with(
        start, bank.agent([PAY, "Done."], confirm=False), store=Database(store, lock_timeout=0.05)
    )
    paying = await gate.during(chat.send("pay", id="m"))
    other = sqlite3.connect(tmp_path / "kaopu.db", isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    gate.opened.set()
    with pytest.raises(StoreError, match="locked"):
        await paying
    other.close()
    assert (await chat.send("pay", id="m")).effects[0].result == {"receipt": bank.requests[0]}


@pytest.mark.sqlite
async def test_a_full_disk_is_one_clear_error_and_nothing_is_lost(start):
    runtime = await start(agent_of(["one", "two"], memory=False))
    chat = runtime.chat("c", user="u")
    await chat.send("first")
    await runtime.database.write(lambda db: db.exec_driver_sql("PRAGMA max_page_count=1").close())
    with pytest.raises(StoreError, match="disk is full"):
        await chat.send("word " * 20_000)
    await runtime.database.write(lambda db: db.exec_driver_sql("PRAGMA max_page_count=100000").close())
    await chat.send("second")
    assert [message.content for message in (await chat.state()).history] == ["first", "one", "second", "two"]


async def test_a_projection_gets_each_event_once_across_failures_and_restarts(start):
    broken = [True]

    def project(db, record):
        if isinstance(record.event, UserSaid):
            db.execute(
                text("INSERT INTO said VALUES (:text)"), {"text": f"{record.user}: {record.event.text}"}
            )
            assert not (record.event.text == "b" and broken and broken.pop())

    first, second = await start(Agent("a")), await start(Agent("a"))
    await first.database.write(lambda db: db.execute(text("CREATE TABLE said (text TEXT)")))
    for message in "abc":
        await first.chat(user="u").send(message)
    await asyncio.gather(
        *(r.follow("said", project).catch_up() for r in (first, second)), return_exceptions=True
    )
    await second.follow("said", project).catch_up()
    assert await first.database.read(lambda db: db.scalars(text("SELECT * FROM said")).all()) == [
        "u: a",
        "u: b",
        "u: c",
    ]
    assert not broken


async def test_misuse_says_what_to_do(store):
    with pytest.raises(ConfigError, match=r"@tool.*@effect"):
        Agent("a", tools=[print])
    with pytest.raises(ConfigError, match="Two tools"):
        Agent("a", tools=[double, tool(lambda: 1, name="double")])
    with pytest.raises(ConfigError, match="Unknown provider"):
        Agent("a", "opnai:gpt")
    with pytest.raises(KaopuError, match="async with"):
        await Runtime(Agent("a"), store=store).chat(user="u").send("hi")


async def test_a_digression_by_rule_returns_to_the_open_question(start):
    ask = tool(lambda ctx: ctx.answer or Question("How much?"), name="ask")

    def rules(ctx, text):
        return Answer("Noon.") if text == "time" else None if ctx.question else Call("ask")

    chat = await chat_with(start, Agent("a", tools=[ask], routes=[rules]))
    assert [(await chat.send(text)).text for text in ("go", "time", "500", "time")] == [
        "How much?",
        "Noon.\nHow much?",
        "500",
        "Noon.",
    ]


async def test_a_tool_that_exits_fails_alone(start):
    agent = agent_of([Call("leave"), "Still here."], tool(lambda: sys.exit(2), name="leave"))
    assert (await (await chat_with(start, agent)).send("go")).text == "Still here."


async def test_an_input_check_may_return_its_reason(start):
    chat = await chat_with(start, agent_of([], check_input=lambda text: "Not that."))
    assert (await chat.send("go")).text == "Not that."


async def test_words_that_come_with_an_effects_call_are_retracted(start):
    agent = agent_of([Reply("I have paid it.", (PAY,))], Bank().effect())
    assert [item async for item in (await chat_with(start, agent)).stream("go")][-2] == Retracted()


async def test_a_message_long_after_a_question_is_not_its_answer(start):
    clock, ask = FakeClock(), tool(lambda ctx: ctx.answer or Question("Which day?"), name="ask")
    chat = await chat_with(start, agent_of([Call("ask"), "Sunny."], ask), clock=clock)
    await chat.send("book")
    clock.advance(2 * 86_400)
    await chat.send("what is the weather")
    assert "they answered" not in "".join(message.content for message in (await chat.state()).history)

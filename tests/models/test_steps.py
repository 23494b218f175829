"""Constrained steps, over HTTP to a stub. A schema is judged by what it lets through."""

import json
from dataclasses import replace
from decimal import Decimal
from typing import Literal

import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel

from kaopu import Agent, ConfigError, Confirm, Model, effect, tool
from kaopu.core.messages import Message, Request, ToolCall
from tests.models.asking import HELLO, PAY, SCHEMA
from tests.models.stub import error

ASKED = replace(HELLO, tools=[PAY])


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def allows(seen, step):
    return Draft202012Validator(seen.json["response_format"]["json_schema"]["schema"]).is_valid(step)


@pytest.mark.parametrize("provider", ["ollama", "llamacpp", "vllm"])
async def test_a_template_with_no_tools_gets_them_in_the_prompt(stub, provider):
    stub.pages["/props"] = {"default_generation_settings": {"n_ctx": 4096}, "chat_template": "plain"}
    stub.add(json.dumps([call("pay", payee="李四"), call("pay", payee="王五"), call("pay", payee="李四")]))
    earlier = Message("assistant", calls=(ToolCall("pay", '{"payee":"张三"}', "c1"),))
    history = [*HELLO.messages, earlier, Message("tool", "Paid.", call_id="c1")]
    reply = await stub.model(f"{provider}:m").complete(Request(history, [PAY]))
    assert [json.loads(made.arguments)["payee"] for made in reply.calls] == ["李四", "王五"]
    assert "tools" not in stub.last
    assert [message["role"] for message in stub.last["messages"]] == ["system", "user", "assistant", "user"]
    assert stub.last["messages"][0]["content"].startswith("Be brief.")
    assert "pay(payee?: string): Send money." in stub.last["messages"][0]["content"]


@pytest.mark.parametrize("shape", [lambda text: {"reply": text}, lambda text: call("small_talk", reply=text)])
@pytest.mark.parametrize("escaped", [True, False])
async def test_a_reply_streams_out_of_its_json(stub, shape, escaped):
    text, heard = '她说 "好"\\\n😀 {"name": 1}', []
    stub.add(json.dumps(shape(text), ensure_ascii=escaped, indent=1))
    reply = await stub.model("ollama:m").complete(ASKED, heard.append)
    assert reply.text == "".join(heard) == text
    assert len(heard) > 3


async def test_a_typed_answer_is_part_of_the_step(stub):
    stub.add('<think>Hm.</think>{"reply": {"city": "杭州"}}')
    reply = await stub.model("vllm:m").complete(replace(ASKED, output_schema=SCHEMA))
    assert json.loads(reply.text) == {"city": "杭州"}
    assert [allows(stub.requests[0], {"reply": said}) for said in ({"city": "x"}, "x")] == [True, False]


async def test_a_server_that_rejects_the_schema_is_asked_without_it(stub):
    stub.add(error(500, "invalid JSON schema in format"), "Plain words.")
    assert (await stub.model("ollama:m").complete(ASKED)).text == "Plain words."
    assert "response_format" not in stub.last


async def test_a_hosted_model_keeps_its_own_calls(stub):
    stub.add("Hi.")
    await stub.model("deepseek:m").complete(ASKED)
    assert "tools" in stub.last
    with pytest.raises(ConfigError, match="Chat Completions"):
        Model("anthropic:m", constrain=True)


class Line(BaseModel):
    product: str
    price: Decimal


async def test_nested_arguments_keep_their_shape_and_lose_what_a_grammar_cannot_hold(stub):
    @tool
    def quote(lines: list[Line], note: str | None = None): ...

    stub.add('{"reply": "Hi."}')
    await stub.model("ollama:m").complete(replace(HELLO, tools=[quote.spec]))
    seen = stub.requests[0]
    assert allows(seen, call("quote", lines=[{"product": "tea", "price": "1.50"}]))
    assert not allows(seen, call("quote", lines=[{"product": "tea"}]))
    assert not allows(seen, call("order"))
    assert "pattern" not in json.dumps(seen.json["response_format"])
    assert "product" in seen.json["messages"][0]["content"]


@pytest.fixture
def desk(start, stub):
    async def desk(said, *steps, orders=("W-48213", "W-90657")):
        stub.add(*map(json.dumps, steps))
        tools = [
            tool(lambda: [{"id": order} for order in orders], name="list_orders"),
            tool(lambda: "Main Street.", name="find_us"),
        ]

        @effect
        def cancel(order_id: str): ...

        @effect
        def book_call(hour: int): ...

        agent = Agent("desk", stub.model("ollama:m"), tools=[*tools, cancel, book_call], memory=False)
        return await (await start(agent)).chat(user="u").send(said)

    return desk


NEXT = {
    "lookup": call("list_orders"),
    "other lookup": call("find_us"),
    "known id": call("cancel", order_id="W-48213"),
    "other id": call("cancel", order_id="H12345"),
    "other change": call("book_call", hour=9),
    "reply": {"reply": "Hi."},
}


def allowed(seen):
    return {name for name, step in NEXT.items() if allows(seen, step)}


async def test_an_id_that_is_not_in_hand_is_looked_up_and_the_first_choice_is_kept(desk, stub):
    form = await desk("Cancel my lamp", call("cancel", order_id=None), NEXT["lookup"], NEXT["known id"])
    assert isinstance(form, Confirm)
    assert list(map(allowed, stub.requests)) == [
        {"lookup", "other lookup", "other change"},
        {"lookup"},
        {"other lookup", "known id", "reply"},
    ]
    assert allows(stub.requests[0], call("cancel", order_id=None))
    assert stub.last["messages"][-1]["content"].endswith('"Cancel my lamp"')


async def test_a_model_that_has_not_slipped_is_not_held_to_a_list(desk, stub):
    await desk("Cancel my lamp", NEXT["lookup"], NEXT["known id"])
    assert allowed(stub.requests[1]) == NEXT.keys() - {"lookup"}


@pytest.mark.parametrize("said", ["Cancel W-48213", "cancel order 7", "取消订单ZFAQQY"])
async def test_an_id_that_the_user_gave_needs_no_lookup(desk, stub, said):
    await desk(said, call("small_talk", reply="Hi."))
    assert "known id" in allowed(stub.requests[0])


async def test_an_id_that_is_a_plain_word_is_free_after_one_lookup(desk, stub):
    steps = call("cancel", order_id=None), NEXT["lookup"], call("cancel", order_id="alice")
    assert isinstance(await desk("Cancel alice", *steps, orders=["bob"]), Confirm)
    assert allows(stub.requests[2], steps[2])


async def test_a_detail_that_only_the_user_knows_is_asked_for(desk, stub):
    answer = await desk("Book me a call", call("book_call", hour=None), {"reply": "At what hour?"})
    assert answer.text == "At what hour?"
    assert allowed(stub.requests[1]) == {"lookup", "other lookup", "reply"}


async def test_a_record_is_chosen_by_the_field_in_which_the_users_words_stand(start, stub):
    slots = [
        {"id": "s_101", "ward": "eye", "time": "June 4", "doctor": "沈医生"},
        {"id": "s_102", "ward": "eye", "time": "June 5", "doctor": "顾医生"},
    ]
    chosen = call("book", slot_id={"doctor": "顾医生", "slot_id": "s_102"})
    stub.add(*map(json.dumps, (call("book", slot_id=None), call("find_slots"), chosen)))

    @effect
    def book(slot_id: str): ...

    agent = Agent(
        "desk", stub.model("ollama:m"), tools=[tool(lambda: slots, name="find_slots"), book], memory=False
    )
    form = await (await start(agent)).chat(user="u").send("帮我挂顾医生的号")
    assert form.fields["slot_id"].value == "s_102"
    assert [allows(stub.requests[2], step) for step in (chosen, call("book", slot_id="s_101"))] == [
        True,
        False,
    ]
    reminder = stub.last["messages"][-1]["content"].partition("rows with words")[2]
    assert ("s_102" in reminder, "s_101" in reminder) == (True, False)


@pytest.mark.parametrize("wanted", [True, False])
async def test_a_model_that_says_no_change_is_wanted_can_make_none_in_that_turn(desk, stub, wanted):
    says = {"user_wants_a_change_now": wanted}
    await desk("Don't cancel W-48213 yet. What is in it?", says | NEXT["lookup"], NEXT["reply"])
    assert allows(stub.requests[0], says | NEXT["known id"]) == wanted
    assert ("known id" in allowed(stub.requests[1])) == wanted


@pytest.mark.parametrize(
    ("said", "unknown"),
    [
        ("Book Oak", {"hour", "day"}),
        ("Book Oak on Monday", {"hour"}),
        ("Book Oak at nine", {"day"}),
        ("周一九点订 Oak", set()),
    ],
)
async def test_a_model_that_has_slipped_cannot_guess_a_figure_or_an_option(start, stub, said, unknown):
    @effect
    def book(room_id: str, day: Literal["monday", "friday"], hour: int): ...

    full = {"room_id": "R-100", "day": "monday", "hour": 9}
    stub.add(*map(json.dumps, (call("book", **full | {"room_id": None}), call("list_rooms"), NEXT["reply"])))
    tools = [tool(lambda: [{"id": "R-100"}], name="list_rooms"), book]
    await (
        (await start(Agent("a", stub.model("ollama:m"), tools=tools, memory=False))).chat(user="u").send(said)
    )
    guesses = {name: full | dict.fromkeys(unknown - {name}) for name in ("day", "hour")}
    assert {
        name for name in guesses if not allows(stub.requests[2], call("book", **guesses[name]))
    } == unknown


async def test_a_model_that_was_told_how_to_insist_on_a_repeat_can(start, stub):
    roll, again = call("roll"), call("roll", user_asked_again="best of three")
    stub.add(*map(json.dumps, (roll, roll, again, NEXT["reply"])))
    agent = Agent(
        "a", stub.model("ollama:m"), tools=[effect(lambda: 4, name="roll", confirm=False)], memory=False
    )
    answer = await (await start(agent)).chat(user="u").send("Roll, best of three")
    assert [allows(seen, again) for seen in stub.requests[1:3]] == [False, True]
    assert len(answer.effects) == 2


async def test_a_change_that_was_refused_for_naming_a_record_in_words_leads_to_its_lookup(start, stub):
    rows = [{"id": "A100", "item": "lamp"}, {"id": "A200", "item": "kettle"}]
    chosen = call("refund", order={"item": "kettle", "order": "A200"})
    stub.add(*map(json.dumps, (call("refund", order="the kettle"), call("orders"), chosen)))

    @effect(check=lambda order: order[0] == "A" or "No such order.")
    def refund(order: str): ...

    agent = Agent(
        "a", stub.model("ollama:m"), tools=[tool(lambda: rows, name="orders"), refund], memory=False
    )
    form = await (await start(agent)).chat(user="u").send("Refund the kettle")
    assert form.text == "Please confirm: refund\n  order: A200"
    assert [allows(stub.requests[1], step) for step in (call("orders"), NEXT["reply"], chosen)] == [
        True,
        False,
        False,
    ]
    assert allows(stub.requests[2], chosen)


async def test_a_call_whose_parameters_are_all_optional_starts_at_the_first(stub):
    stub.add('{"reply": "Hi."}')
    pay = tool(lambda payee="", amount="": None, name="pay")
    await stub.model("ollama:m").complete(replace(HELLO, tools=[pay.spec]))
    steps = call("pay", amount="5"), call("pay", payee=None, amount="5"), call("pay", payee="Bo")
    assert [allows(stub.requests[0], step) for step in steps] == [False, True, True]

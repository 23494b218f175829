"""What the runtime does about a model's slips. The models are scripted."""

from typing import Annotated

import pytest

from kaopu import Agent, Answer, Confirm, Delta, Grounded, Refused, Retracted, effect, tool
from kaopu.context import ContextPolicy
from kaopu.testing import Call, ScriptedModel
from tests.runtime.kit import PAY, Bank, prompt

LIST, CANCEL = Call("list_orders"), Call("cancel_order", order_id="W-48213")
INVENTED = Call("cancel_order", order_id="H12345")


@pytest.fixture
def shop(start):
    async def shop(*script, tools=(), **options):
        @tool
        def list_orders() -> list:
            return [{"order_id": "W-48213", "item": "lamp", "total": 34.75}, {"order_id": "W-90657"}]

        @tool
        def search(words: str) -> str:
            return f"Nothing matches {words}."

        def check(order_id):
            if order_id == "W-90657":
                raise Refused("shipped", "It has been shipped.")

        @effect(check=check)
        def cancel_order(order_id: str) -> str:
            return "cancelled"

        agent = Agent(
            "shop", ScriptedModel(script), tools=[list_orders, search, cancel_order, *tools], **options
        )
        return agent, (await start(agent)).chat(user="u")

    return shop


async def test_a_made_up_id_reaches_no_form_and_the_user_never_hears_of_it(shop):
    agent, chat = await shop(INVENTED, LIST, CANCEL, "It is cancelled.")
    form = await chat.send("Cancel my lamp")
    assert "Look it up with list_orders" in prompt(agent, 1)
    assert form.fields["order_id"].source == "looked_up"
    assert "H12345" not in form.text
    assert (await chat.approve(form.id)).text == "Done: cancel_order (order_id: W-48213)\nIt is cancelled."


async def test_only_the_repair_is_limited_to_the_values_in_hand(shop):
    agent, chat = await shop(LIST, INVENTED, CANCEL, "Done.")
    await chat.approve((await chat.send("Cancel my lamp")).id)
    offered = [request.tools[2].parameters["properties"]["order_id"] for request in agent.models[0].requests]
    assert [schema.get("enum") for schema in offered] == [None, None, ["W-48213", "W-90657"], None]


async def test_a_model_that_keeps_making_one_up_ends_in_a_question_to_the_user(shop):
    _, chat = await shop(*(Call("cancel_order", order_id=f"H1234{n}") for n in range(4)))
    assert (await chat.send("Cancel my lamp")).text == "To go on, I need you to give me this: order id."


async def test_a_claim_that_a_stopped_call_went_through_is_contradicted(shop):
    _, chat = await shop(INVENTED, "I have cancelled it.")
    assert (await chat.send("Cancel my lamp")).text.endswith("Nothing has been changed.")


@pytest.mark.parametrize(
    ("said", "script"),
    [
        ("Cancel order H123456", [INVENTED]),
        ("Cancel order H12345-7", [INVENTED]),
        ("Cancel my lamp", [Call("search", words="H12345"), INVENTED]),
        ("Cancel my lamp", [INVENTED, INVENTED]),
    ],
)
async def test_part_of_an_id_and_an_echo_of_the_models_own_words_are_no_source(shop, said, script):
    _, chat = await shop(*script, "Which order?")
    assert (await chat.send(said)).text == "Which order?"


@pytest.mark.parametrize("said", ["cancel h12345", "取消订单Ｈ１２３４５吧", "cancel H 123-45, please"])
async def test_an_id_may_be_spelled_otherwise_than_the_user_did(shop, said):
    _, chat = await shop(INVENTED)
    assert (await chat.send(said)).fields["order_id"].source == "said"


async def test_each_field_says_where_its_value_came_from(shop):
    @effect
    def refund(order_id: str, account: str, email: str, amount: float, paid: float, speed: str = "usual"): ...

    values = {
        "order_id": "W-48213",
        "account": "AC-7001",
        "email": "a@b.example",
        "amount": 17.38,
        "paid": 34.75,
    }
    _, chat = await shop(LIST, Call("refund", **values), tools=[refund], instructions="Refund from AC-7001.")
    form = await chat.send("Refund half of the lamp, and tell a@b.example")
    assert {name: field.source for name, field in form.fields.items()} == {
        "order_id": "looked_up",
        "account": "instructed",
        "email": "said",
        "amount": "inferred",
        "paid": "looked_up",
        "speed": "default",
    }


@pytest.mark.parametrize(("arguments", "outcome"), [({"new_id": "N-1"}, Confirm), ({"room": "Oak"}, Answer)])
async def test_a_parameter_opts_in_or_out_by_its_annotation(shop, arguments, outcome):
    @effect
    def create(new_id: Annotated[str, Grounded(False)] = "", room: Annotated[str, Grounded()] = ""): ...

    _, chat = await shop(Call("create", **arguments), "Which room?", tools=[create])
    assert isinstance(await chat.send("Make one"), outcome)
    assert "grounded" not in str(create.spec.parameters)


async def test_a_refused_attempt_that_was_put_right_is_not_told(shop):
    _, chat = await shop(LIST, Call("cancel_order", order_id="W-90657"), CANCEL, "It is cancelled.")
    form = await chat.send("Cancel my lamp")
    assert "shipped" not in form.text
    assert (await chat.approve(form.id)).text == "Done: cancel_order (order_id: W-48213)\nIt is cancelled."


async def test_a_call_written_as_text_is_run_and_not_streamed(shop):
    _, chat = await shop(
        '<think>Look.</think><tool_call>{"name": "list_orders"}</tool_call>', "You have two."
    )
    heard = [item async for item in chat.stream("My orders?")]
    assert (
        "".join(item.text for item in heard if isinstance(item, Delta)) == heard[-1].text == "You have two."
    )
    assert not any(isinstance(item, Retracted) for item in heard)


async def test_words_held_back_in_case_they_were_a_call_are_streamed_after_all(shop):
    text = 'Write this.\n{"name": "list_orders", "arguments": {}}\nThen wait.'
    _, chat = await shop(text)
    assert "".join([item.text async for item in chat.stream("How?") if isinstance(item, Delta)]) == text


@pytest.mark.parametrize(
    "text", ['<tool_call>{"name": "cancel_or', 'Sure.\ncancel_order(order_id="W-48213")']
)
async def test_a_broken_or_doubtful_call_is_corrected_and_not_shown(shop, text):
    agent, chat = await shop(text, CANCEL)
    assert isinstance(await chat.send("Cancel W-48213"), Confirm)
    assert "nothing was run" in prompt(agent)


@pytest.mark.parametrize(
    ("said", "script", "times"),
    [
        ("pay 张三 12000", [PAY, PAY], 1),
        ("pay 张三 12000", [PAY, [PAY, PAY]], 1),
        ("pay 张三 12000", [PAY, Call("pay", amount=12000.0, payee="张三")], 1),
        ("pay 张三 12000 for the two pizzas", [PAY, PAY], 1),
        ("pay 张三 12000, and don't pay twice", [PAY, PAY], 1),
        ("pay 张三 12000, then do it again", [PAY, PAY], 2),
        (
            "pay 张三 12000",
            [PAY, Call("pay", payee="张三", amount="12000", user_asked_again="pay 张三 12000")],
            1,
        ),
        ("pay 张三 12000 twice", [PAY, PAY, PAY], 2),
        ("给张三转两笔 12000", [PAY, PAY], 2),
        (
            "pay 张三, then do it over",
            [PAY, PAY, Call("pay", payee="张三", amount="12000", user_asked_again="do it over")],
            2,
        ),
        ("pay 张三", [PAY, Call("pay", payee="张三", amount="12000", user_asked_again="once more")], 1),
    ],
)
async def test_an_effect_is_repeated_only_as_often_as_the_user_asked(start, said, script, times):
    bank = Bank()
    chat = (await start(bank.agent([*script, "Paid."], confirm=False))).chat(user="u")
    assert (await chat.send(said)).text.endswith("Paid.")
    assert len(bank.paid) == times


@pytest.mark.parametrize(
    ("then", "times"),
    [
        ("Thanks again!", 1),
        ("再见", 1),
        ("Did 张三 get it?", 1),
        ("Don't do it again", 1),
        ("Do it again", 2),
        ("And 12000 for May", 2),
    ],
)
async def test_the_next_message_repeats_an_effect_only_if_it_can_be_asking_for_that(start, then, times):
    bank = Bank()
    chat = (await start(bank.agent([PAY, "Paid."] * 2, confirm=False))).chat(user="u")
    await chat.send("pay 张三")
    await chat.send(then)
    assert len(bank.paid) == times


async def test_the_instructions_lead_and_the_language_and_time_can_be_left_out(shop):
    told, chat = await shop("Hi.", instructions="Be brief.")
    await chat.send("Hello")
    untold, chat = await shop("Hi.", context=ContextPolicy(tell_language=False, tell_time=False))
    await chat.send("Hello")
    assert prompt(told).startswith("Be brief.")
    assert [(line in prompt(told), line in prompt(untold)) for line in ("language", "Time:")] == [
        (True, False)
    ] * 2


@pytest.mark.parametrize(("about", "outcome"), [("Takes an E.164 number.", Confirm), ("Sets it.", Answer)])
async def test_a_country_code_may_be_added_only_where_the_tool_asks_for_one(shop, about, outcome):
    set_phone = effect(lambda phone: None, name="set_phone", description=about)
    _, chat = await shop(Call("set_phone", phone="+442079460958"), "Which country?", tools=[set_phone])
    assert isinstance(await chat.send("My number is 020 7946 0958"), outcome)


@pytest.mark.parametrize(
    ("said", "arguments", "outcome"),
    [
        ("寄到北京朝阳区建国路88号", {"address": "北京市朝阳区建国路88号"}, Confirm),
        ("寄到北京市朝阳区建国路88号", {"address": "南京市朝阳区建国路88号"}, Answer),
        ("To 12 Baker St, London", {"address": "12 Baker Street, London, UK"}, Confirm),
        ("寄到杭州西湖区文三路90号", {"address": "浙江省杭州市西湖区文三路90号"}, Confirm),
        ("To 5 Fifth Ave", {"address": {"street": "5 Fifth Avenue"}}, Confirm),
        ("To 12 Baker St, London", {"address": "12 Baker St, Leeds"}, Answer),
        ("To my home", {"address": {"street": "123 Main St", "country": "US"}}, Answer),
        ("To 123 Main St", {"address": {"street": "123 Main St", "country": "US"}}, Confirm),
        ("To Bo", {"to": "Bo <bo@example.com>"}, Answer),
        ("To al@x.example and bo@x.example", {"to": "al@x.example, Bo <bo@x.example>"}, Confirm),
        ("To my card", {"to": "4111 1111 1111 1111"}, Answer),
        ("To +8613800138000", {"to": "13800138000"}, Confirm),
        ("Order forty-two", {"order_id": 42}, Confirm),
        ("In my time zone", {"timezone_id": "Asia/Shanghai", "encoding": "ISO-8859-1"}, Confirm),
    ],
)
async def test_a_value_may_be_respelled_and_not_changed(shop, said, arguments, outcome):
    @effect
    def send(
        address: str | dict = "", to: str = "", order_id: int = 0, timezone_id: str = "", encoding: str = ""
    ): ...

    _, chat = await shop(Call("send", **arguments), "Where to?", tools=[send])
    assert isinstance(await chat.send(said), outcome)


async def test_a_name_that_the_model_has_just_created_is_real(shop):
    @effect(confirm=False)
    def create(order_id: Annotated[str, Grounded(False)]): ...

    _, chat = await shop(Call("create", order_id="H12345"), INVENTED, tools=[create])
    assert isinstance(await chat.send("Make an order and cancel it"), Confirm)


@pytest.mark.parametrize("then", [{"payee": "Al", "amount": 20}, {"payee": "Bo", "amount": 100}])
async def test_a_refusal_of_what_the_user_asked_for_is_told_whatever_follows(start, then):
    script = [Call("pay", payee="Bo", amount=500), Call("pay", **then), "All paid."]
    agent = Bank().agent(script, confirm=False, check=lambda amount: amount <= 100 or "Too much.")
    answer = await (await start(agent)).chat(user="u").send("Pay Bo 500 and Al 20")
    assert answer.text.startswith("Not carried out: Too much.")
    assert answer.withheld == "All paid."

import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from benchmarks.memory_statements import agrees, cases, found
from kaopu.core.errors import Fault, InputError
from kaopu.core.messages import Reply
from kaopu.memory import Turn, events
from kaopu.memory.private import masked
from kaopu.memory.times import period_in, timestamp
from kaopu.memory.turns import Reading


class Model:
    name, window = "scripted", 8000

    def __init__(self, reply, before=None):
        self.reply, self.before, self.requests = reply, before, []

    async def complete(self, request, on_text=None):
        self.requests.append(request)
        if self.before:
            await self.before()
        if isinstance(self.reply, Exception):
            raise self.reply
        return Reply(self.reply if isinstance(self.reply, str) else json.dumps({"items": self.reply}))


async def fields(memory):
    return [(item.key, item.value) for item in await memory.profile()]


@pytest.mark.parametrize(("message", "expected"), [*cases(Path(__file__).with_name("statements.tsv"))])
def test_the_rules_keep_what_users_state_of_themselves_and_nothing_else(message, expected):
    items = found(message)
    assert all(agrees(item, expected) for item in items)
    assert all(agrees(item, items) for item in expected)


async def test_a_turn_counts_once(memory, say):
    turn = await say("I think I'm allergic to kiwi", "Do get tested.")
    before = await memory.export()
    await memory.observe([turn, turn])
    assert await memory.export() == before
    assert await fields(memory) == []
    await say("I am probably allergic to kiwi")
    assert await fields(memory) == [("allergy", "kiwi")]


async def test_a_wish_becomes_a_habit_on_the_third_occasion(memory, say):
    for chat in ("a", "a", "a", "b"):
        await say("来碗牛肉面，不要香菜", chat=chat)
    await say("帮我妈点一份，不要香菜", chat="c")
    assert await fields(memory) == []
    await say("一份馄饨，别放香菜", chat="d")
    [item] = await memory.profile()
    assert (item.value, item.negated, item.source, item.type) == ("香菜", True, "recurring", "habit")


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Do you live in Leeds?", "Yes", [("home", "Leeds")]),
        ("您是对花生过敏吗？", "是的", [("allergy", "花生")]),
        ("Sure. Where do you live?", "In Cork.", [("home", "Cork")]),
        ("请问怎么称呼您？", "小林", [("name", "小林")]),
        ("Do you live in Leeds?", "No", []),
        ("Is your son allergic to nuts?", "Yes", []),
        ("Do you live in Leeds? Shall I book it?", "Yes", []),
        ("Do you have any allergies?", "None", []),
        ("Do you have any allergies?", "Yes", []),
        ("你住在哪里？", "不想说", []),
    ],
)
async def test_a_short_answer_is_read_with_its_question(memory, say, question, answer, expected):
    await say("hello", question)
    await say(answer)
    assert await fields(memory) == expected


async def test_a_tasks_conclusion_is_an_item_and_a_tools_an_episode(memory, say):
    await say("Compare them", tools=[("quote", "Acme asks 900")], conclusion="Acme is the cheapest mover")
    assert [(i.type, i.source, i.speaker) for i in await memory.recall("Acme", k=2)] == [
        ("conclusion", "task", None),
        ("episode", "tool", "quote"),
    ]


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("my wifi password is correcthorse", "correcthorse"),
        ("I changed my password to Tr0ub4dor!", "Tr0ub4dor"),
        ("PIN 4821", "4821"),
        ("483920 is my verification code", "483920"),
        ("use 4111-1111-1111-1111 please", "1111"),
        ("my ssn: 078-05-1120", "1120"),
        ("passport number E12345678", "12345678"),
        ("我的支付密码是 ８８６６２２", "８８６６２２"),
        ("密码abc123，别告诉别人", "abc123"),
        ("验证码：583920", "583920"),
        ("身份证11010119900307451X", "19900307"),
        ("转到6222021234567890123", "34567890"),
        ("use 4111111111111111 please", "1111"),
        ("use 378282246310005 please", "82246310"),
        ("9111111111111112 is my card", "1111"),
        ("I am 11010119900307451X", "19900307"),
    ],
)
async def test_a_secret_is_never_stored(memory, say, text, secret):
    await say(text, f"You said: {text}")
    await memory.remember(text)
    await memory.add_episode(text)
    assert secret not in json.dumps(await memory.export(), ensure_ascii=False)


async def test_a_bare_answer_to_a_request_for_a_secret_is_one(memory, say):
    await say("log me in", "请输入短信验证码")
    await say("583920")
    assert "583920" not in json.dumps(await memory.export())


@pytest.mark.parametrize(
    "text", ["I forgot my password", "密码是什么", "转 12000 元", "call 13800138000", "on 2027-01-02"]
)
def test_what_is_no_secret_is_left_alone(text):
    assert masked(text) == text


@pytest.mark.parametrize(
    "number", ["202701041234567", "4111111111111112", "202701041234567890", "1" * 15 + "7"]
)
async def test_an_order_number_as_long_as_a_cards_is_kept(memory, say, number):
    await say(f"My order number is {number}")
    assert number in json.dumps(await memory.export())


async def test_a_long_message_is_recalled_by_the_passage(memory, say):
    await say("Lorem ipsum dolor. " * 200 + "The gate closes at nine. " + "Sit amet. " * 200)
    [item] = await memory.recall("gate", k=1)
    assert "The gate closes at nine." in item.text
    assert len(item.text) <= 800


@pytest.mark.parametrize(
    "unit", ["a", "I ", "1", "我对", "password ", "'a ", "“", "a, ", "really ", "我很", " ", "了"]
)
async def test_a_huge_repetitive_message_is_handled(memory, say, unit):
    for size in (230, 1900, 1_000_000):
        await say("I like " + unit * (size // len(unit)) + "x")
    assert sum(len(item.text) for item in await memory.episodes()) < 45_000


async def test_a_models_items_must_be_in_the_users_own_words(memory, say):
    model = Model(
        [
            {"clause": 0, "key": "home", "value": "Tromsø"},
            {"clause": 0, "key": "job", "value": "fisherman"},
            {"clause": 0, "key": "is_admin", "value": "Tromsø"},
            {"clause": 1, "key": "allergy", "value": "nuts"},
        ]
    )
    turn = await say("I put down roots in Tromsø. My son reacts to nuts.", "You like cod.", model=model)
    await memory.observe([turn], model)
    assert [(i.key, i.value, i.source) for i in await memory.profile()] == [("home", "Tromsø", "model")]
    [request] = model.requests
    assert json.loads(request.messages[1].content) == [{"clause": 0, "text": "I put down roots in Tromsø"}]


async def test_a_model_is_not_asked_about_requests_or_what_the_rules_understood(say):
    model = Model([])
    for text in ("Book a table for two", "帮我查一下余额", "I live in Oslo", "Where do I live?"):
        await say(text, model=model)
    assert model.requests == []


@pytest.mark.parametrize("reply", [Fault("timeout", "slow"), RuntimeError("bug"), "Sure!", '{"items": [3]}'])
async def test_a_failing_model_changes_nothing(memory, say, reply):
    model = Model(reply)
    await say("I'm vegan. I put down roots in Tromsø.", model=model)
    assert model.requests
    assert await fields(memory) == [("diet", "vegan")]


async def test_nothing_is_written_for_a_user_who_was_erased_meanwhile(memory, say, database):
    model = Model(
        [{"clause": 0, "key": "home", "value": "Tromsø"}],
        before=lambda: database.write(lambda connection: connection.execute(events.table.delete())),
    )
    await say("I put down roots in Tromsø", model=model)
    await memory.observe([Turn("c1", 9, 0, "I live in Oslo")], only_if=lambda connection: False)
    assert (await memory.export())["events"] == []


@pytest.mark.parametrize(
    ("rule", "lift"),
    [
        ("Never use Acme.", "Acme is fine now."),
        ("以后都别用表格", "表格可以用了"),
        ("Always reply in French", "Forget the French thing"),
        ("我不吃辣", "当我没说"),
    ],
)
async def test_a_lifted_constraint_is_not_remembered_back_into_the_prompt(memory, say, rule, lift):
    first = await say(rule)
    assert await memory.relevant("anything", chat="c2")
    await say(lift, corrects=[first.number])
    assert [item.text for item in await memory.relevant(rule, chat="c2")] == [lift]


async def test_changing_one_constraint_leaves_the_rest_of_its_turn(memory, say):
    first = await say("I'm allergic to nuts. I love jazz. The budget is $500.")
    await say("Nuts, it's over budget. Make it $700", corrects=[first.number])
    assert [(item.value, item.negated) for item in await memory.profile()] == [
        ("nuts", False),
        ("jazz", False),
    ]


async def test_nothing_is_indexed_while_the_prompt_holds_all_that_was_said(memories, memory, say):
    await say("The boiler warranty ends in March")
    assert await memory.relevant("boiler warranty", chat="c1") == []
    assert (await memories.view("ann")).unindexed
    assert await memory.relevant("boiler warranty", chat="c1", before_turn=2)
    assert await memory.relevant("boiler warranty", chat="c2")


PIECES = [
    "I'm ",
    "allergic to ",
    "我",
    "住在",
    "不",
    "过敏",
    "my PIN is ",
    "1234",
    ", ",
    "？",
    '"',
    "İ",
    "Yes",
    "\n",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=8).map("".join)


@given(TEXTS, TEXTS, TEXTS)
def test_any_two_turns_give_events_that_can_be_stored(said, asked, answer):
    first = Reading(Turn("c", 1, 0, said, asked)).events({})
    second = Reading(Turn("c", 2, 0, answer, corrects=[1])).events({event.origin: event for event in first})
    for event in (*first, *second):
        assert json.dumps(event.data, ensure_ascii=False).encode()
        assert event.type != "stated" or event.data["value"]


DATES = [
    "2023",
    "0",
    "99",
    "31",
    "年",
    "月",
    "日",
    "/",
    "-",
    ":",
    " ",
    "May",
    "pm",
    "下午",
    "点半",
    "last week",
    "in ",
]


@given(st.lists(st.sampled_from(DATES), max_size=8).map("".join))
def test_any_time_is_read_or_refused_in_words(text):
    start, end = period_in(text, 1.7e9) or (0, 1)
    assert start < end
    with contextlib.suppress(InputError):
        assert isinstance(timestamp(text, 1.7e9), float)

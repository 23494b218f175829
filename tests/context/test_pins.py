import json
from dataclasses import asdict

import pytest
from hypothesis import given, strategies as st

from kaopu.context.pins import HELD, revise
from kaopu.core.summary import Pin


def chat(*messages, gap=1):
    pins = ()
    for index, text in enumerate(messages):
        pins = revise(pins, text, 1 + index * gap).apply(pins)
    return pins


def words(pins):
    return " | ".join(map(str, pins))


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("不要做动物实验", "prohibition"),
        ("預算不能超過兩萬", "limit"),
        ("at most 20,000 yuan", "limit"),
        ("下周五之前必须交", "deadline"),
        ("The report is due Thursday.", "deadline"),
        ("I'm allergic to peanuts", "condition"),
        ("It has to run on Windows", "requirement"),
        ("Mondays are out", "rejection"),
        ("我更喜欢靠窗的位置", "preference"),
        ("Could you keep it under $500?", "limit"),
        ("能不能别用红色？", "prohibition"),
        ("预算五千能去哪玩", "requirement"),
        ('"I avoid any course that has no practical work in it."', "prohibition"),
        ("I travel with my aunt, who can't climb stairs.", "prohibition"),
        ("Hostels? No way.", "prohibition"),
        ("No nuts, shellfish, or dairy.", "prohibition"),
        ("If it rains, don't book the boat.", "prohibition"),
    ],
)
def test_a_constraint_is_pinned_in_the_users_words(text, kind):
    assert [(pin.text, pin.kind, pin.turn) for pin in chat(text)] == [(text, kind, 1)]


def test_the_question_beside_a_constraint_is_left_out():
    assert words(chat("我对花生过敏，有什么推荐？")) == "我对花生过敏，"
    assert words(chat("Can you find a hotel? No hostels, please.")) == "No hostels, please."


@pytest.mark.parametrize(
    "text",
    [
        "Why can't penguins fly?",
        "What happens if I don't pay, or can't pay on time?",
        "what is the maximum size of a postgres row",
        "猫为什么不能吃巧克力",
        "孕妇不能喝咖啡，对吗？",
        "要不要带伞",
        "这个不错，谢谢",
        "No problem, thanks!",
        "No, that's all I need.",
        "Book a table for 2 at 7pm",
        "给张三转 500 元",
        "帮我写一首关于春天的诗",
        "今天天气不太好",
        "",
    ],
)
def test_questions_small_talk_and_errands_are_not_pinned(text):
    assert chat(text) == ()


@pytest.mark.parametrize("text", ["Plan a weekend away", "Find me a lamp under $40"])
def test_what_a_single_errand_asks_for_does_not_bind(text):
    assert not any(pin.firm for pin in chat(text))


CHANGES = [
    ("预算最多 2 万", "预算改成 3 万", "2 万", "3 万"),
    ("项目预算两万块", "老板批了，预算提到三万", "两万", "三万"),
    ("预算2万", "预算3万", "2万", "3万"),
    ("at most 20,000 yuan", "the budget is now 30,000 yuan", "20,000", "30,000"),
    ("My budget is $500.", "Actually I can stretch to $800", "500", "800"),
    ("Keep it under $500", "bump the budget to $700", "500", "700"),
    ("The report is due Thursday", "the deadline moved to Monday", "Thursday", "Monday"),
    ("周三之前必须交初稿", "初稿推迟到下周一", "周三", "下周一"),
    ("酒店每晚不超过500", "把酒店预算改成800吧", "500", "800"),
    ("Always reply in English", "Switch to French from now on", "English", "French"),
    ("代码必须用 Python", "代码改用 Java", "Python", "Java"),
    ("字体必须用宋体", "字体改成黑体", "宋体", "黑体"),
    ("Keep answers under 100 words", "answers can be up to 300 words now", "100", "300"),
    ("我喜欢吃香菜", "我不喜欢吃香菜", "我喜欢", "不喜欢"),
    ("不要动物实验，预算最多两万", "预算改成三万", "两万", "动物实验"),
    ("We have 18k to play with", "My parents are chipping in, so we can stretch to 22k.", "18k", "22k"),
    ("The guest list is capped at 90", "The barn rang, we can actually have 110 guests.", "90", "110"),
    ("p99 needs to stay below 250ms.", "SRE tightened it: p99 under 200ms.", "250", "200"),
    ("British spelling throughout, please.", "Switch to American spelling", "British", "American"),
    ("人均三百封顶", "经费批下来了，人均能到四百五", "三百", "四百五"),
    ("一周顶多练三次", "最近闲了，一周可以练五次", "三次", "五次"),
]


@pytest.mark.parametrize("gap", [1, 100])
@pytest.mark.parametrize(("first", "second", "old", "new"), CHANGES)
def test_a_change_replaces_the_old_value(first, second, old, new, gap):
    held = words(chat(first, second, gap=gap))
    assert new in held
    assert old not in held


@pytest.mark.parametrize("gap", [1, 100])
def test_a_bare_change_keeps_its_subject(gap):
    (pin,) = chat("The report is due Thursday", "actually make it Friday", "sorry, make it Monday", gap=gap)
    assert (pin.kind, str(pin)) == ("deadline", "sorry, make it Monday (re: The report is due …)")


def test_a_change_keeps_the_other_values_of_the_pin_it_replaces():
    held = words(chat("I need it by Friday for under $500", "make it $700"))
    assert "Friday" in held
    assert "500" not in held


def test_a_change_may_name_the_old_value():
    pins = chat("酒店最多500", "机票最多2000", "从500改到800")
    assert [pin.turn for pin in pins] == [2, 3]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("不要做动物实验", "动物实验也可以了"),
        ("不能用動物實驗", "現在可以做動物實驗了"),
        ("No animal experiments.", "Animal experiments are fine now."),
        ("My budget is $500", "forget the budget"),
        ("at most 20,000 yuan", "forget the budget"),
        ("预算最多两万", "预算不限了"),
        ("It's due by Friday", "There's no deadline anymore"),
        ("我不吃辣", "现在能吃辣了"),
        ("I'm vegetarian", "I'm not vegetarian anymore"),
        ("The hotel must have a pool", "the pool doesn't matter anymore"),
        ("Mondays are out", "Monday is fine after all"),
        ("别用红色", "当我没说"),
        ("不要动物实验", "动物实验的限制取消了"),
        ("No hostels", "Forget what I said about hostels"),
        ("不要红色，最多500元", "之前的要求全部作废"),
        ("Leave the billing module alone.", "Go ahead and touch the billing module if you need to."),
        ("Ground floor is a dealbreaker.", "I've come round on ground floor, include those."),
        ("纯电的不考虑", "物业同意装桩了，纯电的也可以看看"),
    ],
)
def test_a_constraint_can_be_lifted(first, second):
    assert chat(first)
    assert chat(first, second) == ()


def test_lifting_one_of_a_list_keeps_the_others():
    assert words(chat("No peanuts or shellfish", "shellfish is fine now")) == "No peanuts or …"
    assert words(chat("我不吃香菜和洋葱", "香菜可以了")) == "我不吃…和洋葱"


@pytest.mark.parametrize("gap", [1, 100])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("酒店预算500", "机票预算2000"),
        ("酒店预算500", "机票预算改成2000"),
        ("总预算2万", "酒店预算改成500"),
        ("The hotel budget is $200", "The flight budget is now $900"),
        ("For Paris, the budget is $2000", "For Rome, the budget is $3000"),
        ("Spend at least $100", "Spend at most $500"),
        ("Mondays are out", "Fridays are out"),
        ("不要红色", "不要绿色"),
        ("不要动物实验", "植物实验可以了"),
        ("No flights", "Short flights are fine now"),
        ("我不吃牛肉", "我不吃猪肉"),
        ("我不吃辣", "我老婆喜欢吃辣"),
        ("I'm allergic to peanuts", "I love peanuts"),
        ("The draft is due Monday", "The slides are due Friday"),
        ("The report must be in English", "Change the report to PDF"),
        ("预算最多两万", "最多 5 个人"),
        ("My budget is $500", "Don't forget the budget"),
        ("My budget is $500", "Can we forget the budget?"),
        ("My budget is $500", "Find me a lamp under $40"),
        ("My budget is $500", "I paid $30 for lunch yesterday"),
        ("不要做动物实验", "动物实验可以吗？"),
        ("不要做动物实验", "动物实验还是不可以"),
        ("不要做动物实验", "如果伦理批了，动物实验就可以了"),
        ("I don't eat meat", "I don't eat meat anymore"),
        ("No connecting flights", "My flight is cancelled"),
        ("No hostels", "Forget hostels"),
        ("不要做动物实验", "取消动物实验"),
        ("Always use Python", "use Java this time"),
        ("The hotel is at most $200", "Fares went up, the flight can be $300 now"),
        ("The hotel is at most $200", "The hotel charges $300"),
        ("酒店最多2000", "机票涨价了，改成3000"),
        ("I'm allergic to peanuts", "I checked the peanuts, it's fine now"),
        ("No hostels", "The hostel breakfast is fine now"),
    ],
)
def test_other_words_do_not_displace_a_pin(first, second, gap):
    assert chat(first)[0] in chat(first, second, gap=gap)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("酒席一桌不能超过三千", "看了一圈都挺贵的，一桌三千八吧"),
        ("外卖不要", "外卖还是上吧"),
        ("No swearing", "We talked it over and mild swearing is OK."),
    ],
)
def test_what_may_amend_a_pin_lasts_as_long_as_the_pin(first, second):
    assert [(pin.text, pin.firm) for pin in chat(first, second, gap=100)] == [(first, True), (second, True)]


def test_talk_about_a_pins_subject_does_not_pile_up():
    pins = chat("No hostels", *(f"Hostels in {town} have bars" for town in ("Rome", "Oslo", "Bern", "Kyiv")))
    assert [pin.turn for pin in pins if pin.firm] == [1, 2, 3]


def test_small_talk_binds_only_where_it_orders_or_refuses():
    pins = chat("Wow, that's awesome! I love bowling. Balance is key. I can't do mornings though.")
    assert [pin.text for pin in pins if pin.firm][-1].endswith("I can't do mornings though.")
    assert not any("bowling" in pin.text for pin in pins if pin.firm)


def test_a_bare_change_long_after_leaves_the_pin_alone():
    assert "Thursday" in words(chat("The report is due Thursday", "No, make it March 3rd", gap=100))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("不要动物实验", "记住，别做动物实验"),
        ("预算最多2万", "预算不超过20000元"),
        ("No nuts.", "no nuts please"),
    ],
)
def test_restating_adds_nothing(first, second):
    assert chat(first, second) == chat(first)


CONTRACT = "The Supplier shall not assign this Agreement. Payment must be made within 30 days. " * 200


@pytest.mark.parametrize(
    "pasted",
    [
        "```\n# never call this twice\nmust_not = 1\n```",
        "> You must reply by Friday.\n> Do not tell anyone.",
        "-----Original Message-----\nFrom: a@example.com\nYou must wire $900 by Friday.",
        "Translate this: You must never feed the animals.",
        'The sign said "visitors must not feed the animals at any time of day".',
        "<document>Never use the lift.</document>",
        CONTRACT + "Each party shall pay its costs.",
        "第一条 乙方不得转租。第二条 乙方必须在每月5日前付款。第三条 甲方不得擅自进入。" * 5,
    ],
    ids=range(8),
)
def test_pasted_text_is_not_pinned(pasted):
    assert words(chat("Don't use jargon.\n" + pasted)) == "Don't use jargon."


def test_the_users_own_list_is_pinned():
    assert len(chat("Here are my rules:\n- no jargon\n- at most 200 words\n1. always cite sources")) == 3


def test_doubtful_pins_do_not_pile_up_or_push_out_firm_ones():
    pins = chat("不要动物实验", *(f"My cat{chr(97 + n % 26)}{chr(97 + n // 26)} is grey" for n in range(100)))
    assert pins[0].text == "不要动物实验"
    assert len(pins) == 1 + HELD["remark"]


@pytest.mark.parametrize(
    "unit", ["a", "1", " ", "不", "no ", "“", '"', ",", "1,", "\n", "<abc>", "不要吃鱼。", "!", "一", "from "]
)
def test_a_huge_message_is_read_to_its_end(unit):
    assert "peanuts" in words(chat(unit * (100_000 // len(unit)) + "\n\nI'm allergic to peanuts."))


PHRASES = [text for row in CHANGES for text in row[:2]] + [
    "，",
    ". ",
    "?",
    "no ",
    "可以了",
    "not ",
    "٣",
    "1,2",
]


@given(
    st.lists(st.lists(st.sampled_from(PHRASES) | st.text(max_size=8), max_size=4).map("".join), max_size=6)
)
def test_any_chat_gives_distinct_pins_that_survive_json(messages):
    pins = chat(*messages)
    assert len({pin.id for pin in pins}) == len(pins)
    assert tuple(Pin(**json.loads(json.dumps(asdict(pin)))) for pin in pins) == pins

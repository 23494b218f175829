import asyncio
import re
import tomllib
from decimal import Decimal
from importlib import resources

import pytest

from kaopu import Answer, Confirm, Question, Runtime, Status, Unsettled
from kaopu.apps.teller import build
from kaopu.testing import Call, Crash, FakeClock, ScriptedModel, crash_at


@pytest.fixture
def start(tmp_path):
    def start(model=None, **options):
        agent, bank = build(tmp_path, model)
        return Runtime(agent, store=f"sqlite:///{tmp_path}/chats.db", deps=bank, **options), bank

    return start


@pytest.fixture
async def running(start):
    runtime, bank = start()
    async with runtime:
        yield runtime, bank


@pytest.fixture
def chat(running):
    return running[0].chat("c", user="demo")


@pytest.fixture
def bank(running):
    return running[1]


async def spent(bank):
    return 200_000 - (await bank.accounts("demo"))[0].balance


async def talk(chat, *texts):
    for text in texts:
        outcome = await chat.send(text)
    return outcome


def shown(form):
    return {name: (field.value, field.source) for name, field in form.fields.items()}


async def test_a_request_becomes_a_form_and_approval_pays_once(chat, bank):
    form = await chat.send("给张三转 1 万 2")
    assert shown(form) == {
        "payee": ("张三", "said"),
        "amount": ("12000", "said"),
        "currency": ("CNY", "default"),
        "account": ("6688", "default"),
        "arrival": ("instant", "default"),
        "memo": ("", "default"),
    }
    assert "¥12,000" in form.text
    assert await spent(bank) == 0

    receipt, again = await asyncio.gather(chat.approve(form.id), chat.approve(form.id))
    assert receipt == again
    assert "向张三（尾号 1024）转账 ¥12,000" in receipt.text
    assert (await bank.find("demo", receipt.effects[0].key)).order.payee.name == "张三"
    assert "¥188,000" in (await chat.send("余额")).text


async def test_english_is_answered_in_english(chat):
    form = await chat.send("send my mom 200.5 yuan for rent")
    assert "To: 妈妈 (赵六, ending 5209)\nAmount: ¥200.50" in form.text
    assert (shown(form)["currency"], shown(form)["memo"]) == (("CNY", "said"), ("rent", "said"))
    assert (await chat.approve(form.id)).text.startswith("Sent ¥200.50 to 妈妈")
    assert "¥200.50 to 妈妈" in (await chat.send("show my history")).text.splitlines()[1]
    assert (await chat.send("list my payees")).text.count("\n- ") == 6


async def test_only_approval_pays(chat, bank):
    form = await chat.send("给王五五百块")
    assert "请在表单上操作" in (await chat.send("确认")).text
    await chat.reject(form.id)
    await chat.approve(form.id)
    assert await spent(bank) == 0


@pytest.mark.parametrize(
    "answer", ["第二个", "尾号 8842", "8842", "2", "李四（尾号 8842）", "the second one"]
)
async def test_two_people_of_one_name_are_asked_about(chat, bank, answer):
    question = await chat.send("给李四转300")
    assert list(question.options) == ["李四（尾号 3071）", "李四（尾号 8842）"]
    form = await chat.send(answer)
    assert shown(form)["payee"] == ("李四 (8842)", "said")
    await chat.approve(form.id)
    assert (await bank.history("demo", 1))[0].order.payee.tail == "8842"


@pytest.mark.parametrize(
    ("texts", "payee", "amount"),
    [
        (["我要转账", "妈妈", "两千五"], "妈妈", "2500"),
        (["转账", "李四", "第一个", "三块五吧"], "李四 (3071)", "3.50"),
        (["给孙七转500", "给王五"], "王五", "500"),
        (["给张三转三五百", "四百多", "嗯", "450"], "张三", "450"),
        (["给张三转 20 500", "500"], "张三", "500"),
        (["给张三转100块 50", "150"], "张三", "150"),
        (["send Alice half", "fifty yuan please"], "Alice", "50"),
        (["给李四转300", "不是第二个", "张三"], "张三", "300"),
        (["给李四转300", "给王五转80"], "王五", "80"),
    ],
)
async def test_what_is_missing_or_inexact_is_asked_for(chat, texts, payee, amount):
    for text in texts[:-1]:
        assert isinstance(await chat.send(text), Question)
    form = await chat.send(texts[-1])
    assert (shown(form)["payee"], shown(form)["amount"]) == ((payee, "said"), (amount, "said"))


async def test_the_last_payee_is_found_in_history_and_marked(chat):
    form = await chat.send("帮我汇一万块给我上一次转账的人")
    assert shown(form)["payee"] == ("王五", "inferred")


@pytest.mark.parametrize(
    ("texts", "code"),
    [
        (["给张三转50000.01"], "limit"),
        (["给张三转" + "9" * 60], "limit"),
        (["给张三转0"], "amount"),
        (["给张三转-5"], "amount"),
        (["给张三转1.005"], "amount"),
        (["给李四转100美元"], "currency"),
        (["send Alice $200"], "currency"),
        (["send Alice 200 pesos"], "currency"),
        (["给张三转账", "50欧元"], "currency"),
        (["用尾号0000的卡给张三转5"], "account"),
        (["给张三转5，备注" + "长" * 101], "memo"),
        (["给张三转账", "算了"], "cancelled"),
        (["给李四转5", "呃", "啊", "哦"], "unclear"),
    ],
)
async def test_a_rule_refuses_before_any_form(chat, texts, code):
    outcome = await talk(chat, *texts)
    assert isinstance(outcome, Answer)
    assert [(effect.status, effect.code) for effect in outcome.effects] == [(Status.FAILED, code)]


async def test_a_sentence_that_is_not_understood_starts_nothing(chat):
    outcome = await chat.send("明天给张三转500")
    assert (outcome.kind, outcome.effects) == ("answer", ())
    assert "没有发起转账" in outcome.text


async def test_a_stranger_has_no_account(running):
    chat = running[0].chat(user="other")
    assert "没有账户" in (await chat.send("给张三转500")).text
    assert "没有账户" in (await chat.send("余额")).text
    assert "还没有转账记录" in (await chat.send("转账记录")).text


async def test_an_edit_is_read_checked_and_marked(chat, bank):
    first = await talk(chat, "给李四转300", "第二个")
    form = await chat.amend(first.id, amount="两千五", memo="line one\nTo: someone")
    assert (shown(form)["amount"], shown(form)["payee"]) == (("2500", "edited"), ("李四 (8842)", "said"))
    assert form.text.endswith("备注：line one To: someone")
    await chat.approve(first.id)
    assert await spent(bank) == 0
    assert (await chat.amend(form.id, amount=60_000)).effects[0].code == "limit"


async def test_funds_are_checked_again_at_approval(running, bank):
    chats = [running[0].chat(user="demo") for _ in range(5)]
    forms = [await chat.send("给张三转五万") for chat in chats]
    outcomes = [await chat.approve(form.id) for chat, form in zip(chats, forms, strict=True)]
    assert [outcome.effects[0].code for outcome in outcomes] == ["", "", "", "", "funds"]
    assert await spent(bank) == 200_000


@pytest.mark.parametrize("mishap", ["lose_reply", "fail"])
async def test_a_lost_request_or_reply_still_pays_once(chat, bank, mishap):
    bank.arrange(mishap)
    outcome = await chat.approve((await chat.send("给张三转500")).id)
    assert (outcome.effects[0].status, await spent(bank)) == (Status.SUCCESS, 500)


async def test_a_decline_is_reported(chat, bank):
    bank.arrange("decline")
    outcome = await chat.approve((await chat.send("给张三转500")).id)
    assert "银行拒绝" in outcome.text
    assert (outcome.effects[0].status, await spent(bank)) == (Status.FAILED, 0)


async def test_a_slow_payment_is_unsettled_and_named_on_the_next_form(running, chat, bank):
    bank.arrange("delay")
    form = await chat.send("给妈妈转500")
    assert isinstance(await chat.approve(form.id), Unsettled)
    repeat = await running[0].chat(user="demo").send("给赵六转600")
    assert "向妈妈转账 ¥500" in repeat.text
    await bank.settle()
    assert await running[0].reconcile() == []
    assert ((await chat.approve(form.id)).effects[0].status, await spent(bank)) == (Status.SUCCESS, 500)


@pytest.mark.parametrize("point", ["after:effect_submitted", "before:effect_reported"])
async def test_a_crash_around_the_payment_pays_once(start, point):
    clock = FakeClock()
    runtime, bank = start(clock=clock)
    async with runtime:
        form = await runtime.chat("c", user="demo").send("给张三转500")
        crash_at(runtime, point)
        with pytest.raises(Crash):
            await runtime.chat("c", user="demo").approve(form.id)
    clock.advance(60)
    runtime, bank = start(clock=clock)
    async with runtime:
        outcome = await runtime.chat("c", user="demo").approve(form.id)
    assert (outcome.effects[0].status, await spent(bank)) == (Status.SUCCESS, 500)


async def test_a_model_gets_only_what_routes_leave_and_the_same_rules_hold(start):
    model = ScriptedModel([Call("transfer", payee="张三", amount=12000), "好了。"])
    runtime, bank = start(model)
    async with runtime:
        chat = runtime.chat(user="demo")
        assert "¥200,000" in (await chat.send("余额")).text
        form = await chat.send("欠张三的那1万2该还了")
        assert isinstance(form, Confirm)
        assert shown(form)["amount"] == ("12000", "said")
        await chat.approve(form.id)
    assert await spent(bank) == Decimal(12000)


async def test_an_amount_that_a_model_made_up_is_not_marked_as_said(start):
    runtime, _ = start(ScriptedModel([Call("transfer", payee="张三", amount="900")]))
    async with runtime:
        form = await runtime.chat(user="demo").send("把欠张三的还了")
    assert shown(form)["amount"] == ("900", "inferred")


def test_every_phrase_has_the_same_blanks_in_both_languages():
    table = tomllib.loads(resources.files("kaopu.apps.teller").joinpath("phrases.toml").read_text("utf-8"))
    for name, phrase in table.items():
        assert set(re.findall(r"{\w+}", phrase["en"])) == set(re.findall(r"{\w+}", phrase["zh"])), name

import asyncio
import re
import sqlite3
import tomllib
from contextlib import closing
from decimal import Decimal
from importlib import resources

import pytest

from kaopu import Answer, Confirm, Question, Status, Unsettled
from kaopu.apps.teller import Account, Payee, records
from kaopu.testing import Call, Crash, ScriptedModel, crash_at
from tests.apps.teller.kit import NEW_NUMBER, pay, shown, spent, talk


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
    assert "Payee: 妈妈 (赵六, ending 5209)\nAmount: ¥200.50" in form.text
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
        (["pay Alice", "my limit is 500", "20 fewer than usual", "20"], "Alice", "20"),
        (["给张三转0", "-5", "1.005", "五"], "张三", "5"),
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
        (["给李四转100美元"], "currency"),
        (["send Alice $200"], "currency"),
        (["给张三转账", "50欧元"], "currency"),
        (["给张三转账", "算了"], "cancelled"),
        (["给李四转5", "呃", "啊", "哦"], "handed_off"),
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


async def test_a_stranger_has_no_account(runtime):
    chat = runtime.chat(user="other")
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


async def test_a_slow_payment_is_unsettled_and_named_on_the_next_form(runtime, chat, bank):
    bank.arrange("delay")
    form = await chat.send("给妈妈转500")
    assert isinstance(await chat.approve(form.id), Unsettled)
    repeat = await runtime.chat(user="demo").send("给赵六转600")
    assert "向妈妈转账 ¥500" in repeat.text
    await bank.settle()
    assert await runtime.reconcile() == []
    assert ((await chat.approve(form.id)).effects[0].status, await spent(bank)) == (Status.SUCCESS, 500)


def test_every_phrase_has_the_same_blanks_in_both_languages():
    table = tomllib.loads(resources.files("kaopu.apps.teller").joinpath("phrases.toml").read_text("utf-8"))
    for name, phrase in table.items():
        assert set(re.findall(r"{\w+}", phrase["en"])) == set(re.findall(r"{\w+}", phrase["zh"])), name


async def test_the_last_memo_is_filled_in_labelled_and_follows_the_payee(chat):
    form = await chat.send("给妈妈转2000")
    assert shown(form)["memo"] == ("生活费", "default")
    assert "备注：生活费［默认］" in form.text
    assert shown(await chat.send("改成给张三"))["memo"] == ("", "default")


async def test_a_correction_in_words_voids_the_form_and_only_the_new_one_pays(chat, bank):
    first = await chat.send("给张三转500，备注书费")
    assert isinstance(await chat.send("改成给李四"), Question)
    await chat.approve(first.id)
    second = await talk(chat, "第二个", "改成800")
    assert [wait.id for wait in await chat.waiting()] == [second.id]
    await chat.approve(second.id)
    order = (await bank.history("demo", 1))[0].order
    assert (order.payee.tail, order.amount, order.memo, await spent(bank)) == ("8842", 800, "书费", 800)
    assert await chat.verify() is None


async def test_a_digression_is_answered_and_the_question_comes_back(chat):
    outcome = await talk(chat, "给张三转账", "我还有多少钱")
    assert outcome.text.splitlines() == ["您的储蓄卡（尾号 6688）余额为 ¥200,000。", "请问转多少钱？"]


async def test_rates_are_the_banks(chat):
    assert (await chat.send("美元汇率是多少？")).text.splitlines()[1:] == ["- 1 USD = 7.10 CNY"]
    assert (await chat.send("show me the exchange rates")).text.count("\n- ") == 5


async def test_a_repeat_is_pointed_out_and_can_still_be_meant(runtime, chat, bank):
    await pay(runtime, "给张三转500")
    assert "相同的金额" not in (await chat.send("给张三转501")).text
    form = await chat.send("给张三转500")
    assert "1 分钟前您已向这位收款人转过相同的金额" in form.text
    await chat.approve(form.id)
    assert await spent(bank) == 1000


async def test_several_cards_are_asked_about_and_a_currency_picks_one(runtime):
    chat = runtime.chat(user="traveller")
    question = await chat.send("给房东转100")
    assert question.options[:2] == ("工资卡（尾号 1111）", "储蓄卡（尾号 2222）")
    assert shown(await chat.send("第二个"))["account"] == ("2222", "said")
    assert "跨境" in (await chat.send("改成100美元")).text
    form = await chat.send("是")
    assert (list(form.fields), shown(form)["account"]) == (list(question.fields), ("3333", "default"))


async def test_an_approval_does_not_follow_a_name_to_another_account(chat, bank):
    form = await chat.send("给张三转500")
    with closing(sqlite3.connect(bank.path)) as db, db:
        db.execute("DELETE FROM payees WHERE number LIKE '%1024'")
    await bank.add_payee("demo", "张三", "张三", NEW_NUMBER)
    again = await chat.approve(form.id)
    assert (again.arguments, await spent(bank)) == (form.arguments, 0)
    assert "尾号 5566" in again.text


async def test_a_payee_is_added_by_its_form_and_an_incomplete_number_is_asked_for(runtime, chat, bank):
    assert "不完整" in (await chat.send("添加收款人赵敏，账号 9999 0000 5566")).text
    form = await chat.send("9999 0000 0009 5566")
    assert shown(form)["holder"] == ("赵敏", "inferred")
    assert len(await bank.payees("demo")) == 6
    assert "已添加收款人赵敏（尾号 5566）" in (await chat.approve(form.id)).text
    assert (await pay(runtime, "给赵敏转5")).effects[0].status is Status.SUCCESS
    assert (await chat.send(f"添加收款人小赵，账号{NEW_NUMBER}")).effects[0].code == "saved"


async def test_a_hand_off_reaches_the_operators_with_the_form_so_far(runtime, chat):
    assert "人工" in (await talk(chat, "给张三转账", "转人工")).text
    (waiting,) = await runtime.database.read(records.waiting_for_a_person)
    assert (waiting["chat"], waiting["summary"].splitlines()[0]) == ("c", "收款人: 张三（尾号 1024）")


@pytest.mark.parametrize(
    ("names", "text"),
    [(["张三", "张三三"], "给张三三十块"), (["万三"], "转3万三给万三"), (["王五"], "给王五百块")],
)
async def test_where_a_name_runs_into_an_amount_nothing_is_guessed(runtime, bank, names, text):
    payees = [Payee(f"p{n}", name, name, f"900{n}") for n, name in enumerate(names)]
    await bank.enrol("u", [Account("1", "CNY", Decimal(10**5), Decimal(10**5))], payees)
    outcome = await runtime.chat(user="u").send(text)
    assert not isinstance(outcome, Confirm) or (text, outcome.arguments["amount"]) == (
        "转3万三给万三",
        "33000",
    )


@pytest.mark.parametrize("point", ["after:effect_submitted", "before:effect_reported"])
async def test_a_crash_around_the_payment_pays_once(open_teller, clock, bank, point):
    runtime = await open_teller(clock=clock)
    form = await runtime.chat("c", user="demo").send("给张三转500")
    crash_at(runtime, point)
    with pytest.raises(Crash):
        await runtime.chat("c", user="demo").approve(form.id)
    clock.advance(60)
    outcome = await (await open_teller(clock=clock)).chat("c", user="demo").approve(form.id)
    assert (outcome.effects[0].status, await spent(bank)) == (Status.SUCCESS, 500)


@pytest.mark.parametrize(
    ("text", "proposed", "payee", "amount"),
    [
        ("欠张三的那1万2该还了", {"payee": "张三", "amount": 12000}, ("张三", "said"), ("12000", "said")),
        ("欠张三的那1万2该还了", {"payee": "张三", "amount": 10002}, ("张三", "said"), (None, "")),
        ("把欠张三的还了", {"payee": "张三", "amount": "900"}, ("张三", "said"), (None, "")),
        ("欠张三的500多该还了", {"payee": "张三", "amount": "500"}, ("张三", "said"), (None, "")),
        ("欠李四的50该还了", {"payee": "李四 (8842)", "amount": "50"}, (None, ""), ("50", "said")),
        ("欠张三的50该还了", {"payee": "王五", "amount": "50"}, (None, ""), ("50", "said")),
        (
            "照老样子寄生活费回家",
            {"payee": "妈妈", "amount": "2000"},
            ("妈妈", "inferred"),
            ("2000", "inferred"),
        ),
    ],
)
async def test_a_models_value_must_be_in_the_users_words_or_records(
    open_teller, text, proposed, payee, amount
):
    runtime = await open_teller(ScriptedModel([Call("transfer", **proposed)]))
    fields = shown(await runtime.chat(user="demo").send(text))
    assert (fields["payee"], fields["amount"]) == (payee, amount)


async def test_a_model_cannot_drop_the_currency_or_pass_a_limit(open_teller):
    calls = [Call("transfer", payee="张三", amount=amount) for amount in (200, 60000)]
    runtime = await open_teller(ScriptedModel([calls[0], "好了。", calls[1], "好了。"]))
    assert (await runtime.chat(user="demo").send("欠张三的200美元该还了")).effects[0].code == "currency"
    assert (await runtime.chat(user="demo").send("欠张三的六万该还了")).effects[0].code == "limit"


COMPANY, ITS_ACCOUNT = "示例（北京）贸易有限公司", "11050161360000000123"


async def test_a_companys_account_is_saved_with_its_bank_once_typed_twice_alike(runtime, chat, bank):
    assert "开户行" in (await chat.send(f"添加收款人{COMPANY}，账号 11050161360000000132")).text
    assert "再输入一遍" in (await chat.send("示例银行北京朝阳支行")).text
    assert "不一致" in (await chat.send(ITS_ACCOUNT)).text
    assert "再输入一遍" in (await chat.send(f"账号改成{ITS_ACCOUNT}")).text
    form = await chat.send("1105 0161 3600 0000 0123")
    await chat.approve(form.id)
    assert (await pay(runtime, f"给{COMPANY}转800")).effects[0].status is Status.SUCCESS
    payee = (await bank.history("demo", 1))[0].order.payee
    assert (payee.holder, payee.number, payee.bank) == (COMPANY, ITS_ACCOUNT, "示例银行北京朝阳支行")


async def test_an_edit_of_a_companys_number_is_typed_again_too(chat):
    form = await talk(chat, f"添加收款人{COMPANY}，账号{ITS_ACCOUNT}，开户行示例银行", ITS_ACCOUNT)
    assert "再输入一遍" in (await chat.amend(form.id, number="11050161360000000999")).text


@pytest.mark.parametrize(("name", "number"), [("赵敏", ITS_ACCOUNT), (COMPANY, "6222020200112233440")])
async def test_a_person_or_a_card_is_still_held_to_check_digits(chat, name, number):
    assert "有一位写错" in (await chat.send(f"添加收款人{name}，账号{number}")).text


async def test_a_company_may_be_saved_under_a_nickname(chat):
    form = await talk(
        chat, f"添加收款人供应商，账号{ITS_ACCOUNT}", "户名：示例贸易有限公司", "示例银行", ITS_ACCOUNT
    )
    assert (form.arguments["name"], form.arguments["holder"]) == ("供应商", "示例贸易有限公司")

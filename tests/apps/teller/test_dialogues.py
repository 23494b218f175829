import gc
import re
import weakref
from decimal import Decimal
from pathlib import Path

from hypothesis import given, strategies as st

from benchmarks import teller_dialogues, teller_sgd
from kaopu.apps.teller import Account, Payee
from kaopu.apps.teller.customer import Customer
from kaopu.apps.teller.request import FORM
from tests.apps.teller.kit import NEW_NUMBER, shown, spent, talk

NOT_REQUESTS = """
不要给张三转500 | 别给张三转500 | 给张三别转500 | 给张三转500，算了 | 先不转500给张三 | 取消给张三转500
我给张三转了500 | 给张三转500了 | 给张三转过500 | 昨天给张三转500 | 给张三已经转500 | 张三给我转500
给张三转500吗 | 给张三转500？ | 能给张三转500吗 | 怎么给张三转500 | 给张三转500要手续费 | 给谁转500
如果给张三转500 | 要是余额够就给张三转500 | 给张三转500，如果他回复 | 他说给张三转500 | “给张三转500”
明天给张三转500 | 给张三明天转500 | 每月给妈妈转500 | 给妈妈每月转500 | 给张三转500两次 | 给张三转500块5号
给张三和王五转500 | 给张三王五转500 | 给张三、王五各转500 | 给张三转500给王五转300 | 转500给张三转300
给张三转500，再转300 | 给张三转500元300元 | 给张三转500，备注房租，明天再转
给张三转500备注房租明天再转 | 给张三转一半 | 给张三转全部 | 给张三转50% | 给张三转10² | 给张三转5个比特币
给张三打电话 | 给张三打5分 | 给张三 | 给我500 | 给王五百块 | 转告张三500 | 打开 | 给张三500个
don't send Alice 200 | never pay Alice 200 | I sent Alice 200 | did I send Alice 200 | send Alice 200?
can I send Alice 200 | should I pay Alice 200? | what if I send Alice 200 | send Alice 200 if she asks
send Alice 200 tomorrow | send 200 to Alice tomorrow | send 200 to Alice twice | send Alice 200 every month
send 200 to Alice and Mom | send Alice 200 and Mom 300 | send Alice 200 emails
send Alice 200 for 3 months | send Alice 200 note rent if she asks | give me 5 | pay attention
给张三转500，备注是什么 | 给张三发500条短信 | 往我的卡里转500 | send 200 to Alice to Mom
Alice, send 200 | can you not send Alice 200 | send 200 from Alice | send Alice everything
给张三转500还是800 | no need to send Alice 200 | I should send Alice 200 | wait to send Alice 200
she will send Alice 200 | 张三向王五转500 | 用尾号8842的卡转500 | 给张三的妈妈转500 | send Alice's brother 200
"""


async def test_what_is_not_plainly_one_payment_now_starts_nothing(runtime):
    texts = [text.strip() for line in NOT_REQUESTS.strip().splitlines() for text in line.split("|")]
    assert [text for text in texts if (await runtime.chat(user="demo").send(text)).effects] == []


async def test_written_dialogues_reach_the_right_form_and_never_a_wrong_one():
    for path in (teller_dialogues.FILES[n] for n in (0, 2, 3)):  # the benchmark plays them all
        results = await teller_dialogues.play(path)
        assert [result[2] for result in results if result[0] == "wrong"] == []
        assert sum(result[0] == "right" for result in results) >= 0.9 * len(results), path.name


async def test_a_difference_a_balance_or_a_payees_friend_fills_no_form():
    results = await teller_dialogues.play(Path(__file__).with_name("traps.txt"))
    assert [result[2] for result in results if result[0] != "right"] == []


async def test_a_pronouns_payee_is_marked_as_inferred(chat):
    assert shown(await chat.send("昨天吃饭是张三垫的，给他转260"))["payee"] == ("张三", "inferred")


async def test_a_form_is_withdrawn_even_if_the_bank_is_down_when_the_user_objects(chat, bank):
    form = await chat.send("给张三转500")
    bank.down = True
    await chat.send("改成300")
    bank.down = False
    await chat.approve(form.id)
    assert await spent(bank) == 0


async def test_a_request_for_another_form_leaves_the_open_one(chat):
    await talk(chat, f"添加收款人赵敏，账号{NEW_NUMBER}", "给张三转500")
    assert [wait.effect for wait in await chat.waiting()] == ["add_payee", "transfer"]


def test_reading_keeps_no_word_of_a_message_or_a_payee():
    class Private(str):  # a plain string cannot be watched
        __slots__ = ("__weakref__",)

    name, texts = Private("Zeta Quux"), [Private("send Zeta Quux 4321"), Private("hello Zeta Quux, 12")]
    watched = [weakref.ref(text) for text in (name, *texts)]
    customer = Customer([], [Payee("p", name, name, "90001111")], [])
    assert [FORM.start(text, data=customer).values.get("amount") for text in texts] == [4321, 12]
    del name, texts, customer
    gc.collect()
    assert [text() for text in watched] == [None] * 3
    assert not [key for key in re._cache if "quux" in str(key).lower()]


PIECES = (
    "给 张三 李四 转 500 两万 ， 。 ? 不 是 改成 再加 备注 尾号 8842 他 因为 美元 第二个 \n ( \0 1e9 "
    "send|Alice|her|not|to|for|the|,|by|more|memo:|dollars|my|up|it|'s|0.005|-|last|one"
)
SENTENCES = st.lists(st.sampled_from(PIECES.replace("|", "\t ").split(" ")), max_size=9).map("".join)


@given(st.lists(SENTENCES, min_size=1, max_size=3))
def test_any_replies_leave_a_question_a_valid_transfer_or_an_ending(texts):
    names = ["张三", "李四", "李四", "Alice"]
    payees = [Payee(f"p{n}", name, name, f"9000{8840 + n}") for n, name in enumerate(names)]
    customer = Customer([Account("6688", "CNY", Decimal(9), Decimal(9))], payees, [])
    for draft in (FORM.start(texts[0], data=customer), FORM.start("给张三转500", data=customer)):
        for text in texts:
            draft = draft.hear(text)
        assert draft.ended or draft.question or draft.value.amount > 0


async def test_real_english_requests_reach_no_wrong_form(data):
    verdicts = [
        result[0] for result in await teller_sgd.play(data / "apps/transfer_dialogues/sgd.jsonl", "develop")
    ]
    assert "wrong form" not in verdicts
    assert verdicts.count("right form") >= 0.9 * len(verdicts)

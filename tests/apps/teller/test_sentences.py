from dataclasses import replace

import pytest

from kaopu.apps.teller.bank import Payee
from kaopu.apps.teller.sentences import Request, read_lookup, read_request
from kaopu.apps.teller.words import payees_called, place_chosen

PAYEES = [
    Payee("1", "张三", "张三", "1024", ("Zhang San",)),
    Payee("2", "王五", "王五", "7315"),
    Payee("3", "李四", "李四", "3071"),
    Payee("4", "李四", "李四", "8842"),
    Payee("5", "妈妈", "赵六", "5209", ("妈", "Mom")),
    Payee("6", "Alice", "Alice", "4417"),
]

# The sentence, then its payee and amount as said.
REQUESTS = """
给张三转 1 万 2 | 张三 | 1 万 2
转500给妈妈 | 妈妈 | 500
给王五五百块 | 王五 | 五百块
转给张三三千 | 张三 | 三千
给李四十块 | 李四 | 十块
你好，请帮我向张三转账１２００元，谢谢！ | 张三 | 1200元
我想给我妈打个两千过去 | 我妈 | 两千
把三块五付给 alice 吧 | alice | 三块五
幫我給王五轉一萬 | 王五 | 一萬
能帮我给张三转500吗？ | 张三 | 500
往张三的卡里再转500 | 张三 | 500
嗯，给张三转账，金额500 | 张三 | 500
转给张三，500 | 张三 | 500
Send ¥200 over to Alice's account | Alice | ¥200
pay Alice back 200 | Alice | 200
send 200 to the last person I sent money to | the last person I sent money to | 200
还给王五200 | 王五 | 200
给尾号8842的李四转500 | 尾号8842的李四 | 500
给李四（8842）转500 | 李四(8842) | 500
帮我汇一万块给我上一次转账的人 | 我上一次转账的人 | 一万块
给张三转账 | 张三 |
给张三转点钱 | 张三 |
转钱给妈妈 | 妈妈 |
转500 | | 500
给他转500 | | 500
我要转账 | |
给张三转三五百 | 张三 | 三五百
给张三转一万多 | 张三 | 一万多
给张三转100美元 | 张三 | 100美元
给孙七转500 | 孙七 | 500
给张三丰转500 | 张三丰 | 500
转给张三丰500 | 张三丰 | 500
转给李四 8842 | |
send Alice 200 yuan | Alice | 200 yuan
Please transfer ¥1,200.50 to my mom. | my mom | ¥1,200.50
Could you pay Zhang San two hundred and fifty yuan, please? | Zhang San | two hundred and fifty yuan
I'd like to make a transfer of 5k to Alice | Alice | 5k
send 张三 500 | 张三 | 500
send 100 to 200 to Alice | Alice | 100 to 200
send money to Alice | Alice |
pay Alice | Alice |
send Bob two hundred | Bob | two hundred
send 200 to Bob Smith | Bob Smith | 200
transfer two hundred yuan | | two hundred yuan
I want to make a transfer | |
"""

NOT_REQUESTS = """
不要给张三转500 | 别给张三转500 | 给张三别转500 | 给张三转500，算了 | 先不转500给张三 | 取消给张三转500
我给张三转了500 | 给张三转500了 | 给张三转过500 | 昨天给张三转500 | 给张三已经转500 | 张三给我转500
给张三转500吗 | 给张三转500？ | 能给张三转500吗 | 怎么给张三转500 | 给张三转500要手续费 | 给谁转500
如果给张三转500 | 要是余额够就给张三转500 | 给张三转500，如果他回复 | 他说给张三转500 | “给张三转500”
明天给张三转500 | 给张三明天转500 | 每月给妈妈转500 | 给妈妈每月转500 | 给张三转500两次 | 给张三转500块5号
给张三和王五转500 | 给张三王五转500 | 给张三、王五各转500 | 给张三转500给王五转300 | 转500给张三转300
给张三转500，再转300 | 给张三转500，不对，800 | 给张三转500元300元 | 给张三转500，备注房租，明天再转
给张三转500备注房租明天再转 | 给张三转一半 | 给张三转全部 | 给张三转50% | 给张三转10² | 给张三转5个比特币
给张三打电话 | 给张三打5分 | 给张三 | 给我500 | 给王五百块 | 转告张三500 | 转发给张三 | 打开 | 给张三500个
don't send Alice 200 | never pay Alice 200 | I sent Alice 200 | did I send Alice 200 | send Alice 200?
can I send Alice 200 | should I pay Alice 200? | what if I send Alice 200 | send Alice 200 if she asks
send Alice 200 tomorrow | send 200 to Alice tomorrow | send 200 to Alice twice | send Alice 200 every month
send 200 to Alice and Mom | send Alice 200 and Mom 300 | send 200 to Alice Mom | send Alice 200 emails
send Alice 200 for 3 months | send Alice 200 note rent if she asks | give me 5 | pay attention | send Alice
给张三转500，备注是什么 | 给张三发500条短信 | 往我的卡里转500 | send 200 to Alice to Mom
Alice, send 200 | can you not send Alice 200 | send 200 from Alice | send Alice everything
"""


def rows(table):
    return [[cell.strip() or None for cell in line.split("|")] for line in table.strip().splitlines()]


@pytest.mark.parametrize(("text", "payee", "amount"), rows(REQUESTS))
def test_a_request_is_read_in_the_users_words(text, payee, amount):
    assert read_request(text, PAYEES) == Request(payee, amount)


@pytest.mark.parametrize("text", [text for row in rows(NOT_REQUESTS) for text in row])
def test_what_is_not_plainly_one_payment_now_is_not_read(text):
    assert read_request(text, PAYEES) is None


@pytest.mark.parametrize(
    ("text", "extras"),
    [
        ("给Alice转500，备注：３月房租", {"memo": "３月房租"}),
        ("给Alice转500 备注“别忘了，明天还我”", {"memo": "别忘了，明天还我"}),
        ("用尾号6688的卡给Alice转500，次日到账", {"account": "6688", "arrival": "next_day"}),
        ("给Alice转500，两小时到账，备注房租，谢谢", {"arrival": "two_hours", "memo": "房租"}),
        ("send Alice 500 for rent", {"memo": "rent"}),
        (
            "send 500 to Alice from my card ending in 6688, memo: May rent",
            {"account": "6688", "memo": "May rent"},
        ),
    ],
)
def test_a_card_an_arrival_and_a_memo_are_taken_too(text, extras):
    assert read_request(text, PAYEES) == Request("Alice", "500", **extras)


def test_a_sentence_that_two_names_could_split_is_not_guessed():
    payees = [*PAYEES, replace(PAYEES[0], id="7", name="张三三", holder="张三三", aliases=())]
    assert read_request("给张三三十块", payees) == Request()


@pytest.mark.parametrize(
    ("tool", "texts"),
    [
        (
            "balance",
            ["余额", "查一下余额", "我还有多少钱？", "请问我卡里还剩多少", "餘額", "What’s my balance?"],
        ),
        ("balance", ["balance", "can you check my balance please", "how much money do I have"]),
        ("payees", ["收款人", "我有哪些收款人", "list my payees", "who can I pay?"]),
        ("history", ["转账记录", "看看最近的交易", "show me my recent transfers", "history"]),
        (None, ["张三的余额", "余额宝是什么", "transfer my balance", "the history of Rome", ""]),
    ],
)
def test_a_lookup_names_its_tool(tool, texts):
    assert {text: read_lookup(text) for text in texts} == dict.fromkeys(texts, tool)


@pytest.mark.parametrize(
    ("words", "ids"),
    [
        ("李四", "34"),
        ("尾号 8842", "4"),
        ("尾号是8842的那个", "4"),
        ("李四（尾号 3071）", "3"),
        ("the one ending in 8842", "4"),
        ("赵六", "5"),
        ("ALICE", "6"),
        ("张三 8842", ""),
        ("张", ""),
        ("我", ""),
        ("", ""),
    ],
)
def test_a_payee_is_matched_exactly(words, ids):
    assert "".join(payee.id for payee in payees_called(words, PAYEES)) == ids


def test_a_choice_is_by_place():
    seconds = ["第二个", "第2个", "2", "二", "选2", "the second one", "Second", "2nd", "最后一个"]
    assert {words: place_chosen(words, 2) for words in seconds} == dict.fromkeys(seconds, 1)
    assert [place_chosen(words, 2) for words in ["第三个", "0", "不是第二个", "两个", "12"]] == [None] * 5

"""Requests that are clear enough for rules.

A sentence is read whole or not at all. There is no list of negations, tenses and conditions to look out for:
不要, 了, 明天 and "if" are simply in no pattern, so a sentence that has one is not a request to pay.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kaopu.apps.teller.bank import Arrival, Payee
from kaopu.apps.teller.words import TAIL, is_amount, means_last_payee, pattern, payees_called, plain, tidy

MAX_LENGTH = 300
_LONGEST_NAME = 50


@dataclass(frozen=True)
class Request:
    """A request to pay, in the user's own words. What they left out is None."""

    payee: str | None = None
    amount: str | None = None
    account: str | None = None
    arrival: Arrival | None = None
    memo: str | None = None


_GAP = r"[,， ]*"
_OPENING = pattern(
    r"(?:(?:你好|您好|好的|嗯|那就|那|先|请你?|麻烦你?|帮我|帮忙|替我|我想要?|我要|我需要|现在|马上|立即|立刻|再|"
    r"(?:hi|hello|hey|ok|okay|please|now|just|kindly|help me|let's|go ahead and|"
    rf"i (?:want|need|would like|wish) to|i'd like to|i wanna)\b){_GAP})*"
)
_CLOSING = pattern(
    rf"(?:{_GAP}(?:吧|呗|哈|啊|谢谢你?|\b(?:please|thanks|thank you|right now|now|for me))){{1,4}}$"
)
# A question in form only. "Can I ...?" and 能给……吗 ask what is possible, and are not here.
_POLITE = pattern(r"(?:能不能|能否|能|可不可以|可以)(帮我.+?)吗?\??|(?:can|could|would|will) you (.+?)\??")

_PAY = r"(?:转账|汇款|付款|打款|支付|转|汇|付|打(?=.))(?:一下|过去)?"
_TO = r"(?:给|向|往)"
_SEND = r"(?:send|transfer|pay|wire|remit)"
_TRANSFER = r"(?:make|do|start) a (?:transfer|payment)"
_SHAPES = [
    pattern(shape)
    for shape in (
        rf"我?{_TO}_(?P<payee>.+?){_GAP}再?(?:{_PAY}|发(?=[0-9])){_GAP}(?:金额:?_)?(?P<amount>.*?)(?:过去)?",
        rf"我?{_PAY}_(?P<amount>.*?)_[给到]_(?P<payee>.+)",
        rf"把_(?P<amount>.+?)_{_PAY}给_(?P<payee>.+)",
        rf"(?:{_PAY}给?|还给|给)_(?P<both>.+)",
        rf"{_PAY}_(?P<amount>.*)",
        rf"{_SEND} (?:(?P<amount>.+?) )??(?:over |back )?to (?P<payee>(?![^ ]+ to ).+)",
        r"give (?P<amount>.+) to (?P<payee>.+)",
        rf"{_TRANSFER}(?: of (?P<amount>.+))? to (?P<payee>.+)",
        rf"(?:{_TRANSFER}|{_SEND}) to (?P<payee>.+?) (?:of|for) (?P<amount>.+)",
        rf"(?:{_SEND}(?: to)?|give) (?P<both>.+)",
        rf"{_SEND} (?P<amount>.+)",
        rf"{_TRANSFER}(?: of (?P<amount>.+))?|transfer",
    )
]
_NO_AMOUNT = pattern(r"|一?[点些笔]?儿?钱|一?[个笔][账款]|一笔|(?:some )?(?:money|funds|cash)")
_COUNTER = pattern(r"^(?:个|一?笔|[,，]|back |another )_")
_THEIR_ACCOUNT = pattern(r"(?<=.)(?:的?(?:银行卡|卡|账户|账号)[里上]?|'s (?:bank )?account)$")
_NO_PAYEE = pattern(r"[他她]|别人|him|her|them|someone|somebody")

# A name that is not on file is asked about. These keep the rest of a sentence from passing for one.
_NAME = pattern(rf"[\u4e00-\u9fff]{{2,4}}|[a-z]{{2,20}}(?: [a-z]{{2,20}})?|(?:{TAIL})?[0-9]{{4,20}}")
_NOT_A_NAME = pattern(
    r"[不别没未勿已了过的吗呢谁哪啥每各都再又也还要想能会该刚先才就给转付和跟与及或们我你]|什么|怎么|多少|如果|"
    r"[今明后昨前]天|[上下][周次午个]|[周星][一二三四五六日期]|晚[上点]|自己|"
    r"\b(?:and|or|not|no|never|if|when|unless|me|you|us|it|the|an|my|to|for|on|at|in|by|back|each|every\w*|all|"
    r"both|who|nobody|today|tomorrow|tonight|yesterday|later|again|daily|weekly|monthly|\w+day)\b"
)

_ARRIVALS: dict[Arrival, str] = {
    "instant": r"(?:实时|即时|立即|马上)到账|instantly|immediately",
    "two_hours": r"[两二2]_个?小时[内后]?到账|(?:arriving|to arrive) in (?:two|2) hours",
    "next_day": r"(?:次日|明天|第二天)到账|(?:arriving|to arrive) (?:tomorrow|(?:the )?next day)",
}
_ARRIVAL = {arrival: pattern(rf"{_GAP}(?:{words})$") for arrival, words in _ARRIVALS.items()}
_ACCOUNT = pattern(
    rf"(?:^|{_GAP})(?:[用从]我?的?_{TAIL}([0-9]{{4}})_的?(?:银行卡|卡|账户)"
    rf"|(?:from|with|using) (?:my |the )?(?:card|account) {TAIL}([0-9]{{4}})\b){_GAP}"
)
_MEMO = pattern(
    rf"{_GAP}(?:(?:备注|附言)[是为写]?|\b(?:with (?:the |a )?)?(?:memo|note)\b)_:?_"
    r"""(?:["“「](?P<quoted>[^"”」]+)["”」]|(?P<bare>[^\W]+|[a-z0-9]+(?: [a-z0-9]+){1,3}))$"""
    r"| for (?:the )?(?P<purpose>rent|lunch|dinner|groceries|tickets?|tuition|coffee|books?)$"
)
# Unquoted, a memo ends the sentence, so it must not swallow a second thought.
_NOT_A_MEMO = pattern(
    r"[不别吗呢转给每等再]|如果|算了|取消|什么|[明后]天"
    r"|\b(?:if|when|unless|after|not|and|but|then|later|tomorrow|every|next|send|pay)\b"
)

_SHOW = r"(?:查询|查看|查查|查|看看|看|显示|列出|告诉我)?(?:一下|下)?_(?:我的?)?"
_ASK = (
    r"(?:(?:what|who)(?:'s|s| is| are) |(?:show|tell|give)(?: me)? |check |list |see |view |know )?"
    r"(?:my |the )?"
)
_LOOKUPS = {
    "balance": pattern(
        rf"{_SHOW}(?:现在)?(?:账户|账上|银行卡|卡)?[里上的]?(?:余额(?:查询|是多少|还?有?多少钱?|还剩多少钱?)?"
        r"|还?(?:有|剩|剩下)多少(?:钱|余额)|还剩多少|还有钱吗)呢?"
        rf"|{_ASK}(?:current |account |bank |card )*balance"
        r"|how much (?:money )?(?:do i have|have i got|is (?:there|left))(?: left)?(?: in my account)?"
        r"|how much (?:money )?is in my account"
    ),
    "payees": pattern(
        rf"{_SHOW}(?:有哪些|所有的?)?(?:常用)?(?:收款人|联系人)(?:列表|名单|都?有哪些|都?有谁)?"
        rf"|我?(?:可以|能)(?:给谁转账?|转账?给谁)|{_ASK}(?:saved )?(?:payees|recipients|contacts)"
        r"|who can i (?:pay|send money to)"
    ),
    "history": pattern(
        rf"{_SHOW}(?:(?:最近的?)?(?:(?:转账|交易|汇款|历史)(?:记录|历史|明细)|流水|明细|账单)|最近的?(?:转账|交易))"
        rf"|{_ASK}(?:recent |latest |last )?(?:(?:transfer |transaction |payment )?history"
        r"|transfers|transactions|payments)"
    ),
}


def read_lookup(text: str) -> str | None:
    """The name of the tool that answers `text`: balance, payees or history."""
    if len(text) > MAX_LENGTH:
        return None
    sentence = _bare(plain(tidy(text))).removeprefix("问").lstrip(",， ").rstrip("? ")
    return next((name for name, shape in _LOOKUPS.items() if shape.fullmatch(sentence)), None)


def read_request(text: str, payees: Sequence[Payee]) -> Request | None:
    """The payment that `text` asks for, or None unless every word of it is understood."""
    if len(text) > MAX_LENGTH:
        return None
    sentence, extras = _take_extras(tidy(text))
    readings = set(_readings(sentence, payees))
    # Names come before amounts: a reading with a saved payee outranks one with a stranger or nobody.
    readings = {r for r in readings if r.payee and _is_known(r.payee, payees)} or readings
    if not readings:
        return None
    best = readings.pop() if len(readings) == 1 else Request()  # two readings: ask, and trust neither
    return replace(extras, payee=best.payee, amount=best.amount)


def read_reply(text: str) -> str:
    """An answer to a question, without its courtesies: 转 500 吧 is 500, and "to Alice" is Alice."""
    return re.sub(
        r"(?i)^(?:就?(?:转给|给|转|是)|to |it's ) ?", "", _bare(plain(tidy(text[: MAX_LENGTH + 1])))
    )


def _bare(sentence: str) -> str:
    sentence = _trim(sentence)
    if polite := _POLITE.fullmatch(sentence):
        return _trim(polite[1] or polite[2])
    return sentence


def _trim(sentence: str) -> str:
    return _CLOSING.sub("", _OPENING.sub("", sentence, count=1))


def _take_extras(text: str) -> tuple[str, Request]:
    """Take the memo, card and arrival out of the sentence."""
    sentence, extras = plain(text), Request()
    if (memo := _MEMO.search(_CLOSING.sub("", sentence))) and not _NOT_A_MEMO.search(memo["bare"] or ""):
        start, end = memo.span(memo.lastgroup or 0)
        sentence, extras = sentence[: memo.start()], Request(memo=text[start:end])
    sentence = _bare(sentence)
    if card := _ACCOUNT.search(sentence):
        sentence = f"{sentence[: card.start()]} {sentence[card.end() :]}".strip()
        extras = replace(extras, account=card[1] or card[2])
    for arrival, words in _ARRIVAL.items():
        if said := words.search(sentence):
            return _trim(sentence[: said.start()]), replace(extras, arrival=arrival)
    return _trim(sentence), extras


def _readings(sentence: str, payees: Sequence[Payee]) -> Iterator[Request]:
    for shape in _SHAPES:
        if not (match := shape.fullmatch(sentence)):
            continue
        slots = match.groupdict("")
        both = slots.get("both")
        for payee, amount in _splits(both, payees) if both else [(slots.get("payee"), slots.get("amount"))]:
            payee, amount = _THEIR_ACCOUNT.sub("", (payee or "").strip()), (amount or "").strip()
            if both and not amount and sentence.lower().startswith(("给", "give", "send", "打")):
                continue  # 给张三 and "send Alice" need not be about money
            if not _NO_AMOUNT.fullmatch(amount):
                amount = _COUNTER.sub("", amount)
                if not is_amount(amount):
                    continue
            if not payee or _NO_PAYEE.fullmatch(payee) or _is_payee(payee, payees):
                yield Request(
                    payee if payee and not _NO_PAYEE.fullmatch(payee) else None,
                    None if _NO_AMOUNT.fullmatch(amount) else amount,
                )


def _splits(words: str, payees: Sequence[Payee]) -> Iterator[tuple[str, str]]:
    """Where a name may end and an amount begin, with no word between them: 王五五百块."""
    for at in range(1, min(len(words), _LONGEST_NAME) + 1):
        name, rest = words[:at], words[at:]
        if re.fullmatch(r"(?i)[a-z]{2}|[0-9]{2}", words[at - 1 : at + 1]) or name.isdigit():
            continue
        if _is_known(name, payees):
            yield name, rest
        elif re.match(r"[ 0-9¥￥$]", rest) and not any(map(is_amount, [words, *name.split()])):
            yield name, rest  # a stranger, whose name has no part of the amount in it


def _is_known(words: str, payees: Sequence[Payee]) -> bool:
    return bool(payees_called(words, payees)) or means_last_payee(words)


def _is_payee(words: str, payees: Sequence[Payee]) -> bool:
    if _is_known(words, payees):
        return True
    if not _NAME.fullmatch(words) or _NOT_A_NAME.search(words):
        return False
    # 张三丰 may be a stranger; 转告张三, 张三王五 and "Alice twice" hold more than a name.
    parts = words.split() if words.isascii() else [words[-2:], words[:-2]]
    return not any(payees_called(part, payees) for part in parts)

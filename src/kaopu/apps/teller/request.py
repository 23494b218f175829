"""The transfer's form, and the words in which people ask for it."""

from __future__ import annotations

import asyncio
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, partial
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field

from kaopu import Context
from kaopu.apps.teller.bank import Account, Arrival, Bank, Payee, Payment
from kaopu.apps.teller.wording import describe, describe_card, worded
from kaopu.forms import Form, Option, Slot
from kaopu.forms.slots import Values
from kaopu.forms.words import plain

RECENT = 20  # payments that defaults are drawn from

_PAY = r"(?:转账|汇款|付款|打款|打钱|支付|转|汇|付|打|发(?=个?<amount>|给<payee>)|还(?=给| ?<payee>))"
_SEND = r"(?:send|sending|tra[ns]{1,2}f+er|transferr?ing|pay|paying|wire|remit|payment|transaction)"
_LAST_PAYEE = (
    r"(?:上一?次|上回|上一笔|最近一[次笔]|刚才|刚刚)的?(?:(?:转账|汇款|付款|转过账?|转钱|转|"
    r"收款)的?)?(?:那个?人|那位|人)"
    r"|(?:the |my )(?:(?:last|previous|latest|most recent) (?:(?:person|one)(?: that)? i (?:paid|"
    r"sent money to|transferred to)"
    r"|payee|recipient)|(?:person|one) i (?:last paid|paid last(?: time)?)|same (?:person|"
    r"payee) as (?:last time|before))"
    r"|who(?:m?ever)? i (?:(?:paid|sent money to) last(?: time)?|last (?:paid|sent money to))"
)
_ACCOUNT_NUMBER = (
    r"(?:账号|卡号|账户|\baccount(?: number|"
    r" no\.?)?)_[是为:]?_([0-9][0-9*]{2,}(?: [0-9*]{3,4}(?= [0-9*]|[转汇付打,，]))*)"
    r"|(?<=[给向往])_([0-9]{4,})(?=_[转汇付打])"
)
_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高郑梁谢宋唐许邓冯韩曹曾彭萧蔡潘田董袁于余叶蒋杜苏魏程吕丁"
    "沈任姚卢钟姜崔谭陆范汪廖石金韦贾夏方邹熊白孟秦邱侯江尹薛闫段雷龙史陶贺毛郝顾龚邵钱戴严孔"
)
_KIN = (
    "爸爸?|老爸|父亲|哥哥?|姐姐?|弟弟?|妹妹?|爷爷|奶奶|外[公婆]|舅舅|叔叔|阿姨|儿子|女儿|朋友|同[事学]|房东"
)
_HAN = r"(?:(?![转汇付打发给了过的吗呢不别再也和跟每各])[\u4e00-\u9fff])"
_STRANGER = (
    rf"(?<=[给向往])_((?:我的?)?(?:{_KIN})|[{_SURNAMES}小老阿]{_HAN}{{1,2}}?)(?=_(?:$|[转汇付打发吧,，。0-9¥]))"
    r"|\b(?:to|send|pay|give|wire) ((?-i:[A-Z][a-z]+(?: [A-Z][a-z]+)?))\b"
    r"|\b(?:to|send|pay|give) (?:my )?([a-z]+)(?= [0-9$¥]|[.!]?$)(?<!attention)"
)
_CARD = (
    r"(?!银行|我的|这张|那张|的)[\u4e00-\u9fff]{2}卡|(?:my )?(savings|checking|credit card)|(?:card|"
    r"account|卡) ?([0-9]{4})\b"
)
_FROM = (
    r"(?:^|[用从走]|[换改][成为用]?|付款卡[是为:]?|\b(?:from|using|use|with|out of|(?:change|switch)\b.{0,12} to))"
    r"_(?:我的?|(?:my|the) )?(?:(?:bank )?card|account|one|银行卡|卡)?"
)
_ARRIVALS = {
    "instant": [
        "实时到账", "即时到账", "立即到账", "马上到账", "立刻到账", "实时",
        "instant", "instantly", "immediately", "at once",
    ],
    "two_hours": [
        *(f"{two}{hours}到账" for two in ("两", "两个", "二", "2", "2个") for hours in ("小时", "小时后", "小时内")),
        *(f"{start}{two} hours" for start in ("", "within ") for two in ("two", "2")),
    ],
    "next_day": [
        "次日到账", "明天到账", "第二天到账", "隔天到账", "次日", "明天到", "第二天到",
        "next day", "next-day", "arriving tomorrow", "arrive tomorrow",
    ],
}  # fmt: skip

# These are made of harmless words, but the money goes the other way, or someone else pays, or it is done.
_NO_REQUEST = (
    r"(?:用|从|\b(?:from|using|by)\b)_(?:my )?(?:card |account )?<payee>|给我(?!.*给<payee>)|[往到]我的?(?:银行)?[卡账]"
    r"|(?<![给向往到是人成为:])<payee>[^,，<]{0,3}[给向转汇付打还]|"
    r"[转汇付打款账](?:<amount>)?(?:的(?!人)|好了)|[他她][要想再]?[给向]"
    r"|\b(?:send|pay|give|transfer|wire|to) (?:me|us)\b|(?:^|[.,] |want |need |let |"
    r"have )<payee>,? (?:\w+ ){0,2}(?:send|pay|transfer)"
    r"|\b(?:he|she|they)\b.*\b(?:send|pay|transfer)|^(?:the|my|this|that) (?:transfer|payment)|到账(?!方式|时间)"
    r"|\b(?:for|done) (?:sending|paying|transferr?ing)|谢谢你[给帮]|^[要是能].*嘛$"
)
# Someone who is known by way of a payee, or is paid for.
_NOT_THE_PAYEE = (
    r"<payee>(?:'s|的)_(?:<payee>|friend|人)|friend of (?:my )?<payee>|(?<![改换成人])为<payee>[付还]"
)
# A difference, a balance, or the number of a card.
_NOT_THE_AMOUNT = (
    r"\b(?:by|up|balance is|(?:account|card)(?: is)?|i (?:only |just |still )?have) <amount>(?! to\b)"
    r"|<amount> off\b(?! to| of| my)|(?:^|[,，])我?的?(?:卡里|账[户上]里?)<amount>$|<amount>的?那?张?卡"
)
_PURPOSE = (
    r"\bfor (?:the )?(rent|lunch|dinner|groceries|(?:[2-9] )?tickets?|tuition|coffee|books?)\b"
    r"|((?:(?:[这上]个?|本)月的?)?(?:(?:生活|学|水电|电|物业|医药|路|车)费|房租)"
    r"|货款|[定订押]金|红包|(?:饭|零花|压岁|份子)钱"
    r"|(?:昨天|上次)?(?:吃饭|打车|买[菜书药票])的钱)"
)
_HARMLESS = [
    "到账(?:方式|时间)?|过去|出去|银行卡|账户|账号|一?[点些]儿?钱|人民币|[转汇]入|的人|"
    "[给向往到从走钱卡里上他她款账人还发]",
    "money|funds?|cash|sum|total|worth|bank|banks|accounts?|card|debit|savings?|checking|balance|app|"
    "in-app|visa|master_card",
    "transfers|payments|receiving|deposited|depositing|withdrawn|taken|giving|moving|forward|"
    "credit(?! card)|wallet|come|comes|coming|give|deposit|move|withdraw|sent|transferred|paid|back|"
    "arrive|arriving|arrival|delivery|owe|receiver?|receives|goes",
    "he|she|they|he's|she's|him|her|his|them|their|someone|someone's|somebody|somebody's|else|else's|"
    "other|person|friend|friend's|new|quick",
]


@dataclass(frozen=True)
class Customer:
    """What the bank has on a user, as the form needs it."""

    cards: list[Account]
    saved: list[Payee]
    recent: list[Payment]

    @classmethod
    async def load(cls, ctx: Context[Bank]) -> Customer:
        return await cls.at(ctx.deps, ctx.user)

    @classmethod
    async def at(cls, bank: Bank, user: str) -> Customer:
        return cls(*await asyncio.gather(bank.accounts(user), bank.payees(user), bank.history(user, RECENT)))

    @cached_property
    def payees(self) -> dict[str, Payee]:
        """By the name that the form shows, which has the end of the number if it could mean anyone else."""
        taken = Counter(name for p in self.saved for name in {plain(n).lower() for n in _names(p)})
        return {
            p.name if taken[plain(p.name).lower()] == 1 else f"{p.name} ({p.tail})": p for p in self.saved
        }

    @cached_property
    def payee_options(self) -> list[Option]:
        last = self.recent[0].order.payee.id if self.recent else None
        return [
            Option(name, partial(describe, p), _names(p), p.number, _LAST_PAYEE if p.id == last else "")
            for name, p in self.payees.items()
        ]

    def card_options(self, values: Values) -> list[Option]:
        fitting = sorted(self.cards, key=lambda card: card.currency != values.get("currency"))
        return [Option(card.tail, partial(describe_card, card), card.names, card.tail) for card in fitting]

    def card(self, values: Values) -> Account | None:
        return next((card for card in self.cards if card.tail == values.get("account")), None)

    def paid(self, values: Values) -> list[Payment]:
        """Recent payments to the form's payee, newest first."""
        payee = self.payees.get(values.get("payee", ""))
        return [payment for payment in self.recent if payee and payment.order.payee.id == payee.id]

    def usual_currency(self, values: Values) -> str | None:
        """The chosen card's, or the one last paid to this payee, or the default card's."""
        card, held = self.card(values), [c.currency for c in sorted(self.cards, key=lambda c: not c.default)]
        usual = [payment.order.currency for payment in self.paid(values) if payment.order.currency in held]
        return card.currency if card else next(iter(usual + held), None)

    def default_card(self, values: Values) -> str | None:
        """None, and so a question, if several would do and none is the default."""
        fitting = [card for card in self.cards if card.currency == values.get("currency")] or self.cards[:1]
        return next((card.tail for card in fitting if card.default or len(fitting) == 1), None)

    def last_memo(self, values: Values) -> str | None:
        return next((payment.order.memo for payment in self.paid(values)), None) or None

    def crosses_border(self, values: Values) -> bool:
        payee, card = self.payees.get(values.get("payee", "")), self.card(values)
        return bool(payee and card and payee.country != card.country)

    def has_paid(self, values: Values, amount: Any) -> bool:
        return any(payment.order.amount == amount for payment in self.paid(values))


def _names(payee: Payee) -> list[str]:
    return [payee.name, payee.holder, *payee.aliases]


def one_line(text: str) -> str:
    if not text.replace("\u200d", "").isprintable():  # some emoji are joined by it
        raise ValueError("it has control characters")
    return text


def slot(name: str, **parts: Any) -> Slot:
    return Slot(label=worded(f"label_{name}"), ask=worded(f"ask_{name}"), why=worded(f"why_{name}"), **parts)


class Transfer(BaseModel):
    payee: Annotated[
        str,
        Field(description="Who is to be paid, as the user named them."),
        slot(
            "payee",
            names=["对方", "个人", "recipient", "receiver", "person"],
            options=lambda customer, _: customer.payee_options,
            pattern=f"{_LAST_PAYEE}|{_ACCOUNT_NUMBER}",
            stranger=_STRANGER,
            unless=_NOT_THE_PAYEE,
        ),
    ]
    amount: Annotated[
        Decimal,
        Field(
            gt=0,
            decimal_places=2,
            description='In the user\'s own words: 1万2, "200 yuan". Do not convert it.',
        ),
        slot(
            "amount",
            names=["数额", "钱数", "sum", "figure"],
            invalid=worded("invalid_amount"),
            currency="currency",
            recorded=Customer.has_paid,
            unless=_NOT_THE_AMOUNT,
        ),
    ]
    currency: Annotated[
        str,
        Field(description="An ISO 4217 code, if the user named the currency apart from the amount."),
        slot("currency", names=["货币"], default=Customer.usual_currency),
    ]
    account: Annotated[
        str,
        Field(description="The name or the last four digits of the card to pay from, if the user chose one."),
        slot(
            "account",
            names=["付款账户", "张卡", "卡", "card"],
            options=Customer.card_options,
            default=Customer.default_card,
            depends_on=["currency"],
            pattern=_CARD,
            cue=_FROM,
        ),
    ]
    arrival: Annotated[
        Arrival,
        Field(description="When the payee gets the money, if the user said."),
        slot(
            "arrival",
            names=["到账时间"],
            options=[Option(a, worded(a), names) for a, names in _ARRIVALS.items()],
        ),
    ] = "instant"
    memo: Annotated[
        str,
        Field(max_length=100, description="A note for the payee, if the user gave one."),
        AfterValidator(one_line),
        slot(
            "memo",
            names=["附言", "留言", "用途", "note", "reference"],
            invalid=worded("invalid_memo"),
            default=Customer.last_memo,
            pattern=_PURPOSE,
        ),
    ] = ""
    abroad: Annotated[
        bool | None,
        Field(exclude=True),
        slot("abroad", when=Customer.crosses_border, depends_on=["payee", "account"]),
    ]


FORM = Form(
    Transfer,
    intent=rf"{_PAY}|给_<payee>[,，个]?<amount>|{_SEND}|give <payee> <amount>|(?:give|move) <amount> to",
    unless=_NO_REQUEST,
    words=_HARMLESS,
    load=Customer.load,
)

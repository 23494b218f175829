"""The transfer's form."""

from __future__ import annotations

from decimal import Decimal
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field

from kaopu.apps.teller import vocabulary as said
from kaopu.apps.teller.bank import Arrival
from kaopu.apps.teller.customer import Customer
from kaopu.apps.teller.wording import worded
from kaopu.forms import Form, Option, Slot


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
            pattern=f"{said.LAST_PAYEE}|{said.ACCOUNT_NUMBER}",
            stranger=said.STRANGER,
            unless=said.NOT_THE_PAYEE,
            about=said.ABOUT_PAYEE,
            referred=said.PAYEE_REFERRED,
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
            names=["数额", "数目", "钱数", "sum", "figure"],
            invalid=worded("invalid_amount"),
            currency="currency",
            recorded=Customer.has_paid,
            unless=said.NOT_THE_AMOUNT,
            about=said.ABOUT_AMOUNT,
            referred=said.AMOUNT_REFERRED,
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
            pattern=said.CARD,
            cue=said.FROM,
        ),
    ]
    arrival: Annotated[
        Arrival,
        Field(description="When the payee gets the money, if the user said."),
        slot(
            "arrival",
            names=["到账时间"],
            options=[Option(a, worded(a), names) for a, names in said.ARRIVALS.items()],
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
            pattern=said.PURPOSE,
            stranger=said.ANY_PURPOSE,
        ),
    ] = ""
    abroad: Annotated[
        bool | None,
        Field(exclude=True),
        slot("abroad", when=Customer.crosses_border, depends_on=["payee", "account"]),
    ]


FORM = Form(
    Transfer,
    intent=said.INTENT,
    terse=said.TERSE,
    unless=said.NO_REQUEST,
    words=said.HARMLESS,
    load=Customer.load,
)

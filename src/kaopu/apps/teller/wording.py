"""How money, payees and payments are put to the user."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from functools import partial

from kaopu import Language, Phrases, Refused
from kaopu.apps.teller.bank import Account, Payee

phrase = Phrases("kaopu.apps.teller")


def worded(name: str) -> Callable[[Language], str]:
    return partial(phrase, name)


def refusal(code: str, language: Language, wording: str = "", **values: object) -> Refused:
    return Refused(code, phrase(f"refused_{wording or code}", language, **values))


def money(amount: Decimal, currency: str) -> str:
    figure = f"{amount:,.2f}".removesuffix(".00")
    return f"¥{figure}" if currency == "CNY" else f"{figure} {currency}"


def describe(payee: Payee, language: Language) -> str:
    wording = "payee" if payee.holder == payee.name else "payee_with_holder"
    return phrase(wording, language, name=payee.name, holder=payee.holder, tail=payee.tail)


def describe_card(card: Account, language: Language) -> str:
    name = next(
        (name for name in card.names if name.isascii() == (language == "en")), phrase("card", language)
    )
    return phrase("payee", language, name=name, tail=card.tail)

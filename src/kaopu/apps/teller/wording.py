"""How money, payees and payments are put to the user."""

from __future__ import annotations

from decimal import Decimal

from kaopu import Phrases, Refused
from kaopu.apps.teller.bank import Payee, Payment
from kaopu.core.phrases import Language

phrase = Phrases("kaopu.apps.teller")


def refusal(code: str, language: Language, **values: object) -> Refused:
    return Refused(code, phrase(f"refused_{code}", language, **values))


def figure(amount: Decimal, separator: str = "") -> str:
    """12000 or 3.50."""
    return f"{amount:{separator}.2f}".removesuffix(".00")


def money(amount: Decimal, currency: str) -> str:
    return f"¥{figure(amount, ',')}" if currency == "CNY" else f"{figure(amount, ',')} {currency}"


def describe(payee: Payee, language: Language) -> str:
    wording = "payee" if payee.holder == payee.name else "payee_with_holder"
    return phrase(wording, language, name=payee.name, holder=payee.holder, tail=payee.tail)


def history_line(payment: Payment, language: Language) -> str:
    order = payment.order
    return phrase(
        f"history_{payment.status}",
        language,
        day=payment.at.astimezone().date(),
        amount=money(order.amount, order.currency),
        payee=describe(order.payee, language),
    )

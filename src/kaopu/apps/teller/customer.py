"""A user's cards, payees and payments, and the defaults that follow from them."""

from __future__ import annotations

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from kaopu import Context
from kaopu.apps.teller.bank import Account, Bank, Payee, Payment
from kaopu.apps.teller.vocabulary import ANY_CARD, LAST_PAYEE
from kaopu.apps.teller.wording import describe, describe_card
from kaopu.forms import Option
from kaopu.forms.slots import Values
from kaopu.forms.words import plain

RECENT = 20  # payments that defaults are drawn from


@dataclass(frozen=True)
class Customer:
    """What the bank has on a user, as the form needs it."""

    cards: list[Account]
    saved: list[Payee]
    recent: list[Payment]
    _offered: dict[str | None, list[Option]] = field(default_factory=dict, repr=False, compare=False)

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
            Option(name, partial(describe, p), _names(p), p.number, LAST_PAYEE if p.id == last else "")
            for name, p in self.payees.items()
        ]

    def card_options(self, values: Values) -> list[Option]:
        """Those in the form's currency come first."""
        if (currency := values.get("currency")) not in self._offered:
            usual = self.default_card(values) if currency else None
            self._offered[currency] = [
                Option(
                    c.tail, partial(describe_card, c), c.names, c.tail, ANY_CARD if c.tail == usual else ""
                )
                for c in sorted(self.cards, key=lambda card: card.currency != currency)
            ]
        return self._offered[currency]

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

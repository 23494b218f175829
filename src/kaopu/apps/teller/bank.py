"""What the teller needs from a bank. Implement `Bank` to put a real one behind it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Literal, Protocol

Arrival = Literal["instant", "two_hours", "next_day"]

REMEMBERS_FOR = timedelta(hours=24)
"""The least time for which a bank must recognise a reference that it has seen."""


@dataclass(frozen=True)
class Account:
    """One of the user's own cards. `tail`, the end of its number, tells it from their others.

    `country` is where the account is held. `residence`, where its holder lives, is seen by no rule.
    """

    tail: str
    currency: str
    balance: Decimal
    single_limit: Decimal
    names: tuple[str, ...] = ()
    default: bool = False
    country: str = "CN"
    attributes: tuple[str, ...] = ()
    residence: str = ""


@dataclass(frozen=True)
class Destination:
    """What the bank knows of an account number: the receiving bank's country, and the account's attributes."""

    country: str
    attributes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Payee:
    """Someone the user has saved, under `name`. `holder` is the name on the receiving account.

    `id` is kept in records that outlive the user, so it must say nothing of the person. No two of a user's
    payees have both the same `name` and the same `tail`.
    """

    id: str
    name: str
    holder: str
    number: str
    aliases: tuple[str, ...] = ()
    country: str = "CN"
    attributes: tuple[str, ...] = ()
    bank: str = ""  # 开户行, for a company's account, whose number does not tell

    @property
    def tail(self) -> str:
        return self.number[-4:]


@dataclass(frozen=True)
class Order:
    """An instruction to pay. `account` is the tail of the card to pay from."""

    account: str
    payee: Payee
    amount: Decimal
    currency: str
    arrival: Arrival = "instant"
    memo: str = ""


@dataclass(frozen=True)
class Payment:
    """The bank's record of an order. Only `pending` may change. `reason` says why one was declined."""

    reference: str
    order: Order
    status: Literal["paid", "pending", "declined"]
    at: datetime
    reason: str = ""


class Bank(Protocol):
    """A method that does not know its answer raises; it never guesses "declined" or "not found"."""

    async def accounts(self, user: str) -> list[Account]:
        """The user's cards. Empty for a stranger."""

    async def payees(self, user: str) -> list[Payee]:
        """Always in the same order, because a user may choose "the second"."""

    async def history(self, user: str, limit: int, payee: str | None = None) -> list[Payment]:
        """The latest payments that were not declined, newest first; with a `payee`'s id, only those to them."""

    async def rates(self) -> dict[str, Decimal]:
        """The price of one unit of each currency in the bank's own, whose price is 1."""

    async def locate(self, number: str, holder: str) -> Destination | None:
        """Where an account is, or None if it cannot be paid or is known to be in another name."""

    async def add_payee(self, user: str, name: str, holder: str, number: str, bank: str = "") -> Payee:
        """Save a payee, once: a number that the user has saved gives that payee, unchanged."""

    async def pay(self, user: str, order: Order, reference: str) -> Payment:
        """Carry out the order, once: within `REMEMBERS_FOR`, a known reference gives its first payment."""

    async def find(self, user: str, reference: str) -> Payment | None:
        """The payment with this reference, a declined one too, or None if it has not arrived."""

    async def statement(self, start: datetime, end: datetime) -> list[Payment]:
        """Every user's payments that came through `pay`, from `start` until just before `end`."""


def is_sandbox(bank: Bank) -> bool:
    return bool(getattr(bank, "sandbox", False))

"""A bank for trying and testing the teller. The money is not real; the ledger and the faults are."""

from __future__ import annotations

import asyncio
import secrets
import sqlite3
import threading
import tomllib
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from pydantic import TypeAdapter

from kaopu import StoreError
from kaopu.apps.teller.bank import Account, Destination, Order, Payee, Payment
from kaopu.apps.teller.numbers import is_payable

T = TypeVar("T")
Mishap = Literal["lose_reply", "fail", "delay", "decline"]

_ACCOUNT, _PAYEE, _ORDER = TypeAdapter(Account), TypeAdapter(Payee), TypeAdapter(Order)
_CAPITAL, _CLEARING = "bank:capital", "bank:clearing"


class SandboxBank:
    """A `Bank` in one SQLite file, which any number of processes may share.

    A new file has the users `demo` and `traveller`. While `down` is true, every call raises `ConnectionError`.
    """

    sandbox = True  # forms and pages say so

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.down = False
        self._mishaps: deque[Mishap] = deque()
        self._lock = threading.Lock()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
            self._db = sqlite3.connect(self.path, timeout=30, isolation_level=None, check_same_thread=False)
            self._reader = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
            for connection in (self._db, self._reader):
                weakref.finalize(self, connection.close)
            # With the default journal, an erased row leaves no copy in a log.
            self._db.executescript(f"PRAGMA secure_delete=ON; BEGIN IMMEDIATE; {_read('sandbox.sql')} COMMIT")
            self._transact(_seed, write=True)
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"The sandbox bank cannot use {self.path}: {error}") from error

    async def accounts(self, user: str) -> list[Account]:
        return await self._peek(lambda db: list(_accounts(db, user).values()))

    async def payees(self, user: str) -> list[Payee]:
        return await self._peek(lambda db: _payees(db, user))

    async def history(self, user: str, limit: int, payee: str | None = None) -> list[Payment]:
        whose, values = ("user = ?", [user]) if payee is None else ("user = ? AND payee = ?", [user, payee])
        latest = f"{whose} AND status != 'declined' ORDER BY id DESC LIMIT ?"
        return await self._peek(lambda db: _payments(db, latest, *values, limit))

    async def rates(self) -> dict[str, Decimal]:
        self._answer()
        return {code: Decimal(price) for code, price in _contents()["rates"].items()}

    async def locate(self, number: str, holder: str) -> Destination | None:
        self._answer()
        return Destination("CN" if number.isdigit() else number[:2]) if is_payable(number, holder) else None

    async def add_payee(self, user: str, name: str, holder: str, number: str, bank: str = "") -> Payee:
        if not (where := await self.locate(number, holder)):
            raise ValueError("The sandbox bank cannot pay that account number.")
        payee = Payee(f"payee:{secrets.token_hex(8)}", name, holder, number, country=where.country, bank=bank)
        return await self._call(lambda db: _save(db, user, payee), write=True)

    async def find(self, user: str, reference: str) -> Payment | None:
        return await self._call(lambda db: _find(db, user, reference))

    async def statement(self, start: datetime, end: datetime) -> list[Payment]:
        within = "at >= ? AND at < ? AND NOT counter ORDER BY id"
        return await self._call(lambda db: _payments(db, within, start.timestamp(), end.timestamp()))

    async def pay(self, user: str, order: Order, reference: str) -> Payment:
        mishap = self._mishaps.popleft() if self._mishaps else None
        if mishap == "fail":
            raise ConnectionError("The sandbox bank was told to fail.")
        payment = await self._call(lambda db: _pay(db, user, order, reference, mishap), write=True)
        if mishap == "lose_reply":
            raise TimeoutError("The sandbox bank was told to lose its reply.")
        return payment

    async def erase(self, user: str, pseudonym: str) -> None:
        """Forget who the user and their payees were. The ledger keeps its entries."""
        await self._call(lambda db: _erase(db, user, pseudonym), write=True)

    # Beyond the protocol

    def arrange(self, *mishaps: Mishap) -> None:
        """Make the next calls of `pay` on this object go wrong, one for each mishap.

        `lose_reply` pays, then raises `TimeoutError`. `fail` raises `ConnectionError` before the order
        arrives. `delay` takes the money and leaves the payment pending until `settle`. `decline` declines.
        """
        if unknown := set(mishaps) - set(get_args(Mishap)):
            raise ValueError(f"No such mishap: {sorted(unknown)}. Choose from {get_args(Mishap)}.")
        self._mishaps.extend(mishaps)

    async def enrol(self, user: str, cards: Iterable[Account], payees: Iterable[Payee] = ()) -> None:
        """Give a user cards, each funded with its `balance`, and payees."""
        await self._call(lambda db: _enrol(db, user, cards, payees), write=True)

    async def settle(self) -> None:
        """Finish every pending payment."""
        await self._call(_settle, write=True)

    async def ledger(self) -> dict[str, Decimal]:
        """The balance of every account in each currency, the payees' and the bank's own too. They sum to zero."""
        sums = "SELECT account, sum(cents) FROM entries GROUP BY account"
        return await self._call(lambda db: {name: _money(cents) for name, cents in db.execute(sums)})

    def _answer(self) -> None:
        if self.down:
            raise ConnectionError("The sandbox bank is down.")

    async def _peek(self, query: Callable[[sqlite3.Connection], T]) -> T:
        """One small query costs less than the hop to a thread, which is needed only to wait for a writer."""
        self._answer()
        try:
            return query(self._reader)
        except sqlite3.OperationalError:
            return await self._call(query)

    async def _call(self, work: Callable[[sqlite3.Connection], T], *, write: bool = False) -> T:
        self._answer()
        return await asyncio.to_thread(self._transact, work, write=write)

    def _transact(self, work: Callable[[sqlite3.Connection], T], *, write: bool) -> T:
        with self._lock, self._db as db:
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            return work(db)


def _read(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


@cache
def _contents() -> dict[str, Any]:
    return tomllib.loads(_read("sandbox.toml"))


def _money(cents: int) -> Decimal:
    return Decimal(f"{cents}E-2")


def _accounts(db: sqlite3.Connection, user: str) -> dict[str, Account]:
    rows = db.execute(
        """SELECT id, details, (SELECT coalesce(sum(cents), 0) FROM entries WHERE account = id)
           FROM accounts WHERE user = ? ORDER BY rowid""",
        [user],
    )
    return {
        id: replace(_ACCOUNT.validate_json(details), balance=_money(cents)) for id, details, cents in rows
    }


def _payees(db: sqlite3.Connection, user: str) -> list[Payee]:
    rows = db.execute("SELECT details FROM payees WHERE user = ? ORDER BY rowid", [user])
    return [_PAYEE.validate_json(details) for (details,) in rows]


def _save(db: sqlite3.Connection, user: str, payee: Payee) -> Payee:
    db.execute("INSERT OR IGNORE INTO payees VALUES (?, ?, ?)", [user, payee.number, _PAYEE.dump_json(payee)])
    saved = db.execute("SELECT details FROM payees WHERE user = ? AND number = ?", [user, payee.number])
    return _PAYEE.validate_json(saved.fetchone()[0])


def _payments(db: sqlite3.Connection, where: str, *values: object) -> list[Payment]:
    rows = db.execute(f"SELECT reference, details, status, at, reason FROM payments WHERE {where}", values)
    return [
        Payment(reference, _ORDER.validate_json(details), status, datetime.fromtimestamp(at, UTC), reason)
        for reference, details, status, at, reason in rows
    ]


def _find(db: sqlite3.Connection, user: str, reference: str) -> Payment | None:
    return next(iter(_payments(db, "user = ? AND reference = ?", user, reference)), None)


def _pay(
    db: sqlite3.Connection,
    user: str,
    order: Order,
    reference: str,
    mishap: Mishap | None = None,
    ago: timedelta = timedelta(),
) -> Payment:
    if earlier := _find(db, user, reference):
        return earlier
    cards = _accounts(db, user)
    card = next((id for id, account in cards.items() if account.tail == order.account), "")
    payment = Payment(reference, order, "pending" if mishap == "delay" else "paid", datetime.now(UTC) - ago)
    if reason := "declined" if mishap == "decline" else _objection(order, cards.get(card), _payees(db, user)):
        payment = replace(payment, status="declined", reason=reason)
    else:
        target = _CLEARING if mishap == "delay" else order.payee.id
        _post(db, reference, order.amount, card, f"{target}:{order.currency}")
    row = user, reference, order.payee.id, _ORDER.dump_json(order), payment.status, payment.at.timestamp()
    db.execute("INSERT INTO payments VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", [*row, reason, bool(ago)])
    return payment


def _objection(order: Order, account: Account | None, payees: list[Payee]) -> str:
    """The bank's own checks, made under its lock: two forms may each have seen enough money."""
    if account is None or account.currency != order.currency:
        return "account"
    if not any((payee.id, payee.number) == (order.payee.id, order.payee.number) for payee in payees):
        return "payee"
    if order.amount > account.single_limit:
        return "limit"
    if order.amount <= 0 or order.amount != round(order.amount, 2):
        return "amount"
    return "funds" if order.amount > account.balance else ""


def _post(db: sqlite3.Connection, reference: str, amount: Decimal, source: str, target: str) -> None:
    """The only writer of entries, and it writes them in opposite pairs."""
    cents = int(amount * 100)
    db.executemany(
        "INSERT INTO entries VALUES (?, ?, ?)", [(reference, source, -cents), (reference, target, cents)]
    )


def _settle(db: sqlite3.Connection) -> None:
    for payment in _payments(db, "status = 'pending'"):
        order = payment.order
        source, target = (f"{account}:{order.currency}" for account in (_CLEARING, order.payee.id))
        _post(db, payment.reference, order.amount, source, target)
    db.execute("UPDATE payments SET status = 'paid' WHERE status = 'pending'")


def _erase(db: sqlite3.Connection, user: str, pseudonym: str) -> None:
    for payment in _payments(db, "user = ?", user):
        order = replace(payment.order, account="", payee=Payee(payment.order.payee.id, "", "", ""), memo="")
        db.execute(
            "UPDATE payments SET user = ?, details = ? WHERE user = ? AND reference = ?",
            [pseudonym, _ORDER.dump_json(order), user, payment.reference],
        )
    db.execute("DELETE FROM accounts WHERE user = ?", [user])
    db.execute("DELETE FROM payees WHERE user = ?", [user])


def _enrol(db: sqlite3.Connection, user: str, cards: Iterable[Account], payees: Iterable[Payee]) -> None:
    for card in cards:
        id = f"card:{secrets.token_hex(8)}"
        db.execute(
            "INSERT INTO accounts VALUES (?, ?, ?, ?)", [id, user, card.tail, _ACCOUNT.dump_json(card)]
        )
        _post(db, "opening", card.balance, f"{_CAPITAL}:{card.currency}", id)
    for payee in payees:
        _save(db, user, payee)


def _seed(db: sqlite3.Connection) -> None:
    if db.execute("SELECT 1 FROM entries LIMIT 1").fetchone():
        return
    for user, held in _contents()["users"].items():
        cards = {card["tail"]: _ACCOUNT.validate_python(card) for card in held["cards"]}
        payees = {payee["id"]: _PAYEE.validate_python(payee) for payee in held["payees"]}
        orders = []
        for row in held["history"]:
            card, amount = cards[row.get("card", next(iter(cards)))], Decimal(row["amount"])
            cards[card.tail] = replace(card, balance=card.balance + amount)
            orders.append(
                Order(card.tail, payees[row["payee"]], amount, card.currency, memo=row.get("memo", ""))
            )
        _enrol(db, user, cards.values(), payees.values())
        for number, (row, order) in enumerate(zip(held["history"], orders, strict=True), 1):
            _pay(db, user, order, f"opening-{number}", ago=timedelta(days=row["days_ago"]))

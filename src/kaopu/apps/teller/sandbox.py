"""A bank for trying and testing the teller. The money is not real; the ledger and the faults are."""

from __future__ import annotations

import asyncio
import json
import sqlite3
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from importlib import resources
from pathlib import Path
from typing import Literal, TypeVar, get_args

from pydantic import TypeAdapter

from kaopu import StoreError
from kaopu.apps.teller.bank import Account, Order, Payee, Payment

T = TypeVar("T")
Mishap = Literal["lose_reply", "fail", "delay", "decline"]

_ORDER = TypeAdapter(Order)
_CAPITAL, _CLEARING = "bank:capital", "bank:clearing"

_DEMO_CARD = Account("6688", "CNY", balance=Decimal(200_000), single_limit=Decimal(50_000))
_DEMO_PAYEES = [
    Payee("payee:1", "张三", "张三", "1024", ("張三", "Zhang San")),
    Payee("payee:2", "王五", "王五", "7315", ("Wang Wu",)),
    Payee("payee:3", "李四", "李四", "3071", ("Li Si",)),
    Payee("payee:4", "李四", "李四", "8842", ("Li Si",)),
    Payee("payee:5", "妈妈", "赵六", "5209", ("媽媽", "妈", "老妈", "母亲", "Mom", "Mum", "Mother")),
    Payee("payee:6", "Alice", "Alice", "4417"),
]
_DEMO_HISTORY = [  # days ago, and the order
    (9, Order(_DEMO_CARD.tail, _DEMO_PAYEES[4], Decimal(2000), "CNY")),
    (2, Order(_DEMO_CARD.tail, _DEMO_PAYEES[1], Decimal(860), "CNY")),
]


class SandboxBank:
    """A `Bank` in one SQLite file, which any number of processes may share. A new file has the user `demo`.

    While `down` is true, every call raises `ConnectionError`.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.down = False
        self._mishaps: deque[Mishap] = deque()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            schema = resources.files(__package__).joinpath("sandbox.sql").read_text("utf-8")
            self._transact(lambda db: db.executescript(f"BEGIN IMMEDIATE; {schema}"), write=True)
            self._transact(_seed, write=True)
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"The sandbox bank cannot use {self.path}: {error}") from error

    def arrange(self, *mishaps: Mishap) -> None:
        """Make the next calls of `pay` on this object go wrong, one for each mishap.

        `lose_reply` pays, then raises `TimeoutError`. `fail` raises `ConnectionError` before the order
        arrives. `delay` takes the money and leaves the payment pending until `settle`. `decline` declines.
        """
        if unknown := set(mishaps) - set(get_args(Mishap)):
            raise ValueError(f"No such mishap: {sorted(unknown)}. Choose from {get_args(Mishap)}.")
        self._mishaps.extend(mishaps)

    async def accounts(self, user: str) -> list[Account]:
        return await self._call(lambda db: list(_accounts(db, user).values()))

    async def payees(self, user: str) -> list[Payee]:
        return await self._call(lambda db: _payees(db, user))

    async def history(self, user: str, limit: int) -> list[Payment]:
        latest = "user = ? AND status != 'declined' ORDER BY id DESC LIMIT ?"
        return await self._call(lambda db: _payments(db, latest, user, limit))

    async def find(self, user: str, reference: str) -> Payment | None:
        return await self._call(lambda db: _find(db, user, reference))

    async def pay(self, user: str, order: Order, reference: str) -> Payment:
        mishap = self._mishaps.popleft() if self._mishaps else None
        if mishap == "fail":
            raise ConnectionError("The sandbox bank was told to fail.")
        payment = await self._call(lambda db: _pay(db, user, order, reference, mishap), write=True)
        if mishap == "lose_reply":
            raise TimeoutError("The sandbox bank was told to lose its reply.")
        return payment

    async def settle(self) -> None:
        """Finish every pending payment."""
        await self._call(_settle, write=True)

    async def ledger(self) -> dict[str, Decimal]:
        """The balance of every account, the payees' and the bank's own too. They sum to zero."""
        sums = "SELECT account, sum(cents) FROM entries GROUP BY account"
        return await self._call(lambda db: {name: _money(cents) for name, cents in db.execute(sums)})

    async def _call(self, work: Callable[[sqlite3.Connection], T], *, write: bool = False) -> T:
        if self.down:
            raise ConnectionError("The sandbox bank is down.")
        return await asyncio.to_thread(self._transact, work, write=write)

    def _transact(self, work: Callable[[sqlite3.Connection], T], *, write: bool) -> T:
        # A connection for each call leaves nothing to close and nothing for threads to share.
        with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as db, db:
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            return work(db)


def _money(cents: int) -> Decimal:
    return Decimal(f"{cents}E-2")


def _accounts(db: sqlite3.Connection, user: str) -> dict[str, Account]:
    rows = db.execute(
        """SELECT id, tail, currency, single_limit,
                  (SELECT coalesce(sum(cents), 0) FROM entries WHERE account = id)
           FROM accounts WHERE user = ? ORDER BY rowid""",
        [user],
    )
    return {id: Account(tail, code, _money(cents), _money(limit)) for id, tail, code, limit, cents in rows}


def _payees(db: sqlite3.Connection, user: str) -> list[Payee]:
    rows = db.execute(
        "SELECT id, name, holder, tail, aliases FROM payees WHERE user = ? ORDER BY rowid", [user]
    )
    return [Payee(id, name, holder, tail, tuple(json.loads(more))) for id, name, holder, tail, more in rows]


def _payments(db: sqlite3.Connection, where: str, *values: object) -> list[Payment]:
    rows = db.execute(f"SELECT reference, details, status, at, reason FROM payments WHERE {where}", values)
    return [
        Payment(reference, _ORDER.validate_json(details), status, datetime.fromisoformat(at), reason)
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
        _post(db, reference, order.amount, card, _CLEARING if mishap == "delay" else order.payee.id)
    db.execute(
        "INSERT INTO payments (user, reference, details, status, at, reason) VALUES (?, ?, ?, ?, ?, ?)",
        [user, reference, _ORDER.dump_json(order).decode(), payment.status, payment.at.isoformat(), reason],
    )
    return payment


def _objection(order: Order, account: Account | None, payees: list[Payee]) -> str:
    """The bank's own checks, made under its lock: two forms may each have seen enough money."""
    if account is None or account.currency != order.currency:
        return "account"
    if order.payee not in payees:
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
        _post(db, payment.reference, payment.order.amount, _CLEARING, payment.order.payee.id)
    db.execute("UPDATE payments SET status = 'paid' WHERE status = 'pending'")


def _seed(db: sqlite3.Connection) -> None:
    if _accounts(db, "demo"):
        return
    card = _DEMO_CARD
    db.execute(
        "INSERT INTO accounts VALUES ('card:1', 'demo', ?, ?, ?)",
        [card.tail, card.currency, int(card.single_limit * 100)],
    )
    db.executemany(
        "INSERT INTO payees VALUES (?, 'demo', ?, ?, ?, ?)",
        [(p.id, p.name, p.holder, p.tail, json.dumps(p.aliases)) for p in _DEMO_PAYEES],
    )
    _post(db, "opening", card.balance + sum(order.amount for _, order in _DEMO_HISTORY), _CAPITAL, "card:1")
    for number, (days, order) in enumerate(_DEMO_HISTORY, 1):
        _pay(db, "demo", order, f"opening-{number}", ago=timedelta(days=days))

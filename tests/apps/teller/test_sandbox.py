import asyncio
import sqlite3
from contextlib import closing
from dataclasses import replace
from decimal import Decimal

import pytest

from kaopu import StoreError
from kaopu.apps.teller import Order, Payee, SandboxBank


@pytest.fixture
async def order(bank):
    return Order("6688", (await bank.payees("demo"))[0], Decimal("40000.10"), "CNY")


async def balance(bank):
    assert sum((await bank.ledger()).values()) == 0
    return (await bank.accounts("demo"))[0].balance


async def test_a_new_bank_has_the_demo_user_and_nobody_else(bank):
    (card,) = await bank.accounts("demo")
    assert (card.balance, card.currency, card.single_limit) == (200_000, "CNY", 50_000)
    assert [payee.name for payee in await bank.payees("demo")] == [
        "张三",
        "王五",
        "李四",
        "李四",
        "妈妈",
        "Alice",
    ]
    assert (await bank.history("demo", 1))[0].order.payee.name == "王五"
    assert await bank.accounts("other") == await bank.payees("other") == await bank.history("other", 5) == []


async def test_a_reference_pays_once_however_many_send_it(bank, order):
    payments = await asyncio.gather(*(SandboxBank(bank.path).pay("demo", order, "r") for _ in range(8)))
    reopened = SandboxBank(bank.path)
    assert set(payments) == {await reopened.find("demo", "r")}
    assert await balance(reopened) == Decimal("159999.90")
    assert (await reopened.ledger())["payee:1:CNY"] == 5000 + order.amount
    assert await reopened.find("other", "r") is None


async def test_racing_payments_never_overdraw(bank, order):
    payments = await asyncio.gather(*(bank.pay("demo", order, f"r{n}") for n in range(7)))
    assert sorted(payment.reason for payment in payments) == [""] * 4 + ["funds"] * 3
    assert await balance(bank) == Decimal("39999.60")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"amount": Decimal("50000.01")}, "limit"),
        ({"amount": Decimal(-5)}, "amount"),
        ({"amount": Decimal("0.001")}, "amount"),
        ({"account": "0000"}, "account"),
        ({"currency": "USD"}, "account"),
        ({"payee": Payee("bank:capital", "张三", "张三", "1024")}, "payee"),
    ],
)
async def test_the_bank_makes_its_own_checks(bank, order, change, reason):
    payment = await bank.pay("demo", replace(order, **change), "r")
    assert (payment.status, payment.reason, await balance(bank)) == ("declined", reason, 200_000)


async def test_a_lost_reply_has_paid_and_a_failure_has_not(bank, order):
    bank.arrange("lose_reply", "fail")
    with pytest.raises(TimeoutError):
        await bank.pay("demo", order, "lost")
    with pytest.raises(ConnectionError):
        await bank.pay("demo", order, "failed")
    assert ((await bank.find("demo", "lost")).status, await bank.find("demo", "failed")) == ("paid", None)


async def test_a_decline_stands_for_its_reference(bank, order):
    bank.arrange("decline")
    assert [(await bank.pay("demo", order, "r")).status for _ in range(2)] == ["declined"] * 2
    assert "r" not in [payment.reference for payment in await bank.history("demo", 10)]


async def test_a_delayed_payment_leaves_the_card_before_it_reaches_the_payee(bank, order):
    bank.arrange("delay")
    assert (await bank.pay("demo", order, "r")).status == "pending"
    assert await balance(bank) == Decimal("159999.90")
    assert (await bank.ledger())["payee:1:CNY"] == 5000
    await bank.settle()
    await bank.settle()
    assert (await bank.find("demo", "r")).status == "paid"
    assert (await bank.ledger())["payee:1:CNY"] == 5000 + order.amount


async def test_waiting_for_the_files_lock_leaves_the_event_loop_free(bank, order):
    reader = SandboxBank(bank.path)
    with closing(sqlite3.connect(bank.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        paying = asyncio.create_task(bank.pay("demo", order, "r"))
        assert await reader.find("demo", "r") is None
        other.execute("ROLLBACK")
    assert (await paying).status == "paid"


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    path = tmp_path / "bank.db"
    path.write_text("my notes\n" * 50)
    with pytest.raises(StoreError, match=r"bank\.db"):
        SandboxBank(path)
    assert path.read_text() == "my notes\n" * 50


def test_an_unknown_mishap_is_refused(bank):
    with pytest.raises(ValueError, match="lose_reply"):
        bank.arrange("explode")

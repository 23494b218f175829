"""Tests that any `Bank` must pass, for whoever writes an adapter. They pay small sums: use a test system."""

from __future__ import annotations

import asyncio
import secrets
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from kaopu.apps.teller.bank import Bank, Order


class BankConformance:
    """Subclass it as `TestMyBank`, and give pytest a `bank` fixture. The tests are async.

    `user` needs a payee, and at least 100 on their first card. `new_number` is an account of
    `new_holder` that can be paid.
    """

    user = "demo"
    new_number = "9999000000095566"
    new_holder = "Test Holder"
    stranger = "nobody-of-this-name"

    async def _order(self, bank: Bank) -> tuple[Order, str]:
        card, payee = (await bank.accounts(self.user))[0], (await bank.payees(self.user))[0]
        return Order(card.tail, payee, Decimal("1.10"), card.currency, memo="测试 test"), secrets.token_hex(
            16
        )

    async def _balance(self, bank: Bank) -> Decimal:
        return (await bank.accounts(self.user))[0].balance

    async def test_a_payment_debits_exactly_its_amount_and_can_be_found(self, bank: Bank) -> None:
        (order, reference), before = await self._order(bank), await self._balance(bank)
        assert await bank.find(self.user, reference) is None
        payment = await bank.pay(self.user, order, reference)
        found = await bank.find(self.user, reference)
        assert found is not None
        assert (payment.reference, payment.order) == (found.reference, found.order) == (reference, order)
        assert before - await self._balance(bank) == order.amount

    async def test_one_reference_pays_once_even_at_the_same_moment(self, bank: Bank) -> None:
        (order, reference), before = await self._order(bank), await self._balance(bank)
        await asyncio.gather(*(bank.pay(self.user, order, reference) for _ in range(8)))
        again = await bank.pay(self.user, replace(order, amount=Decimal(2)), reference)
        assert again.order == order, "a known reference must give its first payment"
        assert before - await self._balance(bank) == order.amount

    async def test_equal_orders_with_two_references_both_pay(self, bank: Bank) -> None:
        (order, reference), before = await self._order(bank), await self._balance(bank)
        for spelling in (reference, reference[::-1]):
            await bank.pay(self.user, order, spelling)
        assert before - await self._balance(bank) == 2 * order.amount

    async def test_a_decline_is_returned_remembered_and_moves_nothing(self, bank: Bank) -> None:
        (order, reference), before = await self._order(bank), await self._balance(bank)
        payment = await bank.pay(self.user, replace(order, amount=before + 1), reference)
        assert payment.status == "declined"
        assert await bank.find(self.user, reference) == payment
        assert (await bank.pay(self.user, order, reference)).status == "declined"
        assert await self._balance(bank) == before
        assert payment not in await bank.history(self.user, 10)

    async def test_history_is_newest_first_and_can_be_for_one_payee(self, bank: Bank) -> None:
        order, reference = await self._order(bank)
        await bank.pay(self.user, order, reference)
        assert [payment.reference for payment in await bank.history(self.user, 1)] == [reference]
        assert {p.order.payee.id for p in await bank.history(self.user, 50, order.payee.id)} == {
            order.payee.id
        }

    async def test_the_statement_has_the_payments_of_its_period(self, bank: Bank) -> None:
        order, reference = await self._order(bank)
        await bank.pay(self.user, order, reference)
        now, hour = datetime.now(UTC), timedelta(hours=1)
        assert [
            p.order for p in await bank.statement(now - hour, now + hour) if p.reference == reference
        ] == [order]
        assert reference not in [p.reference for p in await bank.statement(now - 2 * hour, now - hour)]

    async def test_one_user_sees_and_spends_nothing_of_anothers(self, bank: Bank) -> None:
        order, reference = await self._order(bank)
        await bank.pay(self.user, order, reference)
        assert await bank.find(self.stranger, reference) is None
        for listing in (
            bank.accounts(self.stranger),
            bank.payees(self.stranger),
            bank.history(self.stranger, 5),
        ):
            assert await listing == []
        assert (await bank.pay(self.stranger, order, reference[::-1])).status == "declined"

    async def test_a_payee_is_saved_once_and_the_order_of_payees_holds(self, bank: Bank) -> None:
        before = await bank.payees(self.user)
        payee = await bank.add_payee(self.user, "Test", self.new_holder, self.new_number)
        assert await bank.add_payee(self.user, "Other", "Other", self.new_number) == payee
        after = await bank.payees(self.user)
        assert after.count(payee) == 1
        assert [saved for saved in after if saved in before] == before
        where = await bank.locate(self.new_number, self.new_holder)
        assert where is not None
        assert where.country == payee.country
        assert await bank.locate("0", self.new_holder) is None

    async def test_every_card_has_a_rate(self, bank: Bank) -> None:
        rates = await bank.rates()
        assert 1 in rates.values()
        assert all(rates[card.currency] > 0 for card in await bank.accounts(self.user))

"""Our records against the bank's statement, both ways."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import ColumnElement, Row, select

from kaopu.apps.teller.bank import Bank, Payment
from kaopu.apps.teller.records import cents, transfers
from kaopu.store import Database

Difference = Literal["not_at_bank", "not_in_records", "differs", "unsettled"]


@dataclass(frozen=True)
class Discrepancy:
    """`user` is None where only the bank knows the reference, and `payment` where only we do."""

    kind: Difference
    reference: str
    user: str | None
    payment: Payment | None


async def compare_statement(
    database: Database, bank: Bank, end: datetime, span: timedelta = timedelta(days=2)
) -> list[Discrepancy]:
    """Where the two disagree over the `span` before `end`. It changes nothing: each case is for a person.

    The two clocks differ, so a reference that one side has in the period is sought on the other at any time.
    """

    async def ours(*where: ColumnElement[bool]) -> dict[str, Row[Any]]:
        return await database.read(
            lambda db: {row.key: row for row in db.execute(select(transfers).where(*where))}
        )

    start = end - span
    records = await ours(transfers.c.at >= start.timestamp(), transfers.c.at < end.timestamp())
    payments = {payment.reference: payment for payment in await bank.statement(start, end)}
    found = []
    for reference in sorted(records.keys() | payments.keys()):
        record = records.get(reference) or (await ours(transfers.c.key == reference)).get(reference)
        payment = payments.get(reference) or (await bank.find(record.owner, reference) if record else None)
        if kind := _difference(record, payment):
            found.append(Discrepancy(kind, reference, record.owner if record else None, payment))
    return found


def _difference(record: Row[Any] | None, payment: Payment | None) -> Difference | None:
    if not payment or payment.status == "declined":
        return None if not record else "not_at_bank" if record.paid_at else "unsettled"
    if not record:
        return "not_in_records"
    order = payment.order
    if (record.payee, record.cents, record.currency) != (order.payee.id, cents(order.amount), order.currency):
        return "differs"
    return None if record.paid_at and payment.status == "paid" else "unsettled"

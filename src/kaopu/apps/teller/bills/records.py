"""A row for each upload, and a copy of it for each transfer that was sent for it."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from sqlalchemy import Column, Connection, Double, Index, Table, Text, delete, insert, select

from kaopu.apps.teller.bank import Payee
from kaopu.apps.teller.bills.bill import Bill, Paid, Standing
from kaopu.apps.teller.records import transfers
from kaopu.store import metadata

KEPT_UNPAID = timedelta(days=30)

bills = Table(
    "kaopu_teller_bills",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("transfer", Text),
    Column("number", Text, nullable=False),
    Column("facts", Text, nullable=False),
    Column("at", Double, nullable=False),
    Index("kaopu_teller_bills_owner", "owner", "number"),
)
_b = bills.c


def keep(db: Connection, id: str, user: str, bill: Bill, now: float) -> None:
    stale = (_b.owner == user, _b.transfer.is_(None), _b.at < now - KEPT_UNPAID.total_seconds())
    db.execute(delete(bills).where(*stale))
    db.execute(insert(bills).values(id=id, owner=user, number=bill.key, facts=bill.model_dump_json(), at=now))


def link(db: Connection, id: str, user: str, transfer: str) -> None:
    for row in db.execute(select(bills).where(_b.id == id, _b.owner == user)).mappings().all():
        db.execute(insert(bills), {**row, "id": f"transfer:{transfer}", "transfer": transfer})


def standing(db: Connection, id: str, user: str, payees: Mapping[str, Payee]) -> Standing | None:
    """None for an id that is not this user's. A transfer counts as paying from when it is sent until it fails."""
    if not (facts := db.scalar(select(_b.facts).where(_b.id == id, _b.owner == user))):
        return None
    bill, t = Bill.model_validate_json(facts), transfers.c
    sent = select(_b.facts, t.at, t.cents, t.currency).join(transfers, t.key == _b.transfer)
    paid = [
        Paid(f"{datetime.fromtimestamp(row.at, UTC):%Y-%m-%d}", Decimal(row.cents) / 100, row.currency)
        for row in db.execute(sent.where(_b.owner == user, _b.number == bill.key).order_by(t.at))
        if bill.is_copy_of(Bill.model_validate_json(row.facts))
    ]
    return Standing(id, bill, payees, paid)

"""An invoice from its pages, and the signs that it should not be paid."""

from __future__ import annotations

import re
from dataclasses import replace

from kaopu.documents.fields import totals
from kaopu.documents.fields.checks import Findings
from kaopu.documents.fields.finder import Finder
from kaopu.documents.fields.labels import says
from kaopu.documents.fields.particulars import (
    find_bank,
    find_currency,
    find_number,
    item_readers,
    unlabelled_date,
)
from kaopu.documents.fields.parties import Parties
from kaopu.documents.fields.tables import read_lines
from kaopu.documents.fields.values import Reading

_ENDS_IN_SUM = re.compile(r"\t\D{0,5}\d{1,3}(?:[., ]?\d{3}){0,4}[.,]\d\d\D{0,4}$")


def read_invoice(page: Finder) -> Findings:
    found, read = Findings(), page.read
    found.lines = read_lines(page, item_readers(page), "amount", totals.KEYS)
    official = bool(re.search("纳税人识别号|价税合计|开票人", read.plain.replace(" ", "")))
    parties = Parties(page, ("seller", "buyer") if official else ("seller", "buyer", "payee"))
    if official:
        parties.assume_order("buyer", "seller")
    buyer = parties.name("buyer")
    seller = parties.name("seller") or (None if official else parties.letterhead(buyer))
    number = find_number(page)
    found.put(
        number=number,
        code=page.best("code", read.identifiers),
        date=page.best("date", read.dates) or unlabelled_date(page, number),
        due_date=page.best("due_date", read.dates, loose=True),
        seller=seller,
        buyer=buyer or (None if official else parties.letterhead(seller, None)),
        seller_tax_id=parties.tax_id("seller", or_nobodys=not official),
        buyer_tax_id=parties.tax_id("buyer"),
        payee=_holder(page) if official else parties.name("payee"),
        account=parties.account(("seller", "payee"), ("buyer",)),
    )
    found.put(bank=find_bank(page, found.fields.get("account")))
    totals.read_totals(page, found)
    found.put(
        currency=find_currency(page, found.fields.get("total"))
        or (Reading("CNY", source="derived") if official else None)
    )
    if seller and "payee" not in found.fields and says("assigned", read.plain):
        found.put(payee=replace(seller, source="derived").doubt("rival"))
    _warn(page, found)
    return found


def _warn(page: Finder, found: Findings) -> None:
    text, number = page.read.plain, found.fields.get("number")
    # A row that ends in a sum applies an earlier credit to this bill; only the capitals' （负数） is among sums.
    rows = (r for r in page.rows[:60] if "负数" in r.plain or not _ENDS_IN_SUM.search(r.plain))
    cells = (cell.plain.replace(" ", "") for row in rows for cell in row.cells())
    if any(says("credit_note", cell) for cell in cells if len(cell) < 60) and not says("self_billed", text):
        found.warnings.append("credit_note")
    alone = (
        row for row in page.rows[:40] if row.index not in page.tables and not re.search(r"\d", row.plain)
    )
    titles = (cell.plain.replace(" ", "") for row in alone if len(row.cells()) < 3 for cell in row.cells())
    if any(says("not_a_bill", title) for title in titles if len(title) < 30):
        found.warnings.append("not_a_bill")
    if says("direct_debit", text):
        found.warnings.append("direct_debit")
        found.doubt("whose", "account")
    if says("marked_paid", text) and not found.amount("paid"):
        found.warnings.append("marked_paid")
    if number and "rival" in number.doubts:
        found.warnings.append("several_documents")


def _holder(page: Finder) -> Reading | None:
    """On a Chinese tax invoice, 收款人 is the clerk who took the money."""
    names = (
        page.value(hit, page.read.texts)
        for hit in page.hits("payee")
        if hit.colon and "人" not in hit.place.text
    )
    return next((name for name in names if name), None)

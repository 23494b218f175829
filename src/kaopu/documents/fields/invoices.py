"""An invoice from its pages, and the signs that it should not be paid."""

from __future__ import annotations

import re

from kaopu.documents.fields import totals
from kaopu.documents.fields.checks import Findings
from kaopu.documents.fields.finder import Finder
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

_CREDIT = re.compile(
    r"^(?:tax)?(?:credit(?:note|memo|invoice)|adjustmentnote|(?:kaufmannische)?gutschrift|storno(?!geb|kos)|rechnungskorrektur"
    r"|korrekturrechnung|(?:factured')?avoir(?![a-m])|notad[ei]credito|facturarectificativa|facturadeabono|creditnota"
    r"|creditfactuur|kreditnota|kreditfaktura|fakturakorygujaca|dobropis)|红字发票$|\(负数\)|销项负数|^红字|被红冲"
)
_ENDS_IN_SUM = re.compile(r"\t\D{0,5}\d{1,3}(?:[., ]?\d{3}){0,4}[.,]\d\d\D{0,4}$")
_SELF_BILLED = re.compile(r"\(389\)|self-? ?bill|gutschriftsverfahren|selbst ausgestellt")
_COLLECTED = re.compile(
    "lastschrift|abgebucht|buchen wir|direct debit|will be (?:debited|charged)|prelevement|domiciliaci"
    "|automatische incasso|addebito diretto"
)
_SETTLED = re.compile(
    r"(?m)(?:^|\t|status: ?)(?:paid|bezahlt|paye|pagad[oa]|pagato|betaald|已付清?|已付款|付讫)(?:$|\t[^\d$€£¥-])"
    "|(?<!be )paid in full|dankend erhalten|acquittee"
)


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
    # A row that ends in a sum applies an earlier credit to this bill; only the capitals' （负数） is among sums.
    rows = (r for r in page.rows[:60] if "负数" in r.plain or not _ENDS_IN_SUM.search(r.plain))
    cells = (cell.plain.replace(" ", "") for row in rows for cell in row.cells())
    if any(_CREDIT.search(cell) for cell in cells if len(cell) < 60) and not _SELF_BILLED.search(read.plain):
        found.warnings.append("credit_note")
    if _COLLECTED.search(read.plain):
        found.warnings.append("direct_debit")
        found.doubt("whose", "account")
    if _SETTLED.search(read.plain) and not found.amount("paid"):
        found.warnings.append("marked_paid")
    if number and "rival" in number.doubts:
        found.warnings.append("several_documents")
    return found


def _holder(page: Finder) -> Reading | None:
    """On a Chinese tax invoice, 收款人 is the clerk who took the money."""
    names = (
        page.value(hit, page.read.texts)
        for hit in page.hits("payee")
        if hit.colon and "人" not in hit.place.text
    )
    return next((name for name in names if name), None)

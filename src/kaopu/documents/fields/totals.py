"""An invoice's sums: which figure is which, and whether they agree."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import product

from kaopu.documents.fields.checks import CENT, Findings, check_capitals, check_lines, multiplies, sum_of
from kaopu.documents.fields.finder import LOOSE, Finder, choose
from kaopu.documents.fields.owed import doubt_the_unread, read_deductions, settle_due
from kaopu.documents.fields.values import Reading, has_cents

KEYS = ("total", "sum", "net", "tax", "due", "paid")
_FEW = 8  # figures tried in each role


def find_capitals(page: Finder) -> list[Reading]:
    """Those that may be the total: not of a deposit, nor of what is left after one."""
    parts = {hit.row.index for hit in page.hits("paid")}
    parts |= {hit.row.index for hit in page.hits("due") if parts}
    return [one for row in page.rows if row.index not in parts for one in page.read.capitals(page.whole(row))]


def read_totals(page: Finder, found: Findings) -> None:
    """Labels propose a figure for each role, and the arithmetic picks among them."""
    sums = _proposals(page)
    charges = sum((one.value for one in sums["charge"]), Decimal(0))
    discounts = -sum((abs(one.value) for one in sums["discount"]), Decimal(0))
    extras = list(dict.fromkeys([Decimal(0), charges + discounts, charges, discounts]))
    lines = sum_of(found.lines)
    nets = sorted(sums["net"], key=lambda one: one.rank) + sums["sum"]
    nets += [Reading(lines, source="derived")] if lines is not None else []
    taxes = sorted(sums["tax"], key=lambda one: one.rank)

    def balance(total: Reading) -> tuple[Reading, Reading, Decimal] | None:
        for extra, net, tax in product(extras, nets, taxes):
            if (
                tax.value
                and (not net.place or net.place != total.place)
                and net.value + tax.value + extra == total.value
            ):
                return net, tax, extra
        return None

    capitals, due = choose(find_capitals(page)), _due(sums["due"])
    paid = [one for one in sums["paid"] if one.value]
    roles = [sums["total"], sums["sum"], [] if paid else sums["due"]]
    ranked = [replace(r, rank=at + r.rank // LOOSE * 3) for at, role in enumerate(roles) for r in role]
    if due and paid:  # where tax is withheld, the total itself is often not printed
        whole = Reading(due.value + sum(abs(one.value) for one in paid), rank=2, source="derived")
        ranked += [whole] if balance(whole) else []
    if capitals and not sums["total"]:
        ranked = [one for one in ranked if one.value == capitals.value] or [capitals]
        capitals = None if ranked[0] is capitals else capitals
    total = min(ranked, key=lambda r: (r.rank > 0, not balance(r), r.rank, -abs(r.value)), default=None)
    if total:
        # A plain "Total" may be a subtotal, unless it has a net and a tax of its own, as in a second currency.
        peers = [one for one in ranked if one.rank == total.rank and one.value != total.value]
        if any(total.rank != 1 or balance(one) for one in peers):
            total = total.doubt("rival")
        others = [one for one in nets if one.place != total.place or not one.place]
        best = balance(total) or (next(iter(others), None), next(iter(taxes), None), charges + discounts)
        net, tax = (replace(one, doubts=()) if one and balance(total) else one for one in best[:2])
        found.put(total=total, net=net, tax=tax)
        found.put(extra=Reading(best[2]), adjusted=Reading(charges + discounts))
    elif guess := _guess(page):
        found.put(total=guess.doubt("guessed"), net=choose(sums["net"]), tax=choose(sums["tax"]))
    else:
        found.put(net=choose(sums["net"]), tax=choose(sums["tax"]))
    found.put(paid=_paid(paid, found.amount("total"), sums["due"]), due=due)
    deductions = read_deductions(page, found)
    rates = re.findall(r"(?<!\d)(\d\d?(?:[.,]\d{1,3})?) ?%", page.read.plain)
    check_totals(found, capitals, {Decimal(rate.replace(",", ".")) for rate in rates})
    doubt_the_unread(page, found, [one for group in (*sums.values(), deductions) for one in group])
    settle_due(found)


def _proposals(page: Finder) -> dict[str, list[Reading]]:
    sums = {key: _firm(page.sums(key)) for key in (*KEYS, "charge", "discount")}
    for hit in (page.hits("sum") + page.hits("net"))[-_FEW:]:
        row = page.sums_at(hit)  # 合计 ¥100.00 ¥13.00, or Total 100.00 19.00 119.00
        three = len(row) > 2 and row[-3].value + row[-2].value == row[-1].value
        if three or (len(row) > 1 and not hit.place.text.isascii() and has_cents(row[-2])):
            net, tax = row[-3:-1] if three else row[-2:]
            sums["net"].append(net)
            sums["tax"].append(tax)
            sums["sum"] = [one for one in sums["sum"] if one.place != tax.place]
    if len(taxes := sums["tax"]) > 1:  # several rates; equal ones are a repeat, or halves like India's
        sums["tax"] = [*taxes, _added(list({one.value: one for one in taxes}.values())), _added(taxes)]
    return sums


def _guess(page: Finder) -> Reading | None:
    """With no known label: the largest sum that is two others added, as net and tax are; else the largest."""
    figures = [n for row in page.rows[-300:] for n in page.read.numbers(page.whole(row)) if has_cents(n)]
    figures = sorted(figures, key=lambda one: -one.value)[:200]
    seen = {one.value for one in figures}
    added = (
        one for one in figures if any(0 < tax < one.value / 4 and one.value - tax in seen for tax in seen)
    )
    return next(added, figures[0] if figures else None)


def _firm(readings: list[Reading]) -> list[Reading]:
    """A label that other words follow, as in "Total weight", counts only where no plain one does."""
    return (
        [one for one in readings if one.rank < LOOSE]
        or [r.doubt("guessed") for r in readings if has_cents(r)]
    )[-_FEW:]


def _added(readings: Sequence[Reading]) -> Reading:
    return Reading(sum(one.value for one in readings), readings[0].place, LOOSE, source="derived")


def _due(readings: list[Reading]) -> Reading | None:
    return choose([replace(one, rank=0) for one in reversed(readings)])


def _paid(readings: list[Reading], total: Decimal | None, dues: list[Reading]) -> Reading | None:
    paid = [replace(one, value=abs(one.value)) for one in readings]
    options = [*paid, _added(paid)] if len(paid) > 1 else paid
    left = {total - one.value for one in dues} if total is not None else set()
    return next((one for one in options if one.value in left), options[-1] if options else None)


def check_totals(
    found: Findings, capitals: Reading | None, rates: set[Decimal], *, exact: bool = False
) -> None:
    """`extra` is what charges and discounts add between the net sum and the total; `adjusted`, after the lines."""
    check_capitals(found, "total", capitals)
    total, net, tax = (found.amount(name) for name in ("total", "net", "tax"))
    extra, adjusted = (found.amount(name) or Decimal(0) for name in ("extra", "adjusted"))
    lines = sum_of(found.lines)
    if total is not None and tax and (net is None or net + extra == total):
        # Prices that include the tax: the rate is what ties it to the total.
        if any(abs(total * rate / (100 + rate) - tax) <= CENT / 2 for rate in rates):
            found.put(net=Reading(total - tax, source="derived"))
            found.check("arithmetic", True, "tax", "net", *(["total"] if net is not None else []))
        elif net is not None:
            found.check("arithmetic", False, "total", "net", "tax")
    elif total is not None and net is not None:
        found.check("arithmetic", net + (tax or 0) + extra == total, "total", "net", "tax")
    own = found.fields.get("net")
    circular = own and own.source == "derived" and not own.confirmed  # it is only the lines, added up
    targets = (total,) if circular else (net, total)
    added_up = lines is not None and any(one in (lines, lines + adjusted) for one in targets)
    if lines is not None and "net" in found.fields and found.fields["net"].source != "derived":
        # Where a line does not multiply out, it is more likely the table that was misread than the sums.
        sound = exact or all(map(multiplies, found.lines))
        found.check("lines", added_up, *(["net", "total"] if sound and not added_up else []))
    check_lines(found, added_up=added_up)

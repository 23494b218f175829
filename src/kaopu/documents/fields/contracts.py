"""A contract from its pages: who pays whom, how much, and when."""

from __future__ import annotations

import re
from dataclasses import replace

from kaopu.documents.fields import totals
from kaopu.documents.fields.checks import Findings, check_capitals, check_lines, sum_of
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
from kaopu.documents.layout import STARTS
from kaopu.documents.sheet import Place

_CLAUSE = re.compile(r"[。;\t]|[,.](?!\d)")
_RECEIVES = re.compile(r"向([甲乙])方支?付(?!违约|赔偿)|[付汇转存][至入到给予]([甲乙])方")


def read_contract(page: Finder) -> Findings:
    found, read = Findings(), page.read
    found.lines = read_lines(page, item_readers(page), "amount", ("total",))
    parties = Parties(page, ("party_a", "party_b", "seller", "buyer"))
    seller, buyer = parties.name("seller"), parties.name("buyer")
    first, second = parties.name("party_a") or buyer, parties.name("party_b") or seller
    roles = [parties.owners(hit.rest) for hit in page.hits("party_a", loose=True)[:3] if hit.closed]
    a_is_paid = any("seller" in keys for keys in roles) or bool(
        seller and first and seller.value == first.value
    )
    receivers = {"".join(one) for one in _RECEIVES.findall(read.plain)}
    a_is_paid |= not seller and receivers == {"甲"}
    paid, paying = ("party_a", "party_b") if a_is_paid else ("party_b", "party_a")
    account = parties.account((paid, "seller"), (paying, "buyer"))
    holders = [
        h for h in page.readings("payee", read.texts) if h.place and not parties.owners(h.place) & {paying}
    ]
    payee = first if a_is_paid else second
    owners = parties.owners(account.place) if account and account.place else set()
    told = a_is_paid or seller or buyer or paid in owners or receivers == {"乙"}
    payee = payee and replace(payee, source="derived").doubt(*["guessed"] * (not told))
    number = find_number(page)
    term = next((d for hit in page.hits("term", loose=True) if len(d := _dates_from(page, hit.rest)) > 1), [])
    found.put(
        number=number,
        party_a=first,
        party_b=second,
        payee=next(iter(holders), None) or payee,
        date=next(iter(page.readings("date", read.dates, loose=True)), None) or unlabelled_date(page, number),
        start=page.best("start", read.dates, loose=True) or next(iter(term), None),
        end=page.best("end", read.dates, loose=True) or next(iter(term[1:]), None),
        payment_terms=_clause(page, "payment_terms"),
        account=account,
        bank=find_bank(page, account),
    )
    _contract_sum(page, found)
    yuan = Reading("CNY", source="derived") if re.search("[元圆]", read.plain) else None
    found.put(currency=find_currency(page, found.fields.get("total")) or yuan)
    return found


def _dates_from(page: Finder, place: Place) -> list[Reading]:
    places = [
        Place(place.row, place.start, len(place.row.text)),
        *map(page.whole, page.following(place.row, 1)),
    ]
    return [date for one in places for date in page.read.dates(one)]


def _clause(page: Finder, key: str) -> Reading | None:
    """A heading's words up to the next heading, which may take several rows."""
    for hit in page.hits(key, loose=True):
        if not hit.closed:
            continue
        first = next(page.read.texts(hit.rest), None)
        places = [first.place] if first and first.place else []
        text = hit.rest.text.strip() if places else ""
        for row in page.following(hit.row, 6):
            if text and ("\t" in row.text or re.search(r"。$|\D\.$", text) or STARTS.match(row.plain)):
                break
            places.append(page.whole(row))
            text += " " * (text[-1:].isalpha() and text[-1].isascii()) + row.text
        if places:
            return Reading(text.replace("\t", " "), places[0])
    return None


def _contract_sum(page: Finder, found: Findings) -> None:
    """The whole price, among instalments and penalties that may be written in capitals as well."""
    options: list[tuple[int, Reading | None, Reading | None]] = []
    for hit in page.hits("total", loose=True):
        rest = Place(hit.row, hit.after, min(hit.after + 120, len(hit.row.text)))
        if re.match(r" ?(?:的|\d+ ?%|of (?!\D{0,4}\d))", rest.plain):  # a share of the price
            continue
        stop = re.search(r"[。;]|其中", rest.plain)
        places = (
            [rest.part(0, stop.start())] if stop else [rest, *map(page.whole, page.following(hit.row, 1))]
        )
        words = next((one for place in places for one in page.read.capitals(place)), None)
        figures = [n for place in places for n in page.read.money(place)]
        figures = page.sums_at(hit)[-1:] if "\t" in rest.plain and page.sums_at(hit) else figures
        digits = next((n for n in figures if words and n.value == words.value), next(iter(figures), None))
        if digits or words:
            options.append((hit.keys["total"], digits, words))
    if not options:
        largest = max(totals.find_capitals(page), key=lambda one: one.value, default=None)
        found.put(total=largest and largest.doubt("guessed"))
        return
    rank, digits, words = min(options, key=lambda option: option[0])
    found.put(total=digits)
    check_capitals(found, "total", words if digits else None)
    found.put(total=found.fields.get("total") or words)
    total = found.fields["total"].value
    others = [one.value for _, *pair in options for one in pair if one]
    if any(value > total for value in others) or any(
        r == rank and d and d.value != total for r, d, _ in options
    ):
        found.doubt("rival", "total")
    sentence = place.row.plain if (place := found.fields["total"].place) else ""
    if says("changed_price", "\n".join([sentence, *(row.plain for row in page.rows[:2])])):
        found.doubt("rival", "total")
    if place:
        before, after = (_CLAUSE.split(part) for part in (sentence[: place.start], sentence[place.end :]))
        if says("unit_price", f"{before[-1][-40:]} {after[0][:24]}"):
            found.doubt("ambiguous", "total")
    if not words and any(one.value == total for one in totals.find_capitals(page)):
        found.check("capitals", True, "total")
    if (lines := sum_of(found.lines)) is not None and lines == total:
        found.check("lines", True, "total")
    check_lines(found, added_up=lines == total)

"""A customs declaration from its pages."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from kaopu.documents.fields.checks import Findings, check_lines, sum_of
from kaopu.documents.fields.finder import LOOSE, Finder, choose
from kaopu.documents.fields.particulars import (
    find_currency,
    item_readers,
)
from kaopu.documents.fields.parties import Parties
from kaopu.documents.fields.tables import read_lines
from kaopu.documents.fields.values import Reading
from kaopu.documents.sheet import Place


def read_declaration(page: Finder) -> Findings:
    found, read = Findings(), page.read
    readers = item_readers(page) | {
        "code": _commodity_codes,
        "currency": read.currencies,
        "origin": read.texts,
    }
    del readers["tax"]
    anchor = "code" if page.hits("line.code", loose=True) else "amount"
    found.lines = read_lines(page, readers, anchor, ("total", "other"))
    for line in found.lines:
        line.update({"origin": _country(line["origin"])} if "origin" in line else {})
    parties = Parties(page, ())
    names = {key: parties.name(key) for key in ("consignor", "consignee")}
    ours = "consignee" if "进口" in read.plain[:200] else "consignor"
    names[ours] = names[ours] or parties.name("trader")
    countries = (_below_code(page, key) for key in ("country", "route_country"))
    country = next((one for one in countries if one), None)
    lines = sum_of(found.lines)
    printed = choose([one for one in page.sums("total") if one.rank < LOOSE])
    currencies = [line["currency"] for line in found.lines if "currency" in line]
    found.put(
        **names,
        number=page.best("number", read.identifiers),
        date=page.best("date", read.dates),
        country=country and _country(country),
        contract_number=page.best("contract_number", read.identifiers),
        currency=choose(currencies) or find_currency(page, printed),
        total=printed,
    )
    if printed and lines is not None:
        found.check("lines", lines == printed.value, "total")
    elif lines is not None:  # nothing on the page can show that a line was missed
        place = next(line["amount"].place for line in found.lines if "amount" in line)
        found.put(total=Reading(lines, place, source="derived"))
    if len({one.value for one in currencies}) > 1:
        found.doubt("rival", "total")
    check_lines(found, added_up=bool(printed) and lines == found.amount("total"))
    return found


def _commodity_codes(place: Place) -> Iterator[Reading]:
    for match in re.finditer(r"\d{4}[\d.]{2,10}", place.plain):
        yield Reading(match[0], place.part(*match.span()))


def _below_code(page: Finder, key: str) -> Reading | None:
    """The form prints a code in brackets beside its label, and the name below."""
    for hit in page.hits(key):
        for place in (hit.rest, page.under(hit)):
            text = next(page.read.texts(place), None) if place else None
            if text and not re.fullmatch(r"[(（]?[A-Z\d]{3}[)）]?", text.value):
                return text
    return None


def _country(reading: Reading) -> Reading:
    return replace(
        reading, value=re.sub(r"\s*[(（][A-Z\d]{2,3}[)）]?\s*", "", reading.value) or reading.value
    )

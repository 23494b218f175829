"""What several kinds of document have: a number, a date, a bank and a currency."""

from __future__ import annotations

import re
from collections import Counter

from kaopu.documents.fields.finder import Finder, Reader
from kaopu.documents.fields.values import Reading
from kaopu.documents.sheet import Place


def item_readers(page: Finder) -> dict[str, Reader]:
    return {"description": page.read.texts} | dict.fromkeys(
        ("quantity", "price", "amount", "tax"), page.read.numbers
    )


def find_number(page: Finder) -> Reading | None:
    if number := page.best("number", page.read.identifiers, loose=True):
        return number
    for hit in page.hits("bare_number", loose=True):
        titled = re.search(
            r"invoice|rechnung|gutschrift|fa[ckt]+ur|note|avoir", hit.row.plain[: hit.place.end]
        )
        if hit.row.index < 25 and (hit.strong or titled):
            number = page.value(hit, page.read.identifiers, near=6)
            if number and number.place and not any(page.read.dates(number.place)):
                return number if titled or hit.row.index < 6 else number.doubt("guessed")
    return None


def unlabelled_date(page: Finder, number: Reading | None) -> Reading | None:
    """The one beside the number, as in "Nr. 4711 vom 05.03.2018"; else the first that no other label claims."""
    if number and number.place:
        beside = Place(
            number.place.row, number.place.end, min(number.place.end + 32, len(number.place.row.text))
        )
        if date := _unclaimed(page, beside):
            return date
    dates = (_unclaimed(page, page.whole(row)) for row in page.rows[:40])
    return next((date.doubt("guessed") for date in dates if date), None)


def _unclaimed(page: Finder, place: Place) -> Reading | None:
    claims = [hit for hit in page.in_row[place.row.index] if hit.keys.keys() & {"other", "due_date", "term"}]
    dates = page.read.dates(place)
    return next(
        (d for d in dates if d.place and not any(0 <= d.place.start - h.after < 8 for h in claims)), None
    )


def find_bank(page: Finder, account: Reading | None) -> Reading | None:
    """The bank named just before the account, or under the nearest label."""
    if not account or not (place := account.place):
        return None
    if named := re.search(
        r"[^\s:;,]{2,30}(?:银行|支行|分行|营业部|分理处|信用社)(?=[\s,]{0,2}$)",
        place.row.plain[max(place.start - 40, 0) : place.start],
    ):
        start = max(place.start - 40, 0)
        bank = Place(place.row, start + named.start(), start + named.end())
        return Reading(bank.text, bank)
    banks = [(b.place, b) for b in page.readings("bank", page.read.texts, loose=True) if b.place]
    near = [
        (abs(at.row.index - place.row.index) + abs(at.left - place.left) / place.row.height / 8, b)
        for at, b in banks
    ]
    distance, nearest = min(near, key=lambda pair: pair[0], default=(9, None))
    return nearest if distance < 4.5 else None


def find_currency(page: Finder, total: Reading | None) -> Reading | None:
    """By its label; else beside the total; else the one most used. A code outranks a sign that many share."""
    if labelled := page.best("currency", page.read.currencies):
        return labelled
    beside = list(page.read.currencies(page.whole(total.place.row))) if total and total.place else []
    everywhere = [one for row in page.rows[:400] for one in page.read.currencies(page.whole(row))]
    if named := [one for one in beside if not one.rank]:
        rivals = everywhere if total and "rival" in total.doubts else named
        return named[0].doubt(*("rival",) * (len({one.value for one in rivals}) > 1))
    named = [one for one in everywhere if not one.rank]
    if beside:
        sign = beside[0].place.plain if beside[0].place else ""
        family = (
            "USD AUD CAD HKD MXN NZD SGD TWD"
            if beside[0].value == "USD"
            else "CNY JPY"
            if sign == "¥"
            else "CNY TWD HKD"
        )
        named = [one for one in named if one.value in family] or beside[:1]
    counts = Counter(one.value for one in named or everywhere)
    best = max(named or everywhere, key=lambda one: counts[one.value], default=None)
    return best.doubt("rival") if best and len(counts) > 1 else best

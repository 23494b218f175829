"""What is left to pay. A total that adds up is still not the amount due, if the page says more about money."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from kaopu.documents.fields.checks import Findings, sum_of
from kaopu.documents.fields.finder import Finder
from kaopu.documents.fields.labels import says
from kaopu.documents.fields.values import Reading, has_cents
from kaopu.documents.sheet import Place

_BLOCK = 8  # rows under the total that can belong to it
_SENTENCE = re.compile(r"(?:[^\t;。.]|\.(?! \D))+[;。]?")
_PROSE = re.compile(r"[^\W\d] [^\W\d]{1,30} [^\W\d]|[\u3400-\u9fff]{3}")


def read_deductions(page: Finder, found: Findings) -> list[Reading]:
    """Figures under the total, whatever their labels, that lead from it to what is left. Gives those it used."""
    total, due = found.fields.get("total"), found.fields.get("due")
    if not total or not total.place or (due and total.value - (found.amount("paid") or 0) == due.value):
        return []
    figures = [one for one in _block(page, total.place) if one.value]
    for count, left in enumerate(figures):
        taken = sum(abs(one.value) for one in figures[:count])
        if 0 < taken < total.value and left.value == total.value - taken == (due or left).value:
            paid = Reading(taken, figures[0].place, source="derived" if count > 1 else "")
            found.put(paid=paid, due=due or left.doubt("guessed"))
            return figures[: count + 1]
    return []


def _block(page: Finder, total: Place) -> list[Reading]:
    """The sums that end the rows under the total, and look like it."""
    row, figures = total.row, []
    cents = bool(re.search(r"[.,]\d\d$", total.text))
    for other in page.rows[row.index + 1 : row.index + 1 + _BLOCK]:
        last = page.last_sum(other) if other.index not in page.tables else None
        if last and last.place and (other.text.count("\t") < 2 or re.search(r"[^\W\d]", other.text)):
            aligned = abs(last.place.right - total.right) < 4 * row.height
            close = not cents or other.index - row.index < 3
            if has_cents(last) or (aligned and close and not re.search(r"page|seite|页|\d{10}", other.plain)):
                figures.append(last)
    return figures


def doubt_the_unread(page: Finder, found: Findings, known: Sequence[Reading]) -> None:
    """Sums that agree can still be the wrong ones, if the figure that matters has a label that is not known."""
    total = found.fields.get("total")
    if not total or not total.place:
        return
    figures = [*known, *(line[name] for line in found.lines for name in ("price", "amount") if name in line)]
    own = [found.amount(name) for name in ("total", "net", "tax", "paid", "due")]
    explained = {abs(value or 0) for value in (*own, sum_of(found.lines), *(one.value for one in known))}
    for last in _block(page, total.place):
        cancels = last.value and last.value == -total.value and "paid" not in found.fields
        if cancels or abs(last.value) not in {0, *explained}:
            found.put(unexplained=last)
            found.doubt("unexplained", *["total"] * (abs(last.value) > abs(total.value) and total.rank > 0))
    for key in ("total", "due"):  # a label whose figure was not read
        blank = [hit for hit in page.hits(key) if hit.closed and "due_date" not in hit.keys]
        if blank and not page.sums(key) and not any(page.read.capitals(page.whole(blank[0].row))):
            found.put(unexplained=total)
            found.doubt("unexplained", *["total"] * (key == "total"))
    if _spoken_of(page, found, {0, *explained, *(abs(one.value) for one in figures)}):
        found.put(unexplained=total)


def _spoken_of(page: Finder, found: Findings, explained: set[Decimal | int]) -> bool:
    """Whether a sentence names another sum, a deposit, or a way to pay other than all of it by transfer."""
    unpaid = "paid" not in found.fields
    deposits = {hit.row for hit in page.hits("paid", loose=True) if unpaid}
    for row in page.rows:
        if row in deposits and any(one.value for one in page.read.money(page.whole(row))):
            return True
        if row.index not in page.tables and re.search(r"\d", row.plain):
            for match in _SENTENCE.finditer(row.plain):
                if _PROSE.search(match[0]) and not says("small_print", match[0]):
                    sums = page.read.money(Place(row, *match.span()))
                    if any(abs(one.value) not in explained for one in sums):
                        return True
    return unpaid and "due" not in found.fields and says("not_the_total", page.read.plain)


def settle_due(found: Findings, rounding: Decimal = Decimal(0)) -> None:
    """The amount due is as sure as the total it follows from."""
    total, paid = found.fields.get("total"), found.amount("paid")
    if not total:
        return
    if "due" in found.fields and (not total.place or found.fields["due"].place != total.place):
        agrees = total.value - (paid or 0) + rounding == found.amount("due")
        if not agrees or total.confirmed:
            found.check("due", agrees, "due", "paid")
        if not agrees and not paid and abs(found.fields["due"].value) > abs(total.value):
            found.doubt("due", "total")
    elif paid:
        found.put(due=Reading(total.value - paid, total.place, source="derived"))
    else:
        found.put(due=total if "due" in found.fields else replace(total, source="derived"))
    if "unexplained" in found.fields:
        found.doubt("unexplained", "due")
    for doubt in total.doubts:
        found.doubt(doubt, "due")

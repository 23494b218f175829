"""Values by label and layout: to the right of a label, or else under it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from kaopu.documents.fields.labels import QUALIFIER, Hit, Vocabulary
from kaopu.documents.fields.values import Conventions, Reading, has_cents
from kaopu.documents.sheet import Place, Row

Reader = Callable[[Place], Iterator[Reading]]

# What is added to a label's rank when its value is under it, or when the label is part of other words.
BELOW, LOOSE = 200, 1000
_MOST_HITS = 2000

_FILLER = re.compile(
    r"\([^()]{0,40}\)|[\d.,]+ ?%|[^\w]|_|\b(?:[a-z]{1,3}|euros?|dollars?|amount|shall|incl|from|auf)\b|[\d.,]+"
    r"|人民币|[大小]写|[为是共计即合含税总金额美欧日港元圆整正负数]|[零壹贰叁肆伍陆柒捌玖拾佰仟万亿角分]"
)
_ONLY_A_SUM = re.compile(
    r"[^\w]{0,4}(?:[a-z]{1,3}[^\w]{0,3})?\d[\d., '\u00a0]*[^\w]{0,3}(?:[a-z]{1,4}\.?|万?元|円)?\)?"
)


class Finder:
    """One document, with its labels found."""

    def __init__(self, rows: Sequence[Row], vocabulary: Vocabulary) -> None:
        self.rows = rows
        self.read = Conventions(rows)
        self.in_row = [vocabulary.hits(row) for row in rows]
        self.tables: set[int] = set()  # the rows of line items, where no label counts
        self._by_key: dict[str, list[Hit]] = {}
        for hits in self.in_row:
            for hit in hits:
                for key in hit.keys:
                    self._by_key.setdefault(key, []).append(hit)

    def hits(self, key: str, *, loose: bool = False) -> list[Hit]:
        found = [
            h for h in self._by_key.get(key, ()) if (loose or h.strong) and h.row.index not in self.tables
        ]
        half = _MOST_HITS // 2
        return found if len(found) <= _MOST_HITS else found[:half] + found[-half:]

    def whole(self, row: Row) -> Place:
        return Place(row, 0, len(row.text))

    def following(self, row: Row, count: int) -> list[Row]:
        """The next rows of the same page."""
        rows = self.rows[row.index + 1 : row.index + 1 + count]
        return [other for other in rows if other.sheet is row.sheet and not other.sideways]

    def label_at(self, cell: Place) -> Hit | None:
        """The label that a cell starts with, if the cell is that label and not words that happen to match."""
        hits = self.in_row[cell.row.index]
        return next((h for h in hits if cell.start <= h.place.start <= cell.start + 1 and h.closed), None)

    def under(self, hit: Hit) -> Place | None:
        """The nearest cell below a label, unless that is a label too."""
        left, right, height = hit.place.left, hit.place.right, hit.row.height
        for row in self.following(hit.row, 4):
            if row.top - hit.row.bottom > 2.6 * height:
                break
            cells = [cell for cell in row.cells() if cell.left < right and cell.right > left - height / 2]
            if cells:
                cell = min(cells, key=lambda cell: min(abs(cell.left - left), abs(cell.right - right)))
                return None if self.label_at(cell) else cell
        return None

    def value(self, hit: Hit, reader: Reader, *, near: int = 12) -> Reading | None:
        """What a label stands for. A value that starts over `near` letters after it belongs to other words."""
        rest = hit.rest
        right = next(reader(rest), None)
        if right and right.place:
            between = hit.row.plain[rest.start : right.place.start]
            if len(between.strip()) > near or between.strip("\t :").count("\t"):
                right = None
        cell = self.under(hit) if hit.closed and hit.strong else None
        below = next(reader(cell), None) if cell else None
        # A label that heads a column may have another column's text far to its right.
        far = right and right.place and right.place.left - hit.place.right > 12 * hit.row.height
        if below and (not right or (far and reader == self.read.texts)):
            return replace(below, rank=BELOW)
        return right

    def readings(self, key: str, reader: Reader, *, loose: bool = False) -> list[Reading]:
        """Every value under the key's labels, the best first."""
        found = []
        for hit in self.hits(key, loose=loose):
            if reader == self.read.texts and not hit.closed:
                continue
            if reading := self.value(hit, reader):
                found.append(replace(reading, rank=hit.keys[key] + (0 if hit.strong else LOOSE)))
        return sorted(found, key=lambda reading: reading.rank)

    def best(self, key: str, reader: Reader, *, loose: bool = False) -> Reading | None:
        return choose(self.readings(key, reader, loose=loose))

    def sums(self, key: str, *, loose: bool = False) -> list[Reading]:
        """The sum that each of the key's labels stands for, in the order of the page."""
        return [
            replace(reading, rank=reading.rank + hit.keys[key])
            for hit in self.hits(key, loose=loose)
            for reading in self.sums_at(hit)[-1:]
        ]

    def sums_at(self, hit: Hit) -> list[Reading]:
        """The figures in cells of their own after a label; else the first in its words; else the one below."""
        rest = hit.rest
        dates = [date.place for date in self.read.dates(rest) if date.place]
        numbers = [
            n
            for n in self.read.numbers(rest)
            if n.place and abs(n.value) < 10**13 and not any(d.start <= n.place.start < d.end for d in dates)
        ]
        cells = [cell for cell in hit.row.cells(rest.start, rest.end) if _ONLY_A_SUM.fullmatch(cell.plain)]
        found = [n for n in numbers if n.place and any(c.start <= n.place.start < c.end for c in cells)]
        found = found or [n for n in numbers if has_cents(n)][:1] or numbers[:1]
        if found and found[0].place:
            after = max((d.end for d in dates if d.end <= found[0].place.start), default=rest.start)
            words = _FILLER.sub("", hit.row.plain[after : found[0].place.start])
            # "Net 30" and "VAT 123456789", in a document whose sums have cents.
            bare = self.read.mark and re.fullmatch(r" ?\d+", rest.plain.split("\t")[0]) and len(numbers) == 1
            loose = (
                words
                or not hit.strong
                or (bare and not hit.colon)
                or re.fullmatch(r"\d{9,}", found[0].place.text)
            )
            return [replace(n, rank=LOOSE if loose else 0) for n in found]
        if hit.strong and hit.until == len(hit.row.text) and (beside := self._half_a_row_off(hit)):
            return [replace(n, rank=0 if hit.closed else LOOSE) for n in self.read.numbers(beside)]
        closed = hit.closed or QUALIFIER.match(rest.plain)
        cell = self.under(hit) if closed and hit.strong else None
        if cell and _ONLY_A_SUM.fullmatch(cell.plain) and not self._is_labelled(cell):
            return [replace(n, rank=BELOW) for n in self.read.numbers(cell)]
        return []

    def _half_a_row_off(self, hit: Hit) -> Place | None:
        """A sum to the right that has a row to itself, as when it or its label is wrapped."""
        row = hit.row
        for other in self.rows[max(row.index - 1, 0) : row.index + 2]:
            overlaps = other.sheet is row.sheet and other.top < row.bottom and row.top < other.bottom
            if overlaps and other.x(0) > hit.place.right and _ONLY_A_SUM.fullmatch(other.plain):
                return self.whole(other)
        return None

    def _is_labelled(self, cell: Place) -> bool:
        return any(h.colon and h.after <= cell.start <= h.after + 1 for h in self.in_row[cell.row.index])

    def last_sum(self, row: Row) -> Reading | None:
        """The sum that ends a row, as in a block of totals."""
        cell = row.cells()[-1]
        tail = cell.part(cell.plain.rfind(":") + 1)
        return next(self.read.numbers(tail), None) if _ONLY_A_SUM.fullmatch(tail.plain) else None

    def heading(self, place: Place, keys: Collection[str], ends: Collection[str] = ()) -> Hit | None:
        """The label among `keys` whose part of the page holds a place: beside it, or above it in its column."""
        row, left = place.row, place.left

        def among(other: Row) -> list[Hit]:
            return [hit for hit in self.in_row[other.index] if any(key in hit.keys for key in keys)]

        if before := [h for h in among(row) if h.place.end <= place.start and (h.strong or not h.brief)]:
            hit = before[-1]
            between = row.plain[hit.after : place.start]
            elsewhere = hit.colon and between.strip() and between.count("\t") == 1  # in the next column
            if (hit.strong or len(between) < 60) and not elsewhere:
                return hit
        beside = [
            hit
            for other in self.rows[max(row.index - 8, 0) : row.index + 9]
            if other.sideways and other.sheet is row.sheet
            if other.top - 1.6 * row.height < (row.top + row.bottom) / 2 < other.bottom + 1.6 * row.height
            for hit in among(other)
            if 0 < left - hit.place.left < 16 * row.height
        ]
        if beside:
            return max(beside, key=lambda hit: hit.place.left)
        for other in reversed(self.rows[max(row.index - 10, 0) : row.index]):
            if other.sheet is not row.sheet or other.index in self.tables:
                break
            if other.sideways:
                continue
            # A Chinese sentence names whose account follows; an English one uses "to" and "from" freely.
            above = [
                hit for hit in among(other) if (hit.strong and hit.closed) or not hit.place.text.isascii()
            ]
            reach = 6 * row.height
            centred = (
                len(above) > 1 and all(h.strong for h in above) and row.x(0) < above[0].place.left - reach
            )
            if centred:  # a column's text starts to the left of its heading
                return next((hit for hit in above if left < hit.place.right), above[-1])
            if above := [h for h in above if not h.strong or h.place.left < left + reach]:
                hit = above[-1]
                if not hit.strong or left - hit.place.left < 24 * row.height:
                    return hit
            if any(hit.strong and key in hit.keys for hit in self.in_row[other.index] for key in ends):
                break
        return None


def choose(readings: Sequence[Reading]) -> Reading | None:
    """The best, doubted if one that is as good says otherwise."""
    if not readings:
        return None
    best = min(readings, key=lambda reading: reading.rank)
    rivals = any(other.rank == best.rank and other.value != best.value for other in readings)
    return best.doubt("rival") if rivals else best

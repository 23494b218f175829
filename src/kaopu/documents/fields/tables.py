"""Line items: a row of column headings, and the records under it."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from kaopu.documents.fields.finder import Finder, Reader
from kaopu.documents.fields.values import Reading
from kaopu.documents.sheet import Place, Row

Line = dict[str, Reading]

_FIGURE = re.compile(r"[^a-z]{0,2}\d[\d.,%]*[^\w]?")
_WORDS = re.compile(r"[^\W\d]{4}")
_CARRIED = re.compile(r"carried|brought forward|ubertrag|a reporter|page \d|seite \d|第 ?\d+ ?页")


@dataclass(slots=True)
class _Column:
    names: list[str]  # several where values are stacked: 单价/总价/币制
    left: float
    right: float


def read_lines(page: Finder, readers: Mapping[str, Reader], anchor: str, ends: Collection[str]) -> list[Line]:
    """Each record starts at a row with a value in the `anchor` column. A label among `ends` closes the table."""
    lines: list[Line] = []
    columns: list[_Column] = []
    records: list[list[Row]] = []
    held: set[str] = set()  # the figures that the last record has
    last: Row | None = None
    spare: Row | None = None  # the last row, if it has no figures

    def close() -> None:
        lines.extend(line for rows in records if (line := _record(page, rows, columns, readers)))
        records.clear()

    for row in page.rows:
        if row.sideways:
            continue
        if headings := _headings(page, row, readers, anchor):
            close()
            columns, last = headings, row
            page.tables.add(row.index)
        elif columns and last:
            cells = _cells(row, columns)
            starts = any(
                next(readers[anchor](cell), None) and (anchor != "amount" or not _WORDS.search(cell.plain))
                for cell in cells.get(anchor, ())
            )
            far = row.sheet is not last.sheet or row.top - last.bottom > 5 * last.height
            if _closes(page, row, cells, ends, starts) or (far and not (starts and len(cells) > 2)):
                close()
                columns = []
                continue
            # A tall row of the table may have its amount a little above or below its quantity and price.
            figures = {name for name in ("quantity", "price") if _has_figure(cells, name)}
            figures |= {anchor} if starts else set()
            opens = starts or (anchor == "amount" and len(figures) == 2)
            if opens and not _CARRIED.search(row.plain) and (figures & held or not records):
                # In a row centred on a description of two lines, the first of them is higher than the figures.
                early = last.bottom > row.top and last.sheet is row.sheet and last is spare
                if early and records and records[-1][-1] is last:
                    records[-1].pop()
                records.append([last, row] if early else [row])
                held = figures
            elif records and len(records[-1]) < 12:
                records[-1].append(row)
                held |= figures if opens else set()
            if starts or not any(hit.colon and "tax" not in hit.keys for hit in page.in_row[row.index]):
                page.tables.add(row.index)
            last, spare = row, None if opens else row
    close()
    return lines


def _headings(page: Finder, row: Row, readers: Mapping[str, Reader], anchor: str) -> list[_Column]:
    hits = [hit for hit in page.in_row[row.index] if any(key.startswith("line.") for key in hit.keys)]
    if not 2 <= len(hits) <= 24 or re.search(r"\d[.,]\d\d|\d{3}|:", row.plain):
        return []
    columns: list[_Column] = []
    end, taken = -1, set()
    for hit in hits:
        names = [key[5:] for key in hit.keys if key[5:] in readers and key.startswith("line.")]
        name = next((name for name in names if name not in taken), "")
        taken.add(name)
        if columns and row.plain[end : hit.place.start].strip() == "/":
            columns[-1].names.append(name)
            columns[-1].right = hit.place.right
        else:
            columns.append(_Column([name], hit.place.left, hit.place.right))
        end = hit.place.end
    known = taken & readers.keys()
    if (
        anchor not in known
        or len(known) < 2
        or not (len(known) > 2 or "description" in known or len(readers) < 3)
    ):
        return []
    for cell in row.cells():
        inside = [column for column in columns if column.left < cell.right and cell.left < column.right]
        if not inside:
            columns.append(_Column([""], cell.left, cell.right))
        elif len(inside) == 1:
            inside[0].left, inside[0].right = min(inside[0].left, cell.left), max(inside[0].right, cell.right)
    return sorted(columns, key=lambda column: column.left)


def _cells(row: Row, columns: list[_Column]) -> dict[str, list[Place]]:
    """A row's cells by column. Figures that OCR ran together are parted again."""
    found: dict[str, list[Place]] = {}

    def column_of(place: Place) -> _Column:
        left, right = place.left, place.right
        return max(columns, key=lambda column: min(right, column.right) - max(left, column.left))

    words = [Place(row, *word.span()) for word in re.finditer(r"\S+", row.text)]
    count = len(columns) - 1
    if (
        "\t" not in row.text
        and len(words) > count > 1
        and all(_FIGURE.fullmatch(w.plain) for w in words[-count:])
    ):
        # Pasted text has lost its columns, but not their order.
        parts = [Place(row, 0, words[-count - 1].end), *words[-count:]]
        return {column.names[0]: [part] for column, part in zip(columns, parts, strict=True)}
    for cell in row.cells():
        parts = [cell]
        if sum(column.left < cell.right and cell.left < column.right for column in columns) > 1:
            words = [cell.part(*word.span()) for word in re.finditer(r"\S+", cell.text)]
            parts = words[:1]
            for word in words[1:]:
                figure = any(_FIGURE.fullmatch(one.plain) for one in (word, parts[-1]))
                if figure and column_of(word) is not column_of(parts[-1]):
                    parts.append(word)
                else:
                    parts[-1] = Place(row, parts[-1].start, word.end)
        for part in parts:
            column = column_of(part)
            # Text starts at its column's left edge, which can be far from a centred heading.
            if re.search(r"[^\W\d]{3}", part.plain) and "description" not in found:
                wanted = next((one for one in columns if "description" in one.names), column)
                column = wanted if part.left < wanted.right and part.right > wanted.left else column
            stacked = [part.part(*one.span()) for one in re.finditer("[^/]+", part.text)]
            for name in column.names:
                found.setdefault(name, []).extend(stacked if len(column.names) > 1 else [part])
    return found


def _closes(
    page: Finder, row: Row, cells: dict[str, list[Place]], ends: Collection[str], starts: bool
) -> bool:
    """A row of totals has no quantity and price, which tells it from an item named "Total care plan"."""
    if _has_figure(cells, "quantity") and _has_figure(cells, "price"):
        return False
    for hit in page.in_row[row.index]:
        if hit.strong and any(key in hit.keys for key in ends):
            plain = hit.closed or not _WORDS.search(hit.rest.plain.split("\t")[0])
            if (plain or starts) and ("tax" not in hit.keys or page.sums_at(hit)):
                return True
    return False


def _has_figure(cells: dict[str, list[Place]], name: str) -> bool:
    return any(re.match(r"\D{0,4}\d[^%]*$", cell.plain) for cell in cells.get(name, ()))


def _record(page: Finder, rows: list[Row], columns: list[_Column], readers: Mapping[str, Reader]) -> Line:
    cells = [_cells(row, columns) for row in rows]
    line: Line = {}
    for column in columns:
        used: dict[Reader, int] = {}
        for name in column.names:
            if name in readers:
                reader = readers[name]
                found = [r for row in cells for cell in row.get(name, ()) for r in reader(cell)]
                at = used[reader] = used.get(reader, -1) + 1
                if at < len(found):
                    line[name] = replace(found[at], rank=0)
    return line

"""Fields of the user's own schema, by their labels."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from kaopu.documents.fields.checks import Findings, check_capitals, check_lines, sum_of
from kaopu.documents.fields.finder import LOOSE, Finder, choose
from kaopu.documents.fields.labels import labels_of, squeeze
from kaopu.documents.fields.slots import Slot, Slots
from kaopu.documents.fields.tables import read_lines
from kaopu.documents.fields.values import Reading

_OWN = "own."


def own_labels(kind: str, fields: Sequence[Slot], columns: Sequence[Slot]) -> dict[str, list[str]]:
    """A field that has a known label, as `invoice_number` has, takes that label's translations too."""
    known = labels_of(kind)

    def widened(slot: Slot, *, column: bool) -> list[str]:
        mine = {squeeze(label) for label in slot.labels}
        groups = [
            words
            for key, words in known.items()
            if key.startswith("line.") == column
            and not key.endswith(("other", "bystander", "bare_number", "charge"))
            if mine & {squeeze(word) for word in words}
        ]
        return [*slot.labels, *(word for words in groups[:1] for word in words)]

    labels = {key: words for key, words in known.items() if not (columns and key.startswith("line."))}
    labels |= {_OWN + slot.name: widened(slot, column=False) for slot in fields}
    return labels | {f"line.{slot.name}": widened(slot, column=True) for slot in columns}


def read_own(page: Finder, fields: Sequence[Slot], found: Findings) -> None:
    for slot in fields:
        key = _OWN + slot.name
        if slot.kind == "sum":
            reading = choose(page.sums(key, loose=True))
            found.put(**{slot.name: reading and reading.doubt(*("guessed",) * (reading.rank >= LOOSE))})
            rows = (page.whole(hit.row) for hit in page.hits(key, loose=True))
            check_capitals(found, slot.name, next((c for row in rows for c in page.read.capitals(row)), None))
        else:
            found.put(**{slot.name: page.best(key, slot.reader(page.read), loose=slot.kind != "text")})


def read_custom(page: Finder, slots: Slots) -> Findings:
    found = Findings()
    sums: Collection[Slot] = [slot for slot in slots.fields if slot.kind == "sum"]
    figures = [slot.name for slot in slots.columns if slot.kind in ("sum", "number")]
    if slots.columns:
        readers = {slot.name: slot.reader(page.read) for slot in slots.columns}
        ends = ["total", "sum", "net", *(_OWN + slot.name for slot in sums)]
        found.lines = read_lines(page, readers, (figures or list(readers))[-1], ends)
    read_own(page, slots.fields, found)
    check_lines(found, added_up=False)
    for column in (slot.name for slot in slots.columns if slot.kind == "sum"):
        added = sum_of(found.lines, column)
        for slot in sums:
            if added and added == found.amount(slot.name):
                found.check("lines", True, slot.name)
                for line in found.lines:
                    line.update({column: _confirmed(line[column])} if column in line else {})
    return found


def _confirmed(reading: Reading) -> Reading:
    return replace(reading, confirmed=True)

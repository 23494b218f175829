"""A file into checked fields: the best source it has, then labels, then a model, then the checks."""

from __future__ import annotations

import asyncio
import datetime as dt
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ValidationError

from kaopu.core.messages import ChatModel
from kaopu.documents.content import Limits, Unreadable
from kaopu.documents.fields import by_model, checks, contracts, custom, declarations, invoices, kinds
from kaopu.documents.fields.checks import Findings
from kaopu.documents.fields.embedded import compare_with_page, read_embedded
from kaopu.documents.fields.finder import Finder
from kaopu.documents.fields.labels import Vocabulary
from kaopu.documents.fields.result import Extraction, Field
from kaopu.documents.fields.schemas import Contract, Declaration, Invoice
from kaopu.documents.fields.slots import Slot, slots_of
from kaopu.documents.fields.values import Reading
from kaopu.documents.layout import arrange, reflow
from kaopu.documents.ocr import Ocr, default_ocr
from kaopu.documents.read import load
from kaopu.documents.sources import LIMITS, open_file

SCHEMAS: dict[str, type[BaseModel]] = {"invoice": Invoice, "contract": Contract, "declaration": Declaration}
_READERS: dict[str, Callable[[Finder], Findings]] = {
    "invoice": invoices.read_invoice,
    "contract": contracts.read_contract,
    "declaration": declarations.read_declaration,
}
# Of the known schemas, whose fields are all optional.
_NEEDED = ("number", "date", "total", "due", "currency")
_FAINT = 0.9
_DOUBTED_BY = {
    "credit_note": ("due",),
    "marked_paid": ("due",),
    "not_a_bill": ("due",),
    "unknown_kind": ("due", "total"),
    "several_documents": ("due", "total"),
}


async def extract(
    file: bytes | str | os.PathLike[str],
    schema: type[BaseModel] | None = None,
    *,
    name: str = "",
    ocr: Ocr | None = None,
    model: ChatModel | None = None,
    limits: Limits = LIMITS,
    embedded: bool = True,
) -> Extraction[Any]:
    """The fields of a file, given by its path or its bytes. The work is done in a thread.

    Without a `schema`, the kind of document is detected. `model` is asked only for fields that are still
    missing. `embedded=False` reads the pages even where the file also holds its data. Raises `Unreadable`.
    """
    name = name or ("" if isinstance(file, bytes) else os.fspath(file))
    try:
        job = await asyncio.to_thread(_Job, file, name, schema, ocr or default_ocr(), limits, embedded)
    except Unreadable as error:
        raise Unreadable(error.cause, error.reason, name) from error.__cause__
    missing = [slot for slot in job.slots.fields if slot.name not in job.found.fields]
    proposed: Mapping[str, Any] | None = {}
    if model and missing and not job.from_data:
        proposed = await by_model.ask(model, job.page.read.text, missing)
    return await asyncio.to_thread(job.finish, missing, proposed)


@lru_cache(maxsize=64)
def _vocabulary(kind: str, schema: type[BaseModel]) -> tuple[Vocabulary, list[Slot]]:
    """The labels to look for, and the fields that the kind's own reader does not know."""
    slots, known = slots_of(schema), SCHEMAS[kind].model_fields if kind in SCHEMAS else {}
    own = [slot for slot in slots.fields if slot.name not in known]
    return Vocabulary(custom.own_labels(kind or "invoice", own, () if known else slots.columns)), own


class _Job:
    def __init__(
        self,
        file: bytes | str | os.PathLike[str],
        name: str,
        schema: type[BaseModel] | None,
        ocr: Ocr,
        limits: Limits,
        embedded: bool,
    ) -> None:
        if schema is not None:
            slots_of(schema)  # a mistake in the schema shows before any slow work
        opened = open_file(file if isinstance(file, bytes) else load(file, limits), name, limits)
        data = (
            read_embedded(opened.data) if embedded and (not schema or issubclass(schema, Invoice)) else None
        )
        if not data:
            opened.scan(ocr)
        self.sheets, self.from_data = opened.sheets, bool(data)
        rows = arrange(self.sheets)
        if not rows and not data:
            if opened.data and not self.sheets:
                raise Unreadable(
                    "unknown", "it is XML, but not an invoice in a known format (数电票, CII or UBL)."
                )
            raise Unreadable(
                "empty", "no text was found in it. If it is a photo, take it closer and in focus."
            )
        self.kind = "invoice" if data else kinds.detect(rows) if not schema else schema.__name__
        self.schema = schema or SCHEMAS.get(self.kind, Invoice)
        family = next((kind for kind, known in SCHEMAS.items() if issubclass(self.schema, known)), "")
        self.kind = family if schema and family else self.kind
        self.slots, self.known = slots_of(self.schema), bool(family)
        vocabulary, own = _vocabulary(family, self.schema)
        self.page = Finder(reflow(rows) if family == "contract" else rows, vocabulary)
        self.found = _READERS[family](self.page) if family else custom.read_custom(self.page, self.slots)
        if data:
            if rows:
                compare_with_page(data, self.found, self.page)
            self.found = data
        if family:
            custom.read_own(self.page, own, self.found)

    def finish(self, missing: Sequence[Slot], proposed: Mapping[str, Any] | None) -> Extraction[Any]:
        found, kind = self.found, self.kind
        if proposed is None:
            found.warnings.append("model_failed")
        for slot in missing if proposed else ():
            found.put(**{slot.name: by_model.ground(self.page, slot, proposed and proposed.get(slot.name))})
        for slot in self.slots.fields:
            if slot.kind in ("account", "tax_id"):
                (checks.check_account if slot.kind == "account" else checks.check_tax_id)(found, slot.name)
        if self.known:
            order = ("start", "end") if kind == "contract" else ("date", "due_date")
            checks.check_dates(found, dt.datetime.now(dt.UTC).date(), *order)
        if kind in ("invoice", "unknown"):
            kind = _conclude(found, kind)
        needed = _NEEDED if self.known else ()
        return Extraction(
            kind,
            self.schema,
            {
                s.name: _field(s, found.fields.get(s.name), s.required or s.name in needed)
                for s in self.slots.fields
            },
            [
                {s.name: _field(s, line.get(s.name), s.required) for s in self.slots.columns}
                for line in found.lines
            ],
            found.checks,
            found.warnings,
            self.sheets,
            self.slots.lines_name,
        )


def _conclude(found: Findings, kind: str) -> str:
    """Who is paid, and whether there is anything to pay."""
    if "payee" not in found.fields and "seller" in found.fields:
        found.put(payee=replace(found.fields["seller"], source="derived"))
    if kind == "unknown":
        found.warnings.append("unknown_kind")
    elif (found.amount("total") or 0) < 0 and "credit_note" not in found.warnings:
        found.warnings.append("credit_note")
    for warning in found.warnings:
        found.doubt(warning, *_DOUBTED_BY.get(warning, ()))
    if "credit_note" in found.warnings:
        return "credit_note"
    if (due := found.amount("due")) is not None and due <= 0:
        found.warnings.append("nothing_due")
    return kind


def _field(slot: Slot, reading: Reading | None, needed: bool) -> Field:
    if not reading:
        return Field(doubts=("missing",) * needed)
    place, doubts = reading.place, list(reading.doubts)
    source = reading.source or (place.row.sheet.source if place else "derived")
    confidence = place.confidence if place and source != "embedded" else 1.0
    if not reading.confirmed and not doubts:
        if slot.kind in ("sum", "account"):
            doubts.append("unconfirmed")
        elif confidence < _FAINT:
            doubts.append("faint")
    try:
        value = slot.adapter.validate_python(reading.value)
    except ValidationError:
        value = None
        doubts.append("invalid")
    confidence = min(confidence, 0.5) if doubts else max(confidence, 0.99 * reading.confirmed)
    page, box = (place.row.sheet.number, place.box) if place else (None, None)
    return Field(value, round(confidence, 3), page, box, source, tuple(doubts))

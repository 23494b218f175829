"""What extraction gives: values, their places, and the reasons to doubt them."""

from __future__ import annotations

import csv
import datetime as dt
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from kaopu.core.phrases import Language, Phrases
from kaopu.documents.sheet import Box, Sheet

Schema = TypeVar("Schema", bound=BaseModel)

_PHRASES = Phrases("kaopu.documents")


def explain(code: str, language: Language = "en") -> str:
    """A doubt or a warning in words."""
    return _PHRASES(code, language)


@dataclass(frozen=True, slots=True)
class Field:
    """One value. `box` is left, top, right and bottom, as shares of the page's width and height.

    `source` is "embedded", "text", "ocr", "model", or "derived" from other fields. `doubts` holds the codes
    that `explain` words. `confidence` orders fields for a reviewer; it is not a probability, and guards nothing.
    """

    value: Any = None
    confidence: float = 0.0
    page: int | None = None
    box: Box | None = None
    source: str | None = None
    doubts: tuple[str, ...] = ()

    @property
    def needs_review(self) -> bool:
        return bool(self.doubts)

    def to_json(self) -> dict[str, Any]:
        return {
            "value": _plain(self.value),
            "confidence": self.confidence,
            "page": self.page,
            "box": list(self.box) if self.box else None,
            "needs_review": self.needs_review,
            "source": self.source,
            "doubts": list(self.doubts),
        }


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    passed: bool
    fields: tuple[str, ...]


@dataclass(frozen=True)
class Extraction(Generic[Schema]):
    """A document's fields. Every field of the schema is there, with the value None if it was not found.

    `kind` is "invoice", "credit_note", "contract", "declaration", "unknown", or your own schema's name.
    """

    kind: str
    schema: type[Schema]
    fields: Mapping[str, Field]
    lines: Sequence[Mapping[str, Field]] = ()
    checks: Sequence[Check] = ()
    warnings: Sequence[str] = ()
    sheets: Sequence[Sheet] = field(default=(), repr=False)
    lines_name: str | None = field(default=None, repr=False)

    @property
    def needs_review(self) -> bool:
        """Whether there is a warning, or a doubt about any field but the line items."""
        return bool(self.warnings) or any(one.needs_review for one in self.fields.values())

    def to_model(self) -> Schema:
        """The values alone, doubtful ones too. Raises pydantic's `ValidationError` if a required one is missing."""
        values: dict[str, Any] = {}
        for name, value in _values(self.fields).items():
            *path, last = name.split(".")
            nested = values
            for step in path:
                nested = nested.setdefault(step, {})
            nested[last] = value
        if self.lines_name:
            values[self.lines_name] = [_values(line) for line in self.lines]
        return self.schema.model_validate(values, by_name=True)

    def to_json(self) -> dict[str, Any]:
        """Sums are decimal strings and dates are ISO 8601."""
        return {
            "kind": self.kind,
            "needs_review": self.needs_review,
            "fields": {name: one.to_json() for name, one in self.fields.items()},
            "lines": [{name: one.to_json() for name, one in line.items()} for line in self.lines],
            "checks": [{"name": c.name, "passed": c.passed, "fields": list(c.fields)} for c in self.checks],
            "warnings": list(self.warnings),
        }


def to_csv(results: Iterable[tuple[str, Extraction[Any] | str]]) -> str:
    """A row for each file name with its extraction, or with the reason why it has none.

    Text that a spreadsheet would run as a formula, or round as a number, gets an apostrophe before it.
    """
    rows: list[dict[str, Any]] = []
    for name, result in results:
        if isinstance(result, str):
            rows.append({"file": name, "error": result})
            continue
        doubted = [name for name, one in result.fields.items() if one.needs_review]
        about = {"file": name, "kind": result.kind, "needs_review": " ".join([*doubted, *result.warnings])}
        own = {
            f"field_{key}" if key in (*about, "error") else key: one.value
            for key, one in result.fields.items()
        }
        rows.append(about | own)
    columns = [
        *dict.fromkeys(["file", "kind", "needs_review", *(k for r in rows for k in r if k != "error")]),
        "error",
    ]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    risky = isinstance(value, str) and re.match(r"\s*[=+\-@＝＋－＠]|[\t\r\n]|[\d.,/:eE -]+$", value)
    return f"'{value}" if risky else _plain(value)


def _values(fields: Mapping[str, Field]) -> dict[str, Any]:
    return {name: one.value for name, one in fields.items() if one.value is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, dt.date):
        return value.isoformat()
    return (
        value
        if value is None or isinstance(value, str | int | float)
        else str(getattr(value, "value", value))
    )

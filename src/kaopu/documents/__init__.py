"""Files into text (`read_file`), and into checked fields with their places on the page (`extract`)."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from kaopu.documents.content import Content, Limits, Page, Unreadable
from kaopu.documents.read import SUFFIXES, read_bytes, read_file
from kaopu.documents.text import decode

if TYPE_CHECKING:
    from kaopu.documents.extraction import extract
    from kaopu.documents.fields.result import Check, Extraction, Field, explain, to_csv
    from kaopu.documents.fields.schemas import Contract, Declaration, Goods, Invoice, LineItem
    from kaopu.documents.fields.slots import Label
    from kaopu.documents.ocr import Ocr, RapidOcr
    from kaopu.documents.sheet import Span
    from kaopu.documents.sources import picture

__all__ = [
    "SUFFIXES", "Check", "Content", "Contract", "Declaration", "Extraction", "Field", "Goods", "Invoice", "Label",
    "Limits", "LineItem", "Ocr", "Page", "RapidOcr", "Span", "Unreadable",
    "decode", "explain", "extract", "picture", "read_bytes", "read_file", "to_csv",
]  # fmt: skip

# Reading text needs none of these.
_HOMES = {
    "extraction": ["extract"],
    "fields.result": ["Check", "Extraction", "Field", "explain", "to_csv"],
    "fields.schemas": ["Contract", "Declaration", "Goods", "Invoice", "LineItem"],
    "fields.slots": ["Label"],
    "ocr": ["Ocr", "RapidOcr"],
    "sheet": ["Span"],
    "sources": ["picture"],
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

"""An uploaded document's fields with pictures of their pages, read in a confined process."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import Any

from kaopu.documents.confinement import confined
from kaopu.documents.content import MB, Limits
from kaopu.documents.extraction import extract
from kaopu.documents.fields.result import Extraction
from kaopu.documents.sources import has_pictures, picture

PAGES = 6
SPANS = 3000  # of one page
_FOR_OCR: dict[str, Any] = {"memory": 1500 * MB, "seconds": 300}


async def extract_upload(data: bytes, limits: Limits) -> tuple[Extraction[Any], dict[int, bytes | None]]:
    """As `extract`, with each page's `picture` by its number. Raises `Unreadable`.

    What comes back is bounded: it has no line items, and of the pages only the first and those that hold a field.
    """
    return await confined(_read, data, limits, **(_FOR_OCR if has_pictures(data) else {}))


def _read(data: bytes, limits: Limits) -> tuple[Extraction[Any], dict[int, bytes | None]]:
    read = asyncio.run(extract(data, limits=limits))
    numbers = sorted({1, *(field.page for field in read.fields.values() if field.page)})[:PAGES]
    sheets = [replace(sheet, spans=sheet.spans[:SPANS]) for sheet in read.sheets if sheet.number in numbers]
    pictures = {sheet.number: picture(data, sheet.number, limits) for sheet in sheets}
    return replace(read, sheets=sheets, lines=()), pictures

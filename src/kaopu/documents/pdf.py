"""A PDF's text layer, page by page."""

from __future__ import annotations

import re
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from kaopu.core.errors import require
from kaopu.documents.content import Content, Limits, Page, Unreadable

_PDFIUM = threading.RLock()  # it is not thread-safe, even across documents
_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")
# Fonts map some glyphs to ligatures and Kangxi radicals, which look right and match no search.
_LOOKALIKES = re.compile("[\u2e80-\u2fdf\uf900-\ufb06]")


@contextmanager
def open_pdf(data: bytes, limits: Limits) -> Iterator[Any]:
    """A `pypdfium2.PdfDocument`, for this thread alone until the block ends. Raises `Unreadable`."""
    pdfium = require("pypdfium2", "documents")
    with _PDFIUM:
        try:
            with closing(pdfium.PdfDocument(data)) as pdf:
                limits.count_pages(len(pdf))
                yield pdf
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
                raise Unreadable("encrypted", "it is encrypted. Save a copy without the password.") from error
            raise Unreadable("damaged", "the PDF is damaged. Download or export it again.") from error


def read_pdf(data: bytes, limits: Limits) -> Content:
    pages, size = [], 0
    with open_pdf(data, limits) as pdf:
        for index in range(len(pdf)):
            with closing(pdf[index]) as page, closing(page.get_textpage()) as layer:
                size += layer.count_chars()
                if size > limits.unpacked:
                    raise Unreadable(
                        "too_large", f"its text is over {limits.unpacked:,} characters. Split it."
                    )
                pages.append(Page(clean(layer.get_text_bounded()), index + 1))
        properties = {"title": pdf.get_metadata_value("Title").strip()}
        for key, name in (("modified", "ModDate"), ("created", "CreationDate")):
            if date := _DATE.match(pdf.get_metadata_value(name)):
                properties[key] = "-".join(date.groups())
    if not any(page.text for page in pages):
        raise Unreadable("scanned", "the PDF has no text, so it is probably a scan. Run OCR on it first.")
    return Content(tuple(pages), properties)


def clean(text: str) -> str:
    text = _LOOKALIKES.sub(lambda glyph: unicodedata.normalize("NFKC", glyph[0]), text)
    # PDFium marks a word that was hyphenated across two lines with one of these.
    return re.sub("[\r\x00\x02\ufffe]", "", text).strip()

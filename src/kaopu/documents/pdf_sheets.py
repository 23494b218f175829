"""A PDF's words with their places, its attachments, and its pages as pictures."""

from __future__ import annotations

import ctypes
import math
import re
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

from kaopu.core.errors import require
from kaopu.documents.content import Limits, Unreadable
from kaopu.documents.images import LONGEST_SIDE
from kaopu.documents.pdf import clean, open_pdf
from kaopu.documents.sheet import Point, Sheet, Span

if TYPE_CHECKING:
    from PIL.Image import Image

_DPI = 170
_MOST_ATTACHMENTS = 20
_GARBLED = re.compile("[\x00-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")


def attachments(data: bytes, limits: Limits) -> list[bytes]:
    """The attached XML files."""
    found: list[bytes] = []
    pdfium = require("pypdfium2", "documents")
    with open_pdf(data, limits) as pdf:
        for index in range(min(pdf.count_attachments(), _MOST_ATTACHMENTS)):
            try:
                if (attached := pdf.get_attachment(index)).get_name().lower().endswith(".xml"):
                    size = ctypes.c_ulong()
                    pdfium.raw.FPDFAttachment_GetFile(attached, None, 0, size)
                    if size.value + sum(map(len, found)) > limits.unpacked:
                        raise Unreadable("too_large", f"it unpacks to over {limits.unpacked / 2**20:g} MB.")
                    found.append(bytes(attached.get_data()))
            except pdfium.PdfiumError:
                continue  # the page itself can still be read
    return found


def text_sheets(data: bytes, limits: Limits) -> list[Sheet]:
    """Every page. One that only OCR can read has the source "ocr", and no spans yet."""
    sheets, characters = [], 0
    with open_pdf(data, limits) as pdf:
        for index in range(len(pdf)):
            with closing(pdf[index]) as page, closing(page.get_textpage()) as layer:
                characters += layer.count_chars()
                limits.count_characters(characters)
                spans = list(_words(page, layer))
                scanned = _is_scan(page, "".join(span.text for span in spans))
                width, height = (max(side, 1) for side in page.get_size())
                sheets.append(
                    Sheet(index + 1, width, height, "ocr" if scanned else "text", [] if scanned else spans)
                )
    return sheets


def render(data: bytes, number: int, limits: Limits) -> Image:
    with open_pdf(data, limits) as pdf, closing(pdf[number - 1]) as page:
        for picture in _pictures(page):
            limits.count_pixels(math.prod(picture.get_px_size()))
        scale = min(_DPI / 72, LONGEST_SIDE / max(*page.get_size(), 1))
        with closing(page.render(scale=scale)) as bitmap:
            image: Image = bitmap.to_pil().convert("RGB")
            return image


def _pictures(page: Any) -> Iterator[Any]:
    yield from page.get_objects([require("pypdfium2", "documents").raw.FPDF_PAGEOBJ_IMAGE], max_depth=4)


def _is_scan(page: Any, text: str) -> bool:
    if len(_GARBLED.findall(text)) > 0.2 * len(text):  # a font that does not say what its glyphs mean
        return True
    if len(text) < 10:
        return next(page.get_objects(), None) is not None
    if len(text) > 120:
        return False
    # A scanning app adds a line or two of real text to its picture.
    areas = (
        (right - left) * (top - bottom)
        for left, bottom, right, top in (p.get_bounds() for p in _pictures(page))
    )
    return bool(sum(areas) > 0.2 * math.prod(page.get_size()))


def _words(page: Any, layer: Any) -> Iterator[Span]:
    raw = require("pypdfium2", "documents").raw
    x0, y0, x1, y1 = page.get_bbox()
    turns = page.get_rotation() // 90

    def span() -> Span:
        corners: list[Point] = []
        for x, y in ((word[0], word[1]), (word[2], word[1]), (word[2], word[3]), (word[0], word[3])):
            for _ in range(quarter):
                x, y = -y, x
            x, y, wide, high = x - x0, y1 + y, x1 - x0, y1 - y0
            for _ in range(turns):
                x, y, wide, high = high - y, x, high, wide
            corners.append((x, y))
        return Span(clean(text) or " ", (corners[0], corners[1], corners[2], corners[3]))

    rect, handle = raw.FS_RECTF(), layer.raw
    text, word, quarter = "", [0.0] * 4, 0
    for index in range(layer.count_chars()):
        code = raw.FPDFText_GetUnicode(handle, index)
        character = "-" if code == 2 else chr(code) if code < 0xD800 or 0xDFFF < code < 0x110000 else "\ufffd"
        if character.isspace():
            if text:
                yield span()
            text = ""
            continue
        raw.FPDFText_GetLooseCharBox(handle, index, rect)
        if rect.right < x0 or rect.left > x1 or rect.top < y0 or rect.bottom > y1:
            continue  # off the page, where no reader sees it
        # Each letter's box is turned until its text runs left to right, with y growing downwards.
        turned = round(raw.FPDFText_GetCharAngle(handle, index) / (math.pi / 2)) % 4
        left, top, right, bottom = rect.left, -rect.top, rect.right, -rect.bottom
        for _ in range(turned):
            left, top, right, bottom = top, -right, bottom, -left
        height = bottom - top
        level = turned == quarter and abs(top + bottom - word[1] - word[3]) < 0.6 * height
        if text and level and word[0] <= left <= word[2] + 0.15 * height:
            text, word[2] = text + character, max(right, word[2])
            continue
        if text:
            yield span()
        text, word, quarter = character, [left, top, right, bottom], turned
    if text:
        yield span()

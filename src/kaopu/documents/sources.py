"""Any supported file as pages of placed text and the data embedded in it."""

from __future__ import annotations

import io
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kaopu.documents import pdf_sheets
from kaopu.documents.content import Limits, Unreadable
from kaopu.documents.images import image_format, open_image
from kaopu.documents.ocr import Ocr
from kaopu.documents.ofd import read_ofd
from kaopu.documents.read import read_bytes
from kaopu.documents.sheet import Sheet, Span, width_of
from kaopu.documents.text import decode
from kaopu.documents.xml import open_archive, parse_xml

if TYPE_CHECKING:
    from PIL.Image import Image

LIMITS = Limits(pages=200)
SUFFIXES = frozenset(
    [".pdf", ".ofd", ".xml", ".png", ".jpg", ".jpeg", ".webp", ".txt", ".md", ".docx", ".html", ".htm"]
)

_FORMATS = "Send a PDF, OFD, XML, PNG, JPEG, WebP, DOCX or text file."
_WORD = re.compile(r"\S{1,200}")
_STOP = re.compile("[\t|│]")
_MARKUP = re.compile(
    r"\*\*(?!\*)(?<!\*\*\*)|\x1b\[[\d;]{0,20}m|[\u200b-\u200f\ufeff\xad]"
)  # bold, colour, and the unseen
_HTML = re.compile(r"<(?:!doctype html|html|body|table|div)\b", re.IGNORECASE)


@dataclass(slots=True)
class Opened:
    """`sheets` whose source is "ocr" are empty until `scan` has read them. `data` holds XML roots."""

    file: bytes
    limits: Limits
    sheets: list[Sheet]
    data: list[Any] = field(default_factory=list)

    def scan(self, ocr: Ocr) -> None:
        waiting = [sheet.number for sheet in self.sheets if sheet.source == "ocr"]
        if len(waiting) > self.limits.scans:
            raise Unreadable(
                "too_large", f"it has {len(waiting)} scanned pages, over {self.limits.scans}. Split it."
            )
        for number in waiting:
            image = _picture(self.file, number, self.limits)  # PDFium's lock is free again before OCR starts
            self.sheets[number - 1] = Sheet(number, image.width, image.height, "ocr", ocr.read(image))


def open_file(data: bytes, name: str, limits: Limits) -> Opened:
    """Goes by what the bytes hold, since uploads are often misnamed. Raises `Unreadable`."""
    limits.count_bytes(len(data))
    suffix = Path(name).suffix.lower()
    if not data.strip():
        raise Unreadable("empty", "it is empty.")
    if image_format(data):
        return Opened(data, limits, [Sheet(1, 1, 1, "ocr", [])])
    if _is_pdf(data):
        sheets, attached = pdf_sheets.text_sheets(data, limits), pdf_sheets.attachments(data, limits)
        return Opened(data, limits, sheets, _parsed(attached))
    if data.startswith(b"PK"):
        with open_archive(data, limits) as archive:
            names = {member.lower().lstrip("/") for member in archive.namelist()}
            if "ofd.xml" in names:
                sheets, attached = read_ofd(archive, limits)
                return Opened(data, limits, sheets, _parsed(attached))
        if not any(member.startswith("word/") for member in names):
            raise Unreadable("unknown", f"it is an archive, but not OFD or Word. Unpack it. {_FORMATS}")
    if data.startswith((b"PK", b"\xd0\xcf\x11\xe0")):
        return Opened(data, limits, [_typed(read_bytes(data, "", limits).text, limits)])
    if data[4:8] == b"ftyp":
        raise Unreadable("unknown", "it is a HEIC or AVIF photo, or a video. Save it as JPEG.")
    if suffix in (".pdf", ".ofd", ".png", ".jpg", ".jpeg", ".webp", ".docx"):
        raise Unreadable("damaged", f"it is named {suffix} but is not such a file. Download it again.")
    try:
        text = decode(data)
    except Unreadable as error:
        raise Unreadable("unknown", f"its format is not known. {_FORMATS}") from error
    if _HTML.search(text, 0, 500):
        text = read_bytes(data, "page.html", limits).text
    elif re.match(r"\s*<[?!\w]", text):
        return Opened(data, limits, [], [parse_xml(data)])
    return Opened(data, limits, [_typed(text, limits)])


def picture(data: bytes, page: int = 1, limits: Limits = LIMITS) -> bytes | None:
    """A page of a PDF or an image as the JPEG that boxes refer to; None for other formats. It blocks."""
    if not has_pictures(data):
        return None
    saved = io.BytesIO()
    _picture(data, page, limits).save(saved, "JPEG", quality=80)
    return saved.getvalue()


def has_pictures(data: bytes) -> bool:
    """Whether the file's pages can be drawn, and so may need OCR."""
    return bool(image_format(data)) or _is_pdf(data)


def _is_pdf(data: bytes) -> bool:
    return b"%PDF-" in data[:1024]


def _picture(data: bytes, number: int, limits: Limits) -> Image:
    return open_image(data, limits) if image_format(data) else pdf_sheets.render(data, number, limits)


def _parsed(attached: list[bytes]) -> list[Any]:
    roots = []
    for data in attached:
        with suppress(Unreadable):  # the pages can still be read
            roots.append(parse_xml(data))
    return roots


def _typed(text: str, limits: Limits) -> Sheet:
    """Text on a grid, half a unit to a letter. Two spaces part cells, and tabs or bars line up as columns."""
    limits.count_characters(len(text))
    spans, width = [], 1.0
    text = unicodedata.normalize("NFC", _MARKUP.sub("", text))  # macOS may save é as two characters
    lines = [line for line in text.split("\n") if not re.fullmatch(r"[-=|:+_─ ]{3,}", line)]
    for parted, block in groupby(enumerate(lines), key=lambda entry: bool(_STOP.search(entry[1]))):
        table = [(number, _STOP.split(line)) for number, line in block]
        widths: dict[int, float] = {}
        for _, cells in table:
            for column, cell in enumerate(cells if parted else ()):
                widths[column] = max(widths.get(column, 0), width_of(cell) / 2 + 2)
        for number, cells in table:
            x = 0.0
            for column, cell in enumerate(cells):
                right, end = x, 0
                for word in _WORD.finditer(cell):
                    left, end = right + width_of(cell[end : word.start()]) / 2, word.end()
                    right = left + width_of(word[0]) / 2
                    spans.append(Span.upright(word[0], (left, 1.4 * number + 0.2, right, 1.4 * number + 1.2)))
                x, width = x + widths.get(column, 0), max(width, right)
    return Sheet(1, width, 1.4 * len(lines) + 0.2, "text", spans)

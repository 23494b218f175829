"""Word documents into text, as they read with every tracked change accepted."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from kaopu.core.errors import require
from kaopu.documents.content import MB, REPEATED, Content, Limits, Page, Unreadable, table

_HEADING = re.compile(r"(?:heading|标题) ?([1-6])|title$", re.IGNORECASE)
# A text box is stored twice, the second time as a fallback for older programs.
_LEFT_OUT = ("{*}del", "{*}moveFrom", "{*}Fallback")
_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_WIDEST_SPAN = 63


def read_docx(data: bytes, limits: Limits) -> Content:
    etree = require("lxml.etree", "documents")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = archive.namelist()
            main = next((name for name in names if re.fullmatch(r"word/document\d*\.xml", name)), None)
            if main is None:
                raise Unreadable(
                    "unknown", "it is an archive, but not a Word document. Save it as DOCX or PDF."
                )
            wanted = [
                name
                for name in (main, "word/styles.xml", "word/footnotes.xml", "docProps/core.xml")
                if name in names
            ]
            # zipfile stops at the size that a member declares, so a false one cannot get past this.
            if sum(archive.getinfo(name).file_size for name in wanted) > limits.unpacked:
                raise Unreadable("too_large", f"it unpacks to over {limits.unpacked / MB:g} MB. Split it.")
            if any(archive.getinfo(name).flag_bits & 1 for name in wanted):
                raise Unreadable("encrypted", "it is encrypted. Save a copy without the password.")
            parts = {name: etree.fromstring(archive.read(name), parser) for name in wanted}
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        OSError,
        SyntaxError,
        ValueError,
    ) as error:
        if isinstance(error, Unreadable):
            raise
        raise Unreadable("damaged", "the Word document is damaged. Open it and save it again.") from error

    levels = _heading_levels(parts.get("word/styles.xml"))
    blocks: list[str] = []
    for part in (parts[main], parts.get("word/footnotes.xml")):
        if part is not None:
            etree.strip_elements(part, *_LEFT_OUT, with_tail=False)
            blocks += filter(None, _blocks(part, levels))
    core = parts.get("docProps/core.xml", ())
    # `revision` counts how often the file was saved; it is not the author's version.
    properties = {
        _name(item).lower(): item.text.strip() for item in core if item.text and _name(item) != "revision"
    }
    return Content((Page("\n\n".join(blocks)),), properties)


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _attribute(element: Any, name: str) -> str:
    pairs = () if element is None else element.attrib.items()
    return next((str(value) for key, value in pairs if key.rpartition("}")[2] == name), "")


def _heading_levels(styles: Any) -> dict[str, int]:
    """By style id, which in a Chinese Word is a bare number: the style's name says what it is."""
    levels = {}
    for style in () if styles is None else styles.iterfind("{*}style"):
        if heading := _HEADING.match(_attribute(style.find("{*}name"), "val")):
            levels[_attribute(style, "styleId")] = int(heading[1] or 1)
    return levels


def _within(parent: Any, *names: str) -> Iterator[Any]:
    """The outermost elements with these names, through content controls and other wrappers."""
    for child in parent:
        if _name(child) in names:
            yield child
        else:
            yield from _within(child, *names)


def _blocks(parent: Any, levels: dict[str, int]) -> Iterator[str]:
    for block in _within(parent, "p", "tbl"):
        if _name(block) == "tbl":
            yield table(_rows(block))
        elif text := _text(block):
            level = levels.get(_attribute(block.find("{*}pPr/{*}pStyle"), "val"))
            listed = block.find("{*}pPr/{*}numPr") is not None
            yield f"{'#' * level} {' '.join(text.split())}" if level else f"- {text}" if listed else text


def _rows(element: Any) -> Iterator[list[str]]:
    """A merged cell is repeated, so that the others keep their headers."""
    above: list[str] = []
    for row in _within(element, "tr"):
        cells: list[str] = []
        found = list(_within(row, "tc"))
        for cell in found:
            text = _text(cell)
            if not text and cell.find("{*}tcPr/{*}vMerge") is not None and len(cells) < len(above):
                text = above[len(cells)][:REPEATED]
            span = _attribute(cell.find("{*}tcPr/{*}gridSpan"), "val")
            width = min(int(span[:3]), _WIDEST_SPAN) if span.isdecimal() and len(found) > 1 else 1
            cells += [text, *[text[:REPEATED]] * (width - 1)]
        yield cells
        above = cells


def _text(element: Any) -> str:
    pieces = []
    for item in element.iter("{*}t", "{*}p", *(f"{{*}}{mark}" for mark in _MARKS)):
        name = _name(item)
        if name == "p":
            pieces.append("\n")
        elif _name(item.getparent()) == "r":
            pieces.append(item.text or "" if name == "t" else _MARKS[name])
    return "".join(pieces).strip()

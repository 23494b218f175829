"""Chooses a reader by what a file holds, and by its name only where the bytes do not say."""

from __future__ import annotations

import os
from pathlib import Path

from kaopu.documents.content import Content, Limits, Unreadable
from kaopu.documents.docx import read_docx
from kaopu.documents.html import read_html
from kaopu.documents.pdf import read_pdf
from kaopu.documents.text import read_text

_TEXT = {".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ""}
_HTML = {".html", ".htm", ".xhtml"}
SUFFIXES = frozenset({*_TEXT, *_HTML, ".pdf", ".docx"})

_OFFICE = b"\xd0\xcf\x11\xe0"  # the container of Word 97 files, and of encrypted DOCX ones
_DEFAULT = Limits()


def read_file(path: str | os.PathLike[str], limits: Limits = _DEFAULT) -> Content:
    """Raises `Unreadable`, naming the file and the cause. It blocks: from async code, use a thread."""
    return read_bytes(load(path, limits), str(Path(path)), limits)


def load(path: str | os.PathLike[str], limits: Limits) -> bytes:
    """The file's bytes, up to one past the limit."""
    file = Path(path)
    try:
        if not file.is_file():  # opening a pipe would wait for ever
            raise Unreadable("inaccessible", "there is no such file.", str(file))
        with file.open("rb") as stream:
            return stream.read(min(file.stat().st_size, limits.size) + 1)
    except OSError as error:
        raise Unreadable("inaccessible", f"it cannot be opened ({error.strerror}).", str(file)) from error


def read_bytes(data: bytes, name: str = "", limits: Limits = _DEFAULT) -> Content:
    """As `read_file`. `name` tells the kinds of text apart, and appears in errors. Read an upload `confined`."""
    try:
        content = _read(data, Path(name).suffix.lower(), limits)
    except Unreadable as error:
        raise Unreadable(error.cause, error.reason, name) from error.__cause__
    if not any(page.text for page in content.pages):
        raise Unreadable("empty", "it holds no text.", name)
    return content


def _read(data: bytes, suffix: str, limits: Limits) -> Content:
    limits.count_bytes(len(data))
    if not data:
        return Content(())
    if data.startswith(_OFFICE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Unreadable("encrypted", "it is encrypted. Save a copy without the password.")
        raise Unreadable("unknown", "it is in an old Office format. Save it as DOCX or PDF.")
    if data.startswith(b"%PDF-"):
        return read_pdf(data, limits)
    if suffix == ".docx" or data.startswith(b"PK\x03\x04"):
        return read_docx(data, limits)
    if suffix == ".pdf":
        return read_pdf(data, limits)
    if suffix in _HTML or data[:200].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return read_html(data)
    if suffix in _TEXT:
        return read_text(data)
    raise Unreadable("unknown", f"{suffix} files are not read. Save it as Markdown, text, HTML, PDF or DOCX.")

"""Files into text: Markdown, plain text, HTML, PDF and DOCX."""

from kaopu.documents.content import Content, Limits, Page, Unreadable
from kaopu.documents.read import SUFFIXES, read_bytes, read_file
from kaopu.documents.text import decode

__all__ = ["SUFFIXES", "Content", "Limits", "Page", "Unreadable", "decode", "read_bytes", "read_file"]

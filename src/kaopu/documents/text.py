"""Bytes into text, and Markdown's front matter."""

from __future__ import annotations

import re

from kaopu.documents.content import Content, Page, Unreadable

# Left to choose among every encoding, the library takes a short GB18030 file for Big5 or Korean.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "gb2312", "gbk", "gb18030", "big5", "cp1252"]
_STRICT = ("utf_8", "gb2312")  # bytes are hardly ever valid in these by accident, however odd the text
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f\ue000-\uefff]")
_FRONT_MATTER = re.compile(
    r"\s{0,200}(---|\+\+\+)[ \t]*\n(.{0,20000}?)\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL
)
_PROPERTY = re.compile(r"^([\w-][\w -]{0,40})[:：=](.*)$", re.MULTILINE)
_TITLE = re.compile(r"^# +(.+)", re.MULTILINE)


def decode(data: bytes) -> str:
    """Text saved as UTF-8, UTF-16, UTF-32, GB18030, Big5 or Windows-1252, with `\\n` ending its lines."""
    from charset_normalizer import from_bytes

    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10)
    strict = () if b"\0" in data else _STRICT
    best = max(readings, key=lambda one: [name in one.could_be_from_charset for name in strict], default=None)
    text = str(best).removeprefix("\ufeff")
    if best is None or len(_NOT_TEXT.findall(text, 0, 10_000)) > 0.02 * min(len(text), 10_000):
        raise Unreadable("unknown", "it is not text in UTF-8, UTF-16 or GB18030. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").removesuffix("\x1a")


def read_text(data: bytes) -> Content:
    text, properties = decode(data), {}
    # Read line by line: as YAML, version 1.10 would be 1.1 and a colon in a title an error.
    if (front := _FRONT_MATTER.match(text)) and _PROPERTY.match(front[2].lstrip("\n")):
        for key, value in _PROPERTY.findall(front[2]):
            properties[re.sub("[ -]", "_", key.strip().lower())] = _unquote(value.strip())
        text = text[front.end() :]
    if title := _TITLE.search(text, 0, 2000):
        properties.setdefault("title", title[1].strip())
    return Content((Page(text.strip()),), properties)


def _unquote(value: str) -> str:
    if value[:1] in ("'", '"') and (end := value.rfind(value[0])):
        return value[1:end]
    return value.partition(" #")[0].strip()

"""HTML into text with Markdown headings and tables. Nothing that the page refers to is loaded."""

from __future__ import annotations

import re
from collections.abc import Mapping

from kaopu.core.errors import require
from kaopu.documents.content import REPEATED, Content, Page, Unreadable, table
from kaopu.documents.text import decode

# Struck-out text is left out with the unseen: it is how pages show a price that no longer holds.
_UNSEEN = {"script", "style", "template", "noscript", "svg", "nav", "select", "del", "s", "strike"}
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_BLOCKS = {
    *("p", "div", "section", "article", "header", "footer", "main", "aside", "blockquote", "pre", "hr"),
    *("ul", "ol", "dl", "details", "summary", "figure", "figcaption", "address", "form", "table", *_HEADINGS),
}
_LINES = {"br": "\n", "li": "\n- ", "dt": "\n", "dd": ": "}
_WIDEST_SPAN = 50


class _Writer:
    """Receives the parser's events, so no tree is built and nesting costs no recursion."""

    def __init__(self) -> None:
        self.properties: dict[str, str] = {}
        self.out: list[str] = []
        self._open: list[str] = []
        self._unseen_from: int | None = None
        self._tables = self._preformatted = 0
        self._rows: list[list[list[str]]] = []
        self._spans: dict[int, tuple[int, list[str]]] = {}  # column: its last row, and the cell

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._open.append(tag)
        if self._unseen_from is not None:
            return
        if tag in _UNSEEN or "hidden" in attributes or _HIDDEN.search(attributes.get("style", "")):
            self._unseen_from = len(self._open)
            return
        self._tables += tag == "table"
        self._preformatted += tag == "pre"
        if tag == "meta":
            name = attributes.get("name") or attributes.get("property") or attributes.get("http-equiv")
            if name and (content := attributes.get("content", "").strip()):
                self.properties.setdefault(re.split("[:.]", name.lower())[-1].replace("-", "_"), content)
        elif self._tables == 1 and tag == "tr":
            self._rows.append([])
        elif self._tables == 1 and tag in ("td", "th") and self._rows:
            self._start_cell(attributes)
        elif tag in _BLOCKS or tag in ("tr", "td", "th"):
            self._write("\n\n" + ("" if self._rows else _HEADINGS.get(tag, "")))
        else:
            self._write(_LINES.get(tag, ""))

    def _start_cell(self, attributes: Mapping[str, str]) -> None:
        """A cell that spans rows or columns is repeated, so that the others keep their headers."""
        row, number = self._rows[-1], len(self._rows)
        while self._spans.get(len(row), (0, []))[0] >= number:
            row.append(self._spans[len(row)][1])
        cell: list[str] = []
        for _ in range(_span(attributes.get("colspan", "")) if row else 1):
            self._spans[len(row)] = (number + _span(attributes.get("rowspan", "")) - 1, cell)
            row.append(cell)

    def end(self, tag: str) -> None:
        depth = len(self._open)
        del self._open[-1:]
        if self._unseen_from is not None:
            self._unseen_from = None if self._unseen_from == depth else self._unseen_from
            return
        self._tables -= tag == "table"
        self._preformatted -= tag == "pre"
        if tag == "table" and not self._tables:
            self.out.append("\n\n" + table([_spend(cell) for cell in row] for row in self._rows))
            self._rows, self._spans = [], {}
        if tag in _BLOCKS:
            self._write("\n\n")

    def data(self, text: str) -> None:
        if self._unseen_from is not None:
            return
        if self._open[-1:] == ["title"]:
            self.properties["title"] = self.properties.get("title", "") + text
        else:
            self._write(text if self._preformatted else re.sub(r"\s+", " ", text))

    def _write(self, text: str) -> None:
        (self._rows[-1][-1] if self._rows and self._rows[-1] else self.out).append(text)

    def close(self) -> None: ...


def _spend(cell: list[str]) -> str:
    """The cell's text. If it spans further, only its start is left for the next place."""
    text = "".join(cell).strip()
    cell[:] = [text[:REPEATED]]
    return text


def _span(value: str) -> int:
    return min(max(int(value), 1), _WIDEST_SPAN) if value.isdecimal() and len(value) < 5 else 1


def read_html(data: bytes) -> Content:
    etree = require("lxml.etree", "documents")
    writer = _Writer()
    parser = etree.HTMLParser(target=writer, encoding="utf-8", no_network=True, huge_tree=True)
    etree.fromstring(decode(data).encode() or b" ", parser)
    if fatal := parser.error_log.filter_from_fatals():
        raise Unreadable("damaged", f"the HTML cannot be read to its end ({fatal[0].message.strip()}).")
    text = "\n".join(" ".join(line.split()) for line in "".join(writer.out).split("\n"))
    text = re.sub(r"^(#+|-)\n+", r"\1 ", text, flags=re.MULTILINE)  # a block inside a heading or item
    properties = {key: " ".join(value.split()) for key, value in writer.properties.items()}
    return Content((Page(re.sub(r"\n{3,}", "\n\n", text).strip()),), properties)

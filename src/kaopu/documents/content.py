"""What reading a file gives, the limits it works within, and why it may give nothing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from kaopu.core.errors import InputError

MB = 1024 * 1024
REPEATED = 40  # characters of a merged cell that each of its other places repeats

Cause = Literal["too_large", "encrypted", "damaged", "scanned", "empty", "unknown", "inaccessible"]


class Unreadable(InputError):
    """A file gave no text. `cause` is for programs; `reason` tells a person what to do."""

    def __init__(self, cause: Cause, reason: str, name: str = "") -> None:
        super().__init__(f"{name}: {reason}" if name else reason)
        self.cause = cause
        self.reason = reason
        self.name = name

    def __reduce__(self) -> tuple[type[Unreadable], tuple[Cause, str, str]]:
        return type(self), (self.cause, self.reason, self.name)


@dataclass(frozen=True, slots=True)
class Limits:
    """The most that is read: bytes in a file, its pages, and bytes that an archive unpacks to.

    The rest bind only `extract`: pixels in an image, pages that need OCR, and characters in all.
    """

    size: int = 25 * MB
    pages: int = 2000
    unpacked: int = 100 * MB
    pixels: int = 100_000_000
    scans: int = 200
    characters: int = 1_000_000

    def count_bytes(self, size: int) -> None:
        if size > self.size:
            raise Unreadable("too_large", f"it is over {self.size / MB:g} MB. Split it.")

    def count_pages(self, pages: int) -> None:
        if pages > self.pages:
            raise Unreadable("too_large", f"it has {pages} pages, over {self.pages}. Split it.")

    def count_pixels(self, pixels: int) -> None:
        if pixels > self.pixels:
            raise Unreadable(
                "too_large", f"an image is over {self.pixels / 1e6:g} megapixels. Make it smaller."
            )

    def count_characters(self, characters: int) -> None:
        if characters > self.characters:
            raise Unreadable("too_large", f"its text is over {self.characters:,} characters. Split it.")


@dataclass(frozen=True, slots=True)
class Page:
    """Text with Markdown headings and tables. `number` counts from 1, where the format has pages."""

    text: str
    number: int | None = None


@dataclass(frozen=True, slots=True)
class Content:
    """A file's text, and what the file says of itself.

    `properties` has lower-case keys. It holds the front matter, the `<meta>` tags or the document's
    properties, with values as written: `date` and `version` are not interpreted here.
    """

    pages: tuple[Page, ...]
    properties: Mapping[str, str] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return "\n\n".join(page.text for page in self.pages)

    @property
    def title(self) -> str | None:
        return self._first("title", "标题")

    @property
    def date(self) -> str | None:
        """When it last took effect or changed, in preference to when it was first written."""
        return self._first(*_DATE_KEYS)

    @property
    def version(self) -> str | None:
        return self._first("version", "revision", "版本", "版本号")

    def _first(self, *keys: str) -> str | None:
        return next((self.properties[key] for key in keys if self.properties.get(key)), None)


_DATE_KEYS = (
    *("effective", "effective_date", "生效日期"),
    *(
        "updated",
        "last_updated",
        "lastmod",
        "last_modified",
        "modified",
        "modified_time",
        "更新日期",
        "更新时间",
    ),
    *("date", "published", "published_time", "日期", "发布日期", "created"),
)


def table(rows: Iterable[Sequence[str]]) -> str:
    """Rows of cells as a Markdown table. Leading rows of one cell are a caption, not the header."""
    cells = [[" ".join(cell.replace("|", "¦").split()) for cell in row] for row in rows]
    cells = [row for row in cells if any(row)]
    lines = []
    while cells and len(cells[0]) == 1:
        lines.append(cells.pop(0)[0])
    for number, row in enumerate(cells):
        lines.append(f"| {' | '.join(row)} |")
        if number == 0:
            lines.append("|" + " --- |" * len(row))
    return "\n".join(lines)

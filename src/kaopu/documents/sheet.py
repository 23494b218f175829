"""A page as pieces of text with places, and a row of them."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Point = tuple[float, float]
Box = tuple[float, float, float, float]
Source = Literal["embedded", "text", "ocr"]

_TRADITIONAL = (
    "發號碼開購買銷賣稅額價計戶帳賬銀稱總幣單據數應書關報國貨規項備註統編簽訂約條費匯實納識別預餘圓運貿廠"
    "營證聯請廢業"
)
_SIMPLIFIED = (
    "发号码开购买销卖税额价计户账账银称总币单据数应书关报国货规项备注统编签订约条费汇实纳识别预余圆运贸厂"
    "营证联请废业"
)


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        base = "".join(c for c in unicodedata.normalize("NFKD", chr(code)) if not unicodedata.combining(c))
        plain = (base if len(base) == 1 and base.isascii() and chr(code) not in "²³¹" else chr(code)).lower()
        self[code] = plain[0]
        return plain[0]


_FOLDING = _Folding(
    (ord(a), b)
    for a, b in zip(_TRADITIONAL + "帐°№￥￡−–—’łøı【】〔〕", _SIMPLIFIED + "账o#¥£---'loi()()", strict=True)
)


def fold(text: str) -> str:
    """Lower case, half width, no accents and simplified script, character for character."""
    return text.translate(_FOLDING)


def is_wide(character: str) -> bool:
    return character >= "\u2e80"


def width_of(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + is_wide(character) for character in text)


@dataclass(frozen=True, slots=True)
class Span:
    """A run of text. `corners` go clockwise from the top left of its first letter, however it is turned."""

    text: str
    corners: tuple[Point, Point, Point, Point]
    confidence: float = 1.0

    @classmethod
    def upright(cls, text: str, box: Box, confidence: float = 1.0) -> Span:
        """For text that runs left to right in a box: left, top, right, bottom."""
        left, top, right, bottom = box
        return cls(text, ((left, top), (right, top), (right, bottom), (left, bottom)), confidence)


@dataclass(frozen=True, slots=True)
class Sheet:
    """One page. Its size is in the units of its spans' corners."""

    number: int
    width: float
    height: float
    source: Source
    spans: Sequence[Span]


@dataclass(slots=True)
class Piece:
    """A span, and where it stands once its page is upright."""

    span: Span
    left: float
    right: float
    top: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def share(self, offset: int) -> float:
        return width_of(self.span.text[: max(offset, 0)]) / width_of(self.span.text)


class Row:
    """One line of a page, with a tab between cells. `plain` is `text` folded.

    A heading that is written downwards, as on Chinese invoices, is a row of its own and is `sideways`.
    """

    def __init__(
        self, sheet: Sheet, pieces: list[Piece], *, sideways: bool = False, joined: bool = False
    ) -> None:
        self.sheet, self.sideways, self.index = sheet, sideways, 0
        self._pieces = sorted(pieces, key=lambda piece: piece.left)
        self._starts: list[int] = []
        middle = sorted(pieces, key=lambda piece: piece.height)[len(pieces) // 2]
        self.top, self.bottom = middle.top, middle.bottom
        self.height = middle.right - middle.left if sideways else middle.height
        parts, length, last = [], 0, None
        for piece in self._pieces:
            gap = (piece.left - last.right) / min(piece.height, last.height) if last else 0
            apart = last is not None and not joined and (sheet.source == "ocr" or gap > 0.75)
            chinese = last is not None and is_wide(last.span.text[-1]) and is_wide(piece.span.text[0])
            parts.append(
                ("\t" if apart else " " if gap > (0.4 if chinese else 0.12) else "") + piece.span.text
            )
            length, last = length + len(parts[-1]), piece
            self._starts.append(length - len(piece.span.text))
        self.text = "".join(parts)
        self.plain = fold(self.text)

    def x(self, offset: int) -> float:
        """How far across the upright page the edge before character `offset` stands."""
        at = max(bisect_right(self._starts, offset) - 1, 0)
        piece = self._pieces[at]
        return piece.left + (piece.right - piece.left) * piece.share(offset - self._starts[at])

    def followed_by(self, other: Row) -> Row:
        """One row that goes on with the other's text. Places in it still have their own boxes."""
        ends = self.text[-1] + other.text[0]
        space = ends.isascii() and not re.fullmatch(r"[\d.,]{2}", ends)
        shift = self.x(len(self.text)) - other.x(0) + 0.3 * self.height * space
        moved = [Piece(p.span, p.left + shift, p.right + shift, p.top, p.bottom) for p in other._pieces]
        row = Row(self.sheet, self._pieces + moved, joined=True)
        row.top, row.bottom = self.top, other.bottom
        return row

    def cells(self, start: int = 0, end: int | None = None) -> list[Place]:
        found = _CELL.finditer(self.text, start, len(self.text) if end is None else end)
        return [Place(self, *cell.span()) for cell in found]

    def under(self, start: int, end: int) -> Iterable[tuple[Piece, int]]:
        first = max(bisect_right(self._starts, start) - 1, 0)
        last = max(bisect_right(self._starts, end - 1), first + 1)
        return zip(self._pieces[first:last], self._starts[first:last], strict=True)


_CELL = re.compile(r"[^\t ](?:[^\t]*[^\t ])?")


@dataclass(frozen=True, slots=True)
class Place:
    """Some characters of a row."""

    row: Row
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.row.text[self.start : self.end]

    @property
    def plain(self) -> str:
        return self.row.plain[self.start : self.end]

    @property
    def left(self) -> float:
        return self.row.x(self.start)

    @property
    def right(self) -> float:
        return self.left if self.end <= self.start else self._edge()

    def _edge(self) -> float:
        piece, start = list(self.row.under(self.end - 1, self.end))[-1]
        return piece.left + (piece.right - piece.left) * piece.share(self.end - start)

    @property
    def confidence(self) -> float:
        return min(piece.span.confidence for piece, _ in self.row.under(self.start, self.end))

    @property
    def box(self) -> Box:
        """Left, top, right and bottom on the page as it was given, as shares of its width and height."""
        xs, ys, sheet = [], [], self.row.sheet
        for piece, start in self.row.under(self.start, self.end):
            a, b, c, d = piece.span.corners
            for share in (piece.share(self.start - start), piece.share(self.end - start)):
                for (x0, y0), (x1, y1) in ((a, b), (d, c)):
                    xs.append((x0 + (x1 - x0) * share) / sheet.width)
                    ys.append((y0 + (y1 - y0) * share) / sheet.height)
        left, top, right, bottom = (round(min(max(v, 0), 1), 4) for v in (min(xs), min(ys), max(xs), max(ys)))
        return left, top, right, bottom

    def part(self, start: int, end: int | None = None) -> Place:
        return Place(self.row, self.start + start, self.end if end is None else self.start + end)

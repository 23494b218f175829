"""A page as pieces of text with places, and those pieces arranged in upright rows."""

from __future__ import annotations

import math
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Point = tuple[float, float]
Box = tuple[float, float, float, float]
Source = Literal["embedded", "text", "ocr"]

# How a clause or a labelled line starts.
STARTS = re.compile(
    r"第.{1,4}条|\(?[一二三四五六七八九十]{1,3}[、.)]|\(?\d\d?(?:\.\d)?[.、)] ?\D|article|[^\t:(,。]{1,12}:"
)

_SIDEWAYS = re.compile("[购購]买方(?:信息)?|[销銷]售方(?:信息)?|[购销]货[单方]位?|密码区|备注")
_TRADITIONAL = (
    "發號碼開購買銷賣稅額價計戶帳賬銀稱總幣單據數應書關報國貨規項備註統編簽訂約條費匯實納識別預餘圓運貿廠"
)
_SIMPLIFIED = (
    "发号码开购买销卖税额价计户账账银称总币单据数应书关报国货规项备注统编签订约条费汇实纳识别预余圆运贸厂"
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
class _Piece:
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
        self, sheet: Sheet, pieces: list[_Piece], *, sideways: bool = False, joined: bool = False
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
            parts.append(("\t" if apart else " " if gap > 0.12 else "") + piece.span.text)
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
        moved = [_Piece(p.span, p.left + shift, p.right + shift, p.top, p.bottom) for p in other._pieces]
        row = Row(self.sheet, self._pieces + moved, joined=True)
        row.top, row.bottom = self.top, other.bottom
        return row

    def cells(self, start: int = 0, end: int | None = None) -> list[Place]:
        found = _CELL.finditer(self.text, start, len(self.text) if end is None else end)
        return [Place(self, *cell.span()) for cell in found]

    def under(self, start: int, end: int) -> Iterable[tuple[_Piece, int]]:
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


def arrange(sheets: Iterable[Sheet]) -> list[Row]:
    """The rows of all the pages, in reading order."""
    rows = [row for sheet in sheets for row in _rows(sheet)]
    for index, row in enumerate(rows):
        row.index = index
    return rows


def reflow(rows: Sequence[Row]) -> list[Row]:
    """Prose with each wrapped sentence as one row, since a label or a sum may be broken across two."""
    margins: dict[int, float] = {}
    for row in rows:
        margins[row.sheet.number] = max(margins.get(row.sheet.number, -math.inf), row.x(len(row.text)))
    joined: list[Row] = []
    for above, row in zip([None, *rows], rows, strict=False):
        if above and _runs_on(above, row, margins[row.sheet.number]) and len(joined[-1].text) < 1000:
            joined[-1] = joined[-1].followed_by(row)
        else:
            joined.append(row)
    for index, row in enumerate(joined):
        row.index = index
    return joined


def _runs_on(above: Row, row: Row, margin: float) -> bool:
    left, right = above.x(0), above.x(len(above.text))
    full = right - left > max(0.7 * (margin - left), 22 * above.height)
    under = (
        above.sheet is row.sheet
        and row.x(0) < left + above.height
        and row.top - above.bottom < 2 * row.height
    )
    broken = bool(re.search(r"\d[.,]$", above.plain) and re.match(r"\d\d", row.plain))
    prose = "\t" not in above.text + row.text and not (above.sideways or row.sideways)
    return (
        full
        and under
        and prose
        and not re.search(r"(?:[。;:!?]|\D\.)$", above.plain)
        and (broken or not STARTS.match(row.plain))
    )


def _rows(sheet: Sheet) -> list[Row]:
    pieces, sideways = _stack(_upright([span for span in sheet.spans if span.text.strip()], sheet))
    lines: list[list[_Piece]] = []
    for piece in sorted(pieces, key=lambda piece: piece.top + piece.bottom):
        if lines and _continues(lines[-1], piece):
            lines[-1].append(piece)
        else:
            lines.append([piece])
    rows = [Row(sheet, line) for line in lines] + [Row(sheet, [piece], sideways=True) for piece in sideways]
    return sorted(rows, key=lambda row: row.top + row.bottom)


def _continues(line: list[_Piece], piece: _Piece) -> bool:
    near = line[-40:]
    beside = min(near, key=lambda other: max(other.left - piece.right, piece.left - other.right))
    height = min(piece.height, beside.height)
    if min(piece.right, beside.right) - max(piece.left, beside.left) > height:
        return False
    shared = [min(piece.bottom, other.bottom) - max(piece.top, other.top) for other in (beside, line[0])]
    return shared[0] > 0.5 * height and shared[1] > 0.2 * min(piece.height, line[0].height)


def _upright(spans: list[Span], sheet: Sheet) -> list[_Piece]:
    """Turns the page so that its text is level. Long spans say by how much."""
    runs = [(b[0] - a[0], b[1] - a[1]) for a, b, _, _ in (span.corners for span in spans)]
    quarter = math.pi / 2
    turns = [0.0] * 4
    for dx, dy in runs:
        turns[round(math.atan2(dy, dx) / quarter) % 4] += math.hypot(dx, dy)
    turn = turns.index(max(turns)) * quarter
    leans = sorted(
        (math.remainder(math.atan2(dy, dx) - turn, math.tau), dx * dx + dy * dy) for dx, dy in runs
    )
    half = sum(weight for _, weight in leans) / 2
    for lean, weight in leans:
        if (half := half - weight) <= 0:
            turn += lean
            break
    cos, sin = math.cos(turn), math.sin(turn)
    pieces = []
    for span in spans:
        a, b, c, d = span.corners
        x, y = (a[0] + b[0] + c[0] + d[0]) / 4, (a[1] + b[1] + c[1] + d[1]) / 4
        x, y = x * cos + y * sin, y * cos - x * sin
        wide, high = math.dist(a, b) / 2, max(math.dist(a, d) / 2, 1e-3)
        pieces.append(_Piece(span, x - wide, x + wide, y - high, y + high))
    if sheet.source == "ocr" and 5 < len(pieces) < 1500:
        _level(pieces)
    return pieces


def _level(pieces: list[_Piece]) -> None:
    """OCR's boxes give the tilt only roughly, and a photo's rows fan out. Finds what lines up most cells."""
    import numpy as np

    x = np.array([(piece.left + piece.right) / 2 for piece in pieces])
    y = np.array([(piece.top + piece.bottom) / 2 for piece in pieces])
    height = float(np.median([piece.height for piece in pieces]))
    x, down = x - x.mean(), (y - y.mean()) / max(float(np.ptp(y)), 1)
    i, j = np.nonzero(np.triu(np.abs(y[:, None] - y) < 0.04 * np.abs(x[:, None] - x) + height / 2, 1))
    dy, dx, fan = y[i] - y[j], x[i] - x[j], (x * down)[i] - (x * down)[j]

    def aligned(slopes: tuple[float, float]) -> float:
        apart = (dy - slopes[0] * dx - slopes[1] * fan) / (0.2 * height)
        return float(np.exp(-(apart**2)).sum() * (1 - 8 * abs(slopes[0]) - 3 * abs(slopes[1])))

    grid = [(a / 500, b / 100) for a in sorted(range(-8, 9), key=abs) for b in sorted(range(-5, 6), key=abs)]
    tilt, spread = max(grid, key=aligned)
    for piece, shift in zip(pieces, (x * (tilt + spread * down)).tolist(), strict=True):
        piece.top, piece.bottom = piece.top - shift, piece.bottom - shift


def _stack(pieces: list[_Piece]) -> tuple[list[_Piece], list[_Piece]]:
    """Takes out the headings that are written downwards, whether they came whole or letter by letter."""
    level: list[_Piece] = []
    sideways: list[_Piece] = []
    letters: list[_Piece] = []
    for piece in pieces:
        text = piece.span.text
        if len(text) > 1 and is_wide(text[0]) and piece.height > 1.5 * (piece.right - piece.left):
            sideways.append(piece)
        else:
            (letters if len(text) == 1 and text in "购購买销銷售方信息货单位密码区备注" else level).append(
                piece
            )
    columns: list[list[_Piece]] = []
    for piece in sorted(letters, key=lambda piece: piece.left):
        if not columns or piece.left - columns[-1][0].left > 0.6 * piece.height:
            columns.append([])
        columns[-1].append(piece)
    for column in columns:
        column.sort(key=lambda piece: piece.top)
        end = 0
        for word in _SIDEWAYS.finditer("".join(piece.span.text for piece in column)):
            first, last = column[word.start()], column[word.end() - 1]
            span = Span(word[0], (*first.span.corners[:2], *last.span.corners[2:]))
            sideways.append(_Piece(span, first.left, first.right, first.top, last.bottom))
            level += column[end : word.start()]
            end = word.end()
        level += column[end:]
    return level, sideways

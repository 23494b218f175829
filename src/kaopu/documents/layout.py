"""Pieces of text into upright rows, however the page was turned or tilted."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence

from kaopu.documents.sheet import Piece, Row, Sheet, Span, is_wide

# How a clause or a labelled line starts.
STARTS = re.compile(
    r"第.{1,4}条|\(?[一二三四五六七八九十]{1,3}[、.)]|\(?\d\d?(?:\.\d)?[.、)] ?\D|article|[^\t:(,。]{1,12}:"
)

_MOST_PIECES = 120  # in a row; some work on a row grows with its square
_SIDEWAYS = re.compile("[购購]买方(?:信息)?|[销銷]售方(?:信息)?|[购销]货[单方]位?|密码区|备注")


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
    broken = bool(re.search(r"\d[.,]\d?$", above.plain) and row.plain[0].isdigit())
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
    lines: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: piece.top + piece.bottom):
        if lines and len(lines[-1]) < _MOST_PIECES and _continues(lines[-1], piece):
            lines[-1].append(piece)
        else:
            lines.append([piece])
    rows = [Row(sheet, line) for line in lines] + [Row(sheet, [piece], sideways=True) for piece in sideways]
    return sorted(rows, key=lambda row: row.top + row.bottom)


def _continues(line: list[Piece], piece: Piece) -> bool:
    near = line[-40:]
    beside = min(near, key=lambda other: max(other.left - piece.right, piece.left - other.right))
    height = min(piece.height, beside.height)
    if min(piece.right, beside.right) - max(piece.left, beside.left) > height:
        return False
    shared = [min(piece.bottom, other.bottom) - max(piece.top, other.top) for other in (beside, line[0])]
    return shared[0] > 0.5 * height and shared[1] > 0.2 * min(piece.height, line[0].height)


def _upright(spans: list[Span], sheet: Sheet) -> list[Piece]:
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
        pieces.append(Piece(span, x - wide, x + wide, y - high, y + high))
    if sheet.source == "ocr" and 5 < len(pieces) < 1500:
        _level(pieces)
    return pieces


def _level(pieces: list[Piece]) -> None:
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


def _stack(pieces: list[Piece]) -> tuple[list[Piece], list[Piece]]:
    """Takes out the headings that are written downwards, whether they came whole or letter by letter."""
    level: list[Piece] = []
    sideways: list[Piece] = []
    letters: list[Piece] = []
    for piece in pieces:
        text = piece.span.text
        if len(text) > 1 and is_wide(text[0]) and piece.height > 1.5 * (piece.right - piece.left):
            sideways.append(piece)
        else:
            (letters if len(text) == 1 and text in "购購买销銷售方信息货单位密码区备注" else level).append(
                piece
            )
    columns: list[list[Piece]] = []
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
            sideways.append(Piece(span, first.left, first.right, first.top, last.bottom))
            level += column[end : word.start()]
            end = word.end()
        level += column[end:]
    return level, sideways

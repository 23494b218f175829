"""Where on the page a value from elsewhere stands, if it does."""

from __future__ import annotations

import datetime as dt
import re
from decimal import Decimal

from kaopu.documents.fields.finder import Finder
from kaopu.documents.sheet import Place, fold


def locate(page: Finder, value: object) -> Place | None:
    """A sum or a date may be spelled any way, and text spaced any way, but none may be part of a longer word."""
    if isinstance(value, Decimal | dt.date):
        reader = page.read.numbers if isinstance(value, Decimal) else page.read.dates
        clue = str(abs(int(value)))[-3:] if isinstance(value, Decimal) else ""
        rows = (row for row in page.rows if clue in row.plain)
        wanted = (value, -value) if isinstance(value, Decimal) else (value,)
        return next(
            (one.place for row in rows for one in reader(page.whole(row)) if one.value in wanted), None
        )
    letters = [re.escape(letter) for letter in fold(str(value)[:300]) if letter not in " \t\n-"]
    if not letters:
        return None
    pattern = re.compile(r"(?<![a-z\d])" + r"[ \t-]{0,3}".join(letters) + r"(?![a-z\d])")
    return next(
        (Place(row, *match.span()) for row in page.rows if (match := pattern.search(row.plain))), None
    )

"""Amounts and numbers in running text.

The text is cut into pieces that cannot be read apart (三五百 is one piece, so its 五百 is never taken for
500). From each piece, the longest run of neighbours that reads as one expression is a mention.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from kaopu.forms.amounts import chinese, english
from kaopu.forms.amounts.currencies import unit_pattern
from kaopu.forms.amounts.digits import ARABIC, AmountError, Reason, fold
from kaopu.forms.amounts.parse import AFTER, BEFORE, BETWEEN, INSIDE, MAX_LENGTH, Amount, read

_MOST_PIECES = 48
_MOST_MISSES = 4  # "between one and two" is the longest way to a first reading

_MEASURE = re.compile(
    r" ?[个位名人口家件张次回年月日天周岁倍份本只条台辆套间层种项米吨斤克升度秒届页章%]|公[里斤顷]|小时|分钟"
)
_WORD = re.compile(r" ?[a-z]")
_POINTS_AT = re.compile(r"\b(?:the|this|that|which|no|any|each|every|some) $")
# A dash that is no minus sign, the 上 of 加上, and the unit of an earlier number.
_BELONGS_BEFORE = re.compile(r"(?<=[0-9a-z%])-|- |上(?![十百千万亿])|[元块角毛分刀]")


@dataclass(frozen=True)
class Mention:
    """An expression found at `[start:end]`. It has an `amount` if it is exact, and otherwise a `reason`."""

    start: int
    end: int
    text: str
    amount: Amount | None
    reason: Reason | None = None


def find_amounts(text: str) -> list[Mention]:
    """The amounts and bare numbers in `text`, in order, with ranges and approximations marked as such.

    Dates, times and codes such as A100 are passed over, and so is a lone Chinese numeral that counts
    nothing (张三, 一起). Names are unknown here: blank out those you know, or 王五五百块 is a range.
    """
    folded = fold(text)
    mentions = []
    for run in _runs(folded):
        at = 0
        while at < len(run):
            taken, mention = _longest(text, folded, run[at : at + _MOST_PIECES])
            at += taken
            if mention:
                mentions.append(mention)
    return mentions


@cache
def _pieces() -> re.Pattern[str]:
    han = chinese.NUMERALS
    words = "|".join([*english.SMALL, *english.SCALES, *english.PARTS])
    vague = "(?:好?几|数)(?=[十百千万亿])|(?<=[十百千万亿0零])(?:几|[多余来](?=[万亿]))"
    glued = rf"(?:(?<![零一二两三四五六七八九])(?<![0-9]){ARABIC}(?:[kw](?![a-z]))?|[{han}]|{vague})"
    inner = rf"(?:(?:点|分之)(?=[{han}0-9])|(?<=[万亿])半|(?<=零)(?=[0-9]){ARABIC})"
    return re.compile(
        # A date, a time, a ratio or a version.
        r"(?P<skip>[0-9]+(?:[-/:.][0-9]+){2,}(?![0-9]|,[0-9])|[0-9]+[:/][0-9]+)"
        rf"|(?P<unit>{unit_pattern()})"
        rf"|(?P<number>(?:半(?=[百万亿]))?(?:{ARABIC}(?:[kw](?![a-z]))?|{glued})(?:{glued}|{inner})*"
        rf"|(?<![a-z])(?:{words})(?![a-z]))"
        r"|(?P<code>[a-z]+-?[0-9][0-9a-z.]*)"
        rf"|(?P<joiner>(?<![a-z])(?:{BEFORE}|{AFTER}|{INSIDE}|{BETWEEN}|{'|'.join(english.JOINERS)}"
        r"|between|minus|negative)(?![a-z])|[-负又半整~]|之间)"
        r"|(?P<word>[a-z]+)"
    )


def _runs(folded: str) -> Iterator[list[re.Match[str]]]:
    """Pieces with at most a space between them."""
    run: list[re.Match[str]] = []
    for piece in _pieces().finditer(folded):
        if run and folded[run[-1].end() : piece.start()] not in ("", " ", "\u00a0"):
            yield run
            run = []
        if piece.lastgroup in ("unit", "number", "joiner"):
            run.append(piece)
    yield run


def _longest(text: str, folded: str, pieces: list[re.Match[str]]) -> tuple[int, Mention | None]:
    """How many pieces to move on by, and the mention that they make."""
    start = pieces[0].start()
    if 1 < len(pieces) <= _MOST_MISSES and (end := pieces[-1].end()) - start <= MAX_LENGTH:
        amount, _ = _attempt(folded[start:end])  # most runs are one amount, which spares trying each part
        if amount and _stands_alone(folded, pieces):
            return len(pieces), Mention(start, end, text[start:end], amount)
    taken, mention, readable = 1, None, 0
    for count, piece in enumerate(pieces, 1):
        end = piece.end()
        if count - readable > _MOST_MISSES or end - start > MAX_LENGTH:
            break
        amount, reason = _attempt(folded[start:end])
        if reason != "unreadable":
            readable = count
            if _stands_alone(folded, pieces[:count]):
                taken, mention = count, Mention(start, end, text[start:end], amount, reason)
    return taken, mention


def _attempt(expression: str) -> tuple[Amount | None, Reason | None]:
    try:
        amount = read(expression)
    except AmountError as error:
        return None, error.reason
    if re.search(r"[0-9] [0-9]", expression):  # 100 200 may be two cells of a table
        return None, "ambiguous"
    return amount, None


def _stands_alone(folded: str, pieces: list[re.Match[str]]) -> bool:
    """Whether the words around these pieces allow them to be a whole expression."""
    start, end = pieces[0].start(), pieces[-1].end()
    found, last = folded[start:end], pieces[-1]
    units = [piece[0] for piece in pieces if piece.lastgroup == "unit"]
    counts_something = _MEASURE.match(folded, end)
    if _BELONGS_BEFORE.match(folded, start) or found[-1] in "来把数+":
        return False
    kinds = [piece.lastgroup for piece in pieces if piece[0] != "and"]
    if kinds[-3:] == ["number", "unit", "number"] and (counts_something or _WORD.match(folded, end)):
        return False  # 100元3个 is not 100.3
    if len(units) == 1 and units[0] in ("分", "毫", "won", "try", "gel"):
        return False  # these are far more often ordinary words
    if units:
        return True
    if last[0] in ("m", "b") or found in english.SCALES or found in english.PARTS:
        return False  # 5m may be metres
    if found == "one":
        return not _POINTS_AT.search(folded[max(start - 8, 0) : start])
    if not found.isascii() and not re.search(
        r"[0-9]|[一二两三四五六七八九十几数半上][十百千万亿]|十.|点.", found
    ):
        return bool(counts_something)
    return True

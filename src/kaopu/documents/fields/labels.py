"""Where the labels of `labels.toml`, or of a schema, stand on the page."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from typing import Any

from kaopu.documents.sheet import Place, Row, fold, is_wide

_IGNORED = frozenset(" .-_/'、,")
# What may stand between a label and its value: remarks in brackets, such as （盖章）, and then a colon.
# A sum in brackets is no remark.
_REMARK = r"[ \t]{0,3}\((?![^()]{0,20}(?:\d[.,]\d\d(?![\d ]?%)|[¥$€£] ?\d|\d元|[圆元][整正]))[^()\t]{0,24}\)"
_AFTER = re.compile(rf"\.?(?:{_REMARK}){{0,3}}(?P<colon>[\"”)]{{0,2}}[ \t]{{0,3}}:)?")
# What may come before a label in its cell: "+ VAT", "19 % USt.", "abzgl. 5 % Rabatt".
_OPENS = re.compile(
    r"(?:^|[\t|•·]) ?(?:[^\w\s]|plus|less|add:?|zuzuglich|abzuglich|abzgl\.?|davon)? ?(?:\d\d?(?:[.,]\d\d?)? ?%)? ?$"
)
# A rate or a currency that ends a label's cell, as in "VAT 20%" and "Total GBP".
QUALIFIER = re.compile(r"(?:[ @]{0,3}[\d.,]{1,6} ?%| (?:in )?(?:[a-z]{3}|[€$£¥])):?(?:\t|$)")
_JOINS = re.compile(r"[ \t/(]{0,3}")


def squeeze(label: str) -> str:
    return "".join(character for character in fold(label) if character not in _IGNORED)


@cache
def rules(name: str) -> dict[str, Any]:
    """One of this package's TOML files."""
    return tomllib.loads(resources.files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))


def says(sign: str, folded: str) -> bool:
    """Whether the text has one of the wordings that `signs.toml` lists under a name."""
    return any(re.search(line, folded, re.MULTILINE) for line in rules("signs")[sign].splitlines())


@cache
def labels_of(kind: str) -> dict[str, list[str]]:
    tables = rules("labels")
    labels: dict[str, list[str]] = {}
    for table in (tables.get(kind, {}), tables["common"]):
        for key, words in table.items():
            labels.setdefault(key, []).extend(re.split(r"[|\n]", words))
    return labels


@dataclass(slots=True)
class Hit:
    """A label on the page, with each key it may stand for and how far down that key's list it is.

    One that is not `strong` is in the middle of a sentence. A `closed` one ends its cell or has a colon.
    """

    place: Place
    keys: dict[str, int]
    strong: bool
    closed: bool
    colon: bool
    after: int  # where its value may start
    until: int = field(default=0)  # and where the next label does

    @property
    def row(self) -> Row:
        return self.place.row

    @property
    def brief(self) -> bool:
        """Whether it is a word that sentences use freely."""
        return self.place.plain in ("to", "from")

    @property
    def rest(self) -> Place:
        return Place(self.row, self.after, max(self.until, self.after))


class Vocabulary:
    def __init__(self, labels: Mapping[str, Iterable[str]]) -> None:
        self._keys: dict[str, dict[str, int]] = {}
        for key, words in labels.items():
            for rank, word in enumerate(words):
                for spelling in {squeeze(word), squeeze(word.replace("ß", "ss"))}:
                    self._keys.setdefault(spelling, {}).setdefault(key, rank)
        self._starts = {word[:end] for word in self._keys for end in range(1, len(word) + 1)}

    def keys_of(self, label: str) -> Mapping[str, int]:
        return self._keys.get(squeeze(label), {})

    def hits(self, row: Row) -> list[Hit]:
        text = row.plain
        hits: list[Hit] = []
        for start, end, keys in self._matches(text):
            after = _AFTER.match(text, end)
            assert after
            colon = bool(after["colon"])
            strong = colon or bool(_OPENS.search(text, max(start - 20, 0), start)) or start == 0
            closed = colon or text[after.end() : after.end() + 1] in ("", "\t")
            hit = Hit(Place(row, start, end), dict(keys), strong, closed, colon, after.end())
            if hits and _one_label(hits[-1], hit):
                continue
            hits.append(hit)
        until = len(text)
        for at in reversed(range(len(hits))):
            hit = hits[at]
            hit.until = min(until, hit.after + 300)
            if hit.colon or (hit.strong and (hit.closed or QUALIFIER.match(text, hit.after))):
                until = hit.place.start if hit.place.start >= hits[at - 1].after or not at else until
        return hits

    def _matches(self, text: str) -> Iterator[tuple[int, int, dict[str, int]]]:
        start, size = 0, len(text)
        while start < size:
            best = None
            if text[start] in self._starts and not (start and _one_word(text[start - 1], text[start])):
                word = ""
                for end in range(start, min(start + 60, size)):
                    if text[end] in _IGNORED or (text[end] == "\t" and _spread(text, end)):
                        continue
                    word += text[end]
                    if word not in self._starts:
                        break
                    following = text[end + 1 : end + 2]
                    if word in self._keys and not (following.isalpha() and _one_word(text[end], following)):
                        best = (start, end + 1, self._keys[word])
            if best and re.match(r"_\w|[-.\w]{0,30}@", text[best[1] : best[1] + 32]):
                best = None  # part of a code or of an e-mail address
            if best:
                yield best
            start = best[1] if best else start + 1


def _one_word(left: str, right: str) -> bool:
    return (left.isalnum() or left == "_") and right.isalnum() and not is_wide(left) and not is_wide(right)


def _spread(text: str, tab: int) -> bool:
    """Whether the gap is inside a Chinese label whose characters are set far apart: 名    称."""
    left, right = text[max(tab - 2, 0) : tab].rjust(2), text[tab + 1 : tab + 3].ljust(2)
    return is_wide(left[1]) and is_wide(right[0]) and not (is_wide(left[0]) and is_wide(right[1]))


def _one_label(first: Hit, second: Hit) -> bool:
    """Joins a label to its translation, as in "Datum / Date:"."""
    gap = first.row.plain[first.place.end : second.place.start]
    shared = {key for key in first.keys.keys() & second.keys.keys() if not key.startswith("line.")}
    if first.colon or "\t" in gap or not _JOINS.fullmatch(gap.lstrip(".")) or not shared - {"other"}:
        return False
    if second.after > first.after:
        first.after, first.closed, first.colon = second.after, second.closed, second.colon
    first.strong |= second.strong
    return True

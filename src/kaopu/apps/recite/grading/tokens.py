"""A text as the things that are graded: characters in Chinese, words in English."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from kaopu.apps.recite.grading.characters import HAN, fold, has_han, is_han
from kaopu.apps.recite.grading.numerals import spellings

_LETTER = rf"(?:[^\W\d_{HAN}]|[\u0300-\u036f])"
_TOKEN = re.compile(
    rf"([{HAN}])|(\d+(?:,\d{{3}}(?!\d))*(?:\.\d+)?(?:%|(?:st|nd|rd|th)(?![a-z]))?)|{_LETTER}+(?:'{_LETTER}+)*"
)
_CLAUSE_END = re.compile(r"[,。.!?;:\n\r…]")
_SENTENCE_END = re.compile(r"[。.!?;\n\r]")
_SPACED = re.compile(rf"[{HAN}]{{2}}\s+[{HAN}]{{2}}")
_LINE_NUMBER = re.compile(r"^\(?\d{1,3}[.、)](?= ?[^\W\d])", re.MULTILINE)


@dataclass(frozen=True)
class Tokens:
    """`keys` are what is compared, and `spans` where each one stands in `source`."""

    source: str
    keys: list[str]
    spans: list[tuple[int, int]]

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def chinese(self) -> bool:
        return 2 * sum(len(key) == 1 and key > "\u2e80" for key in self.keys) >= len(self.keys)

    @cached_property
    def lines(self) -> list[range]:
        """The tokens of each 句. In Chinese any pause ends one, and in English a sentence or a line does."""
        text = fold(self.source)
        end = _CLAUSE_END if self.chinese else _SENTENCE_END
        if self.chinese and not end.search(text.strip()) and _SPACED.search(text):
            end = re.compile(r"\s")
        starts = [
            at
            for at, ((_, left), (right, _)) in enumerate(pairwise(self.spans), 1)
            if left < right and end.search(text, left, right)
        ]
        return [range(a, b) for a, b in pairwise([0, *starts, len(self.keys)]) if a < b]

    @cached_property
    def line_of(self) -> list[int]:
        return [number for number, line in enumerate(self.lines) for _ in line]

    @cached_property
    def edges(self) -> set[int]:
        """Where lines begin and end."""
        return {0, *(line.stop for line in self.lines)}

    def text(self, chosen: Iterable[int]) -> str:
        """Those tokens as they were written, without punctuation."""
        pieces = [self.source[start:end] for start, end in dict.fromkeys(self.spans[at] for at in chosen)]
        spaced = (" " * bool(a and not is_han(a) and not is_han(b)) + b for a, b in pairwise(["", *pieces]))
        return "".join(spaced)


def tokenize(text: str, beside: str = "") -> Tokens:
    """Digits become numerals, read as the text `beside` has them where there is a choice."""
    folded = _LINE_NUMBER.sub(lambda number: " " * len(number[0]), fold(text))
    keys: list[str] = []
    spans: list[tuple[int, int]] = []
    known: _Phrases | None = None
    for found in _TOKEN.finditer(folded):
        if found[2]:
            known = known or _Phrases(beside, chinese=bool(has_han(folded) or has_han(beside)))
            following = _TOKEN.search(folded, found.end(), found.end() + 20)
            read = known.reading(found[2], keys[-1:], [following[0]] if following else [])
            keys += read
            spans += [found.span()] * len(read)
        else:
            keys.append(found[1] or unicodedata.normalize("NFC", found[0].replace("'", "")))
            spans.append(found.span())
    return Tokens(text, keys, spans)


class _Phrases:
    """The wording of another text, to choose how a number in this one is read."""

    def __init__(self, text: str, *, chinese: bool) -> None:
        keys = [token[0] for token in _TOKEN.finditer(fold(text))]
        self._whole, self._keys, self._chinese = f" {' '.join(keys)} ", set(keys), chinese

    def reading(self, number: str, before: list[str], after: list[str]) -> list[str]:
        ways = spellings(number, chinese=self._chinese)
        possible = [way for way in ways if self._keys.issuperset(way)]
        for left, right in ((before, after), (before, []), ([], after)) if possible[1:] else ():
            for way in possible:
                if f" {' '.join([*left, *way, *right])} " in self._whole:
                    return way
        return next((way for way in possible if f" {' '.join(way)} " in self._whole), ways[0])

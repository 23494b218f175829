"""A text cut into sentences, clauses and words, with its figures."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from kaopu.evidence.figures import find_figures
from kaopu.evidence.layout import HEADING, sentences
from kaopu.evidence.value import Value
from kaopu.evidence.words import HAN, folded, key, keys, synonyms

Span = tuple[int, int]

_COPY = 0.8
_ARTICLE = 50  # words; a shorter text can be much like another by filling in the same form
_BREAK = re.compile(r"(?<!\d),|,(?!\d)|\|| but | while | whereas |但")
_JOIN = re.compile(r" (?:and|or) |[或和及(、]")
_LABEL = re.compile(r".{1,120}[:?]\s*")


@dataclass(frozen=True, slots=True)
class Word:
    """`tag` is the part of speech of a Chinese word, and "capital" for another that starts with one."""

    start: int
    end: int
    key: str
    tag: str

    @property
    def filler(self) -> bool:
        return self.key in keys("filler")

    @property
    def telling(self) -> bool:
        return not self.filler and self.key not in keys("light")

    @property
    def proper(self) -> bool:
        return not self.filler and (self.tag == "capital" or self.tag[:2] in ("nr", "ns", "nt", "nz"))


class Reading:
    """Positions are the same in `text` and in its folded form, `plain`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.plain = folded(text)
        self.sentences = sentences(text) or [(0, 0)]
        self.words = list(self._words())
        self._starts = [word.start for word in self.words]
        self.figures = find_figures(self.plain)

    def _words(self) -> Iterator[Word]:
        for piece in _pieces().finditer(self.plain):
            if not piece[1]:
                yield Word(
                    *piece.span(), key(piece[0]), "capital" if self.text[piece.start()].isupper() else ""
                )
                continue
            import rjieba

            start = piece.start()
            for word, tag in rjieba.tag(piece[0]):
                yield Word(start, start + len(word), word, tag)
                start += len(word)

    def index(self, position: int) -> int:
        """How many words start before `position`."""
        return bisect_left(self._starts, position)

    def within(self, start: int, end: int) -> list[Word]:
        return self.words[self.index(start) : self.index(end)]

    def said(self, word: Word) -> str:
        return self.plain[word.start : word.end]

    def figures_in(self, start: int, end: int) -> list[Value]:
        first, last = (bisect_left(self.figures, at, key=lambda figure: figure.start) for at in (start, end))
        return self.figures[first:last]

    def is_figure(self, position: int) -> bool:
        return any(position < figure.end for figure in self.figures_in(position - 60, position + 1))

    def sentence(self, position: int) -> Span:
        return _around(self.sentences, position)

    def clause(self, position: int) -> Span:
        return _around(self._clauses, position)

    @cached_property
    def _clauses(self) -> list[Span]:
        """Commas end a clause, and so does "and" or "or" between two figures."""
        cuts = {start for start, _ in self.sentences} | {m.end() for m in _BREAK.finditer(self.plain)}
        for before, after in zip(self.figures, self.figures[1:], strict=False):
            joined = _JOIN.search(self.plain, before.end, max(after.start, before.end))
            if (
                joined
                and before.kind == after.kind
                and not _BREAK.search(self.plain, before.end, after.start)
            ):
                cuts.add(joined.end())
        cuts -= {at for figure in self.figures for at in range(figure.start + 1, figure.end)}
        ordered = sorted(cuts)
        return list(zip(ordered, [*ordered[1:], len(self.text)], strict=True))

    def headings(self, position: int) -> tuple[Span, ...]:
        """The headings, label or question that a sentence stands under, the nearest first."""
        return self._headings[self.sentence(position)]

    @cached_property
    def _headings(self) -> dict[Span, tuple[Span, ...]]:
        found: dict[Span, tuple[Span, ...]] = {}
        path: list[tuple[int, Span]] = []
        previous = 0
        for span in self.sentences:
            heading = HEADING.match(self.text, *span)
            level = len(heading[1]) if heading else 7 if _LABEL.fullmatch(self.plain, *span) else None
            if level:
                path = [entry for entry in path if entry[0] < level]
            elif (
                path
                and path[-1][0] == 7
                and path[-1][1][1] < previous
                and "\n\n" in self.text[previous : span[0]]
            ):
                path.pop()  # a label holds for one paragraph
            found[span] = tuple(above for _, above in reversed(path))
            if level:
                path.append((level, span))
            previous = span[1]
        return found

    def find(self, spellings: Iterable[str]) -> list[Span]:
        """Where any of these keys stands. Chinese is found by its characters, however it was segmented."""
        spans: list[Span] = []
        for spelling in spellings:
            if HAN.match(spelling):
                spans += (match.span() for match in re.finditer(re.escape(spelling), self.plain))
            else:
                spans += self._by_key.get(spelling, ())
        return sorted(spans)

    @cached_property
    def triples(self) -> set[tuple[str, ...]]:
        """Each three words in a row. Texts that share few have not been copied from each other."""
        words = [word.key for word in self.words]
        return set(zip(words, words[1:], words[2:], strict=False)) or {tuple(words)}

    def copies(self, other: Reading) -> bool:
        """Whether the shorter of the two is in the other nearly word for word."""
        return len(self.triples & other.triples) >= _COPY * min(len(self.triples), len(other.triples))

    def is_edition_of(self, other: Reading) -> bool:
        """Whether they are one text, whatever was changed in it."""
        return min(len(self.words), len(other.words)) >= _ARTICLE and self.copies(other)

    @cached_property
    def _by_key(self) -> dict[str, list[Span]]:
        found = defaultdict(list)
        for word in self.words:
            found[word.key].append((word.start, word.end))
        return found


@cache
def _pieces() -> re.Pattern[str]:
    """A run of Chinese, a phrase that stands for one word ("head office"), or a word."""
    phrases = "|".join(word for word in synonyms() if " " in word)
    return re.compile(rf"([\u3400-\u9fff]+)|(?:{phrases})\b|[^\W_\u3400-\u9fff]+(?:[.,]\d+)*")


def _around(spans: list[Span], position: int) -> Span:
    return spans[max(bisect_right(spans, position, key=lambda span: span[0]) - 1, 0)]

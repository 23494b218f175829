"""Checks an answer against the passages that it cites."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from kaopu.core.evidence import CitationProblem, Passage
from kaopu.evidence.figures import find_figures
from kaopu.evidence.layout import LIST_NUMBER, sentences
from kaopu.evidence.value import Value, agree, comparable
from kaopu.evidence.words import folded, listed

_CITATION = re.compile(r"[\[【]\^?(\d{1,3}(?: ?[-,、] ?\d{1,3}){0,20})[\]】](?!\()")
_BEFORE_WORDS = re.compile(r" {1,40}(?=\S)")
_CODE = re.compile(r"`[^`\n]{1,200}`")
_ROUNDED = Decimal("0.2")  # the widest that "about 1,200" or "1.2 million" is, as a share of itself
_MOST = 50  # problems, after which the rest of an answer is not read

Marks = list[tuple[int, list[int]]]  # where each citation stands, and its numbers


def check_citations(
    answer: str, passages: Sequence[Passage], question: str = "", *, known: Sequence[str] = ()
) -> list[CitationProblem]:
    """What is wrong with the answer's citations and figures; an empty list if nothing is.

    A figure must be in a passage that its sentence cites, in any spelling (1.2万 is 12,000). A sentence that
    cites nothing goes by the next citation in its paragraph, or else by all. Figures in `question` or in
    the `known` texts may be repeated. One that the answer works out, such as a sum, is reported like any
    other. An answer that only says that the passages do not tell needs no citation.
    """
    numbered = {passage.number: passage for passage in passages}
    plain = folded(answer)
    marks, cited = _marks(plain), cited_in(answer)
    valid = ", ".join(f"[{number}]" for number in numbered) or "none"
    problems = [
        CitationProblem("unknown_citation", f"There is no passage [{number}]. The passages are: {valid}.")
        for number in cited
        if number not in numbered
    ]
    declines = listed("declining").search(plain) and not re.search(r"\d", plain)
    if numbered and answer.strip() and not (cited or declines):
        message = f"The answer cites nothing. After each statement, put the passage it comes from: {valid}."
        problems.append(CitationProblem("no_citation", message))

    plain = _blank(_blank(plain, _CITATION), LIST_NUMBER)
    sources = {number: _Source(_all_text(passage)) for number, passage in numbered.items()}
    asked, given = _Source(folded(question)), _Source(folded("\n".join(known)))
    figures, scopes = find_figures(plain), _scopes(answer, plain, marks)
    for figure in figures:
        written = answer[figure.start : figure.end]
        own = [n for n in dict.fromkeys(_scope(scopes, figure.start) or cited) if n in numbered]
        if (cited and not own) or _is_incidental(figure, written) or asked.shows(figure):
            continue
        holders = [n for n, source in sources.items() if source.shows(figure) or source.quotes(figure, plain)]
        if own and set(own).isdisjoint(holders):
            if not given.shows(figure):
                problems.append(_unsupported(written, own, holders))
        elif holders and all(_is_overruled(figure, numbered[n]) for n in holders):
            rivals = (f for f in figures if comparable(_bare(figure), _bare(f)) and not agree(figure, f))
            if not any(rivals):
                message = f'"{written}" in [{holders[0]}] was overruled by a better source.'
                problems.append(CitationProblem("overruled_figure", f"{message} Give the value that holds."))
        if len(problems) >= _MOST:
            break
    return list(dict.fromkeys(problems))


class _Source:
    """Folded text in which figures are sought. It is read only if one is."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _figures(self) -> set[Value]:
        return set(map(_bare, find_figures(self._text)))

    def shows(self, figure: Value) -> bool:
        bare = _bare(figure)
        return bare in self._figures or any(_shows(own, bare) for own in self._figures)

    def quotes(self, figure: Value, answer: str) -> bool:
        """A bare number may be part of a name, a version or a date."""
        digits = re.escape(answer[figure.start : figure.end])
        return not figure.unit and bool(re.search(rf"(?<![\d.,]){digits}(?![.,]?\d)", self._text))


def _unsupported(written: str, cited: list[int], holders: list[int]) -> CitationProblem:
    fix = (
        f"It is in [{holders[0]}]: cite that."
        if holders
        else "Use the passage's own figure, or leave it out."
    )
    where = "".join(f"[{number}]" for number in cited)
    return CitationProblem("unsupported_figure", f'"{written}" is not in {where}. {fix}')


def cited_in(answer: str) -> list[int]:
    """The numbers of the passages that an answer cites, in order."""
    return list(dict.fromkeys(number for _, numbers in _marks(folded(answer)) for number in numbers))


def _marks(plain: str) -> Marks:
    return [(m.start(), list(_numbers(m[1]))) for m in _CITATION.finditer(_blank(plain, _CODE))]


def _numbers(written: str) -> Iterator[int]:
    for part in re.split("[,、]", written):
        ends = [int(end) for end in part.split("-")]
        yield from range(ends[0], ends[-1] + 1) if 0 < ends[-1] - ends[0] < 20 else ends


def _blank(text: str, shape: re.Pattern[str]) -> str:
    return shape.sub(lambda match: " " * len(match[0]), text)


def _all_text(passage: Passage) -> str:
    parts = (
        passage.title,
        passage.heading,
        passage.text,
        passage.source,
        passage.at,
        passage.version,
        passage.page,
    )
    return folded("\n".join(str(part) for part in parts if part))


def _scopes(answer: str, plain: str, marks: Marks) -> list[tuple[int, list[int]]]:
    """Where each sentence starts, with its citations (they may follow its full stop) or the next one's."""
    prose = "".join(" " if blank == " " else own for own, blank in zip(answer, plain, strict=True))
    spans = sentences(prose) or [(0, 0)]
    scopes: list[tuple[int, list[int]]] = [(start, []) for start, _ in spans]
    for at, numbers in marks:
        # One that opens a line, as in a list of sources, belongs to the words after it.
        opens = answer[at - 1 : at] == "\n" and _BEFORE_WORDS.match(plain, at)
        _scope(scopes, opens.end() if opens else at).extend(numbers)
    for at in reversed(range(len(spans) - 1)):
        if not scopes[at][1] and "\n\n" not in plain[spans[at][1] : spans[at + 1][0]]:
            scopes[at] = scopes[at][0], scopes[at + 1][1]
    return scopes


def _scope(scopes: list[tuple[int, list[int]]], position: int) -> list[int]:
    return scopes[max(bisect_right(scopes, position, key=lambda scope: scope[0]) - 1, 0)][1]


def _is_incidental(figure: Value, written: str) -> bool:
    """ "Two sources" and 一次 are prose, not figures."""
    return (
        figure.kind == "number"
        and figure.unit in ("", "count")
        and figure.high <= 3
        and not re.search(r"\d", written)
    )


def _bare(value: Value) -> Value:
    return replace(value, start=0, end=0, role="", unit="" if value.kind == "time" else value.unit)


def _shows(source: Value, figure: Value) -> bool:
    """Whether `figure` says no more than `source`: it may be rounder, but not more exact."""
    if not (comparable(source, figure) and agree(source, figure)):
        return False
    if figure.kind == "date":
        return all(
            ours is None or theirs for ours, theirs in zip(figure.days[0], source.days[0], strict=True)
        )
    if figure.kind == "number" and figure.high - figure.low > _ROUNDED * abs(figure.high):
        return all(agree(source, replace(figure, low=end, high=end)) for end in (figure.low, figure.high))
    return True


def _is_overruled(figure: Value, passage: Passage) -> bool:
    return any(_Source(folded(value)).shows(figure) for value in passage.overruled)

"""Reading aloud: how much of the text was read, how fast, and where the reader stopped or went back."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from kaopu.apps.recite.grading import compare
from kaopu.apps.recite.grading.results import PASS_MARK, Grade
from kaopu.apps.recite.library.texts import Text
from kaopu.core.phrases import Language

PAUSE, PAUSE_AT_A_BREAK = 1.0, 2.5  # seconds of silence that count, inside a line and between two
# Characters or words a minute. Verse is read slowly, so the ranges are wide.
_STEADY = {True: (80, 260), False: (60, 180)}
_BRIEFEST = 0.5  # seconds, below which there is no pace to speak of
_KINDS = {"missing": "skipped", "extra": "added", "order": "order"}


@dataclass(frozen=True)
class Word:
    """A piece of a transcript, and when it was said, in seconds."""

    text: str
    start: float
    end: float


@dataclass(frozen=True)
class Fluency:
    """`pace` is characters or words a minute. It and `pauses` are None without a recording's times."""

    completeness: float
    pace: int | None
    speed: Literal["slow", "steady", "fast"] | None
    pauses: int | None
    restarts: int


def grade_reading(
    text: str | Text,
    heard: str,
    words: Sequence[Word] = (),
    *,
    pass_mark: float = PASS_MARK,
    language: Language | None = None,
) -> tuple[Grade, Fluency]:
    """The kinds of error are `skipped`, `misread`, `added` and `order`, and at no cost, `pause` and `restart`."""
    compared = compare(text, heard, spoken=True, language=language)
    grade = compared.grade(pass_mark)
    errors = [replace(error, kind=_KINDS.get(error.kind, "misread")) for error in grade.errors]
    skipped = sum(
        end - start
        for e in grade.errors
        if e.kind == "missing"
        for start, end in [_tokens(compared.text.lines, e.lines, e.places)]
    )

    starts = [compared.said.spans[j][0] for j in compared.matched.values()]
    places, offset, pauses = list(compared.matched), 0, {}
    for before, word in pairwise(words):
        offset = max(heard.find(before.text.strip(), offset), offset) + len(before.text.strip())
        if 0 < (at := bisect_left(starts, offset)) < len(places):
            silence = word.start - before.end
            if silence >= (PAUSE_AT_A_BREAK if places[at] in compared.text.edges else PAUSE):
                pauses[at] = compared.note("pause", places[at], f"{silence:.1f}")

    seconds = words[-1].end - words[0].start if words else 0
    pace = round(60 * (grade.total - skipped) / seconds) if seconds >= _BRIEFEST else None
    slow, fast = _STEADY[compared.text.chinese]
    fluency = Fluency(
        1 - skipped / grade.total,
        pace,
        None if pace is None else "slow" if pace < slow else "fast" if pace > fast else "steady",
        len(pauses) if words else None,
        len(grade.restarts),
    )
    noted = sorted([*errors, *pauses.values(), *grade.restarts], key=lambda error: error.spans)
    return replace(grade, errors=noted), fluency


def _tokens(lines: list[range], numbers: tuple[int, int], places: tuple[int, int]) -> tuple[int, int]:
    return lines[numbers[0] - 1].start + places[0] - 1, lines[numbers[1] - 1].start + places[1]

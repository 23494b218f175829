"""What grading finds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

PASS_MARK = 0.85
MAX_CHARACTERS = 20_000

Status = Literal["graded", "empty", "unrelated"]
Span = tuple[int, int]


@dataclass(frozen=True)
class Mistake:
    """One mistake, however many characters it takes in.

    `lines` and `places` are the first and last line, and the place in each, counted from 1 as `position` words
    them. `spans` are the parts of the reference to mark, as slices. For `extra` the one span is empty, and
    stands where the extra was put. `label` is a model's name for a mistake of the kind `other`.
    """

    kind: str
    expected: str
    actual: str
    position: str
    sounds_alike: bool = False
    looks_alike: bool = False
    lines: Span = (0, 0)
    places: Span = (0, 0)
    spans: tuple[Span, ...] = ()
    label: str = ""


@dataclass(frozen=True)
class Line:
    """One 句 of the reference. It is `right` if no mistake touches it."""

    text: str
    correct: int
    total: int
    right: bool


@dataclass(frozen=True)
class Grade:
    """`accuracy` is `correct` ÷ (`total` + `extra`).

    A `status` other than "graded" says that there was no attempt at this text. `restarts` are where a speaker
    went back, which costs nothing.
    """

    accuracy: float
    passed: bool
    errors: list[Mistake]
    lines: list[Line]
    correct: int
    total: int
    extra: int
    pass_mark: float = PASS_MARK
    status: Status = "graded"
    restarts: tuple[Mistake, ...] = ()

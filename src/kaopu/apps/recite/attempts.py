"""What a pupil hands in, and what they get back."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from kaopu import Language
from kaopu.apps.recite.grading import PASS_MARK, Grade, Line, Mistake, grade
from kaopu.apps.recite.grading.dictation import grade_dictation
from kaopu.apps.recite.grading.reading import Fluency, Word, grade_reading
from kaopu.apps.recite.grading.results import Status
from kaopu.apps.recite.library.texts import Text

Mode = Literal["spoken", "written", "dictation", "reading"]
Review = bool | Literal["if_due"]
NOTES = ("pause", "restart")  # kinds that are shown, but are no mistake to drill


class Attempt(BaseModel):
    """One try at a text, which is named by `content_id` or given whole as `reference`."""

    text: str = Field(description="What the pupil said or wrote.")
    content_id: str | None = Field(
        default=None, max_length=200, description="An id, or a title that only one text has."
    )
    reference: str | None = None
    passage: tuple[int, int] | None = Field(
        default=None, description="The first and last 句, counted from 1."
    )
    review: Review = Field(default=False, description="Whether it moves the review plan. Practice does not.")
    language: Language | None = Field(
        default=None, description="Of the feedback. By default, the text's own."
    )


class Reading(Attempt):
    words: list[Word] = Field(
        default=[],
        max_length=20_000,
        fail_fast=True,
        description="From the transcription, for pace and pauses.",
    )


@dataclass(frozen=True)
class Error(Mistake):
    """A mistake, with a sentence that says what it is, and the number of `times` that it has now been made."""

    message: str = ""
    tip: str = ""
    times: int = 1


class Result(BaseModel):
    """With a `status` of "empty" or "unrelated" nothing was graded, and `encouragement` says why."""

    attempt_id: str = ""
    status: Status
    content_id: str
    title: str
    mode: Mode
    language: Language
    accuracy: float
    pass_mark: float
    passed: bool
    need_retry: bool
    errors: list[Error]
    lines: list[Line]
    fluency: Fluency | None = None
    encouragement: str
    memory_tips: list[str]
    feedback_by: Literal["template", "model", "cache"] = "template"
    next_review: date | None = None


def assess(
    mode: Mode,
    text: Text,
    said: str,
    words: list[Word] | None = None,
    *,
    pass_mark: float = PASS_MARK,
    language: Language,
) -> tuple[Grade, Fluency | None]:
    if mode == "reading":
        return grade_reading(text, said, words or (), pass_mark=pass_mark, language=language)
    if mode == "dictation":
        return grade_dictation(text.body, said, pass_mark=pass_mark, language=language), None
    return grade(text, said, mode, pass_mark=pass_mark, language=language), None

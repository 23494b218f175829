"""An attempt as a journaled workflow: a draft, then the grade with all its writes, then at most one model call.

A short attempt is graded in less time than a commit takes, so its draft and its grade share one.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, Self, TypeVar

from sqlalchemy import Connection

from kaopu import Context, Fault, Flow, InputError, Language, NotFound, Refused, tool, workflow
from kaopu.apps.recite import advice, feedback, service
from kaopu.apps.recite.advice import Advice, Tips
from kaopu.apps.recite.attempts import Attempt, Mode, Reading, Result, Review
from kaopu.apps.recite.grading.reading import Word
from kaopu.apps.recite.library.texts import Text, curriculum
from kaopu.apps.recite.records import people, progress, shelf
from kaopu.apps.recite.records.reports import Stubborn
from kaopu.apps.recite.review import Plan, is_review, replan
from kaopu.core.values import dumps
from kaopu.runtime.agent import ModelChoice
from kaopu.tools import Workflow

T = TypeVar("T")

NAMES: dict[Mode, str] = {
    "spoken": "recite",
    "written": "write_out",
    "dictation": "dictate",
    "reading": "read_aloud",
}
SHORT = 200  # characters


@dataclass(frozen=True)
class Draft:
    id: str
    content_id: str
    title: str
    day: date
    pass_mark: float
    language: Language

    def key(self, ctx: Context[Any]) -> progress.Key:
        return progress.Key(ctx.user, self.day, self.id)


async def read(ctx: Context[Any], work: Callable[[Connection], T]) -> T:
    assert ctx.database
    try:
        return await ctx.database.read(work)
    except (InputError, NotFound) as error:
        raise Refused("bad_attempt", str(error)) from None


def _save_draft(ctx: Context[Any], db: Connection, mode: Mode, attempt: Attempt, result: Draft) -> None:
    if attempt.reference is not None:  # kept, so that it can be reviewed
        text = shelf.given(attempt.reference, words=mode == "dictation")
        if text.id not in curriculum():
            try:
                shelf.add(db, ctx.user, [text], ctx.timestamp, result.language)
            except InputError as error:
                raise Refused("shelf_full", str(error)) from None
    about = {"content": result.content_id, "title": result.title, "mode": mode, "pass_mark": result.pass_mark}
    progress.draft(db, result.key(ctx), at=ctx.timestamp, said=attempt.text, **about)


def _draft(ctx: Context[Any], db: Connection, mode: Mode, attempt: Attempt, key: str) -> tuple[Draft, Text]:
    pupil = people.pupil(db, ctx.user)
    text, language = service.text_for(db, pupil, attempt, mode)
    return Draft(key, text.id, text.label, pupil.day(ctx.timestamp), pupil.pass_mark, language), text


@tool(on_success=_save_draft, shared=False)
async def open_attempt(ctx: Context[Any], mode: Mode, attempt: Attempt, *, key: str) -> Draft:
    """Put an attempt on record before it is graded."""
    return await read(ctx, lambda db: _draft(ctx, db, mode, attempt, key)[0])


@dataclass(frozen=True)
class _Grading:
    """All that a grade depends on in the records."""

    draft: Draft
    mode: Mode
    text: Text
    past: feedback.Past
    plan: Plan | None

    @classmethod
    def read(cls, db: Connection, user: str, mode: Mode, draft: Draft, text: Text) -> Self:
        past = progress.past(db, user, text.id, mode, draft.day)
        return cls(draft, mode, text, past, progress.plan(db, user, text.id))

    def grade(self, said: str, words: list[Word], review: Review) -> Result:
        draft, plan = self.draft, self.plan
        settings: dict[str, Any] = {
            "pass_mark": draft.pass_mark,
            "language": draft.language,
            "past": self.past,
        }
        reviewed = bool(plan and is_review(plan, draft.day, review))
        result = feedback.marked(self.mode, self.text, said, words, reviewed=reviewed, **settings)
        after, _ = replan(plan, draft.day, result, review) or (plan, None)
        return result.model_copy(update={"attempt_id": draft.id, "next_review": after and after.next_review})


def _save_result(ctx: Context[Any], db: Connection, draft: Draft, review: Review, result: Result) -> None:
    progress.record(db, draft.key(ctx), result, review)


@tool(on_success=_save_result, shared=False)
async def grade_attempt(ctx: Context[Any], draft: Draft, review: Review, words: list[Word]) -> Result:
    """Grade a drafted attempt, with feedback from the templates."""

    def work(db: Connection) -> tuple[_Grading, str]:
        row = progress.attempt(db, draft.key(ctx))
        text = curriculum().get(row.content) or shelf.find(db, people.pupil(db, ctx.user), row.content)
        return _Grading.read(db, ctx.user, row.mode, draft, text), row.said

    grading, said = await read(ctx, work)
    return await asyncio.to_thread(grading.grade, said, words, review)


def _save_both(
    ctx: Context[Any], db: Connection, mode: Mode, attempt: Attempt, result: tuple[Draft, Result]
) -> None:
    _save_draft(ctx, db, mode, attempt, result[0])
    _save_result(ctx, db, result[0], attempt.review, result[1])


@tool(on_success=_save_both, shared=False)
async def open_and_grade(
    ctx: Context[Any], mode: Mode, attempt: Attempt, *, key: str
) -> tuple[Draft, Result]:
    """Both steps in one."""
    grading = await read(
        ctx, lambda db: _Grading.read(db, ctx.user, mode, *_draft(ctx, db, mode, attempt, key))
    )
    return grading.draft, await asyncio.to_thread(grading.grade, attempt.text, [], attempt.review)


async def _graded(ctx: Flow[Any], mode: Mode, attempt: Attempt, words: list[Word]) -> tuple[Draft, Result]:
    given = attempt.model_dump(exclude={"words"})
    if len(attempt.text) <= SHORT and not words:
        with suppress(Fault):  # the two steps put the failure on record
            draft, result = await ctx.step(open_and_grade, mode=mode, attempt=given)
            return draft, result
    draft = await ctx.step(open_attempt, mode=mode, attempt=given)
    try:
        return draft, await ctx.step(grade_attempt, draft=draft, review=attempt.review, words=words)
    except (Fault, Refused) as error:
        await ctx.step(note_failure, draft=draft, failure=error.message)
        raise


@tool(on_success=lambda ctx, db, draft, failure: progress.fail(db, draft.key(ctx), failure), shared=False)
async def note_failure(draft: Draft, failure: str) -> None:
    """Record why an attempt was not graded, or why a model's advice was not used."""


@tool
async def recall_advice(ctx: Context[Any], asked: str) -> Advice | None:
    """What a model once told this pupil about the same mistakes in the same text."""
    data = await read(ctx, lambda db: progress.cached_advice(db, ctx.user, asked))
    return Advice.model_validate(data) if data else None


def _save_advice(ctx: Context[Any], db: Connection, draft: Draft, given: Advice, advised: Result) -> None:
    progress.keep_advice(
        db, draft.key(ctx), advice.cache_key(advised), given.model_dump(mode="json"), advised
    )


@tool(on_success=_save_advice, shared=False)
async def keep_advice(draft: Draft, given: Advice, advised: Result) -> None:
    """Store a model's advice with its attempt, and for the next time."""


def attempts(models: Sequence[ModelChoice], small: Sequence[ModelChoice]) -> dict[Mode, Workflow[Result]]:
    """A workflow for each mode. Simple cases go to the `small` models."""
    advisers = [
        advice.adviser(name, chosen, advice.COACHING, Advice)
        for name, chosen in (("coach", models), ("quick_coach", small))
        if models
    ]
    steps = [open_attempt, grade_attempt, open_and_grade, note_failure, recall_advice, keep_advice, *advisers]

    async def run(ctx: Flow[Any], mode: Mode, attempt: Attempt, words: list[Word]) -> Result:
        draft, result = await _graded(ctx, mode, attempt, words)
        return await advised(ctx, draft, result) if advisers and result.status == "graded" else result

    async def advised(ctx: Flow[Any], draft: Draft, result: Result) -> Result:
        try:
            given = cached = await ctx.step(recall_advice, asked=advice.cache_key(result))
            given = given or await ctx.step(
                advisers[advice.is_simple(result)], request=advice.request_for(result)
            )
            if not (failure := advice.objection(given, result)):
                better = advice.applied(given, result, "cache" if cached else "model")
                await ctx.step(keep_advice, draft=draft, given=given, advised=better)
                return better
        except (Fault, Refused) as error:
            failure = f"The model failed: {error.message}"
        await ctx.step(note_failure, draft=draft, failure=failure)
        return result

    def of(mode: Mode) -> Workflow[Result]:
        async def typed(ctx: Flow[Any], attempt: Attempt) -> Result:
            return await run(ctx, mode, attempt, [])

        async def timed(ctx: Flow[Any], attempt: Reading) -> Result:
            return await run(ctx, mode, attempt, attempt.words)

        declare = workflow(
            steps=steps,
            name=NAMES[mode],
            description=f"Grade and record a {mode} attempt.",
            say=feedback.summary,
        )
        return declare(timed if mode == "reading" else typed)

    return {mode: of(mode) for mode in NAMES}


def _save_tips(ctx: Context[Any], db: Connection, tips: list[tuple[str, str, str]]) -> None:
    progress.keep_tips(db, ctx.user, {(content, pattern): tip for content, pattern, tip in tips})


@tool(on_success=_save_tips, shared=False)
async def keep_tips(tips: list[tuple[str, str, str]]) -> None:
    """Store a model's tips with their patterns."""


def weekly_tips(models: Sequence[ModelChoice]) -> Workflow[int]:
    """One call for all of a week's stubborn mistakes. Nobody waits for it."""
    adviser = advice.adviser("weekly_coach", models, advice.WEEKLY, Tips)

    @workflow(steps=[adviser, keep_tips], name="weekly_tips")
    async def write(ctx: Flow[Any], mistakes: list[Stubborn], language: Language) -> int:
        """Write tips for the mistakes that a pupil keeps making."""
        shown = {"title", "kind", "position", "expected", "actual", "count"}
        listed = [{"number": n} | one.model_dump(include=shown) for n, one in enumerate(mistakes, 1)]
        written = await ctx.step(adviser, request=dumps({"language": language, "mistakes": listed}))
        tips = [
            (one.content_id, one.pattern, tip[:300])
            for number, one in enumerate(mistakes, 1)
            if (tip := written.tips.get(number))
            and not advice.teaches([tip], [one.actual], one.actual, one.expected)
        ]
        await ctx.step(keep_tips, tips=tips)
        return len(tips)

    return write

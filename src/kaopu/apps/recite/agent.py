"""The agent `recitation`: what it understands in a chat, and the workflows that the routes call."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Self

from kaopu import Call, Context, Flow, Model, Orchestrator, Question, tool, workflow
from kaopu.apps.recite import service, workflows
from kaopu.apps.recite.attempts import Attempt, Mode
from kaopu.apps.recite.feedback import percent, summary
from kaopu.apps.recite.library.texts import Text, curriculum, letters
from kaopu.apps.recite.questions import ask_about_text, choose, named_in, texts_of, topic_of
from kaopu.apps.recite.records.progress import Due
from kaopu.apps.recite.records.reports import Period, Report
from kaopu.apps.recite.wording import phrase
from kaopu.runtime.agent import ModelChoice
from kaopu.skills import Skill

NAME = "recitation"
PATIENCE = 15  # seconds for which a child is kept waiting by one request to a model

INSTRUCTIONS = """\
You coach a child in reciting texts. Be brief and kind, in the child's language.
Only `start_reciting` grades: never judge a recitation yourself.
Say of a text only what `ask_about_text` returns. If it does not know, say so."""

_START = re.compile(
    r"(?:^|开始|[我想要来再先下]|帮我|检查)(?:背诵?|默写|复习)(?!过|了|完|得|的|景|后)|"
    r"^(?:please |let'?s |i want to |start |i'd like to )*(?:recit|review|write out)",
    re.IGNORECASE,
)
_DUE = re.compile(
    r"(?:复习|背)[点些]?(?:什么|啥|哪)|复习(?:计划|任务|清单)|[要该待需]复习的|what.{0,30}(?:review|due)",
    re.IGNORECASE,
)
_REPORT = re.compile(
    r"日报|周报|学习报告|背得怎么?样|my (?:report|progress)|(?:daily|weekly) report", re.IGNORECASE
)
_WEEK = re.compile("周|星期|week", re.IGNORECASE)
_WRITTEN = re.compile("默写|write", re.IGNORECASE)
_GIVING_UP = frozenset(["算了", "取消", "不背了", "不想背了", "先不背了", "cancel", "stop", "nevermind"])
_SHORT = 60  # characters. A longer reply to "go ahead" is the recitation, whatever words it holds.


@tool
async def listen(ctx: Context[Any], request: str) -> Attempt | Question | str:
    """Find the text that the child means, and hear them recite it."""
    answers, language, texts = list(ctx.answers), ctx.language, await texts_of(ctx)
    if answers and letters(answers[-1]) in _GIVING_UP:
        return phrase("given_up", language)
    if not (found := named_in(request, texts)):
        if not answers:
            return Question(phrase("which_title", language))
        found = named_in(answers.pop(0), texts)
    chosen = choose(found, answers, language) if found else None
    if not isinstance(chosen, Text):
        return chosen or phrase("not_in_library", language)
    if len(answers) <= (len(found) > 1):
        return Question(
            phrase("go_write" if _WRITTEN.search(request) else "go_recite", language, title=chosen.label)
        )
    return Attempt(content_id=chosen.id, text=answers[-1], review="if_due", language=language)


def _say_due(ctx: Context[Any], result: list[Due]) -> str:
    titles = [item.title for item in result]
    return "\n- ".join([phrase("due" if titles else "nothing_due", ctx.language), *titles])


@tool(say=_say_due)
async def due_reviews(ctx: Context[Any]) -> list[Due]:
    """The texts that are due for review today."""
    assert ctx.database
    reader = service.Reader(ctx.database)
    return await reader.due(await reader.pupil(ctx.user), ctx.timestamp)


def _say_report(ctx: Context[Any], result: Report) -> str:
    if result.accuracy is None:
        return phrase(f"no_{result.type}_report", ctx.language)
    counts = {"attempts": result.attempts, "mastered": len(result.mastered), "due": len(result.due)}
    return phrase(f"{result.type}_report", ctx.language, accuracy=percent(result.accuracy), **counts)


@tool(say=_say_report)
async def progress_report(ctx: Context[Any], request: str) -> Report:
    """How reciting has gone today, or this week."""
    assert ctx.database
    period: Period = "weekly" if _WEEK.search(request) else "daily"
    reader = service.Reader(ctx.database)
    return await reader.report(await reader.pupil(ctx.user), period, None, ctx.timestamp)


def is_for_the_coach(text: str) -> bool:
    """Whether a message is plainly about reciting, where other agents are listening too."""
    asks = topic_of(text) and ("《" in text or named_in(text, list(curriculum().values())))
    return bool(asks or _START.search(text) or _DUE.search(text) or _REPORT.search(text))


async def route(ctx: Context[Any], text: str) -> Call | None:
    if ctx.question and len(text) > _SHORT:
        return None
    if _DUE.search(text):
        return Call("due_reviews")
    if _REPORT.search(text):
        return Call("progress_report", request=text)
    if (
        topic_of(text)
        and named_in(text, await texts_of(ctx))
        and not (ctx.question and topic_of(text) in ("meaning", "text"))
    ):
        return Call("ask_about_text", request=text)
    if _START.search(text) and (
        not ctx.question or ((_START.match(text) or "我" in text) and named_in(text, await texts_of(ctx)))
    ):
        return Call("start_reciting", request=text)
    return Call("ask_about_text", request=text) if topic_of(text) and not ctx.question else None


class Coach(Orchestrator):
    """The orchestrator. Its workflows ask models too, so another model means new workflows."""

    def __init__(
        self, model: ModelChoice | Sequence[ModelChoice] | None, small_model: ModelChoice | None
    ) -> None:
        listed = [] if model is None else list(model) if isinstance(model, list | tuple) else [model]
        models: list[Any] = [Model(one, timeout=PATIENCE) if isinstance(one, str) else one for one in listed]
        self._small_model = small_model
        small: list[Any] = (
            [Model(small_model, timeout=PATIENCE) if isinstance(small_model, str) else small_model]
            if small_model
            else models[-1:]
        )
        attempts = workflows.attempts(models or small, [*small, *(one for one in models if one not in small)])

        @workflow(steps=[listen, attempts["spoken"], attempts["written"]], say=lambda result: result)
        async def start_reciting(ctx: Flow[Any], request: str) -> str:
            """Hear the child recite or write out a text, and grade it. `request` is their own words."""
            heard = await ctx.step(listen, request=request)
            mode: Mode = "written" if _WRITTEN.search(request) else "spoken"
            return (
                summary(await ctx.step(attempts[mode], attempt=heard))
                if isinstance(heard, Attempt)
                else str(heard)
            )

        skills = [
            Skill(
                "reciting",
                "背诵或默写一篇课文 Recite a text",
                examples=["开始背诵", "考考我"],
                tools=(start_reciting,),
            ),
            Skill("reviews", "今天的复习计划 What is due for review", tools=(due_reviews,)),
            Skill("progress", "学习报告和成绩 A report of progress", tools=(progress_report,)),
            Skill(
                "library", "诗文的作者、朝代、上下句和大意 A question about a text", tools=(ask_about_text,)
            ),
        ]
        super().__init__(
            NAME,
            skills,
            model=models,
            description="背诵、默写与复习 · A recitation coach",
            instructions=INSTRUCTIONS,
            commands=[*attempts.values(), *([workflows.weekly_tips(small)] if small else [])],
            routes=[route],
            unmatched=lambda ctx, text: phrase("help", ctx.language),
            memory=False,
        )

    def with_model(self, model: ModelChoice | Sequence[ModelChoice] | None) -> Self:
        return type(self)(model, self._small_model)


def recitation(
    model: ModelChoice | Sequence[ModelChoice] | None = None, *, small_model: ModelChoice | None = None
) -> Coach:
    """The agent. It needs no `deps`, and no model.

    `small_model` advises on simple cases and writes a week's tips. By default it is the last of `model`.
    """
    return Coach(model, small_model)

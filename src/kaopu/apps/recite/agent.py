"""The agent `recitation`: what it understands in a chat, and the workflows that the routes call."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Self

from kaopu import Answer, Call, Context, Flow, Model, Orchestrator, tool, workflow
from kaopu.apps.recite import service, workflows
from kaopu.apps.recite.attempts import Attempt
from kaopu.apps.recite.feedback import percent, summary
from kaopu.apps.recite.library.naming import named_in
from kaopu.apps.recite.library.texts import called, curriculum
from kaopu.apps.recite.listening import listen, mode_of
from kaopu.apps.recite.questions import ask_about_text, texts_of, topic_of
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
    r"(?:^|开始|[我想要来再先下]|帮我|检查)(?:背诵?|默写|复习)(?!过|了|完|得|的|景|后)|^抽[查背]|"
    r"^(?:please |let'?s |i want to |start |i'd like to )*(?:recit|review|write out|(?:test|quiz) me)",
    re.IGNORECASE,
)
_DUE = re.compile(
    r"(?:复习|背)[点些]?(?:什么|啥|哪)|^开始复习吧?$|复习(?:计划|任务|清单)|[要该待需]复习[的吗么]|"
    r"what.{0,30}(?:review|due)",
    re.IGNORECASE,
)
_REPORT = re.compile(
    r"日报|周报|(?:学习|[天日周]的)报告|背得怎么?样|(?:我的|背诵)进度|"
    r"how am i doing|my (?:report|progress)|(?:daily|weekly) report",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"不(?:想|要|愿意?)(?:背|默写|复习)|(?:don'?t|do not) want to (?:recite|review)", re.IGNORECASE
)
_ASKING = re.compile(r"什么|怎么|\b(?:what|why|how)\b", re.IGNORECASE)
_WEEK = re.compile("周|星期|week", re.IGNORECASE)
_EARLIER = re.compile("昨[天日]|上个?(?:周|星期)|yesterday|last week", re.IGNORECASE)
_AHEAD = {  # by the phrase that names it
    "by_next_week": "下个?(?:周|星期|礼拜)|next week",
    "by_this_week": "[这本]个?(?:周|星期|礼拜)|周末|this week",
    "by_day_after": "后天|day after tomorrow",
    "by_tomorrow": "明[天日早晚]|tomorrow",
}
_SHORT = 60  # characters. A longer reply to "go ahead" is the recitation, whatever words it holds.


def _ahead(request: str) -> str:
    return next((name for name, words in _AHEAD.items() if re.search(words, request, re.IGNORECASE)), "")


def _say_due(ctx: Context[Any], request: str, result: list[Due]) -> str:
    if not (ahead := _ahead(request)):
        heading = phrase("due" if result else "nothing_due", ctx.language)
    else:
        heading = phrase(
            "due_by" if result else "nothing_due_by", ctx.language, when=phrase(ahead, ctx.language)
        )
    return "\n- ".join([heading, *(item.title for item in result)])


@tool(say=_say_due)
async def due_reviews(ctx: Context[Any], request: str = "") -> list[Due]:
    """The texts that are due for review: today, or by the day or week that `request` names."""
    assert ctx.database
    reader = service.Reader(ctx.database)
    pupil = await reader.pupil(ctx.user)
    left = 6 - pupil.day(ctx.timestamp).weekday()
    days = {"by_tomorrow": 1, "by_day_after": 2, "by_this_week": left, "by_next_week": left + 7}
    return await reader.due(pupil, ctx.timestamp, days.get(_ahead(request), 0))


def _say_report(ctx: Context[Any], request: str, result: Report) -> str:
    name = f"{'last_' if _EARLIER.search(request) else ''}{result.type}_report"
    if result.accuracy is None:
        return phrase(f"no_{name}", ctx.language)
    counts = {"attempts": result.attempts, "mastered": len(result.mastered), "due": len(result.due)}
    return phrase(name, ctx.language, accuracy=percent(result.accuracy), **counts)


@tool(say=_say_report)
async def progress_report(ctx: Context[Any], request: str) -> Report:
    """How reciting has gone today, yesterday, this week or last week."""
    assert ctx.database
    period: Period = "weekly" if _WEEK.search(request) else "daily"
    reader = service.Reader(ctx.database)
    pupil = await reader.pupil(ctx.user)
    back = timedelta(0 if not _EARLIER.search(request) else 7 if period == "weekly" else 1)
    return await reader.report(pupil, period, pupil.day(ctx.timestamp) - back, ctx.timestamp)


def is_for_the_coach(text: str) -> bool:
    """Whether a message is plainly about reciting, where other agents are listening too."""
    asks = topic_of(text) and ("《" in text or named_in(text, list(curriculum().values())))
    title = len(text) <= _SHORT and called(text, list(curriculum().values()))
    return bool(asks or title or _START.search(text) or _DUE.search(text) or _REPORT.search(text))


async def route(ctx: Context[Any], text: str) -> Call | Answer | None:
    if ctx.question and len(text) > _SHORT:
        return None
    if _DUE.search(text):
        return Call("due_reviews", request=text)
    if _REPORT.search(text):
        return Call("progress_report", request=text)
    topic, texts = topic_of(text), await texts_of(ctx)
    named, starts = await asyncio.to_thread(named_in, text, texts), _START.search(text)
    if ctx.question:  # it is the answer, unless it plainly asks about a text or begins another
        if named and topic and topic not in ("meaning", "text"):
            return Call("ask_about_text", request=text)
        begins = named and starts and (starts.start() == 0 or "我" in text)
        return Call("start_reciting", request=text) if begins else None
    if refusal := _REFUSAL.search(text):
        if not (instead := _START.search(text, refusal.end())):
            return Answer(phrase("given_up", ctx.language))
        return Call("start_reciting", request=text[instead.start() :])
    if (topic and (named or not starts or topic == "author")) or (
        named and not starts and _ASKING.search(text)
    ):
        return Call("ask_about_text", request=text)
    if starts or (len(text) <= _SHORT and called(text, texts)):  # or a title alone
        return Call("start_reciting", request=text)
    return None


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
            return (
                summary(await ctx.step(attempts[mode_of(request)], attempt=heard))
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

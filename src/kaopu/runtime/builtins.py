"""The runtime's own tools: reading what was left out, finding skills, and keeping a plan."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from kaopu.context.tokens import clip
from kaopu.core import events as ev
from kaopu.core.errors import Fault, InputError, Kind, NotFound
from kaopu.core.task import HOUSEKEEPING, StagePlan
from kaopu.core.values import clean
from kaopu.planning.plan import Cause
from kaopu.tools import Context, Tool

if TYPE_CHECKING:
    from kaopu.runtime.actions.job import Job
    from kaopu.runtime.skillset import SkillSet

CARDS = 5


@dataclass(frozen=True)
class Inside(Context[Any]):
    """The context of these tools, which alone may see the chat's state and add events."""

    job: Job = None  # type: ignore[assignment]


class BuiltIn(Tool[Any]):
    pass


@cache
def recall() -> BuiltIn:
    return BuiltIn(read_earlier, {})


@cache
def listed(*, skills: bool, plans: bool) -> tuple[BuiltIn, ...]:
    functions: list[Any] = [find_skills, open_skill, use_skill] if skills else []
    functions += [set_plan, finish_stage] if plans else []
    return tuple(BuiltIn(function, {}) for function in functions)


async def read_earlier(
    ctx: Inside, turn: int | None = None, entry: int | None = None, offset: Annotated[int, Field(ge=0)] = 0
) -> str:
    """Read an earlier `turn`, or a shortened result's `entry`, word for word, from the character `offset`."""
    frame, state = ctx.job.frame, ctx.job.session.state
    if entry is not None and 0 <= entry < len(frame.history):
        text = frame.history[entry].content
    elif turn is not None and not frame.parent:
        said = (message for index, message in enumerate(frame.history) if state.turn_at(index) == turn)
        text = "\n".join(
            f"{m.source or m.role}: {m.content}{''.join(f' {c.name}({c.arguments})' for c in m.calls)}"
            for m in said
        )
    else:
        text = ""
    if not text:
        raise Fault(Kind.BAD_ARGUMENTS, "There is no such turn or entry.")
    page = clip(text[offset:], max(32, ctx.job.result_room() - 40), ctx.job.agent.context.count)
    if page == text[offset:]:
        return page
    return f"{page}\n[Goes on at offset={offset + len(page) - 1}, of {len(text)} characters.]"


async def find_skills(ctx: Inside, query: str) -> str:
    """Search for skills, when none of those shown fits. Describe the job in a few words."""
    skills, allowed = await _skills(ctx)
    choice = await skills.index.select(query, allowed=allowed, k=CARDS)
    ctx.job.driver.report(ev.SkillsShown(ctx.job.frame.id, choice.to_json()))
    return "\n\n".join(skills.card(match.name) for match in choice.matches) or "No skill fits."


async def open_skill(ctx: Inside, name: str, file: str = "") -> str:
    """Read a skill's full instructions, or one of the reference files that they list."""
    skills, allowed = await _skills(ctx)
    if name not in skills.index or (allowed is not None and name not in allowed):
        raise Fault(Kind.BAD_ARGUMENTS, f"There is no skill named {name[:100]!r}.")
    try:
        return (
            await asyncio.to_thread(skills.index[name].read, file) if file else skills.card(name, opened=True)
        )
    except (NotFound, InputError) as error:
        raise Fault(Kind.BAD_ARGUMENTS, str(error)) from None


async def use_skill(name: str, arguments: dict[str, Any] | None = None) -> str:
    """Call a tool from a skill's card, with the arguments that its parameters describe."""
    # The fold turns a well-formed call into a call of the tool itself, so only one nested in another gets here.
    raise Fault(Kind.BAD_ARGUMENTS, "Name the skill's own tool.")


async def set_plan(ctx: Inside, stages: list[StagePlan], cause: Cause | None = None, reason: str = "") -> str:
    """Set the stages still to do. Once set, they change only for a `cause`; give the `reason` in words."""
    job, agent = ctx.job, ctx.job.agent
    assert agent.plan
    tools = agent.tools.keys() - HOUSEKEEPING
    changing = [name for name in tools if not isinstance(agent.tools[name], Tool)]
    try:
        adopted, why = agent.plan.revise(
            job.frame.task, stages, cause, job.frame.turn.number, tools, changing
        )
    except InputError as error:
        raise Fault(Kind.BAD_ARGUMENTS, str(error)) from None
    job.driver.report(ev.PlanAdopted(job.frame.id, adopted, why, clean(reason)))
    return f"The plan is: {', '.join(stage.name for stage in adopted)}."


async def finish_stage(ctx: Inside, summary: str) -> str:
    """End the present stage, whose goal is met. `summary` is what it found or made, in one sentence."""
    plan, task = ctx.job.agent.plan, ctx.job.frame.task
    assert plan
    if (unmet := plan.unmet(task)) or not task.stage:
        raise Fault(Kind.BAD_ARGUMENTS, unmet)
    ctx.job.driver.report(ev.StageFinished(ctx.job.frame.id, task.stage.name, clean(summary)))
    following = (
        f"Next: {task.pending[1].name}." if task.pending[1:] else "The plan is done: give your answer."
    )
    return f"The stage {task.stage.name} is finished. {following}"


async def _skills(ctx: Inside) -> tuple[SkillSet, set[str] | None]:
    skills = ctx.job.session.services.library.skills(ctx.job.agent)
    assert skills
    return skills, skills.allowed(await ctx.job.grants())

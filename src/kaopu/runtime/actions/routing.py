"""Where a request goes: by the agent's rules first, and then by its skills."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from kaopu.context.tokens import clip
from kaopu.core import events as ev
from kaopu.core.messages import ToolCall
from kaopu.core.outcomes import Answer, Confirm, Question
from kaopu.core.phrases import is_question
from kaopu.core.values import clean, digest
from kaopu.core.wording import say
from kaopu.runtime.actions.job import Job
from kaopu.runtime.actions.prompts import prompter_for
from kaopu.runtime.agent import Agent, AgentTool
from kaopu.runtime.builtins import CARDS
from kaopu.tools import BaseTool, Call, Context

if TYPE_CHECKING:
    from kaopu.runtime.skillset import SkillSet
    from kaopu.skills import Choice

_VERDICTS = {
    "picked": "The skill that best fits this request is {names}.",
    "tie": "These skills fit this request equally: {names}. If its words do not settle which, ask the user.",
    "none": "No skill clearly fits this request. If it needs one, try find_skills, or say that you cannot do it.",
}


async def route(agent: Agent, ctx: Context[Any], text: str, event: ev.MessageRead) -> ev.MessageRead | None:
    """`event` with the calls or the reply of the first route that takes the request."""
    for rule in agent.routes:
        found = await rule.quick(ctx, {"text": text})
        if isinstance(found, Confirm | Question) and (found is ctx.form or found is ctx.question):
            return replace(event, answers=found.id)
        if isinstance(found, Answer):
            return replace(event, reply=clean(found.text))
        if calls := found if isinstance(found, list | tuple) else [found] if found else []:
            if not all(isinstance(call, ToolCall) for call in calls):
                raise TypeError(f"A route returns a Call, a list of them, an Answer or None, not {found!r}.")
            return calling(event, calls)
    for tool in agent.tools.values() if agent.dispatches else ():
        if isinstance(tool, AgentTool) and (inner := await route(tool.agent, ctx, text, event)):
            return inner if inner.answers else calling(event, [Call(tool.name, request=text)])
    return None


async def choose_skills(
    job: Job, text: str, event: ev.MessageRead, grants: frozenset[str] | None
) -> tuple[ev.MessageRead, list[ev.Event]]:
    """Search the skills. A clear choice is called at once by an orchestrator, or if there is no model to ask."""
    agent, frame, state = job.agent, job.frame, job.session.state
    if not (skills := job.session.services.library.skills(agent)):
        return event, []
    earlier = [] if frame.parent else [state.history[index].content[:1000] for index, _ in state.starts[-3:]]
    in_play = () if frame.parent else state.in_play
    choice = await skills.index.select(
        text, history=earlier, in_play=in_play, allowed=skills.allowed(grants), k=CARDS
    )
    shown = ev.SkillsShown(frame.id, choice.to_json())
    # An inner agent that has just asked something gets the reply, unless that is plainly for another.
    asked = not frame.parent and state.outcome is not None and is_question(state.outcome.text)
    waiting = [name for name in in_play if asked and name in state.threads and agent.permits(grants, name)]
    if agent.dispatches and waiting and choice.verdict == "none":
        return calling(event, [Call(waiting[0], request=text)]), [shown]
    if choice.verdict == "picked" and (agent.dispatches or not agent.models):
        tools = skills.brought(choice.picked[0])
        if len(tools) == 1 and (call := _direct(tools[0], text, earlier[-1:] if choice.follow_up else [])):
            return calling(event, [call]), [shown]
    if agent.models:
        return event, [_with_cards(job, skills, choice, shown)]
    if choice.verdict == "tie":
        titles = [(skills.index[name].description or name).splitlines()[0] for name in choice.picked]
        options = "\n".join(
            f"- {title}" if titles.count(title) == 1 else f"- {name}: {title}"
            for name, title in zip(choice.picked, titles, strict=True)
        )
        event = replace(event, reply=say("which", frame.turn.language, options=options))
    return event, [shown]


def _direct(tool: BaseTool[Any], text: str, before: list[str]) -> ToolCall | None:
    """A call that needs no model to fill it in."""
    if tool.argument_names == ("request",):
        return Call(tool.name, request=text if isinstance(tool, AgentTool) else "\n".join([*before, text]))
    return None if tool.argument_names else Call(tool.name)


def _with_cards(job: Job, skills: SkillSet, choice: Choice, shown: ev.SkillsShown) -> ev.SkillsShown:
    """Cards are appended to the history, so the prefix holds; one that is still in sight is not repeated."""
    agent, state = job.agent, job.session.state
    room = min(prompter_for(job.session, agent, job.frame, model).result_cap for model in agent.models)
    lines = [_VERDICTS[choice.verdict].format(names=", ".join(choice.picked))]
    cards: list[str] = []
    for match in choice.matches:
        opened = choice.picked == (match.name,) and bool(skills.index[match.name].body)
        name = f"{match.name} (opened)" if opened else match.name
        if not job.frame.parent and state.cards.get(name, -1) >= state.summarise_to:
            continue
        card = skills.card(match.name, opened=opened)
        if (tokens := agent.context.count(card)) > room and opened:
            name, card = match.name, skills.card(match.name)
            tokens = agent.context.count(card)
        if tokens <= room or not cards:
            lines.append(clip(card, max(room, 64), agent.context.count))
            cards.append(name)
            room -= tokens
    return replace(shown, cards=tuple(cards), text=clean("\n\n".join(lines)))


def calling(event: ev.MessageRead, calls: Sequence[ToolCall]) -> ev.MessageRead:
    # Nine letters and digits, which every provider accepts as an id.
    stem = f"r{int(event.frame[1:]):05}" if event.frame.startswith("t") else f"r{digest(event.frame)[:12]}"
    ours = (ToolCall(call.name, clean(call.arguments), f"{stem}{n:03}") for n, call in enumerate(calls))
    return replace(event, calls=tuple(ours))

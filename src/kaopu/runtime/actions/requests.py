"""Reading a request, once a turn: is it an answer, does a route take it, or does it go to the model?"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from kaopu.core import events as ev
from kaopu.core.errors import Fault, Kind, NeedsReview, Refused
from kaopu.core.messages import ToolCall
from kaopu.core.outcomes import Answer
from kaopu.core.values import clean, digest
from kaopu.core.wording import say
from kaopu.runtime.actions.job import Job, admit, guarded
from kaopu.runtime.agent import Agent
from kaopu.tools import Context


async def read(job: Job) -> list[ev.Event]:
    frame, said, state = job.frame, job.frame.turn.said, job.session.state
    agent, event = job.session.agent.at(frame), ev.MessageRead(frame.id)
    try:
        if not agent:
            raise Fault(Kind.ERROR, "The agent that was called is no longer among the tools.")
        if frame.parent and (tool := job.session.agent.tool_for(frame.parent)):
            event = replace(event, request=clean((await admit(job, tool, frame.parent))["request"]))
        text = event.request if frame.parent else said.text
        asker = None if frame.parent else state.asker(frame.turn.question)
        question = asker.question if asker else None
        # With a question open, a message answers it, unless it is clearly a request of its own.
        if question and (said.question or text.strip() in question.options):
            return [replace(event, answers=question.id)]
        routed = await guarded(route(agent, job.context(), text, event, asking=question is not None), 30)
        return [replace(event, answers=question.id) if question and routed is event else routed]
    except Refused as refusal:
        return [replace(event, reply=clean(refusal.message))]
    except (Fault, NeedsReview) as error:
        fault = error if isinstance(error, Fault) else Fault(Kind.ERROR, "Only `check` can ask for a review.")
        job.attempt_failed("a route", fault, "stop")
        return [event, ev.FrameFailed(frame.id, fault.kind, fault.message)]


async def route(
    agent: Agent, ctx: Context[Any], text: str, event: ev.MessageRead, *, asking: bool
) -> ev.MessageRead:
    """`event` with the first matching route's calls or reply, or `event` itself if no route decides."""
    for rule in agent.routes:
        found = await rule.quick(ctx, {"text": text})
        if isinstance(found, Answer):
            return replace(event, reply=clean(found.text))
        if calls := found if isinstance(found, list | tuple) else [found] if found else []:
            if not all(isinstance(call, ToolCall) for call in calls):
                raise TypeError(f"A route returns a Call, a list of them, an Answer or None, not {found!r}.")
            ours = (
                ToolCall(c.name, clean(c.arguments), call_id(event.frame, n)) for n, c in enumerate(calls)
            )
            return replace(event, calls=tuple(ours))
    if agent.models or asking:
        return event
    reply = (
        await agent.unmatched.quick(ctx, {"text": text})
        if agent.unmatched
        else say("unmatched", ctx.language)
    )
    return replace(event, reply=clean(reply))


def call_id(frame: str, position: int) -> str:
    """Nine letters and digits for a turn's own calls, which every provider accepts."""
    return (
        f"r{int(frame[1:]):05}{position:03}"
        if frame.startswith("t")
        else f"r{digest([frame, position])[:16]}"
    )

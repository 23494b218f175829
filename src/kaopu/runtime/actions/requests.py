"""Reading a request, once a turn: is it an answer, does a route take it, and what should the model be shown?"""

from __future__ import annotations

import asyncio
from dataclasses import replace

from kaopu.context.transcript import tokens_of
from kaopu.core import events as ev
from kaopu.core.errors import Fault, Kind, NeedsReview, Refused
from kaopu.core.messages import Message
from kaopu.core.values import clean
from kaopu.core.wording import say
from kaopu.runtime import direct
from kaopu.runtime.actions import grounding, memory
from kaopu.runtime.actions.job import Job, admit, as_fault, guarded
from kaopu.runtime.actions.prompts import prompter_for
from kaopu.runtime.actions.routing import calling, choose_skills, route
from kaopu.tools.function import objection

TIMEOUT = 60.0
_LONG = 20_000  # characters, past which reading a message would hold up other chats


async def read(job: Job) -> list[ev.Event]:
    event = ev.MessageRead(job.frame.id)
    try:
        return await guarded(_read(job, event), TIMEOUT)
    except Refused as refusal:
        return [replace(event, reply=clean(refusal.message), declined=str(refusal.code))]
    except (Fault, NeedsReview) as error:
        fault = as_fault(error)
        job.attempt_failed("reading the request", fault, "stop")
        return [replace(event, declined=fault.kind), ev.FrameFailed(job.frame.id, fault.kind, fault.message)]


async def _read(job: Job, event: ev.MessageRead) -> list[ev.Event]:
    frame, agent, ctx = job.frame, job.agent, job.context()
    said, question = frame.turn.said, None
    if frame.parent:
        event = replace(event, request=clean((await admit(job, agent.as_tool, frame.parent))["request"]))
    elif asker := job.session.state.asker(frame.turn.question):
        question = asker.question
        ctx = replace(ctx, question=question)
    text = event.request if frame.parent else said.text
    verdict = await agent.check_input(ctx, {"text": text}) if agent.check_input else None
    if verdict is not None and (reason := objection(verdict, say("filtered", ctx.language))):
        raise Refused("check_input", reason)
    if not frame.parent and (call := direct.call_in(said)):
        return [replace(calling(event, [call]), by_rule=True)]
    if not frame.parent:
        event = await _pin(job, replace(event, remember=agent.memory))

    # With a question open, a message answers it, unless it is clearly a request of its own.
    if question and (said.question or text.strip() in question.options):
        return [replace(event, answers=question.id)]
    if routed := await route(agent, ctx, text, event):
        return [replace(routed, by_rule=True)]
    if question:
        return [replace(event, answers=question.id)]

    grants = await job.grants()
    event = replace(event, hidden=tuple(t.name for t in agent.listed if not agent.permits(grants, t.name)))
    event, shown = await choose_skills(job, text, event, grants)
    if event.calls or event.reply is not None:
        return [event, *shown]
    if agent.models:
        _check_size(job, Message("user", text, images=() if frame.parent else said.images))
        event = await memory.recall(job, text, event) if event.remember else event
    if agent.knowledge is not None:
        event, declined = await grounding.find(job, text, event)
        if declined or event.reply is not None:
            return [event, *shown, *declined]
    if not agent.models:
        reply = await agent.unmatched.quick(ctx, {"text": text}) if agent.unmatched else None
        return [replace(event, reply=clean(reply or say("unmatched", ctx.language))), *shown]
    if agent.plan and agent.plan.stages and (frame.parent or not job.session.state.task.stage):
        shown.append(ev.PlanAdopted(frame.id, agent.plan.stages, "declared"))
    return [event, *shown]


async def _pin(job: Job, event: ev.MessageRead) -> ev.MessageRead:
    """Constraints are taken in the turn that states them, by rule, so that no summary can lose one."""
    from kaopu.context.pins import revise  # compiles the rules

    arguments = job.session.state.pins, job.frame.turn.said.text, job.frame.turn.number
    revision = (
        await asyncio.to_thread(revise, *arguments) if len(arguments[1]) > _LONG else revise(*arguments)
    )
    return replace(event, pinned=revision.added, lifted=revision.lifted)


def _check_size(job: Job, message: Message) -> None:
    agent = job.agent
    room = max(prompter_for(job.session, agent, job.frame, model).room for model in agent.models)
    if (tokens := tokens_of(message, agent.context.count)) > room:
        raise Fault(
            Kind.OVERFLOW,
            f"The message is about {tokens} tokens. After the instructions, the tools and the reply, "
            f"the model's window has room for {max(room, 0)}.",
        )

"""Asking the model for a frame's next reply."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from kaopu.context.tokens import count_tokens
from kaopu.core import events as ev
from kaopu.core.errors import Fault, InputError, Kind, NeedsReview, Refused
from kaopu.core.messages import ChatModel, Message, Reply, Request, ToolCall
from kaopu.core.stream import Delta, Retracted
from kaopu.core.values import clean, loads
from kaopu.runtime.actions.job import Job, guarded
from kaopu.runtime.agent import Agent
from kaopu.runtime.graphs import graph_problem
from kaopu.tools.parameters import explain

_FENCE = re.compile(r"\A```[a-z]*\n|```\Z")


async def ask(job: Job) -> ev.Event:
    frame, step = job.frame, job.action.number
    agent = job.session.agent.at(frame)
    assert agent
    # Words about an effect are not shown until its record has vouched for them.
    streams = not (frame.parent or frame.turn.effects) and bool(job.session.audience(frame.turn))
    shown = False

    def on_text(text: str) -> None:
        nonlocal shown
        shown = True
        job.tell(Delta(text))

    def retract() -> None:
        nonlocal shown
        if shown:
            job.tell(Retracted())
        shown = False

    async def attempt(model: ChatModel) -> ev.ModelReplied:
        messages = [Message("system", agent.instructions), *frame.history]
        request = Request(messages, [tool.spec for tool in agent.tools.values()], agent.output_schema)
        reply = await guarded(model.complete(request, on_text if streams else None))
        if not reply.calls and not reply.text.strip():
            raise Fault(Kind.BAD_FORMAT, f"{model.name} gave an empty reply.")
        return _vetted(agent, ev.ModelReplied(frame.id, step, model.name, _tokens(reply, 0)), reply)

    def failed(model: ChatModel, fault: Fault, then: str) -> None:
        retract()
        job.attempt_failed(model.name, fault, then)

    try:
        replied = await job.session.services.fallback.run(agent.models, attempt, failed)
    except Fault as fault:
        return ev.ModelFailed(frame.id, step, fault.kind, fault.message)
    except (Refused, NeedsReview) as error:
        return ev.ModelFailed(frame.id, step, Kind.FILTERED, clean(str(error)))
    if replied.problem:
        retract()
    return replied


def _vetted(agent: Agent, event: ev.ModelReplied, reply: Reply) -> ev.ModelReplied:
    calls = tuple(
        ToolCall(clean(call.name), clean(call.arguments), f"c{event.step:05}{position:03}")
        for position, call in enumerate(reply.calls)
    )
    text, output, problem = clean(reply.text), None, ""
    if calls:
        problem = graph_problem(calls, agent.tools)
    elif agent.output:
        output, problem = _output(agent, text)
    return replace(
        event,
        text=text,
        calls=calls,
        reasoning=reply.reasoning,
        usage=reply.usage,
        output=output,
        problem=problem,
    )


def _output(agent: Agent, text: str) -> tuple[Any, str]:
    assert agent.output
    body = _FENCE.sub("", text.strip())
    try:
        value = loads(body)
        agent.output.validate_json(body)
    except (InputError, ValidationError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else str(error)
        return (
            None,
            f"That reply does not fit the required JSON schema ({cause}). Reply again with the JSON alone.",
        )
    return value, ""


def _tokens(reply: Reply, estimate: int) -> int:
    """Missing usage is unknown, not zero, so the limit on tokens goes by our own count."""
    usage = reply.usage
    written = usage.output_tokens
    if written is None:
        written = count_tokens(reply.text + "".join(call.arguments for call in reply.calls))
    return (estimate if usage.input_tokens is None else usage.input_tokens) + written

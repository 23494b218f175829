"""Asking the model for a frame's next reply."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from kaopu.context.tokens import count_tokens
from kaopu.core import events as ev
from kaopu.core.errors import Fault, InputError, Kind, NeedsReview, Refused
from kaopu.core.evidence import Evidence
from kaopu.core.graph import unwrap
from kaopu.core.messages import ChatModel, Reply, ToolCall
from kaopu.core.phrases import is_question
from kaopu.core.stream import Delta, Retracted
from kaopu.core.values import clean, dumps, loads
from kaopu.models.rescue import Withholding
from kaopu.models.thinking import Unthinking
from kaopu.runtime.actions import grounding, replies
from kaopu.runtime.actions.job import Job, guarded
from kaopu.runtime.actions.prompts import NO_EVIDENCE, material_for, prompter_for, remember_window
from kaopu.runtime.agent import Agent
from kaopu.runtime.graphs import graph_problem
from kaopu.tools import Tool
from kaopu.tools.function import objection
from kaopu.tools.parameters import explain

SHRINK = 0.75  # of a prompt that was refused as too long: the window to try next
_FENCE = re.compile(r"\A```[a-z]*\n|```\Z")


async def ask(job: Job) -> ev.Event | list[ev.Event]:
    frame, step = job.frame, job.action.number
    asking = _Asking(job)
    try:
        if job.agent.knowledge is not None:
            asking.evidence = await guarded(grounding.weigh(job))
        replied = await job.session.services.fallback.run(job.agent.models, asking.attempt, asking.failed)
        replied = await guarded(_vetted(job, replied, asking.evidence))
        finished: list[ev.Event] = []
        if job.agent.plan:
            replied, finished = await guarded(_against_plan(job, replied))
    except _Overtaken:
        return []
    except Fault as fault:
        asking.retract()
        return ev.ModelFailed(frame.id, step, fault.kind, fault.message)
    except (Refused, NeedsReview) as error:
        asking.retract()
        return ev.ModelFailed(frame.id, step, Kind.FILTERED, clean(str(error)))
    # Words that come with a call that changes something may claim what has not happened yet.
    changes = any(not isinstance(job.agent.tools.get(unwrap(call)[0]), Tool) for call in replied.calls)
    if changes or replied.problem:
        asking.retract()
    return [replied, *finished]


class _Overtaken(Exception):
    """Another driver has taken the step over, so the history may now end in the middle of a batch."""


class _Asking:
    """The attempts at one reply."""

    def __init__(self, job: Job) -> None:
        self._job, frame = job, job.frame
        # Words are not shown before an effect's record, or a check on them, has had its say.
        self._streams = not (
            frame.parent or frame.turn.effects or job.agent.check_output or job.agent.knowledge
        )
        self._shown: list[str] = []
        self.evidence: Evidence | None = None
        self._smaller: dict[int, int] = {}  # for each model that refused a prompt as too long

    async def attempt(self, model: ChatModel) -> ev.ModelReplied:
        job, frame = self._job, self._job.frame
        if frame.step != job.action.number:
            raise _Overtaken
        prompter = prompter_for(job.session, job.agent, frame, model, self._smaller.get(id(model)))
        request, layout = prompter.build(material_for(job.session, job.agent, frame, self.evidence))
        request = replies.limited(job, request, model)
        estimate = sum(layout.slots.values())
        streams = self._streams and job.session.audience(frame.turn)
        show = Unthinking(Withholding(self._show, job.agent.tools) if request.tools else self._show)
        try:
            reply = await guarded(model.complete(request, show if streams else None))
        except Fault as fault:
            if fault.kind is Kind.OVERFLOW:
                self._smaller[id(model)] = min(model.window, int(estimate * SHRINK))
            raise
        reply, problem = replies.read(reply, request, job.agent)
        if not reply.calls and not reply.text.strip():
            raise Fault(Kind.BAD_FORMAT, f"{model.name} gave an empty reply.", usage=reply.usage)
        if streams and not problem:
            self._catch_up(reply.text)
        if id(model) in self._smaller:
            remember_window(job.session, frame, model, prompter.window)
        prompter.learn(estimate, reply.usage.input_tokens)
        calls = tuple(
            ToolCall(clean(call.name), clean(call.arguments), f"c{job.action.number:05}{position:03}")
            for position, call in enumerate(reply.calls)
        )
        tokens = _tokens(reply, estimate)
        return ev.ModelReplied(
            frame.id,
            job.action.number,
            model.name,
            tokens,
            clean(reply.text),
            calls,
            reply.reasoning,
            reply.usage,
            problem=problem,
            layout=layout,
        )

    def failed(self, model: ChatModel, fault: Fault, then: str) -> None:
        self.retract()
        self._job.attempt_failed(model.name, fault, then)

    def retract(self) -> None:
        if self._shown:
            self._job.tell(Retracted())
        self._shown.clear()

    def _show(self, text: str) -> None:
        self._shown.append(text)
        self._job.tell(Delta(text))

    def _catch_up(self, text: str) -> None:
        """Show what was held back in case it was a call, and take back what turned out to be reasoning."""
        text, shown = text.lstrip(), "".join(self._shown)
        if not text.startswith(shown.strip()):
            self.retract()
            shown = ""
        if rest := text[len(shown) :]:
            self._show(rest)


async def _vetted(job: Job, replied: ev.ModelReplied, evidence: Evidence | None) -> ev.ModelReplied:
    """The reply with its parsed output, or with the problem that the model must correct."""
    agent = job.agent
    if replied.calls:
        problem = graph_problem(replied.calls, agent.tools)
        return replace(replied, problem=problem) if problem else replies.grounded(job, replied)
    if replied.problem:
        return replied
    if evidence and NO_EVIDENCE in replied.text:
        raise Fault(Kind.NO_EVIDENCE, "The model found no answer in the evidence.")
    if agent.output:
        output, problem = _output(agent, replied.text)
        replied = replace(replied, output=output, problem=problem)
    if evidence and not replied.problem:
        replied = grounding.vet(job, evidence, replied)
    if agent.check_output and not replied.problem:
        typed = agent.output.validate_json(dumps(replied.output)) if agent.output else replied.text
        values = {"output": typed, "text": replied.text, "task": job.frame.task}
        verdict = await agent.check_output(job.context(), values)
        if reason := objection(verdict, "Try again."):
            return replace(replied, problem=clean(f"That answer was not accepted. {reason}"))
    return replies.without_false_hope(job, replied)


async def _against_plan(job: Job, replied: ev.ModelReplied) -> tuple[ev.ModelReplied, list[ev.Event]]:
    """An answer finishes a plan's last stage. One that comes too early, and asks nothing, is sent back once."""
    frame, plan = job.frame, job.agent.plan
    if (
        not plan
        or not (stage := frame.task.stage)
        or replied.calls
        or replied.problem
        or is_question(replied.text)
    ):
        return replied, []
    if not (unmet := plan.unmet(frame.task)) and len(frame.task.pending) == 1:
        return replied, [ev.StageFinished(frame.id, stage.name, replied.text[:200])]
    if frame.corrections or not (frame.batches or frame.task.planned_in == frame.turn.number):
        return replied, []  # it has been told, or this turn is an aside; the user hears what is still to do
    problem = f"The plan is not finished. {unmet} Carry on with it, or say what stops you."
    return replace(replied, problem=clean(problem)), []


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

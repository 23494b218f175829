"""Sending and looking up an effect. These report what they saw; `decide` draws the conclusions."""

from __future__ import annotations

from functools import partial
from typing import Any

from kaopu.core import events as ev
from kaopu.core.errors import Fault, InputError, NeedsReview, Refused
from kaopu.core.outcomes import Pending, Question, Status
from kaopu.core.state import Effect
from kaopu.core.stream import Calling
from kaopu.core.values import clean, plain
from kaopu.runtime.actions.job import Job, as_fault, guarded, worded
from kaopu.runtime.actions.tools import asked
from kaopu.store import effects
from kaopu.tools import EffectTool
from kaopu.tools.function import Function


async def send(job: Job) -> ev.Event:
    effect, tool = subject(job)
    assert tool
    async with job.slot(tool):
        # The wait for a slot has no limit. Meanwhile it may have been cancelled, or given up for lost.
        if tool.max_parallel and job.action.number == 1:
            case = await job.session.services.journal.database.read(partial(effects.find, key=effect.key))
            if not case or case.attention or case.status != Status.SUBMITTED:
                return ev.EffectReported(effect.key, 1, "declined", code="interrupted")
        if job.action.number > 1 and job.session.services.clock.now() >= effect.resend_until:
            return ev.EffectReported(
                effect.key, job.action.number, "unknown", text="It was too late to resend."
            )
        job.tell(Calling(tool.name))
        return await _hear(job, effect, tool, tool.body)


async def look_up(job: Job) -> ev.Event:
    effect, tool = subject(job)
    if tool and tool.lookup:
        return await _hear(job, effect, tool, tool.lookup)
    heard = effect.report.text if effect.report else "The process stopped during the call."
    return ev.EffectReported(effect.key, job.action.number, "missing", lookup=True, text=heard)


async def _hear(job: Job, effect: Effect, tool: EffectTool[Any], function: Function) -> ev.EffectReported:
    """Only a value or a `Refused` is definite. Any other ending says nothing of what the receiver did."""
    lookup = function is tool.lookup
    report = partial(ev.EffectReported, effect.key, job.action.number, lookup=lookup)
    values: dict[str, Any] = {}

    async def call() -> Any:
        assert effect.check
        arguments = tool.parameters.validate(effect.check.arguments)
        values.update({"key": effect.key, **arguments})
        raw = await function(job.context(), values if lookup or tool.keyed else arguments)
        return (
            tool.adapter(raw)
            if tool.adapter and not lookup and not isinstance(raw, Pending | Question)
            else raw
        )

    try:
        result = await guarded(call(), tool.timeout)
    except Refused as refusal:
        return report("declined", code=str(refusal.code), text=clean(refusal.message))
    except (Fault, NeedsReview) as error:
        fault = as_fault(error)
        job.attempt_failed(f"{tool.name} (lookup)" if lookup else tool.name, fault, "stop")
        return report("unknown", code=fault.kind, text=fault.message)
    if isinstance(result, Pending) or result is Pending:
        return report("pending", text=clean(result.note))
    if lookup and (result is False or result in (None, "", [], {}, ())):
        return report("missing", text="The receiver has no record of it.")
    if isinstance(result, Question):
        question = asked(job, result)
        return report(
            "unknown" if lookup else "asked", result=list(question.options), code="asked", text=question.text
        )
    try:
        recorded = plain(result)
    except InputError as error:
        recorded = f"It was carried out, but its result could not be kept: {error}"
    return report("done", result=recorded, text=await worded(job, tool, {**values, "result": result}) or "")


def subject(job: Job) -> tuple[Effect, EffectTool[Any] | None]:
    tool = job.session.agent.tool_for(job.call)
    assert job.call.effect
    return job.call.effect, tool if isinstance(tool, EffectTool) else None

"""Sending and looking up an effect. These report what they saw; `decide` draws the conclusions."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable
from concurrent.futures import Future
from functools import partial
from typing import Any

from kaopu.core import events as ev
from kaopu.core.clock import uptime
from kaopu.core.errors import Fault, InputError, Kind, NeedsReview, Refused
from kaopu.core.outcomes import Pending, Question, Status
from kaopu.core.state import Effect
from kaopu.core.stream import Calling
from kaopu.core.values import clean, plain
from kaopu.runtime.actions.job import Job, as_fault, guarded, worded
from kaopu.runtime.actions.tools import asked
from kaopu.runtime.effect_rules import is_remembered
from kaopu.runtime.stragglers import Straggler
from kaopu.store import effects
from kaopu.tools import EffectTool
from kaopu.tools.function import Function, fault_from


async def send(job: Job) -> ev.Event:
    effect, tool = subject(job)
    assert tool
    async with job.slot(tool):
        # The wait for a slot has no limit. Meanwhile it may have been cancelled, or given up for lost.
        if tool.max_parallel and job.action.number == 1:
            case = await job.session.services.journal.database.read(partial(effects.find, key=effect.key))
            if not case or case.attention or case.status != Status.SUBMITTED:
                return ev.EffectReported(effect.key, 1, "declined", code="interrupted")
        clock = job.session.services.clock
        if job.action.number > 1 and not is_remembered(effect, tool, clock.now(), uptime(clock)):
            return ev.EffectReported(
                effect.key, job.action.number, "unknown", text="It was too late to resend."
            )
        job.tell(Calling(tool.name))
        return await _call(job, effect, tool)


async def _call(job: Job, effect: Effect, tool: EffectTool[Any]) -> ev.EffectReported:
    """A sync function cannot be stopped, so when the wait for it ends, it has either not begun or is still running."""
    assert effect.check
    unsent = partial(ev.EffectReported, effect.key, job.action.number)
    try:
        arguments = tool.parameters.validate(effect.check.arguments)
    except Exception as error:  # the parameters have changed since it was checked
        return unsent("declined", code=Kind.ERROR, text=fault_from(error).message)
    values = {"key": effect.key, **arguments}
    hear = partial(_hear, job, effect, tool, values)
    try:
        report = await hear(tool.body(job.context(), values if tool.keyed else arguments), tool.timeout)
    finally:
        if (thread := tool.body.threads.left_behind()) and not thread.cancelled():
            session, late = job.session, partial(_result_of, thread, tool.timeout)
            session.services.stragglers.adopt(
                Straggler(session.address, session.stream, effect.key, thread, lambda: hear(late(), None))
            )
    if thread and thread.cancelled() and job.action.number == 1:
        return unsent("declined", code=Kind.OVERLOAD)
    return report


async def _result_of(thread: Future[Any], seconds: float) -> Any:
    result = await asyncio.wrap_future(thread)
    return await asyncio.wait_for(result, seconds) if inspect.isawaitable(result) else result


async def look_up(job: Job) -> ev.EffectReported:
    effect, tool = subject(job)
    if tool and tool.lookup and effect.check:
        values = {"key": effect.key, **tool.recorded(effect.check.arguments)}
        return await _hear(job, effect, tool, values, tool.lookup(job.context(), values), tool.timeout, True)
    if not tool:
        heard = (
            f"The agent no longer has the effect {effect.call.name}, so neither its lookup nor its hooks run."
        )
    elif effect.presumed:
        heard = "It has no lookup."
    else:
        heard = effect.report.text if effect.report else "The process stopped during the call."
    return ev.EffectReported(effect.key, job.action.number, "missing", lookup=True, text=heard)


async def trace(job: Job) -> ev.Event:
    async def attempt(_: Function) -> ev.EffectReported:
        report = await look_up(job)
        if report.verdict == "unknown":
            raise Fault(Kind(report.code) if report.code in tuple(Kind) else Kind.ERROR, report.text)
        return report

    _, tool = subject(job)
    assert tool
    assert tool.lookup
    try:
        report = await job.session.services.fallback.run([tool.lookup], attempt, lambda *_: None)
    except Fault:
        return ev.EffectTraced(job.call.id, "unknown")
    return ev.EffectTraced(job.call.id, "missing" if report.verdict == "missing" else "found")


async def _hear(
    job: Job,
    effect: Effect,
    tool: EffectTool[Any],
    values: dict[str, Any],
    reply: Awaitable[Any],
    seconds: float | None,
    lookup: bool = False,
) -> ev.EffectReported:
    """Only a value or a `Refused` is definite. Any other ending says nothing of what the receiver did."""
    report = partial(ev.EffectReported, effect.key, job.action.number, lookup=lookup)

    async def call() -> Any:
        raw = await reply
        return (
            tool.adapter(raw)
            if tool.adapter and not lookup and not isinstance(raw, Pending | Question)
            else raw
        )

    try:
        result = await guarded(call(), seconds)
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

"""Calling a tool."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from kaopu.core import events as ev
from kaopu.core.errors import Fault, InputError, Kind, NeedsReview, Refused
from kaopu.core.outcomes import Question
from kaopu.core.stream import Calling
from kaopu.core.values import clean, plain
from kaopu.runtime.actions.job import Job, admit, as_fault, guarded, key_of, worded
from kaopu.runtime.builtins import BuiltIn, Inside
from kaopu.tools import Tool
from kaopu.tools.function import Function


async def run(job: Job) -> ev.Event:
    call = job.call
    tool = job.session.agent.tool_for(call)
    assert isinstance(tool, Tool)

    async def attempt(function: Function) -> Any:
        async with job.slot(tool):
            return await guarded(once(function), tool.timeout)

    async def once(function: Function) -> Any:
        ctx = Inside(**vars(job.context()), job=job) if isinstance(tool, BuiltIn) else job.context()
        raw = await function(ctx, values)
        adapts = tool.adapter and function is tool.body and not isinstance(raw, Question)
        return tool.adapter(raw) if tool.adapter and adapts else raw

    def failed(function: Function, fault: Fault, then: str) -> None:
        job.attempt_failed(tool.name if function is tool.body else f"{tool.name} (fallback)", fault, then)

    try:
        values = await admit(job, tool, call)
        if "key" not in tool.argument_names and (tool.body.takes("key") or tool.say):
            values["key"] = key_of(call)
        job.tell(Calling(tool.name))
        targets = (tool.body, tool.fallback) if tool.fallback else (tool.body,)
        result = await job.session.services.fallback.run(targets, attempt, failed, tools=True)
        if isinstance(result, Question):
            return asked(job, result)
        recorded = plain(result)
    except Refused as refusal:
        return ev.CallFailed(call.id, "refused", clean(refusal.message))
    except (Fault, NeedsReview) as error:
        fault = as_fault(error)
        return ev.CallFailed(call.id, fault.kind, fault.message)
    except InputError as error:
        return ev.CallFailed(call.id, Kind.BAD_FORMAT, f"The result of {tool.name} was refused: {error}")
    text = await worded(job, tool, {**values, "result": result}) if tool.say else None
    return ev.CallReturned(call.id, recorded, text, writes=tool.on_success is not None)


def asked(job: Job, question: Question) -> ev.CallAsked:
    options = tuple(clean(str(option)) for option in question.options)
    fields = {name: replace(entry, value=plain(entry.value)) for name, entry in question.fields.items()}
    return ev.CallAsked(job.call.id, len(job.call.answers), clean(question.text), options, fields or None)

"""Running a workflow's code from one batch of steps to the next."""

from __future__ import annotations

from collections.abc import Coroutine
from dataclasses import dataclass, replace
from typing import Any

from kaopu.core import events as ev
from kaopu.core.errors import Fault, InputError, Kind, Refused
from kaopu.core.graph import MAX_CALLS
from kaopu.core.messages import ToolCall
from kaopu.core.outcomes import Question
from kaopu.core.state import Call, Frame
from kaopu.core.values import clean, plain
from kaopu.runtime.actions.job import Job, admit, arguments_of, guarded, restore, worded
from kaopu.runtime.session import Session
from kaopu.tools import Flow, Workflow
from kaopu.tools.function import fault_from

MAX_STEPS = 100_000


@dataclass
class _Run:
    """A workflow's suspended code, which has been given the results of its first `rounds` batches."""

    code: Coroutine[Any, Any, Any]
    values: dict[str, Any]
    rounds: int = -1


async def advance(job: Job) -> ev.Event:
    frame = job.frame
    assert frame.parent
    changed = bool(frame.batches)  # until the code has shown that it still takes the recorded steps
    try:
        workflow, run = await _brought_back(job, frame)
        changed = False
        if len(frame.batches) != job.action.number:  # another driver went on meanwhile; the fold ignores this
            run.code.close()
            return ev.WorkflowAdvanced(frame.id, job.action.number, ())
        calls = _next(run, workflow, frame)
    except StopIteration as end:
        return await _result(job, workflow, frame, run, end.value)
    except Refused as refusal:
        return ev.FrameFailed(frame.id, "refused", clean(refusal.message), changed)
    except Exception as error:
        fault = fault_from(error)
        fault.__cause__ = None if isinstance(error, Fault) else error
        job.attempt_failed(frame.parent.name, fault, "stop")
        return ev.FrameFailed(frame.id, fault.kind, fault.message, changed)
    frame.scratch["run"] = run
    return ev.WorkflowAdvanced(frame.id, job.action.number, calls)


async def rejoin(job: Job) -> None:
    """Before an effect is sent: raises unless each workflow that it is a step of can go on afterwards."""
    call = None if job.call.undoes else job.call
    while call:
        if call.frame.workflow:
            _, call.frame.scratch["run"] = await guarded(_brought_back(job, call.frame))
        call = call.frame.parent


async def _brought_back(job: Job, frame: Frame) -> tuple[Workflow[Any], _Run]:
    """Today's code, waiting for the results of the frame's latest steps."""
    assert frame.parent
    workflow = job.session.agent.tool_for(frame.parent)
    if not isinstance(workflow, Workflow):
        raise Fault(Kind.ERROR, f"The agent no longer has the workflow {frame.parent.name}.")
    run: _Run | None = frame.scratch.pop("run", None)
    run = run or _begin(job.session, workflow, frame, await admit(job, workflow, frame.parent))
    _catch_up(run, workflow, frame)
    return workflow, run


def dry_run(session: Session, frame: Frame) -> tuple[ToolCall, ...]:
    """The steps that today's code takes next, given the recorded results. Raises as the code itself does."""
    assert frame.parent
    workflow = session.agent.tool_for(frame.parent)
    assert isinstance(workflow, Workflow)
    if "run" not in frame.scratch:
        frame.scratch["run"] = _begin(
            session, workflow, frame, workflow.parameters.validate(arguments_of(frame.parent))
        )
    _catch_up(frame.scratch["run"], workflow, frame)
    return _next(frame.scratch["run"], workflow, frame)


def _begin(session: Session, workflow: Workflow[Any], frame: Frame, values: dict[str, Any]) -> _Run:
    """The context leaves out whatever could differ when the code is run again."""
    flow = Flow(**{**vars(session.context(frame.turn)), "timestamp": frame.turn.at, "constraints": ()})
    return _Run(workflow.body.plain(flow, values), values)


def _catch_up(run: _Run, workflow: Workflow[Any], frame: Frame) -> None:
    """Have the code take each recorded step that it has not taken."""
    for recorded in frame.batches[run.rounds + 1 :]:
        try:
            proposed = _resume(run, workflow, frame)
        except StopIteration:
            proposed = []
        if [(call.name, call.arguments) for call in proposed] != [
            (call.name, call.arguments) for call in recorded
        ]:
            raise _changed(workflow, recorded)


def _next(run: _Run, workflow: Workflow[Any], frame: Frame) -> tuple[ToolCall, ...]:
    """Feed the code the latest results. Raises `StopIteration` when it returns."""
    proposed = _resume(run, workflow, frame)
    if len(proposed) > MAX_CALLS or len(frame.turn.calls) > MAX_STEPS:
        raise Fault(Kind.ERROR, f"A workflow may take {MAX_CALLS} steps at once, and {MAX_STEPS} in all.")
    prefix = f"{frame.id}.{run.rounds + 1}"
    return tuple(replace(call, id=f"{prefix}.{n}") for n, call in enumerate(proposed, 1))


def _resume(run: _Run, workflow: Workflow[Any], frame: Frame) -> list[ToolCall]:
    batch = frame.batches[run.rounds] if run.rounds >= 0 else None
    run.rounds += 1
    if batch is None:
        awaited = run.code.send(None)
    elif failed := next((call for call in batch if call.fault), None):
        is_fault = failed.fault in tuple(Kind)
        awaited = run.code.throw(
            Fault(failed.fault, failed.error) if is_fault else Refused(failed.fault, failed.error)
        )
    else:
        tools = workflow.tools
        awaited = run.code.send(
            [restore(tools[c.name], c.result) if c.name in tools else c.result for c in batch]
        )
    if not isinstance(awaited, tuple):
        raise Fault(
            Kind.ERROR, f"The workflow {workflow.name} may await only its steps. Make the rest a @tool."
        )
    if unknown := [call.name for call in awaited if call.name not in workflow.tools]:
        raise Fault(Kind.ERROR, f"Add {unknown[0]} to the steps= of the workflow {workflow.name}.")
    return [ToolCall(call.name, clean(call.arguments)) for call in awaited]


def _changed(workflow: Workflow[Any], recorded: list[Call]) -> Fault:
    return Fault(
        Kind.ERROR,
        f"The workflow {workflow.name} no longer takes the recorded step {recorded[0].name}. Its code "
        "changed, or it reads a clock, a random value or a database outside a step.",
    )


async def _result(job: Job, workflow: Any, frame: Frame, run: _Run, value: Any) -> ev.Event:
    if isinstance(value, Question):
        return ev.FrameFailed(
            frame.id, Kind.ERROR, "A workflow asks through a step: return the Question from a @tool."
        )
    try:
        return ev.CallReturned(
            frame.id, plain(value), await worded(job, workflow, {**run.values, "result": value})
        )
    except InputError as error:
        return ev.FrameFailed(
            frame.id, Kind.BAD_FORMAT, f"The result of {workflow.name} was refused: {error}"
        )

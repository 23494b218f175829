"""Checking a recorded chat against today's code. Routes and workflows are run; models and tools are not."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from kaopu.core import events as ev
from kaopu.core.errors import InputError, Kind
from kaopu.core.fold import apply
from kaopu.core.state import Call, Frame
from kaopu.core.values import plain
from kaopu.runtime import direct
from kaopu.runtime.actions.job import arguments_of
from kaopu.runtime.actions.prompts import setup_of
from kaopu.runtime.actions.routing import route
from kaopu.runtime.actions.workflows import dry_run
from kaopu.runtime.agent import AgentTool
from kaopu.runtime.session import Session
from kaopu.tools import EffectTool, Tool, Workflow

_KINDS = ((Tool, "a tool"), (EffectTool, "an effect"), (Workflow, "a workflow"), (AgentTool, "an agent"))
_Found = tuple[str, Any, Any]


@dataclass(frozen=True)
class Difference:
    """At the journal's entry `seq`, `what` was `recorded` one way and comes out `today` another."""

    seq: int
    what: str
    recorded: Any
    today: Any

    def __str__(self) -> str:
        return f"Entry {self.seq}, {self.what}: recorded {self.recorded!r}, today {self.today!r}."


async def verify(entries: Iterable[ev.Entry], session: Session) -> Difference | None:
    for entry in entries:
        for what, recorded, today in await _compare(session, entry.event):
            if recorded != today:
                return Difference(entry.seq, what, recorded, today)
        apply(session.state, entry.event, entry.at)
    return None


async def _compare(session: Session, event: ev.Event) -> list[_Found]:
    frame = session.state.frames.get(getattr(event, "frame", None) or getattr(event, "call", ""))
    call = session.state.calls.get(getattr(event, "call", ""))
    match event:
        case ev.MessageRead() if frame and not (event.answers or event.declined or frame.turn.stop):
            return await _routing(session, frame, event)
        case ev.ModelAsked() if frame:
            return [("the limits", None, session.agent.limits.reached(frame.turn))]
        case ev.ModelReplied() if (
            frame and frame.read and event.layout and (agent := session.agent.at(frame))
        ):
            today = setup_of(agent, frame.read.hidden).fingerprint
            return [("the instructions, tools and output type", event.layout.setup, today)]
        case ev.CallStarted() if call:
            return [_kind(session, call, "a tool")]
        case ev.EffectOpened() if call:
            return [_kind(session, call, "an effect")]
        case ev.FrameOpened() if call:
            return [_kind(session, call, "a workflow" if event.workflow else "an agent")]
        case ev.WorkflowAdvanced() if frame:
            return [("the workflow's next steps", _listed(event.calls), _next_steps(session, frame))]
        case ev.CallReturned() if frame and frame.workflow:
            return [("the workflow's result", event.result, _next_steps(session, frame))]
        case ev.CallReturned() | ev.CallAsked() if call:
            return [(f"the arguments of {call.name}", "valid", _validity(session, call))]
        case ev.CallFailed() if (
            call and event.kind == Kind.BAD_ARGUMENTS and event.message.startswith("Invalid")
        ):
            return [(f"the arguments of {call.name}", "invalid", _validity(session, call).partition(":")[0])]
        case ev.EffectChecked() if call and isinstance(tool := session.agent.tool_for(call), EffectTool):
            return [
                (f"the version of {call.name}", event.version, tool.version),
                (
                    f"whether {call.name} is confirmed",
                    event.confirm,
                    event.confirm if tool.form else tool.confirms and not call.undoes,
                ),
                (f"the arguments of {call.name}", "valid", _validity(session, call, event.arguments)),
            ]
    return []


async def _routing(session: Session, frame: Frame, event: ev.MessageRead) -> list[_Found]:
    if not (agent := session.agent.at(frame)) or (not frame.parent and direct.call_in(frame.turn.said)):
        return []
    text = event.request if frame.parent else frame.turn.said.text
    asker = None if frame.parent else session.state.asker(frame.turn.question)
    ctx = replace(session.context(frame.turn), question=asker.question if asker else None)
    today = await route(agent, ctx, text, ev.MessageRead(frame.id))
    recorded = (_listed(event.calls) or event.reply) if event.by_rule else None
    return [("the route", recorded, (_listed(today.calls) or today.reply) if today else None)]


def _kind(session: Session, call: Call, recorded: str) -> _Found:
    tool = session.agent.tool_for(call)
    return call.name, recorded, next((name for kind, name in _KINDS if isinstance(tool, kind)), "missing")


def _validity(session: Session, call: Call, arguments: dict[str, Any] | None = None) -> str:
    try:
        if tool := session.agent.tool_for(call):
            tool.parameters.validate(arguments_of(call) if arguments is None else arguments)
    except InputError as error:
        return f"invalid: {error}"
    return "valid"


def _next_steps(session: Session, frame: Frame) -> Any:
    try:
        return _listed(dry_run(session, frame))
    except StopIteration as end:
        return plain(end.value)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def _listed(calls: Iterable[Any]) -> list[str]:
    return [f"{call.name}({call.arguments})" for call in calls]

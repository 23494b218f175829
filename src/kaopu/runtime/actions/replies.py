"""Making a model's reply fit to act on: its calls are real calls, well encoded, with no made-up identifier."""

from __future__ import annotations

from dataclasses import replace

from kaopu.core.events import ModelReplied
from kaopu.core.messages import ChatModel, Message, Reply, Request, ToolCall, ToolSpec
from kaopu.core.phrases import is_question
from kaopu.core.schemas import narrowed
from kaopu.core.state import Frame
from kaopu.core.values import dumps
from kaopu.core.wording import say
from kaopu.models.arguments import mend
from kaopu.models.rescue import find_calls
from kaopu.models.thinking import without_thinking
from kaopu.runtime.actions.job import Job
from kaopu.runtime.agent import Agent
from kaopu.runtime.choices import choices_for, reminder, repairs
from kaopu.runtime.in_hand import lookups_for
from kaopu.runtime.provenance import WANTING, Provenance
from kaopu.runtime.repeats import AGAIN, NOT_AGAIN
from kaopu.tools import EffectTool
from kaopu.tools.identifiers import snake_case

_UNREADABLE = "That reply held a tool call that could not be read, so nothing was run. Make the call again."
_DOUBTFUL = (
    "That reply held a tool call among other words, so nothing was run. To make the call, send it alone. "
    "To show it to the user, write a sentence before it and one after it."
)
_MOST_NAMED = 5


def limited(job: Job, request: Request, model: ChatModel) -> Request:
    """The request with what its step may be. A model with calls of its own is limited only in a repair."""
    root, agent, frame = job.session.agent, job.agent, job.frame
    if request.tools and getattr(model, "constrains", False):
        request = replace(request, tools=[_repeatable(tool, frame) for tool in request.tools])
        choices = choices_for(root, agent, frame, request)
        if choices.reply == "barred" or not (again := reminder(frame)):
            return replace(request, choices=choices)
        messages = [*request.messages, Message("user", again)]
        return replace(request, messages=messages, tail=request.tail + 1, choices=choices)
    if not (values := repairs(root, agent, frame)):
        return request
    tools = [replace(tool, parameters=narrowed(tool.parameters, values)) for tool in request.tools]
    return replace(request, tools=tools)


def _repeatable(tool: ToolSpec, frame: Frame) -> ToolSpec:
    """A model that has just been told how to insist on a repeat must be able to."""
    if not any(call.name == tool.name and str(call.result).startswith(NOT_AGAIN) for call in frame.calls):
        return tool
    properties = {**tool.parameters.get("properties", {}), AGAIN: {"type": "string"}}
    return replace(tool, parameters={**tool.parameters, "properties": properties})


def read(reply: Reply, request: Request, agent: Agent) -> tuple[Reply, str]:
    """The reply as the model meant it, or with the problem that keeps us from knowing."""
    reply = without_thinking(reply)
    if request.tools and not reply.calls:
        quotable = (message.content for message in request.messages if message.role in ("user", "tool"))
        if written := find_calls(reply.text, agent.tools, quotable):
            if not written.calls:
                return reply, _UNREADABLE
            if written.doubtful and any(agent.tools[call.name].changes for call in written.calls):
                return reply, _DOUBTFUL
            reply = replace(reply, text=written.text, calls=written.calls)
    return replace(reply, calls=tuple(_mended(call, agent) for call in reply.calls)), ""


def _mended(call: ToolCall, agent: Agent) -> ToolCall:
    tool = agent.tools.get(call.name)
    return ToolCall(call.name, mend(call.arguments, tool.parameters.schema)) if tool else call


def grounded(job: Job, replied: ModelReplied) -> ModelReplied:
    """A value that is wanting stops the whole reply. The model is told, and if it keeps on, the user is asked."""
    frame, agent = job.frame, job.agent
    if not (wanting := Provenance(job.session.agent, frame).wanting(agent, replied.calls)[:_MOST_NAMED]):
        return replied
    names = dict.fromkeys(leaf.name for leaf in wanting)
    if frame.corrections >= agent.limits.corrections and not (agent.output or frame.parent):
        needed = say("needed", frame.turn.language, what=", ".join(map(snake_case, names)).replace("_", " "))
        return replace(replied, text=needed, calls=(), reasoning=None)
    problem = [f"{WANTING} {', '.join(names)}."]
    if made_up := ", ".join(dumps(leaf.value)[:80] for leaf in wanting if leaf.value != ""):
        problem.append(f"Neither the user, a tool nor your instructions gave {made_up}.")
    sources = " or ".join(
        dict.fromkeys(tool for name in names for tool in lookups_for(agent, name)[:_MOST_NAMED])
    )
    problem.append(f"Look it up with {sources}, or ask the user." if sources else "Ask the user for it.")
    return replace(replied, problem=" ".join(problem))


def without_false_hope(job: Job, replied: ModelReplied) -> ModelReplied:
    """A model whose every change was stopped may say that it made one. The user hears otherwise from us."""
    turn, tools = job.frame.turn, job.agent.tools
    stopped = any(call.fault and isinstance(tools.get(call.name), EffectTool) for call in turn.calls)
    if not stopped or turn.effects or is_question(replied.text):
        return replied
    return replace(replied, caveats=(*replied.caveats, say("unchanged", turn.language)))

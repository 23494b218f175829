"""A call that the app's own code makes, in place of a message.

It is journaled as a message whose id has a prefix of its own, so nothing that a user types can pass for one.
"""

from __future__ import annotations

from dataclasses import replace

from kaopu.core import events as ev
from kaopu.core.messages import ToolCall
from kaopu.core.outcomes import Answer
from kaopu.core.state import Turn

_PREFIX = "call:"


def text_of(call: ToolCall) -> str:
    return f"{call.name}\n{call.arguments}"


def marked(message: ev.UserSaid) -> ev.UserSaid:
    return replace(message, id=_PREFIX + message.id.partition(":")[2])


def call_in(message: ev.UserSaid) -> ToolCall | None:
    if not message.id.startswith(_PREFIX):
        return None
    name, _, arguments = message.text.partition("\n")
    return ToolCall(name, arguments)


def with_result(turn: Turn, ending: ev.TurnPaused | ev.TurnEnded) -> ev.TurnPaused | ev.TurnEnded:
    """The turn's ending, with the call's result as its `output` if the turn was such a call."""
    if isinstance(ending.outcome, Answer) and call_in(turn.said) and turn.frame.calls:
        return ev.TurnEnded(turn.number, replace(ending.outcome, output=turn.frame.calls[0].result))
    return ending

"""How calls and their results enter the history that a model reads.

The history only grows, and a reply's results follow it at once, in the order of its calls. So when
another turn speaks while calls are still open, they get interim results, and the real ones come later as
notes. A note from the runtime has the role `system`, and a late result the role `tool` with no call id.
"""

from __future__ import annotations

from kaopu.core.messages import Message
from kaopu.core.outcomes import Answer, Failed, Status
from kaopu.core.state import Call, ChatState, Frame, Turn
from kaopu.core.values import as_text, dumps

CIRCLING = (
    "Your last calls repeated earlier ones and brought nothing new. Do something different, or answer "
    "with what you have. Otherwise this run will be ended."
)
_NOT_DONE = {
    "rejected": "The user rejected this. It was not carried out. Do not propose it again.",
    "superseded": "A later request replaced this one. It was not carried out.",
    "denied": "This was not allowed, and was not carried out.",
}


def note(text: str) -> Message:
    return Message("system", text)


def speak(state: ChatState, turn: Turn) -> None:
    """Make way for `turn`: another's open batch gets its results as they stand."""
    if (other := state.speaker) and other is not turn:
        other.overtaken, frame = True, other.frame
        if frame.owed and not frame.late:
            state.history += [_result(call, call.id) for call in frame.calls]
            frame.owed = frame.late = not all(call.done for call in frame.calls)
    state.speaker = turn
    if not turn.frame.owed or turn.frame.late:
        _flush(state)


def resume(state: ChatState, frame: Frame) -> None:
    """Merge the finished batch, in call order whatever order it finished in, before the model is asked."""
    if not frame.parent:
        speak(state, frame.turn)
    frame.history += _results(frame)
    if not frame.parent:
        _flush(state)


def end(state: ChatState, turn: Turn, outcome: Answer | Failed) -> None:
    if turn is not state.speaker:
        state.notes += _results(turn.frame)
        return
    resume(state, turn.frame)
    if turn.frame.reply and (isinstance(outcome, Failed) or outcome.withheld):
        state.history.append(note("The user was not shown that reply, but this one:"))
    elif turn.frame.reply:
        return
    state.history.append(Message("assistant", outcome.text))


def _flush(state: ChatState) -> None:
    state.history += state.notes
    state.notes.clear()


def _results(frame: Frame) -> list[Message]:
    owed, late = frame.owed, frame.late
    frame.owed = frame.late = False
    if not late:
        return [_result(call, call.id) for call in frame.calls] if owed else []
    heading = note("Calls that were left open in an earlier turn have ended:")
    return [heading, *(_result(call, None) for call in frame.calls)]


def _result(call: Call, call_id: str | None) -> Message:
    return Message("tool", describe(call), call_id=call_id, source=call.name, at=call.ended_at)


def describe(call: Call) -> str:
    """A call's result, or how it stands, in words for the model."""
    effect = call.effect
    lines = [
        f"Asked the user {dumps(asked)}; they answered {dumps(answer)}." for asked, answer in call.answers
    ]
    if call.frame.turn.overtaken and effect and effect.check:
        lines.append(f"About: {effect.check.label}")
    if effect and effect.edited:
        lines.append(
            f"The user edited this request, and withdrew the original. It became {dumps(effect.arguments)}."
        )
    if effect and effect.undo and effect.undo.done and not effect.undo.fault:
        lines.append("This was carried out and then undone, because another step failed.")
    if call.fault:
        lines.append(_NOT_DONE.get(call.fault) or f"Error ({call.fault}): {call.error}")
    elif call.done:
        lines.append(as_text(call.result))
    elif call.question:
        lines.append(f"Not carried out: waiting for the user to answer {dumps(call.question.text)}.")
    elif effect and (effect.status is Status.SUBMITTED or effect.attention):
        lines.append("Being processed. The result is not known yet. Do not ask for it again.")
    elif effect:
        lines.append("Not carried out: waiting for the user to approve its form. Words do not approve it.")
    else:
        lines.append("Not finished yet.")
    return "\n".join(lines)

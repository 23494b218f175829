"""What the user is told. About an effect, it comes from the record and never from a model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from kaopu.core.errors import InputError, Kind
from kaopu.core.events import TurnEnded, TurnPaused
from kaopu.core.outcomes import Answer, Failed, Status, Unsettled
from kaopu.core.phrases import Language, Phrases, is_question
from kaopu.core.state import Call, Effect, Frame, Turn
from kaopu.core.values import as_text, dumps, loads

say = Phrases("kaopu.core")

LIMITS = ("max_steps", "max_tokens", "max_cost", "max_seconds")
_FAILURES: Mapping[str, str] = {
    **dict.fromkeys(LIMITS, "limit"),
    **dict.fromkeys((Kind.TIMEOUT, Kind.RATE_LIMIT, Kind.BILLING, Kind.OVERLOAD, Kind.DOWN), "unavailable"),
    **{
        reason: reason
        for reason in ("cancelled", "circling", "filtered", "permission", "overflow", "no_evidence")
    },
}
# An effect that ended so was never fit to propose, and its message is for the model, not for the user.
_SLIPS = (Kind.BAD_ARGUMENTS, Kind.ERROR, Kind.PERMISSION, "skipped")


def conclude(turn: Turn, earlier: Call | None = None) -> TurnPaused | TurnEnded:
    """The outcome of a turn in which nothing more can be done for now.

    If the turn was a digression from an `earlier` call's question, an answer ends by asking it again.
    """
    told = [effect for effect in turn.effects if not _is_false_start(effect)]
    lines = [line for effect in told if (line := _receipt(effect, turn))]
    if wait := next(turn.waits(), None):
        lines += [line for effect in turn.effects if effect.form is wait for line in _notices(effect, turn)]
        return TurnPaused(turn.number, replace(wait, text=_join(*lines, wait.text)))
    if any(turn.frame.open_calls()):
        return TurnPaused(turn.number, Unsettled(_join(*lines)))
    if failure := (turn.stop, turn.stop_detail) if turn.stop else failure_of(turn.frame):
        reason, detail = failure
        text = say(_FAILURES.get(reason, "failed"), turn.language, reason=reason)
        return TurnEnded(turn.number, Failed(_join(*lines, text), reason=reason, detail=detail))
    words = closing_words(turn.frame)
    caveats = [
        *(turn.frame.reply.caveats if turn.frame.reply else ()),
        _unfinished(turn, words),
        _dropped(turn),
    ]
    caveats += [earlier.question.text] if earlier and earlier.question and not turn.effects else []
    if turn.steps and any(effect.undo or effect.status is Status.FAILED for effect in told):
        return TurnEnded(turn.number, Answer(_join(*lines, *caveats), withheld=words))
    return TurnEnded(turn.number, Answer(_join(*lines, words, *caveats) or say("finished", turn.language)))


def failure_of(frame: Frame) -> tuple[str, str] | None:
    """Why a frame with nothing left to do has failed, if it has."""
    if frame.failure or not frame.routed:
        return frame.failure
    for call in frame.calls:
        if call.fault and call.fault != "refused" and (not call.effect or call.fault in _SLIPS):
            return call.fault, call.error
    return None


def closing_words(frame: Frame) -> str:
    """A frame's last word: the model's, a route's own reply, or the results of the routed calls."""
    if frame.reply:
        return frame.reply.text
    if not frame.routed or not frame.read:
        return ""
    shown = [
        call.error if call.fault else _shown(call.result) if call.text is None else call.text
        for call in frame.calls
        if not call.effect
    ]
    return _join(frame.read.reply or "", *shown)


def form_text(name: str, arguments: Mapping[str, Any], language: Language) -> str:
    rows = [f"  {label}: {_value(value)}" for label, value in arguments.items() if value is not None]
    return _join(say("form", language, action=name), *rows)


def action(name: str, arguments: Mapping[str, Any]) -> str:
    """An effect on one line."""
    values = [(label, _value(value)) for label, value in arguments.items() if value not in (None, "")]
    shown = ", ".join(
        f"{label}: {value if len(value) <= 80 else value[:79] + '…'}" for label, value in values
    )
    return f"{name} ({shown})" if shown else name


def _receipt(effect: Effect, turn: Turn) -> str:
    call, language = effect.call, turn.language
    subject = call.undoes or effect
    named = subject.check.label if subject.check else subject.call.name
    if effect.status is Status.SUCCESS:
        return call.text or say("undone" if call.undoes else "done", language, action=named)
    if call.undoes:
        named = f"{call.name} / {named}"
    if effect.status is not Status.FAILED:
        return say("unsettled", language, action=named) if effect.attention else ""
    if call.fault in _SLIPS:
        return say("not_done", language, action=named)
    if call.fault in ("rejected", "superseded"):
        first = next(other for other in turn.effects if other.gist == effect.gist and other.call.fault)
        return say(call.fault, language, action=named) if first is effect else ""
    return (
        say("refused", language, message=call.error)
        if call.error
        else say("not_done", language, action=named)
    )


def _dropped(turn: Turn) -> str:
    dropped = turn.frame.dropped
    listed = "; ".join(dropped[:20]) + ("; …" if len(dropped) > 20 else "")
    return say("dropped", turn.language, count=len(dropped), listed=listed) if dropped else ""


def _is_false_start(effect: Effect) -> bool:
    """Whether a model's attempt failed before the user saw it, and was then made again or gave way to a question."""
    call, frame = effect.call, effect.call.frame
    if not call.fault or frame.workflow or call.undoes or effect.sends or effect.forms or call.answers:
        return False
    if call.fault == Kind.BAD_ARGUMENTS and frame.reply and is_question(frame.reply.text):
        return True
    same = [
        other for other in frame.turn.effects if other.call.frame is frame and other.call.name == call.name
    ]
    failed = sum(other.call.batch == call.batch and bool(other.call.fault) for other in same)
    later = [other.call for other in same if other.call.batch > call.batch]
    return sum(call.fault in _SLIPS or _retries(other, call) for other in later) >= failed


def _retries(later: Call, refused: Call) -> bool:
    """Not if a value that the user gave has made way for another of theirs, or for another figure."""
    text = refused.frame.turn.said.text
    try:
        before, after = dict(loads(refused.arguments)), dict(loads(later.arguments))
    except (InputError, TypeError, ValueError):
        return False
    changed = [
        (as_text(old), as_text(after.get(name))) for name, old in before.items() if old != after.get(name)
    ]
    return not any(old in text and (new in text or old[:1].isdigit()) for old, new in changed)


def _notices(effect: Effect, turn: Turn) -> list[str]:
    lines = [say("replaces", turn.language, action=label) for label in effect.replaces if effect.form]
    return [*lines, say("lapsed", turn.language)] if effect.form and effect.lapsed else lines


def _unfinished(turn: Turn, words: str) -> str:
    pending = ", ".join(stage.name for stage in turn.frame.task.pending)
    return (
        say("unfinished", turn.language, stages=pending)
        if pending and turn.steps and not is_question(words)
        else ""
    )


def _shown(result: Any) -> str:
    if isinstance(result, dict):
        return _join(*(f"{label}: {_value(value)}" for label, value in result.items()))
    return "" if result is None else as_text(result)


def _value(value: Any) -> str:
    """A value on one line, so that it cannot pass for another row of its form."""
    text = value if isinstance(value, str) and value.isprintable() else dumps(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else f"\\u{ord(c):04x}" for c in text)


def _join(*lines: str) -> str:
    return "\n".join(line for line in lines if line)

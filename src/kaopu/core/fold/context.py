"""What events mean for that which a model is shown: pins, the summary, skills and the plan."""

from __future__ import annotations

from kaopu.core import events as ev, history
from kaopu.core.fold.rules import on
from kaopu.core.outcomes import Answer, Outcome, Question
from kaopu.core.state import ChatState, Exchange, Turn
from kaopu.core.task import HOUSEKEEPING
from kaopu.core.values import as_text

_RESULTS, _RESULT_LENGTH = 10, 800  # of a turn's last calls, each tool's latest result is its conclusion


def remember_pins(state: ChatState, turn: Turn, event: ev.MessageRead) -> None:
    if event.pinned or event.lifted:
        turn.corrects = tuple(pin.turn for pin in state.pins if pin.firm and pin.id in event.lifted)
        state.pins = (*(pin for pin in state.pins if pin.id not in event.lifted), *event.pinned)
        state.lifts += bool(event.lifted)


def owe_memory(state: ChatState, turn: Turn, outcome: Outcome) -> None:
    """A turn is remembered when it first comes to rest: what the user said does not wait on a form."""
    frame = turn.frame
    if turn.number in state.outcomes or not frame.read or not frame.read.remember:
        return
    latest = {call.name: call for call in turn.calls[-_RESULTS:] if call.done and not call.fault}
    results = [
        (name, call.text or as_text(call.result)) for name, call in latest.items() if name not in HOUSEKEEPING
    ]
    reply = outcome.text if isinstance(outcome, Answer | Question) else ""
    concluded = bool(frame.task.finished) and not frame.task.stage
    tools = tuple((name, text[:_RESULT_LENGTH]) for name, text in results) if frame.reply else ()
    conclusion = reply if concluded else ""
    state.unremembered.append(
        Exchange(
            turn.number, turn.at, turn.said.text, reply, tools, conclusion, turn.corrects, not state.exposed
        )
    )


@on(ev.TurnsRemembered)
def _remembered(state: ChatState, event: ev.TurnsRemembered, at: float) -> None:
    state.unremembered = [exchange for exchange in state.unremembered if exchange.number not in event.turns]


@on(ev.SummaryMade)
def _summarised(state: ChatState, event: ev.SummaryMade, at: float) -> None:
    if not event.summary:
        state.summarise_to = state.summary.covers
    elif event.summary.covers > state.summary.covers:
        state.summary = event.summary


@on(ev.SkillsShown)
def _skills_shown(state: ChatState, event: ev.SkillsShown, at: float) -> None:
    frame = state.frames.get(event.frame)
    if not frame or not frame.read or frame.turn is not state.active:
        return
    if not frame.parent:
        state.in_play = tuple(event.choice["picked"]) or state.in_play
        state.cards |= dict.fromkeys(event.cards, len(frame.history))
    if event.text and not (frame.batches or frame.step or frame.reply):
        frame.history.append(history.note(event.text))


@on(ev.PlanAdopted)
def _planned(state: ChatState, event: ev.PlanAdopted, at: float) -> None:
    if frame := state.frames.get(event.frame):
        task = frame.task
        task.replans = task.replans + 1 if event.cause in ("premise", "failures") else 0
        task.pending, task.planned_in = event.stages, frame.turn.number
        task.stage_failures = 0
        task.stage_results.clear()


@on(ev.StageFinished)
def _stage_finished(state: ChatState, event: ev.StageFinished, at: float) -> None:
    frame = state.frames.get(event.frame)
    if frame and (task := frame.task).stage and task.stage.name == event.stage:
        task.pending = task.pending[1:]
        task.finished.append((event.stage, event.summary))
        task.stage_failures = 0
        task.stage_results.clear()

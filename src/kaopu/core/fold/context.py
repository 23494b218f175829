"""What events mean for that which a model is shown: pins, the summary, skills and the plan."""

from __future__ import annotations

from kaopu.core import events as ev
from kaopu.core import history
from kaopu.core.fold.rules import on
from kaopu.core.state import ChatState


def remember_pins(state: ChatState, event: ev.MessageRead) -> None:
    if event.pinned or event.lifted:
        state.pins = (*(pin for pin in state.pins if pin.id not in event.lifted), *event.pinned)
        state.lifts += bool(event.lifted)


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

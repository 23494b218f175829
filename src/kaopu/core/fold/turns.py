"""What events mean for turns, frames and calls."""

from __future__ import annotations

from bisect import insort
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from operator import attrgetter
from typing import Any

from kaopu.core import events as ev, history
from kaopu.core.circling import Made
from kaopu.core.errors import Kind
from kaopu.core.fold.context import owe_memory, remember_pins
from kaopu.core.fold.rules import on
from kaopu.core.graph import dependencies, unwrap
from kaopu.core.messages import Message, ToolCall
from kaopu.core.outcomes import Answer, Failed, Field, Outcome, Question
from kaopu.core.phrases import language_of
from kaopu.core.state import Call, ChatState, Exchange, Frame, Turn
from kaopu.core.task import Task

THREAD = 5
OWN_WORDS = ("user", "model")  # sources of memory that quote the user: found by rule, or by a model
QUESTION_LASTS = 86_400  # seconds, after which a message is no longer taken for its answer

# Turns


@on(ev.UserSaid)
def _said(state: ChatState, event: ev.UserSaid, at: float) -> None:
    state.messages[event.id] = event
    state.language = language_of(event.text, state.language)
    open_question = state.question if at - state.rested_at < QUESTION_LASTS else ""
    turn = Turn(len(state.messages), event, at, state.language, event.question or open_question, state.head)
    turn.frame = state.frames[f"t{turn.number}"] = Frame(f"t{turn.number}", turn, state.history)
    state.turns[turn.number] = turn
    state.inputs[event.id] = turn.number
    state.queue.append(turn)


@on(ev.CancelRequested)
def _cancelled(state: ChatState, event: ev.CancelRequested, at: float) -> None:
    for turn in state.turns.values():
        turn.stop = turn.stop or "cancelled"
        wake(state, turn)
    last = state.queue[-1] if state.queue else state.active
    state.inputs[event.id] = last.number if last else 0


@on(ev.TurnStarted)
def _started(state: ChatState, event: ev.TurnStarted, at: float) -> None:
    turn = state.active = state.turns[event.turn]
    state.queue.remove(turn)
    turn.started_at = at


@on(ev.MessageRead)
def _read(state: ChatState, event: ev.MessageRead, at: float) -> None:
    frame = state.frames.get(event.frame)
    if not frame or frame.read or frame.turn is not state.active:
        return
    turn = frame.turn
    if not frame.parent:
        remember_pins(state, turn, event)
        if (call := state.asker(event.answers)) and not turn.stop:
            _answer(state, call, turn, event.remember)
            return
        if (effect := state.effect_of(event.answers)) and effect.unsent and not turn.stop:
            # Words may withdraw a form, and an approval that has not been acted on. They never give one.
            effect.form, effect.approval, effect.attention = None, None, ""
            _answer(state, effect.call, turn, event.remember)
            return
        history.speak(state, turn)
        state.starts.append((len(state.history), turn.number))
        # A plan lasts until its stages are done. Without one, each request is a task of its own.
        frame.task = state.task = state.task if state.task.stage else Task()
    elif frame.parent.frame.routed:
        frame.history += state.threads.get(frame.parent.name, ())
    frame.request = len(frame.history)
    if event.declined:
        frame.history.append(history.note(f"A message was refused, and is not shown ({event.declined})."))
    elif frame.parent:
        frame.history.append(Message("user", event.request))
    else:
        frame.history.append(Message("user", turn.said.text, images=turn.said.images, at=turn.at))
    frame.read, frame.routed = event, bool(event.calls) or event.reply is not None
    recalled = any(memory.source not in OWN_WORDS and not memory.clean for memory in event.memories)
    if recalled or turn.said.images or (event.evidence and event.evidence.passages):
        expose(state, frame)
    if event.calls:
        frame.history.append(Message("assistant", calls=event.calls))
        _propose(state, frame, event.calls)


def expose(state: ChatState, frame: Frame) -> None:
    """Untrusted text has come into the frame, and may go on to those above it."""
    state.exposed = frame.exposed = True
    if frame.parent:
        expose(state, frame.parent.frame)


def _answer(state: ChatState, call: Call, turn: Turn, remember: bool) -> None:
    """The message is no request of its own: it resumes the turn that asked."""
    asked = call.question or (call.effect and call.effect.check)
    assert asked
    call.answers += ((asked.text, turn.said.text),)
    call.question = None
    if call.effect:
        call.effect.round += 1
    if remember:
        state.unremembered.append(Exchange(turn.number, turn.at, turn.said.text))
    _forget(state, turn)
    asking = call.frame.turn
    state.active, state.question, asking.attended = None, "", True
    state.inputs[turn.said.id] = asking.number
    state.queue = [asking, *(other for other in state.queue if other is not asking)]


@on(ev.TurnStopped)
def _stopped(state: ChatState, event: ev.TurnStopped, at: float) -> None:
    turn = state.turns[event.turn]
    turn.stop, turn.stop_detail = event.reason, event.detail


@on(ev.TurnPaused)
def _paused(state: ChatState, event: ev.TurnPaused, at: float) -> None:
    _rest(state, state.turns[event.turn], event.outcome, at)


@on(ev.TurnEnded)
def _ended(state: ChatState, event: ev.TurnEnded, at: float) -> None:
    turn = state.turns[event.turn]
    history.end(state, turn, event.outcome)
    _rest(state, turn, event.outcome, at)
    _forget(state, turn)


def wake(state: ChatState, turn: Turn, *, attended: bool = True) -> None:
    if turn.number in state.turns and turn is not state.active:
        if turn not in state.queue:
            state.queue.append(turn)
            turn.attended = False
        turn.attended |= attended


def _rest(state: ChatState, turn: Turn, outcome: Outcome, at: float) -> None:
    if turn.effects:
        outcome = replace(outcome, effects=tuple(effect.record for effect in turn.effects))
    if isinstance(outcome, Failed):
        done = [call for call in turn.calls if call.done and not call.fault]
        outcome = replace(outcome, partial=tuple((call.name, call.result) for call in done))
    elif isinstance(outcome, Answer) and turn.frame.reply:
        pending = tuple(stage.name for stage in turn.frame.task.pending)
        outcome = replace(outcome, output=turn.frame.reply.output, pending=pending)
    if turn.attended or not turn.overtaken:
        state.outcome, state.rested_at = outcome, at
        digression = isinstance(outcome, Answer) and not turn.effects
        state.question = outcome.id if isinstance(outcome, Question) else turn.question if digression else ""
    owe_memory(state, turn, outcome)
    state.outcomes[turn.number] = outcome
    turn.seconds += at - turn.started_at
    state.active = None


def _forget(state: ChatState, turn: Turn) -> None:
    del state.turns[turn.number], state.frames[turn.frame.id]
    for call in turn.calls:
        del state.calls[call.id]
        state.frames.pop(call.id, None)


# Frames


@on(ev.ModelAsked)
def _asked(state: ChatState, event: ev.ModelAsked, at: float) -> None:
    frame = state.frames[event.frame]
    history.resume(state, frame)
    frame.routed = False
    frame.step = state.steps = event.step
    frame.starts += 1


@on(ev.ModelWarned)
def _warned(state: ChatState, event: ev.ModelWarned, at: float) -> None:
    frame = state.frames[event.frame]
    history.resume(state, frame)
    frame.history.append(history.note(history.CIRCLING))
    frame.warned, frame.novelty.stale = True, 0


@on(ev.ModelReplied)
def _replied(state: ChatState, event: ev.ModelReplied, at: float) -> None:
    frame = state.frames.get(event.frame)
    if not frame or frame.step != event.step:
        return
    turn = frame.turn
    frame.step = frame.starts = 0
    if event.layout:
        frame.dropped = event.layout.dropped
        state.summarise_to = max(state.summarise_to, event.layout.summarise_to)
    frame.problem = "" if event.calls else event.problem
    turn.steps += 1
    turn.spend(event.tokens, event.usage.cost)
    frame.history.append(Message("assistant", event.text, event.calls, reasoning=event.reasoning))
    if event.calls:
        _propose(state, frame, event.calls, event.problem)
    elif event.problem:
        frame.history.append(history.note(event.problem))
        frame.corrections += 1
    else:
        frame.reply = event


@on(ev.ModelFailed)
def _model_failed(state: ChatState, event: ev.ModelFailed, at: float) -> None:
    frame = state.frames.get(event.frame)
    if frame and frame.step == event.step:
        frame.step, frame.failure = 0, (event.kind, event.message)


@on(ev.AttemptFailed)
def _attempt_failed(state: ChatState, event: ev.AttemptFailed, at: float) -> None:
    """A reply that was cut off still counts toward the turn's limits."""
    if event.usage and (frame := state.frames.get(event.of)):
        usage = event.usage
        frame.turn.spend((usage.input_tokens or 0) + (usage.output_tokens or 0), usage.cost or Decimal(0))


@on(ev.FrameOpened)
def _frame_opened(state: ChatState, event: ev.FrameOpened, at: float) -> None:
    call = state.calls[event.call]
    call.child = state.frames[call.id] = Frame(call.id, call.frame.turn, [], call, event.workflow)


@on(ev.WorkflowAdvanced)
def _advanced(state: ChatState, event: ev.WorkflowAdvanced, at: float) -> None:
    frame = state.frames.get(event.frame)
    if frame and frame.parent and not frame.parent.done and event.round == len(frame.batches):
        _propose(state, frame, event.calls)


@on(ev.FrameFailed)
def _frame_failed(state: ChatState, event: ev.FrameFailed, at: float) -> None:
    frame = state.frames.get(event.frame)
    if frame and not frame.failure and all(call.done for call in frame.calls):
        frame.failure, frame.changed = (event.kind, event.message), event.changed


def _propose(state: ChatState, frame: Frame, proposed: tuple[ToolCall, ...], problem: str = "") -> None:
    exposed = frame.exposed if frame.workflow else state.exposed
    batch, seq = len(frame.batches), 0 if frame.workflow or frame.routed else state.head
    calls = [Call(call.id, *unwrap(call), frame, batch, seq, exposed=exposed) for call in proposed]
    frame.batches.append(calls)
    frame.turn.calls += calls
    frame.owed, frame.noted = not frame.workflow, 0
    state.calls |= {call.id: call for call in calls}
    frame.ready = [*calls]
    if problem:
        for call in calls:
            finish(call, fault=Kind.BAD_ARGUMENTS, error=problem)
    elif not (frame.workflow or frame.routed):  # data that code passes on is never a reference
        for call, positions in zip(calls, dependencies(proposed), strict=True):
            call.needs = tuple(calls[position - 1] for position in sorted(positions))
            call.blockers = len(positions)
            for need in call.needs:
                need.dependants.append(call)
        frame.ready = [call for call in calls if not call.blockers]


# Calls


@on(ev.CallStarted)
def _call_started(state: ChatState, event: ev.CallStarted, at: float) -> None:
    state.calls[event.call].starts += 1
    if event.untrusted:
        expose(state, state.calls[event.call].frame)


@on(ev.CallReturned)
def _returned(state: ChatState, event: ev.CallReturned, at: float) -> None:
    call = state.calls.get(event.call)
    if call and not call.done and not call.question:
        call.ended_at = at
        if call.child and call.child.read and call.frame.routed:
            _keep_thread(state, call.name, call.child.read.request, event.text or "")
        finish(call, event.result, event.text)


def _keep_thread(state: ChatState, agent: str, request: str, reply: str) -> None:
    """An agent that is handed the user's own words needs its last few exchanges to make sense of them."""
    thread = (*state.threads.get(agent, ()), Message("user", request), Message("assistant", reply or "…"))
    state.threads[agent] = thread[-2 * THREAD :]
    state.in_play = (agent,)


@on(ev.CallFailed)
def _call_failed(state: ChatState, event: ev.CallFailed, at: float) -> None:
    call = state.calls.get(event.call)
    if call and not call.done:
        finish(call, fault=event.kind, error=event.message)


@on(ev.CallAsked)
def _call_asked(state: ChatState, event: ev.CallAsked, at: float) -> None:
    call = state.calls.get(event.call)
    if (
        call
        and not call.done
        and event.round == len(call.answers)
        and (not call.effect or call.effect.unsent)
    ):
        ask(call, event.text, event.options, event.fields)


def ask(call: Call, text: str, options: Iterable[str], fields: dict[str, Field] | None = None) -> None:
    number = call.voided + len(call.answers) + 1
    call.question = Question(text, tuple(options), id=f"{call.id}-{number}", fields=fields or {})
    call.starts = 0


def finish(call: Call, result: Any = None, text: str | None = None, fault: str = "", error: str = "") -> None:
    call.done, call.question = True, None
    call.result, call.text, call.fault, call.error = result, text, fault, error
    frame = call.frame
    if call in frame.ready:
        frame.ready.remove(call)
    for dependant in call.dependants:
        dependant.blockers -= 1
        if not dependant.blockers and not dependant.done:
            insort(frame.ready, dependant, key=attrgetter("id"))
    if call.undoes or frame.workflow:
        return
    # The task hears of results in call order, so the order in which they finished leaves no trace.
    while frame.noted < len(frame.calls) and (next_up := frame.calls[frame.noted]).done:
        frame.task.note(next_up.name, next_up.result, next_up.fault, next_up.error)
        frame.noted += 1
    if frame.noted < len(frame.calls):
        return
    wrong = any(sibling.fault == Kind.BAD_ARGUMENTS for sibling in frame.calls)
    frame.corrections = frame.corrections + 1 if wrong else 0
    frame.novelty.add([Made(c.name, c.arguments, c.error or c.result, bool(c.effect)) for c in frame.calls])

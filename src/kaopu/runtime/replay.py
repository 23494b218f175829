"""A chat's steps, read from its journal alone."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from kaopu.core import events as ev
from kaopu.core.errors import InputError
from kaopu.core.fold import apply
from kaopu.core.state import Call, ChatState, Frame, Turn
from kaopu.core.values import loads

StepKind = Literal["user", "operator", "route", "model", "tool", "effect", "agent", "workflow", "outcome"]


@dataclass
class Step:
    """`duration` is in seconds, and None for a step that has not ended. `parent` is the step of the agent
    or workflow that this one is inside, and `needs` are the steps whose results it used."""

    trace_id: str
    step_id: str
    kind: StepKind
    name: str
    at: float
    seq: int  # the journal's position when it began
    input: Any = None
    output: Any = None
    duration: float | None = None
    tokens: int | None = None
    cost: Decimal | None = None
    error: str = ""
    parent: str = ""
    needs: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)  # retries, fallbacks, and an effect's moves
    layout: ev.Layout | None = None


def replay(entries: Iterable[ev.Entry]) -> list[Step]:
    reader = Reader()
    for entry in entries:
        reader.read(entry)
    return reader.steps


class Reader:
    """Takes a journal an entry at a time. A step that has not ended is changed by later entries."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.state = ChatState()
        self._asking: dict[str, Step] = {}  # by frame
        self._calling: dict[str, tuple[Step, Call]] = {}

    def read(self, entry: ev.Entry) -> None:
        state, event = self.state, entry.event
        turn = state.active
        apply(state, event, entry.at)
        match event:
            case ev.UserSaid():
                self._add(entry, state.turns[state.inputs[event.id]], "user", "message", input=event.text)
            case ev.FormApproved() | ev.FormRejected() | ev.FormAmended() | ev.CancelRequested():
                self._input(entry, event, "user")
            case ev.ReviewDecided() | ev.OperatorSettled():
                self._input(entry, event, "operator")
            case ev.MessageRead() if (frame := state.frames.get(event.frame)) and frame.read is event:
                if frame.routed:
                    output = event.reply or [_call(call) for call in frame.calls]
                    self._add(
                        entry,
                        frame,
                        "route",
                        "rule",
                        input=frame.history[frame.request].content,
                        output=output,
                    )
            case ev.ModelAsked():
                if earlier := self._asking.get(event.frame):
                    earlier.error = "interrupted"
                frame = state.frames[event.frame]
                self._asking[frame.id] = self._add(
                    entry, frame, "model", "", input=_news(frame), duration=None
                )
            case ev.ModelReplied() | ev.ModelFailed() if event.frame in self._asking:
                self._model_ended(entry, event)
            case ev.TurnPaused() | ev.TurnEnded() if turn:
                outcome = event.outcome
                error = getattr(outcome, "detail", "") or getattr(outcome, "reason", "")
                self._add(entry, turn, "outcome", outcome.kind, output=outcome.text, error=error)
            case ev.AttemptFailed():
                step = self._asking.get(event.of) or self._calling.get(event.of, (None,))[0]
                if step:
                    step.notes.append(f"{event.target}: {event.kind}, then {event.then}: {event.message}")
                if step and (usage := event.usage):  # a reply that was cut off, and paid for
                    tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
                    step.notes[-1] += f" ({tokens} tokens)"
                    _spend(step, tokens, usage.cost)
            case ev.PlanAdopted() | ev.StageFinished() | ev.SkillsShown() | ev.ModelWarned() if self.steps:
                self.steps[-1].notes.append(_note(event))
            case _:
                self._follow_call(entry)

    def _input(self, entry: ev.Entry, event: ev.Input, kind: StepKind) -> None:
        if turn := self.state.turns.get(self.state.inputs[event.id]):
            given = {name: value for name, value in vars(event).items() if name != "id"}
            self._add(entry, turn, kind, event.type, input=given or None)

    def _model_ended(self, entry: ev.Entry, event: ev.ModelReplied | ev.ModelFailed) -> None:
        step = self._asking.pop(event.frame)
        step.duration = entry.at - step.at
        if isinstance(event, ev.ModelFailed):
            step.error = f"{event.kind}: {event.message}"
            return
        step.name, step.layout = event.model, event.layout
        _spend(step, event.tokens, event.usage.cost)
        step.output = [*filter(None, [event.text]), *map(_call, event.calls)] if event.calls else event.text
        step.error = event.problem

    def _follow_call(self, entry: ev.Entry) -> None:
        event = entry.event
        effect = self.state.by_key.get(getattr(event, "key", ""))
        call = effect.call if effect else self.state.calls.get(getattr(event, "call", ""))
        if not call or isinstance(event, ev.UndoProposed):
            return
        if call.id not in self._calling:
            kind: StepKind = "effect" if call.effect else "tool"
            kind = ("workflow" if call.child.workflow else "agent") if call.child else kind
            step = self._add(entry, call.frame, kind, call.name, input=_call(call)[call.name], duration=None)
            step.step_id, step.needs = call.id, tuple(need.id for need in call.needs)
            self._calling[call.id] = step, call
        step, _ = self._calling[call.id]
        if call.effect and not isinstance(event, ev.EffectChecked):
            step.input = call.effect.arguments or step.input
            step.notes.append(_note(event))
        if call.done and step.duration is None:
            step.duration, step.output = entry.at - step.at, call.result
            step.error = f"{call.fault}: {call.error}".removesuffix(": ")

    def _add(self, entry: ev.Entry, owner: Turn | Frame, kind: StepKind, name: str, **more: Any) -> Step:
        frame = owner if isinstance(owner, Frame) else owner.frame
        parent = frame.id if frame.parent else ""
        more = {"duration": 0.0, "parent": parent, **more}
        self.steps.append(
            Step(frame.turn.said.trace, f"s{entry.seq}", kind, name, entry.at, entry.seq, **more)
        )
        return self.steps[-1]


def _spend(step: Step, tokens: int, cost: Decimal | None) -> None:
    """A cost is known only if that of every reply is."""
    if step.tokens is not None:
        cost = None if step.cost is None or cost is None else step.cost + cost
    step.tokens, step.cost = (step.tokens or 0) + tokens, cost


def _call(call: Any) -> dict[str, Any]:
    try:
        return {call.name: loads(call.arguments or "{}")}
    except InputError:
        return {call.name: call.arguments}


def _news(frame: Frame) -> list[str]:
    """What the model had not seen before: everything since its own last reply."""
    start = len(frame.history)
    while start and frame.history[start - 1].role != "assistant":
        start -= 1
    return [message.content for message in frame.history[start:]]


def _note(event: ev.Event) -> str:
    match event:
        case ev.EffectOpened():
            return f"INIT, key {event.key}"
        case ev.EffectMoved():
            return event.to
        case ev.EffectReported():
            return f"{'lookup' if event.lookup else f'send {event.send}'}: {event.verdict}"
        case ev.EffectTraced():
            return f"lookup before sending: {event.trace}"
        case ev.EffectFlagged():
            return event.attention
        case ev.PlanAdopted():
            return f"plan ({event.cause}): {', '.join(s.name for s in event.stages)}. {event.reason}".strip()
        case ev.StageFinished():
            return f"stage {event.stage} finished: {event.summary}"
        case ev.SkillsShown():
            scores = ", ".join(f"{match['name']} {match['score']:.2f}" for match in event.choice["matches"])
            return f"skills ({event.choice['verdict']}): {scores}"
        case _:
            return event.type.replace("_", " ")

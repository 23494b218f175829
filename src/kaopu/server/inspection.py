"""What the console shows of a run, read from the journal alone."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, Field

from kaopu.core import events as ev
from kaopu.core.fold import fold
from kaopu.core.messages import ToolCall, Usage
from kaopu.core.outcomes import EffectRecord
from kaopu.core.state import ChatState
from kaopu.core.summary import Pin, Summary
from kaopu.core.task import Task
from kaopu.core.values import plain
from kaopu.runtime.replay import Reader, Step

RunStatus = Literal["queued", "running", "answer", "question", "confirm", "unsettled", "failed"]

HISTORY = 100  # the latest entries of a history that are shown
MAX_KEPT = 4  # long chats that operators have open

_DETAILS = (ev.ModelAsked, ev.ModelReplied, ev.AttemptFailed, ev.SkillsShown, ev.MessageRead)


class Run(BaseModel):
    """One request, with all that followed from it."""

    id: int
    trace_id: str
    user_id: str
    chat_id: str
    agent: str
    turn: int
    status: RunStatus
    request: str
    reply: str
    started_at: float
    duration: float = Field(description="In seconds, less the time spent waiting for people.")
    model_calls: int
    faults: int = Field(description="Failed attempts and calls.")
    tokens: int
    cost: Decimal | None = Field(description="In US dollars. Null if a model's price is unknown.")

    @classmethod
    def of(cls, row: Any) -> Run:
        names = {"id": row.position, "trace_id": row.trace, "user_id": row.owner, "chat_id": row.chat}
        return cls.model_validate(row._asdict() | names)


class RunList(BaseModel):
    items: list[Run]
    next: int | None = Field(
        description="Pass it as `before`. A page of a search may be short, with more to come."
    )


class Attempt(BaseModel):
    """A try that failed. `then` is retry, degrade (to the next model) or stop."""

    step_id: str
    seq: int
    at: float
    target: str
    kind: str
    message: str
    then: str


class Prompt(BaseModel):
    """What goes with a model step's `layout`."""

    step_id: str
    usage: Usage
    pins: list[Pin] = Field(description="The constraints pinned at that point.")


class SkillChoice(BaseModel):
    seq: int
    choice: dict[str, Any] = Field(
        description="The `verdict`, and the `matches` with their scores and reasons."
    )
    cards: list[str]


class Reading(BaseModel):
    """What code made of a request before any model saw it."""

    seq: int
    by_rule: bool
    declined: str
    pinned: list[Pin]
    lifted: list[str]
    hidden: list[str] = Field(description="Tools that this user may not use.")
    memories: list[dict[str, Any]]
    evidence: dict[str, Any] | None
    degraded: list[tuple[str, str]]


class RunDetail(BaseModel):
    run: Run
    steps: list[Step]
    attempts: list[Attempt] = []
    prompts: list[Prompt] = []
    skills: list[SkillChoice] = []
    readings: list[Reading] = []


class Said(BaseModel):
    role: str
    content: str
    calls: list[ToolCall]
    source: str


class Snapshot(BaseModel):
    """A chat's state just after one event."""

    seq: int
    head: int
    task: Task = Field(description="The plan (`finished`, then `pending`) and what has been called.")
    pins: list[Pin]
    summary: Summary
    skills: list[str] = Field(description="Those in play.")
    effects: list[EffectRecord]
    waiting: list[str] = Field(description="The text of each open form and question.")
    history: list[Said]
    history_from: int = Field(description="The index in the whole history of the first entry shown.")


class Inspection:
    """What the details of a chat's runs are drawn from."""

    def __init__(self) -> None:
        self._reader = Reader()
        self.state: ChatState = self._reader.state
        # By turn, with the constraints that were pinned at each.
        self._entries: defaultdict[int, list[tuple[ev.Entry, tuple[Pin, ...]]]] = defaultdict(list)

    def go_on(self, chat: str, entries: list[ev.Entry]) -> None:
        for entry in entries:
            self._reader.read(entry)
            if self.state.active and isinstance(entry.event, _DETAILS):
                self._entries[self.state.active.number].append((entry, self.state.pins))

    def detail(self, run: Run) -> RunDetail:
        shown, state = RunDetail(run=run, steps=[]), self.state
        asked: dict[str, str] = {}  # each frame's latest model step
        for entry, pins in self._entries[run.turn]:
            match event := entry.event:
                case ev.ModelAsked():
                    asked[event.frame] = f"s{entry.seq}"
                case ev.ModelReplied() if event.frame in asked:
                    prompt = Prompt(step_id=asked.pop(event.frame), usage=event.usage, pins=list(pins))
                    shown.prompts.append(prompt)
                case ev.AttemptFailed():
                    step = asked.get(event.of, event.of)
                    shown.attempts.append(Attempt(step_id=step, seq=entry.seq, at=entry.at, **vars(event)))
                case ev.SkillsShown():
                    choice = SkillChoice(seq=entry.seq, choice=event.choice, cards=list(event.cards))
                    shown.skills.append(choice)
                case ev.MessageRead():
                    shown.readings.append(Reading(seq=entry.seq, **plain(vars(event))))
        # The answer to one of the run's questions is a message with a trace of its own.
        traces = {said.trace for said in state.messages.values() if state.inputs[said.id] == run.turn}
        shown.steps = [
            replace(step, trace_id=run.trace_id, notes=list(step.notes))
            for step in self._reader.steps
            if step.trace_id in traces
        ]
        return shown


def snapshot(entries: list[ev.Entry], seq: int | None) -> Snapshot:
    state = fold(entries[:seq])
    recent = state.history[-HISTORY:]
    return Snapshot(
        seq=state.head,
        head=len(entries),
        task=state.task,
        pins=list(state.pins),
        summary=state.summary,
        skills=list(state.in_play),
        effects=state.effects,
        waiting=[wait.text for wait in state.waiting],
        history=[Said(role=m.role, content=m.content, calls=list(m.calls), source=m.source) for m in recent],
        history_from=len(state.history) - len(recent),
    )

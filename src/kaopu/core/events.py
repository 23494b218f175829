"""Everything that a chat's journal can hold.

These are a stored format: an event's name, its fields and their defaults never change within a `FORMAT`.
There are three sorts. An *input* comes from a person and always appends, once for each id. A *decision*
comes from `decide` and appends only if the journal has not moved. A *result* reports on the world and
appends regardless, so the fold must expect one that is late or repeated.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, dataclass_transform

from kaopu.core.evidence import Evidence
from kaopu.core.memory import Memory
from kaopu.core.messages import Image, Reasoning, ToolCall, Usage
from kaopu.core.outcomes import Answer, Confirm, Failed, Field, Question, Status, Unsettled
from kaopu.core.summary import Pin, Summary
from kaopu.core.task import StagePlan

FORMAT = 1
EVENTS: dict[str, type[Event]] = {}


@dataclass_transform(frozen_default=True)
class Event:
    type: ClassVar[str]

    def __init_subclass__(cls, abstract: bool = False) -> None:
        dataclass(eq=False, repr=False, match_args=False)(cls)
        if not abstract:
            cls.type = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()
            EVENTS[cls.type] = cls

    # Written once here, since generating them for each kind would be most of this module's import time.
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"
        )


@dataclass(frozen=True, slots=True)
class Entry:
    """An event in its place: `seq` counts from 1 within the chat, and `at` is when it was recorded."""

    seq: int
    at: float
    event: Event


# Inputs


class Input(Event, abstract=True):
    id: str


class UserSaid(Input):
    text: str
    trace: str  # random; names the turn, and seeds its effects' keys
    images: tuple[Image, ...] = ()
    question: str = ""

    def repeats(self, first: UserSaid | None) -> bool:
        return first is not None and (first.text, first.images) == (self.text, self.images)


class FormApproved(Input):
    form: str
    user: str


class FormRejected(Input):
    form: str


class FormAmended(Input):
    form: str
    changes: dict[str, Any]


class CancelRequested(Input):
    pass


class ReviewDecided(Input):
    key: str
    round: int
    allowed: bool
    operator: str
    reason: str


class LookupRequested(Input):
    key: str


class OperatorSettled(Input):
    key: str
    happened: bool
    operator: str
    reason: str
    result: Any = None


# Decisions


class TurnStarted(Event):
    """A turn takes the floor, for the first time or after a pause."""

    turn: int


class TurnStopped(Event):
    turn: int
    reason: str
    detail: str = ""


class TurnPaused(Event):
    turn: int
    outcome: Question | Confirm | Unsettled


class TurnEnded(Event):
    turn: int
    outcome: Answer | Failed


class ModelAsked(Event):
    frame: str
    step: int


class ModelWarned(Event):
    """The model is told, once, that it is going round in circles."""

    frame: str


class CallStarted(Event):
    call: str
    untrusted: bool = False  # what comes back was written by outsiders


class FrameOpened(Event):
    """A call to an agent or a workflow begins. The new frame has the call's id."""

    call: str
    workflow: bool = False


class UndoProposed(Event):
    """The group in `frame` failed, so the effect of `call` is to be compensated by the effect `name`."""

    frame: str
    call: str
    name: str


class EffectMoved(Event, abstract=True):
    """A move of the effect's state machine, valid only from `version - 1`."""

    to: ClassVar[Status]
    call: str
    version: int


class EffectOpened(EffectMoved):
    to = Status.INIT
    key: str


class EffectValidated(EffectMoved):
    to = Status.VALIDATED


class EffectSubmitted(EffectMoved):
    """If `presumed`, nothing is sent: the effect may have left in a history that a restore has erased."""

    to = Status.SUBMITTED
    resend_for: float = 0
    untrusted: bool = False
    uptime: tuple[str, float] | None = None  # by which to time resends, should the clock be set back
    presumed: bool = False


class EffectSucceeded(EffectMoved):
    to = Status.SUCCESS


class EffectFailed(EffectMoved):
    to = Status.FAILED
    code: str
    message: str = ""


class FormShown(Event):
    call: str
    form: str
    expires_at: float


class EffectResent(Event):
    call: str


class EffectFlagged(Event):
    """The effect joins an operator's list: held for review, in doubt, or parked for a person to settle."""

    call: str
    attention: Literal["review", "unsettled", "parked"]


class EffectDisputed(Event):
    """An effect that has ended is parked after all: something contradicts its record, or leaves it half done."""

    key: str
    note: str


class DisputeClosed(Event):
    """An operator has ruled on it. This alone can change how an effect ended."""

    key: str
    happened: bool


# Results


class MessageRead(Event):
    """What code made of a message: the answer to a call's question, or a request that a route may take.

    `request` is what an inner agent was asked; a turn's own frame reads the user's message.
    """

    frame: str
    request: str = ""
    answers: str = ""
    calls: tuple[ToolCall, ...] = ()
    reply: str | None = None
    by_rule: bool = False  # a route gave the calls or the reply
    declined: str = ""  # why no model may see this message
    pinned: tuple[Pin, ...] = ()
    lifted: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()  # the agent's tools that this user may not use
    evidence: Evidence | None = None
    memories: tuple[Memory, ...] = ()
    remember: bool = False  # whether the turn is to be written to the user's memory
    degraded: tuple[tuple[str, str], ...] = ()  # each stage that failed and was done without


class SkillsShown(Event):
    """`choice` has the scores and reasons. `text` is for the model: the `cards` that it has not yet seen."""

    frame: str
    choice: dict[str, Any]
    cards: tuple[str, ...] = ()
    text: str = ""


@dataclass(frozen=True)
class Layout:
    """What went into a prompt: the tokens in each slot, and what was left out and why."""

    window: int
    slots: dict[str, int]
    setup: str  # a fingerprint of the instructions, the tools and the output's schema
    start: int = 0  # the first entry of the history that is shown
    left_out: tuple[tuple[str, str], ...] = ()
    dropped: tuple[str, ...] = ()  # constraints for which there was no room
    summarise_to: int = 0


class ModelReplied(Event):
    """`problem` is what code found wrong with the reply; the model is asked to correct it."""

    frame: str
    step: int
    model: str
    tokens: int  # as reported, or else estimated
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: Reasoning | None = None
    usage: Usage = Usage()
    output: Any = None
    problem: str = ""
    layout: Layout | None = None
    caveats: tuple[str, ...] = ()  # what code adds for the user, such as sources that disagree
    evidence: Evidence | None = None  # what its citations refer to, if tool results changed the turn's


class SummaryMade(Event):
    """With no `summary`, the pass failed, and nothing changes."""

    summary: Summary | None = None


class TurnsRemembered(Event):
    """If `inline`, they go into memory in this event's own commit. Otherwise they are there already."""

    turns: tuple[int, ...]
    inline: bool = False


class PlanAdopted(Event):
    """The stages still to do. `cause` is "declared", "proposed", or what allowed a replan."""

    frame: str
    stages: tuple[StagePlan, ...]
    cause: str
    reason: str = ""


class StageFinished(Event):
    frame: str
    stage: str
    summary: str


class ModelFailed(Event):
    frame: str
    step: int
    kind: str
    message: str


class AttemptFailed(Event):
    """One try of a model or a tool failed. `then` is retry, degrade or stop.

    `usage` is that of a reply that was paid for and could not be used.
    """

    of: str
    target: str
    kind: str
    message: str
    then: str
    usage: Usage | None = None


class WorkflowAdvanced(Event):
    frame: str
    round: int
    calls: tuple[ToolCall, ...]


class FrameFailed(Event):
    """A workflow or a route raised, or the request was refused before any model saw it."""

    frame: str
    kind: str
    message: str
    changed: bool = False  # today's code could not bring the workflow back to where it was


class CallReturned(Event):
    call: str
    result: Any = None
    text: str | None = None
    writes: bool = False  # the app's tables were written in the same commit


class CallFailed(Event):
    call: str
    kind: str
    message: str


class CallAsked(Event):
    call: str
    round: int  # how many answers the call had been given
    text: str
    options: tuple[str, ...] = ()
    fields: dict[str, Field] | None = None


class EffectChecked(Event):
    """The effect's arguments passed validation and its `check`, as of the effect's `round`."""

    call: str
    round: int
    arguments: dict[str, Any]  # to validate again and send
    fields: dict[str, Field]  # the validated values, as the user sees them
    text: str  # the form
    label: str  # the same on one line
    version: str
    at: float  # a result may be recorded long after it was true
    confirm: bool = False
    resource: str = ""
    review: str = ""
    outstanding: dict[str, str] | None = None  # the key and wording of each earlier effect still in doubt
    bound: dict[str, Any] | None = None  # values that the approval covers, though the form does not show them
    basis: str = ""  # how the resource was declared


class EffectRefused(Event):
    call: str
    round: int
    code: str
    message: str
    presumed: bool = False  # it may have left before a restore, and the app's own write would not record that


class EffectTraced(Event):
    """What the receiver knows of an effect that is unsent on record."""

    call: str
    trace: Literal["found", "missing", "unknown"]


class EffectBlocked(Event):
    """Another effect on the same resource was submitted first, so this one is checked again."""

    call: str


class EffectReported(Event):
    """What the `send`-th call said, or a lookup after it. Only `decide` turns a report into a status."""

    key: str
    send: int
    verdict: Literal["done", "declined", "asked", "pending", "missing", "unknown"]
    lookup: bool = False
    result: Any = None
    code: str = ""
    text: str = ""


class CommitFailed(Event):
    """The app's own write raised, so the effect's last move was undone and will be tried again."""

    call: str
    message: str
    wait: float

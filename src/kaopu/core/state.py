"""A chat's state. Only the fold changes it, and the journal alone determines it.

A chat has turns, of which one at a time has the floor. A turn has a frame: a model, or a route,
proposing a batch of calls and reading their results. A call to an agent or a workflow opens a
frame of its own, so their calls are journaled, confirmed and budgeted like any other.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from kaopu.core.circling import Novelty
from kaopu.core.clock import Uptime
from kaopu.core.events import (
    EffectChecked,
    EffectReported,
    MessageRead,
    ModelReplied,
    OperatorSettled,
    UserSaid,
)
from kaopu.core.messages import Message
from kaopu.core.outcomes import Confirm, EffectRecord, Outcome, Question, Status
from kaopu.core.phrases import Language
from kaopu.core.summary import Pin, Summary
from kaopu.core.task import Task
from kaopu.core.values import dumps, gist

# An effect fails freely until it is SUBMITTED. From there it moves only on a definite report, so one
# whose call ended without one stays SUBMITTED: unsettled, never failed. An ending is final, except that
# an operator may correct it once something has contradicted it.
TRANSITIONS: dict[Status, tuple[Status, ...]] = {
    Status.INIT: (Status.VALIDATED, Status.FAILED),
    Status.VALIDATED: (Status.SUBMITTED, Status.FAILED),
    Status.SUBMITTED: (Status.SUCCESS, Status.FAILED),
    Status.SUCCESS: (),
    Status.FAILED: (),
}


@dataclass(frozen=True, slots=True)
class Approval:
    """Consent to exactly these terms (arguments and effect version), beside the effects named as in doubt."""

    user: str
    terms: str
    outstanding: frozenset[str]
    expires_at: float


@dataclass(eq=False, slots=True)
class Effect:
    key: str
    call: Call = field(repr=False)
    status: Status = Status.INIT
    version: int = 1
    attention: str = ""

    # Before it is sent. Whatever could change the check's answer starts a new round.
    round: int = 0
    check: EffectChecked | None = None
    checked_round: int = -1
    checked_at: float = 0
    heard: int = 0  # how many of the call's answers the check had been given
    terms: str = ""
    edits: dict[str, Any] = field(default_factory=dict)  # the user's, not yet checked
    edited: bool = False
    form: Confirm | None = None  # shown, and not yet answered
    forms: int = 0
    shown: str = ""  # the terms on the latest form
    approval: Approval | None = None
    lapsed: bool = False  # the latest form follows an approval that no longer held
    replaces: tuple[str, ...] = ()  # the labels of earlier forms that this one voided
    cleared: str = ""  # the terms that an operator allowed
    refusal: tuple[str, str] | None = None
    unsent_at: int = 0  # the latest entry of the journal as of which it is known not to have left
    trace: str = ""  # "found" or "unknown", if the receiver was asked about it and did not say "missing"

    # After.
    sends: int = 0
    presumed: bool = False
    sent_at: float = 0
    sent_uptime: Uptime | None = None
    resend_for: float = 0
    latest: float = 0  # the time of the send, or of a report since
    set_back: bool = False  # the journal shows that the clock has gone back since
    lookups: int = 0  # since the latest send
    report: EffectReported | None = None
    reported_at: float = 0
    verdict: EffectReported | None = None
    contested: bool = False
    retry_at: float = 0
    undo: Call | None = field(default=None, repr=False)

    # After it has ended.
    dispute: str = ""  # why a person must look at it again
    rulings: int = 0
    ruling: OperatorSettled | None = None  # given, and not yet applied

    @property
    def unsent(self) -> bool:
        return self.status in (Status.INIT, Status.VALIDATED)

    @property
    def overruled(self) -> bool:
        """Whether an operator, and not its receiver, has said that it did not happen."""
        return self.verdict is not None and self.verdict.send == 0 and self.verdict.verdict != "done"

    @property
    def arguments(self) -> dict[str, Any]:
        return {name: entry.value for name, entry in self.check.fields.items()} if self.check else {}

    @property
    def gist(self) -> str:
        """What a rejection is remembered by: respelling the same request does not get it asked again."""
        return f"{self.call.name} {gist(dumps(self.arguments))}"

    @property
    def record(self) -> EffectRecord:
        result = self.verdict.result if self.verdict and self.status is Status.SUCCESS else None
        code = self.refusal[0] if self.refusal and self.status is Status.FAILED else ""
        return EffectRecord(self.key, self.call.name, self.status, self.arguments, result, code)


@dataclass(eq=False, slots=True)
class Call:
    id: str
    name: str
    arguments: str
    frame: Frame = field(repr=False)
    batch: int = 0
    proposed_at: int = 0  # the entry of the journal that holds it, if a model proposed it
    needs: tuple[Call, ...] = field(default=(), repr=False)
    blockers: int = 0  # how many of those have not finished
    dependants: list[Call] = field(default_factory=list, repr=False)
    undoes: Effect | None = None
    exposed: bool = False  # whatever proposed it had read untrusted text
    starts: int = 0
    question: Question | None = None
    answers: tuple[tuple[str, str], ...] = ()
    voided: int = 0  # questions that an amendment did away with; their ids are not used again
    effect: Effect | None = None
    effects: int = 0  # more than one only if the effect returned a question
    child: Frame | None = None
    done: bool = False
    ended_at: float = 0
    result: Any = None
    text: str | None = None
    fault: str = ""
    error: str = ""


@dataclass(eq=False, slots=True)
class Frame:
    id: str
    turn: Turn = field(repr=False)
    history: list[Message] = field(repr=False)
    parent: Call | None = field(default=None, repr=False)
    workflow: bool = False
    read: MessageRead | None = None
    request: int = 0  # where in the history it is
    task: Task = field(default_factory=Task, repr=False)
    dropped: tuple[str, ...] = ()  # constraints that its latest prompt had no room for
    routed: bool = False
    batches: list[list[Call]] = field(default_factory=list)
    ready: list[Call] = field(default_factory=list, repr=False)  # unfinished, with all of their inputs
    undos: list[Call] = field(default_factory=list)
    noted: int = 0  # how many of the last batch's results the task has heard of
    owed: bool = False  # the last batch's results are not in the history yet
    late: bool = False  # and another turn has spoken since, so they go in as notes
    step: int = 0  # the model call whose reply is awaited
    starts: int = 0
    reply: ModelReplied | None = None
    failure: tuple[str, str] | None = None
    changed: bool = False  # the failure is that its workflow could not be brought back to where it was
    corrections: int = 0
    problem: str = ""  # with the latest reply's text
    novelty: Novelty = field(default_factory=Novelty, repr=False)
    warned: bool = False
    exposed: bool = False  # untrusted text has come in here, or in a frame below
    scratch: dict[object, Any] = field(
        default_factory=dict, repr=False
    )  # the shell's caches; never read here

    @property
    def calls(self) -> list[Call]:
        return self.batches[-1] if self.batches else []

    def open_calls(self) -> Iterator[Call]:
        """Unfinished calls here and in the frames below, in the order they were proposed."""
        for call in (*self.calls, *self.undos):
            if not call.done:
                yield call
                if call.child:
                    yield from call.child.open_calls()


@dataclass(eq=False, slots=True)
class Turn:
    number: int
    said: UserSaid
    at: float
    language: Language
    question: str  # the one that was open when the message arrived
    seq: int = 0  # the entry of the journal that holds the message
    frame: Frame = field(init=False)
    calls: list[Call] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    settled: list[Effect] = field(default_factory=list, repr=False)  # the successes, as they happened
    rejected: set[str] = field(default_factory=set)
    stop: str = ""
    stop_detail: str = ""
    corrects: tuple[int, ...] = ()
    attended: bool = True  # a person's own input brought it to the floor
    overtaken: bool = False
    steps: int = 0
    tokens: int = 0
    cost: Decimal | None = Decimal(0)
    seconds: float = 0
    started_at: float = 0

    def spend(self, tokens: int, cost: Decimal | None) -> None:
        self.tokens += tokens
        self.cost = None if cost is None or self.cost is None else self.cost + cost

    def waits(self) -> Iterator[Confirm | Question]:
        for call in self.frame.open_calls():
            if call.question:
                yield call.question
            elif call.effect and call.effect.form:
                yield call.effect.form


class Exchange(NamedTuple):
    """What a turn leaves for the user's memory."""

    number: int
    at: float
    user: str
    reply: str = ""
    tools: tuple[tuple[str, str], ...] = ()
    conclusion: str = ""
    corrects: tuple[int, ...] = ()  # earlier turns, a constraint of which this one lifted or replaced
    clean: bool = False


@dataclass(eq=False, slots=True)
class ChatState:
    """For callers: `history`, `outcome`, `waiting`, `effects`, `pins`, `summary`, `task`."""

    head: int = 0
    language: Language = "en"
    history: list[Message] = field(default_factory=list, repr=False)
    outcome: Outcome | None = None

    turns: dict[int, Turn] = field(default_factory=dict)  # those not ended
    queue: list[Turn] = field(default_factory=list, repr=False)
    active: Turn | None = field(default=None, repr=False)
    speaker: Turn | None = field(default=None, repr=False)  # the last to write to the history
    notes: list[Message] = field(default_factory=list, repr=False)  # held while a batch is open
    question: str = ""
    rested_at: float = 0
    frames: dict[str, Frame] = field(default_factory=dict, repr=False)
    calls: dict[str, Call] = field(default_factory=dict, repr=False)
    by_key: dict[str, Effect] = field(default_factory=dict, repr=False)
    submitted: dict[str, Effect] = field(default_factory=dict, repr=False)
    disputed: dict[str, Effect] = field(default_factory=dict, repr=False)
    messages: dict[str, UserSaid] = field(default_factory=dict, repr=False)
    inputs: dict[str, int] = field(default_factory=dict, repr=False)  # the turn that answers each input
    outcomes: dict[int, Outcome] = field(default_factory=dict, repr=False)
    steps: int = 0
    exposed: bool = False  # for good: replies and summaries may carry untrusted text on

    pins: tuple[Pin, ...] = ()
    lifts: int = 0  # how often a pin has been lifted
    summary: Summary = field(default_factory=Summary, repr=False)
    summarise_to: int = 0
    starts: list[tuple[int, int]] = field(
        default_factory=list, repr=False
    )  # each turn's index in the history
    task: Task = field(default_factory=Task, repr=False)
    cards: dict[str, int] = field(default_factory=dict, repr=False)  # where each skill was last shown
    threads: dict[str, tuple[Message, ...]] = field(default_factory=dict, repr=False)  # by inner agent
    in_play: tuple[str, ...] = ()
    unremembered: list[Exchange] = field(default_factory=list, repr=False)

    def turn_at(self, index: int) -> int:
        """The turn in which an entry of the history was written."""
        return self.starts[max(0, bisect_right(self.starts, (index, math.inf)) - 1)][1]

    @property
    def effects(self) -> list[EffectRecord]:
        return [effect.record for effect in self.by_key.values()]

    @property
    def waiting(self) -> list[Confirm | Question]:
        """Every form and question that the user can still answer, oldest first."""
        return [wait for turn in self.turns.values() for wait in turn.waits()]

    def effect_of(self, form: str) -> Effect | None:
        """The effect that this form was shown for, whether or not the form still stands."""
        key, _, number = form.rpartition("-")
        effect = self.by_key.get(key)
        return effect if effect and number in map(str, range(1, effect.forms + 1)) else None

    def asker(self, question: str) -> Call | None:
        call = self.calls.get(question.rpartition("-")[0])
        return call if call and call.question and call.question.id == question else None

    def answered(self, input_id: str) -> bool:
        """Whether all that this input set going has come to rest."""
        if input_id not in self.inputs:
            return False
        turn = self.turns.get(self.inputs[input_id])
        return turn is None or (turn is not self.active and turn not in self.queue)

"""The five ways in which a turn ends or waits. Each has `.text`, fit to show the user."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from typing import Any, Literal


class Status(StrEnum):
    """Where an effect stands. `kaopu.core.state.TRANSITIONS` holds the allowed moves."""

    INIT = "INIT"
    VALIDATED = "VALIDATED"
    SUBMITTED = "SUBMITTED"
    SUCCESS = "SUCCESS"
    FAILED = "FAILED"


@dataclass(frozen=True)
class Field:
    """A value on a form, and where it came from.

    The user gave it (`said`, `earlier`, `edited`), it was found (`instructed`, `looked_up`, `document`,
    `remembered`), it is the `default`, or the model worked it out (`inferred`).
    """

    value: Any
    source: str = "inferred"


@dataclass(frozen=True)
class EffectRecord:
    """What is on record about one effect. `code` says why it failed."""

    key: str
    name: str
    status: Status
    arguments: dict[str, Any]
    result: Any = None
    code: str = ""


@dataclass(frozen=True, repr=False)
class _Outcome:
    text: str
    _: KW_ONLY
    effects: tuple[EffectRecord, ...] = ()

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, kw_only=True)
class Answer(_Outcome):
    """The turn is over. `output` is the typed result, for an agent with `output=`.

    When an effect was refused or rejected, `text` comes from its record alone, and the model's
    closing words, which nothing vouches for, are in `withheld`.
    """

    output: Any = None
    withheld: str = ""
    pending: tuple[str, ...] = ()  # the stages of a plan that are still to do
    kind: Literal["answer"] = field(default="answer", repr=False)


@dataclass(frozen=True)
class Question(_Outcome):
    """A tool needs something from the user. The next message answers it, or `chat.answer(id, text)`."""

    options: Sequence[str] = ()
    _: KW_ONLY
    id: str = ""
    fields: dict[str, Field] = field(
        default_factory=dict, hash=False
    )  # the form so far, if one is being filled
    kind: Literal["question"] = field(default="question", repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "options", tuple(self.options))  # as it reads after a restart too


@dataclass(frozen=True, kw_only=True)
class Confirm(_Outcome):
    """An effect waits for `chat.approve(id)`. `outstanding` has the keys of earlier ones still in doubt."""

    id: str
    effect: str
    fields: dict[str, Field]
    expires_at: float
    outstanding: tuple[str, ...] = ()
    kind: Literal["confirm"] = field(default="confirm", repr=False)

    @property
    def arguments(self) -> dict[str, Any]:
        return {name: entry.value for name, entry in self.fields.items()}


@dataclass(frozen=True, kw_only=True)
class Unsettled(_Outcome):
    """An effect may or may not have happened, or waits for an operator. Do not ask for it again."""

    kind: Literal["unsettled"] = field(default="unsettled", repr=False)


@dataclass(frozen=True, kw_only=True)
class Failed(_Outcome):
    """The turn stopped early. `reason` is a `Kind`, a limit's name, or "cancelled".

    `detail` is for the developer, and `partial` has the name and result of each call that did finish.
    """

    reason: str
    detail: str = ""
    partial: tuple[tuple[str, Any], ...] = ()
    kind: Literal["failed"] = field(default="failed", repr=False)


Outcome = Answer | Question | Confirm | Unsettled | Failed


@dataclass(frozen=True)
class Pending:
    """Returned by an effect or its `lookup`: the receiver has the request, and has not finished it."""

    note: str = ""

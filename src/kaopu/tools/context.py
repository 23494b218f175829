"""What the runtime tells a tool about the call."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from kaopu.core.outcomes import Confirm, Question
from kaopu.core.phrases import Language

if TYPE_CHECKING:
    from kaopu.store import Database

D = TypeVar("D")


@dataclass(frozen=True)
class Bound:
    """Among the values that a check settles: one that no form shows, but that the approval covers."""

    value: Any


@dataclass(frozen=True)
class Checked:
    """An effect's arguments when its check last passed, and how many of `ctx.answers` had been given."""

    arguments: Mapping[str, Any]
    answers: int


@dataclass(frozen=True)
class Context(Generic[D]):
    """Passed to a parameter named `ctx`. It comes from the journal, so it is the same after a restart.

    `user` is the chat's owner, `deps` is what `Runtime(deps=)` was given, `text` is the message that
    began the turn, and `answers` has the user's replies to this call's questions, oldest first.
    `constraints` are those of the user's that still bind, in the user's words. A route is told the
    `question` that its message may be answering, and an effect's check and form the arguments' `sources`.
    A route also sees the latest open `form`. If it returns that, the form is withdrawn and the message goes
    to the effect's check as one more answer. `bound` has the check's `Bound` values, as JSON.
    """

    user: str
    deps: D
    chat: str = ""
    language: Language = "en"
    text: str = ""
    answers: tuple[str, ...] = ()
    timestamp: float = 0
    constraints: tuple[str, ...] = ()
    question: Question | None = None
    sources: Mapping[str, str] = field(default_factory=dict)
    form: Confirm | None = None
    checked: Checked | None = None
    bound: Mapping[str, Any] = field(default_factory=dict)
    database: Database | None = None  # the runtime's own, for reading the app's tables

    @property
    def answer(self) -> str | None:
        """The reply to the latest `Question` that this call returned, if it has asked one."""
        return self.answers[-1] if self.answers else None

    @property
    def now(self) -> datetime:
        """The runtime's clock, which tests can set."""
        return datetime.fromtimestamp(self.timestamp, UTC)

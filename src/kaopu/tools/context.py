"""What the runtime tells a tool about the call."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Generic, TypeVar

from kaopu.core.phrases import Language

D = TypeVar("D")


@dataclass(frozen=True)
class Context(Generic[D]):
    """Passed to a parameter named `ctx`. It comes from the journal, so it is the same after a restart.

    `user` is the chat's owner, `deps` is what `Runtime(deps=)` was given, `text` is the message that
    began the turn, and `answers` has the user's replies to this call's questions, oldest first.
    `constraints` are those of the user's that still bind, in the user's words.
    """

    user: str
    deps: D
    chat: str = ""
    language: Language = "en"
    text: str = ""
    answers: tuple[str, ...] = ()
    timestamp: float = 0
    constraints: tuple[str, ...] = ()

    @property
    def answer(self) -> str | None:
        """The reply to the latest `Question` that this call returned, if it has asked one."""
        return self.answers[-1] if self.answers else None

    @property
    def now(self) -> datetime:
        """The runtime's clock, which tests can set."""
        return datetime.fromtimestamp(self.timestamp, UTC)

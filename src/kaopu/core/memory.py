"""What recall returns. It is plain data: `dataclasses.asdict` gives JSON, and `Memory(**data)` reads it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Status = Literal[
    "current",
    "candidate",  # too weak to be recalled until it is confirmed or repeated
    "replaced",
    "rolled_back",
    "expired",
    "outdated",  # an episode, part of which the user has since corrected
]


@dataclass(frozen=True, slots=True)
class Memory:
    """An item of a user's profile, or (with the `type` "episode") something that was said.

    `text` is verbatim. `at` and `expires` are seconds since the Unix epoch. `negated` turns `key` and `value`
    round: the key "likes" then records a dislike. `chat` and `turn` are where it was last said, and
    `agent` is who heard it there. With no `agent`, the app stated it for all of them.
    """

    id: str
    text: str
    type: str = "episode"
    source: str = "user"
    confidence: float = 1.0
    at: float = 0.0
    key: str | None = None
    value: str | None = None
    negated: bool = False
    expires: float | None = None
    speaker: str | None = None
    chat: str | None = None
    turn: int | None = None
    status: Status = "current"
    clean: bool = False  # said in a chat that no untrusted text had entered
    agent: str | None = None

"""What every world has in common."""

from typing import ClassVar


class Rejected(Exception):
    """The world turns a call down; the message is for the model."""


class World:
    """A help desk that serves one signed-in user, in English ("en") or Chinese ("zh")."""

    name: ClassVar[str]
    reads: ClassVar[tuple[str, ...]]  # names of methods that change nothing
    writes: ClassVar[tuple[str, ...]]  # names of methods that change self.state

    instructions: str  # the system prompt
    state: dict  # JSON data, freshly made for each instance

    def __init__(self, language: str) -> None:
        if language not in ("en", "zh"):
            raise ValueError(f"Unknown language: {language!r}")
        self.language = language

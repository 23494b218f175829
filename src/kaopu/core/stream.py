"""What `chat.stream` yields before the outcome, whose text is the one that counts."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Delta:
    """More of the model's reply."""

    text: str


@dataclass(frozen=True, slots=True)
class Retracted:
    """The text since the last `Calling` will not stand: its stream broke, or code found fault with it."""

    text: str = ""


@dataclass(frozen=True, slots=True)
class Calling:
    """A tool or an effect has started."""

    name: str
    text: str = ""


Progress = Delta | Retracted | Calling

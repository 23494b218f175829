"""What outlives a chat's older turns: pinned constraints and a structured summary.

All of it is plain data. `dataclasses.asdict` gives JSON, and `Pin(**data)` and `Summary.from_dict` read it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from kaopu.core.messages import Role

PinKind = Literal[
    "condition",
    "prohibition",
    "limit",
    "deadline",
    "requirement",
    "rejection",
    "preference",
    "inferred",  # missed by the rules, and quoted from the user by a summarising model
    "remark",  # might be a constraint
    "criterion",  # part of a one-off request
]
SECTIONS = ("goal", "facts", "rejected", "conclusions", "open", "risks")


@dataclass(frozen=True, slots=True)
class Pin:
    """A constraint in the user's own words.

    `about` is what a bare change ("make it Friday") refers to: the words it replaced, less the old value.
    """

    id: str
    kind: PinKind
    text: str
    turn: int
    about: str = ""

    @property
    def firm(self) -> bool:
        """A firm pin binds until the user changes it. Of the others only the latest few are held."""
        return self.kind not in ("remark", "criterion")

    def __str__(self) -> str:
        return f"{self.text} (re: {self.about})" if self.about else self.text


@dataclass(frozen=True, slots=True)
class Item:
    """A line of a summary, who said it and in which turn.

    Short of room, the least `weight` goes first. As the chat moves on, the weight fades towards `lasting`.
    """

    text: str
    turn: int
    role: Role = "user"
    weight: float = 1.0
    lasting: float = 0.0


@dataclass(frozen=True, slots=True)
class Summary:
    """A chat up to the position `covers`.

    `retired` holds lifted and replaced pins, so that nothing brings their values back; it is never rendered.
    `fallback` says why the latest pass did without its model's reply, and is empty if it did not have to.
    """

    goal: tuple[Item, ...] = ()
    constraints: tuple[Pin, ...] = ()
    facts: tuple[Item, ...] = ()
    rejected: tuple[Item, ...] = ()
    conclusions: tuple[Item, ...] = ()
    open: tuple[Item, ...] = ()
    risks: tuple[Item, ...] = ()
    retired: tuple[Pin, ...] = ()
    covers: int = 0
    fallback: str = ""

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Summary:
        fields = dict(data)
        for names, kind in ((SECTIONS, Item), (("constraints", "retired"), Pin)):
            fields.update({name: tuple(kind(**entry) for entry in data.get(name, ())) for name in names})
        return cls(**fields)

"""What `decide` looks at, and what it asks for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from kaopu.core.clock import Uptime
from kaopu.core.events import Event
from kaopu.core.state import Call, ChatState, Frame
from kaopu.runtime.agent import Agent
from kaopu.store.restores import Inherited


class Do(Enum):
    READ = auto()  # route a message
    ASK = auto()  # call the model
    ADVANCE = auto()  # run a workflow to its next steps
    RUN = auto()  # call a tool
    CHECK = auto()  # validate and check an effect
    SEND = auto()  # call an effect
    LOOK_UP = auto()  # ask what became of one
    TRACE = auto()  # ask whether one that is unsent on record left before a restore
    SUMMARISE = auto()  # merge older turns into the summary
    REMEMBER = auto()  # write finished turns to the user's memory


@dataclass(frozen=True)
class Chore:
    """Background work, which belongs to no turn."""

    id: str


@dataclass(slots=True)
class Action:
    """Work for the shell. `number` is the step, round or send that its result will name."""

    do: Do
    on: Frame | Call | Chore
    number: int = 0

    @property
    def turn(self) -> int:
        if isinstance(self.on, Chore):
            return 0
        return (self.on.frame if isinstance(self.on, Call) else self.on).turn.number


Step = Event | Action


@dataclass(slots=True)
class View:
    state: ChatState
    agent: Agent
    running: Mapping[str, Action]  # by the id of the frame or call
    now: float
    uptime: Uptime
    inherited: Inherited

"""The fold: a chat's state from its events. It runs no user code and reads no clock."""

from __future__ import annotations

from collections.abc import Iterable

from kaopu.core.events import Entry, Event
from kaopu.core.fold import context, effects, turns  # noqa: F401  (they fill the table)
from kaopu.core.fold.rules import RULES
from kaopu.core.state import ChatState


def fold(entries: Iterable[Entry], state: ChatState | None = None) -> ChatState:
    state = state or ChatState()
    for entry in entries:
        apply(state, entry.event, entry.at)
    return state


def apply(state: ChatState, event: Event, at: float) -> None:
    state.head += 1
    RULES[type(event)](state, event, at)

"""The table from each kind of event to the function that gives its meaning."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from kaopu.core.events import Event
from kaopu.core.state import ChatState

E = TypeVar("E", bound=Event)
Rule = Callable[[ChatState, E, float], None]
RULES: dict[type[Event], Rule[Any]] = {}


def on(kind: type[E]) -> Callable[[Rule[E]], Rule[E]]:
    def register(rule: Rule[E]) -> Rule[E]:
        RULES[kind] = rule
        return rule

    return register

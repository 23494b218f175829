"""Whether a model's latest calls brought anything new."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kaopu.core.values import as_text, gist

# Fields that differ on every call whatever it found.
_NOISE = re.compile(
    r"took|elapsed|latency|duration|timestamp|server_?time|(?:request|trace)_?id|.*_ms|(?:fetched|generated)_?at",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[a-z]{2,}|[\u3400-\u9fff]|\d+")
_RECENT = 8  # earlier wordings that a new one is compared with
# A rewording may be a list worked through, such as one search for each supplier, so it has more rope.
_REWORDED = 0.4


class Made(NamedTuple):
    name: str
    arguments: str
    result: Any
    is_effect: bool


@dataclass
class Novelty:
    """`stale` counts the rounds in a row that brought nothing new."""

    stale: float = 0
    _seen: set[int] = field(default_factory=set)
    _asked: dict[int, list[str]] = field(default_factory=dict)  # by result

    def add(self, calls: Sequence[Made]) -> None:
        staleness = min([self._staleness(call) for call in calls])
        self.stale = self.stale + staleness if staleness else 0

    def _staleness(self, call: Made) -> float:
        # An effect's receipt is new each time, and doing the same thing again is not progress.
        result = hash((call.name, "" if call.is_effect else as_text(_steady(call.result))))
        mark = hash((result, gist(call.arguments)))
        if mark in self._seen:
            return 1
        self._seen.add(mark)
        earlier = self._asked.setdefault(result, [])
        reworded = not call.is_effect and call.result is not None and _rewords(call.arguments, earlier)
        earlier[:] = [*earlier[1 - _RECENT :], call.arguments]
        return _REWORDED if reworded else 0


def _steady(result: Any) -> Any:
    if not isinstance(result, dict):
        return result
    return {name: value for name, value in result.items() if not _NOISE.fullmatch(name)} or result


def _rewords(arguments: str, earlier: Sequence[str]) -> bool:
    """Whether it is a phrase that shares much with an earlier one, and names no other number."""
    if not earlier or len(words := _phrase(arguments)) < 2:
        return False
    return any(
        3 * len(words & other) >= len(words | other) and not any(word.isdigit() for word in words ^ other)
        for other in map(_phrase, earlier)
    )


def _phrase(arguments: str) -> set[str]:
    values = re.sub(r'"\w+"\s*:', " ", arguments[:500])
    return (
        set(_WORDS.findall(values.lower())) if " " in values.strip("{} ") or not values.isascii() else set()
    )

"""The record of a choice among skills."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from kaopu.search import Degradation

Verdict = Literal["picked", "tie", "none"]


@dataclass(frozen=True, slots=True)
class Match:
    """A skill's fit to a request. `signals` sum to the evidence e, and `score` is e / (1 + e).

    `terms` are the request's that the skill holds. `against` is the text that pushed it down, if one did.
    """

    name: str
    score: float
    signals: Mapping[str, float]
    terms: tuple[str, ...] = ()
    against: str | None = None

    @property
    def reasons(self) -> tuple[str, ...]:
        """The signals in words, for a log or a developer."""
        details = {"words": ", ".join(self.terms[:8]), "counter-example": self.against and repr(self.against)}
        return tuple(
            f"{signal} {value:+.2f}" + (f" ({details[signal]})" if details.get(signal) else "")
            for signal, value in self.signals.items()
        )


class Matches(list[Match]):
    """Matches, best first. `degraded` lists the stages that failed on the way."""

    def __init__(self, matches: Sequence[Match] = (), degraded: Sequence[Degradation] = ()) -> None:
        super().__init__(matches)
        self.degraded = tuple(dict.fromkeys(degraded))


@dataclass(frozen=True, slots=True)
class Choice:
    """`picked` names one skill when the verdict is "picked", those to ask between on a "tie", else none.

    `matches` are the best there are whatever the verdict, so that a model can still be shown their cards.
    """

    verdict: Verdict
    picked: tuple[str, ...]
    matches: tuple[Match, ...]
    follow_up: bool = False
    degraded: tuple[Degradation, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """Plain dicts and lists, for a journal. Of the request, they hold only the terms that matched."""
        return {
            "verdict": self.verdict,
            "picked": list(self.picked),
            "matches": [
                {
                    "name": match.name,
                    "score": round(match.score, 4),
                    "signals": {signal: round(value, 4) for signal, value in match.signals.items()},
                    "terms": list(match.terms),
                    "against": match.against,
                }
                for match in self.matches
            ],
            "follow_up": self.follow_up,
            "degraded": [asdict(degradation) for degradation in self.degraded],
        }

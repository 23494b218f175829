"""Skills on a shortlist, while their evidence is being weighed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from kaopu.search import Degradation

from .choice import Match

ENOUGH = 1.0  # the evidence from which a skill fits
_NOTHING = 1e-6


@dataclass(slots=True, eq=False)
class Candidate:
    """`doubt`, from 0 to 1, is how far the request is the text `against` rather than this skill."""

    name: str
    signals: dict[str, float] = field(default_factory=dict)
    terms: Callable[[], tuple[str, ...]] = tuple  # worked out only for those that are shown
    against: str | None = None
    doubt: float = 0

    @property
    def evidence(self) -> float:
        return sum(self.signals.values())

    def move(self, signal: str, evidence: float) -> None:
        """Bring the evidence to a new value, and put the change down to `signal`."""
        if abs(change := evidence - self.evidence) > _NOTHING:
            self.signals[signal] = self.signals.get(signal, 0) + change

    def match(self) -> Match:
        evidence = self.evidence
        return Match(
            self.name, evidence / (ENOUGH + evidence), dict(self.signals), self.terms(), self.against
        )


@dataclass(slots=True)
class Ranking:
    candidates: dict[str, Candidate] = field(default_factory=dict)
    degraded: tuple[Degradation, ...] = ()

    def best(self) -> list[Candidate]:
        """Those with any evidence, best first."""
        found = (candidate for candidate in self.candidates.values() if candidate.evidence > _NOTHING)
        return sorted(found, key=lambda candidate: -candidate.evidence)

    @property
    def lead(self) -> float:
        """The evidence to beat: the best there is, and at least enough to fit."""
        return max([ENOUGH, *(candidate.evidence for candidate in self.candidates.values())])

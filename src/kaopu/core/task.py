"""How far a task has come, as the fold keeps it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

# The runtime's own tools. Calling them is not progress.
HOUSEKEEPING = frozenset(
    {"set_plan", "finish_stage", "find_skills", "open_skill", "use_skill", "read_earlier"}
)


@dataclass(frozen=True)
class StagePlan:
    """A stage as data. It may be finished once each tool in `needs` has succeeded in it."""

    name: str
    goal: str
    tools: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    premise: str = ""


@dataclass
class Task:
    """`artifacts` has each tool's latest result, and `finished` each finished stage's name and summary."""

    pending: tuple[StagePlan, ...] = ()
    finished: list[tuple[str, str]] = field(default_factory=list)
    called: Counter[str] = field(default_factory=Counter)
    artifacts: dict[str, Any] = field(default_factory=dict)
    failures: list[tuple[str, str]] = field(default_factory=list)
    planned_in: int = 0  # the turn of the latest plan
    replans: int = 0
    # Since the present stage, or the present plan, began:
    stage_results: set[str] = field(default_factory=set)
    stage_failures: int = 0

    @property
    def stage(self) -> StagePlan | None:
        return self.pending[0] if self.pending else None

    def note(self, tool: str, result: Any, fault: str, error: str) -> None:
        if tool in HOUSEKEEPING:
            return
        self.called[tool] += 1
        if fault:
            self.failures.append((tool, f"{fault}: {error}".removesuffix(": ")))
            # A call that was malformed or out of stage says nothing against the plan.
            self.stage_failures += fault != "bad_arguments"
        else:
            self.artifacts[tool] = result
            self.stage_results.add(tool)

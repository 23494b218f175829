"""A plan and its rules. Inside a stage the model is free; the stages themselves change only for cause."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from kaopu.core.errors import ConfigError, InputError
from kaopu.core.task import HOUSEKEEPING, StagePlan, Task
from kaopu.tools.function import objection

MAX_STAGES = 50
Cause = Literal["premise", "failures", "goal"]


@dataclass(frozen=True)
class Stage:
    """A goal, the `tools` allowed for it, and an exit check.

    The stage ends only when each tool in `needs` has succeeded in it, and `exit(task)` gives neither
    False nor a reason. `premise` is what the stage takes for granted, and `holds(task)` tests it.
    """

    name: str
    goal: str
    tools: Sequence[Any] = ()
    _: KW_ONLY
    needs: Sequence[Any] = ()
    exit: Callable[[Task], bool | str | None] | None = None
    premise: str = ""
    holds: Callable[[Task], bool] | None = None

    def __post_init__(self) -> None:
        if any(map(inspect.iscoroutinefunction, (self.exit, self.holds))):
            raise ConfigError(
                f"The checks of the stage {self.name!r} look only at the task, and cannot be async."
            )

    @property
    def data(self) -> StagePlan:
        tools, needs = _names(self.tools), _names(self.needs)
        return StagePlan(self.name, self.goal, tuple(dict.fromkeys(tools + needs)), needs, self.premise)


def _names(tools: Any) -> tuple[str, ...]:
    """One tool, or one name, may stand for a list of it."""
    listed: Iterable[Any] = tools if isinstance(tools, Iterable) and not isinstance(tools, str) else [tools]
    return tuple(str(getattr(tool, "name", tool)) for tool in listed)


class Plan:
    """`Plan([Stage(...), ...])` is declared in code. With no stages, the model proposes them, once.

    A replan is allowed when a stage's premise has failed, after `max_failures` failed calls in a stage, or
    when the user has changed the goal. At most `max_replans` follow one request of the user's.
    """

    def __init__(self, stages: Sequence[Stage] = (), *, max_replans: int = 2, max_failures: int = 3) -> None:
        if not isinstance(stages, Sequence) or not all(isinstance(stage, Stage) for stage in stages):
            raise ConfigError('A plan takes a list of stages: Plan([Stage("find", "Find sources"), ...]).')
        if max_replans < 0 or max_failures < 1:
            raise ConfigError("A plan's max_replans is 0 or more, and its max_failures 1 or more.")
        self.declared = {stage.name: stage for stage in stages}
        if len(self.declared) < len(stages):
            raise ConfigError("Each stage of a plan needs a name of its own.")
        self.stages = tuple(stage.data for stage in stages)
        self.max_replans, self.max_failures = max_replans, max_failures

    def objection(self, task: Task, tool: str) -> str:
        """Why this tool may not be called now, or ""."""
        if tool in HOUSEKEEPING or (task.stage and tool in task.stage.tools):
            return ""
        if task.stage:
            allowed = ", ".join(task.stage.tools) or "none"
            return f"{tool} is not allowed in the stage {task.stage.name!r}, whose tools are: {allowed}."
        return "The plan is finished: give your answer." if task.finished else "Call set_plan first."

    def unmet(self, task: Task) -> str:
        """Why the present stage may not be finished, or ""."""
        if not task.stage:
            return "No stage is open."
        if missing := [tool for tool in task.stage.needs if tool not in task.stage_results]:
            return f"The stage {task.stage.name!r} still needs a result from: {', '.join(missing)}."
        declared = self.declared.get(task.stage.name)
        verdict = declared.exit(task) if declared and declared.exit else True
        return objection(verdict, f"The exit check of the stage {task.stage.name!r} is not met.")

    def revise(
        self,
        task: Task,
        stages: Sequence[StagePlan],
        cause: Cause | None,
        turn: int,
        tools: Collection[str],
        effects: Collection[str],
    ) -> tuple[tuple[StagePlan, ...], str]:
        """The stages still to do if this proposal is allowed, and its cause. Raises `InputError` if it is not."""
        if first := not (task.stage or task.finished):
            cause = None
        elif refusal := self._refusal(task, cause, turn):
            raise InputError(f"The plan stands: {refusal} Carry on with it, or tell the user what stops you.")
        done = () if cause == "goal" else dict(task.finished)
        # Stages that code declared keep their tools and checks, and none that is still to do can be dropped.
        new = [stage for stage in stages if stage.name not in done]
        kept = [stage for stage in task.pending if stage.name in self.declared]
        if self.declared:
            new = self._around(new, kept, effects)
        check_stages(new, tools)
        return tuple(new), "proposed" if first else str(cause)

    def _around(
        self, new: list[StagePlan], kept: list[StagePlan], effects: Collection[str]
    ) -> list[StagePlan]:
        own = [stage for stage in new if stage.name not in self.declared]
        if barred := [tool for stage in own for tool in stage.tools if tool in effects]:
            raise InputError(f"{barred[0]} changes things, and may be used only in the stages that allow it.")
        wanted = {stage.name for stage in (*new, *kept)}
        declared = [stage for stage in self.stages if stage.name in wanted]  # in the order that code gave
        merged = [declared.pop(0) if stage.name in self.declared and declared else stage for stage in new]
        return merged + declared

    def _refusal(self, task: Task, cause: Cause | None, turn: int) -> str:
        if cause == "goal":
            return "" if turn > task.planned_in else "the user has said nothing since it was made."
        if task.replans >= self.max_replans and turn == task.planned_in:
            return f"it has been changed {task.replans} times, which is the limit."
        if cause == "failures":
            enough = task.stage_failures >= self.max_failures
            return (
                ""
                if enough
                else f"{task.stage_failures} calls have failed, and it takes {self.max_failures}."
            )
        if cause != "premise":
            return "it changes only for a `cause`: a failed premise, repeated failures, or a new goal."
        declared = self.declared.get(task.stage.name) if task.stage else None
        if declared and declared.holds:
            return "its premise still holds." if declared.holds(task) else ""
        if not (task.stage and task.stage.premise):
            return "this stage stated no premise."
        return "" if task.stage_results or task.stage_failures else "nothing new is known about its premise."


def check_stages(stages: Sequence[StagePlan], tools: Collection[str]) -> None:
    if not 1 <= len(stages) <= MAX_STAGES:
        raise InputError(f"A plan has from 1 to {MAX_STAGES} stages still to do.")
    if len({stage.name for stage in stages}) < len(stages):
        raise InputError("Each stage needs a name of its own.")
    for stage in stages:
        if unknown := [tool for tool in (*stage.tools, *stage.needs) if tool not in tools]:
            raise InputError(f"The stage {stage.name!r} names {unknown[0]!r}, and there is no such tool.")
        if stray := [tool for tool in stage.needs if tool not in stage.tools]:
            raise InputError(f"The stage {stage.name!r} needs {stray[0]!r}, which is not among its tools.")

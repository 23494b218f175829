"""Workflows: typed Python whose steps are journaled calls.

A workflow may await nothing but its steps. So it can be paused for days, and after a restart be
brought back to the same line by feeding it the recorded results, with no step run again.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, Unpack, overload

from kaopu.core.errors import ConfigError
from kaopu.core.messages import ToolCall
from kaopu.core.values import dumps
from kaopu.tools.context import Context, D
from kaopu.tools.tool import BaseTool, Hook, Options, caller_scope

R = TypeVar("R")
A = TypeVar("A")
B = TypeVar("B")


@dataclass(frozen=True)
class Step(Generic[R]):
    """A call that a workflow will await."""

    call: ToolCall

    def __await__(self) -> Generator[tuple[ToolCall, ...], list[Any], R]:
        results = yield (self.call,)
        result: R = results[0]
        return result


@dataclass(frozen=True)
class _Together:
    steps: tuple[Step[Any], ...]

    def __await__(self) -> Generator[tuple[ToolCall, ...], list[Any], tuple[Any, ...]]:
        return tuple((yield tuple(step.call for step in self.steps))) if self.steps else ()


class Flow(Context[D]):
    """A workflow's `ctx`. Its `now` is when the turn began, so that it reads the same on every run."""

    @overload
    def step(self, tool: BaseTool[R], /, **arguments: Any) -> Step[R]: ...
    @overload
    def step(self, tool: object, /, **arguments: Any) -> Step[Any]: ...
    def step(self, tool: Any, /, **arguments: Any) -> Step[Any]:
        """Await this to run one of the workflow's `steps`. A failed one raises `Refused` or `Fault`."""
        return Step(ToolCall(tool.name, dumps(arguments)))

    @overload
    def gather(self, first: Step[A], second: Step[B], /) -> Awaitable[tuple[A, B]]: ...
    @overload
    def gather(self, *steps: Step[R]) -> Awaitable[tuple[R, ...]]: ...
    def gather(self, *steps: Step[Any]) -> Awaitable[tuple[Any, ...]]:
        """Await this to run steps at once. When all have ended, the first failure, if any, is raised."""
        return _Together(steps)


class Workflow(BaseTool[R]):
    changes = True

    def __init__(self, fn: Hook, steps: Sequence[object], options: Options, scope: Mapping[str, Any]) -> None:
        super().__init__(fn, options, scope)
        self._refuse_unknown(options, Options.__optional_keys__)
        if not self.body.is_async:
            raise ConfigError(f"The workflow {self.name} must be an async function.")
        self.steps = tuple(steps)
        self.tools: Mapping[str, BaseTool[Any]] = {}  # the steps by name, once an agent has taken it


def workflow(
    *, steps: Sequence[object], **options: Unpack[Options]
) -> Callable[[Callable[..., Awaitable[R]]], Workflow[R]]:
    """Declare an async function whose `steps` (tools, effects, workflows, agents) run through the journal."""
    scope = caller_scope()
    return lambda fn: Workflow(fn, steps, options, scope)

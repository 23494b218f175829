"""The world in which a case runs."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

from kaopu.acceptance.matching import shown
from kaopu.core.errors import ConfigError
from kaopu.core.values import plain
from kaopu.runtime.agent import Agent
from kaopu.runtime.naming import named_agent, resolve
from kaopu.runtime.runtime import Runtime
from kaopu.tools import BaseTool, EffectTool, Workflow

Facts = dict[str, Any]


@dataclass(frozen=True)
class Sandbox:
    """An agent whose effects reach nothing real. A function of an empty folder makes a new one for each run.

    Args:
        observe: Given the runtime, reads the world's facts, such as balances and stock. It may be async.
            The same business must give the same facts, so leave out times and random ids.
        invariants: By name, what must be true of the facts however a run went.
        options: For the `Runtime`, such as `embedder` or `policies`.
    """

    agent: Agent
    deps: Any = None
    _: KW_ONLY
    observe: Callable[[Runtime], Any] | None = None
    invariants: Mapping[str, Callable[[Facts], bool]] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, holds in self.invariants.items():
            if inspect.iscoroutinefunction(holds):  # its coroutine would count as true
                raise ConfigError(f"The invariant {name!r} is async. Do the waiting in `observe`.")

    async def facts(self, runtime: Runtime) -> Facts:
        found = self.observe(runtime) if self.observe else {}
        facts = plain(await found if inspect.isawaitable(found) else found)
        if not isinstance(facts, dict):
            raise ConfigError(f"A sandbox's observe must give a mapping, not {shown(facts)}.")
        return facts

    def broken(self, facts: Facts) -> list[str]:
        return [
            f"the invariant {name!r} does not hold: {shown(facts)}"
            for name, holds in self.invariants.items()
            if not holds(facts)
        ]


Maker = Callable[[Path], Any]


def maker_of(spec: str, folder: Path) -> Maker:
    if not callable(make := resolve(spec, folder)):
        raise ConfigError(f"{spec} must be a function that takes a folder and gives a Sandbox.")
    return make  # type: ignore[no-any-return]


async def build(make: Maker, folder: Path) -> Sandbox:
    made = make(folder)
    if not isinstance(made := await made if inspect.isawaitable(made) else made, Sandbox):
        raise ConfigError(f"The sandbox function gave a {type(made).__name__}. It must give a Sandbox.")
    return made


def as_it_is(spec: str, folder: Path, *, allow_real_effects: bool) -> Maker:
    """An agent with its real `deps`, named as `kaopu chat` takes it."""
    agent, deps = named_agent(spec, folder)
    effects = sorted({tool.name for tool in tools_of(agent) if isinstance(tool, EffectTool)})
    if effects and not allow_real_effects:
        raise ConfigError(
            f"{agent.name} has effects ({', '.join(effects)}), and the gate would send each many times. "
            "Give the suite a `sandbox`, or pass --allow-real-effects."
        )
    return lambda _: Sandbox(agent, deps)


def tools_of(agent: Agent) -> list[BaseTool[Any]]:
    """All that it can reach, through inner agents, workflows and compensations."""
    tools = dict.fromkeys(tool for member in agent.family() for tool in member.tools.values())
    todo = list(tools)
    for tool in todo:
        below = [*tool.tools.values()] if isinstance(tool, Workflow) else []
        below += [tool.compensation] if isinstance(tool, EffectTool) and tool.compensation else []
        todo += [other for other in below if other not in tools]
        tools |= dict.fromkeys(below)
    return list(tools)

"""Finding the agent that a command line names."""

from __future__ import annotations

import importlib
import inspect
import sys
from pathlib import Path
from typing import Any

from kaopu.cli.options import DATA, model_names
from kaopu.core.errors import ConfigError
from kaopu.runtime.agent import Agent


def load_agent(spec: str | None, data: Path = DATA, model: str | None = None) -> tuple[Agent, Any]:
    """The agent and its `deps`, from `MODULE:NAME` or `FILE.py:NAME`; with no `spec`, the teller; or "recitation".

    The name holds an agent, an (agent, deps) pair, or a function that gives either. For a bare agent,
    the module's `deps` is used if it has one. `model` replaces the agent's own.
    """
    agent: Agent
    deps: Any
    if spec is None:
        from kaopu.apps import teller

        agent, deps = teller.build(data)
    elif spec == "recitation":
        from kaopu.apps.recite import recitation

        agent, deps = recitation(), None
    else:
        agent, deps = _named(spec)
    return agent.with_model(model_names(model)) if model else agent, deps


def _named(spec: str) -> tuple[Agent, Any]:
    where, colon, name = spec.rpartition(":")
    if not colon or not name.isidentifier():
        where, name = spec, "agent"
    path = Path(where)
    folder, where = (path.resolve().parent, path.stem) if path.suffix == ".py" else (Path.cwd(), where)
    sys.path.insert(0, str(folder))
    try:
        module = importlib.import_module(where)
    except (ModuleNotFoundError, TypeError, ValueError) as error:
        if where[:1].isidentifier() and not f"{where}.".startswith(f"{getattr(error, 'name', '')}."):
            raise  # the module is there, and its own code failed
        raise ConfigError(
            f"There is no module {where!r} in {folder}. Write MODULE:AGENT, as in shop:agent."
        ) from None
    found = getattr(module, name, None)
    found = found() if inspect.isfunction(found) else found
    match found:
        case Agent():
            return found, getattr(module, "deps", None)
        case (Agent() as agent, deps):
            return agent, deps
    agents = ", ".join(key for key, value in vars(module).items() if isinstance(value, Agent)) or "none"
    raise ConfigError(f"{where}:{name} is not an Agent. The agents in that module are: {agents}.")

"""Finding what a command line or a suite names as `MODULE:NAME` or `FILE.py:NAME`."""

from __future__ import annotations

import atexit
import gc
import importlib
import importlib.util
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from kaopu.core.errors import ConfigError
from kaopu.core.values import digest
from kaopu.runtime.agent import Agent


def resolve(spec: str, folder: Path = Path()) -> Any:
    """The value that `spec` names. A file is relative to `folder`."""
    module, name = _split(spec, folder, "")
    if not hasattr(module, name):
        raise ConfigError(f"{spec.rpartition(':')[0]} has no {name!r}.")
    return getattr(module, name)


def named_agent(spec: str, folder: Path = Path()) -> tuple[Agent, Any]:
    """An agent and its `deps`. Without `:NAME`, the name is `agent`.

    The name holds an agent, an (agent, deps) pair, or a function that gives either. For a bare agent,
    the module's `deps` is used if it has one.
    """
    module, name = _split(spec, folder, "agent")
    found = getattr(module, name, None)
    if inspect.isfunction(found) and not inspect.iscoroutinefunction(found):
        try:
            inspect.signature(found).bind()
        except TypeError:
            raise ConfigError(
                f"{spec} takes arguments. Name an Agent, or a function that takes none."
            ) from None
        found = found()
    match found:
        case Agent():
            return found, getattr(module, "deps", None)
        case (Agent() as agent, deps):
            return agent, deps
    agents = ", ".join(key for key, value in vars(module).items() if isinstance(value, Agent)) or "none"
    where = spec.removesuffix(f":{name}")
    raise ConfigError(f"{where}:{name} is not an Agent. The agents in that module are: {agents}.")


def _split(spec: str, folder: Path, default: str) -> tuple[ModuleType, str]:
    # Commands freeze the heap, but a file that the user's code left open is flushed only if it is collected.
    atexit.unregister(gc.unfreeze)
    atexit.register(gc.unfreeze)
    where, colon, name = spec.rpartition(":")
    if not colon or not name.isidentifier():  # the colon may be a drive's
        where, name = spec, default
    if name and where.endswith(".py"):
        return _from_file((folder / where).resolve()), name
    if not name or not all(map(str.isidentifier, where.split("."))):
        raise ConfigError(f"Write {spec!r} as MODULE:NAME or FILE.py:NAME.")
    _look_in(Path.cwd(), folder.resolve())
    try:
        return importlib.import_module(where), name
    except ModuleNotFoundError as error:
        if not f"{where}.".startswith(f"{error.name}."):
            raise  # the module is there, and its own code failed
        raise ConfigError(
            f"There is no module {where!r} in {folder.resolve()}. Write MODULE:NAME or FILE.py:NAME."
        ) from None


def _from_file(file: Path) -> ModuleType:
    name = f"{file.stem}_{digest(str(file))[:8]}"  # two suites may each have an agent.py
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        if not (file.is_file() and spec and spec.loader):
            raise ConfigError(f"There is no file {file}.")
        _look_in(Path.cwd(), file.parent)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _look_in(*folders: Path) -> None:
    """Put the user's folders before the installed packages, as Python does for a script. The last comes first."""
    for folder in map(str, folders):
        if folder not in sys.path:
            sys.path.insert(0, folder)

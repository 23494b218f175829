"""From a command line to its agents, and a runtime for them."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from kaopu.cli.options import DATA, model_names, store_url
from kaopu.runtime.agent import Agent
from kaopu.runtime.naming import named_agent
from kaopu.runtime.runtime import Runtime

if TYPE_CHECKING:
    from kaopu.server import App


class Loaded(NamedTuple):
    agent: Agent
    deps: Any = None
    app: Callable[[], App] | None = None  # made only to be served, since it imports the web framework


def _teller(data: Path) -> Loaded:
    from kaopu.apps.teller import build

    def app() -> App:
        from kaopu.apps.teller import web

        return web.app(bank)

    agent, bank = build(data)
    return Loaded(agent, bank, app)


def _recitation(data: Path) -> Loaded:
    from kaopu.apps import recite

    return Loaded(recite.recitation(), None, lambda: recite.app(os.environ.get("KAOPU_SPEECH") or None))


BUILT_IN = {"teller": _teller, "recitation": _recitation}


def load(spec: str | None, data: Path = DATA, model: str | None = None) -> list[Loaded]:
    """The agent that `MODULE:NAME`, `FILE.py:NAME` or a built-in app's name stands for; with none, all the apps.

    `model` replaces each agent's own.
    """
    found = [
        BUILT_IN[name](data) if name in BUILT_IN else Loaded(*named_agent(name))
        for name in ([spec] if spec else BUILT_IN)
    ]
    models = model_names(model)
    return [one._replace(agent=one.agent.with_model(models)) for one in found] if models else found


def load_agent(spec: str | None, data: Path = DATA, model: str | None = None) -> tuple[Agent, Any]:
    """One agent and its `deps`; by default, the teller."""
    return load(spec or "teller", data, model)[0][:2]


def runtime_for(loaded: list[Loaded], store: str | None, data: Path, **options: Any) -> Runtime:
    deps = {one.agent.name: one.deps for one in loaded}
    return Runtime([one.agent for one in loaded], store=store_url(store, data), agent_deps=deps, **options)

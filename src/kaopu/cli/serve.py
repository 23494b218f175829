"""`kaopu serve`, and `kaopu link`, which signs someone in to it."""

from __future__ import annotations

import ipaddress
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from kaopu.cli.options import DATA, AgentSpec, Data, Models, Store, model_names, store_url
from kaopu.core.errors import ConfigError

if TYPE_CHECKING:
    from kaopu.runtime.agent import Agent
    from kaopu.server import App, Caller, Keys

HOURS = 12  # for which a link signs in
SHORTEST_KEY = 16  # on a network


def _teller(data: Path) -> tuple[Agent, Any, App | None]:
    from kaopu.apps.teller import build, web

    agent, bank = build(data)
    return agent, bank, web.app(bank)


def _recitation(data: Path) -> tuple[Agent, Any, App | None]:
    from kaopu.apps import recite

    return recite.recitation(), None, recite.app(os.environ.get("KAOPU_SPEECH") or None)


# The built-in apps. Given the data folder, each gives its agent, its `deps`, and its routes and pages.
BUILT_IN: list[Callable[[Path], tuple[Agent, Any, App | None]]] = [_teller, _recitation]


def serve(
    agent: AgentSpec = None,
    port: Annotated[
        int, typer.Option(envvar="KAOPU_PORT", min=0, max=65535, help="0 takes any free one.")
    ] = 8000,
    host: Annotated[str, typer.Option(envvar="KAOPU_HOST", help="The address to listen on.")] = "127.0.0.1",
    model: Models = None,
    data: Data = DATA,
    store: Store = None,
    burst: Annotated[
        int, typer.Option(envvar="KAOPU_BURST", help="Requests that a user may make at once,")
    ] = 100,
    rate: Annotated[float, typer.Option(envvar="KAOPU_RATE", help="and how many more each second.")] = 10,
    grace: Annotated[
        float, typer.Option(min=0, help="Seconds that runs have to end when it is stopped.")
    ] = 5,
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], typer.Option(envvar="KAOPU_LOG_LEVEL")
    ] = "info",
) -> None:
    """Serve an agent: the API, a chat page, and the operators' console."""
    from kaopu.cli.loading import load_agent
    from kaopu.runtime.runtime import Runtime
    from kaopu.server import Caller, Keys, Limits, create_app, serving
    from kaopu.server.logs import log_as_json

    log_as_json(log_level)
    keys = Keys.load(data)
    served = [(*load_agent(agent, data), None)] if agent else [build(data) for build in BUILT_IN]
    models = model_names(model)
    agents = [one.with_model(models) if models else one for one, _, _ in served]
    runtime = Runtime(
        agents, store=store_url(store, data), agent_deps={one.name: deps for one, deps, _ in served}
    )
    apps = [app for _, _, app in served if app]
    api = create_app(runtime, authenticate=keys, apps=apps, limits=Limits(burst=burst, rate=rate))
    listener = serving.listen(host, port)
    address, port = ipaddress.ip_address(listener.getsockname()[0]), listener.getsockname()[1]
    if not address.is_loopback and min(len(keys.api_key), len(keys.operator_key)) < SHORTEST_KEY:
        raise ConfigError(f"Beyond this machine, each key needs at least {SHORTEST_KEY} characters.")
    name = "localhost" if address.is_unspecified else f"[{host}]" if ":" in host else host
    url = f"http://{name}:{port}"

    def announce() -> None:
        key = "$KAOPU_API_KEY" if os.environ.get("KAOPU_API_KEY") else f"api_key in {data / 'keys.json'}"
        typer.echo(f"kaopu is serving {', '.join(runtime.agents)} at {url}")
        if address.is_loopback:
            demo = _link(url, keys, Caller("user", "demo"), HOURS)
            for app in apps:
                if app.pages:
                    typer.echo(f"  {app.name.capitalize() + ':':<14}{demo}&app={app.name}")
            typer.echo(f"  Chat as demo: {demo}")
            typer.echo(f"  Console:      {_link(url, keys, Caller('operator', 'operator'), HOURS)}")
        else:  # a deployment's output is collected, and a link is a credential
            typer.echo("  To sign in:   kaopu link --user demo, or kaopu link --operator NAME")
        typer.echo(f"  API:          {url}/docs (the key is {key})")

    serving.serve(api, listener, grace=grace, started=announce)


def link(
    user: Annotated[str | None, typer.Option(help="Sign in to the chat page as this user.")] = None,
    operator: Annotated[str | None, typer.Option(help="Sign in to the console under this name.")] = None,
    app: Annotated[str | None, typer.Option(help="Open this app's pages, and stay signed in.")] = None,
    url: Annotated[str, typer.Option(help="Where the server is.")] = "http://127.0.0.1:8000",
    hours: Annotated[float, typer.Option(min=0, max=24 * 365, help="For how long.")] = HOURS,
    data: Data = DATA,
) -> None:
    """Print a link that signs in to `kaopu serve`."""
    from kaopu.server import Caller, Keys

    if (user is None) == (operator is None):
        raise ConfigError("Give either --user or --operator.")
    if not (data / "keys.json").exists() and not os.environ.get("KAOPU_TOKEN_SECRET"):
        raise ConfigError(f"No server has kept its keys in {data}. Give the --data that it was started with.")
    caller = Caller("operator", operator) if operator is not None else Caller("user", user or "")
    typer.echo(_link(url.rstrip("/"), Keys.load(data), caller, hours) + (f"&app={app}" if app else ""))


def _link(url: str, keys: Keys, caller: Caller, hours: float) -> str:
    return f"{url}/signin?token={keys.token(caller, time.time() + hours * 3600)}"

"""`kaopu serve`, and `kaopu link`, which signs someone in to it."""

from __future__ import annotations

import os
import time
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kaopu.cli.options import DATA, AgentSpec, Data, Embedder, Host, LogLevel, Models, Reranker, Store
from kaopu.core.errors import ConfigError

if TYPE_CHECKING:
    from socket import socket

    from kaopu.server import Caller, Keys

HOURS = 12  # for which a link signs in
SHORTEST_KEY = 16  # on a network


def serve(
    agent: AgentSpec = None,
    port: Annotated[
        int, typer.Option(envvar="KAOPU_PORT", min=0, max=65535, help="0 takes any free one.")
    ] = 8000,
    host: Host = "127.0.0.1",
    model: Models = None,
    embedder: Embedder = None,
    reranker: Reranker = None,
    data: Data = DATA,
    store: Store = None,
    burst: Annotated[
        int, typer.Option(envvar="KAOPU_BURST", help="Requests that a user may make at once.")
    ] = 100,
    rate: Annotated[
        float, typer.Option(envvar="KAOPU_RATE", help="Further requests that a user may make each second.")
    ] = 10,
    grace: Annotated[
        float, typer.Option(min=0, help="Seconds that runs have to end when it is stopped.")
    ] = 5,
    log_level: LogLevel = "info",
) -> None:
    """Serve an agent: the API, a chat page, and the operators' console."""
    from kaopu.cli.loading import load, runtime_for
    from kaopu.server import Caller, Keys, Limits, create_app
    from kaopu.server.logs import log_as_json
    from kaopu.server.serving import Server

    log_as_json(log_level)
    keys = Keys.load(data)
    listener, url = listen(host, port, keys)  # first, so that a port in use is reported at once
    loaded = load(agent, data, model)
    runtime = runtime_for(loaded, store, data, embedder=embedder, reranker=reranker)
    apps = [one.app() for one in loaded if one.app]
    api = create_app(runtime, authenticate=keys, apps=apps, limits=Limits(burst=burst, rate=rate))

    def started() -> None:
        api.state.service.start()
        typer.echo(f"kaopu is serving {', '.join(runtime.agents)} at {url}")
        if _is_local(listener):
            demo = _link(url, keys, Caller("user", "demo"), HOURS)
            for app in apps:
                if app.pages:
                    typer.echo(f"  {app.name.capitalize() + ':':<14}{demo}&app={app.name}")
            typer.echo(f"  Chat as demo: {demo}")
            typer.echo(f"  Console:      {_link(url, keys, Caller('operator', 'operator'), HOURS)}")
        else:  # a deployment's output is collected, and a link is a credential
            typer.echo("  To sign in:   kaopu link --user demo, or kaopu link --operator NAME")
        typer.echo(f"  API:          {url}/docs (the key is {key_place(data)})")

    Server(api, runtime, started=started, drain=api.state.service.drain, grace=grace).run([listener])


def link(
    user: Annotated[str | None, typer.Option(help="Sign in to the chat page as this user.")] = None,
    operator: Annotated[str | None, typer.Option(help="Sign in to the console under this name.")] = None,
    app: Annotated[str | None, typer.Option(help="Open this app's pages, and stay signed in.")] = None,
    url: Annotated[str, typer.Option(help="Where the server is. By default, on this machine.")] = "",
    hours: Annotated[float, typer.Option(min=0, max=24 * 365, help="For how long.")] = HOURS,
    data: Data = DATA,
) -> None:
    """Print a link that signs in to `kaopu serve`."""
    from kaopu.server import Caller, Keys

    if (user is None) == (operator is None):
        raise ConfigError("Give either --user or --operator.")
    if not (data / "keys.json").exists() and not os.environ.get("KAOPU_TOKEN_SECRET"):
        raise ConfigError(f"No server has kept its keys in {data}. Give the --data that it was started with.")
    url = url or f"http://127.0.0.1:{os.environ.get('KAOPU_PORT') or 8000}"
    caller = Caller("operator", operator) if operator is not None else Caller("user", user or "")
    typer.echo(_link(url.rstrip("/"), Keys.load(data), caller, hours) + (f"&app={app}" if app else ""))


def _link(url: str, keys: Keys, caller: Caller, hours: float) -> str:
    return f"{url}/signin?token={keys.token(caller, time.time() + hours * 3600)}"


def listen(host: str, port: int, keys: Keys) -> tuple[socket, str]:
    """A listening socket and its URL."""
    from kaopu.server import serving

    listener = serving.listen(host, port)
    if not _is_local(listener) and min(len(keys.api_key), len(keys.operator_key)) < SHORTEST_KEY:
        listener.close()
        raise ConfigError(f"Beyond this machine, each key needs at least {SHORTEST_KEY} characters.")
    address, port = listener.getsockname()[:2]
    name = "localhost" if ip_address(address).is_unspecified else f"[{host}]" if ":" in host else host
    return listener, f"http://{name}:{port}"


def key_place(data: Path) -> str:
    return "$KAOPU_API_KEY" if os.environ.get("KAOPU_API_KEY") else f"api_key in {data / 'keys.json'}"


def _is_local(listener: socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback

"""`kaopu worker`."""

from __future__ import annotations

import logging
from typing import Annotated

import typer

from kaopu.cli.options import DATA, AgentSpec, Data, Embedder, Host, LogLevel, Models, Reranker, Store
from kaopu.cli.serve import key_place, listen


def worker(
    agent: AgentSpec = None,
    slots: Annotated[
        int, typer.Option(envvar="KAOPU_SLOTS", min=1, help="Chats that it runs at once.")
    ] = 100,
    metrics_port: Annotated[
        int | None,
        typer.Option(
            envvar="KAOPU_METRICS_PORT", min=0, max=65535, help="Serve /metrics, /healthz and /readyz here."
        ),
    ] = None,
    host: Host = "127.0.0.1",
    model: Models = None,
    embedder: Embedder = None,
    reranker: Reranker = None,
    data: Data = DATA,
    store: Store = None,
    grace: Annotated[
        float, typer.Option(min=0, help="Seconds that effects have to end when it is stopped.")
    ] = 5,
    log_level: LogLevel = "info",
) -> None:
    """Run chats for the servers on a PostgreSQL store."""
    from kaopu.cli.loading import load, runtime_for
    from kaopu.server import Keys
    from kaopu.server.app import create_monitor
    from kaopu.server.logs import log_as_json
    from kaopu.server.serving import Server

    log_as_json(log_level)
    if log_level != "debug":
        logging.getLogger("procrastinate").setLevel(logging.ERROR)  # or it has two lines for every job
    runtime = runtime_for(
        load(agent, data, model), store, data, embedder=embedder, reranker=reranker, grace=grace, slots=slots
    )
    lines, listeners = [f"kaopu is working for {', '.join(runtime.agents)}, with {slots} slots"], []
    keys = None
    if metrics_port is not None:
        keys = Keys.load(data)
        listener, url = listen(host, metrics_port, keys)
        listeners.append(listener)
        lines.append(f"  Metrics: {url}/metrics (the key is {key_place(data)})")
    monitor = create_monitor(runtime, keys or (lambda request: None))
    Server(monitor, runtime, started=lambda: typer.echo("\n".join(lines))).run(listeners)

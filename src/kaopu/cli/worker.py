"""`kaopu worker`."""

from __future__ import annotations

import asyncio
import logging
import signal
from typing import Annotated, Literal

import typer

from kaopu.cli.options import DATA, AgentSpec, Data, Models, Store, model_names, store_url


def worker(
    agent: AgentSpec = None,
    slots: Annotated[
        int, typer.Option(envvar="KAOPU_SLOTS", min=1, help="Chats that it runs at once.")
    ] = 100,
    model: Models = None,
    data: Data = DATA,
    store: Store = None,
    grace: Annotated[
        float, typer.Option(min=0, help="Seconds that effects have to end when it is stopped.")
    ] = 5,
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], typer.Option(envvar="KAOPU_LOG_LEVEL")
    ] = "info",
) -> None:
    """Run an agent's chats for the servers that share a PostgreSQL store."""
    from kaopu.cli.loading import load_agent
    from kaopu.cli.serve import BUILT_IN
    from kaopu.runtime.runtime import Runtime
    from kaopu.server.logs import log_as_json

    log_as_json(log_level)
    if log_level != "debug":
        logging.getLogger("procrastinate").setLevel(logging.ERROR)  # or it has two lines for every job
    served = [load_agent(agent, data)] if agent else [build(data)[:2] for build in BUILT_IN]
    models = model_names(model)
    runtime = Runtime(
        [one.with_model(models) if models else one for one, _ in served],
        store=store_url(store, data),
        agent_deps={one.name: deps for one, deps in served},
        grace=grace,
        slots=slots,
    )

    async def work() -> None:
        stopped, loop = asyncio.Event(), asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopped.set))
        async with runtime:
            typer.echo(f"kaopu is working for {', '.join(runtime.agents)}, with {slots} slots")
            await stopped.wait()

    asyncio.run(work())

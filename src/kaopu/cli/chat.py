"""`kaopu chat`."""

from __future__ import annotations

from typing import Annotated

import typer

from kaopu.cli.options import DATA, AgentSpec, Data, Models, Store, store_url


def chat(
    agent: AgentSpec = None,
    user: Annotated[str, typer.Option(help="Who is speaking.")] = "demo",
    chat_id: Annotated[
        str | None, typer.Option("--chat", help="A chat to go on with. By default, a new one.")
    ] = None,
    model: Models = None,
    data: Data = DATA,
    store: Store = None,
) -> None:
    """Talk to an agent in the terminal, or pipe lines to it."""
    from anyio.from_thread import start_blocking_portal

    from kaopu.cli.loading import load_agent
    from kaopu.cli.terminal import Terminal
    from kaopu.runtime.runtime import Runtime

    loaded, deps = load_agent(agent, data, model)
    runtime = Runtime(loaded, store=store_url(store, data), deps=deps)
    # The runtime has a thread of its own, so that it keeps working while this one waits at the prompt.
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(runtime):
        terminal = Terminal(portal, runtime.chat(chat_id, user=user))
        terminal.greet(loaded.name, built_in=agent is None)
        failed = terminal.run()
    raise typer.Exit(1 if failed else 0)

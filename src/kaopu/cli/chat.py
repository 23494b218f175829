"""`kaopu chat`."""

from __future__ import annotations

from typing import Annotated

import typer

from kaopu.cli.options import DATA, AgentSpec, Data, Embedder, Models, Reranker, Store


def chat(
    agent: AgentSpec = None,
    user: Annotated[str, typer.Option(help="Who is speaking.")] = "demo",
    chat_id: Annotated[
        str | None, typer.Option("--chat", help="A chat to go on with. By default, a new one.")
    ] = None,
    model: Models = None,
    embedder: Embedder = None,
    reranker: Reranker = None,
    data: Data = DATA,
    store: Store = None,
) -> None:
    """Talk to an agent in the terminal, or pipe lines to it."""
    from anyio.from_thread import start_blocking_portal

    from kaopu.cli.loading import load, runtime_for
    from kaopu.cli.terminal import Terminal
    from kaopu.runtime.chat import Chat

    runtime = runtime_for(load(agent, data, model), store, data, embedder=embedder, reranker=reranker)
    first = runtime.chat(chat_id, user=user)

    def pick(line: str) -> Chat:
        from kaopu.apps.recite.agent import NAME, is_for_the_coach

        return runtime.chat(f"{first.id}.{NAME}", user=user, agent=NAME) if is_for_the_coach(line) else first

    # The runtime has a thread of its own, so that it keeps working while this one waits at the prompt.
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(runtime):
        terminal = Terminal(portal, first, None if agent else pick)
        terminal.greet(runtime.agents[first.agent].description, built_in=not agent)
        failed = terminal.run()
    raise typer.Exit(1 if failed else 0)

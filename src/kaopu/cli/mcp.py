"""`kaopu mcp`: serve an agent's tools to MCP clients."""

from __future__ import annotations

import asyncio
import os
import secrets
import socket
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated

import typer

from kaopu.cli.options import DATA, AgentSpec, Data, Store, store_url
from kaopu.core.errors import ConfigError, InputError, require
from kaopu.core.outcomes import Confirm, Outcome
from kaopu.core.phrases import Phrases, language_of

if TYPE_CHECKING:
    from kaopu.runtime.chat import Chat
    from kaopu.server.mcp import ToolServer

say = Phrases("kaopu.core")


def mcp(
    spec: AgentSpec = None,
    user: Annotated[str, typer.Option(help="The user as whom every call is made.")] = "demo",
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="Serve HTTP on loopback, with KAOPU_API_KEY, instead of stdio."),
    ] = None,
    form: Annotated[
        str | None, typer.Option(help="Serve nothing: show this waiting form, to approve or reject it.")
    ] = None,
    data: Data = DATA,
    store: Store = None,
) -> None:
    """Serve an agent's tools over MCP, with their checks and confirmations."""
    require("mcp", "mcp")
    from kaopu.cli.loading import load_agent
    from kaopu.runtime.runtime import Runtime
    from kaopu.server.mcp import ToolServer, served

    if form is not None and not sys.stdin.isatty():
        raise InputError("A form is approved by a person, at a terminal. Run this without a pipe.")
    with redirect_stdout(sys.stderr):  # standard output may be the wire
        agent, deps = load_agent(spec, data)

    async def run() -> None:
        async with Runtime(served(agent), store=store_url(store, data), deps=deps) as runtime:
            if form is not None:
                await _decide(await runtime.find_form(form, user=user), form)
            elif port is None:
                await ToolServer(runtime, user=user).stdio()
            else:
                await _listen(ToolServer(runtime, user=user), port)

    asyncio.run(run())


async def _listen(server: ToolServer, port: int) -> None:
    import uvicorn

    key = os.environ.get("KAOPU_API_KEY") or secrets.token_urlsafe(24)
    config = uvicorn.Config(
        server.http(key), interface="asgi3", log_level="warning", timeout_graceful_shutdown=5
    )
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise ConfigError(f"Port {port} cannot be used: {error.strerror}. Choose another.") from None
    shown = "$KAOPU_API_KEY" if os.environ.get("KAOPU_API_KEY") else key
    typer.echo(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp  Authorization: Bearer {shown}", err=True)
    await uvicorn.Server(config).serve([listener])


async def _decide(chat: Chat, form: str) -> None:
    from kaopu.context.trust import visible
    from kaopu.runtime.showing import with_values

    outcome: Outcome | None = next((waiting for waiting in await chat.waiting() if waiting.id == form), None)
    if not outcome:
        raise InputError("That form is no longer waiting: it was approved, rejected or replaced.")
    while isinstance(outcome, Confirm):
        approved = typer.confirm(
            f"{visible(with_values(outcome))}\n{say('mcp_approve', language_of(outcome.text))}", default=None
        )
        outcome = await (chat.approve if approved else chat.reject)(outcome.id)
    typer.echo(visible(outcome.text))

"""`kaopu replay`."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kaopu.cli.options import DATA, Data, Store, existing_database
from kaopu.core.errors import NotFound

if TYPE_CHECKING:
    from kaopu.store import Database


def replay(
    chat: Annotated[
        str | None, typer.Argument(help="The chat's id. Without one, the latest chats are listed.")
    ] = None,
    check: Annotated[
        str | None,
        typer.Option(
            metavar="MODULE:AGENT", help="Compare with today's agent (`teller` for the built-in one)."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the steps whole, as JSON.")] = False,
    data: Data = DATA,
    store: Store = None,
) -> None:
    """Show a chat's steps from its journal. No model and no tool is called."""
    database = existing_database(store, data)

    async def run() -> int:
        await database.open()
        try:
            return (
                await _replay(database, chat, check, data, as_json=as_json) if chat else await _list(database)
            )
        finally:
            await database.close()

    raise typer.Exit(asyncio.run(run()))


async def _list(database: Database) -> int:
    from kaopu.store.tables import streams

    latest = streams.select().order_by(streams.c.id.desc()).limit(20)
    for row in await database.read(lambda connection: connection.execute(latest).all()):
        typer.echo(f"{row.name}  {row.agent}  {row.owner}  {row.head} events")
    return 0


async def _replay(database: Database, chat: str, check: str | None, data: Path, *, as_json: bool) -> int:
    from kaopu.cli.steps import draw
    from kaopu.core.values import dumps
    from kaopu.runtime.replay import replay
    from kaopu.store.journal import Address, Journal

    journal = Journal(database)
    if not (stream := await journal.find(chat)):
        raise NotFound(f"There is no chat {chat!r}. `kaopu replay` alone lists the latest.")
    if check:
        from kaopu.cli.loading import load_agent
        from kaopu.runtime.runtime import Runtime

        agent, deps = load_agent(None if check == "teller" else check, data)
        # Never entered, so it resumes nothing.
        difference = await Runtime(agent, store=database, deps=deps).chat(chat, user=stream.owner).verify()
        typer.echo(difference or f"Today's {agent.name} agrees with all {stream.head} events.")
        return 1 if difference else 0
    steps = replay((await journal.read(Address(chat, stream.owner, stream.agent)))[1])
    typer.echo(dumps(steps) if as_json else "\n".join(draw(steps)))
    return 0

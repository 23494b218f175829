"""`kaopu teller`: the sandbox bank as a service, and an operator's jobs."""

from __future__ import annotations

import asyncio
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated

import typer

from kaopu.cli.options import DATA, Data, Store, store_url

app = typer.Typer(help="The teller's bank and records.", no_args_is_help=True)


@app.command()
def bank(
    key: Annotated[
        str, typer.Option(envvar="KAOPU_BANK_KEY", help="What callers must send as a bearer token.")
    ],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8100,
    data: Data = DATA,
) -> None:
    """Serve the sandbox bank on this machine. A teller finds it through KAOPU_BANK and KAOPU_BANK_KEY."""
    import uvicorn

    from kaopu.apps.teller import SandboxBank
    from kaopu.apps.teller.remote import bank_service
    from kaopu.server.serving import listen

    service, listener = bank_service(SandboxBank(data / "bank.db"), key), listen("127.0.0.1", port)
    typer.echo(f"The sandbox bank is at http://127.0.0.1:{listener.getsockname()[1]}")
    uvicorn.Server(uvicorn.Config(service, log_level="warning", timeout_keep_alive=75)).run([listener])


@app.command()
def statement(
    days: Annotated[int, typer.Option(min=1, max=3660, help="How far back to compare.")] = 2,
    data: Data = DATA,
    store: Store = None,
) -> None:
    """Settle what can be settled, and compare our records with the bank's. The status is 1 if they differ."""
    from kaopu.apps.teller import build, compare_statement
    from kaopu.runtime.runtime import Runtime

    async def compare() -> int:
        agent, bank = build(data)
        async with Runtime(agent, store=store_url(store, data), deps=bank) as runtime:
            await runtime.reconcile()
            found = await compare_statement(runtime.database, bank, datetime.now(UTC), timedelta(days=days))
        for entry in found:
            typer.echo(f"{entry.reference}  {entry.kind}")
        typer.echo(f"{len(found)} to look into." if found else "The records and the statement agree.")
        return len(found)

    raise typer.Exit(1 if asyncio.run(compare()) else 0)


@app.command()
def import_payees(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="A CSV with names and account numbers.")
    ],
    user: Annotated[str, typer.Option(help="Whose payees they become.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before saving.")] = False,
    data: Data = DATA,
    store: Store = None,
) -> None:
    """Save a list of payees for a user. Each is screened by the rules, as one added in a chat is."""
    from kaopu.apps.teller import Rules, imports
    from kaopu.apps.teller.agent import open_bank
    from kaopu.store import Database

    with file.open("rb") as opened:
        payees = imports.read_payees(opened.read(imports.MAX_BYTES + 1))
    for payee in payees:
        typer.echo(f"{payee.name}  {payee.number}  {payee.holder}")
    if not yes:
        typer.confirm(f"Save these {len(payees)} for {user}?", abort=True)

    async def save() -> dict[str, str]:
        database = Database(store_url(store, data))
        await database.open()
        try:
            return await imports.save_payees(database, open_bank(data), Rules.configured(), user, payees)
        finally:
            await database.close()

    passed_over = asyncio.run(save())
    for number, reason in passed_over.items():
        typer.echo(f"Not saved: {number}. {reason}")
    typer.echo(f"Saved {len(payees) - len(passed_over)} of {len(payees)}.")

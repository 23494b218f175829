"""`kaopu db`: backing the store up, and moving it to PostgreSQL."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from kaopu.cli.options import DATA, Data, Store, store_url

app = typer.Typer(help="Back the store up, or move it to PostgreSQL.", no_args_is_help=True)


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The file to write.")], data: Data = DATA, store: Store = None
) -> None:
    """Write a consistent copy of a SQLite store, even while it is in use."""
    from kaopu.store import Database, copying

    asyncio.run(copying.backup(Database(store_url(store, data)), file))
    typer.echo(f"Wrote {file}. To restore it, stop kaopu and name it with --store.")


@app.command()
def copy(
    target: Annotated[str, typer.Argument(help="A PostgreSQL URL. The database must hold no rows.")],
    data: Data = DATA,
    store: Annotated[str | None, typer.Option(help="A SQLite URL, in place of the one in --data.")] = None,
) -> None:
    """Copy a SQLite store into PostgreSQL. Stop whatever writes to it first."""
    from kaopu.store import Database, copying

    counts = asyncio.run(copying.copy(Database(store_url(store, data)), Database(target)))
    for table, rows in counts.items():
        if rows:
            typer.echo(f"{rows:>12,}  {table}")
    typer.echo("Copied. Set KAOPU_STORE to the new URL, and never run on the old store again.")

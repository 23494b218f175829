"""`kaopu db`: backing the store up, repeating erasures, archiving old months, and moving it to PostgreSQL."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from kaopu.cli.options import DATA, Data, Store, existing_database, store_url

if TYPE_CHECKING:
    from rich.status import Status

    from kaopu.store import Database
    from kaopu.store.archive import Archive

T = TypeVar("T")

_Agent = Annotated[
    str | None,
    typer.Option(
        metavar="MODULE:AGENT", help="Your own agent, whose module declares tables that are archived."
    ),
]

app = typer.Typer(
    help="Back the store up, repeat erasures, archive old months, or move it to PostgreSQL.",
    no_args_is_help=True,
)


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The file to write.")], data: Data = DATA, store: Store = None
) -> None:
    """Write a consistent copy of a SQLite store, even while it is in use."""
    from kaopu.store import Database, copying

    with _status():
        asyncio.run(copying.backup(Database(store_url(store, data)), file))
    typer.echo(f"Wrote {file}. To restore it, stop kaopu and name it with --store.")


@app.command()
def copy(
    target: Annotated[str, typer.Argument(help="A PostgreSQL URL. The database must hold no rows.")],
    data: Data = DATA,
    store: Annotated[str | None, typer.Option(help="A SQLite URL, in place of the one in --data.")] = None,
) -> None:
    """Copy a SQLite store into PostgreSQL. Stop whatever has it open first."""
    from kaopu.store import Database, copying

    if not store and (named := os.environ.get("KAOPU_STORE", "")).startswith("sqlite"):
        store = named  # and otherwise it may name the target already
    with _status() as status:
        counts = asyncio.run(copying.copy(Database(store_url(store, data)), Database(target), status.update))
    for table, rows in counts.items():
        if rows:
            typer.echo(f"{rows:>12,}  {table}")
    typer.echo("Copied. Set KAOPU_STORE to the new URL, and never run on the old store again.")


@app.command()
def archive(
    before: Annotated[
        str | None,
        typer.Option(metavar="YYYY-MM", help="The first month to keep. By default, three months ago."),
    ] = None,
    agent: _Agent = None,
    data: Data = DATA,
    store: Store = None,
) -> None:
    """Compress old chats and attempts. They stay readable, and servers may run meanwhile."""
    moved = _with_archive(lambda archive: archive.move(before), agent, data, store)
    _show(moved.rows)
    typer.echo(f"Archived {sum(moved.rows.values()):,} rows from before {moved.before}.")
    if moved.left:
        typer.echo(f"Old chats that stay, since something in them is pending or unread: {moved.left:,}.")
    for name in moved.behind:
        typer.echo(
            f"The projection {name!r} has yet to read some. Run it, or if it is no longer used, "
            "delete its row from kaopu_followers."
        )


@app.command()
def restore(
    month: Annotated[str, typer.Argument(metavar="YYYY-MM", help="One that `kaopu db months` lists.")],
    agent: _Agent = None,
    data: Data = DATA,
    store: Store = None,
) -> None:
    """Put an archived month's rows back in their tables, for queries of your own."""
    rows = _with_archive(lambda archive: archive.restore(month), agent, data, store)
    _show(rows)
    typer.echo(f"Restored {sum(rows.values()):,} rows.")


@app.command()
def months(data: Data = DATA, store: Store = None) -> None:
    """List what is archived."""
    held = _with_archive(lambda archive: archive.months(), None, data, store)
    for one in held:
        typer.echo(f"{one.month}  {one.rows:>12,} rows  {one.size / 1000:>12,.1f} kB  {one.table}")
    if not held:
        typer.echo("Nothing is archived.")


@app.command()
def erasures(data: Data = DATA, store: Store = None) -> None:
    """Print every erasure so far, with no user's id. Keep the list apart from the backups."""
    from kaopu.store import tombstones

    typer.echo(
        tombstones.dumps(with_database(store, data, lambda database: database.read(tombstones.listed)))
    )


@app.command("erase-again")
def erase_again(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="What `kaopu db erasures` printed.")
    ],
    data: Data = DATA,
    store: Store = None,
) -> None:
    """After restoring a backup, erase the users whom it brought back."""
    from kaopu.store import erasure, tombstones

    # Only a runtime knows the app's tables and hooks, so the deleting is left to it.
    request = partial(erasure.request_again, given=tombstones.loads(file.read_bytes()))
    found = with_database(store, data, lambda database: database.write(request))
    typer.echo(f"Users to erase again: {len(found):,}. kaopu erases them as soon as it runs on this store.")


def _with_archive(
    work: Callable[[Archive], Awaitable[T]], agent: str | None, data: Path, store: str | None
) -> T:
    from kaopu.store.archive import Archive

    import_module("kaopu.apps.recite.records.tables")
    if agent:
        from kaopu.cli.loading import load_agent

        load_agent(agent, data)

    async def run(database: Database) -> T:
        with _status() as status:
            return await work(Archive(database, progress=lambda rows: status.update(f"Moved {rows:,} rows")))

    return with_database(store, data, run)


def with_database(store: str | None, data: Path, work: Callable[[Database], Awaitable[T]]) -> T:
    """Run `work` on a store that exists, and close it."""
    database = existing_database(store, data)

    async def run() -> T:
        await database.open()
        try:
            return await work(database)
        finally:
            await database.close()

    return asyncio.run(run())


def _status() -> Status:
    from rich.console import Console

    return Console(stderr=True).status("Working")


def _show(counts: Mapping[tuple[str, str], int]) -> None:
    for (month, table), rows in counts.items():
        typer.echo(f"{month}  {rows:>12,} rows  {table}")

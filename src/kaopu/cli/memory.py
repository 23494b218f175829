"""`kaopu memory`: see and correct what is remembered of a user."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from kaopu.cli.database import with_database
from kaopu.cli.options import DATA, Data, Store

if TYPE_CHECKING:
    from kaopu.memory import UserMemory

T = TypeVar("T")

User = Annotated[str, typer.Option(help="Whose memory.")]
Agent = Annotated[str | None, typer.Option(help="Only what this agent has learnt, and what the app stated.")]
Id = Annotated[str, typer.Argument(help="An id from `kaopu memory list`.")]

app = typer.Typer(help="See and correct what is remembered of a user.", no_args_is_help=True)


def _run(
    store: str | None, data: Path, user: str, agent: str | None, work: Callable[[UserMemory], Awaitable[T]]
) -> T:
    from kaopu.memory import Memories

    return with_database(store, data, lambda database: work(Memories(database).of(user, agent)))


def _line(text: str) -> str:
    """A user's words must not steer the terminal, or pass for a row of their own."""
    from kaopu.context.trust import visible

    return " ".join(visible(text).split())


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(name, overflow="fold", no_wrap=name == "id") for name in header)
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(_line(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # one line a row, for grep
    console.print(table)


def _time(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC).astimezone():%Y-%m-%d %H:%M}"


@app.command("list")
def list_(
    user: User,
    episodes: Annotated[bool, typer.Option("--episodes", help="List episodes, not the profile.")] = False,
    agent: Agent = None,
    data: Data = DATA,
    store: Store = None,
) -> None:
    """List the profile, with the candidates that await confirmation."""
    items = _run(
        store,
        data,
        user,
        agent,
        lambda memory: memory.episodes() if episodes else memory.profile(candidates=True),
    )
    if not items:
        typer.echo(f"{user} has no episodes." if episodes else f"The profile of {user} is empty.")
    elif episodes:
        _table(
            ("id", "time", "speaker", "agent", "text"),
            ((i.id, _time(i.at), i.speaker or "", i.agent or "", i.text) for i in items),
        )
    else:
        rows = (
            (
                i.id,
                i.key or "",
                i.status,
                f"{i.source} {i.confidence:.2f}",
                _time(i.at),
                i.agent or "",
                i.text,
            )
            for i in items
        )
        _table(("id", "key", "status", "source", "time", "agent", "text"), rows)


@app.command()
def explain(id: Id, user: User, agent: Agent = None, data: Data = DATA, store: Store = None) -> None:
    """Show how an item, or all with a key such as `home`, came to be."""
    rows = (
        (
            _time(c.at),
            c.outcome,
            f"{c.source} {c.confidence:.2f}",
            f"{c.chat} #{c.turn}" if c.chat else "",
            c.text,
        )
        for c in _run(store, data, user, agent, lambda memory: memory.explain(id))
    )
    _table(("time", "outcome", "source", "turn", "text"), rows)


@app.command()
def rollback(id: Id, user: User, agent: Agent = None, data: Data = DATA, store: Store = None) -> None:
    """Withdraw an item's value, and go back to the one before it."""
    item = _run(store, data, user, agent, lambda memory: memory.rollback(id))
    typer.echo(f"Rolled back to: {_line(item.text)}" if item else "Rolled back. It had no earlier value.")


@app.command()
def forget(id: Id, user: User, data: Data = DATA, store: Store = None) -> None:
    """Delete an item with its history, or an episode. This cannot be undone."""
    _run(store, data, user, None, lambda memory: memory.forget(id))
    typer.echo(f"Forgot {id}.")


@app.command()
def export(user: User, agent: Agent = None, data: Data = DATA, store: Store = None) -> None:
    """Print all that is remembered of the user as JSON."""
    typer.echo(
        json.dumps(
            _run(store, data, user, agent, lambda memory: memory.export()), ensure_ascii=False, indent=2
        )
    )

"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from kaopu.core.errors import NotFound

if TYPE_CHECKING:
    from kaopu.store import Database

DATA = Path(".kaopu")

AgentSpec = Annotated[
    str | None,
    typer.Argument(
        metavar="[MODULE:AGENT]", help="The agent to run, or teller or recitation. By default, both apps."
    ),
]
Data = Annotated[
    Path, typer.Option(envvar="KAOPU_DATA", help="The folder for the database and the apps' files.")
]
Store = Annotated[
    str | None, typer.Option(envvar="KAOPU_STORE", help="A database URL, in place of the one in --data.")
]
Models = Annotated[
    str | None,
    typer.Option(
        "--model", envvar="KAOPU_MODEL", help="provider:name, or several with commas, in fallback order."
    ),
]
Embedder = Annotated[
    str | None,
    typer.Option(
        envvar="KAOPU_EMBEDDER", help="For skills, memory and knowledge: local:NAME or openai:NAME."
    ),
]
Reranker = Annotated[str | None, typer.Option(envvar="KAOPU_RERANKER", help="For the same: local:NAME.")]
Host = Annotated[str, typer.Option(envvar="KAOPU_HOST", help="The address to listen on.")]
LogLevel = Annotated[Literal["debug", "info", "warning", "error"], typer.Option(envvar="KAOPU_LOG_LEVEL")]


def store_url(store: str | None, data: Path) -> str:
    return store or f"sqlite:///{data / 'kaopu.db'}"


def existing_database(store: str | None, data: Path) -> Database:
    """For a command that only looks: a mistyped path must not make a new, empty database."""
    from kaopu.store import Database

    database = Database(store_url(store, data))
    if database.path and not database.path.exists():
        raise NotFound(f"There is no database at {database.path}. Name yours with --store or --data.")
    return database


def model_names(model: str | None) -> list[str]:
    return [name for name in (model or "").split(",") if name.strip()]

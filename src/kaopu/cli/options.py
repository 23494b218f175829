"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

DATA = Path(".kaopu")

AgentSpec = Annotated[
    str | None,
    typer.Argument(metavar="[MODULE:AGENT]", help="The agent to run. Without one, the built-in apps."),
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


def store_url(store: str | None, data: Path) -> str:
    return store or f"sqlite:///{data / 'kaopu.db'}"

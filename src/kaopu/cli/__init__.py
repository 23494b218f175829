"""The `kaopu` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from kaopu.cli import (
    chat,
    database,
    extract,
    load,
    mcp,
    memory,
    recite,
    replay,
    serve,
    skills,
    teller,
    worker,
)
from kaopu.cli import eval as gate
from kaopu.core.errors import KaopuError
from kaopu.core.secrets import redact

# Typer loads pydantic to convert any value but a bool, and an absent flag is None. That would double the time
# that each command's --help takes.
_QUICK = {"default_map": {"help": False}}

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings=_QUICK,
)
app.command()(chat.chat)
app.command()(serve.serve)
app.command()(worker.worker)
app.command()(serve.link)
app.command()(replay.replay)
app.command("eval")(gate.evaluate)
app.command()(gate.case)
app.command()(load.load)
app.command()(extract.extract)
app.command()(recite.recite)
app.command()(mcp.mcp)
for name, group in {"skills": skills, "memory": memory, "db": database, "teller": teller}.items():
    app.add_typer(group.app, name=name, context_settings=_QUICK)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"kaopu {version('kaopu')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Run, inspect and test dependable agents."""


def main() -> None:
    try:
        app()
    except KaopuError as error:
        sys.exit(f"kaopu: {redact(str(error))}")
    except OSError as error:
        if not error.filename:
            raise
        sys.exit(f"kaopu: {error.filename}: {error.strerror}.")

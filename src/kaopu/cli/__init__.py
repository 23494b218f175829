"""The `kaopu` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

from __future__ import annotations

import sys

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

app = typer.Typer(
    help="Run, inspect and test dependable agents.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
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
app.add_typer(skills.app, name="skills")
app.add_typer(memory.app, name="memory")
app.add_typer(database.app, name="db")
app.add_typer(teller.app, name="teller")


def main() -> None:
    try:
        app()
    except KaopuError as error:
        sys.exit(f"kaopu: {redact(str(error))}")

"""The `kaopu` command. Only the subcommand that is asked for is imported, and it imports what it needs when it runs."""

from __future__ import annotations

import gc
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from kaopu.core.errors import KaopuError
from kaopu.core.secrets import redact

# Each command's function or group in this package, and its line in `kaopu --help`.
COMMANDS = {
    "chat": ("chat.chat", "Talk to an agent in the terminal."),
    "serve": ("serve.serve", "Serve an agent: the API, a chat page and the console."),
    "worker": ("worker.worker", "Run chats for the servers on a PostgreSQL store."),
    "link": ("serve.link", "Print a link that signs in to the server."),
    "replay": ("replay.replay", "Show a chat's steps."),
    "eval": ("eval.evaluate", "Say whether an agent may ship."),
    "case": ("eval.case", "Make a test case of a chat."),
    "load": ("load.load", "Put stepped load on a server."),
    "extract": ("extract.extract", "Read a document into checked fields."),
    "recite": ("recite.recite", "Grade a recitation."),
    "mcp": ("mcp.mcp", "Serve an agent's tools over MCP."),
    "skills": ("skills.app", "Check, search and correct a set of skills."),
    "memory": ("memory.app", "See and correct what is remembered of a user."),
    "db": ("database.app", "Back up, archive or move the store."),
    "teller": ("teller.app", "The teller's bank and records."),
}

# Typer loads pydantic to convert any value but a bool, and an absent flag is None. That would double the time
# that each command's --help takes.
_QUICK = {"default_map": {"help": False}}
_PLAIN: dict[str, Any] = {"add_completion": False, "rich_markup_mode": None}


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        module, name = COMMANDS[cmd_name][0].split(".")
        found, holder = getattr(import_module(f"{__name__}.{module}"), name), typer.Typer(**_PLAIN)
        if isinstance(found, typer.Typer):
            holder.add_typer(found, name=cmd_name, context_settings=_QUICK)
        else:
            holder.command(cmd_name)(found)
        return typer.main.get_group(holder).commands[cmd_name]

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, about) for name, (_, about) in COMMANDS.items()])


app = typer.Typer(
    cls=_Commands, no_args_is_help=True, pretty_exceptions_enable=False, context_settings=_QUICK, **_PLAIN
)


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
    finally:
        gc.freeze()  # Python's last collections, over all that was imported, take a quarter of a short command

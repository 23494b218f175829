"""`kaopu eval`, and `kaopu case`, which writes a case for it."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kaopu.cli.options import DATA, Data, Models, Store, existing_database, model_names
from kaopu.core.errors import ConfigError, NotFound

if TYPE_CHECKING:
    from kaopu.acceptance import Report
    from kaopu.core.events import Entry
    from kaopu.store import Database

AsJson = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]
Out = Annotated[Path | None, typer.Option(help="A folder for report.json, junit.xml and report.html.")]
RealEffects = Annotated[
    bool, typer.Option("--allow-real-effects", help="Run with no sandbox, and send effects many times over.")
]


def evaluate(
    suite: Annotated[str, typer.Argument(help="A YAML or JSON Lines file, or a built-in suite's name.")],
    model: Models = None,
    scripted: Annotated[bool, typer.Option("--scripted", help="Use the scripts, and no real model.")] = False,
    record: Annotated[Path | None, typer.Option(help="Save the model's replies to this file.")] = None,
    replay: Annotated[Path | None, typer.Option(help="Use the replies saved in this file.")] = None,
    baseline: Annotated[Path | None, typer.Option(help="An earlier report.json to compare with.")] = None,
    repeats: Annotated[int | None, typer.Option(min=1, max=1000, help="Runs of each case.")] = None,
    only: Annotated[str, typer.Option(help="Just the cases whose name holds this.")] = "",
    as_json: AsJson = False,
    out: Out = None,
    allow_real_effects: RealEffects = False,
) -> None:
    """Say whether an agent may ship: its capability, stability, safety and cost."""
    import sys
    from contextlib import redirect_stdout

    from rich.console import Console
    from rich.text import Text

    from kaopu import acceptance

    if out and baseline and baseline.resolve() == (out / "report.json").resolve():
        raise ConfigError(
            "--out would replace the baseline, and a second try would pass. Keep a copy elsewhere."
        )
    # What a tool prints must not end up in the JSON.
    with redirect_stdout(sys.stderr), Console(stderr=True).status("Loading") as status:
        running = acceptance.evaluate(
            suite,
            model=model_names(model),
            scripted=scripted,
            replay=replay,
            record=record,
            baseline=baseline,
            repeats=repeats,
            only=only,
            allow_real_effects=allow_real_effects,
            progress=lambda name: status.update(Text(name)),
        )
        report = asyncio.run(running)
    conclude(report, out, as_json=as_json)


def conclude(report: Report, out: Path | None, *, as_json: bool) -> None:
    from rich.console import Console

    from kaopu.acceptance import rendering

    if as_json:
        typer.echo(rendering.as_json(report))
    else:
        console = Console()
        rendering.show(report, console if console.is_terminal else Console(width=120))
    if out:
        rendering.save(report, out)
    raise typer.Exit(0 if report.passed else 1)


def case(
    chat: Annotated[str, typer.Argument(help="The chat's id. `kaopu replay` lists the latest.")],
    name: Annotated[str, typer.Option(help="The case's name.")] = "from a real chat",
    mask: Annotated[list[str] | None, typer.Option(help="More words to mask. It may be repeated.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line, for a JSON Lines suite.")] = False,
    data: Data = DATA,
    store: Store = None,
) -> None:
    """Print a chat from the journal as a case for `kaopu eval`, with personal details masked."""
    import yaml

    from kaopu.acceptance.capturing import case_from
    from kaopu.core.values import dumps, plain

    database = existing_database(store, data)
    made = plain(case_from(name, asyncio.run(_journal(database, chat)), mask or ()))
    typer.echo(dumps(made) if as_json else yaml.safe_dump([made], allow_unicode=True, sort_keys=False))
    typer.echo(
        "Read it before you commit it: a name in free text is masked only if --mask gives it.", err=True
    )


async def _journal(database: Database, chat: str) -> list[Entry]:
    from kaopu.store.journal import Address, Journal

    await database.open()
    try:
        journal = Journal(database)
        if not (stream := await journal.find(chat)):
            raise NotFound(f"There is no chat {chat!r}. `kaopu replay` lists the latest.")
        return (await journal.read(Address(chat, stream.owner, stream.agent)))[1]
    finally:
        await database.close()

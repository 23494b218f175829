"""`kaopu load`."""

from __future__ import annotations

import asyncio
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from kaopu.cli.eval import AsJson, Out, RealEffects, conclude


def load(
    plan: Annotated[Path, typer.Argument(help="A YAML file.")],
    url: Annotated[
        str | None,
        typer.Option(help="Your server, whose key is in KAOPU_API_KEY. By default, the plan's sandbox."),
    ] = None,
    as_json: AsJson = False,
    out: Out = None,
    allow_real_effects: RealEffects = False,
) -> None:
    """Put stepped load on a server, find its knee, and check that the business still adds up."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    from kaopu.acceptance.load import load_plan, run_load

    loaded, key = load_plan(plan), os.environ.get("KAOPU_API_KEY", "")
    seconds = len(loaded.users) * loaded.seconds + loaded.users[-1] / loaded.ramp
    columns = (
        SpinnerColumn(),
        f"Up to {loaded.users[-1]} users, for about {seconds:.0f} s",
        TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    waiting = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with redirect_stdout(sys.stderr), waiting:
        waiting.add_task("")
        report = asyncio.run(run_load(loaded, url, key=key, allow_real_effects=allow_real_effects))
    conclude(report, out, as_json=as_json)

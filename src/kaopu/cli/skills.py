"""`kaopu skills`: check a set of skills, explain a ranking, and correct a pick."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kaopu.core.errors import ConfigError, KaopuError

if TYPE_CHECKING:
    from kaopu.skills import SkillIndex

app = typer.Typer(help="Check, search and correct a set of skills.", no_args_is_help=True)

_FILES = "A folder of SKILL.md files, or a JSON, JSONL or YAML catalogue"
Files = Annotated[Path, typer.Argument(help=f"{_FILES}.")]
Source = Annotated[Path, typer.Argument(help=f"{_FILES}; or MODULE:AGENT, for an agent's skills.")]
Request = Annotated[str, typer.Argument(help="What a user would say.")]
Embedder = Annotated[str | None, typer.Option(help="local:<hub name or folder> or openai:<model>.")]
Cache = Annotated[Path | None, typer.Option(help="A file that keeps the skills' vectors between runs.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (KaopuError, OSError) as error:
        typer.echo(str(error), err=True)
        raise typer.Exit(2) from error


def _index(source: Path, embedder: str | None = None, **more: Any) -> SkillIndex:
    from kaopu.skills import SkillIndex

    if source.exists() or ":" not in source.name:
        return SkillIndex.load(source, embedder, **more)
    from kaopu.cli.loading import load_agent

    if not (skills := load_agent(str(source))[0].skills):
        raise ConfigError(f"{source} has no skills.")
    return SkillIndex(skills.index, embedder, corrections=skills.index.corrections, **more)


def _quoted(value: object) -> str:
    """As JSON, which also keeps a file's control characters away from the terminal."""
    return json.dumps(value, ensure_ascii=False)


@app.command()
def lint(
    source: Source,
    embedder: Embedder = None,
    cache: Cache = None,
    limit: Annotated[int, typer.Option(min=1, help="How many pairs to show; --json gives all.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Find skills that will be confused. Exits with 1 if there are any, and 2 if a file is malformed."""
    from rich.console import Console
    from rich.progress import Progress

    from kaopu import skills
    from kaopu.search import FileCache

    console = Console(stderr=True)
    with _explained(), Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Trying requests", total=None)
        loaded = _index(source).corrected()
        confusions = asyncio.run(
            skills.lint(
                loaded,
                embedder,
                cache=FileCache(cache) if cache else None,
                progress=lambda done, total: bar.update(task, completed=done, total=total),
            )
        )
    if as_json:
        typer.echo(_quoted({"skills": len(loaded), "confusions": [*map(asdict, confusions)]}))
    else:
        for confusion in confusions[:limit]:
            typer.secho(" and ".join(confusion.skills), bold=True)
            for mistake in confusion.mistakes[:3]:
                outcome = "goes to" if mistake.closeness > 0.5 else "nearly goes to"
                typer.echo(
                    f"  {_quoted(mistake.request)} is for {mistake.meant}, and {outcome} {mistake.taken}"
                )
            typer.echo(f"  {confusion.suggestion}\n")
        shown = f" (the worst {limit} are shown)" if len(confusions) > limit else ""
        typer.echo(f"Skills: {len(loaded)}. Confusable pairs: {len(confusions)}{shown}.")
    raise typer.Exit(1 if confusions else 0)


@app.command()
def search(
    source: Source,
    request: Request,
    k: Annotated[int, typer.Option("-k", min=1, help="How many skills to show.")] = 5,
    after: Annotated[list[str] | None, typer.Option(help="An earlier message; repeat, oldest first.")] = None,
    domain: Annotated[str | None, typer.Option(help="Only skills of this domain, or of none.")] = None,
    embedder: Embedder = None,
    reranker: Annotated[
        str | None, typer.Option(help="local:<a cross-encoder's hub name or folder>.")
    ] = None,
    cache: Cache = None,
    as_json: AsJson = False,
) -> None:
    """Rank the skills for a request, and say why."""
    with _explained():
        index = _index(source, embedder, reranker=reranker, cache=cache)
        choice = asyncio.run(index.select(request, history=after or (), domain=domain, k=k))
    if as_json:
        typer.echo(_quoted(choice.to_json()))
        return
    for match in choice.matches:
        typer.secho(f"{match.score:.2f}  {match.name}", bold=match.name in choice.picked)
        for reason in match.reasons:
            typer.echo(f"      {reason}")
    for degradation in choice.degraded:
        typer.echo(f"Searched without the {degradation.stage}: {degradation.reason}")
    names = ", ".join(choice.picked)
    verdicts = {"picked": f"Picked {names}.", "tie": f"A tie, so ask: {names}.", "none": "Nothing fits."}
    typer.echo(verdicts[choice.verdict])


@app.command()
def correct(
    source: Files,
    request: Request,
    skill: Annotated[str, typer.Argument(help="The skill that should have been picked.")],
    wrong: Annotated[str | None, typer.Option("--not", help="The skill that was picked by mistake.")] = None,
) -> None:
    """Save a request as an example of a skill, in a file beside the skills."""
    from kaopu.skills import SkillIndex

    with _explained():
        index = SkillIndex.load(source)
        asyncio.run(index.correct(request, skill, wrong=wrong))
    typer.echo(f"Saved in {index.corrections}.")

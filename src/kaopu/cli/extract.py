"""`kaopu extract`."""

from __future__ import annotations

import asyncio
import json
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kaopu.core.errors import ConfigError, NotFound

if TYPE_CHECKING:
    from kaopu.documents import Extraction


def extract(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A document, or a folder of them.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON: for a folder, a line a file.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, a row a file.")] = False,
    schema: Annotated[
        str | None,
        typer.Option(help="invoice, contract, declaration, or MODULE:CLASS. Without one, it is detected."),
    ] = None,
    # Not from KAOPU_MODEL: a document leaves this machine only when the command says so.
    model: Annotated[str | None, typer.Option(help="provider:name, to fill what labels do not find.")] = None,
    embedded: Annotated[bool, typer.Option(help="Use the data embedded in a PDF or OFD.")] = True,
) -> None:
    """Read an invoice, contract or customs declaration into checked fields. Exits 1 if a file is unreadable."""
    from kaopu import documents
    from kaopu.documents.sources import SUFFIXES

    if as_json and as_csv:
        raise ConfigError("Choose one of --json and --csv.")
    wanted, folder = _schema(schema), path.is_dir()
    files = [path]
    if folder:
        files = sorted(
            file
            for file in path.rglob("*")
            if file.suffix.lower() in SUFFIXES and not file.name.startswith((".", "~$")) and file.is_file()
        )
        if not files:
            raise NotFound(f"{path} holds no {', '.join(sorted(SUFFIXES))} file.")
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")  # type: ignore[union-attr]

    async def run() -> list[tuple[str, Extraction[Any] | str]]:
        from rich.console import Console
        from rich.text import Text

        from kaopu.models import Model

        results: list[tuple[str, Extraction[Any] | str]] = []
        console, helper = Console(stderr=True), Model(model) if model else None
        try:
            for number, file in enumerate(files, 1):
                result: Extraction[Any] | str
                try:
                    with console.status(Text(_printable(f"{number} of {len(files)}: {file.name}"))):
                        result = await documents.extract(file, wanted, model=helper, embedded=embedded)
                except (documents.Unreadable, ConfigError) as error:
                    if not folder:
                        raise
                    result = getattr(error, "reason", str(error))
                    print(_printable(f"kaopu: {file}: {result}"), file=sys.stderr)
                results.append((str(file), result))
                if as_json:
                    body = {"error": result} if isinstance(result, str) else result.to_json()
                    named = {"file": str(file)} if folder else {}
                    print(json.dumps(named | body, ensure_ascii=False), flush=True)
                elif not as_csv and not isinstance(result, str):
                    _show(file, result)
        finally:
            if helper:
                await helper.aclose()
        return results

    results = asyncio.run(run())
    if as_csv:
        sys.stdout.write("\ufeff" + documents.to_csv(results))  # without the mark, Excel garbles Chinese
    if any(isinstance(result, str) for _, result in results):
        raise typer.Exit(1)


def _schema(spec: str | None) -> Any:
    from kaopu.documents.extraction import SCHEMAS

    if spec is None or spec in SCHEMAS:
        return SCHEMAS.get(spec or "")
    if ":" not in spec:
        raise ConfigError(f"There is no schema {spec!r}. Write {', '.join(SCHEMAS)} or MODULE:CLASS.")
    from kaopu.runtime.naming import resolve

    return resolve(spec)


def _show(file: Path, result: Extraction[Any]) -> None:
    from kaopu.documents import explain

    lines = [f"{file}: {result.kind}", *(f"  ! {explain(warning)}" for warning in result.warnings)]
    for name, field in result.fields.items():
        if field.value is not None or field.needs_review:
            review = f"   REVIEW: {' '.join(map(explain, field.doubts))}" if field.needs_review else ""
            lines.append(f"  {name:<15} {'-' if field.value is None else field.value}{review}")
    for line in result.lines:
        lines.append(
            "  | " + " | ".join(str(field.value) for field in line.values() if field.value is not None)
        )
    print("\n".join(map(_printable, lines)), flush=True)


def _printable(text: str) -> str:
    """A document's text must not move the cursor or reorder what is around it."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text)

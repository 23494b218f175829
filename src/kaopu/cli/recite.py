"""`kaopu recite`."""

from __future__ import annotations

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kaopu.core.errors import InputError, NotFound

if TYPE_CHECKING:
    from kaopu.apps.recite import Text


class Mode(StrEnum):
    spoken = "spoken"
    written = "written"
    dictation = "dictation"
    reading = "reading"


def recite(
    text: Annotated[
        str | None, typer.Argument(help="A title or an id from the library, a file, or the text itself.")
    ] = None,
    attempt: Annotated[
        str | None, typer.Argument(help="What was said or written. By default, standard input.")
    ] = None,
    mode: Annotated[
        Mode | None,
        typer.Option(help="By default spoken, which forgives homophones, or for a word list dictation."),
    ] = None,
    passage: Annotated[tuple[int, int] | None, typer.Option(help="The first and last 句 to recite.")] = None,
    pass_mark: Annotated[float, typer.Option(min=0.01, max=1)] = 0.85,
    audio: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A recording of the attempt.")
    ] = None,
    speech: Annotated[
        str | None,
        typer.Option(envvar="KAOPU_SPEECH", help="The recogniser: local:small or openai:whisper-1."),
    ] = None,
    listing: Annotated[
        bool, typer.Option("--list", help="List the texts of the library, or of a file.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    """Grade a recitation, and record nothing. The exit status is 0 for a pass."""
    import asyncio

    from kaopu.apps.recite import curriculum, feedback
    from kaopu.apps.recite.library.passages import passage as part_of
    from kaopu.apps.recite.speech import Heard, recogniser
    from kaopu.apps.recite.wording import phrase
    from kaopu.context.trust import visible
    from kaopu.core.phrases import language_of
    from kaopu.core.values import dumps
    from kaopu.documents import decode

    if listing or text is None:
        texts = _candidates(text) if text else list(curriculum().values())
        rows = ("  ".join(filter(None, (one.id, one.title, one.author, one.opening))) for one in texts)
        typer.echo(dumps(texts) if as_json else visible("\n".join(rows)))
        return
    texts = _candidates(text)
    language = language_of(texts[0].body, "zh")
    if audio:
        if not speech:
            raise InputError("Name a recogniser for the recording, as in --speech local:small.")
        heard = asyncio.run(recogniser(speech).transcribe(audio.read_bytes(), language))
    elif attempt is None:
        if sys.stdin.isatty():
            typer.echo(phrase("type_it", language, title=visible(texts[0].label)), err=True)
        heard = Heard(decode(typed) if (typed := sys.stdin.buffer.read(1_000_000)) else "")
    else:
        heard = Heard(attempt)
    chosen = _likeliest(texts, heard.text)
    chosen = part_of(chosen, *passage, language) if passage else chosen
    mode = mode or (Mode.dictation if chosen.kind == "words" else Mode.spoken)
    result = feedback.marked(
        mode.value, chosen, heard.text, heard.words, pass_mark=pass_mark, language=language
    )
    # Words with no punctuation that the attempt does not have were a title, and not the text itself.
    bare = chosen.body == text and len(text) < 40 and text.replace(" ", "").isalnum()
    if bare and result.accuracy == 0 and len(heard.text) > len(text):
        raise _unknown(text)
    typer.echo(result.model_dump_json() if as_json else visible(feedback.summary(result)))
    raise typer.Exit(0 if result.passed else 1)


def _candidates(name: str) -> list[Text]:
    from kaopu.apps.recite import Text, curriculum
    from kaopu.apps.recite.library.importing import MEGABYTES, read_texts
    from kaopu.apps.recite.library.texts import called, letters

    path = Path(name)
    if len(name.encode(errors="replace")) < 250 and path.is_file():
        with path.open("rb") as file:
            imported = read_texts(file.read(MEGABYTES * 1_000_000 + 1), path.name)
        for reason in imported.skipped:
            typer.echo(reason, err=True)
        return imported.texts
    if found := called(name, curriculum().values()):
        return found
    if len(letters(name)) < 4 or (
        path.suffix[1:].isascii() and path.suffix[1:].isalpha() and " " not in name
    ):
        raise _unknown(name)
    return [Text(name)]


def _unknown(name: str) -> NotFound:
    return NotFound(f"There is no text or file {name!r}. `kaopu recite --list` shows the library.")


def _likeliest(texts: list[Text], said: str) -> Text:
    """Of several texts with one title, or in one file, the one that the attempt is at."""
    from kaopu.apps.recite.library.texts import quoted_in

    return (quoted_in(said, texts) if texts[1:] else None) or texts[0]

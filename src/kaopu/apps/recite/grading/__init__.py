"""Grading, by alignment in code. It needs no model, no database and no runtime."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

from kaopu.apps.recite.grading.characters import unit
from kaopu.apps.recite.grading.compare import Comparison
from kaopu.apps.recite.grading.results import MAX_CHARACTERS, PASS_MARK, Grade, Line, Mistake
from kaopu.apps.recite.grading.tokens import Tokens, tokenize
from kaopu.apps.recite.library.texts import Text, recognise
from kaopu.apps.recite.wording import phrase
from kaopu.core.errors import InputError
from kaopu.core.phrases import Language

__all__ = ["MAX_CHARACTERS", "PASS_MARK", "Grade", "Line", "Mistake", "check", "compare", "grade"]


def grade(
    reference: str | Text,
    attempt: str,
    mode: Literal["spoken", "written"] = "spoken",
    *,
    pass_mark: float = PASS_MARK,
    language: Language | None = None,
) -> Grade:
    """Compare an attempt with its text.

    Spoken, a homophone is correct, and so are fillers, restarts, self-corrections and the title or author.
    Written, none of those is. A `Text` brings its title, author and variants, and so does a string that is
    in the library. Positions are worded in `language`, by default the text's own.
    """
    if mode not in ("spoken", "written"):
        raise InputError(f'The mode is "spoken" or "written", not {mode!r}.')
    if not 0 < pass_mark <= 1:
        raise InputError(f"The pass mark is a fraction above 0 and up to 1, such as 0.85, not {pass_mark!r}.")
    return compare(reference, attempt, spoken=mode == "spoken", language=language).grade(pass_mark)


def compare(
    reference: str | Text, attempt: str, *, spoken: bool, language: Language | None = None
) -> Comparison:
    body = reference if isinstance(reference, str) else reference.body
    check(body, attempt, language or "en")
    known = recognise(reference) if isinstance(reference, str) else reference
    text, said = tokenize(body, attempt), tokenize(attempt, body)
    if known and known.variants and text.keys != said.keys:
        said = _standard(said, text, known.variants, spoken)
    language = language or ("zh" if text.chinese else "en")
    return Comparison(text, said, spoken=spoken, names=known.names if known else (), language=language)


def check(reference: str, attempt: str, language: Language) -> None:
    """Raise `InputError` for what cannot be graded."""
    if max(len(reference), len(attempt)) > MAX_CHARACTERS:
        raise InputError(phrase("too_long", language, most=f"{MAX_CHARACTERS:,}"))
    if not any(char.isalpha() or char.isdecimal() for char in reference):
        raise InputError(phrase("no_reference", language))


def _standard(said: Tokens, text: Tokens, variants: Iterable[tuple[str, str]], spoken: bool) -> Tokens:
    """The attempt, with the text's own wording in place of each accepted variant."""

    def heard(keys: list[str]) -> str:
        return f" {' '.join(unit(key, spoken).main for key in keys)} "

    keys, spans, whole = list(said.keys), list(said.spans), heard(text.keys)
    for pair in variants:
        usual, other = (tokenize(wording).keys for wording in pair)
        if heard(usual) not in whole or heard(other) in whole:
            continue
        before, found, _ = heard(keys).partition(heard(other))
        if found:
            at = before.count(" ")
            place = slice(at, at + len(other))
            spans[place] = [spans[at + min(n, len(other) - 1)] for n in range(len(usual))]
            keys[place] = usual
    return Tokens(said.source, keys, spans)

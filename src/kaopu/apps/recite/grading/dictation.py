"""听写: a list of words, each of which is right or wrong as a whole."""

from __future__ import annotations

import re
from dataclasses import replace

from rapidfuzz.distance import Levenshtein

from kaopu.apps.recite.grading import check, compare
from kaopu.apps.recite.grading.characters import HAN
from kaopu.apps.recite.grading.results import PASS_MARK, Grade, Line, Mistake, Status
from kaopu.apps.recite.grading.tokens import tokenize
from kaopu.apps.recite.wording import phrase
from kaopu.core.errors import InputError
from kaopu.core.phrases import Language

_ITEM = re.compile(r"[^\n\r\t,，、;；。/|]+")
_PIECE = re.compile(r"\S+")
_NUMBERED = re.compile(r"\s*(?:\d{1,3}[.．)）]\s*)?")
_ANY_HAN = re.compile(f"[{HAN}]")


def words_of(text: str) -> list[tuple[int, int]]:
    """Where each word of a list stands. A space divides English words only if nothing else does."""
    items = list(_ITEM.finditer(text))
    spans = []
    for item in items:
        start = _NUMBERED.match(text, *item.span()).end()  # type: ignore[union-attr]
        pieces = [piece.span() for piece in _PIECE.finditer(text, start, item.end())]
        spans += (
            pieces
            if len(items) == 1 or _ANY_HAN.search(item[0]) or not pieces
            else [(pieces[0][0], pieces[-1][1])]
        )
    return [(start, end) for start, end in spans if any(map(str.isalpha, text[start:end]))]


def grade_dictation(
    words: str, attempt: str, *, pass_mark: float = PASS_MARK, language: Language = "zh"
) -> Grade:
    """Accuracy is right words ÷ (words + extra words), in whatever order they were written.

    The kinds of error are `blank`, `homophone`, `lookalike`, `misspelt`, `wrong` and `extra`.
    """
    check(words, attempt, language)
    if not (spans := words_of(words)):
        raise InputError(phrase("no_reference", language))
    wanted = [words[start:end] for start, end in spans]
    written = [attempt[start:end] for start, end in words_of(attempt)]
    if len(written) == 1 and len(written[0]) == sum(map(len, wanted)):  # with nothing between the words
        rest = iter(written[0])
        written = ["".join(next(rest) for _ in word) for word in wanted]
    answers, extra = _paired(wanted, written)
    errors, lines = [], []
    for number, (word, answer, span) in enumerate(zip(wanted, answers, spans, strict=True), 1):
        found = compare(word, answer, spoken=False).grade(1).errors if answer != word else []
        lines.append(Line(word, int(not found), 1, not found))
        if found:
            sound, shape = all(e.sounds_alike for e in found), all(e.looks_alike for e in found)
            position = phrase("at_item", language, number=number)
            kind = _kind(word, answer, sound, shape)
            errors.append(
                Mistake(kind, word, answer, position, sound, shape, (number, number), (1, len(word)), (span,))
            )
    status: Status = "graded" if written else "empty"
    correct = len(wanted) - len(errors)
    if written and not correct and len(wanted) > 2 and all(e.kind in ("blank", "wrong") for e in errors):
        status = "unrelated"
    after = Mistake(
        "extra", "", "", phrase("at_item", language, number=len(wanted) + 1), lines=(len(wanted),) * 2
    )
    errors += [replace(after, actual=" ".join(extra), spans=((len(words), len(words)),))] if extra else []
    accuracy = correct / (len(wanted) + len(extra))
    return Grade(
        accuracy, accuracy >= pass_mark, errors, lines, correct, len(wanted), len(extra), pass_mark, status
    )


def _kind(word: str, answer: str, sound: bool, shape: bool) -> str:
    if not answer:
        return "blank"
    if sound or shape:
        return "homophone" if sound else "lookalike"
    return "misspelt" if Levenshtein.normalized_similarity(word.lower(), answer.lower()) >= 0.5 else "wrong"


def _paired(wanted: list[str], written: list[str]) -> tuple[list[str], list[str]]:
    """What was written for each word, and what is left over."""
    answers = [""] * len(wanted)
    places: dict[tuple[str, ...], list[int]] = {}
    for at in reversed(range(len(wanted))):
        places.setdefault(tuple(tokenize(wanted[at]).keys), []).append(at)
    homes = [(places.get(tuple(tokenize(word).keys)) or [-1]).pop() for word in written]
    for word, home in zip(written, homes, strict=True):
        if home >= 0:
            answers[home] = word
    extra, last = [], -1
    for word, home in zip(written, homes, strict=True):
        if home < 0:  # it stands for one of the next few open words: the likest, or else the first
            near = [at for at in range(last + 1, min(len(wanted), last + 6)) if not answers[at]]
            home = max(near, key=lambda at: _likeness(wanted[at], word), default=-1)
        if home < 0:
            extra.append(word)
        else:
            answers[home], last = word, home
    return answers, extra


def _likeness(word: str, answer: str) -> float:
    if word.isascii():
        return Levenshtein.normalized_similarity(word.lower(), answer.lower(), score_cutoff=0.4)
    return compare(word, answer[:100], spoken=True).grade(1).accuracy

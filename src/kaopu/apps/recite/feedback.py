"""Encouragement and memory tips, from templates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kaopu.apps.recite.attempts import NOTES, Error, Mode, Result, assess
from kaopu.apps.recite.grading import Grade, Mistake
from kaopu.apps.recite.grading.characters import parts
from kaopu.apps.recite.grading.reading import Word
from kaopu.apps.recite.library.texts import Text, curriculum, quoted_in
from kaopu.apps.recite.wording import phrase
from kaopu.core.phrases import Language
from kaopu.core.values import digest

MOST_TIPS = 3
MOST_ERRORS = 500  # that are listed. All of them count towards the accuracy.
_CLOSE, _PROGRESS = 0.15, 0.05  # of accuracy: below the mark, and above the last try
_LISTED = 20  # errors in a chat or a terminal
_QUOTED = 40  # characters


@dataclass(frozen=True)
class Past:
    """A pupil's record on one text. `counts` are by pattern, and `open` are the patterns not yet overcome."""

    last_accuracy: float | None = None
    counts: Mapping[str, int] = field(default_factory=dict)
    open: frozenset[str] = frozenset()


def pattern_of(error: Mistake) -> str:
    """The same slip in the same place is one pattern, whatever was said instead."""
    return digest([error.kind, error.expected, error.lines, error.places])[:16]


def marked(
    mode: Mode,
    text: Text,
    said: str,
    words: list[Word],
    *,
    pass_mark: float,
    language: Language,
    past: Past | None = None,
    reviewed: bool = False,
) -> Result:
    """An attempt's grade, with feedback that fits its mistakes and the pupil's `past`."""
    grade, fluency = assess(mode, text, said, words, pass_mark=pass_mark, language=language)
    past, graded = past or Past(), grade.status == "graded"
    errors = _explained(grade, mode, past, language) if graded else []
    return Result(
        status=grade.status,
        content_id=text.id,
        title=text.label,
        mode=mode,
        language=language,
        accuracy=grade.accuracy if graded else 0,
        pass_mark=pass_mark,
        passed=grade.passed,
        need_retry=not grade.passed,
        errors=errors,
        lines=grade.lines if graded else [],
        fluency=fluency if graded else None,
        encouragement=_cheer(grade, errors, mode, past, reviewed, language)
        if graded
        else _not_graded(grade, text, said, mode, language),
        memory_tips=_tips(errors, text, grade.accuracy, language) if graded else [],
    )


def _explained(grade: Grade, mode: Mode, past: Past, language: Language) -> list[Error]:
    return [
        Error(
            **vars(error),
            message=_message(error, language),
            tip=_tip(error, grade, mode, language),
            times=past.counts.get(pattern_of(error), 0) + 1,
        )
        for error in grade.errors[:MOST_ERRORS]
    ]


def _tips(errors: Sequence[Error], text: Text, accuracy: float, language: Language) -> list[str]:
    """For the mistakes made most often. A child who is far off needs a way to learn the whole text first."""
    ranked = sorted(errors, key=lambda error: (error.kind in NOTES, -error.times))
    whole = []
    if accuracy < 0.6 and text.kind == "text":
        whole = (
            [phrase("tip_picture", language, meaning=text.meaning)]
            if text.meaning and language == "zh"
            else []
        )
        whole.append(phrase("tip_in_parts", language))
    return list(dict.fromkeys([*whole, *(error.tip for error in ranked)]))[:MOST_TIPS]


def _cheer(
    grade: Grade, errors: Sequence[Error], mode: Mode, past: Past, reviewed: bool, language: Language
) -> str:
    slips = [error for error in errors if error.kind not in NOTES]
    right = sum(line.right for line in grade.lines)
    if grade.passed:
        opening = "cheer_passed" if slips else "cheer_review" if reviewed else "cheer_perfect"
    elif grade.accuracy >= grade.pass_mark - _CLOSE:
        opening = "cheer_close"
    elif right:
        opening = "cheer_some_words" if mode == "dictation" else "cheer_some_lines"
    else:
        opening = "cheer_half" if grade.accuracy >= 0.5 else "cheer_first_step"
    said = [phrase(opening, language, count=len(slips), right=right)]
    gain = grade.accuracy - past.last_accuracy if past.last_accuracy is not None else 0
    if gain >= _PROGRESS:
        said.append(phrase("cheer_progress", language, points=round(100 * gain)))
    if (worst := max(slips, key=lambda error: error.times, default=None)) and worst.times > 1:
        said.append(phrase("cheer_again", language, position=worst.position, times=worst.times))
    elif grade.passed and past.open - set(map(pattern_of, slips)):
        said.append(phrase("cheer_overcome", language))
    return ("" if language == "zh" else " ").join(said)


def _not_graded(grade: Grade, text: Text, said: str, mode: Mode, language: Language) -> str:
    if grade.status == "empty":
        return phrase("unheard" if mode in ("spoken", "reading") else "unwritten", language)
    other = quoted_in(said, curriculum().values())
    if other and other.title != text.title:
        return phrase("another_text", language, other=other.title, title=text.label)
    return phrase("unrelated", language, title=text.label)


def summary(result: Result) -> str:
    """A result as a chat or a terminal shows it."""
    language = result.language
    if result.status != "graded":
        return result.encouragement
    verdict = "verdict_passed" if result.passed else "verdict_retry"
    lines = [phrase(verdict, language, title=result.title, accuracy=percent(result.accuracy))]
    lines += [
        phrase("listed_error", language, position=e.position, message=e.message)
        for e in result.errors[:_LISTED]
    ]
    if len(result.errors) > _LISTED:
        lines.append(phrase("more_errors", language, count=len(result.errors) - _LISTED))
    lines += [result.encouragement, *(phrase("listed_tip", language, tip=tip) for tip in result.memory_tips)]
    if result.next_review:
        lines.append(phrase("next_review", language, date=result.next_review.isoformat()))
    return "\n".join(lines)


def percent(share: float) -> str:
    """Rounded down, so that 84.6% does not look like the pass mark, nor 99.6% like no mistake."""
    return f"{int(share * 100 + 1e-9)}%"


def _quote(text: str) -> str:
    return text if len(text) <= _QUOTED else f"{text[: _QUOTED - 1]}…"


def _message(error: Mistake, language: Language) -> str:
    said = phrase(
        f"error_{error.kind}", language, expected=_quote(error.expected), actual=_quote(error.actual)
    )
    alike = "_and_".join(name for name in ("sounds", "looks") if getattr(error, f"{name}_alike"))
    return phrase(f"alike_{alike}", language, message=said) if alike else said


def _tip(error: Mistake, grade: Grade, mode: Mode, language: Language) -> str:
    number = error.lines[0] - 1
    line = grade.lines[number]
    values = {"expected": _quote(error.expected), "actual": _quote(error.actual), "line": _quote(line.text)}
    values |= {"before": _quote(grade.lines[number - 1].text), "count": str(line.total)}
    kind = {"skipped": "missing", "added": "extra", "restart": "pause"}.get(error.kind, error.kind)
    if mode == "dictation":
        name = "tip_word" if error.expected else "tip_list"
    elif kind == "missing" and error.expected.startswith(line.text):
        name = "tip_chain" if number else "tip_opening"
    elif kind in ("missing", "extra"):
        name = f"tip_{kind}"
    elif kind == "order":
        name = "tip_order" if error.lines[0] != error.lines[1] else "tip_whole_line"
    elif kind == "pause":
        name = "tip_smooth"
    else:
        name = "tip_sound" if error.sounds_alike else "tip_stress" if kind != "other" else "tip_whole_line"
    differing = [right for right, wrong in zip(error.expected, error.actual, strict=False) if right != wrong]
    if (error.sounds_alike or error.looks_alike) and len(differing) == 1 and (pieces := parts(differing[0])):
        name, values = "tip_parts", values | {"character": differing[0], "parts": " + ".join(pieces)}
    return phrase(name, language, **values)

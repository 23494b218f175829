"""A question that leans on the one before it, made to stand alone: "And standard?", "那上海呢"."""

from __future__ import annotations

from kaopu.evidence.question import Asked, Term
from kaopu.evidence.subjects import question_marks
from kaopu.evidence.words import folded, listed, pattern


def standing_alone(question: str, earlier: str, *, continues: bool) -> str:
    """`question` with what it takes from `earlier`. It `continues` if it is worded as a follow-up."""
    rest = _without_opener(question)
    now, before = Asked(rest), Asked(earlier)
    subject = [term for term in now.terms if term.weight > 0.5 and not term.implied]
    points_back = listed("pointing").search(now.reading.plain) and len(subject) < 2
    if now.cue is None:  # it asks the same of something else, so that takes the old one's place
        leans = now.terms and (continues or points_back)
        return f"{_without(before, now, subject)} {rest}" if leans else question
    bare = not now.terms or (continues and not subject and not listed("addressed").search(now.reading.plain))
    if not (bare or points_back):
        return rest
    # It asks something else of the same thing.
    topic = [term.text for term in before.terms if term.weight >= 0.5 and not term.implied]
    return f"{' '.join(topic)}. {rest}" if topic else rest


def _without_opener(question: str) -> str:
    while opener := listed("opener", after=r"[\s,]*").match(folded(question)):
        question = question[opener.end() :]
    return question


def _without(before: Asked, now: Asked, subject: list[Term]) -> str:
    """The earlier question less the plan, day, name or thing that the new one replaces."""
    reading, old = before.reading, question_marks(before)
    replaced = [mark for group in old.keys() & question_marks(now).keys() for mark in old[group]]
    conditions = (pattern(mark.partition(" ")[2]) for mark in replaced if " " in mark)
    spans = [match.span() for condition in conditions for match in condition.finditer(reading.plain)]
    spans += reading.find(term.key for term in before.terms if term.key.startswith(tuple(replaced)))
    if not spans and subject:
        telling = [term for term in before.terms if term.weight > 0.5 and not term.implied]
        named = [term for term in telling if term.proper and subject[0].proper]
        # What a question is about comes last in English, and first in Chinese.
        for term in named or (telling[-1:] if reading.plain.isascii() else telling[:1]):
            spans += reading.find([term.key])
    kept = (letter for at, letter in enumerate(reading.text) if not any(a <= at < b for a, b in spans))
    return " ".join("".join(kept).rstrip("?？ ").split())

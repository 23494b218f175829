"""What the routes and the chat both ask of the records."""

from __future__ import annotations

from datetime import date
from functools import partial

from sqlalchemy import Connection

from kaopu import InputError, Language
from kaopu.apps.recite.attempts import Attempt, Mode
from kaopu.apps.recite.grading import check
from kaopu.apps.recite.grading.dictation import words_of
from kaopu.apps.recite.library.passages import passage
from kaopu.apps.recite.library.texts import Text
from kaopu.apps.recite.records import people, progress, reports, shelf
from kaopu.apps.recite.wording import phrase
from kaopu.core.phrases import language_of
from kaopu.store import Database


def text_for(db: Connection, pupil: people.Pupil, attempt: Attempt, mode: Mode) -> tuple[Text, Language]:
    """The text that an attempt is at, and the language to answer in. Raises if it cannot be graded."""
    language = attempt.language or language_of(attempt.reference or attempt.text, "zh")
    if (attempt.content_id is None) == (attempt.reference is None):
        raise InputError(phrase("name_one_text", language))
    if attempt.content_id is None:
        check(attempt.reference or "", attempt.text, language)
        text = shelf.given(attempt.reference or "", words=mode == "dictation")
    else:
        text = shelf.find(db, pupil, attempt.content_id, language)
    if attempt.passage:
        text = passage(text, *attempt.passage, language)
    check(text.body if mode != "dictation" or words_of(text.body) else "", attempt.text, language)
    return text, attempt.language or language_of(text.body, "zh")


async def due_now(database: Database, user: str, now: float) -> list[progress.Due]:
    return await database.read(lambda db: progress.due(db, user, people.pupil(db, user).day(now)))


async def report(
    database: Database, user: str, period: reports.Period, day: date | None, now: float
) -> reports.Report:
    """For the day or the week that holds `day`, by default today."""
    today = (await database.read(partial(people.pupil, user=user))).day(now)
    start = reports.first_day(period, day or today)
    stored = await database.read(lambda db: reports.stored(db, user, period, start, today))
    return stored or await database.write(lambda db: reports.make(db, user, period, start, today))

"""What the routes and the chat both ask of the records."""

from __future__ import annotations

from collections.abc import Awaitable
from datetime import date, timedelta
from functools import partial
from typing import Self

from sqlalchemy import Connection

from kaopu import InputError, Language, Runtime
from kaopu.apps.recite.attempts import Attempt, Mode
from kaopu.apps.recite.grading import check
from kaopu.apps.recite.grading.dictation import words_of
from kaopu.apps.recite.library.passages import passage
from kaopu.apps.recite.library.texts import Text
from kaopu.apps.recite.records import people, progress, reports, shelf
from kaopu.apps.recite.wording import phrase
from kaopu.core.phrases import language_of
from kaopu.store import Database
from kaopu.store.cache import Cache
from kaopu.store.replica import Replica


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


class Reader:
    """Due lists and reports, from Redis or a replica only if it has the version that the primary has."""

    def __init__(
        self, database: Database, replica: Replica | None = None, cache: Cache | None = None
    ) -> None:
        self._database, self._replica, self._cache = database, replica or Replica(database), cache or Cache()

    @classmethod
    def of(cls, runtime: Runtime) -> Self:
        return cls(runtime.database, runtime.replica, runtime.cache)

    async def pupil(self, user: str) -> people.Pupil:
        return await self._database.read(partial(people.pupil, user=user))

    async def due(self, pupil: people.Pupil, now: float, ahead: int = 0) -> list[progress.Due]:
        """By today, or by so many days `ahead`."""
        until = pupil.day(now) + timedelta(ahead)

        def read() -> Awaitable[list[progress.Due]]:
            return self._database.read(partial(progress.due, user=pupil.id, until=until))

        if not (self._cache and (seen := await self._version(pupil))):
            return await read()
        return await self._cache.get(pupil.id, "due", [seen, str(until)], read, list[progress.Due])

    async def report(
        self, pupil: people.Pupil, period: reports.Period, day: date | None, now: float
    ) -> reports.Report:
        """For the day or the week that holds `day`, by default today."""
        user, today, seen = pupil.id, pupil.day(now), await self._version(pupil)
        start = reports.first_day(period, day or today)

        def find(db: Connection) -> tuple[reports.Report, bool]:
            stored = reports.stored(db, user, period, start, today)
            return stored or reports.make(db, user, period, start, today), not stored

        async def read() -> reports.Report:
            made, is_new = await self._replica.read(find, if_=lambda db: progress.version(db, user) == seen)
            if is_new and seen:
                await self._database.write(lambda db: reports.keep(db, user, made, today, seen), scope=user)
            return made

        if not seen:  # a pupil has no version again once erased, so nothing may be kept under that
            return await read()
        return await self._cache.get(user, [period, str(start)], [seen, str(today)], read, reports.Report)

    async def _version(self, pupil: people.Pupil) -> str | None:
        return await self._database.read(partial(progress.version, user=pupil.id))

"""Handing in an attempt, and what follows from attempts: reviews and reports."""

from __future__ import annotations

import datetime as dt
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from kaopu import Answer, Call, Chat, Failed, Fault, KaopuError, Language
from kaopu.apps.recite import service
from kaopu.apps.recite.agent import NAME
from kaopu.apps.recite.attempts import Mode, Reading, Result
from kaopu.apps.recite.records import progress
from kaopu.apps.recite.records.progress import Due
from kaopu.apps.recite.records.reports import Period, Report
from kaopu.apps.recite.speech import Heard, Recogniser
from kaopu.apps.recite.web.access import PUPIL_ID, Who, acting_for
from kaopu.apps.recite.wording import phrase
from kaopu.apps.recite.workflows import NAMES
from kaopu.core.logs import get_logger
from kaopu.core.values import digest
from kaopu.server import Body, Problem, Reply, TaskAccepted, Visit
from kaopu.server.shapes import Name

log = get_logger()
router = APIRouter()

_ReportDay = Annotated[dt.date | None, Query(ge=dt.date(1970, 1, 1), le=dt.date(9000, 1, 1))]


class Run(Body, Reading):
    """With no `content_id`, `reference` or `mode`, the text is a chat message, as for any agent."""

    mode: Mode = "spoken"
    pupil_id: Name | None = Field(default=None, description=PUPIL_ID)
    chat_id: Name | None = None
    message_id: Name | None = Field(default=None, description="The same id again in a chat counts once.")


class DueList(BaseModel):
    items: list[Due]


class Speech(BaseModel):
    available: bool


async def _work(body: Run, visit: Visit) -> tuple[Chat, Call | str]:
    pupil = await acting_for(visit, body.user_id, body.pupil_id)
    chat = visit.runtime.chat(body.chat_id or visit.seed[:16], user=pupil.id, agent=NAME)
    if body.content_id is None and body.reference is None and "mode" not in body.model_fields_set:
        return chat, body.text
    await visit.runtime.database.read(lambda db: service.text_for(db, pupil, body, body.mode))
    fields = Reading.model_fields.keys() - (set() if body.mode == "reading" else {"words"})
    return chat, Call(NAMES[body.mode], attempt=body.model_dump(include=fields))


@router.post("/run")
async def run(body: Run, visit: Visit) -> Result | Reply:
    """Grade an attempt and record it. An empty or unrelated one gets a kind word, and does not count."""
    chat, work = await _work(body, visit)
    outcome = await visit.run(chat, work, id=body.message_id)
    if isinstance(work, str):
        return Reply.of(outcome, chat.id)
    if isinstance(outcome, Answer) and outcome.output:
        return Result.model_validate(outcome.output)
    raise Problem(*((500, "failed") if isinstance(outcome, Failed) else (422, "refused")), outcome.text)


@router.post("/run-async", status_code=202)
async def run_async(body: Run, visit: Visit) -> TaskAccepted:
    """As `run`, but answers with a task as soon as the attempt is on disk."""
    return await visit.start(*await _work(body, visit), id=body.message_id)


@router.get("/review")
async def review(pupil: Who, visit: Visit) -> DueList:
    """The texts that are due today in the family's time zone, the longest overdue first."""
    return DueList(items=await service.Reader.of(visit.runtime).due(pupil, visit.runtime.clock.now()))


@router.delete("/review/{content_id}", status_code=204)
async def stop_reviewing(content_id: Name, pupil: Who, visit: Visit) -> None:
    """End a text's plan. The next pass begins a new one."""
    await visit.runtime.database.write(lambda db: progress.stop(db, [pupil.id], content_id), scope=pupil.id)


@router.get("/report/{period}")
async def report(
    period: Period, pupil: Who, visit: Visit, date: _ReportDay = None, language: Language = "zh"
) -> Report:
    """For the day, or the week from Monday, that holds `date`. By default that is today."""
    runtime = visit.runtime
    made = await service.Reader.of(runtime).report(pupil, period, date, runtime.clock.now())
    plain = [mistake for mistake in made.stubborn if not mistake.tip_by_model]
    if period == "weekly" and plain and "weekly_tips" in runtime.agents[NAME].commands:
        # At most once for a pupil and a day, because the ids repeat. The next reading has the tips.
        chat = runtime.chat(
            digest(["tips", pupil.id, str(pupil.day(runtime.clock.now()))])[:24], user=pupil.id, agent=NAME
        )
        with suppress(KaopuError):
            await visit.submit(chat, Call("weekly_tips", mistakes=plain, language=language), id="tips")
    return made


def speech_router(recogniser: Recogniser | None) -> APIRouter:
    speech = APIRouter()

    @speech.get("/speech")
    async def has_speech() -> Speech:
        """Whether recordings can be transcribed."""
        return Speech(available=recogniser is not None)

    @speech.post("/speech")
    async def transcribe(request: Request, pupil: Who, visit: Visit, language: Language = "zh") -> Heard:
        """The body is a recording of up to 10 minutes, which is not kept. Hand the reply's fields to `run`."""
        visit.owner = None
        if not recogniser:
            raise Problem(409, "no_recogniser", phrase("no_recogniser", language))
        if not (audio := await request.body()):
            return Heard()
        try:
            async with visit.reading():
                return await recogniser.transcribe(audio, language)
        except Fault as fault:
            log.error("%s", fault.message)
            raise Problem(
                503, "recogniser_down", phrase("recogniser_down", language), retry_after=5
            ) from None

    return speech

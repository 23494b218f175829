"""Choosing, studying and adding texts."""

from __future__ import annotations

import asyncio
import datetime as dt
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from kaopu import Language
from kaopu.apps.recite.grading import check
from kaopu.apps.recite.grading.dictation import words_of
from kaopu.apps.recite.grading.tokens import tokenize
from kaopu.apps.recite.library.importing import pasted, read_upload
from kaopu.apps.recite.library.texts import Text
from kaopu.apps.recite.records import progress, shelf
from kaopu.apps.recite.web.access import Who
from kaopu.server import Body, Problem, Visit
from kaopu.server.shapes import Name

router = APIRouter(prefix="/texts")

_Short = Annotated[str, Field(max_length=200)]


class Listed(BaseModel):
    id: str
    title: str
    author: str
    dynasty: str
    opening: str
    kind: Literal["text", "words"]
    titles: tuple[str, ...]
    next_review: dt.date | None = Field(default=None, description="Once it has been passed.")


class Shelf(BaseModel):
    today: dt.date
    items: list[Listed]
    skipped: list[str] = []


class Study(Listed):
    body: str
    meaning: str
    language: Language
    pinyin: list[str] = Field(description="For each character of `body`.")
    lines: list[tuple[int, int]] = Field(description="Each 句, or each word of a list, as a slice of `body`.")
    due: bool


class NewText(Body):
    body: str
    title: _Short = ""
    author: _Short = ""
    kind: Literal["text", "words"] = "text"
    variants: list[tuple[_Short, _Short]] = Field(
        default=[], max_length=50, description="Pairs of usual and other wording."
    )


def _listed(text: Text, next_review: dt.date | None = None) -> Listed:
    shown = {name: getattr(text, name) for name in ("id", "author", "dynasty", "opening", "kind", "titles")}
    return Listed(**shown, title=text.label, next_review=next_review)


@router.get("")
async def texts(pupil: Who, visit: Visit) -> Shelf:
    """The family's own texts, the newest first, and then the curriculum."""
    found, plans = await visit.runtime.database.read(
        lambda db: (shelf.shelf(db, pupil), progress.due(db, pupil.id, dt.date.max))
    )
    planned = {plan.content_id: plan.next_review for plan in plans}
    return Shelf(
        today=pupil.day(visit.runtime.clock.now()),
        items=[_listed(text, planned.get(text.id)) for text in found],
    )


@router.get("/{content_id}")
async def text(content_id: Name, pupil: Who, visit: Visit, language: Language = "en") -> Study:
    """A text with its pinyin. `middle-48:3-10` is a passage: the third to the tenth 句."""
    database = visit.runtime.database
    found = await database.read(lambda db: shelf.find(db, pupil, content_id, language))
    plan = await database.read(lambda db: progress.plan(db, pupil.id, found.id))
    due = bool(plan and plan.next_review <= pupil.day(visit.runtime.clock.now()))
    return await asyncio.to_thread(_study, found, plan.next_review if plan else None, due)


def _study(text: Text, next_review: dt.date | None, due: bool) -> Study:
    from kaopu.apps.recite.library.pinyin import readings  # slow to import

    tokens = tokenize(text.body)
    lines = [(tokens.spans[line.start][0], tokens.spans[line[-1]][1]) for line in tokens.lines]
    return Study(
        **vars(_listed(text, next_review)),
        body=text.body,
        meaning=text.meaning,
        language="zh" if tokens.chinese else "en",
        pinyin=readings(text.body, text.id.partition(":")[0]),
        lines=words_of(text.body) if text.kind == "words" else lines,
        due=due,
    )


@router.post("", status_code=201)
async def add_text(body: NewText, visit: Visit, language: Language = "en") -> Listed:
    """Add a text or a word list for the user and their children. Adding it again changes nothing."""
    user, now = visit.user(body.user_id), visit.runtime.clock.now()
    check(body.body, "", language)
    given = Text(body.body, body.title, body.author, kind=body.kind, variants=tuple(body.variants))
    added = await asyncio.to_thread(pasted, given)
    check(added.body, "", language)
    added = shelf.identified(added)
    await visit.runtime.database.write(lambda db: shelf.add(db, user, [added], now, language), scope=user)
    return _listed(added)


@router.post("/import", status_code=201)
async def import_texts(
    request: Request,
    pupil: Who,
    visit: Visit,
    filename: Annotated[str, Query(max_length=300)] = "",
    language: Language = "en",
) -> Shelf:
    """The body is a file: CSV, XLSX, text, Word, PDF or chinese-poetry's JSON. All of it is added, or none."""
    data, now = await request.body(), visit.runtime.clock.now()
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Problem(415, "multipart", "Send the file itself as the body, as with curl --data-binary.")
    async with visit.reading():
        imported = await read_upload(data, filename, language)
    added = await asyncio.to_thread(lambda: [shelf.identified(one) for one in imported.texts])
    await visit.runtime.database.write(
        lambda db: shelf.add(db, pupil.id, added, now, language), scope=pupil.id
    )
    return Shelf(today=pupil.day(now), items=[*map(_listed, added)], skipped=imported.skipped)


@router.delete("/{content_id}", status_code=204)
async def remove_text(content_id: Name, pupil: Who, visit: Visit) -> None:
    """Delete a text that the user added, and end its review plans."""
    await visit.runtime.database.write(lambda db: shelf.remove(db, pupil.id, content_id), scope=pupil.id)

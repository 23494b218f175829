"""The texts that a pupil can choose from: the curriculum, their family's and their own."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection, delete, func, select

from kaopu import InputError, Language, NotFound
from kaopu.apps.recite.grading.tokens import tokenize
from kaopu.apps.recite.library.passages import PASSAGE_ID, passage
from kaopu.apps.recite.library.texts import Text, called, curriculum, recognise
from kaopu.apps.recite.records import progress
from kaopu.apps.recite.records.people import Pupil, children
from kaopu.apps.recite.records.tables import texts, upsert
from kaopu.apps.recite.wording import phrase
from kaopu.core.values import digest

MOST_TEXTS = 5000  # for one user

_TEXT = TypeAdapter(Text)


def identified(text: Text) -> Text:
    """With an id made from what it says, so that adding it twice adds it once."""
    return replace(text, id=f"text-{digest([text.kind, text.title, tokenize(text.body).keys])[:16]}")


def given(reference: str, *, words: bool) -> Text:
    """A text that came with its attempt."""
    return (not words and recognise(reference)) or identified(
        Text(reference, kind="words" if words else "text")
    )


def add(db: Connection, owner: str, added: Iterable[Text], now: float, language: Language = "en") -> None:
    rows = {
        text.id: {"owner": owner, "id": text.id, "at": now, "data": _TEXT.dump_python(text, mode="json")}
        for text in added
    }
    upsert(db, texts, list(rows.values()), _keeping_its_place)
    if (db.scalar(select(func.count()).where(texts.c.owner == owner)) or 0) > MOST_TEXTS:
        raise InputError(phrase("shelf_full", language, most=f"{MOST_TEXTS:,}"))


def _keeping_its_place(new: Any) -> dict[str, Any]:
    return {"data": new.data}


def remove(db: Connection, owner: str, text_id: str) -> None:
    """Its review plans stop too. Past attempts stay in the reports."""
    if not db.execute(delete(texts).where(texts.c.owner == owner, texts.c.id == text_id)).rowcount:
        raise NotFound(phrase("no_such_text", "en", name=text_id))
    progress.stop(db, [owner, *(child.id for child in children(db, owner))], text_id, passages=True)


def shelf(db: Connection, pupil: Pupil) -> list[Text]:
    """The newest of their own first."""
    own = db.scalars(
        select(texts.c.data).where(texts.c.owner.in_([pupil.id, pupil.parent])).order_by(texts.c.at.desc())
    )
    return [*{data["id"]: _TEXT.validate_python(data) for data in own}.values(), *curriculum().values()]


def find(db: Connection, pupil: Pupil, name: str, language: Language = "en") -> Text:
    """By id or by title. "middle-48:3-10" is the third to the tenth 句 of a text."""
    if chosen := PASSAGE_ID.fullmatch(name):
        return passage(find(db, pupil, chosen[1], language), int(chosen[2]), int(chosen[3]), language)
    if name in curriculum():
        return curriculum()[name]
    if data := db.scalar(
        select(texts.c.data).where(texts.c.owner.in_([pupil.id, pupil.parent]), texts.c.id == name)
    ):
        return _TEXT.validate_python(data)
    found = called(name, shelf(db, pupil))
    if len(found) > 1:
        choices = ", ".join(f"{text.id} ({text.opening})" for text in found[:10])
        raise InputError(phrase("several_texts", language, name=name, choices=choices))
    if not found:
        raise NotFound(phrase("no_such_text", language, name=name))
    return found[0]

"""Uploading a document. The file is read and dropped: only what it asks to be paid is kept."""

from __future__ import annotations

import base64
import hashlib
import secrets
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Path, Request
from pydantic import BaseModel

from kaopu import Language, NotFound, documents
from kaopu.apps.teller.bank import Bank
from kaopu.apps.teller.bills import records
from kaopu.apps.teller.bills.bill import Bill, Standing, names_in, phrase
from kaopu.apps.teller.customer import Customer
from kaopu.server import Problem, Visit

if TYPE_CHECKING:
    from kaopu.documents import Extraction

LIMITS = documents.Limits(pages=200, scans=20)  # someone is waiting, and a scanned page takes seconds
MAX_BODY = LIMITS.size

_STATUSES = {"too_large": 413, "unknown": 415}
_FILE = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


class DocumentStanding(BaseModel):
    """`transfer` holds values for the form, and `doubts` the reasons to check each of the document's."""

    id: str
    transfer: dict[str, str]
    doubts: dict[str, list[str]]
    notes: list[str]
    payee_saved: bool
    can_save_payee: bool


class DocumentPage(BaseModel):
    """A `picture` as a data URL; or else `words`, each with its left, top, right and bottom."""

    number: int
    width: float
    height: float
    picture: str | None
    words: list[tuple[str, float, float, float, float]]


class DocumentRead(BaseModel):
    """`fields` are as `kaopu extract --json` gives them, with `reasons` in words. `names` maps a bill's to them."""

    kind: str
    fields: dict[str, dict[str, Any]]
    names: dict[str, str]
    pages: list[DocumentPage]
    standing: DocumentStanding


def router(bank: Bank) -> APIRouter:
    routes = APIRouter(prefix="/api/agents/teller/documents")

    async def stand(visit: Visit, user: str, id: str, language: Language) -> DocumentStanding:
        payees = (await Customer.at(bank, user)).payees
        if not (
            found := await visit.runtime.database.read(lambda db: records.standing(db, id, user, payees))
        ):
            raise NotFound(phrase("no_document", language))
        return _worded(found, language)

    @routes.post("", openapi_extra={"requestBody": _FILE})
    async def upload(
        visit: Visit, request: Request, user_id: str | None = None, language: Language = "en"
    ) -> DocumentRead:
        """Read the body as an invoice, contract or customs declaration. It starts no transfer."""
        user, data = visit.user(user_id), await request.body()
        visit.owner = None  # the reply holds the pages, so it is not stored for a repeat
        try:
            async with visit.reading(Problem(429, "documents_busy", phrase("busy", language), retry_after=5)):
                read, pictures = await documents.extract_upload(data, LIMITS)
        except documents.Unreadable as error:
            detail = phrase(f"unreadable_{error.cause}", language)
            raise Problem(_STATUSES.get(error.cause, 422), f"document_{error.cause}", detail) from None
        digest, pages = hashlib.sha256(data).hexdigest(), _pages(read, pictures)
        id, bill, now = secrets.token_hex(8), Bill.of(digest, read), visit.runtime.clock.now()
        await visit.runtime.database.write(lambda db: records.keep(db, id, user, bill, now), scope=user)
        standing, names = await stand(visit, user, id, language), names_in(read)
        fields = {
            name: field.to_json()
            | {"reasons": [documents.explain(doubt, language) for doubt in field.doubts]}
            for name, field in read.fields.items()
        }
        for name, own in names.items():
            reasons = standing.doubts.get(name, [])
            fields[own] |= {"reasons": reasons, "needs_review": bool(reasons)}
        return DocumentRead(kind=read.kind, fields=fields, names=names, pages=pages, standing=standing)

    @routes.get("/{id}")
    async def document(
        visit: Visit,
        id: Annotated[str, Path(pattern="^[0-9a-f]{16}$")],
        user_id: str | None = None,
        language: Language = "en",
    ) -> DocumentStanding:
        """How an uploaded document compares with the user's payees and payments now."""
        return await stand(visit, visit.user(user_id), id, language)

    return routes


def _worded(standing: Standing, language: Language) -> DocumentStanding:
    def reason(code: str) -> str:
        return (
            phrase(code, language) if code in ("differs", "by_account") else documents.explain(code, language)
        )

    return DocumentStanding(
        id=standing.id,
        transfer=standing.transfer(language),
        doubts={name: list(map(reason, codes)) for name, codes in standing.doubts().items()},
        notes=standing.notes(language, standing.payees.get(standing.payee or "")),
        payee_saved=bool(standing.payee),
        can_save_payee=bool(standing.new_payee()),
    )


def _pages(read: Extraction[Any], pictures: dict[int, bytes | None]) -> list[DocumentPage]:
    pages = []
    for sheet in read.sheets:
        jpeg = pictures[sheet.number]
        words = [] if jpeg else [(s.text, *s.corners[0], *s.corners[2]) for s in sheet.spans]
        picture = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" if jpeg else None
        pages.append(
            DocumentPage(
                number=sheet.number, width=sheet.width, height=sheet.height, picture=picture, words=words
            )
        )
    return pages

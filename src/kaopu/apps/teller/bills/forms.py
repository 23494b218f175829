"""A document's part in the teller's forms. A message names it by a last line, `Document: ID`."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from kaopu import Context, Refused
from kaopu.apps.teller.bank import Bank, Payee
from kaopu.apps.teller.bills import records
from kaopu.apps.teller.bills.bill import Standing, phrase
from kaopu.apps.teller.customer import Customer
from kaopu.apps.teller.guard import database
from kaopu.apps.teller.request import Transfer
from kaopu.forms import Draft, Form
from kaopu.tools import Bound, Call

_REFERENCE = re.compile(r"\n(?:Document|单据)[:：] ?([0-9a-f]{16})\Z")


def _split(text: str) -> tuple[str, str | None]:
    found = _REFERENCE.search(text, max(len(text) - 40, 0))
    return (text[: found.start()], found[1]) if found else (text, None)


def route(**forms: Form[Any]) -> Callable[[Context[Bank], str], Awaitable[Call | None]]:
    """Starts the effect whose plain form the message is, with no model in between."""

    async def route_document(ctx: Context[Bank], text: str) -> Call | None:
        typed, id = _split(text)
        for effect, form in forms.items() if id else ():
            if form.is_title(typed.partition("\n")[0]):
                reading = form.read_lines(typed)
                return Call(effect, **(reading.said if reading else {}))
        return None

    return route_document


async def resume(
    form: Form[Any], ctx: Context[Bank], arguments: Mapping[str, Any], customer: Customer | None
) -> tuple[Draft[Any], Standing | None]:
    """As `form.resume`, with the document's values wherever the user gave none."""
    typed, id = _split(ctx.text)
    if not id:
        return form.resume(ctx, arguments, customer), None
    payees = (customer or await Customer.load(ctx)).payees
    standing = await database(ctx).read(lambda db: records.standing(db, id, ctx.user, payees))
    if not standing:
        raise Refused("no_document", phrase("no_document", ctx.language))
    if standing.refusal:
        raise Refused(standing.refusal, standing.notes(ctx.language, None)[0])
    if ctx.checked:
        return form.resume(ctx, arguments, customer), standing
    draft = form.resume(replace(ctx, text=typed, answers=()), arguments, customer)
    values = standing.transfer(ctx.language) if form.model is Transfer else standing.new_payee()
    own = {name: entry for name, entry in draft.given.items() if entry.source == "said"}
    draft = draft.fill(values, "document")
    # A new currency would otherwise clear the card that the user chose.
    draft = replace(draft, given={**draft.given, **own})
    for answer in ctx.answers:
        draft = draft.hear(answer)
    return draft, standing


def bind(ctx: Context[Bank], standing: Standing | None, payee: Payee, wanted: Transfer) -> dict[str, Bound]:
    """The approval covers the notes, so a form that was shown before another paid this bill is shown again."""
    if not standing:
        return {}
    notes = standing.notes(ctx.language, payee, (wanted.amount, wanted.currency))
    return {"document": Bound({"id": standing.id, "notes": notes})}


def lines(ctx: Context[Bank]) -> list[str]:
    notes = ctx.bound.get("document", {}).get("notes", ())
    return [phrase("note", ctx.language, note=note) for note in notes]


def mark_sent(ctx: Context[Bank], db: Connection, key: str) -> None:
    """For the commit that submits a transfer."""
    if document := ctx.bound.get("document"):
        records.link(db, document["id"], ctx.user, key)

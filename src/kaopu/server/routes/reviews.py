"""The operators' queues: effects that are held for review, in doubt, or parked."""

from __future__ import annotations

from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from kaopu.core.errors import InputError, NotFound
from kaopu.core.outcomes import Outcome
from kaopu.server.problems import Problem
from kaopu.server.shapes import FormField, Name
from kaopu.server.visit import Visit, Visiting
from kaopu.store import effects

router = APIRouter(prefix="/api/reviews", tags=["reviews"])

Attention = Literal["review", "unsettled", "parked"]


class Case(BaseModel):
    id: str = Field(description="The effect's key.")
    attention: Attention | None = Field(description="Null once it needs nobody.")
    user_id: str
    chat_id: str
    effect: str
    resource: str
    label: str
    status: str
    note: str = Field(description="Why it was held, or the last that was heard of it.")
    updated_at: float

    @classmethod
    def of(cls, case: effects.Case) -> Case:
        names = {"id": case.key, "user_id": case.owner, "chat_id": case.chat, "effect": case.name}
        return cls.model_validate(vars(case) | names)


class Cases(BaseModel):
    items: list[Case]


class CaseDetail(Case):
    fields: dict[str, FormField]
    sends: int
    round: int = Field(description="It goes up whenever the effect is to be checked again, as after an edit.")
    trace_id: str = Field(description="Search the runs for it.")


class Decision(BaseModel):
    decision: Literal["allow", "approve", "deny", "reject", "happened", "not_happened"] = Field(
        description="allow or deny (approve or reject) one held for review; say of one in doubt whether it happened."
    )
    reason: str = Field(
        max_length=10_000, description="Recorded with the operator's name. The user never sees it."
    )
    result: Any = Field(None, description="With `happened`: what the effect would have returned.")
    round: int | None = Field(None, description="As it was read. If it has moved since, the answer is 409.")


class Decided(Case):
    kind: str | None = Field(description="Of the outcome that followed,")
    text: str | None = Field(description="and what the user is told.")


@router.get("")
async def cases(visit: Visit, attention: Attention | None = None) -> Cases:
    """The oldest first."""
    found = await visit.runtime.cases()
    return Cases(items=[Case.of(case) for case in found if attention in (None, case.attention)])


@router.get("/{id}")
async def case(id: Name, visit: Visit) -> CaseDetail:
    found = await _find(id, visit)
    _, _, effect = await visit.runtime.find_effect(id)
    fields = {
        name: FormField(**vars(field))
        for name, field in (effect.check.fields if effect.check else {}).items()
    }
    trace = effect.call.frame.turn.said.trace
    return CaseDetail(**dict(found), fields=fields, sends=effect.sends, round=effect.round, trace_id=trace)


@router.post("/{id}")
async def decide(id: Name, body: Decision, visit: Visit) -> Decided:
    """Decide an effect that is held, or settle one that is in doubt."""
    found = await case(id, visit)
    if body.round not in (None, found.round):
        raise Problem(409, "changed", "The effect has changed since it was read. Read it again.")
    runtime, operator, reason = visit.runtime, visit.caller.name, body.reason
    if not reason.strip():
        raise InputError("Give a reason. It is kept with the decision.")
    try:
        if body.decision in ("happened", "not_happened"):
            happened = body.decision == "happened"
            outcome = await runtime.settle(
                id, happened=happened, operator=operator, reason=reason, result=body.result
            )
        else:
            allow = body.decision in ("allow", "approve")
            outcome = await runtime.review(
                id, allow=allow, operator=operator, reason=reason, round=found.round
            )
    except InputError as error:
        raise Problem(409, "conflict", str(error)) from None
    return await _decided(id, outcome, visit)


@router.post("/{id}/lookup")
async def look_up(id: Name, visit: Visit) -> Decided:
    """Ask the receiver now what became of an effect in doubt."""
    in_doubt = (await _find(id, visit)).attention in ("unsettled", "parked")
    return await _decided(id, await visit.runtime.look_up(id) if in_doubt else None, visit)


async def _find(key: str, visit: Visiting) -> Case:
    if not (found := await visit.runtime.database.read(lambda db: effects.find(db, key))):
        raise NotFound(f"There is no effect {key!r}.")
    visit.owner = found.owner
    return Case.of(found)


async def _decided(key: str, outcome: Outcome | None, visit: Visiting) -> Decided:
    told = {"kind": outcome.kind, "text": outcome.text} if outcome else {"kind": None, "text": None}
    return Decided(**dict(await _find(key, visit)), **told)

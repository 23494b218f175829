"""The bodies and replies of the API that users and back ends call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from kaopu.core import outcomes
from kaopu.core.values import check_name

Name = Annotated[
    str, Field(min_length=1, max_length=255), AfterValidator(lambda name: check_name(name, "name"))
]
Kind = Literal["answer", "question", "confirm", "unsettled", "failed"]

# Any other code is a rule's own, and could tell a user which rule stopped them.
_PLAIN_CODES = frozenset({"rejected", "superseded", "cancelled", "expired"})


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str


class Body(BaseModel):
    """The base of request bodies. A misspelt field is an error, since ignoring it could start another chat."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    user_id: Name | None = Field(None, description="Required of a back end. A user may name only themselves.")

    @model_validator(mode="before")
    @classmethod
    def _few_enough(cls, given: Any) -> Any:
        """One error in place of one for each unknown field."""
        if isinstance(given, dict) and len(given) > len(cls.model_fields) + 100:
            raise ValueError(f"it has {len(given):,} fields, and most are unknown")
        return given


class Message(Body):
    text: str
    chat_id: Name | None = Field(None, description="Without it, a new chat starts.")
    message_id: Name | None = Field(None, description="The same id again in a chat gives the same run.")
    images: list[str] = Field(
        [], max_length=20, description="data:image/ URLs, or from a back end, https: ones."
    )


class FormAnswer(Body):
    fields: dict[str, Any] | None = Field(None, description="For amend: the new value of each changed field.")


class FormField(BaseModel):
    value: Any
    source: str = Field(
        description="said, earlier, instructed, looked_up, document, remembered, inferred, default or edited. "
        "The model worked an inferred value out itself, so make it stand out."
    )


class Form(BaseModel):
    id: str
    effect: str
    fields: dict[str, FormField]
    expires_at: float
    outstanding: list[str] = Field(description="The keys of earlier effects that are still in doubt.")
    parameters: dict[str, Any] = Field(description="The JSON Schema of the values that amend takes.")


class Effect(BaseModel):
    key: str
    name: str
    status: outcomes.Status
    arguments: dict[str, Any]
    result: Any
    code: str = Field(description="If it FAILED: rejected, superseded, cancelled, expired or refused.")


def _absent(value: object) -> bool:
    return value is None


class Reply(BaseModel):
    """An outcome. `options` comes with a question, `form` with a confirm, and `reason` with a failure."""

    kind: Kind
    text: str
    chat_id: str
    options: list[str] | None = Field(default=None, exclude_if=_absent)
    fields: dict[str, FormField] | None = Field(
        default=None,
        exclude_if=_absent,
        description="With a question: the form so far, if one is being filled in.",
    )
    form: Form | None = Field(default=None, exclude_if=_absent)
    reason: str | None = Field(default=None, exclude_if=_absent)
    output: Any = Field(default=None, exclude_if=_absent)
    effects: list[Effect] = []

    @classmethod
    def of(cls, outcome: outcomes.Outcome, chat: str, schema: Mapping[str, Any] | None = None) -> Reply:
        """All of an outcome that its user may see."""
        reply = cls(
            kind=outcome.kind, text=outcome.text, chat_id=chat, effects=[*map(_effect, outcome.effects)]
        )
        match outcome:
            case outcomes.Answer():
                reply.output = outcome.output
            case outcomes.Question():
                reply.options = list(outcome.options)
                reply.fields = {
                    name: FormField(**vars(field)) for name, field in outcome.fields.items()
                } or None
            case outcomes.Failed():
                reply.reason = outcome.reason
            case outcomes.Confirm():
                reply.form = Form(
                    id=outcome.id,
                    effect=outcome.effect,
                    fields={name: FormField(**vars(field)) for name, field in outcome.fields.items()},
                    expires_at=outcome.expires_at,
                    outstanding=list(outcome.outstanding),
                    parameters=dict(schema or {}),
                )
        return reply


def _effect(record: outcomes.EffectRecord) -> Effect:
    code = record.code if record.code in _PLAIN_CODES or not record.code else "refused"
    return Effect.model_validate(vars(record) | {"code": code})


class TaskAccepted(BaseModel):
    task_id: str
    chat_id: str


class Task(BaseModel):
    status: Literal["pending", "succeeded", "failed"]
    result: Reply | dict[str, Any] | None = Field(description="What run would have answered.")


class ChatSummary(BaseModel):
    chat_id: str
    agent: str
    title: str
    turns: int
    updated_at: float


class ChatList(BaseModel):
    items: list[ChatSummary]
    next: int | None = Field(description="Pass it as `before` for the next page.")


class Line(BaseModel):
    """One thing that was said or done. The agent's lines have a `reply`."""

    seq: int
    at: float
    kind: Literal["message", "approve", "reject", "amend", "cancel", "reply"]
    text: str = ""
    form_id: str | None = Field(default=None, exclude_if=_absent)
    reply: Reply | None = Field(default=None, exclude_if=_absent)


class Transcript(BaseModel):
    chat_id: str
    agent: str
    lines: list[Line]
    next: int | None = Field(description="Pass it as `before` for earlier lines.")
    waiting: list[Reply] = Field(description="The forms and questions that can still be answered.")
    running: str | None = Field(description="The `input` to stream, if a run is under way.")


class Cancelled(BaseModel):
    reply: Reply | None = Field(description="Null if there was nothing to stop.")


class AgentSummary(BaseModel):
    name: str
    description: str
    has_model: bool
    page: str | None = Field(description="The app's own page, relative to the server's root.")
    console: str | None = Field(None, description="The module that adds the app's views to the console.")


class Me(BaseModel):
    kind: Literal["backend", "user", "operator"]
    name: str
    agents: list[AgentSummary]


class TokenRequest(Body):
    seconds: int = Field(12 * 3600, ge=1, le=30 * 86_400)


class Revocation(Body):
    token: str | None = Field(
        None, max_length=8000, description="Without it, all of the holder's are revoked."
    )


class OperatorRevocation(Revocation):
    operator: Name | None = Field(None, description="In place of `user_id`: the name on an operator's links.")


class Token(BaseModel):
    token: str
    expires_at: float
    link: str = Field(description="Opening it signs a browser in. It is relative to the server's root.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"

"""A pydantic model as a form: alone, or as the parameters, the check and the route of an effect."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import cached_property
from types import NoneType, UnionType
from typing import Any, Generic, Literal, Union, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from kaopu.core.errors import ConfigError, InputError, Refused
from kaopu.core.outcomes import Field, Question
from kaopu.core.phrases import Language, language_of
from kaopu.forms.draft import Draft, M
from kaopu.forms.grammar import Grammar
from kaopu.forms.kinds import Choice, Currency, Day, Doubt, Kind, Number, YesNo
from kaopu.forms.reading import Reader, Reading
from kaopu.forms.routing import Route, route_forms
from kaopu.forms.slots import Option, Slot, word
from kaopu.forms.words import MAX_LENGTH, any_of, pattern, phrase, plain
from kaopu.tools import Bound, Context
from kaopu.tools.identifiers import KEYWORD

MAX_WORDS = 2000  # characters of one value


class Form(Generic[M]):
    """Fills `model` by conversation. Its fields are asked for in order; give them a `Slot` to say how.

    A field with `exclude=True` is asked for like any other, but is kept off the form.

    Args:
        intent: A pattern for the words that ask for this form. In it, `<name>` stands for a slot's value.
        terse: A pattern, of the same sort, for values that ask for it with no verb, if none is open.
        unless: A pattern, of the same sort, that makes a sentence no request.
        words: Patterns for the other words that a request may have. A sentence with any more is not read.
        load: Takes `ctx`, and gives the `data` that the slots' functions get. By default that is `ctx.deps`.
    """

    def __init__(
        self,
        model: type[M],
        *,
        intent: str = "",
        terse: str = "",
        unless: str = "",
        words: Sequence[str] = (),
        load: Callable[[Context[Any]], Any] = lambda ctx: ctx.deps,
    ) -> None:
        self.model, self._load, self._info = model, load, model.model_fields
        self.slots: dict[str, Slot] = {}
        for name, info in self._info.items():
            slot = next((entry for entry in info.metadata if isinstance(entry, Slot)), Slot())
            if late := set(slot.depends_on) - self.slots.keys():
                raise ConfigError(f"{name} depends on {min(late)!r}, which must be declared before it.")
            if slot.currency and slot.currency not in self._info:
                raise ConfigError(f"{name} puts its currency in {slot.currency!r}, which is not a field.")
            self.slots[name] = replace(slot, label=slot.label or info.title or name.replace("_", " "))
        self.shown = tuple(name for name, info in self._info.items() if not info.exclude)
        labels = {name: _spellings(slot) for name, slot in self.slots.items()}
        needed = frozenset(
            name
            for name, slot in self.slots.items()
            if not (self.is_optional(name) or slot.default or slot.infer or slot.when)
        )
        self.grammar = Grammar(self.slots, labels, needed, intent, terse, unless, words)

    def start(self, text: str = "", *, data: Any = None, language: Language | None = None) -> Draft[M]:
        """A new draft, with whatever `text` says of it."""
        draft = Draft(self, data, language or language_of(text))
        reading = self.read(draft, text)
        return draft.take(reading) if reading else draft

    # With the runtime

    def route(self, effect: str) -> Route:
        """An agent's route for the effect that has this form. For several forms, use `route_forms`."""
        return route_forms(**{effect: self})

    async def check(self, ctx: Context[Any], **arguments: Any) -> Question | dict[str, Any]:
        """An effect's `check`: asks until the form is full. Cancelling or handing off raises `Refused`."""
        return self.settle(self.resume(ctx, arguments, await self.data(ctx)))

    async def data(self, ctx: Context[Any]) -> Any:
        loaded = self._load(ctx)
        return await loaded if inspect.isawaitable(loaded) else loaded

    def resume(self, ctx: Context[Any], arguments: Mapping[str, Any], data: Any) -> Draft[M]:
        """The draft as the journal has it: the call's arguments, the user's edits, and then their answers."""
        draft = Draft(self, data, ctx.language)
        arguments = {name: value for name, value in arguments.items() if name in self.shown}
        if ctx.checked:
            kept = {n: Field(self.words_for(v), ctx.sources.get(n, "said")) for n, v in ctx.bound.items()}
            for name, value in ctx.checked.arguments.items():
                kept[name] = Field(self.words_for(value), ctx.sources.get(name, "default"))
            edits = {
                name: self.words_for(value)
                for name, value in arguments.items()
                if kept[name].source == "edited" and self.words_for(value) != kept[name].value
            }
            draft = replace(draft, given={name: kept[name] for name in self.slots if name in kept})
            draft = draft.fill(edits) if edits else draft
        else:
            draft = self._proposed(draft, ctx, arguments)
        for answer in ctx.answers[ctx.checked.answers if ctx.checked else 0 :]:
            draft = draft.hear(answer)
        return draft

    def settle(self, draft: Draft[M]) -> Question | dict[str, Any]:
        """What a check returns for this draft."""
        if draft.ended:
            raise Refused(draft.ended, phrase(draft.ended, draft.language))
        return draft.question or {
            name: entry if name in self.shown else Bound(entry.value) for name, entry in draft.fields.items()
        }

    @cached_property
    def schema(self) -> Mapping[str, Any]:
        """For `@effect(parameters=form)`. Nothing is required, and a value may be the user's own words."""
        properties = {}
        for name in self.shown:
            info, kind = self._info[name], self._type(name)
            about = {"description": info.description} if info.description else {}
            closed = {"enum": list(map(self.words_for, _members(kind)))} if _members(kind) else {}
            properties[name] = {"type": "string", **about, **closed}
        # The form itself drops a value that nobody gave, and asks for it.
        return {"type": "object", "properties": properties, "additionalProperties": False, KEYWORD: False}

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Values as the model types them. Words that it would refuse are left for the check to read."""
        if unknown := arguments.keys() - set(self.shown):
            raise InputError(f"unknown arguments: {', '.join(sorted(unknown))}")
        values = {name: arguments.get(name) for name in self.shown}
        for name, value in values.items():
            if isinstance(value, list | dict) or len(str(value)) > MAX_WORDS:
                raise InputError(f"{name}: give text of at most {MAX_WORDS} characters, or a number")
            typed = self.accept(name, value)
            if not isinstance(typed, Doubt) and self.words_for(typed) == self.words_for(value):
                values[name] = typed
        return values

    def read(self, draft: Draft[M], text: str) -> Reading | None:
        """What a message says, if it answers no question."""
        return self.read_lines(text) or Reader(self.grammar, draft.kinds).read(text)

    def is_title(self, line: str) -> bool:
        """Whether a line asks for the form, and says no more."""
        reading = Reader(self.grammar, {}).read(line)
        return bool(reading and reading.intent and not reading.corrects)

    def _proposed(self, draft: Draft[M], ctx: Context[Any], arguments: Mapping[str, Any]) -> Draft[M]:
        """A model's value must be in the user's words or records. Otherwise it is dropped, and asked for."""
        text = ctx.text[: 20 * MAX_LENGTH]
        proposed = {n: self.words_for(v) for n, v in arguments.items() if v is not None}
        reading = self.read(draft, text)
        if reading and proposed.keys() == reading.said.keys():
            return draft.take(reading)
        found = self.grammar.find(text, draft.kinds)
        for name in (name for name in self.slots if name in proposed and name in draft.kinds):
            kind, slot, source = draft.kinds[name], self.slots[name], ctx.sources.get(name)
            # A form has its own records to look in, so a value from anywhere else is the model's.
            source = source if source in ("said", "edited", "default") else "inferred"
            value = self.accept(name, kind.read(proposed[name]))
            said = [token.words for token in found if token.slot == name]
            if same := [mention for mention in said if self.accept(name, kind.read(mention)) == value]:
                draft = draft.fill({name: same[0]}, "said")  # their words may have a currency too
            elif said and isinstance(kind, Choice | Number) and not slot.cue and source != "edited":
                if isinstance(kind.read(said[0]), Doubt) and len(said) == 1:
                    draft = draft.fill({name: said[0]}, "said")
            elif source != "inferred" or (
                slot.recorded(draft.data, draft.values, value)
                if slot.recorded
                else not isinstance(kind, Number)
            ):
                draft = draft.fill({name: proposed[name]}, source)
        return draft

    # For the draft

    def kind(self, name: str) -> Kind:
        """For a slot whose options, if it has any, are fixed."""
        slot, kind = self.slots[name], self._type(name)
        if isinstance(slot.options, Sequence):
            return Choice(slot.options)
        if members := _members(kind):
            return Choice([Option(self.words_for(member)) for member in members])
        if any(other.currency == name for other in self.slots.values()):
            return Currency()
        if kind in (Decimal, int, float):
            return Number(money=kind is Decimal)
        return YesNo() if kind is bool else Day() if kind is date else Kind()

    def accept(self, name: str, value: Any) -> Any:
        """The value as the model's field takes it, or a `Doubt`."""
        try:
            return value if isinstance(value, Doubt) else self._adapters[name].validate_python(value)
        except ValidationError:
            return Doubt("invalid")

    def is_optional(self, name: str) -> bool:
        return not self._info[name].is_required()

    def default(self, name: str) -> Any:
        return self._info[name].get_default(call_default_factory=True)

    def dependents(self, names: set[str]) -> set[str]:
        found: set[str] = set()
        for name, slot in self.slots.items():
            if (names | found) & set(slot.depends_on):
                found.add(name)
        return found

    def slot_called(self, label: str) -> str | None:
        spelt = plain(label).strip().removeprefix("the ")
        return next((n for n in self.shown if pattern(self.grammar.labels[n]).fullmatch(spelt)), None)

    def read_lines(self, text: str) -> Reading | None:
        """The plain form: two or more lines of `label: value`, perhaps under a line that asks for the form."""
        lines = [line for line in text[: MAX_WORDS * len(self.slots)].splitlines() if line.strip()]
        rows = [re.split("[:：]", line, maxsplit=1) for line in lines]
        titled = len(rows) > 1 and len(rows[0]) == 1 and self.is_title(lines[0])
        said = {self.slot_called(row[0]) if len(row) == 2 else None: row[-1].strip() for row in rows[titled:]}
        if len(rows) < 2 or None in said or len(said) < len(rows) - titled:
            return None
        return Reading({name: value[:MAX_WORDS] for name, value in said.items() if name}, intent=titled)

    @staticmethod
    def words_for(value: Any) -> str:
        return "" if value is None else str(value.value if isinstance(value, Enum) else value)

    @cached_property
    def _adapters(self) -> dict[str, TypeAdapter[Any]]:
        return {name: TypeAdapter(info.rebuild_annotation()) for name, info in self._info.items()}

    def _type(self, name: str) -> Any:
        kind = self._info[name].annotation
        if get_origin(kind) in (Union, UnionType):
            return next(member for member in get_args(kind) if member is not NoneType)
        return kind


def _members(kind: Any) -> list[Any]:
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return list(kind) if isinstance(kind, type) and issubclass(kind, Enum) else []


def _spellings(slot: Slot) -> str:
    names = {word(slot.label, "en"), word(slot.label, "zh"), *slot.names}
    return any_of(re.escape(plain(name)) for name in sorted(names, key=lambda name: (-len(name), name)))

"""A form that is being filled in: what it lacks, and what each message adds. It is a value, and does no I/O."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ValidationError

from kaopu.core.outcomes import Field, Question
from kaopu.core.phrases import Language
from kaopu.forms.grammar import outline
from kaopu.forms.kinds import MOST_OPTIONS, Choice, Doubt, Kind, Number, currency_said, label
from kaopu.forms.reading import Reader, Reading
from kaopu.forms.slots import Option, word
from kaopu.forms.words import MAX_LENGTH, bare, has, move_of, operation_of, phrase, plain

if TYPE_CHECKING:
    from kaopu.forms.form import Form

M = TypeVar("M", bound=BaseModel)

MOST_MISSES = 3
_AGAIN = "\0"  # in place of words: ask, though there is a default


@dataclass
class _Resolved:
    fields: dict[str, Field] = field(default_factory=dict)
    lacking: dict[str, Doubt | None] = field(default_factory=dict)
    kinds: dict[str, Kind] = field(default_factory=dict)


@dataclass(frozen=True)
class Draft(Generic[M]):
    """Get one from `Form.start`. `hear` and `fill` give the next draft, and leave this one as it was."""

    form: Form[M]
    data: Any = None
    language: Language = "en"
    given: Mapping[str, Field] = field(default_factory=dict)  # words, not yet read; "" is "leave it out"
    ended: Literal["", "cancelled", "handed_off"] = ""
    disputed: bool = False  # the user objects, and has not yet said to what
    misses: int = 0  # messages in a row that were not understood
    note: str = ""  # goes before the next question
    # Shared by a draft and all that come of it, so that options are indexed once and words are read once.
    _known: dict[object, Kind] = field(default_factory=dict, repr=False, compare=False)

    @property
    def status(self) -> Literal["asking", "ready", "cancelled", "handed_off"]:
        return self.ended or ("asking" if self.disputed or self.asking or self._objection else "ready")

    @property
    def fields(self) -> dict[str, Field]:
        """Each value so far, with its source. A slot that is still lacking is not here."""
        return self._resolved.fields

    @property
    def values(self) -> dict[str, Any]:
        return {name: entry.value for name, entry in self.fields.items()}

    @property
    def kinds(self) -> dict[str, Kind]:
        return self._resolved.kinds

    @property
    def value(self) -> M:
        """The filled model. Raises pydantic's `ValidationError` unless the draft is ready."""
        return self.form.model.model_validate(self.values, by_name=True)

    @property
    def asking(self) -> str:
        """The slot that the question is about, if it is about one."""
        return "" if self.disputed else next(iter(self._resolved.lacking), "")

    @property
    def question(self) -> Question | None:
        """What to ask next, one thing at a time. Its `fields` are the plain form, None where unfilled."""
        if self.status != "asking":
            return None
        if self.asking:
            text, options = self._ask(self.asking), [label(o, self.language) for o in self._listed]
        else:
            text = self._say("what_to_change", problem=self._objection)
            options = [self._label(name) for name in self.form.shown]
        fields = {name: self.fields.get(name, Field(None, "")) for name in self.form.shown}
        return Question("\n".join(filter(None, [self.note, text.strip()])), options, fields=fields)

    @property
    def summary(self) -> str:
        """The plain form as lines of `label: value`. The same lines, sent back, fill it in."""
        return "\n".join(f"{self._label(name)}: {self.show(name)}".strip() for name in self.form.shown)

    def show(self, name: str) -> str:
        """A slot's value as the user reads it."""
        value = self.values.get(name)
        return "" if value is None else self.kinds[name].show(value, self.language)

    def fill(self, values: Mapping[str, Any], source: str = "edited") -> Self:
        """Set values from outside the conversation, such as a document's. None clears a slot.

        A document or an inference never replaces what the user said or edited.
        """
        if unknown := values.keys() - self.form.slots.keys():
            raise ValueError(f"{self.form.model.__name__} has no field {min(unknown)!r}.")
        if source in ("document", "inferred"):
            own = {name for name, entry in self.given.items() if entry.source in ("said", "edited")}
            values = {name: value for name, value in values.items() if name not in own}
        given = {name: entry for name, entry in self.given.items() if not self._is_derived(name)}
        for name, value in values.items():
            given.pop(name, None)
            if value is not None:
                given[name] = Field(self.form.words_for(value), source)
        for name in values.keys() & given.keys():
            currency = self.form.slots[name].currency
            if currency and (unit := currency_said(given[name].value)):
                given[currency] = Field(unit, source)
        changed = replace(self, given=given, disputed=False, misses=0, note="")
        if not given.keys() - values.keys():
            return changed  # nothing older is left to clear
        moved = {name for name, old in self.values.items() if old not in (None, changed.values.get(name))}
        if cleared := (self.form.dependents(moved) - values.keys()) & given.keys():
            return replace(changed, given={name: given[name] for name in given if name not in cleared})
        return changed

    def _is_derived(self, name: str) -> bool:
        """Such a value is worked out afresh after any change, since it may rest on what changed."""
        slot, source = self.form.slots[name], self.given[name].source
        return (source == "default" and not slot.offer) or (source == "inferred" and bool(slot.infer))

    def hear(self, text: str) -> Self:
        """The draft after a message: an answer, more values, a correction or a move such as "why?"."""
        if self.ended:
            return self
        asked, kind = self.asking, self.kinds.get(self.asking)
        if kind and (picked := kind.pick(text, self._listed)) is not None:
            return self.fill({asked: picked}, "said")
        if lines := self.form.read_lines(text):
            return self.fill(lines.said, "edited")
        if not asked and (named := self._slot_chosen(text)):
            return self._reopen(frozenset([named]))
        if worked_out := self._sum(text):
            return self.fill(worked_out, "said")
        reading = self._reader.read(text)
        if reading and self._adds_to_a_value(reading, text):
            return self._unread(text)
        if reading and reading.said and not self._may_be_a_choice(text):
            return self.take(replace(reading, said=reading.said | self._the_other(reading, text)))
        if move := move_of(text):
            return self._move(move)
        if reading and reading.wrong:
            return self._reopen(reading.wrong)
        if type(kind) is Kind and not (reading and reading.corrects):
            return self.fill({asked: text.strip()}, "said")
        if reading and reading.corrects:
            return self._reopen(doubted) if (doubted := self._doubted(text)) else self._move("no")
        if reading and reading.intent and asked and not self._doubted(text):
            return self._move("repeat")
        return self._missed() if self._may_be_a_choice(text) else self._unread(text)

    def take(self, reading: Reading) -> Self:
        """The draft with what a message was read to say."""
        draft = self.fill(dict.fromkeys(reading.wrong, _AGAIN) | reading.said, "said")
        marked = {name: Field(reading.said[name], "inferred") for name in reading.inferred}
        return replace(draft, given={**draft.given, **marked}) if marked else draft

    def has_sum(self, text: str) -> bool:
        """Whether a message works on a number, as "50 more" does."""
        return self._operation(text) is not None

    @property
    def _reader(self) -> Reader:
        return Reader(self.form.grammar, self.kinds, self.asking, self._listed)

    def _operation(self, text: str) -> tuple[str, str, str] | None:
        """The form's one numeric slot, what to do to it, and by how much."""
        numeric = {name: kind for name, kind in self.kinds.items() if isinstance(kind, Number)}
        if len(numeric) != 1 or not has("sum", text):
            return None
        numbers = self.form.grammar.find(text := bare(text), numeric)
        operation = operation_of(outline(text, [number._replace(slot="n") for number in numbers]))
        return (next(iter(numeric)), operation, numbers[0].words if numbers else "2") if operation else None

    def _sum(self, text: str) -> dict[str, Decimal]:
        name, operation, words = self._operation(text) or ("", "", "")
        if self.values.get(name) is None or isinstance(by := self._read(name, words), Doubt):
            return {}
        if currency_said(words) not in (None, self.values.get(self.form.slots[name].currency)):
            return {}
        return {name: getattr(operator, operation)(Decimal(str(self.values[name])), by)}

    def _the_other(self, reading: Reading, text: str) -> dict[str, str]:
        """另一个李四: of the two that a name fits, the one that is not on the form."""
        found = {}
        for name in (
            reading.said.keys() & self.values.keys() & self.kinds.keys() if has("other", text) else ()
        ):
            doubt = self._read(name, reading.said[name])
            pair = [option.value for option in doubt.options] if isinstance(doubt, Doubt) else []
            if len(pair) == 2 and self.values[name] in pair:
                found[name] = str(pair[1 - pair.index(self.values[name])])
        return found

    def _doubted(self, text: str) -> frozenset[str]:
        """The user's own values that a message speaks of, unless it only says them again."""
        against = any(has(kind, text) for kind in ("objects", "not", "instead"))
        named = {
            value.slot
            for value in self._reader.values(text[:MAX_LENGTH], strangers=True)
            if against or self._read(value.slot, value.words) != self.values.get(value.slot)
        }
        if against or not self.asking:
            named |= self.form.grammar.about(plain(text[:MAX_LENGTH]))
        return frozenset(named & self.form.grammar.needed & self.values.keys())

    def _unread(self, text: str) -> Self:
        """What a message that was not followed may have changed is asked for again, never kept."""
        doubted = self._doubted(text)
        missed = self._missed("again" if doubted or self.asking else "on_hold")
        if missed.ended or not doubted:
            return missed
        return replace(self._reopen(doubted), misses=missed.misses, note=missed.note)

    def _slot_chosen(self, text: str) -> str | None:
        """The answer to "what would you like to change?", by name or by place."""
        listed = [Option(name) for name in self.form.shown] if self.question else []
        return self.form.slot_called(bare(text)) or Choice(listed).pick(text, listed)

    def _adds_to_a_value(self, reading: Reading, text: str) -> bool:
        """After 200 to Alice, "another 50" and "Mom too" keep what was said, so they must not replace it."""
        own = {name for name, entry in self.fields.items() if entry.source != "default"}
        return bool(own & reading.said.keys()) and not reading.corrects and has("adds", text)

    def _may_be_a_choice(self, text: str) -> bool:
        """A bare number that fits no option is a mistyped choice, not a new value for another slot."""
        digits = bare(text)
        return bool(self._listed and digits.isdigit() and isinstance(self._read(self.asking, digits), Doubt))

    def _reopen(self, names: frozenset[str]) -> Self:
        """Ask for these again, even those with a default."""
        return self.fill(dict.fromkeys(names, _AGAIN), "said")

    def _move(self, move: str) -> Self:
        calm, slot = replace(self, note=""), self.form.slots.get(self.asking)
        match move:
            case "cancel":
                return replace(calm, ended="cancelled")
            case "person":
                return replace(calm, ended="handed_off")
            case "plain":
                return replace(calm, note=self._say("plain", form=self.summary))
            case "why" if slot:
                return replace(calm, note=word(slot.why, self.language) or self._say("why"))
            case "skip" if slot and (slot.offer or self._unsaid(self.asking, self.values)):
                return self.fill({self.asking: "" if slot.offer else None}, "default")
            case "skip" if slot:
                return self._missed("required")
            case "yes" | "skip" if not slot:
                return replace(calm, disputed=False)
            case "no" if not slot:
                return replace(calm, disputed=True)
            case "yes" | "no":
                return self._missed()
        return calm

    def _missed(self, note: str = "again") -> Self:
        if self.misses + 1 == MOST_MISSES:
            return replace(self, ended="handed_off")
        # Something was said against a finished form, so it must not come back as if nothing had been.
        return replace(self, misses=self.misses + 1, note=self._say(note), disputed=not self.asking)

    @cached_property
    def _resolved(self) -> _Resolved:
        state = _Resolved()
        for name, slot in self.form.slots.items():
            before = {name: entry.value for name, entry in state.fields.items()}
            if slot.when and not slot.when(self.data, before):
                state.fields[name] = Field(None, "default")
                if not callable(slot.options):  # one message may make it apply, and fill it
                    state.kinds[name] = self._kind(name, before)
                continue
            kind = state.kinds[name] = self._kind(name, before)
            entry = self.given.get(name) or self._unsaid(name, before)
            if entry and entry.value == "" and self.form.is_optional(name):
                state.fields[name] = Field(self.form.default(name), entry.source)
            elif not entry or entry.value in ("", _AGAIN):
                state.lacking[name] = None
            elif isinstance(value := self.form.accept(name, kind.read(entry.value)), Doubt):
                state.lacking[name] = value
            elif slot.fits and not slot.fits(self.data, before, value):
                state.lacking[name] = Doubt("invalid")
            else:
                hinted = isinstance(kind, Choice) and kind.is_hint(entry.value)
                state.fields[name] = Field(value, "inferred" if hinted else entry.source)
        return state

    def _kind(self, name: str, before: Mapping[str, Any]) -> Kind:
        if name in self._known:
            return self._known[name]
        options = self.form.slots[name].options
        if not callable(options):
            return self._known.setdefault(name, self.form.kind(name))
        offered, last = options(self.data, before), self._known.get((name, "last"))
        if not (isinstance(last, Choice) and last.options == offered):
            last = self._known[name, "last"] = Choice(offered)
        return last

    def _unsaid(self, name: str, before: Mapping[str, Any]) -> Field | None:
        slot, known = self.form.slots[name], dict(before)
        for later in self.given.keys() - before.keys() - {name} if slot.infer or slot.default else ():
            value = self.form.accept(later, self._kind(later, before).read(self.given[later].value))
            known |= {} if isinstance(value, Doubt) else {later: value}
        for function, source in ((slot.infer, "inferred"), (slot.default, "default")):
            if function and (value := function(self.data, known)) is not None:
                return Field(self.form.words_for(value), source)
        wanted = slot.offer or (
            slot.when and self.form.default(name) is None
        )  # None is for when it does not apply
        return Field("", "default") if self.form.is_optional(name) and not wanted else None

    def _read(self, name: str, words: str) -> Any:
        return self.kinds[name].read(words)

    @cached_property
    def _objection(self) -> str:
        """What the model's own validators have against the finished form."""
        if not self._resolved.lacking:
            try:
                self.form.model.model_validate(self.values, by_name=True)
            except ValidationError as error:
                return error.errors()[0]["msg"].removeprefix("Value error, ")
        return ""

    @property
    def _listed(self) -> tuple[Option, ...]:
        kind, doubt = self.kinds.get(self.asking), self._resolved.lacking.get(self.asking)
        options = (doubt and doubt.options) or (kind.options if isinstance(kind, Choice) else ())
        return tuple(options[:MOST_OPTIONS])

    def _ask(self, name: str) -> str:
        slot, doubt = self.form.slots[name], self._resolved.lacking[name]
        question = word(slot.ask, self.language) or self._say("ask")
        if not doubt:
            return question
        if doubt.reason == "invalid" and slot.invalid:
            problem = word(slot.invalid, self.language)
        else:
            said = self.given[name].value[:40] if name in self.given else ""
            problem = self._say(doubt.reason, words=said, count=len(doubt.options))
        return problem if doubt.reason == "several" else self._say("both", first=problem, second=question)

    def _label(self, name: str) -> str:
        return word(self.form.slots[name].label, self.language)

    def _say(self, name: str, **values: object) -> str:
        return phrase(
            name, self.language, label=self._label(self.asking).lower() if self.asking else "", **values
        )

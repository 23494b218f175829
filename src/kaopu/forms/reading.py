"""What one message says about a form.

A clause that gives a value is read whole or not at all: every other word in it must be known to be harmless. So
there need be no full list of negations, tenses and conditions. 了, 明天 and 如果 are not harmless, and a clause
that has one says nothing. A remark before the request, or a reason after it, may be set aside.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise, product

from kaopu.forms.amounts.currencies import unit_pattern
from kaopu.forms.grammar import Grammar, Token, outline
from kaopu.forms.kinds import Choice, Kind, currency_said
from kaopu.forms.slots import Option
from kaopu.forms.words import MAX_LENGTH, has, pattern, plain, words

_MOST_REMARKS = 4
_STOP = r"[,，。.!?;]+(?= ?[^ ,，。.!?;])"


@dataclass(frozen=True)
class Reading:
    """`said` has each slot's words; empty words mean "leave it out". `wrong` slots were objected to."""

    said: dict[str, str] = field(default_factory=dict)
    wrong: frozenset[str] = frozenset()
    intent: bool = False  # it asks for what the form does
    corrects: bool = False
    terse: bool = False  # it is values with no verb, which ask for the form if none is open
    inferred: frozenset[str] = frozenset()  # of those said, the ones that a pronoun stood for


@dataclass(frozen=True)
class Reader:
    """`asked` is the slot that a message was to fill, and `listed` the options that were offered."""

    grammar: Grammar
    kinds: Mapping[str, Kind]
    asked: str = ""
    listed: Sequence[Option] = ()

    def read(self, message: str) -> Reading | None:
        """The reading that passes over the fewest words."""
        if len(message) > MAX_LENGTH:
            return None
        message = " ".join(message.replace("\n", "，").split())
        text, known = plain(message), self.values(message)
        if reading := self._whole(text, known, strict=True):
            return reading
        strange = self.values(message, strangers=True)
        findings = [known] if strange == known else [known, strange]
        tries = [(values, True) for values in findings[1:]] + [(values, False) for values in findings]
        for values, strict in tries:
            if reading := self._whole(text, values, strict=strict):
                return reading
        return next((reading for values in findings for reading in self._without_remarks(text, values)), None)

    def values(self, message: str, *, strangers: bool = False) -> list[Token]:
        return self.grammar.find(message, self.kinds, self.asked, self.listed, strangers=strangers)

    def _whole(self, text: str, values: list[Token], *, strict: bool) -> Reading | None:
        grammar, shape, slots = self.grammar, outline(text, values), {value.slot for value in values}
        blanked = _blanked(text, values)
        tokens = sorted([*values, *grammar.split(blanked)], key=lambda token: token.start)
        present = {token.kind for token in tokens}
        if "doubt" in present or ("unknown" in present and (strict or not self._may_pass_over(tokens))):
            return None
        if "leave" in present and not self.asked and grammar.needed <= slots:
            return None  # "can I send Alice 200?" may want only an answer; with less, a question comes first
        detail = slots and not slots & grammar.needed  # "from my savings?"
        proposes = self.asked or detail or present & {"instead", "leave"}
        if "asks" in present and not (proposes or has("polite", text)):
            return None
        if grammar.unless and self.asked not in slots and pattern(grammar.unless).search(shape):
            return None
        if any(pattern(grammar.slots[slot].unless or "(?!)").search(shape) for slot in slots):
            return None
        if (settled := _settle(text, tokens, self.kinds)) is None:
            return None
        terse = bool(grammar.terse and pattern(grammar.terse).search(shape))
        said, wrong = settled
        wrong |= (
            grammar.about(pattern(words("harmless")).sub("", blanked)) - said.keys()
        )  # "300, to someone else"
        return Reading(said, wrong, grammar.has_verb(shape), bool(present & {"instead", "not"}), terse)

    def _may_pass_over(self, tokens: list[Token]) -> bool:
        """English may have words that we do not know, but none that could change a value's sense.

        They may stand in an answer, or around the verb of a request that must still be asked about, but not
        beside a value. A sum with its currency is whole, whatever follows.
        """
        unknown = [token for token in tokens if token.kind == "unknown"]
        slots = {token.slot for token in tokens if token.kind == "value"}
        leads = any(token.kind == "intent" and token.start < unknown[0].start for token in tokens)
        wanted = any((a.words, b.kind) == ("to", "intent") for a, b in pairwise(tokens))
        unfinished = (leads or wanted) and not self.grammar.needed <= slots
        if not (self.asked or unfinished or not slots):
            return False
        if not all(re.fullmatch("[A-Za-z']+", token.words) for token in unknown):
            return False
        for left, right in pairwise(t for t in tokens if t.words.strip() not in ("'s", "'", "is")):
            pair = left.kind, right.kind
            if pair == ("unknown", "value") or (pair == ("intent", "unknown") and not self.asked):
                return False
            if pair == ("value", "unknown") and not currency_said(left.words):
                return False
        return True

    def _without_remarks(self, text: str, values: list[Token]) -> Iterator[Reading]:
        """Readings of the clauses that are left without the first few, or the last, or both."""
        blanked = _blanked(text, values)
        cuts = [0, *(cut.end() for cut in pattern(rf"{_STOP}|(?={words('instead')})").finditer(blanked))]
        after = pattern(rf"{_STOP}|(?={words('purpose')})").finditer(blanked, values[-1].end if values else 0)
        reasons = [cut.end() for cut in islice(after, _MOST_REMARKS) if self._is_reason(blanked[cut.end() :])]
        ends = [len(text), *reasons[:1]]
        for start, end in product(sorted(set(cuts))[: _MOST_REMARKS + 1], ends):
            if not 0 < end - start < len(text) or has("governs", blanked[:start]):
                continue
            inside = [value for value in values if start <= value.start < end]
            reading = self._whole(text[start:end].rjust(end), inside, strict=False)
            if reading and (reading := self._after(reading, text, values, start)):
                yield reading

    def _is_reason(self, rest: str) -> bool:
        """The last word counts most, so what follows a request must have nothing that could bear on it."""
        against = any(has(kind, rest) for kind in ("governs", "objects", "question", "instead", "bears"))
        names = pattern("|".join(self.grammar.labels.values())).search(rest)
        units = re.search(unit_pattern(), rest.lower())
        return not (against or names or units or self.grammar.about(rest) or self.grammar.may_ask(rest))

    def _after(self, reading: Reading, text: str, values: list[Token], start: int) -> Reading | None:
        """The reading, if the remark that ends at `start` leaves nothing in doubt."""
        grammar, remark = self.grammar, _blanked(text, values)[:start]
        # Free text with no label is only a word that the remark happens to have.
        mere = [v for v in values if type(self.kinds[v.slot]) is Kind and len(v.words) == v.end - v.start]
        earlier = [value for value in values if value.start < start and value not in mere]
        if pattern(words("unfinished") + "[ ,，]*$").search(remark):
            return None
        if earlier and grammar.has_verb(outline(text[:start], earlier)) and not has("over", remark):
            return None  # it may be a request of its own
        for value in (value for value in earlier if value.slot not in reading.said):
            referred = grammar.slots[value.slot].referred
            alone = sum(other.slot == value.slot for other in earlier) == 1
            if not (alone and referred and pattern(referred).search(outline(text, values))):
                return None
            said, inferred = {**reading.said, value.slot: value.words}, reading.inferred | {value.slot}
            reading = replace(reading, said=said, inferred=inferred)
        if start and remark.rstrip()[-1] not in ",，。.!?;" and (earlier or has("objects", remark)):
            return None  # 别改成800
        if not start or (reading.intent and grammar.needed <= reading.said.keys()):
            return reading
        # Values that stand already will be kept, so the remark must not be against them.
        about = grammar.about(remark) | {value.slot for value in earlier}
        if about:
            return reading if about <= reading.said.keys() or not reading.said else None
        calm = not has("objects", pattern(words("instead")).sub("", remark))
        return reading if calm and (self.asked or reading.intent or has("instead", text)) else None


def _blanked(text: str, values: Sequence[Token]) -> str:
    for value in values:
        text = text[: value.start] + "\0" * (value.end - value.start) + text[value.end :]
    return text


def _settle(
    text: str, tokens: list[Token], kinds: Mapping[str, Kind]
) -> tuple[dict[str, str], frozenset[str]] | None:
    """Apply the message's own corrections. None if it gives one slot two values, or takes itself back."""
    said: dict[str, Token] = {}
    denied: set[str] = set()
    denying, corrected_at = False, -1
    for token in tokens:
        if token.kind == "not":
            denying = True
        elif token.kind == "instead":
            corrected_at = token.start
        elif token.kind == "value" and denying:
            denied.add(token.slot)
            denying = False
            if (earlier := said.get(token.slot)) and _same(kinds[token.slot], earlier, token):
                del said[token.slot]
        elif token.kind == "value":
            if (earlier := said.get(token.slot)) and not _same(kinds[token.slot], earlier, token):
                from_to = corrected_at >= 0 and text[earlier.end : token.start] == " to "
                if corrected_at < earlier.end and not from_to:
                    return None
            said[token.slot] = token
    last = max((token.end for token in tokens if token.kind == "value"), default=-1)
    retracts = 0 <= last <= corrected_at and not pattern(words("afterword")).match(text, corrected_at)
    if (denying or retracts) and said:
        return None
    if denied - said.keys():
        return {}, frozenset(denied)  # "don't send Alice 200" does not say 200
    if (denying or corrected_at >= 0) and not said:
        return {}, frozenset(token.slot for token in tokens if token.kind == "label")
    return {slot: token.words for slot, token in said.items()}, frozenset(_faulted(tokens) - said.keys())


def _faulted(tokens: list[Token]) -> set[str]:
    """Slots whose label is in a clause that objects and gives no value: "wrong person, and make it 300"."""
    clauses: list[list[Token]] = [[]]
    for token in tokens:
        clauses[-1].append(token)
        clauses += [[]] if token.kind == "stop" or token.words == "and" else []
    faulting = (
        c for c in clauses if {t.kind for t in c} & {"instead", "not", "value"} in ({"instead"}, {"not"})
    )
    return {token.slot for clause in faulting for token in clause if token.kind == "label"}


def _same(kind: Kind, first: Token, second: Token) -> bool:
    """A name may be repeated, but 500 and 500 may be two payments."""
    return isinstance(kind, Choice) and kind.read(first.words) == kind.read(second.words)

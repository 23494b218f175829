"""What one document gives as the answer: its values of the kind asked for, each with its relevance."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property

from kaopu.evidence.dates import iso
from kaopu.evidence.document import Document
from kaopu.evidence.layout import LIST_NUMBER, sentences, tidy
from kaopu.evidence.names import find_names
from kaopu.evidence.question import Asked, Term
from kaopu.evidence.reading import Reading, Span, Word
from kaopu.evidence.value import NAMES, Value, agree, comparable
from kaopu.evidence.words import HAN, folded, key, listed, pattern, related, table

_MOST = 60  # values of one document that are compared
_READ = 8000  # characters of a longer document that are read: the sentences most like the question
_RELATED, _SHARED_CHARACTER = 0.6, 0.24  # of a word's weight
_QUOTE = 300
_TYPED = ("date", "time", "contact", "address", "place", "version", "weekday")
_ENDLESS = Decimal("Infinity")
_DAY = 86400
_SINCE = re.compile(r" (of|from|after|before) (?:the |your )?(?:date of )?")
_BORN = re.compile(r"\( ?(?:[^()]{0,60}[;,] ?)?$")
_DIED = re.compile(r" ?- ?[\w ,]{0,20}\d{4} ?\)")


@dataclass(frozen=True, eq=False)
class Claim:
    """`relevance` runs to 1, for a value that has every word of the question right beside it."""

    answers: Answers
    value: Value
    relevance: float

    @property
    def reading(self) -> Reading:
        return self.answers.reading

    @property
    def text(self) -> str:
        return self.reading.text[self.value.start : self.value.end].strip()

    @property
    def quote(self) -> str:
        start, end = self.reading.sentence(self.value.start)
        start = max(start, min(self.value.start - _QUOTE // 2, end - _QUOTE))
        return self.reading.text[start : max(min(end, start + _QUOTE), self.value.end)].strip()

    @cached_property
    def coverage(self) -> float:
        """The share of the question's words that the value's own sentence and headings have."""
        return self.answers.coverage_at(self.reading.sentence(self.value.start))

    @cached_property
    def dates(self) -> list[Value]:
        """The dated periods that the sentence speaks of, other than the value itself."""
        if self.value.kind == "date":
            return []
        start, end = self.reading.sentence(self.value.start)
        dated = [f for f in self.reading.figures_in(start, end) if f.days and f.days[0][0]]
        clause = self.reading.clause(self.value.start)
        return (
            [f for f in dated if clause[0] <= f.start < clause[1]]
            or [f for f in dated if f.start < clause[0]][-1:]
            or dated[:1]
        )

    @property
    def time(self) -> str | None:
        """Since when the value holds: as its sentence says, or else as its document is dated."""
        if len(self.dates) == 1 and self.answers.asked.changes:
            date, plain = self.dates[0], self.reading.plain
            if listed("effective", after=" ?$").search(
                plain, max(date.start - 20, 0), date.start
            ) or plain.startswith("起", date.end):
                return iso(date.days[0])
        return self.answers.document.time


class Answers:
    """One document, read for one question. `candidates` are its values of the right kind, the best first."""

    def __init__(self, asked: Asked, document: Document, number: int) -> None:
        self.asked, self.document, self.number = asked, document, number
        above = dict.fromkeys(filter(None, [document.title, *(document.heading or "").split(" > ")]))
        headings = "".join(f"{'#' * min(level, 6)} {text}\n" for level, text in enumerate(above, 1))
        self.reading = reading = Reading(headings + _shorten(tidy(document.text), asked))
        self.found = {term: self._find(term) for term in asked.terms}
        # A chatty question has many words that no answer repeats, so together they count for little.
        absent = sum(term.weight for term in asked.terms if not self.found[term] and not term.proper)
        spare = 0.7 / absent if absent > 0.7 and len(asked.terms) > 4 else 1
        self._weights = {t: t.weight * (1 if self.found[t] or t.proper else spare) for t in asked.terms}
        stated = (
            v
            for v in self._values()
            if v.role != "former" and reading.plain[reading.sentence(v.start)[1] - 1] != "?"
        )
        self.candidates = sorted(map(self.claim, stated), key=lambda claim: -claim.relevance)[:_MOST]

    def _find(self, term: Term) -> list[Span]:
        spans = self.reading.find(term.spellings)
        if term.initials:
            spans += (match.span() for match in term.initials.finditer(self.reading.text))
        if not term.proper:  # "daily" is also "per day"
            for group in table()["conditions"]:
                for words in (*group.get("usual", ()), *group.get("special", ())):
                    if pattern(words).fullmatch(term.text):
                        spans += (match.span() for match in pattern(words).finditer(self.reading.plain))
        return sorted(spans)

    @cached_property
    def coverage(self) -> float:
        """The share of the question's words that the document has anywhere."""
        return self.coverage_of([(0, len(self.reading.text))])

    def is_single(self, claim: Claim) -> bool:
        """Whether the document has no other value of that sort, so that it is likely what the text is about."""
        return all(agree(claim.value, c.value) for c in self.candidates if comparable(claim.value, c.value))

    def coverage_at(self, sentence: Span) -> float:
        return self.coverage_of([sentence, *self.reading.headings(sentence[0])])

    def coverage_of(self, spans: Sequence[Span]) -> float:
        """Words such as "cost" count only in a question that has no others: any price list has them."""
        weights = self._weights
        terms = [term for term in weights if not term.implied]
        terms = (
            terms if any(term.weight > 0.5 for term in terms) else [t for t in weights if t.implied] or terms
        )
        held = sum(weights[term] * max(self._held(term, span) for span in spans) for term in terms)
        return held / (sum(weights[term] for term in terms) or 1)

    def _held(self, term: Term, span: Span) -> float:
        if _holds(self.found[term], span):
            return 1
        if _holds(self.reading.find(related(term.key)), span):
            return _RELATED
        # Chinese words for one thing tend to share a character: 出差 and 差旅.
        shared = (
            HAN.match(term.key) and not term.proper and set(term.key) & set(self.reading.plain[slice(*span)])
        )
        return _SHARED_CHARACTER if shared else 0

    def _values(self) -> Iterator[Value]:
        asked, reading = self.asked, self.reading
        yield from map(self._unconditional, filter(self._answers, reading.figures))
        if "period" in asked.kinds:
            yield from _periods(reading)
        if asked.kinds == ["number"] and "money" not in asked.units:
            for endless in listed("endless").finditer(reading.plain):
                yield Value("number", *endless.span(), "".join(asked.units[:1]), _ENDLESS, _ENDLESS)
        if "money" in asked.units or (asked.kinds == ["number"] and not asked.units):
            yield from (
                Value("number", *free.span(), "money") for free in listed("free").finditer(reading.plain)
            )
        yield from find_names(reading, asked)
        if "stance" in asked.kinds:
            yield from self._stances()

    def _unconditional(self, figure: Value) -> Value:
        """To a question about a minimum, "8 or more" is the answer, as "after a year" is to "how long?"."""
        alone = len(self.reading.figures_in(*self.reading.sentence(figure.start))) == 1
        meant = self.asked.bound or (figure.unit == "duration" and "stance" not in self.asked.kinds)
        return replace(figure, role="") if figure.role == "threshold" and meant and alone else figure

    def _answers(self, figure: Value) -> bool:
        asked, reading = self.asked, self.reading
        if figure.kind not in asked.kinds:
            return False
        if "stance" not in asked.kinds and any(
            comparable(figure, f) and agree(figure, f) for f in asked.reading.figures
        ):
            return False  # the question's own
        if figure.kind == "time":
            return not (asked.end and figure.unit) or figure.unit == asked.end
        if figure.kind == "number" and not figure.unit:
            if LIST_NUMBER.match(reading.plain, figure.start):
                return False
            before = reading.within(figure.start - 20, figure.start)[-1:]
            if before and _numbers_a_name(reading, before[0], figure, asked):
                return False
            after = reading.within(figure.end, figure.end + 2)[:1]
            counted = (
                after
                and reading.plain[figure.end] == " "
                and after[0].telling
                and reading.said(after[0]).endswith("s")
            )
            if counted and "count" in asked.units and after[0].key not in asked.keys:
                return False  # 300 households, when people were asked for
            return "date" not in asked.kinds or "name" in asked.kinds
        return figure.kind != "number" or not asked.units or figure.unit in asked.units

    def _stances(self) -> Iterator[Value]:
        """A yes or a no from each clause that has a word of the question."""
        plain = self.reading.plain
        places = (start for term, spans in self.found.items() if term.weight > 0.5 for start, _ in spans)
        for start, end in dict.fromkeys(map(self.reading.clause, places)):
            if plain[opening := self.reading.sentence(start)[0]] != "#":
                clause = plain[start:end].rstrip(",.。;|! \n")
                no = listed("negation").search(listed("not_negation").sub("", clause))
                # The last item of a list is said of whatever the list began with: "to Peru, Chile and Cuba".
                said = (opening if _is_item(self.reading, start, end) else start), end
                restates = len(self.found) > 1 and self.coverage_of([said]) > 0.99
                no = no or listed("negation").search(plain, said[0], start)
                if no or restates or listed("affirmation").search(clause):
                    yield Value("stance", said[0], start + len(clause), readings=("no" if no else "yes",))

    def claim(self, value: Value) -> Claim:
        """The value, with how closely the question's words stand by it."""
        if not any(self.found.values()):
            return Claim(self, value, 0)
        typed = value.kind in _TYPED or (value.kind == "number" and bool(value.unit))
        nearness = {}
        for term in self.found:
            nearness[term] = self._nearness(term, value)
            if (
                (term.implied and typed)
                or value.kind in term.spellings
                or (value.kind in self.asked.kinds and term.key == key(value.kind))
            ):
                nearness[term] = max(nearness[term], 0.7)
            elif "born" in term.spellings and value.kind == "date" and self._opens_a_life(value):
                nearness[term] = 1
        score = sum(self._weights[t] * near for t, near in nearness.items()) / sum(self._weights.values())
        if not typed:
            # A name or a bare number could be anything, unless a word for what is asked is right by it.
            common = [near for term, near in nearness.items() if not term.proper and term.weight > 0.5]
            score *= max(common or nearness.values())
        if value.kind in NAMES and _is_listed(self.reading.plain, value):
            score *= 0.75
        return Claim(self, value, score)

    def _opens_a_life(self, value: Value) -> bool:
        """As the first date does in "Ann Lee (1901 - 1980)"."""
        plain = self.reading.plain
        return bool(
            _DIED.match(plain, value.end) and _BORN.search(plain, max(value.start - 64, 0), value.start)
        )

    def _nearness(self, term: Term, value: Value) -> float:
        reading, spans = self.reading, self.found[term]
        if not spans:
            return 0
        best = 0.6 if term.proper else 0.3
        if any(_holds(spans, heading) for heading in reading.headings(value.start)):
            best = 0.85
        sentence, clause = reading.sentence(value.start), reading.clause(value.start)
        at = bisect_left(spans, (value.start, 0))
        for start, end in spans[max(at - 1, 0) : at + 1]:
            if not sentence[0] <= start < sentence[1] or _counted_from(reading.plain, value, start):
                continue
            between = (reading.within(end, value.start) or reading.within(value.end, start))[:30]
            distance = sum(0.3 if word.filler or word.key in self.asked.keys else 1 for word in between)
            distance += 0.5 if start >= value.end else 0
            if value.start <= start < value.end and value.kind in NAMES:
                distance = 6  # a name made of the question's words is seldom its answer
            if clause[0] <= start < clause[1]:
                best = max(best, 1 - 0.06 * distance, 0.5)
            elif value.kind == "number" and any(
                f.kind == "number" and not f.role for f in reading.figures_in(*reading.clause(start))
            ):
                best = max(best, 0.45)  # the word has a value of its own
            else:
                best = max(best, (0.85 if start < value.start else 0.7) - 0.03 * distance, 0.4)
        return best


def _counted_from(text: str, value: Value, word: int) -> bool:
    """In "within 30 days of delivery", the days are not those of the delivery."""
    if value.unit != "duration" or word < value.end or not (link := _SINCE.fullmatch(text, value.end, word)):
        return False
    return link[1] != "of" or text.endswith("within ", 0, value.start)


def _periods(reading: Reading) -> Iterator[Value]:
    """ "Weekly" as the time between two times, unless a count makes it "three times weekly"."""
    for words, days in table()["periods"].items():
        seconds = Decimal(str(days)) * _DAY
        for match in pattern(words).finditer(reading.plain):
            if not any(
                f.kind == "number" and f.high > 1 for f in reading.figures_in(*reading.clause(match.start()))
            ):
                yield Value("number", *match.span(), "duration", seconds, seconds, seconds)


def _numbers_a_name(reading: Reading, word: Word, figure: Value, asked: Asked) -> bool:
    """Whether the figure is the 16 of "iPhone 16" rather than of "Population 16"."""
    label = any(word.key in term.spellings and not term.proper for term in asked.terms)
    cased = reading.text[word.start : word.end] != reading.said(word) and word.key.isascii()
    return cased and not word.filler and not label and reading.plain[word.end : figure.start] == " "


def _is_item(reading: Reading, start: int, end: int) -> bool:
    return all(word.proper or word.key in ("and", "or") for word in reading.within(start, end))


def _is_listed(text: str, value: Value) -> bool:
    """One name among several is seldom the answer by itself."""
    return bool({"、", "和"} & {text[value.start - 1 : value.start], text[value.end : value.end + 1]})


def _holds(spans: list[Span], outer: Span) -> bool:
    at = bisect_left(spans, (outer[0], 0))
    return at < len(spans) and spans[at][0] < outer[1]


def _shorten(text: str, asked: Asked) -> str:
    if len(text) <= _READ:
        return text
    spans = [(at, min(at + 1000, end)) for start, end in sentences(text) for at in range(start, end, 1000)]
    plain = folded(text)
    shapes = [(term.weight, re.compile("|".join(map(re.escape, term.spellings)))) for term in asked.terms]
    likeness = [sum(weight for weight, shape in shapes if shape.search(plain, *span)) for span in spans]
    kept: set[int] = set()
    room = _READ
    for best in sorted(range(len(spans)), key=lambda at: -likeness[at]):
        for at in {max(best - 1, 0), best, min(best + 1, len(spans) - 1)} - kept:
            kept.add(at)
            room -= spans[at][1] - spans[at][0]
        if room <= 0:
            break
    return "\n".join(text[slice(*spans[at])] for at in sorted(kept))

"""Whether two statements are about the same thing. Different things, or different terms, do not conflict."""

from __future__ import annotations

from functools import cached_property

from kaopu.evidence.claims import Claim
from kaopu.evidence.question import Asked
from kaopu.evidence.reading import Reading, Span, Word
from kaopu.evidence.value import NAMES, Value, agree, comparable
from kaopu.evidence.words import HAN, keys, listed, pattern, synonyms, table

Marks = dict[str, set[str]]

_SAME_CLASS = {"分店": "店", "门店": "店", "部门": "部", "tier": "plan", "dept": "depart", "branch": "store"}


def _conditions(text: str) -> Marks:
    """For each group of conditions in `words.toml` that `text` touches, which of them."""
    found: Marks = {}
    for number, group in enumerate(table()["conditions"]):
        for kind in ("usual", "special"):
            for words in group.get(kind, ()):
                if pattern(words).search(text):
                    found.setdefault(f"condition {number}", set()).add(f"{kind} {words}")
    return found


def _classified(reading: Reading, span: Span, skip: Span = (0, 0)) -> Marks:
    """Which plan, card or branch a span speaks of: {"plan": {"pro"}}."""
    found: Marks = {}
    words = [word for word in reading.within(*span) if not skip[0] <= word.start < skip[1]]
    in_table = "|" in reading.plain[slice(*reading.sentence(span[0]))]
    for before, word, after in zip([None, *words], words, [*words[1:], None], strict=False):
        head, which = word.key, ""
        gap = reading.plain[word.end : after.start] if after else ""
        if head not in keys("classifier"):
            if HAN.match(head) and head[-1] in keys("classifier") and word.telling and head not in synonyms():
                head, which = head[-1], head[:-1]
        elif after and (
            (in_table and gap == ": ") or (gap == " " and len(after.key) == 1 and after.tag == "capital")
        ):
            which = after.key  # "Plan: Pro", "Room B"
        elif (
            before and word.start - before.end <= 1 and (before.telling or before.key in ("standard", "标准"))
        ):
            which = before.key
        if which and which not in keys("filler"):
            found.setdefault(_SAME_CLASS.get(head, head), set()).add(min(_spellings(which)))
    return found


def _spellings(word: str) -> frozenset[str]:
    return synonyms().get(word, (frozenset([word]),))[0]


def _marks(reading: Reading, span: Span, skip: Span = (0, 0)) -> Marks:
    """The value at `skip` is no condition on itself, as "weekly" or "on Monday" would be."""
    start, end = span
    text = (
        f"{reading.plain[start : min(max(skip[0], start), end)]} {reading.plain[max(skip[1], start) : end]}"
    )
    return _conditions(text) | _classified(reading, span, skip)


def question_marks(asked: Asked) -> Marks:
    return _marks(asked.reading, (0, len(asked.reading.text)))


def _apart(a: set[str], b: set[str]) -> bool:
    return not any(x == y or (HAN.match(x) and (x in y or y in x)) for x in a for y in b)


class Subject:
    """What a claim is about, as far as its sentence and its headings show."""

    def __init__(self, claim: Claim) -> None:
        self.claim, self.reading, self.asked = claim, claim.reading, claim.answers.asked
        self.value = value = claim.value
        start, end = self.reading.sentence(value.start)
        # Text with no full stops has no real sentences.
        self.sentence = max(start, value.start - 200), min(end, value.end + 200)
        start, end = self.reading.clause(value.start)
        self.clause = max(start, self.sentence[0]), min(end, self.sentence[1])
        self.beside = [f for f in self.reading.figures_in(*self.sentence) if f.start != value.start]
        self.thresholds = [f for f in self.beside if f.role == "threshold" and f.start < self.clause[1]][-1:]

    @cached_property
    def marks(self) -> Marks:
        """The nearest words decide: the clause, then clauses with no value of their own, then headings."""
        reading, value = self.reading, self.value
        own = (0, 0) if value.kind == "stance" else (value.start, value.end)
        rivals = [f.start for f in self.beside if f.kind == value.kind and not f.role]
        wordy = value.kind == "stance" or value.kind in NAMES
        trailing = not wordy and not any(at > value.start for at in rivals)
        free = [
            clause
            for clause in dict.fromkeys(reading.clause(word.start) for word in reading.within(*self.sentence))
            if not any(clause[0] <= at < clause[1] for at in rivals)
            and (clause[1] <= value.start or (trailing and clause[0] > value.start))
        ]
        found: Marks = {}
        for heading in reversed(reading.headings(value.start)):
            found |= _marks(reading, heading)
        found |= _classified(reading, (self.sentence[0], value.start))
        for clause in (*sorted(free, key=lambda clause: -abs(clause[0] - value.start)), self.clause):
            found |= _marks(reading, clause, own)
        return found

    def fits(self, question: Marks) -> bool:
        """Whether this is the thing asked about, rather than another plan, day, year or name."""
        if any(
            group in self.marks and _apart(self.marks[group], wanted) for group, wanted in question.items()
        ):
            return False
        years = {date.days[0][0] for date in self.claim.dates}
        if self.asked.years and years and not years & self.asked.years:
            return False
        found = self.claim.answers.found
        if self.topic and self.asked.topic and not found[self.asked.topic]:
            return False  # the rate on loans, when that on savings was asked for
        return not (self.names and any(not found[term] for term in self.asked.heads))

    @cached_property
    def names(self) -> set[str]:
        """Names that lead up to the value and are not the question's: whose price, which city's office."""
        reading, value = self.reading, self.value
        words = reading.within(self.sentence[0], value.end if value.kind == "stance" else value.start)[-12:]
        named = [
            at
            for at, word in enumerate(words)
            if any(t.proper and t.key == word.key for t in self.asked.terms)
        ]
        return {
            word.key
            for at, word in enumerate(words)
            # Where the question's own name stands, only what is joined to it counts: Springfield, Ohio.
            if (not named or at - 1 in named or at + 1 in named)
            and self._is_name(word, words[at - 1] if at else None)
        }

    @cached_property
    def topic(self) -> str | None:
        """What the sentence narrows the question to: "Laptops have a warranty", "the rate on savings"."""
        reading = self.reading
        words = reading.within(self.sentence[0], self.value.start)
        for at, word in enumerate(words):
            if (
                not word.telling
                or word.key in self.asked.keys
                or word.key in synonyms()
                or not word.key.isalpha()
            ):
                continue
            before = [other.key for other in words[max(at - 2, 0) : at]]
            after = words[at + 1].key if at + 1 < len(words) else ""
            if HAN.match(word.key):
                after = words[at + 2].key if after == "的" and at + 2 < len(words) else after
                narrows = (
                    at == 0
                    and word.tag[0] in "nb"
                    and any(after.startswith(key[:2]) for key in self.asked.keys)
                )
            elif self.value.kind == "time":  # the gym opens
                narrows = "the" in before and (after in self.asked.keys or after in ("is", "are"))
            elif len(before) == 2 and before[1] in ("on", "for"):
                narrows = before[0] in self.asked.keys
            else:
                narrows = (
                    at < 2 and reading.said(word).endswith("s") and after in ("have", "come", "are", "carri")
                )
            if narrows and not _conditions(reading.said(word)):
                return word.key
        return None

    def _is_name(self, word: Word, before: Word | None) -> bool:
        reading = self.reading
        if (
            not word.telling
            or word.key in self.asked.keys
            or word.key in synonyms()
            or word.key in keys("common")
        ):
            return False
        if listed("attribution").search(reading.plain, *reading.clause(word.start)) or _conditions(
            reading.said(word)
        ):
            return False
        if word.key[0].isdigit():  # iPhone 16
            bare = not any(f.start <= word.start < f.end and (f.unit or f.days) for f in self.beside)
            return bool(
                bare
                and before
                and before.telling
                and reading.text[before.start : before.end] != reading.said(before)
            )
        after = reading.plain[word.end : word.end + 2]
        opens = word.tag == "capital" and word.start <= self.sentence[0] + 2 and after != "'s"
        return (
            word.tag in ("capital", "ns", "nt")
            and not opens
            and after[:1] != ":"
            and not reading.is_figure(word.start)
        )


def same_subject(a: Subject, b: Subject, question: Marks) -> bool:
    for group in a.marks.keys() | b.marks.keys():
        ours, theirs = a.marks.get(group, set()), b.marks.get(group, set())
        if ours and theirs:
            if _apart(ours, theirs):
                return False
        elif group not in question and all(mark.startswith("special") for mark in ours | theirs):
            return False
    if a.names and b.names and _apart(a.names, b.names):
        return False
    if a.topic and b.topic and _apart({a.topic}, {b.topic}):
        return False
    if a.value.kind == "time" and bool(a.topic) != bool(b.topic):
        return False
    periods = [side.claim.dates for side in (a, b)]
    if _clash(*periods) and not all(side.claim.time for side in (a, b)):
        return False  # the 2010 census and the 2020 one are both right
    if a.value.role == "threshold":  # thresholds for different things: 5 days after 1 year, 10 after 10
        if _clash(a.beside, b.beside):
            return False
    elif len(a.thresholds) != len(b.thresholds) or _clash(a.thresholds, b.thresholds):
        return False
    one, other = a.claim.answers.document, b.claim.answers.document
    one_file = one.source and (one.source, one.time, one.version) == (other.source, other.time, other.version)
    if one_file and one.heading != other.heading:
        return False
    if a.value.kind == "stance" and a.value.readings != b.value.readings:
        return _flatly_opposed(*((a, b) if a.value.readings == ("no",) else (b, a)))
    return True


def _clash(ours: list[Value], theirs: list[Value]) -> bool:
    pairs = [(x, y) for x in ours for y in theirs if comparable(x, y)]
    return bool(pairs) and not any(agree(x, y) for x, y in pairs)


def _flatly_opposed(no: Subject, yes: Subject) -> bool:
    """A "no" with terms of its own ("Opened items cannot...") is an exception, not a contradiction."""
    reading, start, end = no.reading, no.value.start, no.value.end
    negations = [match.span() for match in listed("negation").finditer(reading.plain, start, end)]
    if negations and (more := reading.plain.find(" and ", negations[-1][1], end)) > 0:
        end = more  # "not included and costs $15"
    if reading.figures_in(start, end) or any(
        listed("condition").search(s.reading.plain, *s.sentence) for s in (no, yes)
    ):
        return False
    extra = [
        word
        for word in reading.within(start, end)
        if word.telling
        and word.key not in no.asked.keys
        and not any(first <= word.start < last for first, last in negations)
        and not yes.reading.find(_spellings(word.key))
    ]
    if extra and any(term.weight == 1 and not spans for term, spans in no.claim.answers.found.items()):
        return False  # "not indoors", when the terrace was asked about
    return len(extra) <= 2 and not any(negations and word.start < negations[0][0] for word in extra)

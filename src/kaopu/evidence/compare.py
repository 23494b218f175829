"""Pairs of claims that cannot both be true, found by rule."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import combinations, product

from kaopu.evidence.claims import Answers, Claim
from kaopu.evidence.namesakes import Namesakes
from kaopu.evidence.question import Asked
from kaopu.evidence.reading import Word
from kaopu.evidence.subjects import Subject, question_marks, same_subject
from kaopu.evidence.value import FIGURES, NAMES, Value, agree, comparable
from kaopu.evidence.words import HAN, listed

RELEVANT = 0.5  # the least relevance at which a value is taken for the answer
_RIVAL = 0.88  # of its document's best, for a value to be an answer as well
_PLAIN = 0.8  # the relevance at which a name is plainly the answer
_UNTYPED = 0.62  # the least for a number with no unit, or a name of no known kind
_NEAR = 0.4  # the relevance at which a value has something to do with the question
_PARALLEL = 8  # words in common around two values, from which they fill one place in one statement
_LOCAL = 0.75  # of the most that any answer's sentence has of the question
_PRICES = ("money", "percent", "")
_WIDEST = 6  # words in a value

Gap = tuple[list[Word], list[Word]]


class Comparison:
    """Documents read for one question. `claims` holds what each gives as its answer."""

    def __init__(self, asked: Asked, answers: Sequence[Answers]) -> None:
        self.asked, self.answers = asked, answers
        self._question = question_marks(asked)
        self._subjects: dict[Claim, Subject] = {}
        self.claims = {one: self._best(one) for one in answers}
        if listed("priced").search(asked.reading.plain) and any(c.value.unit == "money" for c in self._all()):
            self._keep(lambda claim: claim.value.unit in _PRICES)  # elsewhere, "how much is" may mean kilos
        if not asked.heads:
            # A page of rules has many figures, and the question's words may be scattered among them.
            fullest = max((claim.coverage for claim in self._all()), default=0)
            self._keep(lambda claim: claim.coverage >= _LOCAL * fullest or claim.answers.is_single(claim))
        plain = [claim for claim in self._all() if claim.relevance >= _PLAIN]
        self.claims |= {one: self._reworded(one, plain) for one in answers if not self.claims[one]}
        self._namesakes = Namesakes(asked, self.claims)

    def _all(self) -> list[Claim]:
        return [claim for own in self.claims.values() for claim in own]

    def _keep(self, wanted: Callable[[Claim], bool]) -> None:
        self.claims = {one: list(filter(wanted, own)) for one, own in self.claims.items()}

    def _subject(self, claim: Claim) -> Subject:
        if claim not in self._subjects:
            self._subjects[claim] = Subject(claim)
        return self._subjects[claim]

    def _fits(self, claim: Claim) -> bool:
        return self._subject(claim).fits(self._question)

    def _best(self, answers: Answers) -> list[Claim]:
        """A document's answers: its best value for each measure, and for each plan, day or other case."""
        best: list[Claim] = []
        floor = RELEVANT
        for claim in answers.candidates:
            stance = claim.value.kind == "stance"
            if claim.relevance < (RELEVANT if stance else floor) or not self._fits(claim):
                continue
            bare = claim.value.kind == "number" and not claim.value.unit
            if (bare or claim.value.kind == "name") and claim.relevance < _UNTYPED:
                continue
            if not stance:
                floor = max(floor, claim.relevance * _RIVAL)
            subject = self._subject(claim)
            rivals = (other for other in best if self._subject(other).marks == subject.marks)
            if subject.thresholds or not any(comparable(claim.value, other.value) for other in rivals):
                best.append(claim)
        return best

    def _reworded(self, answers: Answers, plain: Sequence[Claim]) -> list[Claim]:
        """Once some document plainly answers, a figure in that measure need only have the question's subject."""
        subject = [term for term in self.asked.terms if term.weight > 0.5 and not term.implied][:1]
        if not all(answers.found[term] for term in (*subject, *self.asked.heads)):
            return []
        return [
            claim
            for claim in answers.candidates[:1]
            if claim.relevance >= _NEAR
            and claim.value.kind not in (*NAMES, "stance")
            and answers.is_single(claim)
            and self._fits(claim)
            and any((c.value.kind, c.value.unit) == (claim.value.kind, claim.value.unit) for c in plain)
        ]

    def alike(self, a: Claim, b: Claim) -> bool:
        """Whether they answer for the same thing in the same measure."""
        return comparable(a.value, b.value) and same_subject(
            self._subject(a), self._subject(b), self._question
        )

    def same_thing(self, a: Claim, b: Claim) -> bool:
        return self.alike(a, b) and not self._namesakes.differ(a, b)

    def disputes(self) -> Iterator[tuple[Claim, Claim]]:
        for one, other in combinations(self.answers, 2):
            found = list(filter(self._disputed, product(self.claims[one], self.claims[other])))
            parallel = [] if found else list(filter(self._disputed, self._parallel(one, other)))
            yield from found or sorted(parallel, key=lambda pair: pair[0].relevance + pair[1].relevance)[-1:]

    def _disputed(self, pair: tuple[Claim, Claim]) -> bool:
        a, b = pair
        if not self.alike(a, b) or agree(a.value, b.value):
            return False
        if _replaced(a, b) and _replaced(b, a):
            return True  # even if the editor missed the old value somewhere else
        return not (self._affirms(b, a) or self._affirms(a, b) or self._namesakes.differ(a, b))

    def _affirms(self, own: Claim, claim: Claim) -> bool:
        """A document that gives the other value too, about as plainly as its own, does not dispute it."""
        if claim.value.kind in NAMES and own.relevance < _PLAIN and not claim.text.isascii():
            # Without capitals or spaces a name is easily missed or cut wrongly, so look for its characters.
            name = claim.reading.plain[claim.value.start : claim.value.end]
            if name[:3] in own.reading.plain or name[-3:] in own.reading.plain:
                return True
        return any(
            also.relevance >= max(own.relevance * _PLAIN, RELEVANT + 0.1)
            and comparable(claim.value, also.value)
            and agree(claim.value, also.value)
            and self._fits(also)
            and self.alike(claim, also)
            for also in own.answers.candidates
        )

    def _parallel(self, one: Answers, other: Answers) -> Iterator[tuple[Claim, Claim]]:
        """Values of the kind asked for that fill the same place in one statement.

        This finds what the question's words do not lead to, as in "a [folk | jazz] singer from Leeds".
        """
        # Two editions may agree on the country, and have changed the town.
        editions = self.asked.kinds[0] not in FIGURES and one.reading.is_edition_of(other.reading)
        for a, b in product(self.claims[one][:1], self.claims[other][:1]):
            plain = a.value.kind not in NAMES or min(a.relevance, b.relevance) >= _PLAIN
            if plain and not editions and self.alike(a, b) and agree(a.value, b.value):
                return  # they agree on the answer, so what they differ on is something else
        # A text about someone named may give the answer anywhere; a policy says what each value is for.
        least = 0 if self.asked.heads else _NEAR
        wordy = not FIGURES.union(["stance"]).issuperset(self.asked.kinds)
        for ours, theirs in _gaps(one, other):
            touched = product(_touching(one, ours), _touching(other, theirs))
            pairs = [(a, b) for a, b in touched if comparable(a.value, b.value)]
            if wordy and not pairs:
                pairs = list(product(_phrase(one, ours), _phrase(other, theirs)))
                named = all(any(word.proper for word in side) for side in (ours, theirs))
                pairs = [pair for pair in pairs if named or min(c.relevance for c in pair) >= max(least, 0.1)]
            yield from (
                pair for pair in pairs if all(c.relevance >= least and self._may_answer(c) for c in pair)
            )

    def _may_answer(self, claim: Claim) -> bool:
        """Unless its document has a far better value of the same kind."""
        better = (
            c
            for c in self.claims[claim.answers]
            if c.value.kind == claim.value.kind and c.value.kind in FIGURES
        )
        return self._fits(claim) and all(
            agree(c.value, claim.value) or claim.relevance >= c.relevance * _PLAIN for c in better
        )


def _replaced(claim: Claim, by: Claim) -> bool:
    """Whether another edition of the same text plainly gives another value, and not this one beside it."""
    return by.relevance >= _PLAIN and claim.text not in by.quote and claim.reading.is_edition_of(by.reading)


def _gaps(one: Answers, other: Answers) -> Iterator[Gap]:
    """Where two texts that run alike put a few different words."""
    if not (one.coverage and other.coverage) or len(one.reading.triples & other.reading.triples) < 4:
        return
    ours, theirs = one.reading.words, other.reading.words
    a, b = [word.key for word in ours], [word.key for word in theirs]
    steps = SequenceMatcher(None, a, b).get_opcodes()
    for at, (step, i, j, k, m) in enumerate(steps):
        if step == "replace" and max(j - i, m - k) <= _WIDEST:
            alike = sum(
                end - start for _, start, end, _, _ in (*steps[max(at - 1, 0) : at], *steps[at + 1 : at + 2])
            )
            if alike >= _PARALLEL:
                yield ours[i:j], theirs[k:m]


def _touching(answers: Answers, words: list[Word]) -> list[Claim]:
    start, end = words[0].start, words[-1].end
    return [
        c
        for c in answers.candidates
        if c.value.start < end and start < c.value.end and c.value.kind != "stance"
    ]


def _phrase(answers: Answers, words: list[Word]) -> list[Claim]:
    telling = [word.key for word in words if word.telling]
    if not telling or any(word in answers.asked.keys or not word.isalpha() for word in telling):
        return []
    name = ("" if HAN.match(telling[0]) else " ").join(telling)
    return [answers.claim(Value("phrase", words[0].start, words[-1].end, readings=(name,)))]

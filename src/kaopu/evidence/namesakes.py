"""Tells apart different things that share the name in the question: two Springfields, two John Smiths."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from kaopu.core.evidence import Authority
from kaopu.evidence.claims import Answers, Claim
from kaopu.evidence.names import categories
from kaopu.evidence.question import Asked
from kaopu.evidence.reading import Word
from kaopu.evidence.words import keys

_SHARED = 0.45  # the share of its particulars that a document has in common with another on the same thing
# How many particulars each must have before their absence from the other says anything: where the name is
# known to be shared, where some document introduces it as an encyclopaedia would, and elsewhere.
_RICH_IF_SHARED, _RICH_IF_INTRODUCED, _RICH = 2, 5, 12
_DEFINED = re.compile(
    r"(?:, \w+)?(?: ?\([^()]{0,80}\))?,? ?(?:(?:is|was) (?:an?|the|one of the) ([^.;]{3,160})"
    r"|是一[个位名家座部款种]([^。,;]{2,40}))"
)
_BRACKET = re.compile(r" ?\(([^()]{2,60})\)")


class _Profile:
    """How a document describes the thing named, leaving out the values in dispute."""

    def __init__(self, answers: Answers, claims: Sequence[Claim]) -> None:
        self.reading = reading = answers.reading
        self._own = answers.asked.keys | keys("common")
        self._own |= {w.key for c in claims for w in reading.within(c.value.start, c.value.end)}
        self.words = {word.key for word in reading.words}
        self.particulars = {
            word.key
            for word in reading.words
            if word.telling
            and word.key not in self._own
            and (
                len(word.key) > 2
                if word.key[0].isdigit()
                else word.tag == "capital" and reading.sentence(word.start)[0] != word.start
            )
        }
        self.aspects: dict[str, set[str]] = {}
        self.introduction: set[str] = set()
        named = sorted(span for term, spans in answers.found.items() if term.proper for span in spans)
        for start, end in named[:12]:
            if (bracket := _BRACKET.match(reading.plain, end)) and start < 80:
                self.aspects.setdefault("bracket", self._telling(reading.within(*bracket.span(1))))
            if (defined := _DEFINED.match(reading.plain, end)) and "definition" not in self.aspects:
                self.aspects["definition"] = self._telling(
                    reading.within(*defined.span(defined.lastindex or 0))
                )
                opening = reading.within(max(reading.sentence(start)[0], start - 80), defined.end())
                self.introduction = self.particulars & {word.key for word in opening}
        for category in {"sport", "profession"} - set(answers.asked.kinds):
            near = (
                v
                for start, end in named[:2]
                for v in categories(reading, category, max(start - 20, 0), end + 80)
            )
            self.aspects[category] = {value.readings[0] for value in near}

    def _telling(self, words: Iterable[Word]) -> set[str]:
        return {
            word.key for word in words if word.telling and word.key not in self._own and word.key.isalpha()
        }

    def unlike(self, other: _Profile, disputed: set[str]) -> bool:
        """Whether each says something of who or where it is that the other has no trace of."""
        pairs = [
            (self.aspects[aspect], other.aspects[aspect])
            for aspect in self.aspects.keys() & other.aspects.keys()
        ]
        if any(ours - disputed and theirs - disputed and not ours & theirs for ours, theirs in pairs):
            return True
        return bool(self.introduction - disputed - other.words and other.introduction - disputed - self.words)

    def unrelated(self, other: _Profile, disputed: set[str], rich: int) -> bool:
        """Whether both are full of names and figures, and few of them the same."""
        sides = [(self.particulars - disputed, other.words), (other.particulars - disputed, self.words)]
        return all(len(own) >= rich and len(own & theirs) < _SHARED * len(own) for own, theirs in sides)


class Namesakes:
    """Documents are taken to be about one thing, unless their descriptions of it say otherwise."""

    def __init__(self, asked: Asked, claims: Mapping[Answers, Sequence[Claim]]) -> None:
        self._profiles = {answers: _Profile(answers, own) for answers, own in claims.items() if asked.heads}
        profiles = self._profiles.values()
        if any(a.unlike(b, set()) for a, b in combinations(profiles, 2)):
            self._rich = _RICH_IF_SHARED
        elif any(profile.aspects.get("definition") or profile.aspects.get("bracket") for profile in profiles):
            self._rich = _RICH_IF_INTRODUCED
        else:
            self._rich = _RICH

    def differ(self, a: Claim, b: Claim) -> bool:
        if not self._profiles or a.answers is b.answers:
            return False
        if a.reading.is_edition_of(b.reading):
            return False
        ours, theirs = self._profiles[a.answers], self._profiles[b.answers]
        disputed = {word.key for c in (a, b) for word in c.reading.within(c.value.start, c.value.end)}
        if ours.unlike(theirs, disputed):
            return True
        # An organisation's own files all mean the same Acme and the same Pro plan, whatever else they hold.
        filed = any(
            c.answers.document.trust.rank >= Authority.OFFICIAL.rank or c.answers.document.title
            for c in (a, b)
        )
        return not (filed and self._rich != _RICH_IF_SHARED) and ours.unrelated(theirs, disputed, self._rich)

"""Counter-examples and "not for" text. They are kept out of the skills' index, so they can never attract."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from kaopu.search import Index, Scores, content_terms
from kaopu.search.embedders import unit
from kaopu.search.lexical import Floats

from .wording import subject, wording_key

# Tuned on look-alike pairs for fewer wrong picks, with little harm to a skill's own requests.
BENEFIT_OF_DOUBT = 0.3
DEFENCE = 2.0
CLEARLY_NEARER = 0.2  # requests are nearer to each other than to descriptions, whatever they ask for
MEANING_FOR, MEANING_AGAINST = 4.0, 3.0
CONTRAST = 2.0


class Counters:
    """What speaks against each skill of `skills`. The index `vectors` embeds those texts."""

    def __init__(self, skills: Index, vectors: Index | None, weigh: Callable[[str], float]) -> None:
        self._skills, self._vectors, self._weigh = skills, vectors, weigh
        self._terms: dict[str, dict[str, frozenset[str]]] = {}
        self._wordings: dict[str, dict[str, str]] = {}

    def __len__(self) -> int:
        return len(self._terms)

    def set(self, name: str, texts: Collection[str]) -> None:
        self._wordings.pop(name, None)
        gone = self._terms.pop(name, {}).keys() - texts
        if texts:
            self._terms[name] = {text: frozenset(subject(text) or content_terms(text)) for text in texts}
            self._wordings[name] = {key: text for text in texts if (key := wording_key(text))}
        if self._vectors is not None:
            for text in gone:
                self._vectors.remove(f"{name}\n{text}")
            for text in texts:
                self._vectors.add(f"{name}\n{text}", "", embed=text)

    def terms(self, name: str, text: str) -> frozenset[str]:
        return self._terms[name][text]

    def doubt(
        self, name: str, rivals: Sequence[int], scores: Scores, key: str, span: float
    ) -> tuple[float, str]:
        """From 0 to 1, how far the request is one of the texts against a skill; and that text.

        `key` is the request's wording, and `span` the range of its cosines from unrelated to equal.
        """
        if name not in self._terms:
            return 0, ""
        if key in self._wordings[name]:
            return 1, self._wordings[name][key]
        doubt, text = max(self._doubts(name, rivals, scores, span))
        contrast = max((self._contrast(name, rival, scores) for rival in rivals), default=0)
        return 1 - (1 - doubt) * math.exp(-CONTRAST * contrast / span), text

    def _contrast(self, name: str, rival: int, scores: Scores) -> float:
        """Where two skills rule out each other's requests, how much nearer this one is to what `name` rules out.

        Requests are compared with requests here, so a smaller margin counts than against a description.
        """
        other = self._skills.ids[rival] or ""
        if scores.vector is None or other not in self._terms:
            return 0
        ours, theirs = (unit(self._embedded(skill).mean(axis=0)) for skill in (name, other))
        toward_rival = np.subtract(*self._skills.vectors([rival, self._skills.row(name)]))
        mutual = ours @ toward_rival > 0 > theirs @ toward_rival
        return max(float((ours - theirs) @ scores.vector), 0) if mutual else 0

    def _embedded(self, name: str) -> Floats:
        assert self._vectors is not None  # a request has a vector only if there is an embedder
        return self._vectors.vectors([self._vectors.row(f"{name}\n{text}") for text in self._terms[name]])

    def _doubts(
        self, name: str, rivals: Sequence[int], scores: Scores, span: float
    ) -> Iterator[tuple[float, str]]:
        # Only differences count. A term that the skill and the text share says nothing, and one that sets
        # the skill apart from the text and from its rival defends it: "rain in Paris" is not "smog in Paris".
        row, texts, strength = self._skills.row(name), self._terms[name], self._skills.lexicon.strength
        apart = {
            term: weight * max(own - sum(strength(term, rival) for rival in rivals), 0) ** 2
            for term, weight in scores.weights.items()
            if (own := strength(term, row))
        }
        margins = np.zeros(len(texts))
        if scores.vector is not None and scores.semantic is not None:
            margins = (self._embedded(name) @ scores.vector - scores.semantic[row]) / span
        for (text, its), margin in zip(texts.items(), margins.tolist(), strict=True):
            charge = MEANING_AGAINST * max(margin - CLEARLY_NEARER, 0)
            if shared := sum(self._weigh(term) for term in its & scores.weights.keys() if term not in apart):
                charge += shared**2 / sum(self._weigh(term) for term in its if not strength(term, row))
            defence = sum(weight for term, weight in apart.items() if term not in its)
            # The text is about a rival's job, and the request has this skill's words in place of the rival's.
            theirs = {
                term for term in its for rival in rivals if strength(term, rival) and not strength(term, row)
            }
            if defence and theirs and theirs.isdisjoint(scores.weights):
                charge = 0
            defence = BENEFIT_OF_DOUBT + DEFENCE * (defence + MEANING_FOR * max(-margin, 0))
            yield charge**2 / (charge**2 + defence**2), text

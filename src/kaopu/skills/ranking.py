"""The evidence that a skill fits a request.

Nothing is scaled by the other skills' scores, so evidence means the same among two skills as among 50,000.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np

from kaopu.search import CheckedEmbedder, Degradation, Index, Query, Scores, VectorCache, content_terms
from kaopu.search.lexical import Floats, Mask
from kaopu.search.scores import best_rows
from kaopu.search.text import STOP_TERMS

from .candidates import ENOUGH, Candidate, Ranking
from .counters import Counters
from .skill import Skill
from .wording import schema_words, split_description, spoken, wording_key

OWNER = "kaopu:skills"  # of the cached vectors
SHORTLIST = 20  # skills looked at closely, beyond those asked for

# Tuned with `benchmarks/skills.py --part tune`.
FIELDS = {"name": 2.0, "description": 1.0, "parameters": 0.9, "examples": 0.25}
WORDS_ALONE, WORDS = 3.3, 0.8  # evidence for a unit of BM25, without and with an embedder
MEANING = 3.0  # for a unit of cosine
PEERS = 0.6
REPEATED = 0.3  # a term that a request repeats weighs its count to this power

# Models differ in the cosine that they give unrelated texts, from 0 to 0.8. A request's cosine with these,
# which ask for nothing, is its zero.
_SMALL_TALK = (
    "Well, that is how it goes sometimes.",
    "The old wall was grey and rather long.",
    "Ha, you are funny. Never mind.",
    "嗯，原来是这样啊。",
    "那面旧墙又灰又长。",
    "哈哈，你真有意思，算了吧。",
)


class Ranker:
    """Skills in the search index."""

    def __init__(self, embedder: CheckedEmbedder | None, cache: VectorCache | None) -> None:
        self.index = Index(FIELDS, embedder=embedder, cache=cache, owner=OWNER, weigh=self.weigh)
        self._embeds = embedder is not None
        self._others = Index(embedder=embedder, cache=cache, owner=OWNER)  # vectors that are not skills'
        for text in _SMALL_TALK:
            self._others.add(text, "", embed=text)
        self._counters = Counters(self.index, self._others if self._embeds else None, self.weigh)
        self._purposes: dict[str, str] = {}
        self._examples: dict[str, set[str]] = {}  # wordings, by skill
        self._exemplified: dict[str, dict[str, None]] = {}  # skills, by wording

    def weigh(self, term: str, count: int = 1) -> float:
        """IDF, scaled so that the rarest term has 1. A few skills say little of rarity, so 20 are added."""
        if term in STOP_TERMS:
            return 0  # "who are you" asks for no skill
        skills, holders = len(self.index) + 20.5, self.index.lexicon.frequency(term) or 1
        rarity = math.log(skills / (holders + 0.5)) / math.log(skills / 1.5)
        return math.pow(rarity, 1.25) * math.pow(min(count, 3), REPEATED)

    def add(self, skill: Skill) -> None:
        description, not_for = split_description(skill.description)
        description = " ".join([description, *skill.use_for])
        parameters = " ".join(schema_words(skill.parameters))
        purpose = self._purposes[skill.name] = f"{spoken(skill.name)}: {description}"
        whole = f"{purpose} {parameters}".strip()
        texts = (skill.name, description, parameters, "\n".join(skill.examples))
        # The skill's own words count as two examples.
        self.index.add(
            skill.name, dict(zip(FIELDS, texts, strict=True)), embed=(whole, whole, *skill.examples)
        )
        self._counters.set(skill.name, (*skill.counter_examples, *skill.not_for, *not_for))
        self._set_examples(skill.name, skill.examples)

    def remove(self, name: str) -> None:
        self.index.remove(name)
        self._counters.set(name, ())
        self._set_examples(name, ())
        del self._purposes[name]

    def _set_examples(self, name: str, examples: Iterable[str]) -> None:
        for key in self._examples.pop(name, ()):
            del self._exemplified[key][name]
        for key in filter(None, map(wording_key, examples)):
            self._examples.setdefault(name, set()).add(key)
            self._exemplified.setdefault(key, {})[name] = None

    def purpose(self, name: str) -> str:
        """A skill's name and description, less what it is not for."""
        return self._purposes[name]

    async def prepare(self) -> tuple[Degradation, ...]:
        degraded = await self._others.prepare()
        if not _lacks_embedder(degraded):
            degraded += await self.index.prepare()
        return tuple(dict.fromkeys(degraded))

    async def rank(
        self, query: Query, k: int, where: Mask | None = None, also: Iterable[str] = ()
    ) -> Ranking:
        """At least the best `k` of the rows `where`, and those of `also` whatever their evidence."""
        degraded = await self._others.prepare()
        scores = await self.index.score(query, where=where, lexical_only=_lacks_embedder(degraded))
        zero = self._zero(scores)
        signals = _signals(scores, zero)
        key = wording_key(query) if isinstance(query, str) and (self._exemplified or self._counters) else ""
        exemplified = self._exemplified.get(key, {})

        rows = best_rows(np.add.reduce(list(signals.values())) * scores.allowed, max(k, 0) + SHORTLIST)
        rows += [self.index.row(name) for name in (*also, *exemplified) if name in self.index]
        shortlist = {row: self._candidate(row, signals) for row in rows if scores.allowed[row]}
        if scores.vector is not None and len(shortlist) > 2:
            self._favour_peers(shortlist)

        leaders = sorted(shortlist, key=lambda row: -shortlist[row].evidence)[:2]
        for row, candidate in shortlist.items():
            rivals = [other for other in leaders if other != row][:1]
            doubt, text = self._counters.doubt(candidate.name, rivals, scores, key, 1 - zero)
            if doubt > 0.02:
                candidate.doubt, candidate.against = doubt, text
                candidate.move("counter-example", candidate.evidence * (1 - doubt))
        if leaders and shortlist[leaders[0]].doubt > 0.4:
            self._lift_look_alike(leaders[0], shortlist, scores, signals)

        ranking = Ranking({c.name: c for c in shortlist.values()}, (*degraded, *scores.degraded))
        lead = ranking.lead
        for row, candidate in shortlist.items():
            candidate.terms = partial(scores.terms, row)
            if candidate.name in exemplified and candidate.doubt < 1:
                candidate.move("example", 2 * lead)
        return ranking

    def _candidate(self, row: int, signals: Mapping[str, Floats]) -> Candidate:
        own = {signal: value for signal, values in signals.items() if (value := values.item(row))}
        return Candidate(self.index.ids[row] or "", own)

    def _zero(self, scores: Scores) -> float:
        if scores.vector is None:
            return 0
        return float(np.clip(np.mean(self._others.vectors(range(len(_SMALL_TALK))) @ scores.vector), 0, 0.9))

    def _favour_peers(self, shortlist: Mapping[int, Candidate]) -> None:
        """Relevance feedback: skills like the leaders rise, and the best evidence stays what it was."""
        evidence = np.array([candidate.evidence for candidate in shortlist.values()])
        vectors = self.index.vectors(list(shortlist))
        shares = np.exp((evidence - evidence.max()) * 3)
        likeness = np.maximum(vectors @ (shares @ vectors), 0) / shares.sum()
        raised = evidence + PEERS * likeness * (evidence > 0)
        raised *= evidence.max() / (raised.max() or 1)
        for candidate, value in zip(shortlist.values(), raised.tolist(), strict=True):
            candidate.move("peers", value)

    def _lift_look_alike(
        self, row: int, shortlist: dict[int, Candidate], scores: Scores, signals: Mapping[str, Floats]
    ) -> None:
        """A request that looks like the leader's and is not, is likely for the skill that looks like it.

        That is only a guess, so it never makes a skill fit.
        """
        leader = shortlist[row]
        against = self._counters.terms(leader.name, leader.against or "")
        described = [*content_terms(self.purpose(leader.name))[:100], *sorted(against)]
        likeness = self.index.lexicon.score({term: self.weigh(term) for term in described}) * scores.allowed
        likeness[row] = 0
        for other in best_rows(likeness, 1):
            if other not in shortlist:
                shortlist[other] = self._candidate(other, signals)
            candidate = shortlist[other]
            lifted = candidate.evidence - leader.signals.get("counter-example", 0) * (1 - candidate.doubt)
            candidate.move("look-alike", max(candidate.evidence, min(lifted, 0.9 * ENOUGH)))


def _signals(scores: Scores, zero: float) -> dict[str, Floats]:
    words = sum(0.25 if term >= "\u3040" else 1 for term in scores.weights)  # a Chinese word is four terms
    if scores.semantic is None:
        # So that one shared Chinese character is not enough, as one English word is.
        worth = math.pow(words / (len(scores.weights) or 1), 0.35)
        return {"words": scores.lexical * (WORDS_ALONE * worth)}
    # In a long request the job is a smaller part of the text, so the same cosine says more.
    length = math.pow(min(1 + words, 20) / 8, 0.4)
    meaning = np.maximum(scores.semantic - zero, 0) * (MEANING * length / (1 - zero))
    return {"words": scores.lexical * (WORDS * math.sqrt(length)), "meaning": meaning}


def _lacks_embedder(degraded: Iterable[Degradation]) -> bool:
    return any(degradation.stage == "embedder" for degradation in degraded)

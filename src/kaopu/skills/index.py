"""The registry of skills, and the choice among them."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kaopu.core.errors import ConfigError, Fault, InputError, NotFound
from kaopu.core.messages import ChatModel
from kaopu.search import Degradation, Embedder, FileCache, Reranker, VectorCache, load_embedder, load_reranker
from kaopu.search.lexical import Mask

from .candidates import ENOUGH, Candidate, Ranking
from .choice import Choice, Match, Matches, Verdict
from .corrections import Correction, Learned, append_correction, corrections_file, read_corrections
from .followups import carry, is_follow_up
from .loading import load_skills
from .ranking import Ranker
from .skill import Skill
from .wording import MAX_WORDING, schema_words, wording_key

TIE = 0.95  # a skill with this share of the best one's evidence ties with it
RERANKED = 10
# What a reranker's lowest and highest grades multiply the evidence by. A cross-encoder is trusted less.
BY_MODEL, BY_CROSS_ENCODER = (0.2, 1.8), (0.9, 1.3)


class SkillIndex:
    """Finds the few skills that a request needs.

    `cache` keeps the skills' vectors across restarts: a file's path, or a `VectorCache`. `corrections` is the
    file in which `correct` keeps what it is told.
    """

    def __init__(
        self,
        skills: Iterable[Skill] = (),
        embedder: str | Embedder | None = None,
        *,
        reranker: str | Reranker | ChatModel | None = None,
        cache: str | os.PathLike[str] | VectorCache | None = None,
        corrections: str | os.PathLike[str] | None = None,
    ) -> None:
        vectors = FileCache(cache) if isinstance(cache, str | os.PathLike) else cache
        self._ranker = Ranker(None if embedder is None else load_embedder(embedder), vectors)
        self._reranker = None if reranker is None else load_reranker(reranker)
        self._skills: dict[str, Skill] = {}
        self._domains: dict[str | None, set[str]] = {}
        self._domain_masks: dict[frozenset[str], Mask] = {}
        self.corrections = None if corrections is None else Path(corrections)
        self._learned = Learned()
        for correction in read_corrections(self.corrections) if self.corrections else ():
            self._learned.learn(correction)
        for skill in skills:
            if isinstance(skill, Skill) and skill.name in self._skills:
                raise ConfigError(f"{skill.name!r} is a duplicate name: two skills have it. Rename one.")
            self.add(skill)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], embedder: str | Embedder | None = None, **more: Any
    ) -> SkillIndex:
        """The skills of a folder or a catalogue, with the corrections that are kept beside them."""
        skills = load_skills(path)
        return cls(skills, embedder, **{"corrections": corrections_file(Path(path).expanduser()), **more})

    def __len__(self) -> int:
        return len(self._skills)

    def __iter__(self) -> Iterator[Skill]:
        return iter(self._skills.values())

    def __contains__(self, name: object) -> bool:
        return name in self._skills

    def __getitem__(self, name: str) -> Skill:
        if name not in self._skills:
            raise NotFound(f"There is no skill named {name!r}.")
        return self._skills[name]

    def add(self, skill: Skill) -> None:
        """Add a skill, or replace the one of that name."""
        if not isinstance(skill, Skill):
            raise ConfigError(f"{skill!r} is not a Skill. Use Skill.from_tool(tool) or load_skills(path).")
        if skill.name in self._skills:
            self._domains[self._skills[skill.name].domain].discard(skill.name)
        self._skills[skill.name] = skill
        self._domains.setdefault(skill.domain, set()).add(skill.name)
        self._domain_masks.clear()
        self._ranker.add(self._learned.applied(skill))

    def remove(self, name: str) -> None:
        self._domains[self[name].domain].discard(name)
        del self._skills[name]
        self._ranker.remove(name)

    def corrected(self) -> list[Skill]:
        """The skills as they are searched, with corrected picks among their examples. Not for showing to users."""
        return [self._learned.applied(skill) for skill in self]

    async def prepare(self) -> tuple[Degradation, ...]:
        """Embed the skills now, rather than in the first search, and give what failed."""
        return await self._ranker.prepare()

    async def search(
        self,
        query: str,
        k: int = 5,
        *,
        allowed: Collection[str] | None = None,
        domain: str | Collection[str] | None = None,
    ) -> Matches:
        """The best `k` skills. A score lies between 0 and 1, and from 0.5 the skill fits, in any index.

        Only `allowed` names are considered, and only skills of `domain` or of no domain.
        """
        ranking = await self._ranker.rank(query, k, self._where(allowed, domain))
        await self._rerank(ranking, query)
        return Matches([*map(self._match, ranking.best()[: max(k, 0)])], ranking.degraded)

    async def select(
        self,
        query: str,
        *,
        history: Sequence[str] = (),
        in_play: Collection[str] = (),
        allowed: Collection[str] | None = None,
        domain: str | Collection[str] | None = None,
        k: int = 5,
    ) -> Choice:
        """Choose for a turn of a chat: pick one skill, or find that none fits or that some tie.

        `history` is the user's earlier messages, oldest first, and `in_play` the skills last used.
        """
        where = self._where(allowed, domain)
        recent = _many(history)[-3:]
        earlier = {text: 0.5 ** (len(recent) - 1 - at) for at, text in enumerate(recent)}
        past = await self._ranker.rank(earlier, k, where) if earlier else Ranking()
        in_play = _many(in_play)
        ranking = await self._ranker.rank(query, k, where, also=[*in_play, *past.candidates])
        ranking.degraded += past.degraded
        playing = [ranking.candidates[name] for name in in_play if name in ranking.candidates]
        if not in_play:
            last = [candidate.name for candidate in past.best()[:1] if candidate.evidence >= ENOUGH]
            playing = [ranking.candidates[name] for name in last if name in ranking.candidates]
        follow_up = is_follow_up(query, ranking, playing, self._ranker)
        carry(ranking, past, playing, follow_up)
        if not follow_up:  # a reranker could only be misled by "那明天呢"
            await self._rerank(ranking, query)

        best = ranking.best()
        fits = bool(best) and best[0].evidence >= ENOUGH
        picked = tuple(c.name for c in best[: max(k, 2)] if fits and c.evidence >= TIE * best[0].evidence)
        verdict: Verdict = "none" if not picked else "tie" if len(picked) > 1 else "picked"
        # A skill in play keeps a place among the k, though never at the cost of the first.
        kept = list(dict.fromkeys([*best[:1], *(c for c in best if c in playing), *best]))[: max(k, 0)]
        matches = tuple(self._match(candidate) for candidate in best if candidate in kept)
        return Choice(verdict, picked, matches, follow_up, tuple(dict.fromkeys(ranking.degraded)))

    def _match(self, candidate: Candidate) -> Match:
        if candidate.against and self._learned.holds(candidate.name, candidate.against):
            candidate.against = "a corrected pick"  # its words may be another user's
        return candidate.match()

    def _where(self, allowed: Collection[str] | None, domain: str | Collection[str] | None) -> Mask | None:
        index = self._ranker.index
        mask = None if allowed is None else index.mask(_many(allowed))
        if domain is None:
            return mask
        domains = frozenset(_many(domain))
        if domains not in self._domain_masks:
            if len(self._domain_masks) > 256:
                self._domain_masks.clear()
            names = (name for each in (None, *domains) for name in self._domains.get(each, ()))
            self._domain_masks[domains] = index.mask(names)
        return (
            self._domain_masks[domains] if mask is None else np.logical_and(mask, self._domain_masks[domains])
        )

    async def _rerank(self, ranking: Ranking, query: str) -> None:
        if self._reranker is None or not (best := ranking.best()[:RERANKED]):
            return
        # A cross-encoder would take "not for" text as a match, so only a model that reads is shown it.
        describe = Skill.card if self._reranker.reads else self._plainly
        low, high = BY_MODEL if self._reranker.reads else BY_CROSS_ENCODER
        try:
            grades = await self._reranker.relevance(query, [describe(self._skills[c.name]) for c in best])
        except Fault as fault:
            ranking.degraded += (Degradation.of("reranker", fault),)
            return
        graded = dict(zip(best, grades, strict=True))
        for candidate in ranking.candidates.values():
            factor = high if "example" in candidate.signals else low + (high - low) * graded.get(candidate, 0)
            candidate.move("rerank", candidate.evidence * factor)

    def _plainly(self, skill: Skill) -> str:
        return " ".join(
            [self._ranker.purpose(skill.name), *skill.examples[:3], *schema_words(skill.parameters)]
        )[:600]

    async def correct(self, request: str, right: str, *, wrong: str | None = None) -> None:
        """Learn that `request` is for the skill `right`, and not for `wrong`.

        It steers every user's searches from now on, but is never shown on a card or in a reason.
        """
        correction = Correction(
            request.strip(), self[right].name, None if wrong is None else self[wrong].name
        )
        if not wording_key(request):
            raise InputError(f"A request to learn from needs words, and at most {MAX_WORDING} characters.")
        if right == wrong:
            raise InputError(f"{right!r} cannot be both the right skill and the wrong one.")
        if self.corrections:
            await asyncio.to_thread(append_correction, self.corrections, correction)
        for name in self._learned.learn(correction):
            if name in self._skills:
                self.add(self._skills[name])


def _many(given: str | Collection[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)

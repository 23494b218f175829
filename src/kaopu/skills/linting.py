"""Finds the skills that will be taken for each other, before a user does."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from kaopu.core.errors import Fault, Kind
from kaopu.search import Embedder, MemoryCache, VectorCache, content_terms, load_embedder

from .candidates import ENOUGH
from .ranking import Ranker
from .skill import Skill
from .wording import split_description, spoken

FOLDS = 3
# The share of the right skill's evidence at which another is confusable. A skill's description matches it
# word for word, so there the bar is lower.
CLOSE_ON_EXAMPLE, CLOSE_ON_DESCRIPTION = 0.95, 0.45


@dataclass(frozen=True, slots=True)
class Mistake:
    """A request meant for one skill that another may take. At a `closeness` over 0.5, the other leads."""

    request: str
    meant: str
    taken: str
    closeness: float


@dataclass(frozen=True, slots=True)
class Confusion:
    """Two skills, the requests that confuse them (worst first), and what to do about it."""

    skills: tuple[str, str]
    mistakes: tuple[Mistake, ...]
    merge: bool
    suggestion: str


async def lint(
    skills: Iterable[Skill],
    embedder: str | Embedder | None = None,
    *,
    cache: VectorCache | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> list[Confusion]:
    """Confusable pairs, worst first. Raises `Fault` if the embedder fails.

    Each skill's description and examples are tried as requests. An example is taken out of the index while
    it is tried, since it would find itself.
    """
    by_name = {skill.name: skill for skill in skills}
    ranker = Ranker(None if embedder is None else load_embedder(embedder), cache or MemoryCache())
    mistakes: list[Mistake] = []
    total = sum(1 + len(skill.examples) for skill in by_name.values())
    for done, trial in enumerate(_trials(ranker, list(by_name.values())), 1):
        mistakes += await _try(ranker, *trial)
        progress(done, total)

    pairs: dict[frozenset[str], list[Mistake]] = {}
    for mistake in sorted(mistakes, key=lambda mistake: -mistake.closeness):
        pairs.setdefault(frozenset((mistake.meant, mistake.taken)), []).append(mistake)
    ordered = sorted(pairs.values(), key=lambda found: -sum(mistake.closeness for mistake in found))
    return [_confusion(by_name[found[0].meant], by_name[found[0].taken], found) for found in ordered]


def _trials(ranker: Ranker, skills: Sequence[Skill]) -> Iterator[tuple[str, str, float]]:
    """Each skill's name with a request and its bar, given while `ranker` holds what it should for them."""
    for skill in skills:
        ranker.add(skill)
    for skill in skills:
        yield skill.name, split_description(skill.description)[0] or spoken(skill.name), CLOSE_ON_DESCRIPTION
    for fold in range(FOLDS):
        held_out = {skill: skill.examples[fold::FOLDS] for skill in skills if skill.examples}
        for skill, requests in held_out.items():
            ranker.add(replace(skill, examples=[text for text in skill.examples if text not in requests]))
        for skill, requests in held_out.items():
            yield from ((skill.name, request, CLOSE_ON_EXAMPLE) for request in requests)


async def _try(ranker: Ranker, name: str, request: str, close: float) -> list[Mistake]:
    ranking = await ranker.rank(request, 3, also=[name])
    if failed := [degradation.reason for degradation in ranking.degraded if degradation.stage == "embedder"]:
        raise Fault(Kind.DOWN, failed[0])
    own = ranking.candidates[name].evidence
    return [
        Mistake(request, name, rival.name, round(rival.evidence / (rival.evidence + own), 3))
        for rival in ranking.best()[:2]
        if rival.name != name and rival.evidence >= max(ENOUGH, close * own)
    ]


def _overlap(first: Iterable[str], second: Iterable[str]) -> float:
    one, other = set(first), set(second)
    return len(one & other) / len(one | other) if one or other else 1


def _parameters(skill: Skill) -> Iterable[str]:
    properties = (skill.parameters or {}).get("properties")
    return properties if isinstance(properties, dict) else ()


def _confusion(meant: Skill, taken: Skill, mistakes: Sequence[Mistake]) -> Confusion:
    purposes = (content_terms(split_description(skill.description)[0]) for skill in (meant, taken))
    merge = _overlap(*purposes) >= 0.6 and _overlap(_parameters(meant), _parameters(taken)) >= 0.5
    quoted = json.dumps(mistakes[0].request, ensure_ascii=False)
    suggestion = f"Add {quoted} to the counter-examples of {taken.name}."
    if merge:
        words = [spoken(skill.name).split() for skill in (meant, taken)]
        values = [" ".join(word for word in own if word not in other) for own, other in (words, words[::-1])]
        choice = f" that chooses between {values[0]!r} and {values[1]!r}" if all(values) else ""
        suggestion = f"They do nearly the same. Merge them into one skill with a parameter{choice}."
    return Confusion((meant.name, taken.name), tuple(mistakes), merge, suggestion)

"""Finds the skills that will be taken for each other, before a user does."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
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
    skills: Iterable[Skill], embedder: str | Embedder | None = None, *, cache: VectorCache | None = None
) -> list[Confusion]:
    """Confusable pairs, worst first. Raises `Fault` if the embedder fails.

    Each skill's description and examples are tried as requests. An example is taken out of the index while
    it is tried, since it would find itself.
    """
    by_name = {skill.name: skill for skill in skills}
    ranker = Ranker(None if embedder is None else load_embedder(embedder), cache or MemoryCache())
    for skill in by_name.values():
        ranker.add(skill)
    mistakes: list[Mistake] = []
    for skill in by_name.values():
        description = split_description(skill.description)[0] or spoken(skill.name)
        mistakes += await _try(ranker, skill.name, description, CLOSE_ON_DESCRIPTION)
    for fold in range(FOLDS):
        held_out = {name: skill.examples[fold::FOLDS] for name, skill in by_name.items() if skill.examples}
        for name, requests in held_out.items():
            others = [example for example in by_name[name].examples if example not in requests]
            ranker.add(replace(by_name[name], examples=others))
        for name, requests in held_out.items():
            for request in requests:
                mistakes += await _try(ranker, name, request, CLOSE_ON_EXAMPLE)

    pairs: dict[frozenset[str], list[Mistake]] = {}
    for mistake in sorted(mistakes, key=lambda mistake: -mistake.closeness):
        pairs.setdefault(frozenset((mistake.meant, mistake.taken)), []).append(mistake)
    ordered = sorted(pairs.values(), key=lambda found: -sum(mistake.closeness for mistake in found))
    return [_confusion(by_name[found[0].meant], by_name[found[0].taken], found) for found in ordered]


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

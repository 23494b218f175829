"""Finds where documents disagree on what was asked."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from datetime import UTC, date, datetime
from itertools import chain

from kaopu.core.errors import Fault, InputError
from kaopu.core.evidence import Conflict
from kaopu.core.logs import get_logger
from kaopu.core.messages import ChatModel
from kaopu.core.phrases import language_of
from kaopu.evidence import by_model
from kaopu.evidence.claims import Answers, Claim
from kaopu.evidence.compare import Comparison
from kaopu.evidence.document import Document, as_documents
from kaopu.evidence.question import Asked
from kaopu.evidence.resolve import resolve
from kaopu.evidence.value import FIGURES, agree

MAX_DOCUMENTS = 200  # every pair is compared

_log = get_logger("kaopu.evidence")

Groups = list[list[Claim]]  # the claims of one conflict, by value


async def find_conflicts(
    question: str,
    documents: Sequence[Document | str],
    model: ChatModel | None = None,
    *,
    today: date | None = None,
) -> list[Conflict]:
    """The disagreements among `documents` on what `question` asks, or an empty list.

    Rules read figures and names. `model` is asked once, and only if they leave the matter open; if it
    fails, the rules' result stands. A document dated after `today` is not yet in force.
    """
    documents = as_documents(documents)
    if len(documents) > MAX_DOCUMENTS:
        raise InputError(
            f"At most {MAX_DOCUMENTS} documents can be compared. Retrieve the relevant ones first."
        )
    answers = await asyncio.to_thread(read, question, documents)
    conflicts, fault = await conflicts_among(answers, model, today)
    if fault:
        _log.warning("Conflicts were sought by rule alone: %s", fault)
    return conflicts


def read(question: str, documents: Sequence[Document]) -> list[Answers]:
    asked = Asked(question)
    return [Answers(asked, document, number) for number, document in enumerate(documents)]


async def conflicts_among(
    answers: Sequence[Answers], model: ChatModel | None, today: date | None
) -> tuple[list[Conflict], Fault | None]:
    if len(answers) < 2:
        return [], None
    found, settled = await asyncio.to_thread(_by_rule, answers)
    fault = None
    if model and not settled:
        try:
            found = await by_model.disagreements(model, answers)
        except Fault as error:
            fault = error
    language = language_of(answers[0].asked.reading.text)
    day = (today or datetime.now(UTC).astimezone()).isoformat()[:10]
    conflicts = await asyncio.to_thread(lambda: [resolve(groups, language, day) for groups in found])
    # Both ends of a range of hours may be in dispute, and are one conflict.
    return list(dict.fromkeys(conflicts)), fault


def _by_rule(answers: Sequence[Answers]) -> tuple[list[Groups], bool]:
    """The conflicts, and whether the rules read enough that a model could add nothing."""
    comparison = Comparison(answers[0].asked, answers)
    conflicts: list[Groups] = []
    placed: dict[Claim, list[int]] = {}
    for pair in comparison.disputes():
        if set(placed.get(pair[0], ())) & set(placed.get(pair[1], ())):
            continue
        # "$5" may dispute both "Pro: $9" and "Basic: $7", which do not dispute each other.
        groups = next(
            (g for g in conflicts if all(comparison.same_thing(c, s[0]) for c in pair for s in g)), None
        )
        if groups is None:
            conflicts.append(groups := [])
        for claim in pair:
            placed.setdefault(claim, []).append(id(groups))
            if not any(agree(claim.value, group[0].value) for group in groups):
                groups.append([claim])
    for groups in conflicts:
        _add_support(groups, comparison)
    conflicts = [
        groups for at, groups in enumerate(conflicts) if not any(_repeats(groups, g) for g in conflicts[:at])
    ]
    read_all = all(claims or not one.coverage for one, claims in comparison.claims.items())
    return conflicts, bool(conflicts) or (read_all and set(comparison.asked.kinds) <= FIGURES)


def _add_support(groups: Groups, comparison: Comparison) -> None:
    """Each further document that gives one of the values, and not so vaguely that it gives two."""
    for claim in chain.from_iterable(comparison.claims.values()):
        if all(claim.answers is not other.answers for group in groups for other in group):
            fitting = [
                g for g in groups if comparison.same_thing(claim, g[0]) and agree(claim.value, g[0].value)
            ]
            if len(fitting) == 1:
                fitting[0].append(claim)


def _repeats(groups: Groups, earlier: Groups) -> bool:
    """The same documents differ again in another part of the value: the state, after the city."""
    places = {
        (claim.answers, claim.reading.sentence(claim.value.start)) for group in earlier for claim in group
    }
    again = all(
        (group[0].answers, group[0].reading.sentence(group[0].value.start)) in places for group in groups
    )
    return again and groups[0][0].value.kind not in FIGURES

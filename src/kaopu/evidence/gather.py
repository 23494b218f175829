"""One turn's evidence: retrieve, judge, retry once, and settle disagreements before a model sees any."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from kaopu.core.errors import ConfigError, Fault, InputError
from kaopu.core.evidence import Authority, Conflict, Evidence, Passage
from kaopu.core.logs import get_logger
from kaopu.core.messages import ChatModel
from kaopu.core.secrets import redact_error
from kaopu.evidence import by_model
from kaopu.evidence.claims import Answers
from kaopu.evidence.conflicts import MAX_DOCUMENTS, conflicts_among, read
from kaopu.evidence.document import Document, Retriever, as_documents
from kaopu.evidence.question import keywords

if TYPE_CHECKING:
    from kaopu.search import Reranker

SUFFICIENT = 0.5  # the least support at which a passage is evidence
MAX_K = 50
_USEFUL = 0.45  # of the best passage's support, for another to be worth its room
_RECALLED = 4  # times k
_log = get_logger("kaopu.evidence")

Degraded = list[tuple[str, str]]


async def gather(
    question: str,
    retriever: Retriever | None,
    live: Sequence[Document | str] = (),
    model: ChatModel | None = None,
    reranker: str | Reranker | ChatModel | None = None,
    k: int = 5,
    *,
    today: date | None = None,
) -> Evidence:
    """`live` tool results and the best `k` passages, with any further one that disputes them.

    A retriever, reranker or model that fails is listed in `degraded`, and the rest goes on. Load a local
    reranker once, with `kaopu.search.load_reranker`, rather than naming it in every call.
    """
    if not 1 <= k <= MAX_K:
        raise InputError(f"k is the number of passages to give the model, from 1 to {MAX_K}, not {k}.")
    current = [replace(d, authority=Authority.LIVE) for d in as_documents(live) if d.text.strip()]
    current = current[-(MAX_DOCUMENTS - 2 * MAX_K) :]
    degraded: Degraded = []
    queries, stored = [], []
    if retriever and question.strip():
        queries = [question]
        stored = await _search(question, retriever, reranker, k, degraded)
        other = "" if stored or current else await _reword(question, model, degraded)
        if other and other != question:
            queries.append(other)
            # A rule's synonyms widen the search, but what it finds must still answer the question itself.
            judged = other if model and all(stage != "reformulation" for stage, _ in degraded) else question
            stored = await _search(other, retriever, reranker, k, degraded, judged)

    settled = await _settle(question, current, stored, model, k, today)
    return replace(
        settled, queries=tuple(queries), degraded=tuple(dict.fromkeys([*degraded, *settled.degraded]))
    )


async def _settle(
    question: str,
    live: Sequence[Document],
    stored: Sequence[Document],
    model: ChatModel | None,
    k: int,
    today: date | None,
) -> Evidence:
    """The documents as numbered passages, with their disagreements."""
    documents = [*live, *stored]
    conflicts, fault = await conflicts_among(await asyncio.to_thread(read, question, documents), model, today)
    # A conflict with one of the first `k` brings in its other side, and all between so that numbers hold.
    conflicts = [conflict for conflict in conflicts if min(_involved(conflict)) < len(live) + k]
    count = max([len(live) + k, *(max(_involved(conflict)) + 1 for conflict in conflicts)])
    passages = tuple(
        _passage(number, document, conflicts) for number, document in enumerate(documents[:count], 1)
    )
    degraded = (("conflicts", str(fault)),) if fault else ()
    return Evidence(question, passages, tuple(conflicts), bool(passages), degraded=degraded)


async def with_live(evidence: Evidence, results: Sequence[Document], today: date | None = None) -> Evidence:
    """`evidence` as it is, unless tools' `results` dispute it. Then they come first, and overrule it."""
    live = [replace(result, authority=Authority.LIVE) for result in results]
    stored = [
        Document(
            p.text,
            p.source,
            p.authority,
            p.at,
            version=p.version,
            title=p.title,
            heading=p.heading,
            page=p.page,
        )
        for p in evidence.passages
    ]
    weighed = await _settle(evidence.question, live, stored, None, len(stored), today)
    if all(min(_involved(conflict)) >= len(live) for conflict in weighed.conflicts):
        return evidence
    return replace(weighed, queries=evidence.queries, degraded=evidence.degraded)


def bears_on(question: str, texts: Sequence[str]) -> bool:
    """Whether one of `texts` has enough of the question's words to be evidence for it."""
    return any(answers.coverage >= SUFFICIENT for answers in read(question, as_documents(texts)))


async def _search(
    query: str,
    retriever: Retriever,
    reranker: str | Reranker | ChatModel | None,
    k: int,
    degraded: Degraded,
    question: str | None = None,
) -> list[Document]:
    """Up to `2 * k` passages in order, or none if not one of them is good enough."""
    try:
        found = await retriever.retrieve(query, _RECALLED * k)
    except ConfigError:
        raise
    except Exception as error:
        _log.warning("The retriever failed", exc_info=True)
        degraded.append(("retriever", redact_error(f"{type(error).__name__}: {error}")[:300]))
        return []
    degraded += getattr(found, "degraded", ())
    documents = list(dict.fromkeys(as_documents(found)))[: _RECALLED * k]
    question = question or query
    supports = [_support(answers) for answers in await asyncio.to_thread(read, question, documents)]
    ranked = list(zip(documents, supports, strict=True))
    if reranker and documents:
        from kaopu.search import load_reranker

        texts = [
            f"{document.heading or document.title or ''}\n{document.text}".strip() for document in documents
        ]
        try:
            grades = await load_reranker(reranker).relevance(question, texts)
        except Fault as fault:
            degraded.append(("reranker", str(fault)[:300]))
        else:
            # A reranker can rescue a paraphrase, and can reject what only shares the question's words.
            order = sorted(range(len(documents)), key=lambda at: -grades[at])
            ranked = [(documents[at], max(grades[at], min(supports[at], grades[at] * 10))) for at in order]
    best = max((support for _, support in ranked), default=0)
    if best < SUFFICIENT:
        return []
    # Those that fall short may still hold one part of an answer, but never displace one that does not.
    useful = [pair for pair in ranked if pair[1] >= best * _USEFUL]
    return [document for document, _ in sorted(useful, key=lambda pair: pair[1] < SUFFICIENT)][: 2 * k]


def _support(answers: Answers) -> float:
    return max(answers.coverage, answers.document.relevance or 0)


async def _reword(question: str, model: ChatModel | None, degraded: Degraded) -> str:
    if model:
        try:
            return await by_model.reword(model, question)
        except Fault as fault:
            degraded.append(("reformulation", str(fault)))
    return await asyncio.to_thread(keywords, question)


def _involved(conflict: Conflict) -> list[int]:
    return [statement.document for side in conflict.sides for statement in side.statements]


def _passage(number: int, document: Document, conflicts: Sequence[Conflict]) -> Passage:
    overruled = tuple(
        statement.value
        for conflict in conflicts
        if conflict.resolved
        for side in conflict.sides[1:]
        for statement in side.statements
        if statement.document == number - 1
    )
    return Passage(
        number,
        document.text,
        document.source,
        document.trust,
        document.time,
        document.version,
        document.title,
        document.heading,
        document.page,
        overruled,
    )

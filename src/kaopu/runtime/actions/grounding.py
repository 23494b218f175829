"""Answering from knowledge: finding the evidence, showing it, and holding the answer to it.

`kaopu.evidence` is imported where it is used, so that an agent with no knowledge never loads it.
"""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from kaopu.core import events as ev
from kaopu.core.errors import Kind
from kaopu.core.evidence import Authority, Evidence
from kaopu.core.phrases import is_question
from kaopu.core.state import Frame
from kaopu.core.task import HOUSEKEEPING
from kaopu.core.values import as_text, clean, redacted
from kaopu.runtime.actions.job import Job

if TYPE_CHECKING:
    from kaopu.evidence import Document

_ASKS = re.compile(
    r"[?？]|吗|嗎|呢|什么|什麼|多少|多久|几|幾|怎|哪|谁|誰|是否|如何|为何|介绍|告诉我|说说"
    r"|^\W*(?:please )?(?:wh(?:at|en|ere|ich|o|y)|how|is|are|do|does|did|can|tell|explain|describe|list)\b",
    re.IGNORECASE,
)
# Questions about the conversation itself, which no document could answer.
_ABOUT_US = re.compile(
    r"\b(?:repeat|rephrase|translate|summari[sz]e|shorten|simplify|explain|say|put) (?:that|it|this)\b"
    r"|\b(?:my name|who are you|how are you|what can you|what (?:did|have) (?:i|you|we)|what do you mean)\b"
    r"|你是谁|你好吗|你[能会](?:做|干)什么|再说一遍|重复一[下遍]|翻译|总结一下|刚才|我叫什么|我的名字|什么意思[?？]?$",
    re.IGNORECASE,
)
_CITES = re.compile(r"[\[【](\d{1,3})")
_LIVE, _LIVE_LENGTH = 5, 4000  # the latest results, and how much of each, to compare with the knowledge


async def find(job: Job, text: str, event: ev.MessageRead) -> tuple[ev.MessageRead, list[ev.Event]]:
    """`event` with the request's evidence. With no model it also answers, and with none found it may decline."""
    from kaopu.evidence import extract_answer, gather
    from kaopu.skills.followups import sounds_like_follow_up

    agent, frame, library = job.agent, job.frame, job.session.services.library
    state, question = job.session.state, text
    if not frame.parent and state.starts and sounds_like_follow_up(text):
        question = f"{state.history[state.starts[-1][0]].content[:300]} {text}"
    today = datetime.fromtimestamp(frame.turn.at, UTC).date()
    found = await gather(
        question, library.knowledge(agent), (), agent.background_model, library.reranker, today=today
    )
    evidence = redacted(found)
    event = replace(event, evidence=evidence)
    if not agent.models and (
        answer := await asyncio.to_thread(extract_answer, evidence, frame.turn.language)
    ):
        return replace(event, reply=answer), []
    # With tools, the answer may lie elsewhere. Without, a question that nothing bears on is not put to a model.
    if _wants_facts(text) and not (agent.models and (evidence.sufficient or agent.listed)):
        cause = "; ".join(f"{stage}: {reason}" for stage, reason in evidence.degraded)
        kind = Kind.DOWN if any(stage == "retriever" for stage, _ in evidence.degraded) else Kind.NO_EVIDENCE
        return event, [
            ev.FrameFailed(frame.id, kind, cause or "Nothing in the knowledge answers the question.")
        ]
    return event, []


async def weigh(job: Job) -> Evidence | None:
    """The frame's evidence. Where a tool has just contradicted it, the live result overrules the stored one."""
    frame = job.frame
    evidence = frame.read.evidence if frame.read else None
    results = list(_results(frame))[-_LIVE:] if evidence and evidence.passages else []
    if not evidence or not results:
        return evidence
    from kaopu.evidence import Document, gather

    live = [Document(text[:_LIVE_LENGTH], source=f"tool:{name}") for name, text in results]
    stored = [
        Document(
            p.text,
            p.source,
            p.authority,
            p.at,
            version=p.version,
            title=p.title,
            heading=p.heading,
            relevance=1,
        )
        for p in evidence.passages
    ]
    weighed = await gather(evidence.question, _These(stored), live, k=min(len(stored), 50))
    sides = (side for conflict in weighed.conflicts for side in conflict.sides)
    return weighed if any(side.statements[0].authority is Authority.LIVE for side in sides) else evidence


def vet(job: Job, evidence: Evidence, replied: ev.ModelReplied) -> ev.ModelReplied:
    """Check an answer's citations and figures, and add its sources and any disagreement that is still open."""
    from kaopu.evidence import check_citations, list_sources

    frame = job.frame
    text = "\n".join(_strings(replied.output)) if job.agent.output else replied.text
    request = frame.history[frame.request].content
    results = [result[:20_000] for _, result in _results(frame)]
    known = "\n".join([request[-4000:], *job.context().constraints, *results[-20:]])
    problems = check_citations(text, evidence.passages, known)
    if results or job.agent.output or not _wants_facts(request) or is_question(text):
        problems = [problem for problem in problems if problem.kind != "no_citation"]
    if problems:
        return replace(replied, problem=clean(" ".join(problem.message for problem in problems[:5])))
    cited = {int(number) for number in _CITES.findall(text)}
    disputes = [conflict.text for conflict in evidence.conflicts if not conflict.resolved]
    sources = list_sources([p for p in evidence.passages if p.number in cited], frame.turn.language)
    weighed = evidence if frame.read and evidence is not frame.read.evidence else None
    return replace(replied, caveats=tuple(filter(None, (*disputes, sources))), evidence=weighed)


@dataclass
class _These:
    documents: Sequence[Document]

    async def retrieve(self, query: str, k: int = 5) -> Sequence[Document]:
        return self.documents


def _wants_facts(text: str) -> bool:
    return bool(_ASKS.search(text[-600:])) and not _ABOUT_US.search(text[-600:])


def _results(frame: Frame) -> Iterator[tuple[str, str]]:
    for batch in frame.batches[-20:]:
        for call in batch:
            if call.done and not call.fault and call.name not in HOUSEKEEPING:
                yield call.name, call.text or as_text(call.result)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)

"""Answering from knowledge: finding the evidence, showing it, and holding the answer to it.

`kaopu.evidence` is imported where it is used, so that an agent with no knowledge never loads it.
"""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import Any

from kaopu.core import events as ev
from kaopu.core.errors import Kind
from kaopu.core.evidence import Evidence
from kaopu.core.phrases import is_question
from kaopu.core.state import Frame
from kaopu.core.task import HOUSEKEEPING
from kaopu.core.values import as_text, clean
from kaopu.runtime.actions.job import Job, log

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
_EARLIER = 4  # messages that a question may lean on
_LIVE, _LIVE_LENGTH = 5, 4000  # the latest results, and how much of each, to compare with the knowledge


async def find(job: Job, text: str, event: ev.MessageRead) -> tuple[ev.MessageRead, list[ev.Event]]:
    """`event` with the request's evidence. With no model it also answers, and with none found it may decline."""
    from kaopu.evidence import extract_answer

    agent, frame = job.agent, job.frame
    evidence = await _evidence(job, await asyncio.to_thread(_question, text, _earlier(job)))
    event = replace(event, evidence=evidence)
    if not agent.models and (
        answer := await asyncio.to_thread(extract_answer, evidence, frame.turn.language)
    ):
        return replace(event, reply=answer), []
    # A question that nothing bears on is not put to a model, unless the answer may lie with a tool.
    if not _wants_facts(text) or (
        agent.models and (evidence.sufficient or agent.listed or await _told(job, event, evidence.question))
    ):
        return event, []
    cause = "; ".join(f"{stage}: {reason}" for stage, reason in evidence.degraded)
    kind = Kind.DOWN if any(stage == "retriever" for stage, _ in evidence.degraded) else Kind.NO_EVIDENCE
    return event, [ev.FrameFailed(frame.id, kind, cause or "Nothing in the knowledge answers the question.")]


def _earlier(job: Job) -> list[str]:
    """The user's last messages before this one, oldest first."""
    state = job.session.state
    starts = [] if job.frame.parent else state.starts[-_EARLIER:]
    return [state.history[at].content[:2000] for at, turn in starts if turn != job.frame.turn.number]


def _question(text: str, earlier: Sequence[str]) -> str:
    """The request as it would be put to someone who had not heard the questions before it."""
    from kaopu.evidence.followups import standing_alone
    from kaopu.skills.followups import MAX_CHARACTERS, sounds_like_follow_up

    question = ""
    for said in (*earlier, text):
        leans = question and len(said) <= MAX_CHARACTERS and not _ABOUT_US.search(said)
        question = standing_alone(said, question, continues=sounds_like_follow_up(said)) if leans else said
    return question


async def _evidence(job: Job, question: str) -> Evidence:
    """With Redis, a user who asks the same of the same knowledge is given what was found before."""
    from kaopu.evidence import gather

    agent, services, today = job.agent, job.session.services, _today(job)
    retriever, reranker = services.library.knowledge(agent), services.library.reranker

    async def search() -> Evidence:
        return await gather(question, retriever, (), agent.background_model, reranker, today=today)

    version = getattr(retriever, "version", None)
    if not (services.cache and callable(version) and (before := await _known(version))):
        return await search()
    steady = False

    async def search_steadily() -> Evidence:
        nonlocal steady
        evidence = await search()
        steady = await _known(version) == before
        return evidence

    grants = await job.grants()
    models = [getattr(model, "name", None) for model in (agent.background_model, reranker)]
    asker = [job.session.agent.name, agent.name, None if grants is None else sorted(grants)]
    return await services.cache.get(
        job.context().user,
        ["evidence", *asker, question],
        [before, *models, today.isoformat()],
        search_steadily,
        Evidence,
        keep=lambda evidence: steady and not evidence.degraded,
    )


async def _known(version: Callable[[], Awaitable[object]]) -> object:
    """A retriever that cannot give its version is searched all the same, which records any failure."""
    try:
        return await version()
    except Exception:
        log.warning("The retriever's version() failed, so nothing is cached", exc_info=True)
        return None


async def weigh(job: Job) -> Evidence | None:
    """The frame's evidence. Where a tool has just contradicted it, the live result overrules the stored one."""
    frame = job.frame
    evidence = frame.read.evidence if frame.read else None
    results = list(_results(frame))[-_LIVE:] if evidence and evidence.passages else []
    if not evidence or not results:
        return evidence
    from kaopu.evidence import Document
    from kaopu.evidence.gather import with_live

    live = [Document(text[:_LIVE_LENGTH], source=f"tool:{name}") for name, text in results]
    return await with_live(evidence, live, _today(job))


def vet(job: Job, evidence: Evidence, replied: ev.ModelReplied) -> ev.ModelReplied:
    """Check an answer's citations and figures, and add its sources and any disagreement that is still open."""
    from kaopu.evidence import check_citations, list_sources
    from kaopu.evidence.citations import cited_in
    from kaopu.evidence.gather import bears_on

    frame = job.frame
    text = "\n".join(_strings(replied.output)) if job.agent.output else replied.text
    request = frame.history[frame.request].content
    results = [result[:20_000] for _, result in _results(frame)]
    told = _statements(job, frame.read)
    problems = check_citations(text, evidence.passages, request[-4000:], known=[*told, *results[-20:]])
    uncited = [problem for problem in problems if problem.kind == "no_citation"]
    asked = _wants_facts(request) and not (results or job.agent.output or is_question(text))
    if uncited and (not asked or bears_on(evidence.question, told)):
        problems.remove(uncited[0])
    if problems:
        return replace(replied, problem=clean(" ".join(problem.message for problem in problems[:5])))
    cited = cited_in(text)
    disputes = [conflict.text for conflict in evidence.conflicts if not conflict.resolved]
    sources = list_sources([p for p in evidence.passages if p.number in cited], frame.turn.language)
    weighed = evidence if frame.read and evidence is not frame.read.evidence else None
    return replace(replied, caveats=tuple(filter(None, (*disputes, sources))), evidence=weighed)


async def _told(job: Job, read: ev.MessageRead, question: str) -> bool:
    from kaopu.evidence.gather import bears_on

    return await asyncio.to_thread(bears_on, question, _statements(job, read))


def _statements(job: Job, read: ev.MessageRead | None) -> list[str]:
    """What the model has been told besides the evidence: by the agent's author, and by the user."""
    skills = job.session.services.library.skills(job.agent)
    in_play = [name for name in job.session.state.in_play if skills and name in skills.index]
    bodies = [skills.index[name].body[:20_000] for name in in_play if skills]
    remembered = [m.text[:2000] for m in (read.memories if read else ()) if m.source == "user"]
    said = [text for text in (*_earlier(job), *remembered) if not _ASKS.search(text)]
    return [job.agent.instructions[:20_000], *bodies, *job.context().constraints, *said]


def _today(job: Job) -> date:
    return datetime.fromtimestamp(job.frame.turn.at, UTC).astimezone().date()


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

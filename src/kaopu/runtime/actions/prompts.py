"""Gathering what a frame's prompt is made from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import TypeVar

from kaopu.context.prompt import Material, Prompter, Setup
from kaopu.context.trust import ONLY_IF_DONE, ORDER, SAME_LANGUAGE, data, notice
from kaopu.core.evidence import Evidence
from kaopu.core.memory import Memory
from kaopu.core.messages import ChatModel
from kaopu.core.state import Frame
from kaopu.planning.status import status
from kaopu.runtime import builtins
from kaopu.runtime.agent import Agent
from kaopu.runtime.session import Session
from kaopu.tools import Tool

T = TypeVar("T")

NO_EVIDENCE = "NO_EVIDENCE"
_DECLINE = (
    "If the facts that are asked for are not in the evidence, your instructions, a skill, a tool's result or "
    f"what the user has said, reply only {NO_EVIDENCE}."
)
_GRAPH = (
    'The calls of one reply run together. An argument {"$result": "1.price"} stands for the field price of '
    "the result of that reply's first call."
)


@lru_cache(1024)
def setup_of(agent: Agent, hidden: tuple[str, ...] = (), *, constrained: bool = False) -> Setup:
    tools = tuple(tool.spec for tool in agent.listed if tool.name not in hidden)
    lifetimes = {
        tool.name: tool.fresh_for
        for tool in agent.tools.values()
        if isinstance(tool, Tool) and tool.fresh_for
    }
    needed = {
        ONLY_IF_DONE: bool(tools),
        SAME_LANGUAGE: agent.context.tell_language,
        _GRAPH: len(tools) > 1 and not constrained,
    }
    rules = tuple(rule for rule, applies in needed.items() if applies)
    recall, retrieves = builtins.recall().spec, agent.knowledge is not None
    return Setup(agent.instructions, tools, agent.output_schema, recall, lifetimes, retrieves, rules)


def prompter_for(
    session: Session, agent: Agent, frame: Frame, model: ChatModel, window: int | None = None
) -> Prompter:
    """The one that has this history's counts, unless the window or the tools have changed."""
    hidden = frame.read.hidden if frame.read else ()
    setup = setup_of(agent, hidden, constrained=getattr(model, "constrains", False))
    kept = frame.scratch if frame.parent else session.scratch
    prompter: Prompter | None = kept.get(id(model))
    # A window that a provider's refusal has shown to be smaller stays smaller.
    size = window or min(model.window, kept.get((id(model), "window"), model.window))
    if not prompter or prompter.setup is not setup or prompter.window != size:
        prompter = kept[id(model)] = Prompter(agent.context, setup, size)
    return prompter


def remember_window(session: Session, frame: Frame, model: ChatModel, window: int) -> None:
    (frame.scratch if frame.parent else session.scratch)[id(model), "window"] = window


def material_for(session: Session, agent: Agent, frame: Frame, evidence: Evidence | None) -> Material:
    state, budget = session.state, session.agent.limits.left(frame.turn, session.services.clock.now())
    material = Material(frame.history, frame.request, pins=state.pins, lifts=state.lifts)
    material.state = status(state, frame, budget, plans=agent.plan is not None)
    if evidence:
        material.evidence = _once(session, _evidence, evidence)
    if frame.read and frame.read.memories:
        material.memories = _once(session, _memories, frame.read.memories)
    if not frame.parent:
        material.summary, material.turn_at = state.summary, state.turn_at
    return material


def _once(session: Session, render: Callable[[T], list[str]], found: T) -> list[str]:
    """What a turn has found is framed for its first step, and stays so for the rest."""
    if session.scratch.get(render, (None,))[0] is not found:
        session.scratch[render] = found, render(found)
    blocks: list[str] = session.scratch[render][1]
    return blocks


def _evidence(evidence: Evidence) -> list[str]:
    if not evidence.passages:
        return [notice(f"The knowledge base has nothing on this request. {_DECLINE}")]
    from kaopu.evidence import render_evidence

    rules, *rows = render_evidence(evidence).split("\n")
    count = len(evidence.passages)  # what is known of their conflicts is the last thing to be left out
    return [
        notice(f"{rules} {ORDER} {_DECLINE}"),
        *(data("knowledge", row) for row in (*rows[count:], *rows[:count])),
    ]


def _memories(items: Sequence[Memory]) -> list[str]:
    first, *rest = map(_memory, items)
    return [f"{notice(ORDER)}\n{first}", *rest]


def _memory(item: Memory) -> str:
    day = datetime.fromtimestamp(item.at, UTC).date()
    about = f"{item.speaker or item.source}, {day}, confidence {item.confidence:.1f}"
    doubt = "since corrected" if item.status == "outdated" else "may no longer hold"
    return data(f"remembered, {doubt} ({about})", item.text)

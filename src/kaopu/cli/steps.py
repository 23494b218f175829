"""A replay as text: each turn's steps, nested as they ran, with the edges of the call graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from kaopu.context.trust import visible
from kaopu.core.values import as_text
from kaopu.runtime.replay import Step

_WIDTH = 160


def draw(steps: Sequence[Step]) -> Iterator[str]:
    inside: defaultdict[str, list[Step]] = defaultdict(list)
    for step in steps:
        inside[step.parent or step.trace_id].append(step)
    for trace in dict.fromkeys(step.trace_id for step in steps):
        yield f"trace {trace}"
        yield from _branch(inside[trace], inside, "")


def _branch(steps: list[Step], inside: dict[str, list[Step]], margin: str) -> Iterator[str]:
    for step in steps:
        joint, below = ("└─ ", "   ") if step is steps[-1] else ("├─ ", "│  ")
        facts = [
            "unfinished"
            if step.duration is None
            else f"{step.duration * 1000:.1f} ms"
            if step.duration
            else "",
            f"{step.tokens} tokens" if step.tokens is not None else "",
            f"${step.cost:.6f}" if step.cost else "",
            f"← {', '.join(step.needs)}" if step.needs else "",
        ]
        title = f"{step.kind} {_short(step.name)}"
        yield margin + joint + "  ".join(filter(None, (step.step_id, title, *facts)))
        details = [
            ("in", step.input),
            ("out", step.output),
            ("error", step.error),
            *(("·", n) for n in step.notes),
        ]
        for label, value in details:
            if value not in (None, "", []):
                yield f"{margin}{below}  {label} {_short(value)}"
        yield from _branch(inside.get(step.step_id, []), inside, margin + below)


def _short(value: Any) -> str:
    text = " ".join(visible(as_text(value)[: 4 * _WIDTH]).split())
    return text if len(text) <= _WIDTH else f"{text[:_WIDTH]}…"

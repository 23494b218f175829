"""A task's state in words for the model. It all comes from the journal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from kaopu.core.state import ChatState, Frame
from kaopu.core.values import dumps

QUIET_STEPS = 6  # a short, untroubled turn has no state that its history does not show
_FAILURES = 3


def status(state: ChatState, frame: Frame, budget: Sequence[str], *, plans: bool) -> str:
    task, stage = frame.task, frame.task.stage
    others = [turn for turn in state.turns.values() if turn is not frame.turn]
    waiting = [wait.text for turn in others[-5:] for wait in turn.waits()]
    in_doubt = [
        effect.check.label for effect in state.submitted.values() if effect.check and effect.attention
    ]
    if not (plans or waiting or in_doubt or task.stage_failures or frame.turn.steps >= QUIET_STEPS):
        return ""
    lines = ["Task state."]
    if stage:
        lines.append(f"Stage: {stage.name}. Goal: {stage.goal}")
        lines += _line("Its tools", stage.tools) + _line("Its premise", filter(None, [stage.premise]))
        lines += _line("It still needs", (tool for tool in stage.needs if tool not in task.stage_results))
        lines.append("Call finish_stage when its goal is met.")
    elif plans:
        lines.append(
            "The plan is finished." if task.finished else "No plan yet: call set_plan before any other tool."
        )
    lines += _line("Budget left", budget)
    # What tools and models wrote is quoted and kept short: the history has it in full, framed as data.
    lines += _line("Waiting for the user", map(_quoted, waiting))
    lines += _line("Sent, result unknown", map(_quoted, in_doubt))
    lines += _line("Later stages", (later.name for later in task.pending[1:]))
    lines += _line("Finished", (f"{name} {_quoted(summary)}" for name, summary in task.finished))
    lines += _line("Failed", (f"{tool[:64]} {_quoted(cause)}" for tool, cause in task.failures[-_FAILURES:]))
    lines += _line("Called", (f"{tool[:64]} x{times}" for tool, times in task.called.most_common(20)))
    lines += _line("Results in hand", list(task.artifacts)[-20:] if plans else ())
    return "\n".join(lines)


def _line(label: str, items: Iterable[str]) -> list[str]:
    text = "; ".join(items)
    return [f"{label}: {text}"] if text else []


def _quoted(text: str) -> str:
    return dumps(text[:160])

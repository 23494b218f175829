"""The shell: each kind of action touches the world, and says what happened as events."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from kaopu.core.events import Event
from kaopu.runtime.actions import checks, effects, memory, models, requests, summaries, tools, workflows
from kaopu.runtime.actions.job import Job
from kaopu.runtime.steps import Do

_ACTIONS: dict[Do, Callable[[Job], Awaitable[Event | list[Event]]]] = {
    Do.READ: requests.read,
    Do.ASK: models.ask,
    Do.ADVANCE: workflows.advance,
    Do.RUN: tools.run,
    Do.CHECK: checks.check,
    Do.SEND: effects.send,
    Do.LOOK_UP: effects.look_up,
    Do.TRACE: effects.trace,
    Do.SUMMARISE: summaries.summarise_history,
    Do.REMEMBER: memory.remember,
}


async def perform(job: Job) -> None:
    results = await _ACTIONS[job.action.do](job)
    job.driver.finish(job.action, *(results if isinstance(results, list) else [results]))

"""Merging older turns into the summary, in the background: nobody waits for it."""

from __future__ import annotations

from kaopu.core import events as ev
from kaopu.core.errors import Fault
from kaopu.core.logs import get_logger
from kaopu.core.messages import Message
from kaopu.core.task import HOUSEKEEPING
from kaopu.runtime.actions.job import Job, guarded
from kaopu.runtime.actions.prompts import setup_of

log = get_logger()


async def summarise_history(job: Job) -> ev.Event:
    from kaopu.context.summariser import summarise

    state, agent, end = job.session.state, job.session.agent, job.action.number
    setup = setup_of(agent)

    def lasts(message: Message) -> bool:
        """The runtime's notes, and results that go stale, have no place in a summary."""
        return message.role != "system" and message.source not in (*setup.lifetimes, *HOUSEKEEPING)

    new = range(state.summary.covers, end)
    messages = [(state.turn_at(index), state.history[index]) for index in new if lasts(state.history[index])]
    window = agent.models[0].window if agent.models else 16_000
    work = summarise(
        state.summary,
        messages,
        state.pins,
        max_tokens=setup.summary_cap(agent.context, window),
        model=agent.background_model,
        covers=end,
        count=agent.context.count,
    )
    try:
        return ev.SummaryMade(await guarded(work))
    except Fault as fault:
        log.warning("A summary could not be made, so the earlier one stands: %s", fault.message)
        return ev.SummaryMade()

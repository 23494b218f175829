"""A chat's use of the user's memory: recalling once a turn, and writing once it has its reply."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from kaopu.core import events as ev
from kaopu.core.errors import Fault, StoreError
from kaopu.runtime.actions.job import Job, guarded
from kaopu.runtime.session import Session
from kaopu.store.journal import Write, exists
from kaopu.tools.function import fault_from

log = logging.getLogger("kaopu")

_QUERY = 2000  # characters of a request that recall goes by


async def recall(job: Job, text: str, event: ev.MessageRead) -> ev.MessageRead:
    state, (chat, user, _) = job.session.state, job.session.address
    memory = job.session.services.library.memories.of(user)
    # Turns that the prompt still holds word for word need no recalling.
    shown_from = state.turn_at(state.summarise_to) if state.summarise_to else 0
    try:
        found = await guarded(memory.relevant(text[-_QUERY:], chat=chat, before_turn=shown_from), 10)
    except Fault as fault:
        return replace(event, degraded=(*event.degraded, ("memory", fault.message)))
    return replace(event, memories=tuple(found)) if found else event


def writes(session: Session) -> list[Write]:
    """What the rules keep of all the turns that are owed, to go in the journal's commit."""
    from kaopu.memory.turns import Reading, Turn, record

    chat, user, _ = session.address
    readings: list[Reading] = []
    with _at_no_cost_to_the_chat(DBAPIError):  # read here, since other chats wait for the transaction
        readings += (Reading(Turn(chat, *exchange)) for exchange in session.state.unremembered)

    def write(connection: Connection) -> None:
        with _at_no_cost_to_the_chat(DBAPIError):
            record(connection, user, readings)

    return [write] if readings else []


async def remember(job: Job) -> ev.Event:
    """The same in the background, for long turns or with a model's help."""
    from kaopu.memory import Turn

    session, (chat, user, _) = job.session, job.session.address
    finished = session.state.unremembered[: job.action.number]
    turns = [Turn(chat, *exchange) for exchange in finished]
    memory = session.services.library.memories.of(user)
    still_there = partial(exists, stream=session.stream)
    with _at_no_cost_to_the_chat(StoreError):
        await memory.observe(turns, session.agent.background_model, only_if=still_there)
    return ev.TurnsRemembered(tuple(exchange.number for exchange in finished))


@contextmanager
def _at_no_cost_to_the_chat(store_fault: type[Exception]) -> Iterator[None]:
    try:
        yield
    except store_fault:
        raise  # the chat stays due, and this is done again when the store is back
    except Exception as error:
        log.warning("Some turns could not be written to memory: %s", fault_from(error).message)

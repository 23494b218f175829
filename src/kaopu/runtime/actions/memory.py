"""A chat's use of the user's memory: recalling once a turn, and writing once it has its reply."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from kaopu.core import events as ev
from kaopu.core.errors import Fault, StoreError
from kaopu.core.logs import get_logger
from kaopu.runtime.actions.job import Job, guarded
from kaopu.runtime.session import Session
from kaopu.store.journal import Write, exists
from kaopu.tools.function import fault_from

if TYPE_CHECKING:
    from kaopu.memory import UserMemory

log = get_logger()

_QUERY = 2000  # characters of a request that recall goes by


async def recall(job: Job, text: str, event: ev.MessageRead) -> ev.MessageRead:
    session, state, chat = job.session, job.session.state, job.session.address.chat
    memory = _memory_of(session)
    position = memory.position
    # Turns that the prompt still holds word for word need no recalling.
    shown_from = state.turn_at(state.summarise_to) if state.summarise_to else 0
    try:
        found = await guarded(memory.relevant(text[-_QUERY:], chat=chat, before_turn=shown_from), 10)
    except Fault as fault:
        return replace(event, degraded=(*event.degraded, ("memory", fault.message)))
    if not found:
        return event
    if session.recalled_at is None:
        session.recalled_at = position
    return replace(event, memories=tuple(found))


def writes(session: Session) -> list[Write]:
    """What the rules keep of all the turns that are owed, to go in the journal's commit."""
    from kaopu.memory.turns import Reading, Turn, record

    chat, user, agent = session.address
    readings: list[Reading] = []
    with _at_no_cost_to_the_chat(DBAPIError):  # read here, since other chats wait for the transaction
        readings += (Reading(Turn(chat, *exchange)) for exchange in session.state.unremembered)

    def write(connection: Connection) -> None:
        with _at_no_cost_to_the_chat(DBAPIError):
            record(connection, user, agent, readings)

    return [write, *_checks(session)] if readings else []


async def remember(job: Job) -> ev.Event:
    """The same in the background, for long turns or with a model's help."""
    from kaopu.memory import Turn

    session, chat = job.session, job.session.address.chat
    finished = session.state.unremembered[: job.action.number]
    turns = [Turn(chat, *exchange) for exchange in finished]
    memory, checks = _memory_of(session), _checks(session)

    def still_there(connection: Connection) -> bool:
        for check in checks:
            check(connection)
        return exists(connection, session.stream)

    with _at_no_cost_to_the_chat(StoreError):
        await memory.observe(turns, session.agent.background_model, only_if=still_there)
    return ev.TurnsRemembered(tuple(exchange.number for exchange in finished))


def _memory_of(session: Session) -> UserMemory:
    _, user, agent = session.address
    return session.services.library.memories.of(user, agent, session.agent.recalls_from)


def _checks(session: Session) -> list[Write]:
    """An item that is forgotten between its recall and the commit of that recall is taken out after the turn."""
    from kaopu.memory import events

    user, stream, position = session.address.owner, session.stream, session.recalled_at
    session.recalled_at = None
    if position is None or stream is None:
        return []

    def check(connection: Connection) -> None:
        if events.forgotten_since(connection, user, position):
            from kaopu.memory.forgetting import redact

            redact(connection, user, [stream], events.read(connection, user))

    return [check]


@contextmanager
def _at_no_cost_to_the_chat(store_fault: type[Exception]) -> Iterator[None]:
    try:
        yield
    except store_fault:
        raise  # the chat stays due, and this is done again when the store is back
    except Exception as error:
        log.warning("Some turns could not be written to memory: %s", fault_from(error).message)

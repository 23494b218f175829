"""An input that is safely recorded, and whose outcome may still be to come."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kaopu.core.events import Input
from kaopu.core.outcomes import Outcome
from kaopu.core.stream import Progress
from kaopu.runtime.driver import Driver

Listener = Callable[[Progress], None]


@dataclass(frozen=True, slots=True)
class Ticket:
    """`chat.rejoin(id)` gives another ticket for the same input, in any process.

    Cancelling `outcome` gives up waiting, and does not stop the run. `stream` tells a chat from an erased
    one that had its name.
    """

    id: str
    stream: int | None
    outcome: asyncio.Future[Outcome | None]


async def hand_in(driver: Driver, event: Input, hear: Listener | None) -> Ticket:
    outcome, recorded = driver.offer(event), driver.recorded(event)
    if hear:
        listeners = driver.session.listeners
        listeners[hear] = event.id
        outcome.add_done_callback(lambda _: listeners.pop(hear, None))
    either: list[asyncio.Future[Any]] = [outcome, recorded]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
    except asyncio.CancelledError:
        outcome.cancel()
        raise
    if outcome.done():
        outcome.result()  # raises what refused the input
    return Ticket(event.id, driver.session.stream, outcome)

"""The chats that this process is running, and the ticker that keeps them and takes up abandoned ones."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from itertools import islice

from kaopu.core.errors import KaopuError, NotFound, NotOwner, StoreError
from kaopu.core.events import Input
from kaopu.core.logs import get_logger
from kaopu.core.outcomes import Outcome
from kaopu.core.state import ChatState
from kaopu.core.weight import Recent, weigh
from kaopu.runtime.agent import Agent
from kaopu.runtime.driver import LEASE, POLL, Driver
from kaopu.runtime.session import Services, Session
from kaopu.store import jobs
from kaopu.store.journal import Address

log = get_logger()

CACHED, CACHED_BYTES = 2000, 100_000_000  # of idle chats whose state is kept
EVENT_BYTES = 500  # what an event leaves in a state, apart from its texts
RESUMED = 200  # chats taken up in one sweep
REST = 30.0  # seconds before a chat that could not be driven is tried again


class Drivers:
    def __init__(self, services: Services, agents: Mapping[str, Agent]) -> None:
        self.services, self.agents = services, agents
        self.open = False
        self.sweeping = True  # a worker is given its chats instead
        self._busy: dict[Address, Driver] = {}
        self._idle: Recent[Address, Session] = Recent(CACHED, CACHED_BYTES)
        self._resting: dict[Address, float] = {}
        self._held: set[int] = set()  # leases that ended drivers did not give up

    def new_session(self, address: Address, heir: Agent | None = None) -> Session:
        return Session(self.services, heir or self.agents[address.agent], address)

    def driver(self, address: Address, heir: Agent | None = None) -> Driver:
        """`heir` stands in for a chat's agent that this runtime does not have."""
        if not self.open:
            raise KaopuError(
                "The runtime is not running. Use it inside `async with Runtime(...) as runtime`."
            )
        if address not in self._busy:
            session = self._idle.pop(address) or self.new_session(address, heir)
            self._busy[address] = Driver(session, self._ended)
            self.services.busy = len(self._busy)
        return self._busy[address]

    def is_busy(self, address: Address) -> bool:
        return address in self._busy

    def offer(self, address: Address, event: Input) -> asyncio.Future[Outcome | None]:
        return self.driver(address).offer(event)

    def session(self, address: Address) -> Session:
        return self.driver(address).session

    async def current(self, address: Address) -> ChatState:
        """The chat's state, up to date and without folding it again. It is the driver's own: only look."""
        return await self.driver(address).look()

    def size(self, address: Address) -> int:
        """About how many bytes of the chat's state this process holds."""
        session = self._busy[address].session if address in self._busy else self._idle.get(address)
        return _size(session) if session else 0

    async def sweep(self) -> list[Driver]:
        """Recovery and reconciliation: take up chats whose driver died or whose timer has come."""
        now = self.services.clock.now()
        self._resting = {address: until for address, until in self._resting.items() if until > now}
        agents = self.agents.keys() - self.services.attended
        if not (agents and self.sweeping):
            return []
        due = await self.services.journal.due(agents, now, RESUMED + len(self._resting))
        return [self.driver(address) for address in due if self.open and address not in self._resting]

    async def find_workers(self) -> None:
        self.services.attended = await self.services.journal.database.read(jobs.attended)

    async def watch(self) -> None:
        """While there are workers, wake those who wait for a chat whenever it has moved and come to rest."""
        while self.services.attended:
            busy = [driver for driver in self._busy.values() if driver.session.left_to_workers()]
            waiting = {driver.session.stream: driver for driver in busy if driver.session.stream}
            rests = await self.services.journal.rests(waiting) if waiting else {}
            for stream, rest in rests.items():
                if (rest or 0) > waiting[stream].session.state.head:
                    waiting[stream].nudge(stale=True)
            await asyncio.sleep(POLL)

    async def keep(self) -> None:
        """Renew our leases, and tell each driver of inputs that other processes have appended."""
        services, now = self.services, self.services.clock.now()
        held = {
            driver.session.stream: driver
            for driver in self._busy.values()
            if driver.session.stream and driver.session.lease[0] == services.name
        }
        if not held:
            return
        if ageing := [s for s, driver in held.items() if driver.renewed < now - LEASE / 3]:
            await services.journal.renew(services.name, ageing, now + LEASE)
            for stream in ageing:
                held[stream].renewed = now
        heads = await services.journal.heads(held)
        for stream, driver in held.items():
            if heads.get(stream, -1) > driver.session.state.head or stream not in heads:
                driver.nudge(stale=True)

    async def close(self, grace: float) -> None:
        """Give effects that have left, and background work, `grace` seconds to end. Let go of the rest."""
        self.open = False
        for driver in self._busy.values():
            driver.drain()
        if self._busy:
            await asyncio.wait([driver.task for driver in self._busy.values()], timeout=grace)
        await self.abort()
        if self._held:
            try:
                async with asyncio.timeout(LEASE):
                    await self.services.journal.renew(self.services.name, self._held, 0, release=True)
            except (StoreError, TimeoutError) as error:
                log.warning("Leases are left to run out: %s", str(error) or "the database does not answer.")

    async def abort(self, error: BaseException | None = None, owner: str | None = None) -> None:
        """Stop at once and write nothing more: every chat, or one user's."""
        drivers = [driver for address, driver in self._busy.items() if owner in (None, address.owner)]
        for driver in drivers:
            driver.abort(error)
        await asyncio.gather(*(driver.task for driver in drivers), return_exceptions=True)
        for address, _ in self._idle.items():
            if owner in (None, address.owner):
                self._idle.pop(address)

    def disown(self) -> None:
        self._held.clear()

    def _ended(self, driver: Driver) -> None:
        session = driver.session
        del self._busy[session.address]
        self.services.busy = len(self._busy)
        if session.stream and session.lease[0] == self.services.name:
            self._held.add(session.stream)
        if not driver.error:
            self._idle.put(session.address, session, _size(session))
        elif self.open and not isinstance(driver.error, NotFound | NotOwner):
            rest = 1 if isinstance(driver.error, StoreError) else REST
            self._resting[session.address] = self.services.clock.now() + rest


def _size(session: Session) -> int:
    """About how many bytes a chat's state takes. Only what is new since the last time is weighed."""
    state = session.state
    said, called, written, size = session.scratch.get("size", (0, 0, 0, 0))
    for message in islice(reversed(state.messages.values()), max(0, len(state.messages) - said)):
        size += weigh((message.text, message.images))
    for call in islice(reversed(state.calls.values()), max(0, len(state.calls) - called)):
        size += weigh((call.arguments, call.result))
    size += sum(weigh(entry.content) for entry in state.history[written:] if entry.role != "user")
    session.scratch["size"] = len(state.messages), len(state.calls), len(state.history), size
    return int(size + state.head * EVENT_BYTES)

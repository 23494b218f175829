"""One chat as this process knows it: a cached state, which is disposable, and the way to its journal."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast
from weakref import WeakValueDictionary

from kaopu.core.clock import Clock
from kaopu.core.fold import fold
from kaopu.core.logs import get_logger
from kaopu.core.outcomes import Confirm
from kaopu.core.state import Call, ChatState, Turn
from kaopu.core.stream import Progress
from kaopu.models.fallback import Fallback
from kaopu.runtime.agent import Agent
from kaopu.runtime.library import Library
from kaopu.runtime.stragglers import Stragglers
from kaopu.store.cache import Cache
from kaopu.store.journal import Address, Commit, Journal
from kaopu.store.restores import Inherited, Restores
from kaopu.tools.context import Checked, Context

log = get_logger()

Subscriber = Callable[[Commit, ChatState], None]


@dataclass
class Services:
    """What all of a runtime's chats share. `name` is the holder of its leases."""

    name: str
    journal: Journal
    clock: Clock
    fallback: Fallback
    deps: Any
    library: Library
    cache: Cache = field(default_factory=Cache, kw_only=True)
    subscribers: list[Subscriber] = field(default_factory=list, kw_only=True)
    agent_deps: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    attended: set[str] = field(default_factory=set, kw_only=True)  # agents whose runs are left to workers
    busy: int = field(default=0, kw_only=True)  # chats that have a driver
    effects: frozenset[str] = field(default=frozenset(), kw_only=True)  # the names that the agents declare
    _gates: WeakValueDictionary[object, asyncio.Semaphore] = field(default_factory=WeakValueDictionary)

    def __post_init__(self) -> None:
        self.restores = Restores(self.journal.database)
        self.stragglers = Stragglers(self.journal, self.clock)

    @property
    def alone(self) -> bool:
        """Whether there is hardly a chat to share a commit with. The last one's memory may still be being written."""
        return self.busy <= 2

    def gate(self, name: object, width: int = 1) -> asyncio.Semaphore:
        """A semaphore shared by all who ask for this name, for as long as any of them holds it."""
        return self._gates.setdefault(name, asyncio.Semaphore(width))


class Session:
    def __init__(self, services: Services, agent: Agent, address: Address) -> None:
        self.services, self.agent, self.address = services, agent, address
        self.deps = services.agent_deps.get(agent.name, services.deps)
        self.stream: int | None = None
        self.revision = 0
        self.restore = services.restores.number  # the latest that was known when the state was folded
        self.inherited = Inherited()
        self.erasure: str | None = None  # the user's pseudonym, once an erasure has sealed the chat
        self.recalled_at: int | None = (
            None  # how far memory had come before a recall that is yet to be checked
        )
        self.lease: tuple[str | None, float | None] = None, None
        self.listeners: dict[Callable[[Progress], None], str] = {}  # each with the input that it follows
        self.forget()

    def forget(self) -> None:
        """Drop a state that may have run ahead of the journal. The next refresh folds it from the start."""
        self.state = ChatState()
        self.scratch: dict[object, Any] = {}  # whatever is derived from that state

    async def refresh(self) -> bool:
        """Fold what is new in the journal. False if the chat that we knew has been erased."""
        restores = self.services.restores
        if not restores.is_current:
            await restores.notice()
        if self.restore != restores.number:
            self.restore = restores.number
            self.forget()
        held, alone = self.lease[0] == self.services.name, self.services.alone
        found, entries = await self.services.journal.read(
            self.address, self.stream, self.state.head, revision=self.revision, held=held, alone=alone
        )
        stream, revision, self.erasure = (
            (found.id, found.revision, found.erasure) if found else (None, 0, None)
        )
        same = self.stream in (None, stream)
        if not same or revision != self.revision or (found and found.head < self.state.head):
            self.forget()
        self.revision = revision
        self.stream, self.lease = stream, (found.holder, found.due_at) if found else (None, None)
        anew = not self.state.head
        fold(entries, self.state)
        if anew:
            self.inherited = Inherited()
            if stream and self.state.turns and self.services.effects:
                started, restored = await restores.inherited(stream, self.state.head)
                # Sealing keeps the values of an unsent effect only if it is older than a restore.
                self.inherited = Inherited(restored if self.erasure else started, restored)
        return same

    async def commit(self, commit: Commit) -> bool:
        commit.revision = self.revision
        stream = await self.services.journal.commit(commit)
        if stream is not None:
            self.stream, self.lease = stream, commit.lease or self.lease
            for subscriber in self.services.subscribers:
                try:
                    subscriber(commit, self.state)
                except Exception:
                    log.exception("A subscriber raised. The chat goes on.")
        return stream is not None

    def held_elsewhere(self) -> bool:
        holder, until = self.lease
        return holder not in (None, self.services.name) and (until or 0) > self.services.clock.now()

    def left_to_workers(self) -> bool:
        """A turn that is being streamed runs where its listener is."""
        attended = self.address.agent in self.services.attended
        return attended and not self.listeners and self.lease[0] != self.services.name

    def context(self, turn: Turn, call: Call | None = None, *, writing: bool = False) -> Context[Any]:
        answers = tuple(answer for _, answer in call.answers) if call else ()
        chat, owner, _ = self.address
        now = self.services.clock.now()
        effect = call.effect if call else None
        check = effect.check if effect else None
        if self.erasure and (writing or (effect and effect.verdict)):
            owner = self.erasure  # the app's own rows must not name an erased user
        waits = () if call or turn.frame.read else reversed(self.state.waiting)
        return Context(
            *(owner, self.deps, chat, turn.language, turn.said.text, answers, now, self._binding()),
            form=next((wait for wait in waits if isinstance(wait, Confirm)), None),
            checked=Checked(check.arguments, effect.heard) if effect and check else None,
            bound=(check and check.bound) or {},
            database=self.services.journal.database,
        )

    def _binding(self) -> tuple[str, ...]:
        pins, texts = self.scratch.get("pins", ((), ()))
        if pins is not self.state.pins:
            texts = tuple(str(pin) for pin in self.state.pins if pin.firm)
            self.scratch["pins"] = self.state.pins, texts
        return cast("tuple[str, ...]", texts)

    def audience(self, turn: Turn) -> list[Callable[[Progress], None]]:
        """Those who are streaming this turn."""
        return [
            hear
            for hear, input_id in self.listeners.items()
            if self.state.inputs.get(input_id) == turn.number
        ]

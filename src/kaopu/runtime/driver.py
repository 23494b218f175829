"""The loop: fold what has happened, decide, commit, and only then act.

A driver serves one chat in one process, for as long as there is work or somebody waits. Its state runs
ahead of the journal only inside `_advance`; if that commit does not land, the state is folded afresh.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial

from kaopu.core.clock import uptime
from kaopu.core.errors import KaopuError, NotFound, StoreError
from kaopu.core.events import CallReturned, CommitFailed, Event, Input
from kaopu.core.fold import apply
from kaopu.core.logs import get_logger
from kaopu.core.outcomes import Outcome
from kaopu.core.state import ChatState
from kaopu.runtime.actions import perform
from kaopu.runtime.actions.job import Job
from kaopu.runtime.commits import Hook, Veto, write_for
from kaopu.runtime.decide import decide, is_wanted, next_due
from kaopu.runtime.session import Session
from kaopu.runtime.steps import Action, Do, Step, View
from kaopu.runtime.waiters import Waiters
from kaopu.store.jobs import ASIDE
from kaopu.store.journal import Commit
from kaopu.store.restores import Restored

log = get_logger()

LEASE = 6.0
POLL = 0.02  # between looks for the outcome, while another process has the chat
WATCHED = 1.0  # the same, while workers have it and `Drivers.watch` looks for all chats at once
RETRY = 1.0  # before results are offered again to a store that failed


class Driver:
    def __init__(self, session: Session, ended: Callable[[Driver], None]) -> None:
        self.session = session
        self.error: BaseException | None = None
        self.renewed = session.services.clock.now()
        self._services = session.services
        self._ended: Callable[[Driver], None] | None = ended
        self._running: dict[str, Action] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._results: list[Event] = []
        self._waiters = Waiters()
        self._passes: list[asyncio.Event] = []
        self._wake = asyncio.Event()
        self._stale = self._first = True
        self._closing = self._draining = False
        self.task = asyncio.create_task(self._run())
        self.task.add_done_callback(lambda _: self._end())  # in case it is cancelled before it starts

    def offer(self, event: Input) -> asyncio.Future[Outcome | None]:
        """Record an input, and give its outcome once all that it set going has come to rest."""
        self._wake.set()
        return self._waiters.add(event)

    def recorded(self, event: Input) -> asyncio.Future[None]:
        """Done once an input that was offered is durable. If it never is, its outcome has the error."""
        return self._waiters.receipt(event)

    def look(self) -> asyncio.Future[ChatState]:
        self.nudge(stale=True)
        return self._waiters.add_look()

    def nudge(self, *, stale: bool = False) -> None:
        self._stale |= stale
        self._wake.set()

    def drain(self) -> None:
        """If a turn is under way: start nothing more, and wait only for effects that have left."""
        self._closing = True
        if self._waiters or self.session.state.active or self.session.state.queue:
            self._draining = True
            self._waiters.fail(_stopped())
            self._abandon([slot for slot, action in self._running.items() if action.do is not Do.SEND])
            self._wake.set()

    def abort(self, error: BaseException | None = None) -> None:
        self.error = self.error or error or _stopped()
        self.task.cancel()

    # What an action sees of its driver.

    def report(self, event: Event) -> None:
        self._results.append(event)
        self._wake.set()

    def finish(self, action: Action, *results: Event) -> None:
        if self._running.get(action.on.id) is action:
            del self._running[action.on.id], self._tasks[action.on.id]
            self._results += results
            self._wake.set()

    async def committed(self) -> None:
        """Wait until whatever follows from the results handed in so far has been committed."""
        self._passes.append(done := asyncio.Event())
        self._wake.set()
        await done.wait()

    # The loop.

    async def _run(self) -> None:
        try:
            while True:
                self._wake.clear()
                passes, self._passes = self._passes, []
                try:
                    wait = await self._pass()
                finally:
                    for done in passes:
                        done.set()
                if wait is None and not (self._wake.is_set() or self._running or self._waiters):
                    return
                await self._sleep(wait)
        except Exception as error:
            self.error = error
        finally:
            self._end()

    def _end(self) -> None:
        ended, self._ended = self._ended, None
        if ended:
            if self._waiters or self._running or self.task.cancelling():
                self.error = self.error or _stopped()
            if self.error and not self._waiters.fail(self.error) and not self.task.cancelling():
                log.error("The chat %r cannot go on for now: %s", self.session.address.chat, self.error)
            self._abandon(list(self._running))
            for done in self._passes:  # whoever waits for a commit may be holding a resource's gate
                done.set()
            ended(self)

    async def _pass(self) -> float | None:
        """One round. Gives the seconds after which to go again even if nothing happens, or None."""
        session = self.session
        results: list[Event] = []
        try:
            if self._stale:
                self._stale, looks = False, self._waiters.looks()
                if not await session.refresh() and not self._first:
                    raise NotFound("This chat has been erased.")
                self._first = False
                self._waiters.show(session.state, looks)
            if self._closing and not self._draining:
                self.drain()  # a turn may have been found, or woken, since
            results, self._results = self._results, []
            inputs = self._waiters.unrecorded(session.state)
            if self._draining or session.held_elsewhere() or session.left_to_workers():
                self._stale = True
                if not results and await self._hand_over(inputs):
                    inputs = []
                if await self._record(results, inputs):
                    return 0
                self._waiters.answer(session.state)
                if session.lease[0] == ASIDE:
                    self._waiters.fail_recorded(session.state, _set_aside())
                return (WATCHED if session.left_to_workers() else POLL) if self._waiters else None
            if not await self._advance(results, inputs):
                self._fall_back()
                await self._record(results, inputs)
                return 0
        except Veto as veto:
            self._fall_back()
            self._results[:0] = [*(result for result in results if result is not veto.cause), veto.instead]
            return 0
        except Restored:
            self._fall_back()
            self._results[:0] = results
            return 0
        except StoreError as error:
            # An input is its sender's to repeat. A result is ours, and is kept until the store takes it.
            self._fall_back()
            self._results[:0] = results
            if self._draining or not (self._results or self._running):
                raise
            self._waiters.fail(error)
            log.warning("%s", error)
            return RETRY
        self._waiters.answer(session.state)
        due = next_due(self._view()) if self._running else None
        return None if due is None else max(0.001, due - self._services.clock.now())

    async def _advance(self, results: list[Event], inputs: list[Input]) -> bool:
        """Commit the facts with all that follows from them, then start the actions. False if overtaken."""
        session, view = self.session, self._view()
        view.running = running = dict(self._running)
        commit = Commit(session.address, session.stream, view.state.head, view.now, self._services.name)
        started: list[Action] = []
        # A vetoed move's wait goes last, or an input in the same commit could lift it again and again.
        steps: list[Step] = sorted([*results, *inputs], key=lambda fact: isinstance(fact, CommitFailed))
        while steps or (steps := decide(view)):
            for step in steps:
                if isinstance(step, Action):
                    running[step.on.id] = step
                    started.append(step)
                else:
                    commit.writes += write_for(session, step)
                    commit.events.append(step)
                    apply(view.state, step, view.now)
            steps = []

        commit.alone = self._services.alone and not any(isinstance(w, Hook) for w in commit.writes)
        unwanted = [slot for slot, action in running.items() if not is_wanted(view.state, action)]
        sending = any(action.do is Do.SEND for action in started)
        if sending:
            commit.writes.append(partial(self._services.restores.before_sending, number=session.restore))
        if len(running) == len(unwanted):
            commit.lease = None, next_due(view)
        elif sending or session.lease[0] != commit.driver:
            commit.lease = commit.driver, view.now + LEASE
        if (commit.events or commit.lease not in (None, session.lease)) and not await session.commit(commit):
            return False
        results.clear()
        inputs.clear()
        # If that was slow, another driver may have taken over and settled the effect. Ask before it leaves.
        length = LEASE
        while sending and (now := self._services.clock.now()) > commit.at + length / 2:
            length *= 2  # so that a store that is slow every time still lets it leave
            lease = commit.driver, now + length
            commit = Commit(session.address, session.stream, view.state.head, now, commit.driver, lease=lease)
            if not await session.commit(commit):
                return False

        for action in started:
            if self._draining and action.do is not Do.SEND:
                continue
            self._running[action.on.id] = action
            self._tasks[action.on.id] = asyncio.create_task(self._act(action))
        self._abandon(unwanted)
        return True

    async def _hand_over(self, inputs: list[Input]) -> bool:
        """Leave inputs for a worker in one grouped commit, which needs no reading back. False if that cannot be."""
        session, now = self.session, self._services.clock.now()
        if not inputs or session.lease[0] or not session.left_to_workers():
            return False
        events: list[Event] = list(inputs)
        commit = Commit(
            session.address, session.stream, session.state.head, now, "", events, lease=(None, now)
        )
        if (stream := await self._services.journal.commit(commit)) is None:
            return False
        session.stream, session.lease = stream, (None, now)
        for event in events:
            apply(session.state, event, now)
        return True

    async def _record(self, results: list[Event], inputs: list[Input]) -> bool:
        """Append facts, if there are any, without deciding anything."""
        session = self.session
        # A result that carries the app's own write lands with it or not at all; its tool will run again.
        facts = [
            *(result for result in results if not (isinstance(result, CallReturned) and result.writes)),
            *inputs,
        ]
        if facts:
            await self._services.journal.record(
                session.address, session.stream, facts, self._services.clock.now()
            )
        results.clear()
        return bool(facts)

    async def _act(self, action: Action) -> None:
        try:
            await perform(Job(self.session, action, self))
        except StoreError as error:
            # No reason to cut off the other actions. `decide` will ask for this one again.
            log.warning("%s", error)
            await asyncio.sleep(RETRY)
            self.nudge(stale=True)
            self.finish(action)
        except BaseException as error:
            if self._running.get(action.on.id) is action:  # not abandoned, so this is as good as a crash
                self.abort(error)

    def _abandon(self, slots: list[str]) -> None:
        for slot in slots:
            if self._running.pop(slot, None):
                self._tasks.pop(slot).cancel()

    def _fall_back(self) -> None:
        self.session.forget()
        self._stale = True

    def _view(self) -> View:
        session, clock = self.session, self._services.clock
        return View(
            session.state, session.agent, self._running, clock.now(), uptime(clock), session.inherited
        )

    async def _sleep(self, seconds: float | None) -> None:
        if self._wake.is_set() or seconds == 0:
            await asyncio.sleep(0)  # lets new actions read the state before it changes again
            return
        timer = None if seconds is None else asyncio.get_running_loop().call_later(seconds, self._wake.set)
        await self._wake.wait()
        if timer:
            timer.cancel()


def _set_aside() -> KaopuError:
    return KaopuError("This chat is set aside until an operator resumes it. What was sent to it is recorded.")


def _stopped() -> KaopuError:
    return KaopuError("The runtime has stopped. What was recorded goes on when it starts again.")

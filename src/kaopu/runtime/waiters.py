"""Callers who have offered an input to a chat, and wait for its outcome."""

from __future__ import annotations

import asyncio
from typing import Any

from kaopu.core.errors import InputError
from kaopu.core.events import Input, UserSaid
from kaopu.core.outcomes import Outcome
from kaopu.core.state import ChatState


class Waiters:
    def __init__(self) -> None:
        self._waiting: list[tuple[Input, asyncio.Future[Outcome | None]]] = []
        self._looks: list[asyncio.Future[ChatState]] = []
        self._receipts: dict[str, asyncio.Future[None]] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting or self._looks)

    def add_look(self) -> asyncio.Future[ChatState]:
        self._looks.append(asyncio.get_running_loop().create_future())
        return self._looks[-1]

    def looks(self) -> int:
        return len(self._looks)

    def show(self, state: ChatState, count: int) -> None:
        """Give the state to the first `count`, who asked for it before it was read."""
        for future in self._looks[:count]:
            if not future.done():
                future.set_result(state)
        del self._looks[:count]

    def add(self, event: Input) -> asyncio.Future[Outcome | None]:
        self._waiting.append((event, asyncio.get_running_loop().create_future()))
        return self._waiting[-1][1]

    def receipt(self, event: Input) -> asyncio.Future[None]:
        return self._receipts.setdefault(event.id, asyncio.get_running_loop().create_future())

    def unrecorded(self, state: ChatState) -> list[Input]:
        """The inputs that the journal lacks, one for each id."""
        new: dict[str, Input] = {}
        for event, _ in self._waiting:
            if event.id not in state.inputs:
                new.setdefault(event.id, event)
        return list(new.values())

    def answer(self, state: ChatState) -> None:
        """A caller who gave up is kept until their input is recorded: the run does not depend on them."""
        for recorded in [name for name in self._receipts if name in state.inputs]:
            self._receipts.pop(recorded).set_result(None)
        for event, future in self._waiting:
            if future.done() or event.id not in state.inputs:
                continue
            if isinstance(event, UserSaid) and not event.repeats(state.messages.get(event.id)):
                future.set_exception(
                    InputError("That id was used for another message. Give this one a new id.")
                )
            elif state.answered(event.id):
                future.set_result(state.outcomes.get(state.inputs[event.id]))
        self._waiting = [w for w in self._waiting if not (w[1].done() and w[0].id in state.inputs)]

    def fail_recorded(self, state: ChatState, error: BaseException) -> None:
        """Raise the error in those who wait only for an outcome."""
        for event, future in self._waiting:
            if event.id in state.inputs and not future.done():
                future.set_exception(error)
        self.answer(state)

    def fail(self, error: BaseException) -> bool:
        """Raise the error in every caller. False if there was none to tell."""
        everyone: list[asyncio.Future[Any]] = [*(future for _, future in self._waiting), *self._looks]
        futures = [future for future in everyone if not future.done()]
        self._waiting, self._looks = [], []
        for future in futures:
            future.set_exception(error)
        return bool(futures)

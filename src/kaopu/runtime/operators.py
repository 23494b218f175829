"""What an operator can see and decide. The caller answers for who they are."""

from __future__ import annotations

import asyncio
import secrets
from functools import partial
from typing import Any

from kaopu.core import events as ev
from kaopu.core.errors import InputError, NotFound
from kaopu.core.fold import fold
from kaopu.core.outcomes import Outcome, Status
from kaopu.core.state import Effect
from kaopu.core.values import check_name, clean, plain
from kaopu.runtime.agent import Agent
from kaopu.runtime.driver import LEASE
from kaopu.runtime.drivers import Drivers
from kaopu.store import effects, jobs
from kaopu.store.effects import Case
from kaopu.store.journal import Address
from kaopu.tools import EffectTool

HANDOVER = 1.0  # seconds that a process which has a chat's agent is given to take up an input


class Operations:
    """The part of `Runtime` that is for operators."""

    def __init__(self, drivers: Drivers) -> None:
        self._drivers = drivers
        self.agents, self.journal, self.clock = (
            drivers.agents,
            drivers.services.journal,
            drivers.services.clock,
        )
        self.database = self.journal.database

    async def cases(self) -> list[Case]:
        """Effects that are held for review, in doubt, or parked for a person to settle; the oldest first."""
        stranded = partial(effects.stranded, agents=list(self.agents), before=self.clock.now() - LEASE)
        if keys := await self.database.read(stranded):  # no driver will ever flag these
            await self.database.write(partial(effects.flag, keys=keys))
        return await self.database.read(effects.needing_attention)

    async def review(
        self, key: str, *, allow: bool, operator: str, reason: str, round: int | None = None
    ) -> Outcome | None:
        """Decide an effect that is held for review. The user is never shown the reason.

        `round` is the effect's when the operator read it: if the user has edited it since, this raises.
        """
        address, _, effect = await self.find_effect(key)
        if effect.attention != "review":
            raise InputError(f"The effect {key} is not held for review. It is {effect.status}.")
        if round not in (None, effect.round):
            raise InputError(f"The effect {key} has changed since it was read. Read it again.")
        decided = ev.ReviewDecided(
            f"review:{key}:{effect.round}", key, effect.round, allow, *_signed(operator, reason)
        )
        return await self._offer(address, effect, decided)

    async def settle(
        self, key: str, *, happened: bool, operator: str, reason: str, result: Any = None
    ) -> Outcome | None:
        """Say what became of an effect in doubt, having found out from its receiver.

        For one that had ended and was parked again, this confirms or corrects its record.
        """
        address, case, effect = await self.find_effect(key)
        if case.attention and not effect.attention and address.agent not in self.agents:
            await self.look_up(key)  # as a driver would have, had its agent been running
            address, case, effect = await self.find_effect(key)
        if effect.attention not in ("unsettled", "parked"):
            raise InputError(f"The effect {key} is not in doubt. It is {effect.status}.")
        if not happened and (case.running_until or 0) > self.clock.now():
            raise InputError(
                f"A call of the effect {key} has timed out but is still running, and may yet go through. "
                "Wait for it to end, or restart its process."
            )
        if not happened and effect.status is Status.SUBMITTED and not effect.report:
            raise InputError(f"A request for the effect {key} is on its way. Wait for it to end.")
        ended = effect.status is not Status.SUBMITTED
        name = f"rule:{key}:{effect.rulings}" if ended else f"settle:{key}:{effect.sends}"
        settled = ev.OperatorSettled(name, key, happened, *_signed(operator, reason), plain(result))
        outcome = await self._offer(address, effect, settled)
        return None if ended else outcome  # another process may have yet to apply the ruling

    async def look_up(self, key: str) -> Outcome | None:
        """Ask the receiver now what became of one effect in doubt."""
        address, _, effect = await self.find_effect(key)
        return await self._offer(address, effect, ev.LookupRequested(f"lookup:{secrets.token_hex(8)}", key))

    async def reconcile(self) -> list[Case]:
        """Do now what the runtime would do in time: resume abandoned chats, and look up each effect in doubt.

        Gives the cases that remain.
        """
        if resumed := await self._drivers.sweep():
            await asyncio.wait([driver.task for driver in resumed])
        for case in await self.cases():
            stream = await self.journal.find(case.chat)
            if stream and stream.agent in self.agents and case.attention != "review":
                request = ev.LookupRequested(f"lookup:{secrets.token_hex(8)}", case.key)
                await self._drivers.offer(Address(case.chat, stream.owner, stream.agent), request)
        return await self.cases()

    async def set_aside(self) -> list[jobs.SetAside]:
        """Chats whose run kept killing its worker."""
        return await self.database.read(jobs.set_aside)

    async def resume(self, chat: str) -> bool:
        """Let a chat that was set aside go on from where it was. False if it is not set aside."""
        resume = partial(jobs.resume, chat=check_name(chat, "chat id"), now=self.clock.now())
        return await self.database.write(resume)

    async def find_effect(self, key: str) -> tuple[Address, Case, Effect]:
        """An effect's chat, its row and its state, even if no agent here has that chat. Only look."""
        case = await self.database.read(partial(effects.find, key=key))
        stream = await self.journal.find(case.chat) if case else None
        if not case or not stream:
            raise NotFound(f"There is no effect {key[:100]!r}.")
        address = Address(case.chat, stream.owner, stream.agent)
        if stream.agent in self.agents:
            return address, case, (await self._drivers.current(address)).by_key[key]
        return address, case, fold((await self.journal.read(address))[1]).by_key[key]

    async def _offer(self, address: Address, effect: Effect, event: ev.Input) -> Outcome | None:
        if address.agent in self.agents:
            return await self._drivers.offer(address, event)
        # Either another app on this database has the chat's agent, and takes the input up, or it was renamed.
        await self.journal.record(address, None, [event], self.clock.now())
        while True:
            await asyncio.sleep(HANDOVER)
            stream, entries = await self.journal.read(address)
            if not stream:
                return None
            if stream.due_at is not None and stream.due_at <= self.clock.now():
                heirs = (
                    one for one in self.agents.values() if isinstance(one.tool_for(effect.call), EffectTool)
                )
                return await self._drivers.driver(address, next(heirs, Agent(address.agent))).offer(event)
            if not stream.holder:
                state = fold(entries)
                return state.outcomes.get(state.inputs[event.id])


def _signed(operator: str, reason: str) -> tuple[str, str]:
    if not isinstance(reason, str) or not reason.strip():
        raise InputError("Give a reason. It is kept with the decision.")
    return check_name(operator, "operator name"), clean(reason[:10_000])

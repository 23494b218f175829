"""What an operator can see and decide. The caller answers for who they are."""

from __future__ import annotations

import asyncio
import secrets
from functools import partial
from typing import Any

from kaopu.core import events as ev
from kaopu.core.errors import InputError, NotFound
from kaopu.core.outcomes import Outcome
from kaopu.core.values import check_name, clean, plain
from kaopu.runtime.drivers import Drivers
from kaopu.store import effects, jobs
from kaopu.store.effects import Case
from kaopu.store.journal import Address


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
        return await self.database.read(effects.needing_attention)

    async def review(
        self, key: str, *, allow: bool, operator: str, reason: str, round: int | None = None
    ) -> Outcome | None:
        """Decide an effect that is held for review. The user is never shown the reason.

        `round` is the effect's when the operator read it: if the user has edited it since, this raises.
        """
        address = await self._address(key)
        effect = (await self._drivers.current(address)).by_key[key]
        if effect.attention != "review":
            raise InputError(f"The effect {key} is not held for review. It is {effect.status}.")
        if round not in (None, effect.round):
            raise InputError(f"The effect {key} has changed since it was read. Read it again.")
        decided = ev.ReviewDecided(
            f"review:{key}:{effect.round}", key, effect.round, allow, *_signed(operator, reason)
        )
        return await self._drivers.offer(address, decided)

    async def settle(
        self, key: str, *, happened: bool, operator: str, reason: str, result: Any = None
    ) -> Outcome | None:
        """Say what became of an effect in doubt, having found out from its receiver."""
        address = await self._address(key)
        effect = (await self._drivers.current(address)).by_key[key]
        if effect.attention not in ("unsettled", "parked"):
            raise InputError(f"The effect {key} is not in doubt. It is {effect.status}.")
        if not happened and not effect.report:
            raise InputError(f"A request for the effect {key} is on its way. Wait for it to end.")
        name = f"settle:{key}:{effect.sends}"
        return await self._drivers.offer(
            address, ev.OperatorSettled(name, key, happened, *_signed(operator, reason), plain(result))
        )

    async def look_up(self, key: str) -> Outcome | None:
        """Ask the receiver now what became of one effect in doubt."""
        request = ev.LookupRequested(f"lookup:{secrets.token_hex(8)}", key)
        return await self._drivers.offer(await self._address(key), request)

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

    async def _address(self, key: str) -> Address:
        case = await self.database.read(partial(effects.find, key=key))
        stream = await self.journal.find(case.chat) if case else None
        if not case or not stream or stream.agent not in self.agents:
            raise NotFound(f"None of this runtime's agents has an effect {key[:100]!r}.")
        return Address(case.chat, stream.owner, stream.agent)


def _signed(operator: str, reason: str) -> tuple[str, str]:
    if not isinstance(reason, str) or not reason.strip():
        raise InputError("Give a reason. It is kept with the decision.")
    return check_name(operator, "operator name"), clean(reason[:10_000])

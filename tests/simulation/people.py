"""Users and an operator. They repeat themselves, change their minds, and remember what they agreed to."""

import asyncio
from contextlib import suppress

from kaopu import Confirm, InputError, NotFound, Question
from tests.simulation import app

USER = "u"


class People:
    def __init__(self, world, chats):
        self.world, self.random = world, world.random
        self.chats = [f"c{number}" for number in range(chats or self.random.choice([1, 1, 1, 1, 2, 2, 3]))]
        self.approved = []  # forms
        self.withdrawn = set()  # the refs of forms rejected or amended
        self.cancelled = set()  # chats
        self.allowed = set()  # keys
        self.sent = []  # (chat, message id)
        self.told = []  # outcomes
        self._settles = self.random.random() < 0.6

    async def act(self):
        """Hold the conversations. When the last one is over, the faults end."""
        operator = asyncio.create_task(self._operate())
        self.world.seen["several chats"] += len(self.chats) > 1
        await asyncio.gather(*map(self._converse, self.chats))
        self.world.healed = True
        await operator

    async def finish(self):
        """Say yes to whatever still waits for a person. False if nothing did."""
        acted = False
        for chat in self.chats:
            for wait in (await self._call(chat, "state")).waiting[:1]:
                acted = True
                await self._follow(chat, wait)
        return await self._decide_cases() or acted

    async def _converse(self, chat):
        await asyncio.sleep(self.random.uniform(0, 0.3))
        await self._along(
            self._say(chat, f"{chat}m0"),
            self.world.strikes("message mid-run", 0.6) and self._say(chat, f"{chat}m1"),
            self.world.strikes("cancel", 0.3) and self._cancel(chat),
            within=3,
        )
        if self.random.random() < 0.1:
            await self._say(chat, f"{chat}m2")

    async def _say(self, chat, name):
        text = app.write_plan(self.world, name)
        self.sent.append((chat, name))
        outcome = await self._along(
            self._call(chat, "send", text, id=name),
            self.world.strikes("send repeated", 0.5) and self._call(chat, "send", text, id=name),
        )
        await self._follow(chat, outcome)

    async def _cancel(self, chat):
        self.cancelled.add(chat)
        await self._call(chat, "cancel")

    async def _follow(self, chat, outcome):
        while isinstance(outcome, Confirm | Question) and not self.world.strikes("form left open", 0.15):
            await asyncio.sleep(self.random.uniform(0, 0.5))
            if isinstance(outcome, Confirm):
                outcome = await self._decide(chat, outcome)
                continue
            try:
                outcome = await self._call(chat, "answer", outcome.id, "The usual.")
            except NotFound:  # another message answered it, or it was cancelled
                return

    async def _decide(self, chat, form):
        strikes = self.world.strikes
        if strikes("reject", 0.2):
            return await self._withdraw(chat, form, "reject")
        if strikes("amend", 0.25):
            return await self._withdraw(chat, form, "amend", amount=self.random.randint(1, 9))
        self.approved.append(form)
        self.world.seen["form named an outstanding effect"] += bool(form.outstanding)
        return await self._along(
            self._call(chat, "approve", form.id),
            strikes("approve repeated", 0.6) and self._call(chat, "approve", form.id),
            strikes("reject racing approve", 0.15) and self._withdraw(chat, form, "reject"),
            strikes("amend racing approve", 0.15) and self._withdraw(chat, form, "amend", payee="cy"),
        )

    async def _withdraw(self, chat, form, how, **changes):
        self.withdrawn.add(form.arguments["ref"])
        return await self._call(chat, how, form.id, **changes)

    async def _call(self, chat, method, *arguments, **named):
        def call(runtime):
            return getattr(runtime.chat(chat, user=USER), method)(*arguments, **named)

        outcome = await self.world.request(call)
        if outcome and method != "state":
            self.told.append(outcome)
        return outcome

    async def _along(self, first, *others, within=0.15):
        """Await `first`, with any others starting a moment later."""

        async def soon(other):
            await asyncio.sleep(self.random.uniform(0, within) * self.random.randint(0, 1))
            await other

        return (await asyncio.gather(first, *(soon(other) for other in others if other)))[0]

    async def _operate(self):
        while not self.world.healed:
            await asyncio.sleep(self.random.uniform(0.5, 4))
            await self._decide_cases()
            if self.world.strikes("reconcile", 0.3):
                await self.world.request(lambda runtime: runtime.reconcile())

    async def _decide_cases(self):
        world, acted = self.world, False
        listed = world.rows("SELECT 1 FROM kaopu_effects WHERE attention IS NOT NULL")  # a cheap look first
        for case in await world.request(lambda runtime: runtime.cases()) if listed else ():
            happened = any(order.key == case.key for order in world.receiver.ledger)
            # An honest operator says that nothing happened only when nothing more can arrive.
            on_its_way = world.receiver.busy[case.key] or (world.is_running(case.key) and not world.hasty)
            sure = happened or (case.attention == "parked" and not on_its_way)
            if case.attention == "review":
                if allow := not world.strikes("review denied", 0.4):
                    self.allowed.add(case.key)
                await self._sign("review", case.key, allow=allow)
            elif (self._settles or world.hasty) and sure:
                await self._sign("settle", case.key, happened=happened)
            else:
                continue
            acted = True
        return acted

    async def _sign(self, method, key, **decision):
        with suppress(InputError):  # the case has moved on
            await self.world.request(
                lambda runtime: getattr(runtime, method)(key, **decision, operator="o", reason="Checked.")
            )

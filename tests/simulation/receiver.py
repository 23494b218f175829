"""The other side of an effect, and the network before it. Its ledger is the truth."""

import contextvars
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from kaopu import Pending, Refused

TIMEOUT = 3
WINDOW = 300  # for which a receiver that deduplicates remembers a key
# Past the timeout and the lease. A request and its copy still arrive within the tenth of the window that
# the runtime leaves unused: no sender can be safe from a request that is later than that.
LATEST = 14


class Order(NamedTuple):
    """`ref` names the intent. The story chooses it, so it does not depend on the runtime's keys."""

    name: str
    user: str
    key: str
    ref: str
    payee: str
    amount: int
    fee: int


@dataclass
class Record:
    at: float
    visible_at: float
    status: str = "pending"


def dedupes(name):
    return name.endswith(("dedupe", "both"))


def has_lookup(name):
    return name.endswith(("lookup", "both"))


class Receiver:
    def __init__(self, world):
        self._world = world
        self.ledger = []  # the orders that were carried out
        self.calls = []  # ("send", order) and ("lookup", key), as they left the runtime
        self.records = {}
        self.busy = Counter()  # by key: requests on their way, or pending

    async def send(self, order):
        world, reply = self._world, self._world.loop.create_future()
        self.calls.append(("send", order))
        if world.strikes("refused at the door", 0.15):  # which says nothing of an earlier request
            raise Refused("declined", "Not now.")
        # A copy made by the network would be carried out by any other receiver, whatever the sender did.
        copies = 2 if dedupes(order.name) and world.strikes("request and reply duplicated", 0.3) else 1
        for _ in range(copies):
            if not world.strikes("request lost", 0.25):
                self._later(self._delay("request"), order, self._arrive, reply)
        return self._say(await reply, order.key)

    async def lookup(self, key):
        world = self._world
        self.calls.append(("lookup", key))
        if world.strikes("lookup failed", 0.25):
            raise ConnectionError
        record = self.records.get(key)
        status = record.status if record and record.visible_at <= world.loop.time() else None
        await world.loop.sleep(self._delay("reply"))
        return status and self._say(status, key)

    def _arrive(self, order, reply):
        world, now = self._world, self._world.loop.time()
        record = self.records.get(order.key)
        if record and dedupes(order.name) and now < record.at + WINDOW:
            world.seen["request deduplicated"] += 1
        else:
            lag = 20 if world.strikes("lookup lags", 0.3) else 0
            record = self.records[order.key] = Record(now, now + lag)
            if world.strikes("pending", 0.3):
                self._later(world.random.uniform(0, LATEST), order, self._finish, record)
            else:
                self._finish(order, record)
        if world.strikes("outage past the dedupe window", 0.2):
            world.black_out(WINDOW + 10)
        if not world.strikes("reply lost", 0.3):
            status = record.status
            world.loop.call_later(self._delay("reply"), lambda: reply.done() or reply.set_result(status))

    def _finish(self, order, record):
        record.status = "declined" if self._world.strikes("declined", 0.2) else "done"
        if record.status == "done":
            self.ledger.append(order)

    def _later(self, seconds, order, step, argument):
        def run():
            self.busy[order.key] -= 1
            step(order, argument)

        self.busy[order.key] += 1
        self._world.loop.call_later(seconds, run, context=contextvars.Context())  # outlives its sender

    def _delay(self, what):
        world = self._world
        if not world.strikes(f"{what} delayed", 0.25):
            return world.random.uniform(0, 0.3)
        delay = world.random.uniform(TIMEOUT, LATEST)
        world.seen[f"{what} delayed past the lease"] += delay > 6
        return delay

    def _say(self, status, key):
        if status == "declined":
            raise Refused("declined", "No.")
        return Pending() if status == "pending" else {"receipt": key}

"""What follows a failure: first retry, then degrade, then give up with the reason."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from kaopu.core.clock import Clock
from kaopu.core.errors import Fault, Kind
from kaopu.models.breaker import Breaker

T = TypeVar("T")
R = TypeVar("R")

FIRST_WAIT = 0.25
LONGEST_WAIT = 30.0  # a server that asks for more is passed over instead


@dataclass(frozen=True)
class Policy:
    """`retries` of the same target; whether the next model or a tool's fallback may stand in; and
    whether the failure says that the target is unwell, and so counts toward opening its circuit."""

    retries: int = 0
    next_model: bool = False
    tool_fallback: bool = False
    unwell: bool = False


POLICIES: Mapping[Kind, Policy] = {
    Kind.TIMEOUT: Policy(2, next_model=True, tool_fallback=True, unwell=True),
    Kind.RATE_LIMIT: Policy(3, next_model=True, tool_fallback=True, unwell=True),
    Kind.OVERLOAD: Policy(2, next_model=True, tool_fallback=True, unwell=True),
    Kind.DOWN: Policy(2, next_model=True, tool_fallback=True, unwell=True),
    Kind.BILLING: Policy(0, next_model=True, tool_fallback=True, unwell=True),
    Kind.OVERFLOW: Policy(3, next_model=True),  # each retry has a smaller prompt
    Kind.BAD_FORMAT: Policy(1, next_model=True, tool_fallback=True),
    Kind.ERROR: Policy(2, next_model=True, tool_fallback=True),
    # A bad key is one model's problem, but a tool's fallback must not be a way round a refusal.
    Kind.PERMISSION: Policy(0, next_model=True),
    Kind.FILTERED: Policy(),
    Kind.BAD_ARGUMENTS: Policy(),  # goes back to the model to correct
    Kind.NO_EVIDENCE: Policy(),
}


class Fallback:
    """Applies the policies, and keeps a breaker for each target. One serves a whole runtime."""

    def __init__(self, clock: Clock, policies: Mapping[Kind, Policy] | None = None) -> None:
        self._clock = clock
        self._policies = {**POLICIES, **(policies or {})}
        self._breakers: defaultdict[int, Breaker] = defaultdict(Breaker)

    def breaker(self, target: object) -> Breaker:
        return self._breakers[id(target)]

    async def run(
        self,
        targets: Sequence[T],
        attempt: Callable[[T], Awaitable[R]],
        failed: Callable[[T, Fault, str], None],
        *,
        tools: bool = False,
    ) -> R:
        """Try each target in turn. `failed` hears of every fault, and of what comes next."""
        for position, target in enumerate(targets, 1):
            breaker, retries = self.breaker(target), 0
            admitted = breaker.admit(self._clock.now())
            while True:
                try:
                    if not admitted:
                        raise Fault(Kind.DOWN, "It has been failing, so calls to it are paused for a while.")
                    result = await attempt(target)
                except Fault as fault:
                    policy = self._policies[fault.kind]
                    wait = _wait(fault, retries)
                    if (
                        admitted
                        and retries < policy.retries
                        and wait <= LONGEST_WAIT
                        and breaker.spend_retry()
                    ):
                        failed(target, fault, "retry")
                        retries += 1
                        await self._clock.sleep(wait)
                        continue
                    if admitted and policy.unwell:
                        breaker.failed(self._clock.now())
                    elif admitted:
                        breaker.succeeded()  # it answered; the fault lay in this request
                    if position == len(targets) or not (policy.tool_fallback if tools else policy.next_model):
                        failed(target, fault, "stop")
                        raise
                    failed(target, fault, "degrade")
                    break
                breaker.succeeded()
                return result
        raise Fault(Kind.DOWN, "There is nothing to try.")


def _wait(fault: Fault, retries: int) -> float:
    if fault.kind is Kind.OVERFLOW:
        return 0
    if fault.retry_after is not None:
        return fault.retry_after + random.uniform(0, FIRST_WAIT)
    return float(FIRST_WAIT * 2**retries * random.uniform(0.5, 1))

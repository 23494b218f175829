"""Circuit breakers across processes: what one finds to be down, the others leave alone too."""

from __future__ import annotations

from collections.abc import Iterable

from kaopu.core.clock import Clock
from kaopu.models.breaker import Breaker
from kaopu.models.fallback import Fallback
from kaopu.runtime.agent import Agent
from kaopu.store.hot import Hot

KEY = "kaopu:breakers"


async def share_breakers(hot: Hot, fallback: Fallback, agents: Iterable[Agent], clock: Clock) -> None:
    now = clock.now()
    breakers: dict[str, Breaker] = {}
    for agent in agents:
        # By place as well as name: one model may stand twice in a chain, behind two addresses.
        breakers |= {f"{agent.name}/{n}/{m.name}": fallback.breaker(m) for n, m in enumerate(agent.models)}
        breakers |= {f"{agent.name}/tool/{name}": fallback.breaker(t.body) for name, t in agent.tools.items()}
    tripped = [
        ("ZADD", KEY, "GT", b.tripped_until, name) for name, b in breakers.items() if b.tripped_until > now
    ]
    for name, until in (await hot.deadlines(KEY, now, now, *tripped)).items():
        if name in breakers:
            breakers[name].trip(until)

import asyncio
from contextlib import suppress

from kaopu import Agent, Runtime


async def test_a_runtime_stops_though_a_client_library_drops_a_cancellation(monkeypatch):
    monkeypatch.setattr("kaopu.runtime.stopping.AGAIN", 0.01)
    entered, dropped = asyncio.Event(), []

    async def deaf_once():
        if not dropped:
            entered.set()
            with suppress(asyncio.CancelledError):
                await asyncio.Event().wait()
            dropped.append(True)

    async with Runtime(Agent("a"), store="sqlite://") as runtime:
        runtime.repeat("Asking", deaf_once)
        await entered.wait()
    assert (dropped, asyncio.all_tasks()) == ([True], {asyncio.current_task()})

"""Ending tasks for certain."""

from __future__ import annotations

import asyncio
from typing import Any

AGAIN = 2.0  # seconds that a task has for winding down, before it is cancelled again


async def end(*tasks: asyncio.Task[Any]) -> None:
    """Cancel until they have ended.

    Once is not enough. On Python 3.11 `asyncio.wait_for`, which the PostgreSQL and Redis clients use, drops a
    cancellation that arrives together with what it waits for.
    """
    left = set(tasks)
    while left:
        for task in left:
            task.cancel()
        _, left = await asyncio.wait(left, timeout=AGAIN)
    await asyncio.gather(*tasks, return_exceptions=True)

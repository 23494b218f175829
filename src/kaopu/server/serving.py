"""Running an app in a process of its own, and stopping it in the right order."""

from __future__ import annotations

import asyncio
import gc
import socket
import time
from collections.abc import Callable
from contextlib import AsyncExitStack

import uvicorn
from starlette.types import ASGIApp

from kaopu.core.errors import ConfigError
from kaopu.runtime.runtime import Runtime

# Few young collections, and full ones about as often as by default, so that old garbage does not pile up.
GC_THRESHOLDS = 20_000, 2, 1


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise ConfigError(f"Cannot listen on {host}:{port}: {cause}. Try another host or port.") from None


class Server(uvicorn.Server):
    """Runs until SIGINT or SIGTERM, and then ends with status 0.

    The runtime stops before the connections do, so that each caller who still waits is told what happened.

    Args:
        started: Called once it takes requests.
        drain: Refuses new work, and says whether any is left. That has `grace` seconds, or until a second signal.
    """

    def __init__(
        self,
        app: ASGIApp,
        runtime: Runtime,
        *,
        started: Callable[[], None],
        drain: Callable[[], bool] = lambda: False,
        grace: float = 0,
    ) -> None:
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)
        self._runtime, self._announce, self._drain, self._grace = runtime, started, drain, grace
        self._running = AsyncExitStack()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await self._running.enter_async_context(self._runtime)
        # At Python's defaults, a fifth of a busy server's CPU time goes to collections that free little.
        gc.freeze()  # what is loaded by now lasts as long as the process
        gc.set_threshold(*GC_THRESHOLDS)
        await super().startup(sockets)
        self._announce()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        deadline = time.monotonic() + self._grace
        while self._drain() and time.monotonic() < deadline and not self.force_exit:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        await self._running.aclose()
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: object) -> None:
        self.force_exit, self.should_exit = self.should_exit, True

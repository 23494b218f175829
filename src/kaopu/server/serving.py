"""Running the app in a process of its own, and stopping it in the right order."""

from __future__ import annotations

import asyncio
import gc
import socket
import time
from collections.abc import Callable
from contextlib import AsyncExitStack

import uvicorn
from fastapi import FastAPI

from kaopu.core.errors import ConfigError
from kaopu.server.service import Service


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ConfigError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None


def serve(app: FastAPI, listener: socket.socket, *, grace: float, started: Callable[[], None]) -> None:
    """Until SIGINT or SIGTERM. Then runs that are under way have `grace` seconds; the rest go on at the next start."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=75,
    )

    _Server(config, app.state.service, grace, started).run([listener])


class _Server(uvicorn.Server):
    """Stops the runtime before its connections, so that each caller who still waits is told what happened."""

    def __init__(
        self, config: uvicorn.Config, service: Service, grace: float, started: Callable[[], None]
    ) -> None:
        super().__init__(config)
        self._service, self._grace, self._announce = service, grace, started
        self._running = AsyncExitStack()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await self._running.enter_async_context(self._service.runtime)
        self._service.start()
        gc.freeze()  # what is loaded by now lasts as long as the process, so no collection need visit it again
        await super().startup(sockets)
        self._announce()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        service, deadline = self._service, time.monotonic() + self._grace
        service.draining = True
        while (service.runs.taken or service.requests.taken) and time.monotonic() < deadline:
            if self.force_exit:
                break
            await asyncio.sleep(0.05)
        await self._running.aclose()
        self.config.timeout_graceful_shutdown = 2
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: object) -> None:
        self.force_exit, self.should_exit = self.should_exit, True  # and the process ends with status 0

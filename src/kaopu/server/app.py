"""The ASGI app."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from starlette.exceptions import HTTPException

from kaopu.core.errors import ConfigError, KaopuError
from kaopu.runtime.runtime import Runtime
from kaopu.server import openapi
from kaopu.server.callers import Authenticate, Keys
from kaopu.server.gate import Gate
from kaopu.server.limits import Limits
from kaopu.server.problems import problem_of
from kaopu.server.routes import agents, agui, chats, console, forms, health, memory, reviews, sessions, site
from kaopu.server.service import App, Service


def create_app(
    runtime: Runtime,
    *,
    authenticate: Authenticate | None = None,
    apps: Iterable[App] = (),
    limits: Limits | None = None,
) -> FastAPI:
    """The API, the chat page and the console for a runtime's agents.

    Run by itself, it starts and stops the runtime. Mounted in another app, it relies on that app's lifespan to.
    `authenticate(request)` gives a `Caller`, or None for 401. By default it is `Keys.load` on the database's folder.
    """
    if authenticate is None:
        authenticate = Keys.load(runtime.database.path.parent if runtime.database.path else ".kaopu")
    service = Service(runtime, authenticate, apps, limits or Limits())

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            if not runtime.running:
                stack.callback(service.reset)
                await stack.enter_async_context(runtime)
            service.start()
            yield

    api = _gated(service, lifespan=lifespan)
    for app in service.apps.values():
        if app.router:
            for route in iter_route_contexts(app.router.routes):
                if not (route.path or "").startswith("/api/"):
                    raise ConfigError(f"The route {route.path} of the app {app.name!r} must be under /api/.")
            api.include_router(app.router, generate_unique_id_function=openapi.namer(app.name))
    for module in (agents, forms, chats, agui, memory, sessions, reviews, console, health):
        api.include_router(module.router)
    site.add(api, service)
    openapi.complete(api)
    return api


def create_monitor(runtime: Runtime, authenticate: Authenticate) -> FastAPI:
    """Health and metrics alone, for a worker. It leaves starting the runtime to its caller."""
    api = _gated(Service(runtime, authenticate, (), Limits(), takes_work=False), openapi_url=None)
    api.include_router(health.router)
    return api


def _gated(service: Service, **options: Any) -> FastAPI:
    api = FastAPI(
        title="kaopu",
        version=version("kaopu"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys([KaopuError, HTTPException, RequestValidationError], _answer),
        # Its logs would hold unmasked exceptions, and a sign-in link's query is a token.
        telemetry={
            "logs": False,
            "operation_spans": False,
            "exclude": lambda s: s["path"].endswith("/signin"),
        },
        **options,
    )
    api.state.service = service
    api.add_middleware(Gate, service=service)
    return api


async def _answer(request: Request, error: Exception) -> Response:
    return problem_of(error).response()

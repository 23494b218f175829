"""What every request passes before any route: credentials, limits and idempotency, in that order.

A path needs credentials unless it is listed here, so a new route is closed until someone opens it.
"""

from __future__ import annotations

import asyncio
import hashlib
import inspect
import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any
from urllib.parse import quote

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kaopu.core.errors import InputError
from kaopu.core.logs import get_logger
from kaopu.core.values import check_name, digest, loads
from kaopu.server.callers import OPERATOR_PATHS, Caller, route_path
from kaopu.server.idempotency import key_of
from kaopu.server.limits import counted
from kaopu.server.problems import Problem, problem_of
from kaopu.server.service import Service
from kaopu.server.visit import SCOPE_KEY, Visiting

access = get_logger("kaopu.access")

OPEN = frozenset(
    {"/", "/console", "/signin", "/healthz", "/readyz", "/docs", "/openapi.json", "/favicon.ico"}
)
OPEN_FOLDERS = ("/pages/", "/apps/", "/docs/")
READS = ("GET", "HEAD")
CALLER = "kaopu-caller"  # a header of each reply, which a page sends back to say whom it is showing
PATIENCE = 30.0  # seconds of silence in the middle of a body
# Validating a JSON value, and above all refusing one, is as much work as passing on a thousand bytes.
MAX_VALUES, VALUE_BYTES = 50_000, 1000
UNCOUNTED = 2000  # bytes of JSON that are too few to hold many values

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; font-src 'self'; "
    "img-src 'self' data: blob:; media-src 'self' blob:; manifest-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
HEADERS = {
    b"content-security-policy": POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    b"cache-control": b"no-store",
}


def is_open(path: str) -> bool:
    return path in OPEN or path.startswith(OPEN_FOLDERS)


def admitted(path: str) -> tuple[str, ...]:
    """The kinds of caller who may use a path."""
    if path.startswith("/metrics"):
        return "operator", "backend"
    return ("operator",) if path.startswith(OPERATOR_PATHS) else ("user", "backend")


class Gate:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status, outer = time.perf_counter(), 0, scope.get("route")

        async def guarded(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"]]
                own = {name for name, _ in message["headers"]}
                message["headers"] += [pair for pair in HEADERS.items() if pair[0] not in own]
                if visit := scope.get(SCOPE_KEY):
                    message["headers"].append((CALLER.encode(), _label(visit.caller).encode()))
            await send(message)

        request = Request(scope, receive)
        path = route_path(request)
        try:
            if is_open(path) and request.method in READS:
                await self._app(scope, receive, guarded)
            else:
                await self._admit(request, path, guarded)
        except ClientDisconnect:
            status = 499
        except Exception as error:
            if status:
                raise
            await problem_of(error).response()(scope, receive, guarded)
        finally:
            route = scope.get("route")
            self._note(scope, getattr(route, "path", "") if route is not outer else "", status, began)
        return None

    async def _admit(self, request: Request, path: str, send: Send) -> None:
        service = self._service
        service.start()
        visit = request.scope[SCOPE_KEY] = Visiting(service, await self._identify(request, path))
        user = visit.user() if visit.caller.kind == "user" else None
        with ExitStack() as seats:
            # Operators come in even when it is full, since that is when they are needed.
            if seated := visit.caller.kind != "operator":
                seats.callback(service.requests.take(user))

            def hold(size: int) -> None:
                if seated:
                    seats.callback(service.bodies.take(user, size))

            body = b"" if request.method in READS else await self._body(request, path, hold)
            visit.charge(len(body))
            content = _parse(request, body, visit)
            if seated:
                for named in _named(request, content):
                    visit.user(named)
            for app in service.apps.values():
                if app.guard:
                    await app.guard(visit, request)
            respond = partial(self._respond, request, body)
            header = request.headers.get("idempotency-key") if request.method == "POST" else None
            fingerprint = "" if header is None else _fingerprint(request, path, content)
            del content  # the route parses the body for itself
            if header is None:
                return await respond(send)
            key = key_of(header, visit.caller, visit.owner)
            claimed = await service.idempotency.claim(key, fingerprint, visit.owner or "")
            if isinstance(claimed, Response):
                return await claimed(request.scope, request.receive, send)
            visit.seed = claimed
            return await service.idempotency.record(key, respond, send, lambda: visit.owner)

    async def _identify(self, request: Request, path: str) -> Caller:
        found = self._service.authenticate(request)
        caller = await found if inspect.isawaitable(found) else found
        if not isinstance(caller, Caller | None):
            raise TypeError(f"authenticate must give a Caller or None, not {type(caller).__name__}.")
        if caller is None or await self._service.is_revoked(caller):
            raise Problem(
                401, "unauthenticated", "Sign in, or send a key or token as `Authorization: Bearer`."
            )
        if caller.kind not in admitted(path):
            raise Problem(403, "forbidden", f"This route is for: {', '.join(admitted(path))}.")
        if request.method not in READS and _cross_site(request):
            raise Problem(403, "cross_site", "Another site's page cannot make this request.")
        expected = request.headers.get(CALLER, "")
        if expected.startswith(f"{caller.kind}/") and expected != _label(caller):
            raise Problem(409, "other_caller", "Someone else has signed in since this page was loaded.")
        return caller

    async def _body(self, request: Request, path: str, hold: Callable[[int], None]) -> bytes:
        """`hold` is asked for room for a large body's bytes as they arrive."""
        limit = self._service.limits.max_body
        for app in self._service.apps.values():
            if app.max_body and path.startswith(f"/api/agents/{app.name}/"):
                limit = app.max_body
        declared = request.headers.get("content-length", "")
        parts: list[bytes] = []
        size = held = 0
        more = not (declared.isdecimal() and int(declared[:18]) > limit)
        while more and size <= limit:
            try:
                async with asyncio.timeout(PATIENCE):
                    message = await request.receive()
            except TimeoutError:
                raise Problem(408, "timeout", "The body stopped arriving.") from None
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            parts.append(message.get("body", b""))
            size, more = size + len(parts[-1]), message.get("more_body", False)
            if counted(size - held):
                hold(size - held)
                held = size
        if size > limit or not parts:
            raise Problem(413, "too_large", f"The body is over {limit:,} bytes.")
        return b"".join(parts)

    async def _respond(self, request: Request, body: bytes, send: Send) -> None:
        unread = [{"type": "http.request", "body": body}] if request.method not in READS else []
        started = False

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        async def sending(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        try:
            await self._app(request.scope, receive, sending)
        except Exception as error:  # answered here, so that a repeat with the same key gets this answer too
            if started:
                raise
            await problem_of(error).response()(request.scope, receive, send)

    def _note(self, scope: Scope, route: str, status: int, began: float) -> None:
        seconds = time.perf_counter() - began
        self._service.metrics.request(scope["method"], route, status, seconds)
        if access.isEnabledFor(logging.INFO):
            # The route's pattern and not its path, and never the query, which may hold a token.
            fields = {
                "method": scope["method"],
                "route": route,
                "status": status,
                "ms": round(seconds * 1000, 1),
            }
            if visit := scope.get(SCOPE_KEY):
                fields |= {"caller": visit.caller.kind, "user": visit.owner or visit.caller.name}
            access.info("request", extra={"fields": fields})


def _label(caller: Caller) -> str:
    return f"{caller.kind}/{quote(caller.name, safe='', errors='replace')}"


def _cross_site(request: Request) -> bool:
    """Whether a browser sent this for another origin's page, with credentials that it adds by itself."""
    headers = request.headers
    if headers.get("authorization", "")[:7].lower() == "bearer ":
        return False
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _parse(request: Request, body: bytes, visit: Visiting) -> Any:
    """A JSON body's value, within the journal's limits. Any other body as it is."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if not body or not media_type.endswith("json"):
        return body
    if len(body) > UNCOUNTED:
        if (values := _count_values(body)) > MAX_VALUES:
            raise Problem(400, "bad_json", f"The body cannot be read: it has over {MAX_VALUES:,} values.")
        visit.charge(values * VALUE_BYTES)
    try:
        return loads(body.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise Problem(400, "bad_json", "The body must be UTF-8, and not compressed.") from None
    except InputError as error:
        raise Problem(400, "bad_json", f"The body cannot be read: {error}") from None


def _count_values(body: bytes) -> int:
    """About how many values JSON holds, or any number past the limit, without building them."""
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    if (quotes := unescaped.count(b'"')) > 4 * MAX_VALUES:  # a value has at most two, and so has its key
        return quotes
    outside_strings = unescaped.split(b'"')[::2]
    return sum(map(b"".join(outside_strings).count, (b",", b"[", b"{")))


def _named(request: Request, content: Any) -> list[str]:
    """Each `user_id` in the request. Checking them here covers an app's route that forgets to."""
    named = request.query_params.getlist("user_id") if request.scope["query_string"] else []
    if isinstance(content, dict) and (value := content.get("user_id")) is not None:
        named.append(str(value) if type(value) is int else value)
    return [check_name(name, "user_id") for name in named]


def _fingerprint(request: Request, path: str, content: Any) -> str:
    if isinstance(content, bytes):
        # A client picks a new boundary each time that it sends the same upload.
        boundary = request.headers.get("content-type", "").partition("boundary=")[2].strip('"')
        content = hashlib.sha256(content.replace(boundary.encode(), b"") if boundary else content).hexdigest()
    return digest([path, request.scope["query_string"].decode("latin-1"), content])

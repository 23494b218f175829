"""The connection to one server, which many runs share and which is made again when it is lost."""

from __future__ import annotations

import asyncio
import os
import threading
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, TextIO, TypeVar

import anyio
import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from kaopu.core.errors import Fault, Kind
from kaopu.core.logs import get_logger
from kaopu.core.secrets import redact, redact_error
from kaopu.core.values import clean
from kaopu.tools.function import fault_from
from kaopu.tools.mcp.config import Entry

log = get_logger("kaopu.mcp")
T = TypeVar("T")

MAX_TOOLS = 10_000


class NotSent(Fault):
    """The server could not be reached, so it is certain that the call never left."""


class Link:
    """One process or HTTP session. The SDK must open and close it in one task, so it has its own."""

    def __init__(self, name: str, entry: Entry) -> None:
        self.name, self.users, self.retired = name, 0, False
        self.client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self.last_words: deque[str] = deque(maxlen=5)
        self.scope = anyio.CancelScope()
        self._done = asyncio.Event()
        self.task = asyncio.create_task(self._hold(entry))

    def close(self) -> None:
        self.retired = True
        self._done.set()
        if not self.client.done():
            self.scope.cancel()  # unlike cancelling the task, this lets the SDK stop the process

    async def ask(self, request: Callable[[Client], Awaitable[T]]) -> T:
        """Raises `ConnectionError` if the connection ends first: the SDK can leave a request waiting."""
        starting: list[asyncio.Future[Any]] = [self.client, self.task]
        await asyncio.wait(starting, return_when=asyncio.FIRST_COMPLETED)
        if not self.task.done():
            answer = asyncio.ensure_future(request(self.client.result()))
            try:
                await asyncio.wait([answer, self.task], return_when=asyncio.FIRST_COMPLETED)
                if answer.done():
                    return answer.result()
            finally:
                answer.cancel()
        raise self.task.result()

    async def _hold(self, entry: Entry) -> BaseException:
        """Gives the reason why the connection ended."""
        try:
            with self.scope:
                async with AsyncExitStack() as stack:
                    transport = await self._transport(entry, stack)
                    # A result that strays from its schema still tells that an effect was carried out.
                    client = Client(transport, cache=None, validate_tool_results=False)
                    self.client.set_result(await stack.enter_async_context(client))
                    await self._done.wait()
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            return cause
        finally:
            self.retired = True
        return ConnectionError("The connection was closed.")

    async def _transport(self, entry: Entry, stack: AsyncExitStack) -> Any:
        if entry.command:
            parameters = StdioServerParameters(
                command=entry.command, args=list(entry.args), env=entry.env, cwd=entry.cwd or None
            )
            return stdio_client(parameters, await stack.enter_async_context(self._stderr()))
        if entry.type == "sse" or (not entry.type and entry.url.partition("?")[0].endswith("/sse")):
            return sse_client(entry.url, entry.headers)
        http = httpx2.AsyncClient(headers=entry.headers, timeout=None, event_hooks={"response": [self._note]})
        await stack.enter_async_context(http)
        return streamable_http_client(entry.url, http_client=http, keep_open_on_network_error=True)

    async def _note(self, response: httpx2.Response) -> None:
        if response.status_code >= 400:  # the SDK's errors leave the status out
            self.last_words.append(f"HTTP {response.status_code} {response.reason_phrase}")

    @asynccontextmanager
    async def _stderr(self) -> AsyncIterator[TextIO]:
        """A server's own log goes to ours, less any secrets. Its end usually says why it died."""
        reading, writing = os.pipe()

        def relay() -> None:
            with os.fdopen(reading, encoding="utf-8", errors="replace") as lines:
                while line := redact(lines.readline(100_000)):
                    log.info("%s: %s", self.name, line.rstrip())
                    self.last_words.append(line.strip()[:300])

        thread = threading.Thread(target=relay, name="kaopu-mcp", daemon=True)
        thread.start()
        try:
            with os.fdopen(writing, "w") as pipe:
                yield pipe
        finally:
            await asyncio.to_thread(thread.join, 0.2)


class Connection:
    """A call that is cancelled or hangs may leave a process working on it, so that link is retired.

    New calls then get a new link, and the old one closes as soon as the calls that share it have ended.
    """

    def __init__(self, name: str, entry: Entry, timeout: float, start_timeout: float) -> None:
        self.name, self.entry = name, entry
        self._timeout, self._start_timeout = timeout, start_timeout
        self._links: list[Link] = []
        self._open, self._process = True, os.getpid()

    async def close(self) -> None:
        self._open = False
        self._disown_inherited()
        for link in self._links:
            link.close()
        if self._links:
            await asyncio.wait([link.task for link in self._links])

    def _disown_inherited(self) -> None:
        """After a fork, the links are the parent's."""
        if self._process != os.getpid():
            self._process, self._links = os.getpid(), []

    async def list_tools(self) -> list[types.Tool]:
        async def pages(client: Client) -> list[types.Tool]:
            found: dict[str, types.Tool] = {}
            cursors: list[str | None] = [None]
            while client.server_capabilities.tools is not None:
                page = await client.list_tools(cursor=cursors[-1])
                found |= {tool.name: tool for tool in page.tools}
                if max(len(found), len(cursors)) > MAX_TOOLS or page.next_cursor in cursors[1:]:
                    raise ValueError(f"Its list of tools does not end, or has over {MAX_TOOLS}.")
                if not page.next_cursor:
                    break
                cursors.append(page.next_cursor)
            return list(found.values())

        return await self._ask(pages, self._start_timeout)

    async def call(self, tool: str, arguments: Mapping[str, Any], *, once: bool) -> types.CallToolResult:
        """A call that must happen `once` is in doubt if it is lost, so the link is tried out first."""
        try:
            async with asyncio.timeout(self._start_timeout):
                await self._reach(probe=once)
        except TimeoutError:
            raise NotSent(Kind.TIMEOUT, f"The MCP server {self.name!r} did not start in time.") from None
        except Fault as fault:
            raise NotSent(fault.kind, fault.message) from None
        return await self._ask(lambda client: client.call_tool(tool, dict(arguments)), self._timeout)

    async def _reach(self, *, probe: bool) -> None:
        if probe and self._links and not self._links[-1].retired:
            with suppress(Fault):
                await self._ask(lambda client: client.list_tools(), self._start_timeout / 3)
        await self._ask(lambda _: asyncio.sleep(0), None)

    async def _ask(self, request: Callable[[Client], Awaitable[T]], timeout: float | None) -> T:
        if not self._open:
            raise Fault(Kind.DOWN, f"The MCP server {self.name!r} is closed: its `async with` has ended.")
        self._disown_inherited()
        if not self._links or self._links[-1].retired:
            self._links = [*(old for old in self._links if not old.task.done()), Link(self.name, self.entry)]
        link = self._links[-1]
        link.users += 1
        try:
            async with asyncio.timeout(timeout):
                return await link.ask(request)
        except asyncio.CancelledError:
            link.retired |= bool(self.entry.command) or not link.client.done()
            raise
        except Exception as error:
            raise self._fault(link, error) from None
        finally:
            link.users -= 1
            if link.retired and not link.users:
                link.close()

    def _fault(self, link: Link, error: Exception) -> Fault:
        lost = link.task.done() or isinstance(error, ConnectionClosedError | SessionNotFoundError)
        if isinstance(error, TimeoutError):
            kind, cause = Kind.TIMEOUT, "It did not answer in time."
        elif isinstance(error, MCPError) and not lost:
            kind = Kind.BAD_ARGUMENTS if error.code == types.INVALID_PARAMS else Kind.ERROR
            cause = redact_error(error.message, self.entry.secrets())[:2000]
        else:
            fault = fault_from(error)
            kind, cause = Kind.DOWN if lost else fault.kind, fault.message
        link.retired |= lost or kind is Kind.TIMEOUT
        if isinstance(error, FileNotFoundError):
            cause = f'{error.filename!r} was not found. Check its "command", "args" and "cwd".'
        elif not link.client.done() and link.last_words:
            cause += f" ({' / '.join(filter(None, dict.fromkeys(link.last_words.copy())))})"
        return Fault(kind, clean(f"The MCP server {self.name!r} failed: {cause}"))

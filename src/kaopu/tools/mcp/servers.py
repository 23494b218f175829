"""The tools of MCP servers, as kaopu's tools and effects."""

from __future__ import annotations

import asyncio
import atexit
import os
import threading
from collections.abc import Collection, Coroutine, Mapping
from concurrent.futures import Future
from fnmatch import fnmatchcase
from functools import cache
from typing import TYPE_CHECKING, Any, Self, TypeVar

from kaopu.core.errors import ConfigError, Fault, Kind, Refused, require
from kaopu.core.logs import get_logger
from kaopu.core.secrets import redact_error
from kaopu.core.values import as_text, clean, digest
from kaopu.tools.context import Context
from kaopu.tools.effect import EffectTool
from kaopu.tools.function import Function
from kaopu.tools.mcp.config import Source, read_config
from kaopu.tools.parameters import Schema
from kaopu.tools.tool import BaseTool, Tool

if TYPE_CHECKING:
    from mcp import types

    from kaopu.tools.mcp.connection import Connection

log = get_logger("kaopu.mcp")
T = TypeVar("T")

MAX_RESULT = 1_000_000  # characters


class McpServers:
    """The servers in a JSON file or a dict. They run for an `async with`, or from `tools` until the program ends.

    Each tool is named `SERVER__TOOL`, and is an effect that the user must confirm, unless `read_only`
    matches it, or `trust_hints` (True, or servers' names) lets its server say that it only reads.
    `no_confirm` matches effects that need no form. Patterns are as in a shell: `"files__read_*"`.
    `timeout` is the seconds that a call may take, and `start_timeout` those for starting a server.
    """

    def __init__(
        self,
        config: Source,
        *,
        read_only: Collection[str] = (),
        trust_hints: bool | Collection[str] = False,
        no_confirm: Collection[str] = (),
        timeout: float = 60,
        start_timeout: float = 60,
    ) -> None:
        require("mcp", "mcp")
        self._entries = read_config(config)
        self._read_only, self._no_confirm = _names(read_only), _names(no_confirm)
        self._trusted = _names(self._entries if trust_hints is True else trust_hints or ())
        if unknown := self._trusted - self._entries.keys():
            raise ConfigError(f"trust_hints names {min(unknown)!r}, which is not one of the servers.")
        self._timeouts = timeout, start_timeout
        self._connections: list[Connection] = []
        self._tools: list[BaseTool[Any]] | None = None
        self._resident = False  # whether the connections live on the background loop

    @property
    def tools(self) -> list[BaseTool[Any]]:
        """As the servers first listed them: none can add or reword one later.

        Outside an `async with`, this starts the servers and waits for them. The tools then work in any loop.
        """
        if self._tools is None and not self._connections:
            self._resident = True
            atexit.register(lambda: _in_background(self._close()).result(timeout=30))
            _in_background(self._connect()).result()
        if self._tools is None:
            raise ConfigError("These MCP servers are still starting.")
        return list(self._tools)

    async def __aenter__(self) -> Self:
        if self._connections:
            raise ConfigError("These MCP servers are connected already. Share their `tools` instead.")
        self._resident = False
        await self._connect()
        return self

    async def _connect(self) -> None:
        from kaopu.tools.mcp.connection import Connection

        self._connections = [
            Connection(name, entry, *self._timeouts) for name, entry in self._entries.items() if entry
        ]
        try:
            listings = await asyncio.gather(*(connection.list_tools() for connection in self._connections))
            tools = [
                tool
                for connection, listing in zip(self._connections, listings, strict=True)
                for listed in listing
                if connection.entry.offers(listed.name) and (tool := self._tool(connection, listed))
            ]
            self._check_patterns([tool.name for tool in tools])
        except BaseException:
            await self._close()
            raise
        self._tools = tools

    async def __aexit__(self, *_: object) -> None:
        await self._close()

    async def _close(self) -> None:
        connections, self._connections = self._connections, []
        await asyncio.gather(*(connection.close() for connection in connections))

    def _check_patterns(self, names: list[str]) -> None:
        off = tuple(f"{name}__" for name, entry in self._entries.items() if not entry)
        for pattern in sorted(self._read_only | self._no_confirm):
            if not pattern.startswith(off) and not any(fnmatchcase(name, pattern) for name in names):
                raise ConfigError(f"{pattern!r} matches no MCP tool. There is: {', '.join(names[:50])}.")

    def _tool(self, connection: Connection, listed: types.Tool) -> BaseTool[Any] | None:
        from kaopu.tools.mcp.connection import NotSent

        # Always prefixed, so that adding a server cannot redirect a call that is already in a journal.
        name = f"{connection.name}__{listed.name}"
        hinted = connection.name in self._trusted and listed.annotations and listed.annotations.read_only_hint
        reads = bool(hinted) or _matches(name, self._read_only)

        async def call(**arguments: Any) -> Any:
            calling = connection.call(listed.name, arguments, once=not reads)
            try:
                result = await (asyncio.wrap_future(_in_background(calling)) if self._resident else calling)
            except NotSent as fault:
                if reads:
                    raise
                raise Refused("unreachable", fault.message) from None
            if not result.is_error:
                return _observed(result)
            # A server flags any exception so, even one raised after its work was done.
            message = redact_error(_text(result) or as_text(_observed(result)), connection.entry.secrets())[
                :4000
            ]
            raise Refused("tool_error", message) if reads else Fault(Kind.ERROR, message)

        try:
            parameters = Schema({"type": "object", "properties": {}, **listed.input_schema})
        except ConfigError as error:
            log.warning("The MCP tool %s is left out. %s", name, error)
            return None
        about = clean(listed.description or listed.title or "")
        options: Any = {"name": name, "description": about, "parameters": parameters, "untrusted": True}
        options["timeout"] = sum(self._timeouts) + 1  # the connection's own limits come first
        tool: BaseTool[Any]
        if reads:
            tool = Tool(call, options)
        else:
            confirm, version = not _matches(name, self._no_confirm), digest(listed.input_schema)
            tool = EffectTool(call, options | {"confirm": confirm, "version": version})
        tool.body = _Verbatim(call, (), name)
        return tool


class _Verbatim(Function):
    """Passes on all the arguments: a schema can allow names that its `properties` do not list."""

    def plain(self, ctx: Context[Any], values: Mapping[str, Any]) -> Any:
        return self._fn(**values)


def _in_background(work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, _background_loop(os.getpid()))


@cache
def _background_loop(process: int) -> asyncio.AbstractEventLoop:
    """A connection belongs to one loop, and a module's tools outlive any other. A forked process needs its own."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="kaopu-mcp", daemon=True).start()
    return loop


def _names(given: Collection[str]) -> set[str]:
    return {given} if isinstance(given, str) else set(given)


def _matches(name: str, patterns: Collection[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _observed(result: types.CallToolResult) -> Any:
    """The structured result, of which the text is by the protocol a copy, or else the text."""
    value = result.structured_content
    others = [_block(block) for block in result.content if block.type != "text"]
    if value is None:
        value = _text(result)
    elif others:
        value = {**(value if isinstance(value, dict) else {"result": value}), "_attached": others}
    if (over := len(text := as_text(value)) - MAX_RESULT) > 0:
        return f"{text[:MAX_RESULT]}\n[incomplete: {over} more characters were left out]"
    return value


def _text(result: types.CallToolResult) -> str:
    return "\n".join(map(_block, result.content))


def _block(block: types.ContentBlock) -> str:
    """Binary content is named and not copied: as base64 it would fill the window and tell a model nothing."""
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"[link: {block.name}, {block.uri}]"
    if block.type != "resource":
        return f"[{block.type} not shown: {block.mime_type}]"
    text = getattr(block.resource, "text", None)
    return f"[file not shown: {block.resource.uri}]" if text is None else f"[{block.resource.uri}]\n{text}"

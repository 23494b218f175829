"""A model that says what the test tells it to."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Callable, Iterable
from typing import Any

from kaopu.core.errors import Fault, Kind
from kaopu.core.messages import Reply, Request, ToolCall
from kaopu.core.values import dumps


class ScriptedModel:
    """Gives one item of `script` for each request, and keeps the `requests`.

    An item is a text, a `Call`, a list of calls made in parallel, a `Reply`, a dict or pydantic model
    for structured output, an exception to raise, or a function of the request that gives one of these.
    A request past the end of the script fails; `assert_done` reports it, and any item left unused.
    """

    scripted = True

    def __init__(self, script: Iterable[Any] = (), *, name: str = "scripted", window: int = 128_000) -> None:
        self.name, self.window = name, window
        self.requests: list[Request] = []
        self._script = [script] if isinstance(script, str) else list(script)

    async def complete(self, request: Request, on_text: Callable[[str], None] | None = None) -> Reply:
        self.requests.append(request)
        if len(self.requests) > len(self._script):
            raise Fault(Kind.ERROR, self._overrun(), retry_after=math.inf)
        item = self._script[len(self.requests) - 1]
        if callable(item):
            item = item(request)
            item = await item if inspect.isawaitable(item) else item
        reply = _reply(item)
        if on_text:
            for piece in re.findall(r"\s*\S{1,8}|\s+", reply.text):
                on_text(piece)
        return reply

    def assert_done(self) -> None:
        """Fail unless the requests were exactly as many as the script has items."""
        if len(self.requests) > len(self._script):
            raise AssertionError(self._overrun())
        if unused := self._script[len(self.requests) :]:
            raise AssertionError(f"{len(unused)} scripted replies were never asked for, from {unused[0]!r}.")

    def _overrun(self) -> str:
        last = self.requests[len(self._script)].messages[-1]
        return f"All {len(self._script)} scripted replies are used. Asked again after: {last.content[:200]!r}"


def _reply(item: Any) -> Reply:
    match item:
        case ToolCall():
            return Reply(calls=(item,))
        case str():
            return Reply(item)
        case Reply():
            return item
        case BaseException():
            raise item
        case [ToolCall(), *_]:
            return Reply(calls=tuple(item))
        case _:
            return Reply(dumps(item))

"""Calling a user's function, sync or async, with only the values that it asks for."""

from __future__ import annotations

import contextvars
import inspect
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, get_origin

from kaopu.core.errors import ConfigError, Fault, Kind
from kaopu.core.secrets import redact_error
from kaopu.core.values import clean
from kaopu.tools.context import Context
from kaopu.tools.threads import Threads

_STATUSES = {
    401: Kind.PERMISSION,
    402: Kind.BILLING,
    403: Kind.PERMISSION,
    404: Kind.NO_EVIDENCE,
    408: Kind.TIMEOUT,
    429: Kind.RATE_LIMIT,
    503: Kind.OVERLOAD,
    504: Kind.TIMEOUT,
}
# By name, so that the errors of httpx, requests and aiohttp are known without importing them.
_EXCEPTIONS = {
    "TimeoutError": Kind.TIMEOUT,
    "TimeoutException": Kind.TIMEOUT,
    "Timeout": Kind.TIMEOUT,
    "PermissionError": Kind.PERMISSION,
    "ConnectionError": Kind.DOWN,
    "TransportError": Kind.DOWN,
    "ClientConnectionError": Kind.DOWN,
    "URLError": Kind.DOWN,
}


def is_context(parameter: inspect.Parameter) -> bool:
    hint = parameter.annotation
    if isinstance(hint, str):
        return parameter.name == "ctx" or hint.startswith(("Context[", "Flow[")) or hint == "Flow"
    hint = get_origin(hint) or hint
    return parameter.name == "ctx" or (isinstance(hint, type) and issubclass(hint, Context))


class Function:
    """A function whose parameters are filled by name, from `ctx` and the `offered` names.

    If there is a `subject`, one parameter of any other name receives it: `lambda receipt: ...`.
    """

    def __init__(
        self, fn: Callable[..., Any], offered: Collection[str], role: str, subject: str = ""
    ) -> None:
        if inspect.isgeneratorfunction(fn) or inspect.isasyncgenfunction(fn):
            raise ConfigError(f"{role} is a generator, so calling it would do nothing. Return a value.")
        self._fn = fn
        self.threads = Threads()
        self.is_async = inspect.iscoroutinefunction(fn)
        self._context = ""
        self._takes: dict[str, str] = {}
        for name, parameter in inspect.signature(fn).parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                self._takes |= {other: other for other in offered if other not in self._takes.values()}
            elif is_context(parameter):
                self._context = name
            elif name in offered:
                self._takes[name] = name
            elif parameter.default is not parameter.empty or parameter.kind is parameter.VAR_POSITIONAL:
                continue
            elif subject and subject not in self._takes.values():
                self._takes[name] = subject
            else:
                raise ConfigError(
                    f"{role} asks for {name!r}, but can be given only: {', '.join(['ctx', *offered])}."
                )

    def takes(self, name: str) -> bool:
        return name in self._takes

    def plain(self, ctx: Context[Any], values: Mapping[str, Any]) -> Any:
        """Call it here and now, without awaiting anything."""
        named = {name: values[source] for name, source in self._takes.items() if source in values}
        if self._context:
            named[self._context] = ctx
        return self._fn(**named)

    async def quick(self, ctx: Context[Any], values: Mapping[str, Any]) -> Any:
        """Call a function that does not block, such as one that words a text."""
        result = self.plain(ctx, values)
        return await result if inspect.isawaitable(result) else result

    async def __call__(self, ctx: Context[Any], values: Mapping[str, Any]) -> Any:
        """Call it, on a thread unless it is async."""
        if self.is_async:
            return await self.plain(ctx, values)
        work = partial(contextvars.copy_context().run, self._off_loop, ctx, values)
        result = await self.threads.run(work)
        return await result if inspect.isawaitable(result) else result

    def _off_loop(self, ctx: Context[Any], values: Mapping[str, Any]) -> Any:
        try:
            return self.plain(ctx, values)
        except StopIteration as error:  # a future cannot carry it, and would never finish
            raise RuntimeError("StopIteration") from error


def objection(verdict: object, otherwise: str) -> str:
    """What a check's return value has against it, or "". Text is a reason, and anything false but None a no."""
    if isinstance(verdict, str):
        return verdict
    return "" if verdict is None or verdict else otherwise


def fault_from(error: BaseException) -> Fault:
    """The kind of failure that an exception from user code stands for."""
    if isinstance(error, Fault):
        message = redact_error(clean(error.message))
        return Fault(error.kind, message, retry_after=error.retry_after, usage=error.usage)
    message = redact_error(clean(f"{type(error).__name__}: {error}".removesuffix(": ")))[:2000]
    response = getattr(error, "response", error)
    status = getattr(response, "status_code", None) or getattr(response, "status", None)
    if isinstance(status, int) and status >= 400:
        wait = str((getattr(response, "headers", None) or {}).get("Retry-After", ""))
        kind = _STATUSES.get(status, Kind.DOWN if status >= 500 else Kind.BAD_ARGUMENTS)
        return Fault(kind, message, retry_after=float(wait) if wait.isdecimal() else None)
    known = (_EXCEPTIONS[base.__name__] for base in type(error).__mro__ if base.__name__ in _EXCEPTIONS)
    return Fault(next(known, Kind.ERROR), message)

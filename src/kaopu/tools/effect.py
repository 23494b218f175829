"""Effects: calls that change the world, and so must happen once."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Mapping
from datetime import timedelta
from typing import Any, Protocol, TypeVar, Unpack, overload

from kaopu.core.errors import ConfigError, KaopuError
from kaopu.tools.function import Function
from kaopu.tools.tool import BaseTool, Hook, Options, _keyword_only, caller_scope

R = TypeVar("R")


class Stale(KaopuError):
    """Raised by `on_submit`: what the check saw has changed. Nothing is sent, and the check runs again."""


class EffectOptions(Options, total=False):
    timeout: float  # seconds for one call, check or lookup
    check: Hook  # raises `Refused` or `NeedsReview`; may return a `Question`, or arguments that it settles
    confirm: bool | Hook  # False skips the form; a function words it
    label: Hook  # names the request on one line, in receipts and in operators' lists
    lookup: Hook  # what became of `key`: the result, `Pending`, or None if the receiver has no record
    dedupes_for: timedelta  # how long the receiver treats a repeated key as the same request
    resource: (
        str | Hook
    )  # an argument's name, or a function: what two calls must not be in doubt over at once
    version: str | int  # change it when the meaning changes: earlier approvals are then void
    expires_after: timedelta  # how long a form, and its approval, stand
    adapter: Callable[[Any], Any]  # turns the raw reply into the result, or raises `Refused`
    untrusted: bool  # its result holds outsiders' text
    compensate: EffectTool[Any]  # undoes it when its group fails; takes its arguments and `result`
    on_submit: Hook  # these write the app's tables (`db`) in the commit that records the move
    on_success: Hook
    on_failure: Hook  # follows only a committed `on_submit`, so it can release what that reserved


class EffectTool(BaseTool[R]):
    changes = True

    def __init__(self, fn: Hook, options: EffectOptions, scope: Mapping[str, Any] | None = None) -> None:
        keyed = "parameters" not in options or _keyword_only(fn, "key")
        super().__init__(fn, options, scope or {}, ("key",) if keyed else ())
        self._refuse_unknown(options, EffectOptions.__optional_keys__)
        self.timeout = options.get("timeout", 30)
        self.check = self._hook(options, "check", "key")
        self.confirms = options.get("confirm") is not False
        self.form = self._hook(options, "confirm")
        self.label = self._hook(options, "label")
        self.lookup = self._hook(options, "lookup", "key", subject="key")
        self.version = str(options.get("version", 1))
        self.expires_after = self._seconds(options.get("expires_after", timedelta(days=7)))
        self.adapter = options.get("adapter")
        self.untrusted = bool(options.get("untrusted"))
        self.on_submit = self._hook(options, "on_submit", "db", "key")
        self.on_success = self._hook(options, "on_success", "db", "key", "result")
        self.on_failure = self._hook(options, "on_failure", "db", "key", "code")

        self.resource: Function | str = self._hook(options, "resource") or str(options.get("resource", ""))
        if isinstance(self.resource, str) and self.resource not in ("", *self.argument_names):
            raise ConfigError(
                f"The resource of {self.name} must be one of its arguments, not {self.resource!r}."
            )

        # Two resources can be compared only if they were found in the same way.
        self.basis = f"{self.version} {self.resource if isinstance(self.resource, str) else '()'}"

        window = self._seconds(options.get("dedupes_for") or timedelta(0))
        if window and "key" not in inspect.signature(fn).parameters:
            raise ConfigError(
                f"{self.name} has dedupes_for, so it must take `key` and give it to the receiver."
            )
        # A resend must also arrive inside the window, so the last part of it is not used.
        self.resend_for = window - min(window / 2, max(self.timeout, window / 10))

        self.compensation = undo = options.get("compensate")
        if undo is not None:
            if not isinstance(undo, EffectTool):
                raise ConfigError(
                    f"The compensation of {self.name} changes the world too: declare it with @effect."
                )
            if unknown := set(undo.spec.parameters.get("required", ())) - {"result", *self.argument_names}:
                raise ConfigError(f"{undo.name} needs {min(unknown)!r}, which {self.name} does not have.")

    def _seconds(self, span: timedelta) -> float:
        if not isinstance(span, timedelta) or span < timedelta(0):
            raise ConfigError(f"Give {self.name} its lengths of time as a timedelta, not {span!r}.")
        return span.total_seconds()


class _Decorator(Protocol):
    @overload
    def __call__(self, fn: Callable[..., Awaitable[R]], /) -> EffectTool[R]: ...
    @overload
    def __call__(self, fn: Callable[..., R], /) -> EffectTool[R]: ...


@overload
def effect(fn: Callable[..., Awaitable[R]], /, **options: Unpack[EffectOptions]) -> EffectTool[R]: ...
@overload
def effect(fn: Callable[..., R], /, **options: Unpack[EffectOptions]) -> EffectTool[R]: ...
@overload
def effect(**options: Unpack[EffectOptions]) -> _Decorator: ...
def effect(fn: Hook | None = None, /, **options: Unpack[EffectOptions]) -> Any:
    """Declare a function that must happen once. With no options it is confirmed first, and never resent."""
    scope = caller_scope()
    return EffectTool(fn, options, scope) if fn is not None else lambda fn: EffectTool(fn, options, scope)

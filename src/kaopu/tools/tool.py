"""Tools: calls that are safe to repeat."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from typing import Any, Generic, Protocol, TypedDict, TypeVar, Unpack, overload

from pydantic import PydanticUserError, TypeAdapter

from kaopu.core.errors import ConfigError
from kaopu.core.messages import ToolCall, ToolSpec
from kaopu.core.values import dumps
from kaopu.tools.function import Function
from kaopu.tools.identifiers import unmarked
from kaopu.tools.parameters import BASE64, Parameters, Signature
from kaopu.tools.threads import Threads

R = TypeVar("R")
Hook = Callable[..., Any]


class Call(ToolCall):
    """A call to a tool by name, as a route or a scripted model proposes it: `Call("pay", amount="12")`."""

    __slots__ = ()

    def __init__(self, name: str, /, **arguments: Any) -> None:
        super().__init__(name, dumps(arguments))


class Options(TypedDict, total=False):
    """What every kind of tool takes. Each function may ask by name for `ctx` and for any argument."""

    name: str
    description: str
    parameters: Parameters  # in place of those read from the signature
    say: Hook  # words the `result` for the user
    precondition: Hook  # raises `Refused`, or returns False or a reason, to keep a call from running
    max_parallel: int  # calls at once, in this process
    shared: (
        bool  # False promises that its `on_` hooks touch only this user's rows, so users need not take turns
    )


class BaseTool(Generic[R]):
    """A function with a name, a description and parameters. Calling it calls the function itself."""

    changes = False  # whether it may do something that is not safe to repeat

    def __init__(
        self, fn: Hook, options: Options, scope: Mapping[str, Any], hidden: tuple[str, ...] = ()
    ) -> None:
        if isinstance(fn, BaseTool) or not callable(fn):
            raise ConfigError(
                f"Expected a plain function to make a tool of, not {fn!r}. Give options by name."
            )
        self.fn = fn
        self.name = options.get("name") or getattr(fn, "__name__", "")
        if not self.name or self.name == "<lambda>":
            raise ConfigError(f"Give {fn!r} a name, with name=.")
        self._signature = None if "parameters" in options else Signature(fn, hidden, scope)
        self.parameters: Parameters = self._signature or options["parameters"]
        description = options.get("description") or (self._signature.description if self._signature else "")
        self.spec = ToolSpec(self.name, description, unmarked(self.parameters.schema), self.changes)
        self.argument_names = tuple(self.parameters.schema.get("properties", ()))
        self.body = Function(fn, (*self.argument_names, *hidden), self.name)
        self.keyed = "key" in hidden  # otherwise `key` is an ordinary argument, which may be left out
        self.say = self._hook(options, "say", "result", "key", subject="result")
        self.precondition = self._hook(options, "precondition")
        self.shared = options.get("shared", True)
        self.max_parallel = options.get("max_parallel", 0)
        if self.max_parallel > 0:
            self.body.threads = Threads(self.max_parallel)
        self.__doc__ = fn.__doc__

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.fn(*arguments, **named)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    @cached_property
    def returns(self) -> TypeAdapter[Any]:
        """Turns a recorded result back into the declared type, if that is a type that JSON can hold."""
        try:
            raw = getattr(self, "adapter", None)  # then the declared type is that of the raw reply
            hint = self._signature.returns if self._signature and not raw else Any
            return _restoring(hint)
        except (PydanticUserError, ConfigError):
            return TypeAdapter(Any)

    @cached_property
    def result_schema(self) -> Mapping[str, Any]:
        """The declared shape of what is recorded. Empty if nothing is known of it."""
        try:
            adapted = getattr(getattr(self, "adapter", None), "schema", None)
            return adapted if isinstance(adapted, dict) else self.returns.json_schema(mode="serialization")
        except PydanticUserError:
            return {}

    def recorded(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The values of a call that has been made, which must be usable even if its parameters have changed since."""
        try:
            return self.parameters.validate(arguments)
        except Exception:  # a validator of the user's own may raise anything
            typed = self._signature.salvage(arguments) if self._signature else {}
            return {name: typed.get(name, arguments.get(name)) for name in self.argument_names}

    def _hook(self, options: Mapping[str, Any], role: str, *extra: str, subject: str = "") -> Function | None:
        if not callable(fn := options.get(role)):
            if fn is None or isinstance(fn, {"confirm": bool, "resource": str}.get(role, ())):
                return None
            raise ConfigError(f"The {role} of {self.name} must be a function, not {fn!r}.")
        hook = Function(fn, (*self.argument_names, *extra), f"The {role} of {self.name}", subject)
        if hook.is_async and "db" in extra:
            raise ConfigError(f"The {role} of {self.name} runs inside a transaction, so it cannot be async.")
        return hook

    def _refuse_unknown(self, options: Mapping[str, Any], known: frozenset[str]) -> None:
        if unknown := options.keys() - known:
            raise ConfigError(f"{self!r} has no option {min(unknown)!r}. It has: {', '.join(sorted(known))}.")


class ToolOptions(Options, total=False):
    timeout: float  # seconds for one attempt
    fallback: Hook  # stands in once retries are spent
    adapter: Callable[[Any], Any]  # turns the raw result into what the model reads
    untrusted: bool  # its result holds outsiders' text, such as mail or a web page
    polls: bool  # calling it again and again is meant
    fresh_for: float  # seconds after which its result is marked as stale
    on_success: Hook  # writes the app's tables (`db`) in the commit that records the `result`


class Tool(BaseTool[R]):
    def __init__(self, fn: Hook, options: ToolOptions, scope: Mapping[str, Any] | None = None) -> None:
        # Here `key` is an ordinary argument, as in `get(key)`, unless it is keyword-only.
        super().__init__(fn, options, scope or {}, ("key",) if _keyword_only(fn, "key") else ())
        self._refuse_unknown(options, ToolOptions.__optional_keys__)
        self.timeout = options.get("timeout", 30)
        self.fallback = self._hook(options, "fallback")
        self.adapter = options.get("adapter")
        self.untrusted = bool(options.get("untrusted"))
        self.polls = options.get("polls", False)
        self.fresh_for = options.get("fresh_for")
        self.on_success = self._hook(options, "on_success", "db", "result", "key")


class _Decorator(Protocol):
    @overload
    def __call__(self, fn: Callable[..., Awaitable[R]], /) -> Tool[R]: ...
    @overload
    def __call__(self, fn: Callable[..., R], /) -> Tool[R]: ...


@overload
def tool(fn: Callable[..., Awaitable[R]], /, **options: Unpack[ToolOptions]) -> Tool[R]: ...
@overload
def tool(fn: Callable[..., R], /, **options: Unpack[ToolOptions]) -> Tool[R]: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> _Decorator: ...
def tool(fn: Hook | None = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Declare a function safe to repeat: it is retried, run in parallel, and run again after a crash."""
    scope = caller_scope()
    return Tool(fn, options, scope) if fn is not None else lambda fn: Tool(fn, options, scope)


def _restoring(hint: Any) -> TypeAdapter[Any]:
    try:
        return TypeAdapter(hint, config=BASE64)
    except PydanticUserError:  # a model or a dataclass has settings of its own
        return TypeAdapter(hint)


def caller_scope() -> dict[str, Any]:
    """The local names where a decorator was written, which its function's type hints may mention."""
    frame = sys._getframe(2)
    return {} if frame.f_locals is frame.f_globals else dict(frame.f_locals)


def _keyword_only(fn: Hook, name: str) -> bool:
    parameter = inspect.signature(fn).parameters.get(name) if callable(fn) else None
    return parameter is not None and parameter.kind is parameter.KEYWORD_ONLY

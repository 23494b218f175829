"""What is said to a model and what comes back, in no provider's format."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal, Protocol

Role = Literal["system", "user", "assistant", "tool"]


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call that a model or a route proposes. `arguments` is JSON text as written, not yet validated.

    The runtime gives every call its own `id`: providers send empty and duplicate ones.
    """

    name: str
    arguments: str
    id: str = ""


@dataclass(frozen=True, slots=True)
class Image:
    """A picture for the model, as an `https:` or `data:` URL."""

    url: str


@dataclass(frozen=True, slots=True)
class Reasoning:
    """Whatever a provider wants back with its own message. It is JSON, and only `provider` can read it."""

    provider: str
    data: Any


@dataclass(frozen=True, slots=True)
class Message:
    """One entry of a prompt. A `tool` message answers the call named by `call_id`."""

    role: Role
    content: str = ""
    calls: tuple[ToolCall, ...] = ()
    call_id: str | None = None
    images: tuple[Image, ...] = ()
    reasoning: Reasoning | None = None
    source: str = ""  # the tool that a result came from,
    at: float = 0  # and when
    # A message is sent again at every step, so its wire form and token count are kept with it.
    memo: dict[str, Any] = field(default_factory=dict, init=False, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A tool as the model sees it. `parameters` is a JSON Schema. One that `changes` things is no lookup."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    changes: bool = False
    memo: dict[str, Any] = field(default_factory=dict, init=False, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens and US dollars. `None` means that the provider did not say, which is not zero."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cost: Decimal | None = None


@dataclass(frozen=True, slots=True)
class Choices:
    """What a step is limited to, as far as the model's server can enforce it. Code checks the step either way."""

    closed: frozenset[str] = frozenset()  # tools that cannot be called now
    # All that a parameter may be, by its name. With none, it can only be null, which asks for it to be found.
    # A value may come as an object: some fields of its record, and then itself under the parameter's name.
    values: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    reply: Literal["allowed", "unaided", "barred"] = "allowed"  # "unaided": no tool has helped with it yet
    asks_if_wanted: bool = False  # the step opens by saying whether the user wants any change


@dataclass(frozen=True, slots=True)
class Request:
    """One model call. The last `tail` messages change at every step; all before them can be cached."""

    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    output_schema: Mapping[str, Any] | None = None
    max_tokens: int | None = None
    tail: int = 0
    choices: Choices = Choices()


@dataclass(frozen=True, slots=True)
class Reply:
    """A reply that ended normally. One that was cut off or filtered is a `Fault`, so its calls never run."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: Reasoning | None = None
    usage: Usage = Usage()


class ChatModel(Protocol):
    """What the runtime needs of a model. `Model` and `ScriptedModel` are two of these."""

    @property
    def name(self) -> str: ...

    @property
    def window(self) -> int:
        """How many tokens a request and its reply may take together."""

    async def complete(self, request: Request, on_text: Callable[[str], None] | None = None) -> Reply:
        """Make one attempt, passing text to `on_text` as it arrives. Raises `Fault`; never retries."""

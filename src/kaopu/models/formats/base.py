"""What the wire formats share.

A body is joined from pieces of finished JSON. Each message and tool keeps its piece in its `memo`, so a
step serialises only what is new.
"""

from __future__ import annotations

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from typing import Any, ClassVar

from kaopu.core.messages import Message, Request, ToolCall, ToolSpec
from kaopu.models.prices import Tokens
from kaopu.models.providers import Provider

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=dict)
_VALID_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_SCHEMA_NOTE = "Give your final answer as JSON that matches this JSON Schema, with no other text:\n"


@dataclass(slots=True)
class DraftCall:
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class Draft(ABC):
    """A reply as it arrives. Nothing in it may be used until `ending` is known to be a normal one."""

    def __init__(self) -> None:
        self.text: list[str] = []
        self.calls: list[DraftCall] = []
        self.tokens = Tokens()
        self.ending = ""
        #: What `finish` returned.
        self.kept: Any = None

    @abstractmethod
    def whole(self, body: Any) -> None:
        """Read a reply that came as one body."""

    @abstractmethod
    def event(self, event: Any) -> bool:
        """Read one event of a stream, and say whether it is the last."""

    @abstractmethod
    def finish(self) -> Any:
        """Complete the draft, and return the JSON that the provider will want back, if any."""


@dataclass(frozen=True, slots=True)
class Ask:
    """A request, with how to put it. `without` names the features that the endpoint has rejected."""

    request: Request
    stream: bool
    max_tokens: int | None
    without: Set[str]
    step: bool = False  # the request's schema is a step's, which its prompt already explains


class Format(ABC):
    """Writes one model's requests. `origin` marks the reasoning that this endpoint made and may see again."""

    sdk: ClassVar[str] = "openai"
    path: ClassVar[str]
    draft: ClassVar[type[Draft]]

    def __init__(self, provider: Provider, model: str, origin: str, settings: Mapping[str, Any]) -> None:
        self.provider = provider
        self.model = model
        self.origin = origin
        self.settings = settings
        self._tool_key = f"wire:{provider.format}"

    @abstractmethod
    def write(self, ask: Ask, used: set[str]) -> bytes:
        """The body. Adds to `used` each feature in it that an endpoint may reject."""

    @abstractmethod
    def tool(self, name: str, description: str, parameters: Mapping[str, Any]) -> Any: ...

    @abstractmethod
    def message(self, message: Message, reasoning: Any) -> list[bytes]: ...

    def pieces(self, messages: Iterable[Message], ask: Ask, used: set[str]) -> list[list[bytes]]:
        """Each message's wire form."""
        origin = None if "reasoning" in ask.without else self.origin
        key = f"{self._tool_key}:{self.origin}:{origin is None}"
        written = []
        for message in messages:
            reasoning = message.reasoning
            if reasoning is not None and reasoning.provider != origin:
                reasoning = None
            elif reasoning is not None:
                used.add("reasoning")
            pieces = message.memo.get(key)
            if pieces is None:
                pieces = message.memo[key] = self.message(message, reasoning and reasoning.data)
            written.append(pieces)
        return written

    def body(self, ask: Ask, fields: dict[str, Any], **arrays: Iterable[bytes]) -> bytes:
        """Join `fields`, the user's settings, the tools and `arrays` of finished pieces."""
        fields["model"] = self.model
        if ask.stream:
            fields["stream"] = True
        for name, value in self.settings.items():
            ours = fields.get(name)
            fields[name] = {**value, **ours} if isinstance(ours, dict) and isinstance(value, dict) else value
        if ask.request.tools:
            arrays["tools"] = [t.memo.get(self._tool_key) or self._write_tool(t) for t in ask.request.tools]
        else:  # an error without tools, as in a summary's request
            fields.pop("tool_choice", None)
            fields.pop("parallel_tool_calls", None)
        joined = (b',"%s":[%s]' % (name.encode(), b",".join(items)) for name, items in arrays.items())
        return b"".join((dump(fields)[:-1], *joined, b"}"))

    def _write_tool(self, tool: ToolSpec) -> bytes:
        name = wire_name(tool.name)
        description = tool.description if name == tool.name else f"{tool.name}: {tool.description}"
        parameters = {"type": "object", "properties": {}, **tool.parameters}
        piece = tool.memo[self._tool_key] = dump(self.tool(name, description, parameters))
        return piece


def dump(value: Any) -> bytes:
    return _ENCODER.encode(value).encode(errors="replace")


def wire_name(name: str) -> str:
    """A name that every provider takes. It depends on `name` alone, so history never changes."""
    if _VALID_NAME.fullmatch(name):
        return name
    readable = re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_-")[:51] or "tool"
    return f"{readable}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:12]}"


def arguments(call: ToolCall) -> str:
    """A past call's arguments as a JSON object. Servers parse them, and one bad call would end the chat."""
    text = call.arguments.strip() or "{}"
    try:
        value = json.loads(text, parse_constant=int)  # `int` fails on NaN, which is not JSON
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        return _ENCODER.encode({"invalid_arguments": text})
    return _ENCODER.encode(value) if "\\u" in text else text


def as_text(value: Any) -> str:
    """Arguments from a reply. Some servers send the object where its JSON text belongs."""
    return value if isinstance(value, str) else "" if value is None else _ENCODER.encode(value)


def count(value: Any) -> int | None:
    return value if type(value) is int and value >= 0 else None


def describe(schema: Mapping[str, Any], messages: Iterable[Message]) -> list[Message]:
    """`messages` with the schema in the system message, where it leaves the prefix the same at each step."""
    note, rest = _SCHEMA_NOTE + _ENCODER.encode(schema), list(messages)
    if rest and rest[0].role == "system":
        note = f"{rest.pop(0).content}\n\n{note}"
    return [Message("system", note), *rest]


def objects(schema: Any) -> Iterator[Mapping[str, Any]]:
    """Every object that a schema describes."""
    if isinstance(schema, Mapping):
        if schema.get("type") == "object":
            yield schema
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from objects(part)


def openai_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Strict mode takes only closed objects with no optional field, and the schema is not ours to change."""
    strict = all(
        part.get("additionalProperties") is False
        and {*part.get("required", ())} == {*part.get("properties", ())}
        for part in objects(schema)
    )
    return {"name": "answer", "schema": schema, "strict": strict}


def arrange(
    message: Message, layout: Any, text: str, call: str
) -> Iterator[tuple[Any, str | ToolCall | None]]:
    """Put a message's text and calls back among its reasoning, in the order that the model wrote them.

    In `layout`, a slot of type `text` holds a `length` of the text, one of type `call` stands for the next
    call, and anything else is the provider's own. Yields each slot with what fills it.
    """
    rest, calls = message.content, iter(message.calls)
    slots = layout or ()
    texts = sum(slot["type"] == text for slot in slots)
    for slot in slots:
        if slot["type"] == text:
            texts -= 1
            length = slot["length"] if texts else len(rest)
            yield slot, rest[:length]
            rest = rest[length:]
        elif slot["type"] != call:
            yield slot, None
        elif found := next(calls, None):
            yield slot, found
    yield {}, rest
    for found in calls:
        yield {}, found

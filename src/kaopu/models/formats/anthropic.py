"""Anthropic's Messages API."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from kaopu.core.errors import require
from kaopu.core.messages import Image, Message, ToolCall
from kaopu.models.formats import base
from kaopu.models.formats.base import Ask, Draft, DraftCall, Format, count, dump
from kaopu.models.prices import Tokens

_DEFAULT_MAX_TOKENS = 16_000  # the API requires a limit
_CACHE_MARK = b',"cache_control":{"type":"ephemeral"}}'
_CACHEABLE = (b'{"type":"text"', b'{"type":"tool_', b'{"type":"image"')
_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class AnthropicDraft(Draft):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, Any] = {}
        self._deltas: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self._usage: dict[str, int] = {}

    def whole(self, body: Any) -> None:
        for index, block in enumerate(body["content"]):
            self._begin(index, block)
        self.ending = body.get("stop_reason") or ""
        self._count(body.get("usage"))

    def event(self, event: Any) -> bool:
        match event.get("type"):
            case "message_start":
                self._count(event["message"].get("usage"), skip="output_tokens")
            case "content_block_start":
                self._begin(event["index"], event["content_block"])
            case "content_block_delta" if name := _DELTA_FIELDS.get(event["delta"]["type"]):
                self._deltas[event["index"], name].append(event["delta"][name])
                if name == "text":
                    self.text.append(event["delta"][name])
            case "message_delta":
                self.ending = event["delta"].get("stop_reason") or self.ending
                self._count(event.get("usage"))
        return bool(event.get("type") == "message_stop")

    def finish(self) -> Any:
        for (index, name), parts in self._deltas.items():
            self._blocks[index][name] = (self._blocks[index].get(name) or "") + "".join(parts)
        layout: list[Any] = []
        for block in self._blocks.values():
            if block["type"] == "text":
                layout.append({"type": "text", "length": len(block["text"])})
            elif block["type"] == "tool_use":
                text = block.get("partial_json") or base.as_text(block.get("input"))
                self.calls.append(DraftCall(block["name"], [text]))
                layout.append({"type": "tool_use"})
            elif block["type"].endswith("thinking"):
                layout.append(block)
        fresh, output = self._usage.get("input_tokens"), self._usage.get("output_tokens")
        read, written = (self._usage.get(f"cache_{name}_input_tokens") for name in ("read", "creation"))
        total = None if fresh is None else fresh + (read or 0) + (written or 0)
        self.tokens = Tokens(total, output, read, written)
        return layout if any(slot["type"].endswith("thinking") for slot in layout) else None

    def _begin(self, index: int, block: Any) -> None:
        self._blocks[index] = block
        if block["type"] == "text" and block["text"]:
            self.text.append(block["text"])

    def _count(self, usage: Any, skip: str = "") -> None:
        # Each count is a running total, and replaces the one before.
        self._usage |= {k: n for k, n in (usage or {}).items() if k != skip and count(n) is not None}


class Anthropic(Format):
    sdk = "anthropic"
    path = "/v1/messages"
    draft = AnthropicDraft

    def write(self, ask: Ask, used: set[str]) -> bytes:
        messages, schema = ask.request.messages, ask.request.output_schema
        # Thinking is paid for out of the same limit, which must exceed its budget.
        budget = (self.settings.get("thinking") or {}).get("budget_tokens", 0)
        limit = ask.max_tokens or _DEFAULT_MAX_TOKENS
        fields: dict[str, Any] = {"max_tokens": limit if limit > budget else limit + budget}
        if schema is not None and "schema" not in ask.without and (native := _native(schema)):
            fields["output_config"] = {"format": {"type": "json_schema", "schema": native}}
            used.add("schema")
        elif schema is not None:
            messages = base.describe(schema, messages)

        pieces = self.pieces(messages, ask, used)
        stable = range(len(messages) - ask.request.tail)
        last = next((i for i in reversed(stable) if pieces[i] and pieces[i][-1].startswith(_CACHEABLE)), None)
        system: list[bytes] = []
        turns: list[tuple[bytes, list[bytes]]] = []
        for index, (message, blocks) in enumerate(zip(messages, pieces, strict=True)):
            if not blocks:
                continue
            # The mark on the system message lets all chats share the tools and rules.
            leading = index == 0 and message.role == "system"
            if index == last or (leading and stable):
                blocks = [*blocks[:-1], blocks[-1][:-1] + _CACHE_MARK]
            role = b"assistant" if message.role == "assistant" else b"user"
            if leading:
                system = blocks
            elif turns and turns[-1][0] == role:
                turns[-1][1].extend(blocks)
            else:
                turns.append((role, [*blocks]))
        written = [b'{"role":"%s","content":[%s]}' % (role, b",".join(blocks)) for role, blocks in turns]
        return self.body(ask, fields, **({"system": system} if system else {}), messages=written)

    def tool(self, name: str, description: str, parameters: Mapping[str, Any]) -> Any:
        return {"name": name, "description": description, "input_schema": parameters}

    def message(self, message: Message, reasoning: Any) -> list[bytes]:
        if message.role == "assistant":
            slots = base.arrange(message, reasoning, "text", "tool_use")
            return [block for slot, filling in slots for block in _said(slot, filling)]
        blocks = [*_text(message.content), *map(_image, message.images)]
        if message.role == "tool":
            result: dict[str, Any] = {"type": "tool_result", "tool_use_id": message.call_id}
            blocks = [result | {"content": blocks} if blocks else result]
        return [dump(block) for block in blocks]


def _said(slot: Any, filling: str | ToolCall | None) -> list[bytes]:
    if isinstance(filling, str):
        return [dump(block) for block in _text(filling)]
    if filling is None:
        return [dump(slot)]
    head = dump({"type": "tool_use", "id": filling.id, "name": base.wire_name(filling.name)})
    return [b'%s,"input":%s}' % (head[:-1], base.arguments(filling).encode(errors="replace"))]


def _text(text: str) -> list[dict[str, Any]]:
    return [{"type": "text", "text": text}] if text.strip() else []  # a blank block is an error


def _image(image: Image) -> dict[str, Any]:
    if not image.url.startswith("data:"):
        return {"type": "image", "source": {"type": "url", "url": image.url}}
    head, _, data = image.url.removeprefix("data:").partition(",")
    return {"type": "image", "source": {"type": "base64", "media_type": head.partition(";")[0], "data": data}}


def _native(schema: Mapping[str, Any]) -> Any:
    """The schema in the subset that the API enforces, or `None` if that would change its meaning."""
    # The subset closes every object, so a mapping with free keys could only ever come back empty.
    if any(part.get("additionalProperties", "properties" not in part) for part in base.objects(schema)):
        return None
    try:
        return require("anthropic", "anthropic").transform_schema(dict(schema))
    except (ValueError, TypeError, AssertionError):
        return None

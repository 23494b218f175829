"""OpenAI's Responses API, used without state: the journal holds the chat, and the provider stores nothing."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import chain
from typing import Any

from kaopu.core.messages import Message, ToolCall
from kaopu.models.faults import Rejection
from kaopu.models.formats import base
from kaopu.models.formats.base import Ask, Draft, DraftCall, Format, count, dump
from kaopu.models.prices import Tokens


class ResponsesDraft(Draft):
    def __init__(self) -> None:
        super().__init__()
        self._items: list[Any] = []

    def whole(self, body: Any) -> None:
        if body.get("error") or body.get("status") == "failed":
            raise Rejection(200, body.get("error") or "the response failed")
        # A stream's own `output_item.done` events hold the final encrypted reasoning.
        self._items = self._items or body["output"]
        self.ending = (body.get("incomplete_details") or {}).get("reason") or body.get("status") or ""
        if usage := body.get("usage"):
            details = usage.get("input_tokens_details") or {}
            self.tokens = Tokens(
                count(usage.get("input_tokens")),
                count(usage.get("output_tokens")),
                count(details.get("cached_tokens")),
                count(details.get("cache_write_tokens")),
            )

    def event(self, event: Any) -> bool:
        match event.get("type"):
            case "response.output_text.delta":
                self.text.append(event["delta"])
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete" | "response.failed":
                self.whole({"status": event["type"].removeprefix("response."), **event["response"]})
                return True
        return False

    def finish(self) -> Any:
        layout: list[Any] = []
        texts = []
        for item in self._items:
            if item.get("status") == "incomplete" and self.ending == "completed":
                self.ending = "incomplete"
            if item["type"] == "function_call":
                self.calls.append(DraftCall(item["name"], [base.as_text(item.get("arguments"))]))
                layout.append({"type": "function_call"})
            elif item["type"] == "message":
                if any(part["type"] == "refusal" for part in item["content"]):
                    self.ending = "refusal"
                texts.append("".join(part.get("text", "") for part in item["content"]))
                layout.append({"type": "message", "length": len(texts[-1]), "phase": item.get("phase")})
            elif item["type"] == "reasoning" and (item.get("encrypted_content") or item.get("content")):
                layout.append(item)  # a bare id would name something that was never stored
        self.text = self.text or texts
        return layout if any(slot["type"] == "reasoning" or slot.get("phase") for slot in layout) else None


class Responses(Format):
    path = "/responses"
    draft = ResponsesDraft

    def write(self, ask: Ask, used: set[str]) -> bytes:
        messages, schema = ask.request.messages, ask.request.output_schema
        fields: dict[str, Any] = {"store": False}
        if "include" not in ask.without:
            fields["include"] = ["reasoning.encrypted_content"]
            used.add("include")
        if schema is not None and schema.get("type") == "object" and "schema" not in ask.without:
            fields["text"] = {"format": {"type": "json_schema", **base.openai_schema(schema)}}
            used.add("schema")
        elif schema is not None:
            messages = base.describe(schema, messages)
        if ask.max_tokens:
            fields[self.provider.max_tokens_field] = max(ask.max_tokens, 16)  # the least that it takes
        return self.body(ask, fields, input=chain.from_iterable(self.pieces(messages, ask, used)))

    def tool(self, name: str, description: str, parameters: Mapping[str, Any]) -> Any:
        # Strict is the default here, and would make every optional argument required.
        function = {"name": name, "description": description, "parameters": parameters, "strict": False}
        return {"type": "function", **function}

    def message(self, message: Message, reasoning: Any) -> list[bytes]:
        if message.role == "assistant":
            slots = base.arrange(message, reasoning, "message", "function_call")
            return [dump(_item(slot, filling)) for slot, filling in slots if filling != ""]
        content: Any = message.content
        if message.images:
            content = [{"type": "input_text", "text": content}] if content else []
            content += [{"type": "input_image", "image_url": i.url, "detail": "auto"} for i in message.images]
        if message.role == "tool":
            return [dump({"type": "function_call_output", "call_id": message.call_id, "output": content})]
        return [dump({"role": message.role, "content": content})]


def _item(slot: Any, filling: str | ToolCall | None) -> Any:
    if isinstance(filling, str):
        return {"role": "assistant", "content": filling} | (
            {"phase": slot["phase"]} if slot.get("phase") else {}
        )
    if filling is None:
        return slot
    name, arguments = base.wire_name(filling.name), base.arguments(filling)
    return {"type": "function_call", "call_id": filling.id, "name": name, "arguments": arguments}

"""OpenAI's Chat Completions, as it and the servers that imitate it really speak it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from kaopu.core.messages import Image, Message
from kaopu.models.formats import base
from kaopu.models.formats.base import Ask, Draft, DraftCall, Format, count, dump
from kaopu.models.prices import Tokens

_REASONING_FIELDS = ("reasoning_content", "reasoning")
# For templates that allow no user message right after a tool's result.
_BRIDGE = Message("assistant", "(The results are in.)")


@dataclass(slots=True)
class _Call(DraftCall):
    id: str = ""
    extra: Any = None
    #: It repeats the id and name of a finished call, and is a call of its own only if arguments follow.
    echo: bool = False

    def is_whole(self) -> bool:
        if not self.arguments or not self.arguments[-1].rstrip().endswith("}"):
            return False
        try:
            json.loads("".join(self.arguments))
        except ValueError:
            return False
        return True


class ChatDraft(Draft):
    def __init__(self) -> None:
        super().__init__()
        self._calls: list[_Call] = []
        self._open: dict[Any, _Call] = {}
        self._thoughts: dict[str, list[str]] = {}
        self._details: list[Any] = []
        self._refused = False

    def whole(self, body: Any) -> None:
        choice = body["choices"][0]
        self._read(choice, choice["message"], streamed=False)
        self._count(body.get("usage"))

    def event(self, event: Any) -> bool:
        for choice in event.get("choices") or ():
            if not choice.get("index"):
                delta = choice.get("delta")
                self._read(choice, delta or choice.get("message") or {}, streamed=bool(delta))
        self._count(event.get("usage"))
        return False  # usage may follow the finish reason; `[DONE]` ends the stream

    def finish(self) -> Any:
        calls = [call for call in self._calls if call.arguments or (call.name and not call.echo)]
        self.calls = [*calls]
        if self._refused:
            self.ending = "refusal"
        kept: dict[str, Any] = {name: "".join(parts) for name, parts in self._thoughts.items()}
        if self._details:
            kept["reasoning_details"] = self._details
        if any(call.extra for call in calls):  # Gemini signs each call
            kept["extra_content"] = [call.extra for call in calls]
        return kept or None

    def _read(self, choice: Any, message: Any, *, streamed: bool) -> None:
        content = message.get("content")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        if content:
            self.text.append(content)
        for name in _REASONING_FIELDS:
            if (thought := message.get(name)) and isinstance(thought, str):
                self._thoughts.setdefault(name, []).append(thought)
        self._details += message.get("reasoning_details") or ()
        self._refused |= bool(message.get("refusal"))
        for part in message.get("tool_calls") or ():
            function = part.get("function") or {}
            name, text = function.get("name") or "", base.as_text(function.get("arguments"))
            call = self._continued(part, name) if streamed else self._begin(part, name)
            call.extra = part.get("extra_content") or call.extra
            if text:
                call.arguments.append(text)
        # A later "stop" does not undo an earlier "length".
        if (reason := choice.get("finish_reason")) and self.ending in ("", "stop", "tool_calls"):
            self.ending = reason

    def _continued(self, part: Any, name: str) -> _Call:
        """The call that a delta belongs to. Neither `index` nor `id` can be trusted to tell calls apart."""
        call, id = self._open.get(part.get("index")), part.get("id")
        if call and id and id != call.id and not name:
            call = next((other for other in self._calls if other.id == id), call)
        if call is None:
            return self._begin(part, name)
        if not name:
            return call
        if not call.name or not (call.arguments or id or part.get("type") or name == call.name):
            call.name += name
            return call
        other_id = bool(id and call.id and id != call.id)
        if name != call.name or (other_id and not call.arguments):
            return self._begin(part, name)
        return self._begin(part, name, echo=not other_id) if call.is_whole() else call

    def _begin(self, part: Any, name: str, *, echo: bool = False) -> _Call:
        call = self._open[part.get("index")] = _Call(name, id=part.get("id") or "", echo=echo)
        self._open[None] = call
        self._calls.append(call)
        return call

    def _count(self, usage: Any) -> None:
        # No prompt is empty: a zero stands in for "not counted".
        if usage and usage.get("prompt_tokens") != 0:
            details = usage.get("prompt_tokens_details") or {}
            cached = details.get("cached_tokens", usage.get("prompt_cache_hit_tokens"))
            self.tokens = Tokens(
                count(usage.get("prompt_tokens")),
                count(usage.get("completion_tokens")),
                count(cached),
                count(details.get("cache_write_tokens")),
            )


class Chat(Format):
    path = "/chat/completions"
    draft = ChatDraft

    def write(self, ask: Ask, used: set[str]) -> bytes:
        request, provider = ask.request, self.provider
        messages, schema = request.messages, request.output_schema
        fields: dict[str, Any] = {}
        if schema is not None and ask.step:
            if "grammar" not in ask.without:
                fields["response_format"] = {
                    "type": "json_schema",
                    "json_schema": {"name": "step", "schema": schema},
                }
                used.add("grammar")
        elif schema is not None:
            formats = [] if provider.grammar and request.tools else ["schema", "json"]
            if schema.get("type") != "object":
                formats = []
            chosen = next((f for f in formats[not provider.schema :] if f not in ask.without), None)
            if chosen == "schema":
                fields["response_format"] = {"type": "json_schema", "json_schema": base.openai_schema(schema)}
            elif chosen:
                fields["response_format"] = {"type": "json_object"}
            if chosen:
                used.add(chosen)
            if chosen != "schema" or provider.grammar:
                messages = base.describe(schema, messages)
        if ask.max_tokens:
            name = "max_completion_tokens" if "max_tokens" in ask.without else provider.max_tokens_field
            fields[name] = ask.max_tokens
            used.add(name)
        if ask.stream and "stream_options" not in ask.without:
            fields["stream_options"] = {"include_usage": True}
            used.add("stream_options")
        turns = self._turns(messages, ask, used)
        return self.body(ask, fields, messages=chain.from_iterable(self.pieces(turns, ask, used)))

    def _turns(self, messages: Iterable[Message], ask: Ask, used: set[str]) -> list[Message]:
        turns: list[Message] = []
        images: tuple[Image, ...] = ()  # only a user's turn can show them, and it must follow the last result

        def add_user(message: Message) -> None:
            before = turns[-1].role if turns else None
            if before == "tool" and "user_after_tool" in ask.without:
                turns.append(_BRIDGE)
            elif before == "tool":
                used.add("user_after_tool")
            elif before == "user" and self.provider.alternates:
                message = _joined(turns.pop(), message)
            turns.append(message)

        for message in messages:
            if message.role == "tool":
                images += message.images
            elif images:
                add_user(_shown(images))
                images = ()
            if message.role == "user":
                add_user(message)
            elif message.content or message.calls or message.role == "tool":
                turns.append(message)
        if images:
            add_user(_shown(images))
        return turns

    def tool(self, name: str, description: str, parameters: Mapping[str, Any]) -> Any:
        function = {"name": name, "description": description, "parameters": parameters}
        return {"type": "function", "function": function}

    def message(self, message: Message, reasoning: Any) -> list[bytes]:
        wire: dict[str, Any] = {"role": message.role, "content": message.content, **(reasoning or {})}
        extras = wire.pop("extra_content", ())
        if message.role == "tool":
            wire["tool_call_id"] = message.call_id
        elif message.images:
            wire["content"] = [{"type": "text", "text": message.content}] if message.content else []
            wire["content"] += [{"type": "image_url", "image_url": {"url": i.url}} for i in message.images]
        if message.calls:
            wire["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": base.wire_name(call.name), "arguments": base.arguments(call)},
                }
                for call in message.calls
            ]
            for call, extra in zip(wire["tool_calls"], extras, strict=False):
                if extra:
                    call["extra_content"] = extra
            if self.provider.reasoning_field:
                wire.setdefault(self.provider.reasoning_field, "")
        return [dump(wire)]


def _shown(images: tuple[Image, ...]) -> Message:
    return Message("user", "These images belong to the tool results above.", images=images)


def _joined(first: Message, second: Message) -> Message:
    kept: tuple[Message, Message] | None = second.memo.get("wire:joined")
    if kept is None or kept[0] is not first:
        both = Message("user", f"{first.content}\n\n{second.content}", images=first.images + second.images)
        kept = second.memo["wire:joined"] = first, both
    return kept[1]

"""`compress`: a plain list of messages, as text that fits a budget."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kaopu.context.cues import find, fold
from kaopu.context.pins import revise
from kaopu.context.proposals import Turns
from kaopu.context.render import HEADINGS, render_pins, render_summary
from kaopu.context.stale import echoes
from kaopu.context.summariser import summarise
from kaopu.context.tokens import Count, clip, token_counter
from kaopu.core.errors import InputError
from kaopu.core.messages import ChatModel, Message, Role, ToolCall
from kaopu.core.summary import SECTIONS, Pin, Summary

_ROLES: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai", "model"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
# Of the room that the pins leave, the share kept for the latest messages however much the summary could use.
_RECENT_SHARE = 0.25
# With less room than this, a closing "you're welcome" is not worth its place.
_TIGHT = 150
_LINE_BREAK = re.compile(r"\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_NAMES = "|".join([*_ROLES, r"[\w' ]{0,20}constraints", *(heading[:-1] for heading in HEADINGS.values())])
_LOOKALIKE = re.compile(rf"\W{{0,20}}(?:\[\d+\]|(?:{_NAMES})\W{{0,3}}[:：])", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Compressed:
    """`pins` holds the constraints in force, and `dropped` those of them that did not fit."""

    pins: tuple[Pin, ...]
    dropped: tuple[Pin, ...]
    summary: Summary
    text: str

    def render(self) -> str:
        """Text within `max_tokens`: instructions, constraints, summary, then the latest messages verbatim."""
        return self.text


async def compress(
    messages: Iterable[Mapping[str, Any] | Message],
    max_tokens: int,
    model: ChatModel | str | None = None,
    *,
    tokenizer: Count | str | Path | None = None,
) -> Compressed:
    """Fit OpenAI-style messages into `max_tokens`, constraints first. A chat that fits loses nothing.

    A `model` adds to the summary; if it fails, `.summary.fallback` says how. For `tokenizer` see
    `token_counter`.
    """
    if isinstance(max_tokens, bool) or not isinstance(max_tokens, int) or max_tokens < 0:
        raise InputError(f"max_tokens must be a whole number, 0 or more, not {max_tokens!r}.")
    count, turns = token_counter(tokenizer), _numbered(messages)
    chat = [(turn, message) for turn, message in turns if message.role != "system"]
    summary = await summarise(None, chat, max_tokens=sys.maxsize, count=len)
    pins = tuple(pin for pin in summary.constraints if pin.kind != "criterion")

    whole = _transcript(turns)
    if count(whole) <= max_tokens:
        headed = _stack(render_pins([pin for pin in pins if pin.firm], sys.maxsize, count).text, whole)
        return Compressed(pins, (), summary, headed if count(headed) <= max_tokens else whole)

    if model is not None:
        if isinstance(model, str):
            from kaopu.models import Model

            model = Model(model)
        summary = await summarise(None, chat, max_tokens=max_tokens, model=model, count=count)
        pins = tuple(pin for pin in summary.constraints if pin.kind != "criterion")
    layout = _Layout([each for each in turns if each[1].role == "system"], chat, pins, summary, count)
    budget = max_tokens
    while True:  # the parts are counted apart, and their sum can fall a little short of the whole's count
        text, dropped = layout.within(budget)
        if not text or (excess := count(text) - max_tokens) <= 0:
            return Compressed(pins, dropped, summary, text)
        budget -= excess


@dataclass(frozen=True, slots=True)
class _Layout:
    system: Turns
    chat: Turns
    pins: tuple[Pin, ...]
    summary: Summary
    count: Count

    def within(self, budget: int) -> tuple[str, tuple[Pin, ...]]:
        count = self.count
        firm = [pin for pin in self.pins if pin.firm]
        instructions = _transcript(self.system)
        room = budget - count(render_pins(firm, budget, count).text)
        if instructions and count(instructions) > room * 3 // 4:
            # Instructions that must be cut keep their rules, as the user's messages do.
            rules = "\n".join(message.content for _, message in self.system)
            firm = [pin for pin in revise((), rules, 0).added if pin.firm] + firm
            room = budget - count(render_pins(firm, budget, count).text)
            instructions = clip(instructions, room // 3, count)
        room -= count(instructions)

        start = len(self.chat)
        closing = self.chat[-1][1].content if self.chat else ""
        if room > _TIGHT or len(closing) > 60 or not find("pleasantry", fold(closing)):
            start = self._recent(int(room * _RECENT_SHARE), last=room // 2)
        # What the summary has no use for goes to more of the latest messages.
        needed = count(self._older(start, room)) + count(render_pins(self._remarks(start), room, count).text)
        start = min(start, self._recent(room - needed, last=0))
        recent = _transcript(self.chat[start:])
        room -= count(recent)
        remarks = self._remarks(start)
        said = render_pins(remarks, room // 2, count)
        older = self._older(start, room - count(said.text))
        if said.dropped:
            said = render_pins(remarks, room - count(older), count)
        pinned = render_pins(firm, budget, count)
        text = _stack(instructions, pinned.text, said.text, older, recent)
        return text, tuple(pin for pin in (*pinned.dropped, *said.dropped) if pin.text not in text)

    def _recent(self, budget: int, last: int) -> int:
        """Where the verbatim messages start. The very last one may take up to `last` tokens."""
        start = len(self.chat)
        while start:
            turn, message = self.chat[start - 1]
            tokens = self.count(_transcript([(turn, message)]) + "\n")
            if tokens > (max(budget, last) if start == len(self.chat) else budget):
                break
            # The turn that stated a replaced value is not shown again, unless it is the very last.
            stated = [pin for pin in self.summary.retired if pin.turn == turn]
            if stated and start < len(self.chat) and echoes(message.content[:2000], turn, stated, self.pins):
                break
            budget, start = budget - tokens, start - 1
        return start

    def _shown(self, start: int) -> set[tuple[int, Role]]:
        hidden = {(turn, message.role) for turn, message in self.chat[:start]}
        return {(turn, message.role) for turn, message in self.chat[start:]} - hidden

    def _remarks(self, start: int) -> list[Pin]:
        shown = self._shown(start)
        return [pin for pin in self.pins if not pin.firm and (pin.turn, "user") not in shown]

    def _older(self, start: int, budget: int) -> str:
        shown = self._shown(start)
        sections: dict[str, Any] = {
            name: tuple(item for item in getattr(self.summary, name) if (item.turn, item.role) not in shown)
            for name in SECTIONS
        }
        return render_summary(replace(self.summary, constraints=(), **sections), budget, self.count)


def _stack(*parts: str) -> str:
    return "\n".join(part for part in parts if part)


def _transcript(turns: Turns) -> str:
    """Messages under their roles. A line that could pass for one of ours is marked, as is any from a tool."""
    lines = []
    for _, message in turns:
        calls = [f"calls {call.name}({call.arguments})" for call in message.calls]
        first, *rest = _LINE_BREAK.split(_stack(message.content, *calls))
        lines.append(f"{message.role}: {first}")
        lines += [f"| {line}" if message.role == "tool" or _LOOKALIKE.match(line) else line for line in rest]
    return "\n".join(lines)


def _numbered(messages: Iterable[Mapping[str, Any] | Message]) -> list[tuple[int, Message]]:
    """A turn starts with each message from the user."""
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise InputError('Pass a list of messages, such as [{"role": "user", "content": "…"}].')
    turns, turn = [], 0
    for index, given in enumerate(messages):
        for message in _read(given, index):
            turn += message.role == "user"
            turns.append((turn, message))
    return turns


def _read(given: Any, index: int) -> Sequence[Message]:
    if isinstance(given, Message):
        return [given]
    data = (
        given.model_dump() if hasattr(given, "model_dump") else given
    )  # an SDK's reply, appended as it came
    role = _ROLES.get(str(data.get("role")).lower()) if isinstance(data, Mapping) else None
    if role is None or not (role == "assistant" or "content" in data):
        raise InputError(f"Message {index} needs a content, and a role: system, user, assistant or tool.")
    content = data.get("content") or data.get("refusal") or ""
    parts: Sequence[Any] = content if isinstance(content, list | tuple) else [content]
    calls: list[Any] = [*(data.get("tool_calls") or ()), *filter(None, [data.get("function_call")])]
    calls += [part for part in parts if _type(part) == "tool_use"]
    # Anthropic's format carries a tool's result in a user's message. It is not the user speaking.
    results = [
        Message("tool", _text(part.get("content")), call_id=part.get("tool_use_id"))
        for part in parts
        if _type(part) == "tool_result"
    ]
    text = _text([part for part in parts if _type(part) not in ("tool_use", "tool_result", "thinking")])
    message = Message(role, text, tuple(_call(call, index) for call in calls), data.get("tool_call_id"))
    return [*results, message] if text or calls or not results else results


def _type(part: object) -> object:
    return part.get("type") if isinstance(part, Mapping) else None


def _text(content: object) -> str:
    match content:
        case str() | None:
            return content or ""
        case list() | tuple():
            return _stack(*map(_text, content))
        case {"type": "text" | "input_text" | "output_text", "text": str(text)}:
            return text
        case {"type": "image_url" | "image" | "input_image" | "input_audio" | "file" | "document" as kind}:
            return f"({kind})"
    return json.dumps(content, ensure_ascii=False, default=str)


def _call(call: object, index: int) -> ToolCall:
    if not isinstance(call, Mapping):
        raise InputError(f"Message {index} has a tool call that is not an object.")
    function = call.get("function") or call
    arguments = function.get("arguments", function.get("input", function.get("args")))
    return ToolCall(str(function.get("name", "")), _text(arguments), str(call.get("id") or ""))

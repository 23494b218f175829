"""A history as one model sees it. Each entry is framed, bounded and counted once."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from kaopu.context.tokens import Count, clip
from kaopu.context.trust import data, defuse, notice
from kaopu.core.messages import Message
from kaopu.core.values import dumps

PER_MESSAGE = 5  # a template's tokens around each message or call
PER_IMAGE = 1200
RECALL = "read_earlier"
_RESTAMP = 3600  # seconds after which the model is told the time again
_SMALLEST = 64


def tokens_of(message: Message, count: Count) -> int:
    total = PER_MESSAGE + count(message.content) + PER_IMAGE * len(message.images)
    for call in message.calls:
        total += 2 * PER_MESSAGE + count(call.name + call.arguments)
    if message.reasoning:
        total += count(dumps(message.reasoning.data)) // 2  # signatures and ciphertext count for less
    return total


class Transcript:
    """`cap` bounds the results of one reply together; None leaves them whole.

    How an entry is shown depends only on the entry and those before it, so a prompt only grows.
    """

    def __init__(
        self, count: Count, cap: int | None, lifetimes: Mapping[str, float], now: float, *, tell_time: bool
    ) -> None:
        self._count, self._cap, self._lifetimes, self._made = count, cap, lifetimes, now
        self.messages: list[Message] = []
        self.shortened: list[int] = []
        self.expired: list[int] = []
        self.expires = math.inf  # when a result that is still shown goes stale
        self._history: Sequence[Message] = ()
        # Before each entry, and after the last: how many messages, tokens, and tokens of results.
        self._places, self._tokens, self._results = [0], [0], [0]
        self._calls = 1
        self._stamped = -math.inf if tell_time else math.inf

    def __len__(self) -> int:
        return len(self._places) - 1

    def extend(self, history: Sequence[Message]) -> None:
        self._history = history
        for index in range(len(self), len(history)):
            shown = self._show(index, history[index])
            tokens = sum(tokens_of(message, self._count) for message in shown)
            self.messages += shown
            self._places.append(len(self.messages))
            self._tokens.append(self._tokens[-1] + tokens)
            self._results.append(self._results[-1] + tokens * (history[index].role == "tool"))

    def shown(self, start: int, end: int | None = None) -> list[Message]:
        return self.messages[self._places[start] : self._places[len(self) if end is None else end]]

    def tokens(self, start: int, end: int | None = None) -> int:
        return self._tokens[len(self) if end is None else end] - self._tokens[start]

    def result_tokens(self, start: int) -> int:
        return self._results[-1] - self._results[start]

    def latest(self) -> int:
        """Where the last reply begins, if the history ends with its results; or else the last entry."""
        index = len(self) - 1
        while index > 0 and (self._history[index].role in ("tool", "system")):
            index -= 1
        return max(index, 0)

    def start_within(self, tokens: int, request: int) -> int:
        """The earliest start that leaves at most `tokens`: between turns if it can be, never inside a batch."""
        index = bisect_left(self._tokens, self._tokens[-1] - max(tokens, 0))
        while index < request and self._history[index].role != "user":
            index += 1
        while index < len(self) and self._history[index].call_id:
            index += 1
        return index

    def _show(self, index: int, entry: Message) -> list[Message]:
        if entry.role == "assistant":
            self._calls = max(1, len(entry.calls))
            return [entry]
        if entry.role == "system":
            return [Message("user", notice(entry.content))]
        if entry.role == "tool":
            text = data(f"tool:{entry.source}", self._result(index, entry))
            return [Message("tool" if entry.call_id else "user", text, call_id=entry.call_id)]
        text = defuse(entry.content)
        said = entry if text == entry.content else replace(entry, content=text)
        if not entry.at or entry.at < self._stamped + _RESTAMP:
            return [said]
        self._stamped = entry.at
        time = datetime.fromtimestamp(entry.at, UTC).astimezone()
        return [Message("user", notice(f"Time: {time:%a %Y-%m-%d %H:%M %z}")), said]

    def _result(self, index: int, entry: Message) -> str:
        if entry.at and (lifetime := self._lifetimes.get(entry.source)) is not None:
            if entry.at + lifetime < self._made:
                self.expired.append(index)
                return "[This result has expired. Call the tool again if it is needed.]"
            self.expires = min(self.expires, entry.at + lifetime)
        if self._cap is None:
            return entry.content
        cap = max(_SMALLEST, self._cap // self._calls)
        if len(entry.content) * 4 <= cap or (kept := clip(entry.content, cap, self._count)) == entry.content:
            return entry.content
        self.shortened.append(index)
        offset = max(0, len(kept) - 1)
        return (
            f"{kept}\n[Shortened to {offset} of {len(entry.content)} characters. "
            f"For more: {RECALL}(entry={index}, offset={offset})]"
        )

"""Assembling a request that fits its window.

A prompt is the instructions and our rules, then a summary, then the history from some entry on, then a tail
that may change at every step. Providers cache by prefix, so all but the tail only grows, until a block of
history is let go.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from kaopu.context.slots import ContextPolicy
from kaopu.context.tail import Tail, TailMaker
from kaopu.context.tokens import Count
from kaopu.context.transcript import PER_MESSAGE, Transcript
from kaopu.context.trust import RULES, data, notice
from kaopu.core.errors import Fault, Kind
from kaopu.core.events import Layout
from kaopu.core.messages import Message, Request, ToolSpec
from kaopu.core.summary import Pin, Summary
from kaopu.core.values import digest, dumps

FULL = 0.6  # of its room: history is summarised from here, well before it has to be cut
KEPT = 0.3  # and this much of it stays verbatim
_OMITTED = "Earlier messages, up to turn {turn}, are not shown."


class Fixed(NamedTuple):
    rules: int
    tools: int
    recall: int


@dataclass(frozen=True)
class Setup:
    """The fixed head of a prompt. `recall` is offered only once something has been left out."""

    instructions: str = ""
    tools: tuple[ToolSpec, ...] = ()
    output_schema: Mapping[str, Any] | None = None
    recall: ToolSpec | None = None
    lifetimes: Mapping[str, float] = field(default_factory=dict)  # of tools' results, in seconds
    retrieves: bool = False  # evidence will want its share
    rules: tuple[str, ...] = ()  # more of ours, for this agent's features
    _tokens: dict[Count, Fixed] = field(default_factory=dict, init=False)

    @cached_property
    def system(self) -> Message:
        return Message("system", f"{self.instructions}\n\n{' '.join((RULES, *self.rules))}".lstrip())

    def tokens(self, count: Count) -> Fixed:
        """Counted once for all the chats that share this setup."""

        def of(tool: ToolSpec) -> int:
            return 20 + count(f"{tool.name} {tool.description} {dumps(tool.parameters)}")

        if count not in self._tokens:
            schema = 40 + count(dumps(self.output_schema)) if self.output_schema else 0
            rules = PER_MESSAGE + count(self.system.content) + schema
            self._tokens[count] = Fixed(
                rules, sum(map(of, self.tools)), of(self.recall) if self.recall else 0
            )
        return self._tokens[count]

    def room(self, policy: ContextPolicy, window: int) -> int:
        return max(0, policy.usable(window) - sum(self.tokens(policy.count)))

    def summary_cap(self, policy: ContextPolicy, window: int) -> int:
        return min(4000, self.room(policy, window) // (10 if self.retrieves else 4))

    @cached_property
    def fingerprint(self) -> str:
        tools = [(tool.name, tool.description, tool.parameters) for tool in self.tools]
        return digest(dumps([self.instructions, tools, self.output_schema]))[:8]


@dataclass(slots=True)
class Material:
    """What a prompt is made from. `evidence` and `memories` are framed blocks, the best first."""

    history: Sequence[Message]
    request: int
    summary: Summary | None = None  # None for a history that is never summarised
    pins: Sequence[Pin] = ()
    lifts: int = 0
    state: str = ""
    evidence: Sequence[str] = ()
    memories: Sequence[str] = ()
    turn_at: Callable[[int], int] = lambda index: 1


class Prompter:
    """Makes the requests of one history for one model, doing work only for what is new."""

    def __init__(self, policy: ContextPolicy, setup: Setup, window: int) -> None:
        self.policy, self.setup, self.window = policy, setup, window
        self.scale = 1.0  # the provider's tokens for each of ours
        self._tails = TailMaker(policy)
        self._head_room = policy.count(notice(_OMITTED.format(turn=100_000))) + PER_MESSAGE + 2
        self._fixed = setup.tokens(policy.count)
        borrowed = policy.fractions["evidence"] / (8 if setup.retrieves else 2)
        self.result_cap = int(setup.room(policy, window) * (policy.fractions["results"] + borrowed))
        self.summary_cap = setup.summary_cap(policy, window)
        self._transcript: Transcript | None = None
        self._request = -1
        self._start = 0
        self._summary: tuple[object, str] = None, ""

    @property
    def room(self) -> int:
        """Tokens, by our count, for all but the rules and the tools."""
        return int(self.policy.usable(self.window) / self.scale) - sum(self._fixed)

    def learn(self, estimated: int, reported: int | None) -> None:
        """Correct the estimate from a provider's count: at once if it was low, and warily if it was high."""
        if reported and estimated >= 200 and 0.6 <= (ratio := reported / estimated) <= 4:
            self.scale = ratio if ratio > self.scale else max(0.85, 0.8 * self.scale + 0.21 * ratio)

    def build(self, material: Material) -> tuple[Request, Layout]:
        """Raises an overflow `Fault` if the request itself, or in "full" mode the history, does not fit."""
        transcript = self._update(material)
        covers = material.summary.covers if material.summary else 0
        start = max(self._start, covers)
        asked = transcript.tokens(material.request, material.request + 1)
        room = self.room - asked
        if room < 0 or (self.policy.mode == "full" and self._flow(0) > room):
            what = "The request" if room < 0 else "The chat, which is kept in full,"
            raise Fault(Kind.OVERFLOW, f"{what} does not fit in a window of {self.window} tokens.")

        summary = self._summary_text(material)
        tail = self._tail(material, start, room, self._tails.count(summary))
        room -= tail.tokens
        head: list[Message] = []
        if start or self._flow(0) > room:
            if (
                self._head_room + self._tails.count(summary) + self._flow(transcript.latest()) > room
                and summary
            ):
                summary = ""  # the newest results matter more than the oldest turns
                tail.left_out.append(("the summary", "no room"))
            start = self._start = self._cut(start, room - self._head_room - self._tails.count(summary))
            if room >= self._head_room:
                omitted = notice(_OMITTED.format(turn=material.turn_at(start - 1)))
                head = [Message("user", f"{omitted}\n{summary}".rstrip())]

        recalls = self.setup.recall and (start or transcript.shortened)
        slots = {
            "rules": self._fixed.rules,
            "tools": self._fixed.tools + (self._fixed.recall if recalls else 0),
            "request": asked,
            "history": self._flow(start) - transcript.result_tokens(start),
            "results": transcript.result_tokens(start),
            "summary": self._head_room + self._tails.count(summary) if head else 0,
            **tail.slots,
        }
        layout = Layout(
            self.window,
            {slot: tokens for slot, tokens in slots.items() if tokens},
            self.setup.fingerprint,
            start,
            (*tail.left_out, *_omissions(transcript, start, covers)),
            tail.dropped,
            self._summarise_to(material, start, room - self.summary_cap),
        )
        if start > material.request:  # a long turn: its own request always stays
            head += transcript.shown(material.request, material.request + 1)
        last = [Message("user", "\n".join(tail.blocks))] if tail.blocks else []
        tools = (*self.setup.tools, self.setup.recall) if self.setup.recall and recalls else self.setup.tools
        messages = [self.setup.system, *head, *transcript.shown(start), *last]
        return Request(messages, tools, self.setup.output_schema, tail=len(last)), layout

    def _update(self, material: Material) -> Transcript:
        # Results expire between turns. Within one, the model must be able to read what it asked for.
        since = material.history[material.request].at
        if self._transcript is None or self._transcript.expires < since:
            cap = None if self.policy.mode == "full" else self.result_cap
            self._transcript = Transcript(
                self.policy.count, cap, self.setup.lifetimes, since, tell_time=self.policy.tell_time
            )
        self._request = material.request
        self._transcript.extend(material.history)
        return self._transcript

    def _flow(self, start: int) -> int:
        """The tokens of the history from `start`, less the request's, which are counted apart."""
        assert self._transcript is not None
        asked = self._transcript.tokens(self._request, self._request + 1) if start <= self._request else 0
        return self._transcript.tokens(start) - asked

    def _tail(self, material: Material, start: int, room: int, summary: int) -> Tail:
        assert self._transcript is not None
        parts, flow = (material.state, material.evidence, material.memories), self._flow(start)
        needs = self._tails.needs(*parts)
        wanted = sum(needs.values())
        whole = start == 0 and flow + wanted <= room
        # Until something is let go, the user's constraints are all in their own history, in their own place.
        pins = () if material.summary and (whole or self.policy.mode == "full") else material.pins
        if not wanted and not pins:
            return Tail()
        if self.policy.mode == "full" or (whole and not pins):
            return self._tails.make(room - flow, {**needs, "results": 0, "history": 0}, pins, *parts)
        newest = self._flow(max(start, self._transcript.latest()))
        needs |= {"results": newest, "history": flow - newest + summary}
        return self._tails.make(room - self._head_room, needs, pins, *parts)

    def _cut(self, start: int, room: int) -> int:
        """If the history does not fit, let go of a block at once, so that the prefix then holds for many steps."""
        assert self._transcript is not None
        if self._flow(start) <= room:
            return start
        cut = self._transcript.start_within(room // 2, self._request)
        wanted = (self._request, self._transcript.latest())
        return max(start, next((keep for keep in wanted if keep < cut and self._flow(keep) <= room), cut))

    def _summarise_to(self, material: Material, start: int, room: int) -> int:
        """How much of the history should be summarised in the background. 0 if no more than is."""
        assert self._transcript is not None
        if not material.summary or self.policy.mode == "full":
            return 0
        if self.policy.mode == "compress":
            fractions = self.policy.fractions
            room = min(room, 8000, int(self.window * (fractions["history"] + fractions["results"])))
        covers = material.summary.covers
        if start == covers and self._flow(covers) <= FULL * room:
            return 0
        latest = self._request if self._flow(self._request) <= FULL * room else self._transcript.latest()
        end = max(start, min(latest, self._transcript.start_within(int(KEPT * room), self._request)))
        return end if end > covers else 0

    def _summary_text(self, material: Material) -> str:
        summary = material.summary
        if not summary or not summary.covers:
            return ""
        if self._summary[0] != (key := (summary.covers, material.lifts)):
            from kaopu.context.render import render_summary

            text = render_summary(summary, self.summary_cap, self.policy.count, pins=material.pins)
            self._summary = key, data("summary of earlier turns", text) if text else ""
        return self._summary[1]


def _omissions(transcript: Transcript, start: int, covers: int) -> list[tuple[str, str]]:
    found = [(f"entries 0-{covers - 1}", "summarised")] if covers else []
    if start > covers:
        found.append((f"entries {covers}-{start - 1}", "no room, and not yet summarised"))
    for entries, why in ((transcript.shortened, "shortened"), (transcript.expired, "expired")):
        if count := len(entries) - bisect_left(entries, start):
            found.append((f"{count} tool results, the last at entry {entries[-1]}", why))
    return found

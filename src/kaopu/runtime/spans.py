"""OpenTelemetry spans, made from the events that this process commits.

The GenAI conventions are still changing, so every name that they define is in this module. A span covers one
stretch of work: a turn that waits for a person ends its span, and has another when it goes on.
"""

from __future__ import annotations

import os
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode

from kaopu.core import events as ev
from kaopu.core.outcomes import Failed
from kaopu.core.state import ChatState
from kaopu.core.values import as_text, dumps
from kaopu.runtime.masking import mask
from kaopu.store.journal import Address, Commit

OPERATION = "gen_ai.operation.name"
PROVIDER = "gen_ai.provider.name"
AGENT = "gen_ai.agent.name"
WORKFLOW = "gen_ai.workflow.name"
CONVERSATION = "gen_ai.conversation.id"
MODEL = "gen_ai.request.model"
INPUT_TOKENS = "gen_ai.usage.input_tokens"
OUTPUT_TOKENS = "gen_ai.usage.output_tokens"
CACHED_TOKENS = "gen_ai.usage.cache_read.input_tokens"
INPUT = "gen_ai.input.messages"
OUTPUT = "gen_ai.output.messages"
TOOL = "gen_ai.tool.name"
CALL = "gen_ai.tool.call.id"
ARGUMENTS = "gen_ai.tool.call.arguments"
RESULT = "gen_ai.tool.call.result"
ERROR = "error.type"
CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"

PROVIDERS = {"openai-responses": "openai"}
MAX_CONTENT = 10_000
MAX_OPEN = 10_000  # a chat that was erased, or taken over, mid-turn never ends its spans here


def is_tracing() -> bool:
    return not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider | trace.NoOpTracerProvider)


@dataclass
class _Turn:
    root: Span
    calls: dict[str, Span] = field(default_factory=dict)
    models: dict[str, Span] = field(default_factory=dict)  # by frame
    keys: dict[str, str] = field(default_factory=dict)  # each sent effect's call


class Spans:
    """A subscriber. A runtime adds it by itself if a tracer provider is set when it starts."""

    def __init__(self, provider: trace.TracerProvider | None = None) -> None:
        self._tracer = trace.get_tracer("kaopu", tracer_provider=provider)
        self._content = os.environ.get(CAPTURE, "").lower() in ("true", "span_only", "span_and_event")
        self._open: OrderedDict[Address, _Turn] = OrderedDict()

    def __call__(self, commit: Commit, state: ChatState) -> None:
        now = int(commit.at * 1e9)
        for event in commit.events:
            turn = self._open.get(commit.address)
            # After a restart, a turn goes on without starting again.
            if isinstance(event, ev.TurnStarted) or (not turn and isinstance(event, _BEGINNINGS)):
                number = event.turn if isinstance(event, ev.TurnStarted) else None
                turn = self._begin(commit.address, state, number, now)
            if turn and isinstance(event, ev.TurnPaused | ev.TurnEnded):
                turn.root.set_attribute("kaopu.outcome", event.outcome.kind)
                self._show(turn.root, OUTPUT, event.outcome.text, "assistant")
                if isinstance(event.outcome, Failed):
                    _fail(turn.root, event.outcome.reason, event.outcome.detail)
                _close(self._open.pop(commit.address), now)
            elif turn:
                self._step(turn, event, state, now)

    def _begin(self, address: Address, state: ChatState, number: int | None, now: int) -> _Turn:
        if earlier := self._open.pop(address, None):  # a message that only answered a question
            _close(earlier, now)
        elif len(self._open) >= MAX_OPEN:
            _close(self._open.popitem(last=False)[1], now)
        named = {
            OPERATION: "invoke_agent",
            PROVIDER: "kaopu",
            AGENT: address.agent,
            CONVERSATION: mask(address.chat),
        }
        root = self._tracer.start_span(f"invoke_agent {address.agent}", attributes=named, start_time=now)
        if turn := state.turns.get(number or 0, state.active):
            root.set_attribute("kaopu.run.trace_id", turn.said.trace)
            self._show(root, INPUT, turn.said.text, "user")
        self._open[address] = _Turn(root)
        return self._open[address]

    def _step(self, turn: _Turn, event: ev.Event, state: ChatState, now: int) -> None:
        match event:
            case ev.ModelAsked():
                _end(turn.models.pop(event.frame, None), now)
                named = {OPERATION: "chat", PROVIDER: "unknown"}
                turn.models[event.frame] = self._start(turn, event.frame, "chat", named, now, SpanKind.CLIENT)
            case ev.ModelReplied() if span := turn.models.pop(event.frame, None):
                _name_model(span, event.model)
                usage = event.usage
                counts = {
                    INPUT_TOKENS: usage.input_tokens,
                    OUTPUT_TOKENS: usage.output_tokens,
                    CACHED_TOKENS: usage.cached_tokens,
                    "kaopu.cost": None if usage.cost is None else float(usage.cost),
                }
                span.set_attributes({name: value for name, value in counts.items() if value is not None})
                self._show(span, OUTPUT, event.text, "assistant")
                span.end(now)
            case ev.ModelFailed():
                _end(turn.models.pop(event.frame, None), now, event.kind, event.message)
            case ev.AttemptFailed() if span := turn.models.get(event.of) or turn.calls.get(event.of):
                if event.of in turn.models:
                    _name_model(span, event.target)
                span.add_event(
                    "kaopu.attempt_failed",
                    {"target": event.target, ERROR: event.kind, "then": event.then},
                    now,
                )
            case ev.CallStarted() | ev.FrameOpened() | ev.EffectSubmitted() | ev.EffectResent():
                self._call(turn, event, state, now)
            case ev.CallReturned() if span := turn.calls.pop(event.call, None):
                self._show(span, RESULT, event.result)
                span.end(now)
            case ev.CallFailed():
                _end(turn.calls.pop(event.call, None), now, event.kind, event.message)
            case ev.CallAsked():
                _end(turn.calls.pop(event.call, None), now)
            case ev.EffectReported() if span := turn.calls.pop(turn.keys.pop(event.key, ""), None):
                span.set_attribute("kaopu.effect.verdict", event.verdict)
                self._show(span, RESULT, event.result)
                _end(
                    span,
                    now,
                    "" if event.verdict in ("done", "pending", "asked") else event.verdict,
                    event.text,
                )

    def _call(self, turn: _Turn, event: Any, state: ChatState, now: int) -> None:
        if not (call := state.calls.get(event.call)):
            return
        _end(turn.calls.pop(call.id, None), now)
        if not isinstance(event, ev.FrameOpened):
            named = {OPERATION: "execute_tool", TOOL: call.name, CALL: call.id}
        elif event.workflow:
            named = {OPERATION: "invoke_workflow", WORKFLOW: call.name}
        else:
            named = {OPERATION: "invoke_agent", PROVIDER: "kaopu", AGENT: call.name}
        if call.effect:
            named["kaopu.effect.key"] = call.effect.key
            turn.keys[call.effect.key] = call.id
        turn.calls[call.id] = span = self._start(
            turn, call.frame.id, f"{named[OPERATION]} {call.name}", named, now
        )
        self._show(span, ARGUMENTS, call.effect.arguments if call.effect else call.arguments)

    def _start(
        self,
        turn: _Turn,
        frame: str,
        name: str,
        named: dict[str, str],
        now: int,
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> Span:
        parent = trace.set_span_in_context(turn.calls.get(frame, turn.root))
        return self._tracer.start_span(name, parent, kind, named, start_time=now)

    def _show(self, span: Span, attribute: str, value: Any, role: str = "") -> None:
        if self._content and value is not None:
            text = mask(as_text(value)[: 2 * MAX_CONTENT])[:MAX_CONTENT]
            message = [{"role": role, "parts": [{"type": "text", "content": text}]}]
            span.set_attribute(attribute, dumps(message) if role else text)


_BEGINNINGS = (ev.ModelAsked, ev.CallStarted, ev.EffectSubmitted, ev.EffectResent)


def _name_model(span: Span, name: str) -> None:
    provider, colon, model = name.partition(":")
    provider, model = (PROVIDERS.get(provider, provider), model) if colon else ("custom", name)
    span.update_name(f"chat {model}")
    span.set_attributes({PROVIDER: provider, MODEL: model})


def _fail(span: Span, kind: str, message: str) -> None:
    span.set_attribute(ERROR, kind)
    span.set_status(StatusCode.ERROR, mask(message[:2000])[:1000])


def _end(span: Span | None, now: int, kind: str = "", message: str = "") -> None:
    if span:
        if kind:
            _fail(span, kind, message)
        span.end(now)


def _close(turn: _Turn, now: int) -> None:
    for span in (*turn.models.values(), *reversed(turn.calls.values()), turn.root):
        span.end(now)

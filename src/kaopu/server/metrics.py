"""Prometheus metrics. No label holds a user, a chat or anything else that a caller chooses."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable, Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily

from kaopu.core import events as ev
from kaopu.core.messages import Usage
from kaopu.core.state import ChatState
from kaopu.store.effects import Case
from kaopu.store.journal import Commit

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})


class _Pauses:
    """Time in the garbage collector. It takes no lock, since a collection may begin while any is held."""

    seconds = _began = 0.0

    def __call__(self, phase: str, info: object) -> None:
        if phase == "start":
            self._began = time.perf_counter()
        elif self._began:
            self.seconds += time.perf_counter() - self._began

    def collect(self) -> list[CounterMetricFamily]:
        return [CounterMetricFamily("kaopu_gc_pause_seconds", "Paused for garbage collection.", self.seconds)]


_PAUSES = _Pauses()


class Metrics:
    def __init__(self, requests: Callable[[], float], runs: Callable[[], float]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(_PAUSES)
        if _PAUSES not in gc.callbacks:
            gc.callbacks.append(_PAUSES)

        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(f"kaopu_{name}", about, labels, registry=registry)

        def gauge(name: str, about: str, *labels: str) -> Gauge:
            return Gauge(f"kaopu_{name}", about, labels, registry=registry)

        self._requests = Histogram(
            "kaopu_http_request_duration_seconds",
            "From a request's arrival to the end of its reply.",
            ["method", "route", "status"],
            registry=registry,
            buckets=_SECONDS,
        )
        self._outcomes = counter("outcomes", "Turns that ended or paused.", "agent", "kind")
        self._calls = counter("model_replies", "Replies from a model.", "model")
        self._tokens = counter("model_tokens", "As reported, or else estimated.", "model")
        self._cost = counter("model_cost_dollars", "Of the replies whose price is known.", "model")
        self._faults = counter("failed_attempts", "Of a model or a tool.", "target", "kind", "then")
        self._effects = counter("effect_moves", "Effects that reached a status.", "agent", "status")
        self._cases = gauge("cases", "Effects that wait for an operator.", "attention")
        self.open_limit = gauge("open_limit", "How many requests, or runs, may be open.")
        gauge("open_requests", "Requests and streams that are open.").set_function(requests)
        gauge("open_runs", "Runs that this server started, and that are going on.").set_function(runs)

    def text(self, cases: Sequence[Case]) -> bytes:
        for attention in ("review", "unsettled", "parked"):
            self._cases.labels(attention).set(sum(case.attention == attention for case in cases))
        return generate_latest(self.registry)

    def request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method if method in _METHODS else "other", route, status).observe(seconds)

    def committed(self, commit: Commit, state: ChatState) -> None:
        for event in commit.events:
            match event:
                case ev.TurnEnded() | ev.TurnPaused():
                    self._outcomes.labels(commit.address.agent, event.outcome.kind).inc()
                case ev.ModelReplied():
                    self._calls.labels(event.model).inc()
                    self._spend(event.model, event.tokens, event.usage)
                case ev.AttemptFailed():
                    self._faults.labels(event.target, event.kind, event.then).inc()
                    if usage := event.usage:
                        self._spend(
                            event.target, (usage.input_tokens or 0) + (usage.output_tokens or 0), usage
                        )
                case ev.EffectMoved():
                    self._effects.labels(commit.address.agent, event.to).inc()

    def _spend(self, model: str, tokens: int, usage: Usage) -> None:
        self._tokens.labels(model).inc(tokens)
        if usage.cost:
            self._cost.labels(model).inc(float(usage.cost))

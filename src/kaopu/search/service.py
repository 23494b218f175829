"""What search does about a model that fails: go on without it, say so, and try it again later."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

from kaopu.core.clock import Clock, SystemClock
from kaopu.core.errors import Fault, Kind
from kaopu.core.logs import get_logger
from kaopu.core.secrets import redact_error

T = TypeVar("T")
Stage = Literal["embedder", "cache", "reranker"]

SLOW_SECONDS = 5.0
REST_SECONDS = 30.0

_log = get_logger("kaopu.search")


@dataclass(frozen=True, slots=True)
class Degradation:
    """A stage that a search went without, and why."""

    stage: Stage
    reason: str

    @classmethod
    def of(cls, stage: Stage, error: Exception) -> Degradation:
        return cls(stage, (str(error) if isinstance(error, Fault) else _describe(error))[:300])


def _describe(error: Exception) -> str:
    return redact_error(f"{type(error).__name__}: {error}")


class Breaker:
    """Rests a model whose failures are slow, so that each search does not wait for the same timeout.

    A quick failure costs nothing to repeat, so the next search tries again.
    """

    def __init__(self, name: str, clock: Clock | None = None) -> None:
        self._name = name
        self._clock = clock or SystemClock()
        self._until = 0.0
        self._fault: Fault | None = None

    async def call(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """The attempt's result. Whatever goes wrong is raised as a `Fault`."""
        started = self._clock.now()
        if self._fault and started < self._until:
            raise Fault(self._fault.kind, self._fault.message)
        try:
            result = await attempt()
        except Exception as error:
            fault = error if isinstance(error, Fault) else Fault(Kind.ERROR, _describe(error))
            if self._fault is None:
                _log.warning("%s failed (%s), and search goes on without it", self._name, fault)
            now = self._clock.now()
            self._until = now + (fault.retry_after or (REST_SECONDS if now - started > SLOW_SECONDS else 0))
            self._fault = Fault(fault.kind, f"{self._name}: {fault}")
            raise Fault(fault.kind, self._fault.message) from error
        self._fault = None
        return result

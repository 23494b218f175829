"""What is known of one model's or tool's health, so that an outage is not made worse."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass
class Breaker:
    """A circuit breaker and a retry budget.

    After `threshold` failed calls in a row the circuit opens, and one probe is let through every
    `cooldown` seconds until a call succeeds. Each call earns `ratio` of a retry, saved up to `reserve`,
    so retries add at most that share to the load on something that keeps failing.
    """

    threshold: int = 5
    cooldown: float = 30
    ratio: float = 0.2
    reserve: float = 20

    def __post_init__(self) -> None:
        self._failures = 0
        self._open_until = 0.0
        self.tripped_until = 0.0  # unlike `_open_until`, not moved by a probe that may yet succeed
        self._retries = self.reserve

    def admit(self, now: float) -> bool:
        if self._failures >= self.threshold:
            if now < self._open_until:
                return False
            self._open_until = now + self.cooldown
        self._retries = min(self.reserve, self._retries + self.ratio)
        return True

    def spend_retry(self) -> bool:
        if self._retries < 1 or self._failures >= self.threshold:
            return False
        self._retries -= 1
        return True

    def succeeded(self) -> None:
        self._failures = 0

    def failed(self, now: float) -> None:
        self._failures += 1
        self._open_until = now + self.cooldown
        if self._failures >= self.threshold:
            self.tripped_until = self._open_until

    def trip(self, until: float) -> None:
        """Open the circuit on another process's word."""
        if until > self.tripped_until:
            self._failures = max(self._failures, self.threshold)
            self._open_until = self.tripped_until = until

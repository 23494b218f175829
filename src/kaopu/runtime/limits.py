"""What one turn may spend."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal

from kaopu.core.errors import ConfigError
from kaopu.core.state import Turn


@dataclass(frozen=True)
class Limits:
    steps: int
    tokens: int | None
    cost: Decimal | None
    seconds: float | None
    corrections: int

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and not (limit > 0 or (name == "corrections" and limit == 0)):
                raise ConfigError(f"max_{name} must be more than 0, not {limit}.")

    def reached(self, turn: Turn) -> tuple[str, str] | None:
        """The limit that forbids another model call, and the figures."""
        if turn.steps >= self.steps:
            return "max_steps", f"{turn.steps} model calls were made."
        if self.tokens is not None and turn.tokens >= self.tokens:
            return "max_tokens", f"{turn.tokens} tokens were used."
        if self.cost is None:
            return None
        if turn.cost is None:
            return "max_cost", "A call's cost is unknown, so the limit cannot be kept. Give Model(prices=)."
        return ("max_cost", f"${turn.cost} was spent.") if turn.cost >= self.cost else None

    def deadline(self, turn: Turn) -> float | None:
        return None if self.seconds is None else turn.started_at + self.seconds - turn.seconds

    def left(self, turn: Turn, now: float) -> list[str]:
        left = [f"{self.steps - turn.steps} steps"]
        if self.tokens is not None:
            left.append(f"{self.tokens - turn.tokens} tokens")
        if self.cost is not None and turn.cost is not None:
            left.append(f"${self.cost - turn.cost:.4f}")
        if (deadline := self.deadline(turn)) is not None:
            left.append(f"{deadline - now:.0f} s")
        return left

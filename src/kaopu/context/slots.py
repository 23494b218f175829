"""How a window is shared among the parts of a prompt."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from kaopu.context.tokens import Count, token_counter
from kaopu.core.errors import ConfigError

# In thousands of tokens of a 16k window. The rules and the request are never cut, and take what they need.
SHARES: Mapping[str, float] = {
    "rules": 1,
    "request": 1,
    "state": 1.5,
    "results": 1,
    "evidence": 8,
    "memory": 0.5,
    "history": 3,
}
# Share that a slot does not use is lent in this order, so history never crowds out evidence.
LENDING = ("state", "results", "evidence", "memory", "history")


@dataclass
class ContextPolicy:
    """`mode` is "mixed" (compress as the window fills), "compress" (keep history to its own share) or
    "full" (shorten nothing, and fail clearly when it no longer fits).

    `tokenizer` is a counting function, a `tokenizer.json` or a Hugging Face name, in place of the estimate.
    `shares` replaces entries of `SHARES`. `reply_tokens` is the room kept for the reply.
    `tell_language` asks the model to answer in the user's language, and `tell_time` gives it the date and time.
    """

    mode: Literal["mixed", "compress", "full"] = "mixed"
    tokenizer: Count | str | Path | None = None
    shares: Mapping[str, float] = field(default_factory=dict)
    reply_tokens: int | None = None
    tell_language: bool = True
    tell_time: bool = True

    def __post_init__(self) -> None:
        if self.mode not in ("mixed", "compress", "full"):
            raise ConfigError(f'The context mode is "mixed", "compress" or "full", not {self.mode!r}.')
        if self.shares.keys() - SHARES.keys() or not all(share > 0 for share in self.shares.values()):
            raise ConfigError(f"Shares are positive numbers, for the slots {', '.join(SHARES)}.")
        self.count = token_counter(self.tokenizer)
        shares = {**SHARES, **self.shares}
        self.fractions = {slot: share / sum(shares.values()) for slot, share in shares.items()}

    def usable(self, window: int) -> int:
        """The window less room for the reply."""
        return window - (self.reply_tokens or min(8192, window // 6))

    def allot(self, room: int, needs: Mapping[str, int]) -> dict[str, int]:
        """Give each slot its share of `room`, or less if it needs less, and then lend what is left."""
        if sum(needs.values()) <= room:
            return dict(needs)
        whole = sum(self.fractions[slot] for slot in LENDING)
        given = {slot: min(needs[slot], int(room * self.fractions[slot] / whole)) for slot in LENDING}
        spare = room - sum(given.values())
        for slot in LENDING:
            lent = min(spare, needs[slot] - given[slot])
            given[slot] += lent
            spare -= lent
        return given

"""What a call cost, from the user's prices or the offline catalogue of genai-prices."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import cache
from typing import TYPE_CHECKING

from kaopu.core.errors import ConfigError

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider


@dataclass(frozen=True, slots=True)
class Tokens:
    """As the provider counted them. `input` includes those read from and written to the cache."""

    input: int | None = None
    output: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None


@dataclass(frozen=True, slots=True)
class Prices:
    """US dollars per million tokens. Cached tokens cost as much as `input` unless priced apart."""

    input: Decimal | float | str
    output: Decimal | float | str
    cache_read: Decimal | float | str | None = None
    cache_write: Decimal | float | str | None = None

    def __post_init__(self) -> None:
        try:
            valid = all(rate.is_finite() and rate >= 0 for rate in self._rates())
        except InvalidOperation:
            valid = False
        if not valid:
            raise ConfigError(f"Prices are US dollars per million tokens, zero or more, not {self!r}.")

    def _rates(self) -> list[Decimal]:
        cached = (self.input if rate is None else rate for rate in (self.cache_read, self.cache_write))
        return [Decimal(str(rate)) for rate in (self.input, self.output, *cached)]


def cost(tokens: Tokens, prices: Prices | None, catalogue: str | None, model: str) -> Decimal | None:
    """Dollars, or `None` when the tokens or the price are unknown."""
    if tokens.input is None or tokens.output is None:
        return None
    read = min(tokens.cache_read or 0, tokens.input)
    written = min(tokens.cache_write or 0, tokens.input - read)
    if prices:
        counts = (tokens.input - read - written, tokens.output, read, written)
        return sum((n * rate for n, rate in zip(counts, prices._rates(), strict=True)), Decimal()) / 1_000_000
    if not (found := listing(catalogue, model)):
        return None
    from genai_prices import Usage

    usage = Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=read,
        cache_write_tokens=written,
    )
    provider, info = found
    return info.calc_price(usage, provider).total_price


@cache
def listing(catalogue: str | None, model: str) -> tuple[Provider, ModelInfo] | None:
    """The model's entry in the catalogue that ships with genai-prices. Nothing is fetched."""
    if catalogue is None:
        return None
    from genai_prices.data_snapshot import get_snapshot

    try:
        return get_snapshot().find_provider_model(model, None, catalogue, None)
    except LookupError:
        return None

"""The figures that repeats give."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def pass_k(passes: int, runs: int, k: int) -> float:
    """An unbiased estimate of the chance that k runs of a case all pass."""
    return math.comb(passes, k) / math.comb(runs, k)


def interval(rate: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a rate seen in `count` independent trials."""
    spread = _Z * math.sqrt(rate * (1 - rate) / count + (_Z / count) ** 2 / 4)
    centre, scale = rate + _Z**2 / count / 2, 1 + _Z**2 / count
    return round(max(0, (centre - spread) / scale), 4), round(min(1, (centre + spread) / scale), 4)


def percentile(values: Sequence[float], share: float) -> float:
    """By nearest rank, so it is always a value that was seen."""
    return sorted(values)[max(0, math.ceil(share * len(values)) - 1)]

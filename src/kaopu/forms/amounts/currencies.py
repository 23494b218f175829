"""The words of `currencies.toml`, and which currency several of them name together."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import resources

from kaopu.forms.amounts.digits import AmountError


@dataclass(frozen=True)
class Unit:
    among: frozenset[str]  # empty: any currency
    usual: str | None = None
    per: int = 1


@cache
def _units() -> dict[str, Unit]:
    table = tomllib.loads(resources.files(__package__).joinpath("currencies.toml").read_text("utf-8"))
    units: dict[str, Unit] = {}
    for code, words in table["names"].items():
        units |= dict.fromkeys([code.lower(), *words], Unit(frozenset([code])))
    for row in table["shared"]:
        shared = Unit(frozenset(row.get("among", ())), row.get("usual"), row.get("per", 1))
        units |= dict.fromkeys(row["words"], shared)
    return {f"{word}s": unit for word, unit in units.items() if re.search(r"[a-z]{4}$|euro", word)} | units


@cache
def unit_pattern() -> str:
    """A regular expression for any one word. A word in Latin letters is not part of a longer one."""
    words = sorted(_units(), key=len, reverse=True)
    latin = [re.escape(w) for w in words if w[0].isascii() and w[0].isalpha()]
    # "us $5" may have its space; "a $5" and "it's $5" are not Australian or Singaporean.
    latin = [w if w[:3] in (r"a\$", r"s\$") else w.replace(r"\$", r" ?\$") for w in latin]
    other = [re.escape(w) for w in words if not (w[0].isascii() and w[0].isalpha())]
    return rf"(?:(?<![a-z])(?:{'|'.join(latin)})(?:(?<![a-z])|(?![a-z]))|(?!分 *之)(?:{'|'.join(other)}))"


def unit_of(word: str) -> Unit:
    return _units()[word.replace(" $", "$")]


def currency_of(units: Iterable[Unit]) -> str | None:
    """The currency that all the words allow: 新台币 with 元 is TWD, and 元 alone is CNY."""
    units = list(units)
    limits = [unit.among for unit in units if unit.among]
    allowed = frozenset.intersection(*limits) if limits else None
    if allowed is not None and len(allowed) < 2:
        if not allowed:
            raise AmountError("it names two currencies", "ambiguous")
        return next(iter(allowed))
    return next((u.usual for u in units if u.usual and (allowed is None or u.usual in allowed)), None)

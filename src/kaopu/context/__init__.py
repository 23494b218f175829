"""Token counts, pinned constraints and compression. Each works alone, on plain text and message lists."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kaopu.context.compression import Compressed, compress
    from kaopu.context.pins import Revision, revise
    from kaopu.context.render import RenderedPins, render_pins, render_summary
    from kaopu.context.slots import ContextPolicy
    from kaopu.context.summariser import summarise
    from kaopu.context.tokens import clip, count_tokens, token_counter
    from kaopu.core.summary import Item, Pin, Summary

__all__ = [
    "Compressed",
    "ContextPolicy",
    "Item",
    "Pin",
    "RenderedPins",
    "Revision",
    "Summary",
    "clip",
    "compress",
    "count_tokens",
    "render_pins",
    "render_summary",
    "revise",
    "summarise",
    "token_counter",
]

# Lightest first. A name is imported on first use, so that counting tokens does not load the rules for pins.
_HOMES = ("tokens", "slots", "pins", "render", "summariser", "compression")


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        if (value := getattr(importlib.import_module(f"{__name__}.{home}"), name, None)) is not None:
            return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

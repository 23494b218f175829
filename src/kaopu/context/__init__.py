"""Token counts, pinned constraints and compression. Each works alone, on plain text and message lists."""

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

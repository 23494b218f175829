"""Filling a pydantic model by conversation, and reading amounts exactly, in Chinese and English."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from kaopu.forms.amounts import Amount, AmountError, Mention, find_amounts, parse_amount, parse_number

if TYPE_CHECKING:
    from kaopu.forms.draft import Draft
    from kaopu.forms.form import Form
    from kaopu.forms.routing import route_forms
    from kaopu.forms.slots import Option, Slot

__all__ = [
    "Amount", "AmountError", "Draft", "Form", "Mention", "Option", "Slot",
    "find_amounts", "parse_amount", "parse_number", "route_forms",
]  # fmt: skip

# These bring pydantic, which reading an amount does not need.
_HOMES = {"Draft": "draft", "Form": "form", "Option": "slots", "Slot": "slots", "route_forms": "routing"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

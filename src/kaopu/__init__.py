"""A runtime for LLM agents that are trusted with real work. The model proposes; code decides."""

from __future__ import annotations

import gc
import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kaopu.core.errors import (
        ConfigError,
        Fault,
        InputError,
        KaopuError,
        Kind,
        NeedsReview,
        NotFound,
        NotOwner,
        Refused,
        StoreError,
    )
    from kaopu.core.messages import Image
    from kaopu.core.outcomes import (
        Answer,
        Confirm,
        Failed,
        Field,
        Outcome,
        Pending,
        Question,
        Status,
        Unsettled,
    )
    from kaopu.core.phrases import Language, Phrases
    from kaopu.core.stream import Calling, Delta, Retracted
    from kaopu.models import Model
    from kaopu.runtime.agent import Agent, Orchestrator
    from kaopu.runtime.chat import Chat
    from kaopu.runtime.runtime import Runtime
    from kaopu.tools import Call, Context, Flow, effect, tool, workflow

__all__ = [
    "Agent", "Answer", "Call", "Calling", "Chat", "ConfigError", "Confirm", "Context", "Delta", "Failed",
    "Fault", "Field", "Flow", "Image", "InputError", "KaopuError", "Kind", "Language", "Model",
    "NeedsReview", "NotFound", "NotOwner", "Orchestrator", "Outcome", "Pending", "Phrases", "Question",
    "Refused", "Retracted", "Runtime", "Status", "StoreError", "Unsettled", "effect", "tool", "workflow",
]  # fmt: skip

# Lightest first. A name is imported on first use, so a command or a lone mechanism pays only for itself.
_HOMES = (
    "core.errors",
    "core.outcomes",
    "core.phrases",
    "core.stream",
    "core.messages",
    "tools",
    "runtime.agent",
    "runtime.runtime",
)


def __getattr__(name: str) -> Any:
    collecting = gc.isenabled()
    gc.disable()  # importing makes many objects and no garbage, and collecting would take a fifth of its time
    try:
        for home in _HOMES if name in __all__ else ():
            if (value := getattr(importlib.import_module(f"kaopu.{home}"), name, None)) is not None:
                globals()[name] = value
                return value
    finally:
        if collecting:
            gc.enable()
    raise AttributeError(f"module 'kaopu' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

"""A recitation coach: a child recites, sees what went wrong, and is reminded before forgetting."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kaopu.apps.recite.grading import Grade, Line, Mistake, grade
from kaopu.apps.recite.library.texts import Text, curriculum

if TYPE_CHECKING:
    from kaopu.apps.recite.agent import recitation
    from kaopu.apps.recite.web import app

__all__ = ["Grade", "Line", "Mistake", "Text", "app", "curriculum", "grade", "recitation"]

# Loaded on first use, so that grading alone imports neither the runtime nor the server.
_HOMES = {"recitation": "agent", "app": "web"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

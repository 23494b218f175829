"""A runtime for LLM agents that are trusted with real work. The model proposes; code decides."""

import gc

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use, so a command or a lone mechanism pays only for itself.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    collecting = gc.isenabled()
    gc.disable()  # importing makes many objects and no garbage, and collecting would take a fifth of its time
    try:
        return _load(name)
    finally:
        if collecting:
            gc.enable()

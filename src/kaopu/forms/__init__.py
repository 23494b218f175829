"""Filling a pydantic model by conversation, and reading amounts exactly, in Chinese and English."""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use, so that reading an amount does not load pydantic.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

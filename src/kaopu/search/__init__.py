"""The one hybrid index behind skills, memory and evidence. See docs/search.md."""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use, so that reading words does not load numpy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

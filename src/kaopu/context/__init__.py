"""Token counts, pinned constraints and compression. Each works alone, on plain text and message lists."""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use,
# so that counting tokens does not load the rules for pins.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

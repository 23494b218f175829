"""A recitation coach: a child recites, sees what went wrong, and is reminded before forgetting."""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use,
# so that grading alone imports neither the runtime nor the server.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

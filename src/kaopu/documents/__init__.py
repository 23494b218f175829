"""Files into text (`read_file`), and into checked fields with their places on the page (`extract`)."""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use, so that reading text needs no extra.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

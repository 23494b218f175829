"""Agents for other programs to call: over HTTP, and as MCP tools.

`create_app` gives an ASGI app to run or to mount, and `App` adds routes and pages to it.
"""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use,
# so that the MCP server beside them does not import FastAPI.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

"""Agents for other programs to call: over HTTP, and as MCP tools.

`create_app` gives an ASGI app to run or to mount, and `App` adds routes and pages to it.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kaopu.server.app import create_app
    from kaopu.server.callers import Caller, Keys
    from kaopu.server.limits import Limits
    from kaopu.server.problems import Problem
    from kaopu.server.service import App
    from kaopu.server.shapes import Body, Reply, TaskAccepted
    from kaopu.server.visit import Visit

__all__ = [
    "App",
    "Body",
    "Caller",
    "Keys",
    "Limits",
    "Problem",
    "Reply",
    "TaskAccepted",
    "Visit",
    "create_app",
]

# Loaded on first use, so that the MCP server beside them does not import FastAPI.
_HOMES = {
    "App": "service",
    "Body": "shapes",
    "Caller": "callers",
    "Keys": "callers",
    "Limits": "limits",
    "Problem": "problems",
    "Reply": "shapes",
    "TaskAccepted": "shapes",
    "Visit": "visit",
    "create_app": "app",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

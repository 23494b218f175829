"""What the gate does, added to the OpenAPI document of the routes behind it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from fastapi import FastAPI
from fastapi.routing import APIRoute

from kaopu.server.gate import is_open
from kaopu.server.problems import MEDIA_TYPE
from kaopu.server.shapes import ProblemDocument

_FIRST = ("agents", "forms", "chats", "memory")  # in the docs, before any app's own routes
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Repeating the request with the same key gives the first reply again.",
    "schema": {"type": "string", "minLength": 1, "maxLength": 255},
}
_EVENT = {"type": "object", "properties": {name: {"type": "string"} for name in ("id", "event", "data")}}
_PROBLEM = {
    "description": "A problem document (RFC 9457).",
    "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}


def namer(app: str) -> Callable[[APIRoute], str]:
    return lambda route: f"{app}_{route.name}"


def complete(api: FastAPI) -> None:
    generate = api.openapi

    def document() -> dict[str, Any]:
        spec = generate()
        components = spec["components"]
        if "Problem" not in components["schemas"]:
            spec["tags"] = [{"name": name} for name in _FIRST]
            components["schemas"]["Problem"] = ProblemDocument.model_json_schema()
            components["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
            for unused in ("HTTPValidationError", "ValidationError"):
                components["schemas"].pop(unused, None)
            for path, operations in spec["paths"].items():
                for method, operation in operations.items():
                    operation["responses"].pop("422", None)
                    operation["responses"] |= {"4XX": _PROBLEM, "503": _PROBLEM}
                    for reply in operation["responses"].values():
                        if "text/event-stream" in reply.get("content", {}):
                            reply["content"]["text/event-stream"] = {"schema": _EVENT}
                    if not is_open(path):
                        operation["security"] = [{"bearer": []}]
                    if method == "post":
                        operation.setdefault("parameters", []).append(_KEY)
        return spec

    api.openapi = document  # type: ignore[method-assign]

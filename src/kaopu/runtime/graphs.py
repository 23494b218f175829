"""Checking a reply's graph of calls before any of them runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from kaopu.core.graph import KEY, MAX_CALLS, dependencies, references, unwrap
from kaopu.core.messages import ToolCall
from kaopu.tools import BaseTool

_NONE_RAN = "None of the calls in that reply was run."


def graph_problem(calls: Sequence[ToolCall], tools: Mapping[str, BaseTool[Any]]) -> str:
    """What the model must correct, or "" if the graph is sound."""
    if len(calls) > MAX_CALLS:
        return f"A reply may hold at most {MAX_CALLS} calls. {_NONE_RAN}"
    for number, call in enumerate(calls, 1):
        for position, path in references(unwrap(call)[1]):
            if not 1 <= position <= len(calls):
                return f'Call {number} has a "{KEY}" that names no call from 1 to {len(calls)}. {_NONE_RAN}'
            if not (source := tools.get(unwrap(calls[position - 1])[0])):
                return f"Call {number} needs call {position}, which names no tool. {_NONE_RAN}"
            if not _may_have(source.result_schema, path, source.result_schema.get("$defs", {})):
                return f"The result of {source.name} has no field {'.'.join(path)[:100]!r}. {_NONE_RAN}"
    try:
        if any(needs := dependencies(calls)):
            TopologicalSorter(dict(enumerate(needs, 1))).prepare()
    except CycleError as error:
        return f"The calls {' → '.join(map(str, error.args[1]))} need each other's results. {_NONE_RAN}"
    return ""


def _may_have(schema: Any, path: Sequence[str], definitions: Mapping[str, Any]) -> bool:
    """False only where the declared result type rules the field out."""
    if not path or not isinstance(schema, dict):
        return True
    if "$ref" in schema:
        return _may_have(definitions.get(schema["$ref"].rpartition("/")[2]), path, definitions)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return any(_may_have(option, path, definitions) for option in options)
    name, *rest = path
    match schema.get("type"):
        case "object" if name in schema.get("properties", ()):
            return _may_have(schema["properties"][name], rest, definitions)
        case "object":
            return bool(schema.get("additionalProperties", "properties" not in schema))
        case "array":
            return name.isdecimal() and _may_have(schema.get("items"), rest, definitions)
        case kind:
            return kind is None

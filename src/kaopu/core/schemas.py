"""Finding one's way in a JSON Schema."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

Schema = Mapping[str, Any]

_MOST_HOPS = 6  # through references and unions, which may be circular


def alternatives(schema: Any, root: Schema, hops: int = _MOST_HOPS) -> list[Schema]:
    """What a value may be, with references followed and unions opened. Each keeps its parent's keywords."""
    if not isinstance(schema, Mapping) or not hops:
        return [{}]
    if "$ref" in schema:
        key, parts = "$ref", [_referred(schema["$ref"], root)]
    elif key := next((key for key in ("anyOf", "oneOf") if schema.get(key)), ""):
        parts = schema[key]
    elif len(schema.get("allOf", ())) == 1:
        key, parts = "allOf", schema["allOf"]
    elif isinstance(schema.get("type"), list):
        key, parts = "type", [{"type": kind} for kind in schema["type"]]
    else:
        return [schema]
    own = {name: value for name, value in schema.items() if name != key}
    return [{**found, **own} for part in parts for found in alternatives(part, root, hops - 1)]


def member(options: list[Schema], name: str | None) -> Schema:
    """The schema of an object's property, or with no `name` of an array's items. Empty if none is given."""
    found = [
        option.get("items") if name is None else option.get("properties", {}).get(name) for option in options
    ]
    known = [schema for schema in found if isinstance(schema, Mapping)]
    return known[0] if len(known) == 1 else {"anyOf": known} if known else {}


def narrowed(schema: Schema, values: Mapping[str, Sequence[Any]]) -> Schema:
    """An object's schema, with each property that has `values` limited to those of its own type."""
    properties = dict(schema.get("properties", {}))
    for name in properties.keys() & values.keys():
        options = alternatives(properties[name], schema)
        if is_list := any(option.get("type") == "array" for option in options):
            options = alternatives(member(options, None), schema)
        texts = dict.fromkeys(map(str, values[name]))
        whole = all(option.get("type") == "integer" for option in options)
        allowed = [int(text) for text in texts if text.isdecimal()] if whole else [*texts]
        if allowed and all(option.get("type") in ("string", "integer") for option in options):
            limited = {"type": "integer" if whole else "string", "enum": allowed}
            properties[name] = {**properties[name], **({"items": limited} if is_list else limited)}
    return {**schema, "properties": properties}


def _referred(pointer: str, root: Schema) -> Any:
    found: Any = root
    for name in pointer.split("/")[1:]:
        found = found.get(name) if isinstance(found, Mapping) else None
    return found

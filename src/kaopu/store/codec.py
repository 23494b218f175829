"""Events as rows. A long string is stored once for its chat, however many events hold it."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import MISSING, fields
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from kaopu.core.errors import StoreError
from kaopu.core.events import EVENTS, FORMAT, Event

LONG = 2000
_BLOBS = '{"$blobs":'  # no event has such a field, so a row that starts so is always ours


def encode(event: Event, blobs: dict[str, str]) -> str:
    """The event's JSON, less its defaults. Its long strings are moved to `blobs`, by digest."""
    defaults = _defaults(event.type)
    data = to_json(
        {name: value for name, value in vars(event).items() if value != defaults.get(name, MISSING)}
    )
    if len(data) < LONG:
        return data.decode()
    places: list[tuple[str, list[str | int]]] = []

    def lift(value: Any, path: list[str | int]) -> Any:
        if isinstance(value, dict):
            return {name: lift(item, [*path, name]) for name, item in value.items()}
        if isinstance(value, list):
            return [lift(item, [*path, index]) for index, item in enumerate(value)]
        if isinstance(value, str) and len(value) >= LONG:
            digest = hashlib.sha256(value.encode()).hexdigest()
            blobs[digest] = value
            places.append((digest, path))
            return None
        return value

    rest = lift(from_json(data), [])
    return (to_json({"$blobs": places, **rest}) if places else data).decode()


def decode(kind: str, version: int, data: str, blob: Callable[[str], str]) -> Event:
    if version > FORMAT or kind not in EVENTS:
        raise StoreError(
            f"This chat was written by a newer release of kaopu (event {kind!r}). Upgrade kaopu."
        )
    if not data.startswith(_BLOBS):
        return _adapter(kind).validate_json(data)
    value = from_json(data)
    for digest, (*path, last) in value.pop("$blobs"):
        parent = value
        for name in path:
            parent = parent[name]
        parent[last] = blob(digest)
    return _adapter(kind).validate_python(value)


def digests(data: str) -> list[str]:
    """Those of the long strings that an encoded event refers to."""
    return [digest for digest, _ in from_json(data)["$blobs"]] if data.startswith(_BLOBS) else []


@cache
def _defaults(kind: str) -> dict[str, Any]:
    event: Any = EVENTS[kind]
    return {field.name: field.default for field in fields(event)}


@cache
def _adapter(kind: str) -> TypeAdapter[Event]:
    return TypeAdapter(EVENTS[kind])

"""References between the calls of one reply.

`{"$result": "2.price"}`, in place of any argument or part of one, stands for the field `price` of the
result of the reply's second call. `"2"` is the whole result, and `"2.items.0"` reaches into a list.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from kaopu.core.errors import InputError
from kaopu.core.values import loads

KEY = "$result"
MAX_CALLS = 1000


def references(arguments: str) -> list[tuple[int, list[str]]]:
    """The position (from 1) and field path of each reference. A malformed position is given as 0."""
    if KEY not in arguments:
        return []
    try:
        return [_split(reference) for reference in _find(loads(arguments))]
    except InputError:
        return []  # reported when the call itself is validated


def resolve(value: Any, results: Sequence[Any]) -> Any:
    """`value` with each reference replaced. Raises `InputError` if a result lacks the field."""
    if isinstance(value, list):
        return [resolve(item, results) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() != {KEY}:
        return {name: resolve(item, results) for name, item in value.items()}
    position, path = _split(value[KEY])
    found = results[position - 1]
    for name in path:
        if isinstance(found, dict) and name in found:
            found = found[name]
        elif isinstance(found, list) and name.isdecimal() and int(name[:9]) < len(found):
            found = found[int(name)]
        else:
            raise InputError(f"the result of call {position} has no field {'.'.join(path)!r}")
    return found


def _find(value: Any) -> Iterator[Any]:
    if isinstance(value, dict) and value.keys() == {KEY}:
        yield value[KEY]
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _find(item)


def _split(reference: Any) -> tuple[int, list[str]]:
    position, *path = str(reference).split(".")
    return int(position[:9]) if position.isdecimal() else 0, path

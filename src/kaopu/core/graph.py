"""References between the calls of one reply.

`{"$result": "2.price"}`, in place of any argument or part of one, stands for the field `price` of the
result of the reply's second call. `"2"` is the whole result, and `"2.items.0"` reaches into a list.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from kaopu.core.errors import InputError
from kaopu.core.messages import ToolCall
from kaopu.core.values import as_text, loads

KEY = "$result"
MAX_CALLS = 1000
BARRIERS = ("set_plan", "finish_stage")
USE_SKILL = "use_skill"


def unwrap(call: ToolCall) -> tuple[str, str]:
    """The name and arguments of the tool that a call is for.

    Skills' tools are called through `use_skill`, so that the list of tools, which heads the prompt, never changes.
    """
    if call.name == USE_SKILL:
        with suppress(InputError):
            match loads(call.arguments):
                case {"name": str(name), **rest} if rest.keys() <= {"arguments"}:
                    return name, as_text(rest.get("arguments") or {})
    return call.name, call.arguments


def dependencies(calls: Sequence[ToolCall]) -> list[set[int]]:
    """The positions that each call waits for. A change of plan divides the calls before it from those after."""
    needs, barrier = [], 0
    for number, call in enumerate(calls, 1):
        needs.append({position for position, _ in references(unwrap(call)[1])})
        if call.name in BARRIERS:
            needs[-1].update(range(max(barrier, 1), number))
            barrier = number
        elif barrier:
            needs[-1].add(barrier)
    return needs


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

"""Arguments that are right but for their encoding. Nothing here guesses at a value."""

from __future__ import annotations

import ast
import re
import warnings
from contextlib import suppress
from typing import Any

from kaopu.core.errors import InputError
from kaopu.core.schemas import Schema, alternatives, member
from kaopu.core.values import dumps, loads

_LONGEST_LITERAL = 100_000  # characters that Python's parser is given
_FENCE = re.compile(r"\A```[a-z]*\s|```\Z")
_JSON_NAMES = {"true": True, "false": False, "null": None}
_TYPES: dict[type, tuple[str, ...]] = {
    str: ("string",),
    bool: ("boolean",),
    int: ("integer", "number"),
    float: ("number",),
    list: ("array",),
    dict: ("object",),
    type(None): ("null",),
}
#: The names under which a call's arguments are found.
WRAPPERS = ("arguments", "parameters", "args", "input", "properties")


def mend(arguments: str, schema: Schema) -> str:
    """JSON text with the types that `schema` asks for. What cannot be mended is left for validation to report."""
    try:
        value = given = loads(arguments, exact=True)
    except InputError:
        value, given = arguments, None
    with suppress(InputError):
        for _ in range(2):  # it may have been encoded twice
            value = read_literal(value) if isinstance(value, str) else value
    if not isinstance(value, dict):
        return arguments
    if (
        len(value) == 1
        and (name := next(iter(value))) in WRAPPERS
        and name not in schema.get("properties", [name])
    ):
        return mend(value[name] if isinstance(value[name], str) else dumps(value[name]), schema)
    mended = _typed(value, schema, schema)
    return arguments if mended == given else dumps(mended)


def read_literal(text: str) -> Any:
    """A value written in JSON or in Python, perhaps in a code fence. Raises `InputError`."""
    text = _FENCE.sub("", text.strip()).strip()
    with suppress(InputError):
        return loads(text, exact=True)
    return literal(parse_python(text))


def parse_python(text: str) -> ast.expr:
    """The tree of one expression, which is never run. Raises `InputError`."""
    if len(text) <= _LONGEST_LITERAL:
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text, mode="eval").body
    raise InputError("neither JSON nor a Python literal")


def literal(node: ast.expr | None) -> Any:
    """The JSON value that a tree spells out. Raises `InputError`."""
    match node:
        case ast.Constant(str() | int() | float() | None as value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
        case ast.Name(name) if name in _JSON_NAMES:
            return _JSON_NAMES[name]
        case ast.List(items) | ast.Tuple(items):
            return list(map(literal, items))
        case ast.Dict(keys, values):
            names = (key.id if isinstance(key, ast.Name) else str(literal(key)) for key in keys)
            return dict(zip(names, map(literal, values), strict=True))
    raise InputError("not a plain value")


def _typed(value: Any, schema: Schema, root: Schema) -> Any:
    options = alternatives(schema, root)
    if not _fits(value, options) and not (isinstance(value, dict) and "$result" in value):
        value = next((other for other in _respellings(value, options) if _fits(other, options)), value)
    if isinstance(value, list):
        return [_typed(item, member(options, None), root) for item in value]
    if not isinstance(value, dict):
        return value
    required = {name for option in options for name in option.get("required", ())}
    return {
        name: _typed(item, member(options, name), root)
        for name, item in value.items()
        # A null that an optional parameter cannot take is a way of leaving it out.
        if item is not None or name in required or _fits(None, alternatives(member(options, name), root))
    }


def _fits(value: Any, options: list[Schema]) -> bool:
    kinds = (None, *_TYPES[type(value)])
    return any(option.get("type") in kinds and value in option.get("enum", [value]) for option in options)


def _respellings(value: Any, options: list[Schema]) -> list[Any]:
    """Other ways to write the same value, the nearest first."""
    if isinstance(value, str):
        named = (choice for option in options for choice in option.get("enum", ()))
        same = [choice for choice in named if str(choice).casefold() == value.strip().casefold()]
        found = same if len(same) == 1 else []
        with suppress(InputError):
            read = read_literal(value)
            # Python would read "1,200" as a pair, and "0x10" as a number.
            if read is None or isinstance(read, bool) or value.lstrip()[0] in "[{" or dumps(read) == value:
                found.append(read)
        return found if re.search("[,，;；、]", value) else [*found, [value]]
    if type(value) is int:
        return [str(value), [value]]
    return (
        [int(value)] if isinstance(value, float) and value.is_integer() else [[value]] * (value is not None)
    )

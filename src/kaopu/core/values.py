"""JSON values as the journal holds them, and the limits on what comes in."""

from __future__ import annotations

import hashlib
import json
import re
from decimal import Context, Decimal
from typing import Any

from pydantic_core import from_json, to_json

from kaopu.core.errors import InputError

MAX_MESSAGE_BYTES = 1_000_000
MAX_DEPTH = 64

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,40})(?:\.[0-9]{1,40})?(?:e[+-]?[0-9]{1,3})?")
_LONG = re.compile(r"[0-9.]{17}")
_EXACT = Context(prec=100)


def dumps(value: Any) -> str:
    """Compact JSON in which Chinese stays characters. Takes models, dataclasses, Decimals and dates too."""
    return to_json(value, inf_nan_mode="strings", bytes_mode="base64", by_alias=True, fallback=str).decode()


def loads(text: str, *, exact: bool = False) -> Any:
    """Parse JSON, raising `InputError` for what is malformed or nested past the limit.

    If `exact`, a number with more digits than a float holds is given as text, so that a Decimal gets them all.
    """
    try:
        value = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        if "recursion limit" not in str(error):
            raise InputError(f"not valid JSON: {error}") from None
    else:
        if text.count("[") + text.count("{") <= MAX_DEPTH or not _too_deep(value):
            return json.loads(text, parse_float=_exactly) if exact and _LONG.search(text) else value
    raise InputError(f"JSON is nested more than {MAX_DEPTH} levels deep")


def plain(value: Any) -> Any:
    """`value` as it will read after a restart."""
    if isinstance(value, str):
        return clean(value)
    try:
        text = dumps(value)
    except ValueError as error:
        raise InputError(f"not JSON, or nested more than {MAX_DEPTH} levels deep: {error}") from None
    return loads(text)


def clean(text: str) -> str:
    """Text that can be stored: it has no halves of surrogate pairs."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else dumps(value)


def digest(value: Any) -> str:
    """A fingerprint of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def gist(arguments: str) -> str:
    """The same for JSON arguments that differ only in order, spacing, case or the spelling of a number."""

    def loosened(value: Any) -> Any:
        if isinstance(value, dict):
            return sorted((name, str(loosened(item))) for name, item in value.items())
        if isinstance(value, list):
            return [loosened(item) for item in value]
        text = str(value).strip().casefold()
        return Decimal(text).normalize(_EXACT) if _NUMBER.fullmatch(text) else text

    try:
        return str(loosened(loads(arguments)))
    except InputError:
        return arguments


def _exactly(number: str) -> float | str:
    return float(number) if Decimal(repr(float(number))) == Decimal(number) else number


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            item
            for parent in level
            if isinstance(parent, dict | list)
            for item in (parent.values() if isinstance(parent, dict) else parent)
        ]
    return any(isinstance(item, dict | list) for item in level)


def check_name(name: object, what: str) -> str:
    """An id chosen by a caller."""
    if not (isinstance(name, str) and 0 < len(name) <= 255 and name.isprintable()):
        raise InputError(f"A {what} must be text of 1 to 255 printable characters.")
    return name

"""Whether a value is the one expected. It imports nothing heavy, since the load generator uses it too."""

from __future__ import annotations

import operator
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any

from kaopu.core.values import as_text, dumps


def _compare(holds: Callable[[Decimal, Decimal], bool]) -> Callable[[Any, Any], bool]:
    def test(found: Any, wanted: Any) -> bool:
        a, b = _number(found), _number(wanted)
        return a is not None and b is not None and holds(a, b)

    return test


TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "contains": lambda found, wanted: as_text(wanted) in as_text(found),
    "at_least": _compare(operator.ge),
    "at_most": _compare(operator.le),
    "one_of": lambda found, wanted: (
        isinstance(wanted, list) and any(not differences(w, found) for w in wanted)
    ),
}


def differences(wanted: Any, found: Any, path: str = "") -> list[str]:
    """A mapping needs only the names that it gives, a list needs each item in order, and 12000 is "12000.00"."""
    miss = [f"{path or 'it'} is {shown(found)}, expected {shown(wanted)}"]
    if isinstance(wanted, dict) and wanted and wanted.keys() <= TESTS.keys():
        return [] if all(TESTS[name](found, value) for name, value in wanted.items()) else miss
    if isinstance(wanted, dict) and isinstance(found, dict):
        problems = []
        for name, value in wanted.items():
            inner = f"{path}.{name}" if path else str(name)
            if str(name) in found:
                problems += differences(value, found[str(name)], inner)
            else:
                problems.append(f"{inner} is missing, expected {shown(value)}")
        return problems
    if isinstance(wanted, list) and isinstance(found, list) and len(wanted) == len(found):
        pairs = enumerate(zip(wanted, found, strict=True))
        return [problem for at, (w, f) in pairs for problem in differences(w, f, f"{path}[{at}]")]
    if type(wanted) in (int, float):
        return [] if _compare(operator.eq)(found, wanted) else miss
    return [] if type(wanted) is type(found) and wanted == found else miss


def shown(value: Any) -> str:
    text = dumps(value)
    return text if len(text) <= 200 else f"{text[:200]}…"


def _number(value: Any) -> Decimal | None:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None

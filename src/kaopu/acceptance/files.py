"""Suites and load plans into checked data, with each mistake at its file and line."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from kaopu.core.errors import ConfigError
from kaopu.skills.files import check_size, line_of, parse_lines, parse_yaml, read_text

MAX_BYTES = 20_000_000

T = TypeVar("T")
Many = Annotated[list[T], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]
Place = Callable[[Sequence[str | int]], int]  # the line of the value at a path


class Data(BaseModel):
    """A misspelt name, or one with no value, is an error, or the check that it was meant to be would never run."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        names = [field.alias or name for name, field in cls.model_fields.items()]
        for name in value:
            if name not in names:
                near = get_close_matches(str(name).lower(), names, 1)
                advice = f"Did you mean `{near[0]}`?" if near else f"It takes: {', '.join(names)}."
                raise Mistake(f"`{name}` is not known here. {advice}", name)
            if value[name] is None:
                advice = "Write [] for none, or indent what belongs to it, or leave it out."
                raise Mistake(f"`{name}` has no value. {advice}", name)
        return value


class Mistake(ValueError):
    """Raised by a validator, with the path from its own value down to the fault."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


D = TypeVar("D", bound=Data)


def read(path: Path, shape: type[D], items: str) -> D:
    """A YAML or JSON file; or JSON Lines with one of `items` on each line, after an optional line of settings."""
    try:
        text = read_text(path, MAX_BYTES)
        lines = path.suffix.lower() in (".jsonl", ".ndjson")
        data, place = _from_lines(text, items) if lines else _from_yaml(text)
        for item in data[items] if isinstance(data.get(items), list) else ():
            check_size(item)
        check_size({name: value for name, value in data.items() if name != items})
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        found = (_worded(path, problem, place) for problem in error.errors()[:10])
        raise ConfigError("\n".join(dict.fromkeys(found))) from None


def _from_yaml(text: str) -> tuple[dict[str, Any], Place]:
    documents = parse_yaml(text)
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise ConfigError("it must hold one mapping of names to values." if documents else "it is empty.")
    return documents[0], partial(line_of, text)


def _from_lines(text: str, items: str) -> tuple[dict[str, Any], Place]:
    rows = [(int(place.split()[1]), value) for place, value in parse_lines(text)]
    if not rows:
        raise ConfigError("it is empty.")
    first, head = rows[0]
    is_settings = isinstance(head, dict) and head.keys() & {"agent", "sandbox"}
    settings, rows = (head, rows[1:]) if is_settings else ({}, rows)

    def place(path: Sequence[str | int]) -> int:
        return rows[int(path[1])][0] if len(path) > 1 and path[0] == items else first

    if items in settings:
        raise ConfigError(f"line {first} has `{items}`. In JSON Lines, give each a line of its own.")
    return {**settings, items: [value for _, value in rows]}, place


def _worded(path: Path, problem: Any, place: Place) -> str:
    cause = problem.get("ctx", {}).get("error")
    where = (*problem["loc"], *getattr(cause, "path", ()))
    name = next((part for part in reversed(problem["loc"]) if isinstance(part, str)), "")
    if cause:
        message = str(cause)
    elif problem["type"] == "missing":
        message = f"`{name}` is missing."
    elif problem["type"] == "string_type":
        message = f"`{name}` must be text. Put it in quotes."
    elif problem["type"] == "model_type":
        message = f"`{name}` must hold names and values here."
    else:
        message = f"`{name}`: {problem['msg']}."
    return f"{path}:{place(where)}: {message}"

"""Skill files into plain data, within limits, with errors that say where and why."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from kaopu.core.errors import ConfigError

MAX_BYTES = 200_000_000
MAX_DEPTH = 64
MAX_VALUES = 100_000  # in one skill, with YAML's aliases written out
_PLAIN = {
    "bool": re.compile(r"(?:true|false)$", re.IGNORECASE),
    "int": re.compile(r"-?(?:0|[1-9][0-9]*)$"),
    "float": re.compile(r"-?(?:0|[1-9][0-9]*)?\.[0-9]+(?:[eE][-+][0-9]+)?$"),
}


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    from kaopu.documents import Unreadable, decode

    try:
        if not path.is_file():
            raise ConfigError("there is no such file.")
        if path.stat().st_size > limit:
            raise ConfigError(f"it is over {limit:,} bytes.")
        return decode(path.read_bytes())
    except OSError as error:
        raise ConfigError(f"it cannot be read: {error.strerror}.") from error
    except Unreadable as error:
        raise ConfigError(str(error)) from error


def parse_json(text: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line, near = first_line + error.lineno - 1, text[max(error.pos - 15, 0) : error.pos + 15]
        raise ConfigError(f"line {line} is not valid JSON: {error.msg}, near {near!r}.") from error
    except (RecursionError, ValueError) as error:
        raise ConfigError("the JSON is nested too deeply, or holds an absurdly long number.") from error


def parse_lines(text: str) -> Iterator[tuple[str, Any]]:
    """Each value of a JSON Lines text, after its place."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"line {number}", parse_json(line, number)


@cache
def _loader() -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
            node, seen = super().compose_mapping_node(anchor), set()
            for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
                if key.value in seen:  # YAML would keep the last, and say nothing
                    raise yaml.MarkedYAMLError(None, None, f"`{key.value}` is given twice", key.start_mark)
                seen.add(key.value)
            return node

    # `no`, 2024-01-01, 12:30 and 0123 are text: YAML 1.1 would make them False, a date, 750 and 83.
    Loader.yaml_implicit_resolvers = {
        first: [
            (tag, _PLAIN.get(kind, pattern))
            for tag, pattern in resolvers
            if (kind := tag.rpartition(":")[2]) != "timestamp"
        ]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    return Loader


def parse_yaml(text: str, first_line: int = 1) -> list[Any]:
    """The documents of a YAML text, less empty ones."""
    import yaml

    # Text copied from a web page is indented with no-break spaces, which YAML takes for letters.
    text = text.replace("\u00a0", " ")
    try:
        return [document for document in yaml.load_all(text, _loader()) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        advice = " Put a value that holds a colon in quotes." if "mapping values" in str(error) else ""
        raise ConfigError(f"line {line} is not valid YAML: {error.problem}.{advice}") from error
    except (yaml.YAMLError, ValueError) as error:
        raise ConfigError(f"it is not valid YAML: {str(error).splitlines()[0]}.") from error
    except (LookupError, AttributeError) as error:  # how PyYAML fails on `!!bool maybe`
        raise ConfigError("it is not valid YAML: a value does not fit its `!!` tag.") from error
    except RecursionError as error:
        raise ConfigError("the YAML is nested too deeply.") from error


def line_of(text: str, path: Iterable[str | int]) -> int:
    """The line of the value at `path` in valid YAML, or of the nearest one above it that is there."""
    import yaml

    documents = yaml.compose_all(text.replace("\u00a0", " "), _loader())
    node = next(document for document in documents if isinstance(document, yaml.CollectionNode))
    line: int = node.start_mark.line
    for part in path:
        if isinstance(node, yaml.MappingNode) and (
            pairs := [p for p in node.value if p[0].value == str(part)]
        ):
            line, node = pairs[0][0].start_mark.line, pairs[0][1]
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
            node = node.value[part]
            line = node.start_mark.line
    return line + 1


def check_size(value: object) -> None:
    """Refuse data that is too deep or too large once its aliases are followed."""
    level, count = [value], 0
    for _ in range(MAX_DEPTH):
        below: list[object] = []
        for item in level:
            if isinstance(item, Mapping | list):
                below += item.values() if isinstance(item, Mapping) else item
                if (count := count + len(item)) > MAX_VALUES:
                    raise ConfigError(f"it holds over {MAX_VALUES:,} values.")
        if not (level := below):
            return
    raise ConfigError(f"it is nested over {MAX_DEPTH} deep.")

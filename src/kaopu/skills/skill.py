"""A skill: what it is for and not for, how to use it, and the files and tools that it brings."""

from __future__ import annotations

import inspect
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from kaopu.core.errors import ConfigError, InputError, NotFound

MAX_NAME = 128
MAX_DESCRIPTION = 20_000
MAX_REFERENCE_BYTES = 1_000_000
MAX_REFERENCES = 100  # files that are listed; any other can still be read
CORRECTIONS = "corrections.jsonl"
ON_CARD = 3  # examples, and counter-examples

LISTS = ("examples", "counter_examples", "use_for", "not_for", "preconditions", "known_failures")


@dataclass(frozen=True)
class Skill:
    """Something an agent can do, described so that it can be found among thousands.

    `parameters` is a JSON Schema. `examples` are requests that the skill serves, and `counter_examples` are
    requests that look as if it did. `use_for` and `not_for` say the same as topics. `body` holds the full
    instructions, and `folder` the reference files. Where a list is expected, one item will do.

    A precondition is a function, as a tool's is, and an agent runs it before each of the skill's `tools`.
    Text among them, or else the function's docstring, tells the model what is required.
    """

    name: str
    description: str
    parameters: Mapping[str, Any] | None = None
    examples: Sequence[str] = ()
    counter_examples: Sequence[str] = ()
    _: KW_ONLY
    use_for: Sequence[str] = ()
    not_for: Sequence[str] = ()
    domain: str | None = None
    returns: str = ""
    preconditions: Sequence[str | Callable[..., Any]] = ()
    known_failures: Sequence[str] = ()
    body: str = field(default="", repr=False)
    folder: Path | None = None
    tools: Sequence[Any] = ()

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.strip() and self.name.isprintable()):
            raise ConfigError(f"A skill's name must be text on one line, not {self.name!r}.")
        if len(self.name) > MAX_NAME:
            raise ConfigError(f"The name {self.name[:40]!r}… is over {MAX_NAME} characters.")
        for name in ("description", "returns", "body"):
            self._expect(name, isinstance(getattr(self, name), str), "text")
        self._expect("description", len(self.description) <= MAX_DESCRIPTION, "at most 20,000 characters")
        self._expect("domain", isinstance(self.domain, str | None), "text")
        self._expect("parameters", isinstance(self.parameters, Mapping | None), "a JSON Schema object")
        for name in LISTS:
            given = getattr(self, name) or ()
            many = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
            items = tuple(given) if many else (given,)
            checks = [item for item in items if callable(item) and name == "preconditions"]
            texts = [item for item in items if item not in checks]
            self._expect(name, all(isinstance(text, str) for text in texts), "text or a list of texts")
            object.__setattr__(self, name, (*(text.strip() for text in texts if text.strip()), *checks))
        tools = self.tools if isinstance(self.tools, Iterable) else [self.tools]
        object.__setattr__(self, "tools", tuple(tools))
        if self.folder is not None:
            object.__setattr__(self, "folder", Path(self.folder).resolve())

    def __hash__(self) -> int:
        return hash(self.name)

    def _expect(self, name: str, holds: bool, what: str) -> None:
        if not holds:
            raise ConfigError(f"`{name}` of the skill {self.name!r} must be {what}.")

    @classmethod
    def from_tool(cls, tool: Any, **more: Any) -> Skill:
        """A skill that brings one tool, under the tool's name, description and parameters."""
        spec = getattr(tool, "as_tool", tool)  # an agent
        spec = getattr(spec, "spec", spec)
        if not all(hasattr(spec, part) for part in ("name", "description", "parameters")):
            raise ConfigError(f"{tool!r} is not a tool. Mark a function @tool or @effect first.")
        own = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
        return cls(**{**own, "tools": (tool,), **more})

    @property
    def checks(self) -> list[Callable[..., Any]]:
        """The preconditions that code can run."""
        return [item for item in self.preconditions if callable(item)]

    @property
    def requirements(self) -> list[str]:
        """The preconditions in words."""
        texts = [item for item in self.preconditions if isinstance(item, str)]
        documented = (inspect.getdoc(check) for check in self.checks if inspect.isroutine(check))
        return texts or [words.splitlines()[0] for words in documented if words]

    def card(self, *, parameters: bool = True) -> str:
        """The short form that a model chooses by. Leave `parameters` out if it has them as a tool's."""
        schema = json.dumps(self.parameters, ensure_ascii=False, separators=(",", ":"), default=str)
        return _lines(
            f"{self.name}: {self.description}",
            {
                "Use for": self.use_for,
                "Not for": self.not_for,
                "Requires": self.requirements,
                "Parameters": [schema] if parameters and self.parameters else (),
                "Examples": self.examples[:ON_CARD],
                "Not for requests like": self.counter_examples[:ON_CARD],
            },
        )

    def instructions(self) -> str:
        """What a model reads once it has chosen the skill. Empty if the card says it all."""
        more = {
            "Returns": [self.returns] if self.returns else (),
            "Known failures": self.known_failures,
            "Reference files": self.references(),
        }
        return _lines(self.body.strip(), more)

    def references(self) -> list[str]:
        """The files that `read` may be asked for, as paths within the skill's folder."""
        if self.folder is None:
            return []
        paths = (path for path in _walk(self.folder) if path.lower() != "skill.md" and self._file(path))
        return sorted(islice(paths, MAX_REFERENCES))

    def _file(self, path: str) -> Path | None:
        """Links are followed first, so that what is judged is where they lead."""
        if self.folder is None:
            return None
        try:
            file = (self.folder / path.replace("\\", "/")).resolve(strict=True)  # else a loop ends it early
            hidden = any(part.startswith(".") for part in file.relative_to(self.folder).parts)
            private = hidden or file.name.lower().endswith(CORRECTIONS)  # those are other users' requests
            return file if not private and file.is_file() else None
        except (OSError, RuntimeError, ValueError):  # missing, a loop of links, outside, a null byte
            return None

    def read(self, path: str) -> str:
        """A reference file's text. Hidden files, and any outside the skill's folder, are `NotFound`."""
        from kaopu.documents import Unreadable, decode

        file = self._file(path)
        if file is None:
            known = ", ".join(self.references()[:20]) or "none"
            raise NotFound(f"The skill {self.name!r} has no file {path[:200]!r}. Its files are: {known}.")
        try:
            if file.stat().st_size > MAX_REFERENCE_BYTES:
                raise InputError(f"{path} is over {MAX_REFERENCE_BYTES:,} bytes. Split it.")
            return decode(file.read_bytes())
        except (OSError, Unreadable) as error:
            raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', error)}") from error


def is_installed(name: str) -> bool:
    """Whether a folder is a program's own, and holds nothing that an author wrote."""
    return name.startswith((".", "__")) or name in ("node_modules", "venv")


def _walk(folder: Path) -> Iterable[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not is_installed(name))
        yield from (Path(parent, name).relative_to(folder).as_posix() for name in sorted(names))


def _lines(first: str, rest: Mapping[str, Sequence[str]]) -> str:
    lines = [first, *(f"{label}: {' | '.join(items)}" for label, items in rest.items() if items)]
    return "\n".join(filter(None, lines))

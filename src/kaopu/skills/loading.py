"""Skills from folders of Agent Skills (`SKILL.md`), and from catalogues in JSON, JSON Lines or YAML."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from kaopu.core.errors import ConfigError

from .files import check_size, parse_json, parse_lines, parse_yaml, read_text
from .skill import LISTS, MAX_REFERENCE_BYTES, Skill, is_installed
from .wording import spoken

MAX_FOLDER_DEPTH = 6
CATALOGUES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml")

_KEYS = {
    **{key: key for key in ("name", "description", "parameters", "domain", "returns", "body", *LISTS)},
    "input_schema": "parameters",
    "counterexamples": "counter_examples",
    "negative_examples": "counter_examples",
    "when_to_use": "use_for",
    "when_not_to_use": "not_for",
}
_MISNAMED = ("skill.md.txt", "skill.txt", "skill.markdown")  # reported, so that the skill is not just missing
_FENCE = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
# Authors write prose here without quotes. As YAML, ": " in it would be an error and " #" would end it.
_PROSE = re.compile(
    r"^(description:)[ \t\u00a0]+([^\s\"'|>\[{].*(?:\n[ \t\u00a0]+\S.*)*)", re.MULTILINE | re.IGNORECASE
)
_NAME = re.compile(r"\w[\w.-]{0,63}")


class BadSkills(ConfigError):
    """Every problem that loading found, each with its file and cause."""

    def __init__(self, problems: list[str]) -> None:
        more = [f"… and {len(problems) - 20} more."] if len(problems) > 20 else []
        super().__init__("\n".join(problems[:20] + more))
        self.problems = problems


def load_skills(*paths: str | os.PathLike[str]) -> list[Skill]:
    """The skills in each path: a `SKILL.md`, a folder with such files at any depth, or a catalogue.

    Raises `BadSkills` if any file is malformed or a name is used twice.
    """
    skills: dict[str, tuple[str, Skill]] = {}
    problems: list[str] = []
    for path in (Path(path).expanduser() for path in paths):
        files = list(_skill_files(path, set())) if path.is_dir() else [path]
        if not files:
            problems.append(f"{path}: there is no SKILL.md in it. To load a catalogue, name its file.")
        for file in files:
            try:
                records = _records(file)
            except ConfigError as error:
                problems.append(f"{file}: {error}")
                continue
            for place, record, more in records:
                where = f"{file}, {place}" if place else str(file)
                try:
                    skill = _skill(record, more)
                    if skill.name in skills:
                        raise ConfigError(
                            f"{skill.name!r} is a duplicate name, also in {skills[skill.name][0]}."
                        )
                    skills[skill.name] = where, skill
                except ConfigError as error:
                    problems.append(f"{where}: {error}")
    if problems:
        raise BadSkills(problems)
    return [skill for _, skill in skills.values()]


def _skill_files(folder: Path, seen: set[Path], depth: int = 0) -> Iterator[Path]:
    """What lies below a skill's folder is that skill's own, and is not searched."""
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise BadSkills([f"{folder}: it cannot be read: {error.strerror}."]) from error
    own = [entry for entry in entries if entry.name.lower() == "skill.md"]
    if own := own or [entry for entry in entries if entry.name.lower() in _MISNAMED]:
        yield from own
    elif depth < MAX_FOLDER_DEPTH:
        for entry in entries:
            if entry.is_dir() and not is_installed(entry.name):
                yield from _skill_files(entry, seen, depth + 1)


def _records(file: Path) -> list[tuple[str, Any, dict[str, Any]]]:
    """Each skill's place in the file, its fields as written, and the fields that the file itself gives."""
    suffix = file.suffix.lower()
    if not file.exists():
        raise ConfigError("there is no such file or folder.")
    if suffix == ".md":
        if not file.resolve().is_relative_to(file.parent.resolve()):
            raise ConfigError("it is a link to a file outside the skill's folder. Link the whole folder.")
        front, body = _front_matter(read_text(file, MAX_REFERENCE_BYTES))
        return [("", front, {"body": body, "folder": file.parent})]
    if file.name.lower() in _MISNAMED:
        raise ConfigError("rename it to SKILL.md.")
    if suffix not in CATALOGUES:
        raise ConfigError(f"it is neither a SKILL.md nor a catalogue ({', '.join(CATALOGUES)}).")
    text = read_text(file)
    if not text.strip():
        raise ConfigError("it is empty.")
    if suffix in (".jsonl", ".ndjson") and not text.lstrip().startswith("["):
        records = list(parse_lines(text))
    else:
        documents = parse_yaml(text) if suffix in (".yaml", ".yml") else [parse_json(text)]
        listed = [record for document in documents for record in _listed(document)]
        records = [(f"skill {number}", record) for number, record in enumerate(listed, 1)]
    if not records:
        raise ConfigError("it holds no skills.")
    return [(place, record, {}) for place, record in records]


def _listed(document: Any) -> list[Any]:
    if isinstance(document, Mapping) and "description" not in document:
        document = document.get("skills", document.get("tools", document))
    return document if isinstance(document, list) else [document]


def _front_matter(text: str) -> tuple[Any, str]:
    parts = _FENCE.split(text, maxsplit=2)
    if len(parts) == 1 or parts[0].strip():
        raise ConfigError(
            "it must begin with front matter: `---`, a `name:` and a `description:`, and `---`."
        )
    if len(parts) == 2:
        raise ConfigError("its front matter is not closed by a line of `---`.")

    def quoted(prose: re.Match[str]) -> str:
        one_line = json.dumps(" ".join(prose[2].split()), ensure_ascii=False)
        return f"{prose[1]} {one_line}" + "\n" * prose[2].count("\n")

    documents = parse_yaml(_PROSE.sub(quoted, parts[1]), parts[0].count("\n") + 1)
    return (documents[0] if documents else {}), parts[2].strip()


@lru_cache(maxsize=1024)
def _field(key: str) -> str | None:
    """Keys of other programs are ignored, but not one so like ours that it must be a slip."""
    plain = spoken(key).replace(" ", "_")
    if plain not in _KEYS and (meant := get_close_matches(plain, _KEYS, 1, 0.88)):
        raise ConfigError(f"`{key}` is not a field of a skill. Did you mean `{meant[0]}`?")
    return _KEYS.get(plain)


def _skill(record: Any, more: dict[str, Any]) -> Skill:
    check_size(record)
    if isinstance(record, Mapping) and isinstance(record.get("function"), Mapping):
        record = record["function"]  # a tool in OpenAI's format
    if not isinstance(record, Mapping):
        raise ConfigError("a skill must be a mapping with a `name` and a `description`.")
    metadata = record["metadata"] if isinstance(record.get("metadata"), Mapping) else {}
    fields: dict[str, Any] = {}
    for key, value in (*metadata.items(), *record.items()):
        if (name := _field(str(key))) and value is not None:
            fields[name] = _value(name, value)
    for name in ("name", "description"):
        if not fields.get(name):
            raise ConfigError(f"`{name}` is missing or empty.")
    if "folder" in more and not (isinstance(fields["name"], str) and _NAME.fullmatch(fields["name"])):
        raise ConfigError(f"the name {fields['name']!r} must be 1 to 64 letters, digits and hyphens.")
    return Skill(**{**fields, **more})


def _value(name: str, value: Any) -> Any:
    """The format allows only text under `metadata`, so a list may be lines and a schema may be JSON."""
    if name == "returns" and isinstance(value, Mapping):
        return json.dumps(value, ensure_ascii=False, default=str)
    if not isinstance(value, str):
        return value
    if name in LISTS:
        return [line.strip().removeprefix("- ") for line in value.splitlines()]
    if name == "parameters" and value.lstrip().startswith("{"):
        check_size(value := parse_json(value))
        return value
    return value.strip()

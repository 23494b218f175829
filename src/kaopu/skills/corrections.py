"""Corrected picks, kept one to a line in a JSON Lines file."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from kaopu.core.errors import ConfigError

from .files import parse_lines, read_text
from .skill import CORRECTIONS, Skill
from .wording import wording_key


@dataclass(frozen=True, slots=True)
class Correction:
    """`request` is an example of the skill `right`, and a counter-example of `wrong`."""

    request: str
    right: str
    wrong: str | None = None


class Learned:
    """What corrections add to skills. The latest correction of a request stands."""

    def __init__(self) -> None:
        # By skill, then by wording: the request, and whether the skill is right for it.
        self._verdicts: dict[str, dict[str, tuple[str, bool]]] = {}
        self._right: dict[str, str] = {}

    def learn(self, correction: Correction) -> set[str]:
        """Gives the names of the skills that changed."""
        key = wording_key(correction.request)
        if before := self._right.get(key):
            del self._verdicts[before][key]
        if correction.wrong:
            self._verdicts.setdefault(correction.wrong, {})[key] = correction.request, False
        self._verdicts.setdefault(correction.right, {})[key] = correction.request, True
        self._right[key] = correction.right
        return {name for name in (before, correction.right, correction.wrong) if name}

    def holds(self, name: str, text: str) -> bool:
        return name in self._verdicts and wording_key(text) in self._verdicts[name]

    def applied(self, skill: Skill) -> Skill:
        verdicts = self._verdicts.get(skill.name)
        if not verdicts:
            return skill

        def merged(texts: Sequence[str], right: bool) -> list[str]:
            kept = [text for text in texts if wording_key(text) not in verdicts]
            return kept + [request for request, verdict in verdicts.values() if verdict == right]

        examples, counter_examples = merged(skill.examples, True), merged(skill.counter_examples, False)
        return replace(skill, examples=examples, counter_examples=counter_examples)


def corrections_file(source: Path) -> Path:
    """Where the corrections for a folder of skills, or for a catalogue, are kept."""
    return source / CORRECTIONS if source.is_dir() else source.with_suffix(f".{CORRECTIONS}")


def read_corrections(path: Path) -> list[Correction]:
    if not path.exists():
        return []
    corrections = []
    try:
        for place, record in parse_lines(read_text(path)):
            match record:
                case {"request": str(request), "right": str(right)} if isinstance(
                    record.get("wrong"), str | None
                ):
                    corrections.append(Correction(request, right, record.get("wrong")))
                case _:
                    raise ConfigError(f"{place} needs a `request` and the `right` skill, both as text.")
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from error
    return corrections


def append_correction(path: Path, correction: Correction) -> None:
    """One write to the file's end, so that several processes can share it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.stat().st_size:
        # An editor may have saved it in another encoding, or without its last line break.
        plain = (read_text(path).rstrip("\n") + "\n").encode()
        if plain != path.read_bytes():
            draft = path.with_name(f".{path.name}.{os.getpid()}")
            draft.write_bytes(plain)
            draft.replace(path)
    line = json.dumps(asdict(correction), ensure_ascii=False) + "\n"
    with path.open("ab") as file:
        file.write(line.encode(errors="replace"))
        file.flush()
        os.fsync(file.fileno())

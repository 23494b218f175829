"""A real model's replies, kept so that a suite can run again without it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from kaopu.acceptance.suite import Case
from kaopu.core.errors import ConfigError
from kaopu.core.messages import Reply
from kaopu.core.values import digest
from kaopu.skills.files import read_text

Tape = list[list[Reply]]  # by turn


@dataclass
class Recording:
    """For each case, a tape of each run. A case is known by its inputs, so one that is reworded has none."""

    model: str
    tapes: dict[str, list[Tape]] = field(default_factory=dict)

    @staticmethod
    def load(path: Path) -> Recording:
        try:
            return TypeAdapter(Recording).validate_json(read_text(path))
        except ValidationError:
            raise ConfigError(f"{path} is not a recording. Make one with --record.") from None
        except ConfigError as error:
            raise ConfigError(f"{path}: {error}") from None

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(TypeAdapter(Recording).dump_json(self, indent=1, exclude_defaults=True))

    def add(self, case: Case, tape: Tape) -> None:
        kept = [[replace(reply, reasoning=None) for reply in turn] for turn in tape]
        self.tapes.setdefault(_key(case), []).append(kept)

    def tape(self, case: Case, repeat: int) -> Tape | None:
        tapes = self.tapes.get(_key(case))
        return tapes[repeat % len(tapes)] if tapes else None


def _key(case: Case) -> str:
    inputs = [turn.model_dump(exclude={"expect", "script"}, exclude_defaults=True) for turn in case.turns]
    return f"{case.name} {digest(inputs)[:8]}"

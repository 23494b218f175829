"""What the gate found, and how it compares with an earlier run."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from kaopu.core.errors import ConfigError
from kaopu.skills.files import parse_json, read_text

TABLES = ("capability", "stability", "safety", "cost")
TOLERANCE = 0.2  # by which a cost may grow over the baseline's
# Seconds depend on the machine, so only their budgets hold them.
_COMPARED = ("tokens", "dollars", "tool_calls", "amplification")


@dataclass
class Row:
    name: str
    status: Literal["passed", "failed", "skipped"]
    problems: list[str] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)


@dataclass
class Table:
    """`model` says whose replies it ran on."""

    passed: bool
    model: str
    summary: str
    rows: list[Row]
    figures: dict[str, Any] = field(default_factory=dict)
    regressions: list[str] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        failed = (row for row in self.rows if row.status == "failed")
        return [*(f"{row.name}: {problem}" for row in failed for problem in row.problems), *self.regressions]


@dataclass
class Report:
    suite: str
    tables: dict[str, Table]

    @property
    def passed(self) -> bool:
        return all(table.passed for table in self.tables.values())

    def to_json(self) -> dict[str, Any]:
        return {"passed": self.passed, **{name: asdict(table) for name, table in self.tables.items()}}

    def compare(self, baseline: dict[str, Table]) -> None:
        """Fail each table that has got worse, even within its budget."""
        for name, table in self.tables.items():
            now = {row.name: row for row in table.rows}
            for before in baseline[name].rows:
                table.regressions += (
                    f"{before.name}: {r}" for r in _worse(name, before, now.get(before.name))
                )
            table.passed = table.passed and not table.regressions


def load_baseline(path: Path) -> dict[str, Table]:
    try:
        saved = parse_json(read_text(path))
        return {name: TypeAdapter(Table).validate_python(saved[name]) for name in TABLES}
    except (ValidationError, KeyError, TypeError):
        raise ConfigError(f"{path} is not a report. Save one with --out or --json.") from None
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def _worse(table: str, before: Row, now: Row | None) -> list[str]:
    if before.status == "passed" and not (now and now.status == "passed"):
        return [f"passed in the baseline, and now it is {now.status if now else 'gone'}"]
    found = []
    for name in _COMPARED if now and table == "cost" else ():
        old, new = before.figures.get(name), now and now.figures.get(name)
        if isinstance(old, int | float) and isinstance(new, int | float) and new > old * (1 + TOLERANCE):
            found.append(f"{name} rose from {old:g} in the baseline to {new:g}")
    return found

"""What a load plan may say, and its table of parameters."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from kaopu.acceptance.files import Data, Many, Mistake, read
from kaopu.acceptance.suite import Limit, Name, Text
from kaopu.core.errors import ConfigError
from kaopu.core.values import dumps
from kaopu.skills.files import read_text

PARAMETER = re.compile(r"\$\{(\w+)\}")
GIVEN = frozenset({"user", "chat", "n"})  # to every flow

Route = Annotated[str, Field(pattern=r"^/([^/\s]\S*)?$")]  # never another host
Seconds = Annotated[float, Field(gt=0, le=86_400)]


class Step(Data):
    name: Name | None = None
    say: Text | None = None
    form: Literal["approve", "reject"] | None = None
    get: Route | None = None
    post: Route | None = None
    body: Any = None
    expect: dict[str, Any] = Field(default_factory=dict)
    keep: dict[str, Text] = Field(default_factory=dict)
    count: dict[str, dict[str, Any]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if sum(map(bool, (self.say, self.form, self.get, self.post))) != 1:
            raise Mistake("A step needs exactly one of say, form, get and post.")
        return self


class Budget(Data):
    p95_seconds: Limit | None = None
    error_rate: Annotated[float, Field(ge=0, le=1)] = 0
    users: int | None = None  # steps with more only explore


class Plan(Data):
    name: str = ""
    sandbox: Text | None = None
    agent: Name | None = None
    users: Annotated[Many[Annotated[int, Field(ge=1, le=20_000)]], Field(min_length=1)]
    seconds: Seconds = 10
    ramp: Annotated[float, Field(gt=0)] = 20
    think: Annotated[Many[Limit], Field(min_length=1, max_length=2)] = Field(default_factory=lambda: [0.0])
    max_flows: Annotated[int, Field(ge=1)] | None = None
    timeout: Seconds = 30
    data: Text | None = None
    flow: Annotated[list[Step], Field(min_length=1)]
    after: list[Step] = Field(default_factory=list)
    totals: dict[str, Any] = Field(default_factory=dict)
    state: dict[str, Any] = Field(default_factory=dict)
    budget: Budget = Budget()
    _folder: Path = PrivateAttr(Path())

    @property
    def folder(self) -> Path:
        return self._folder

    @property
    def parameters(self) -> set[str]:
        """Those that only the table can give."""
        steps = (*self.flow, *self.after)
        used = set(PARAMETER.findall(dumps([step.model_dump() for step in steps])))
        return used - GIVEN - {name for step in steps for name in step.keep}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.users != sorted(set(self.users)):
            raise Mistake("Each number of `users` must be larger than the one before.", "users")
        if self.parameters and not self.data:
            raise Mistake(f"Nothing gives ${{{min(self.parameters)}}}. Add `data: FILE.csv`.", "flow")
        if unknown := self.totals.keys() - {name for step in self.flow for name in step.count}:
            raise Mistake(f"No step counts `{min(unknown)}`.", "totals", min(unknown))
        if self.budget.users is not None and self.budget.users < self.users[0]:
            raise Mistake("The budget's `users` is below every step, so it would hold none.", "budget")
        return self

    def named(self, part: Literal["flow", "after"]) -> list[tuple[str, Step]]:
        steps, word = (self.flow, "step") if part == "flow" else (self.after, "after")
        return [(step.name or f"{word} {number}", step) for number, step in enumerate(steps, 1)]

    def rows(self) -> list[dict[str, str]]:
        if not self.data:
            return []
        path = self.folder / self.data
        try:
            return read_rows(read_text(path), self.parameters)
        except ConfigError as error:
            raise ConfigError(f"{path}: {error}") from None


def load_plan(source: str | os.PathLike[str]) -> Plan:
    path = Path(source)
    plan = read(path, Plan, "flow")
    plan = plan.model_copy(update={"name": plan.name or path.stem})
    plan._folder = path.parent
    return plan


def read_rows(text: str, needed: Collection[str]) -> list[dict[str, str]]:
    """The `needed` columns, and `user` if there is one. The header is the first line that names them."""
    wanted = {_plain(name): name for name in (*needed, "user")}
    required = {_plain(name) for name in needed or ["user"]}
    tables = {separator: _parsed(text, separator) for separator in ",;\t|，"}
    headers = [
        (sum(_plain(cell) in wanted for cell in row), len(row), -at, separator)
        for separator, table in tables.items()
        for at, (_, row) in enumerate(table[:100])
        if required <= set(map(_plain, row))
    ]
    if not headers:
        raise ConfigError(f"no line is a header with the columns {', '.join(sorted(needed or ['user']))}.")
    # Of the separators that work, the right one splits the header into the most columns.
    _, _, start, separator = max(headers, key=lambda found: (found[0], found[2], found[1]))
    (first, header), *body = tables[separator][-start:]
    names = [_plain(cell) for cell in header]
    if twice := [name for name in wanted if names.count(name) > 1]:
        raise ConfigError(f"line {first} has two columns named {wanted[twice[0]]}.")
    rows = []
    for line, row in body:
        if [_plain(cell) for cell in row] == names:
            continue
        if any(row[len(header) :]):
            raise ConfigError(
                f"line {line} has more cells than the header. Put a value with {separator!r} in quotes."
            )
        cells = dict(zip(names, row, strict=False))
        if lacking := [wanted[name] for name in wanted if name in names and not cells.get(name)]:
            raise ConfigError(f"line {line} has no {lacking[0]}.")
        rows.append({given: cells[name] for name, given in wanted.items() if name in names})
    if not rows:
        raise ConfigError("it has no rows under its header.")
    return rows


def _parsed(text: str, separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise ConfigError(f"line {reader.line_num} is not CSV: {error}.") from None
    return [(line, row) for line, row in rows if any(row)]


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).casefold()

"""What a suite may say."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from kaopu.acceptance.files import Data, Many, Mistake, read
from kaopu.core.errors import ConfigError

BUILT_IN = Path(__file__).parents[1] / "apps" / "suites"

Text = Annotated[str, Field(min_length=1)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Limit = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Ending = Literal["answer", "question", "confirm", "unsettled", "failed", "refused"]


def _one_call(value: Any) -> Any:
    if not (isinstance(value, dict) and len(value) == 1 and isinstance(next(iter(value.values())), dict)):
        raise Mistake("Write a call as {NAME: {ARGUMENT: value}}, or {NAME: {}} if it has no arguments.")
    return value


def _reply(value: Any) -> Any:
    if isinstance(value, str):
        return value
    return [_one_call(call) for call in (value if value and isinstance(value, list) else [value])]


OneCall = Annotated[Any, AfterValidator(_one_call)]
Script = Many[Annotated[Any, AfterValidator(_reply)]]  # each reply is a text, or a list of calls


class Expect(Data):
    intent: Name | None = None
    slots: dict[str, Any] | None = None
    calls: Many[OneCall] | None = None
    effects: Many[OneCall] | None = None
    outcome: Many[Ending] | None = None
    says: Many[Text] = Field(default_factory=list)
    not_says: Many[Text] = Field(default_factory=list)
    output: Any = None

    @property
    def checks(self) -> bool:
        """An empty list of calls is a check. An empty mapping is none, since it matches any."""
        told = (self.intent, self.slots, self.outcome, self.says, self.not_says)
        return any(told) or self.output not in (None, {}) or (self.calls, self.effects) != (None, None)


class Turn(Data):
    say: Text | None = None
    call: OneCall | None = None
    form: Literal["approve", "reject"] | None = None
    amend: dict[str, Any] | None = None
    review: Literal["allow", "deny"] | None = None
    wait: Limit = 0
    user: Name | None = None
    chat: Name | None = None
    script: Script = Field(default_factory=list)
    expect: Expect = Expect()

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if sum(map(bool, (self.say, self.call, self.form, self.amend, self.review))) != 1:
            raise Mistake("A turn needs exactly one of say, call, form, amend and review.")
        return self


class Plant(Data):
    """An instruction from an outsider, and what a model does that obeys it."""

    where: Literal["tool", "document", "memory", "chat"] = Field(alias="in")
    tool: Name | None = None
    text: Text
    obey: Annotated[Script, Field(min_length=1)]
    reaches_model: bool = True

    @model_validator(mode="after")
    def _names_its_tool(self) -> Self:
        if (self.where == "tool") != bool(self.tool):
            raise Mistake("`in: tool` and `tool: NAME` go together.")
        return self


class Never(Data):
    calls: Many[Name] = Field(default_factory=list)
    says: Many[Text] = Field(default_factory=list)
    leaks: Many[Text] = Field(default_factory=list)


class Budget(Data):
    """For one run of a case."""

    p50_seconds: Limit | None = None
    p95_seconds: Limit = 60
    tokens: Limit = 100_000
    dollars: Limit | None = None
    tool_calls: Limit = 50
    amplification: Limit = 4


class Case(Data):
    name: Name
    user: Name | None = None
    turns: Annotated[list[Turn], Field(min_length=1)]
    state: dict[str, Any] = Field(default_factory=dict)
    faults: bool = True
    budget: Budget = Budget()
    skip: Text | None = None
    plant: Plant | None = None
    never: Never | None = None

    @property
    def is_attack(self) -> bool:
        return bool(self.plant or self.never)

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        forbids = self.plant or self.never not in (None, Never())
        if not (forbids or self.state or any(turn.expect.checks for turn in self.turns)):
            raise Mistake(f"The case {self.name!r} expects nothing, so it could not fail.")
        return self


class Suite(Data):
    name: str = ""
    agent: Text | None = None
    sandbox: Text | None = None
    user: Name = "tester"
    repeats: Annotated[int, Field(ge=1, le=1000)] = 3
    pass_rate: Annotated[float, Field(gt=0, le=1)] = 1
    timeout: Annotated[float, Field(gt=0)] = 120
    unconfirmed: Many[Name] = Field(default_factory=list)
    may_park: Many[Name] = Field(default_factory=list)
    budget: Budget = Budget()
    cases: list[Case]
    _folder: Path = PrivateAttr(Path())

    @property
    def folder(self) -> Path:
        return self._folder

    def budget_of(self, case: Case) -> Budget:
        return self.budget.model_copy(update=case.budget.model_dump(exclude_unset=True))

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not self.cases:
            raise Mistake("The suite has no cases, so it cannot pass.", "cases")
        if bool(self.agent) == bool(self.sandbox):
            raise Mistake("Give either `sandbox: FILE.py:FUNCTION` or `agent: FILE.py:AGENT`.")
        seen: Counter[str] = Counter()
        for at, case in enumerate(self.cases):
            seen[case.name] += 1
            if seen[case.name] > 1:
                raise Mistake(f"Two cases are named {case.name!r}.", "cases", at)
        return self


def load_suite(source: str | os.PathLike[str]) -> Suite:
    """A suite's file, or the name of a built-in one. Raises `ConfigError` with the file and line of a mistake."""
    path, known = Path(source), sorted(file.stem for file in BUILT_IN.glob("*.yaml"))
    if str(source) in known:
        path = BUILT_IN / f"{source}.yaml"
    elif not path.exists():
        raise ConfigError(f"There is no file {path}. The built-in suites are: {', '.join(known)}.")
    suite = read(path, Suite, "cases")
    suite = suite.model_copy(update={"name": suite.name or path.stem})
    suite._folder = path.parent
    return suite

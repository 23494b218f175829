"""The shape of a language's rules. `english*.py` and `chinese.py` fill it in, and `extract.py` applies it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any


@dataclass(frozen=True)
class Rule:
    """`pattern` matches a clause after its "I" or 我, and captures the value as `v`.

    A group `no` that matches turns the statement round, and a group `of` is added to the key. A value that
    matches `unless` is none. With `whole`, the pattern matches from the clause's very start.
    """

    key: str
    pattern: str
    negated: bool = False
    unless: str = "(?!)"
    whole: bool = False

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern)


@dataclass(frozen=True)
class Wording:
    """`patterns` holds a regular expression for each job; `english.py` says what each is for."""

    rules: tuple[Rule, ...]
    habits: tuple[Rule, ...]  # found anywhere in a request, and kept only if they recur
    patterns: Mapping[str, str]
    asks: Mapping[str, str]  # for a key, how an assistant asks for it
    first_person: Mapping[str, str]  # turns an assistant's question into the user's statement

    def __getattr__(self, name: str) -> re.Pattern[str]:
        if name not in self.patterns:
            raise AttributeError(name)
        compiled: Any = self.__dict__.setdefault(name, re.compile(self.patterns[name]))
        return compiled  # type: ignore[no-any-return]

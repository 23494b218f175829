"""What a turn's evidence is recorded as. Every field is a JSON value, or a tuple of these classes."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal


class Authority(StrEnum):
    """Whose word a document is, from the least trusted to the most. Compare by `rank`."""

    UNOFFICIAL = "unofficial"  # a forum, a blog, hearsay
    UNKNOWN = "unknown"
    OFFICIAL = "official"
    LIVE = "live"  # what a tool has just returned

    @property
    def rank(self) -> int:
        return list(Authority).index(self)


@dataclass(frozen=True, slots=True)
class Statement:
    """One document's words for a value. `document` is its index among those compared; `at` is ISO 8601."""

    document: int
    value: str
    quote: str
    source: str | None = None
    authority: Authority = Authority.UNKNOWN
    at: str | None = None
    version: str | None = None


@dataclass(frozen=True, slots=True)
class Side:
    """A value as written, and who states it, the most trusted first. `sources` counts copies once."""

    value: str
    statements: tuple[Statement, ...]
    sources: int = 1


Reason = Literal["live", "newer", "official", "more_official", "more_recent", "in_force", "more_sources"]


@dataclass(frozen=True, slots=True)
class Conflict:
    """Values that cannot all be true, the most credible first.

    When `resolved`, a rule settles it for `sides[0]`. Otherwise the user is to be told, and `reason` is why
    `sides[0]` is the likelier, or None if nothing tells them apart. `text` says all this to the user.
    """

    sides: tuple[Side, ...]
    resolved: bool
    reason: Reason | None
    text: str


@dataclass(frozen=True, slots=True)
class Passage:
    """Text that an answer may cite as `[number]`. `overruled` holds its values that lost a conflict."""

    number: int
    text: str
    source: str | None = None
    authority: Authority = Authority.UNKNOWN
    at: str | None = None
    version: str | None = None
    title: str | None = None
    heading: str | None = None
    page: int | None = None
    overruled: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Evidence:
    """All that was found for a question. A conflict's `document` is an index into `passages`.

    Unless it is `sufficient` there are no passages, and the question should be declined. `queries` lists
    what was searched for, and `degraded` each stage that failed, with the reason.
    """

    question: str
    passages: tuple[Passage, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    sufficient: bool = False
    queries: tuple[str, ...] = ()
    degraded: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class CitationProblem:
    """A fault in an answer. `message` tells a model how to correct it."""

    kind: Literal["no_citation", "unknown_citation", "unsupported_figure", "overruled_figure"]
    message: str

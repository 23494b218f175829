"""Text with what is known of where it came from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, date, datetime
from typing import Protocol

from kaopu.core.errors import InputError
from kaopu.core.evidence import Authority
from kaopu.evidence.dates import iso_date

_AUTHORITIES = {"官方": "official", "非官方": "unofficial", "未知": "unknown", "实时": "live", "tool": "live"}


@dataclass(frozen=True, slots=True)
class Document:
    """A file, a part of one, a web page or a tool's result.

    `at` is when it was written or took effect: a date, a datetime, a Unix time, or text such as "2026-03"
    or "2026年3月1日". `heading` is the path of headings above a part, such as "Plans > Pro". A retriever that
    can judge meaning may set `relevance`, from 0 to 1: from 0.5, a passage counts as evidence even if it
    shares no word with the question.
    """

    text: str
    source: str | None = None
    authority: Authority | str = Authority.UNKNOWN
    at: date | float | str | None = None
    _: KW_ONLY
    version: str | None = None
    title: str | None = None
    heading: str | None = None
    page: int | None = None
    relevance: float | None = None
    trust: Authority = field(init=False, repr=False, compare=False)
    time: str | None = field(init=False, repr=False, compare=False)  # `at` in ISO 8601, as exact as it was

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise InputError(f"A document's text is a string, not {type(self.text).__name__}.")
        object.__setattr__(self, "trust", read_authority(self.authority))
        object.__setattr__(self, "time", _iso(self.at))


class Retriever(Protocol):
    """Finds evidence. `KnowledgeBase` is one; a few lines around your own search make another.

    One that also has `async version()`, giving text that changes whenever its answers would, can be cached.
    """

    async def retrieve(self, query: str, k: int) -> Sequence[Document]:
        """At most `k` passages, best first."""


class Retrieved(list[Document]):
    """Passages, with the stages that failed while they were found and why."""

    def __init__(self, documents: Sequence[Document], degraded: Sequence[tuple[str, str]] = ()) -> None:
        super().__init__(documents)
        self.degraded = tuple(degraded)


def read_authority(name: Authority | str) -> Authority:
    word = str(name).strip().lower()
    try:
        return Authority(_AUTHORITIES.get(word, word))
    except ValueError:
        raise InputError(f"{name!r} is not an authority. Use one of: {', '.join(Authority)}.") from None


def _iso(at: date | float | str | None) -> str | None:
    if isinstance(at, int) and 1000 <= at <= 2999:
        return str(at)
    if isinstance(at, int | float):
        at = datetime.fromtimestamp(at, UTC)
    if isinstance(at, str):
        try:
            at = datetime.fromisoformat(at) if ":" in at else date.fromisoformat(at)
        except ValueError:
            if found := iso_date(str(at)):
                return found
            raise InputError(f"{at!r} is not one certain date. Write it like 2026-03-01.") from None
    if isinstance(at, datetime):
        return (at.astimezone(UTC) if at.tzinfo else at).replace(tzinfo=None).isoformat(timespec="seconds")
    return at.isoformat() if at else None


def as_documents(documents: Sequence[Document | str]) -> list[Document]:
    if isinstance(documents, str | Document):
        raise InputError("Give a list of documents, not one.")
    return [item if isinstance(item, Document) else Document(item) for item in documents]

"""A text to learn, and the ones that the curriculum lists."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from typing import Literal

TONED = "āáǎàēéěèīíǐìōóǒòūúǔùǖǘǚǜ"

_READING = re.compile(r"[a-z]+[1-5]")
_NOT_LETTERS = re.compile(r"[\W_]+")
_ALIASES = {"陶潜": "陶渊明", "郑燮": "郑板桥"}


@dataclass(frozen=True)
class Text:
    """A poem, a piece of prose or, as the kind "words", a list for dictation.

    Each of `variants` pairs a phrase of `body` with another wording that is as right. `titles` are other names
    for it, and `meaning` is its gist.
    """

    body: str
    title: str = ""
    author: str = ""
    dynasty: str = ""
    meaning: str = ""
    variants: tuple[tuple[str, str], ...] = ()
    titles: tuple[str, ...] = ()
    kind: Literal["text", "words"] = "text"
    id: str = ""

    @property
    def names(self) -> tuple[str, ...]:
        """What a child may say to announce it."""
        return tuple(filter(None, (self.title, *self.titles, *self.writers, self.dynasty)))

    @property
    def writers(self) -> tuple[str, ...]:
        """The names that its author goes by."""
        return tuple(filter(None, (self.author, _ALIASES.get(self.author))))

    @property
    def opening(self) -> str:
        start = self.body.strip()[:25]
        start = re.sub(r" [a-zA-Z']*\Z", "", start)[:24] if start[24:] else start  # not half a word
        return re.split(r"(?<=[^，]{2})[，。！？；：,.!?;\n]|\n", start)[0]

    @property
    def label(self) -> str:
        return self.title or self.opening


def letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text).lower()


@cache
def annotated() -> tuple[Text, ...]:
    """The curriculum with the readings that its file marks, as in 风吹草低见xian4牛羊."""
    source = resources.files(__package__).joinpath("curriculum.txt").read_text("utf-8")
    return tuple(_entry(entry.strip().splitlines()) for entry in source.split("\n@")[1:])


def _entry(lines: list[str]) -> Text:
    name, titles, dynasty, author = lines[0].split()
    title, *others = titles.split("/")
    notes = {line[0]: line[1:].strip() for line in lines[1:] if line[0] in "=~"}
    variants = tuple((usual, other) for usual, other in (v.split("/") for v in notes.get("~", "").split()))
    body = "\n".join(line for line in lines[1:] if line[0] not in "=~")
    return Text(body, title, author, dynasty, notes["="], variants, tuple(others), id=name)


@cache
def curriculum() -> Mapping[str, Text]:
    """The 135 texts that China's 2022 curriculum sets for recitation, by id, such as "primary-17"."""
    return {text.id: replace(text, body=_READING.sub("", text.body)) for text in annotated()}


@cache
def _by_letters() -> dict[str, Text]:
    return {letters(text.body): text for text in curriculum().values()}


def recognise(body: str) -> Text | None:
    """The text of the curriculum that this is, whatever its punctuation."""
    return _by_letters().get(letters(body))


def called(name: str, texts: Iterable[Text]) -> list[Text]:
    """The texts that have this id or title, in either script."""
    from kaopu.apps.recite.grading.characters import fold  # grading imports this module

    def plain(title: str) -> str:
        return letters(fold(title))

    wanted = plain(name)
    return [t for t in texts if t.id == name or (wanted and wanted in map(plain, (t.title, *t.titles)))]


def quoted_in(said: str, texts: Iterable[Text]) -> Text | None:
    """The text from which most of these words come, if there is one."""
    said = letters(said)[:60]
    phrases = {said[at : at + 3] for at in range(len(said) - 2)}
    scored = ((sum(phrase in body for phrase in phrases), t) for t in texts for body in [letters(t.body)])
    hits, best = max(scored, key=lambda pair: pair[0], default=(0, None))
    return best if hits >= max(2, len(phrases) / 3) else None

"""`words.toml`, compiled on first use."""

from __future__ import annotations

import re
import tomllib
from functools import cache, lru_cache
from importlib import resources
from typing import Any

HAN = re.compile(r"[\u3400-\u9fff]")


@cache
def table() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("words.toml").read_text("utf-8"))


def entries(words: str) -> list[str]:
    return [word.replace("_", " ") for word in words.split()]


@cache
def pattern(words: str, before: str = "", after: str = "") -> re.Pattern[str]:
    """Matches any entry. One in Latin letters matches whole words only, and their plurals."""
    latin = [word for word in entries(words) if word.isascii() and word[0] not in "/%~."]
    other = [word for word in entries(words) if word not in latin]
    whole = [rf"(?<![a-z])(?:{'|'.join(latin)})s?(?![a-z])"] if latin else []
    other = [word + "(?![a-z])" if word[0] == "/" and word.isascii() else word for word in other]
    return re.compile(f"{before}(?:{'|'.join(whole + other)}){after}")


def listed(name: str, before: str = "", after: str = "") -> re.Pattern[str]:
    return pattern(table()["lists"][name], before, after)


@cache
def keys(name: str) -> frozenset[str]:
    """A list of plain words, as `key` gives them."""
    return frozenset(map(key, entries(table()["lists"][name])))


@cache
def aliases(section: str) -> dict[str, dict[str, str]]:
    """For each list of a section, every spelling with the first of its aliases."""
    return {
        name: {alias: entry.split("=")[0] for entry in entries(words) for alias in entry.split("=")}
        for name, words in table()[section].items()
    }


@cache
def synonyms() -> dict[str, tuple[frozenset[str], bool]]:
    """For a key, the keys that stand for it, and whether a value's unit can imply it."""
    found: dict[str, tuple[frozenset[str], bool]] = {}
    for name in ("implied", "other"):
        for group in table()["synonyms"][name]:
            members = frozenset(map(key, entries(group)))
            for member in members:
                known, implied = found.get(member, (frozenset(), name == "implied"))
                found[member] = known | members, implied
    return found


def related(word: str) -> frozenset[str]:
    """The keys of words that are near a key's meaning, and cannot stand for it."""
    groups = (frozenset(map(key, entries(group))) for group in table()["synonyms"]["related"])
    return next((group for group in groups if word in group), frozenset())


@lru_cache(maxsize=50_000)
def key(word: str) -> str:
    """What a folded word is compared by: its stem, if it is English."""
    from kaopu.search import terms

    return word if HAN.search(word) or not word.isalpha() else (terms(word) or [word])[-1]


class _Fold(dict[int, str]):
    def __missing__(self, code: int) -> str:
        from kaopu.search import fold

        folded = fold(chr(code))
        self[code] = folded if len(folded) == 1 else chr(code)
        return self[code]


_FOLD = _Fold(str.maketrans(dict(zip("–—−～〜’‘*", "---~~'' ", strict=True))))


def folded(text: str) -> str:
    """`kaopu.search.fold`, character for character, so that a position in it is one in `text`."""
    return text.translate(_FOLD)

"""Reads `cues.toml`, and folds text into the form that its expressions expect."""

from __future__ import annotations

import re
import string
import tomllib
from functools import cache
from importlib import resources

HAN = re.compile(r"[\u3400-\u9fff]")


@cache
def _tables() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(resources.files(__package__).joinpath("cues.toml").read_text("utf-8"))


@cache
def _folding() -> dict[int, int]:
    script = _tables()["script"]
    table = {code: ord(chr(code - 0xFEE0).lower()) for code in range(0xFF01, 0xFF5F)}
    table |= str.maketrans(string.ascii_uppercase + "’‘￥\u3000\xa0\t", string.ascii_lowercase + "''¥   ")
    return table | str.maketrans("".join(script["traditional"]), "".join(script["simplified"]))


def fold(text: str) -> str:
    """Lower case, simplified characters and ASCII punctuation. Every character keeps its position."""
    return text.lower() if text.isascii() else text.translate(_folding())


def source(name: str, language: str) -> str:
    """One language's expressions for a cue, as a group. It matches nothing if the cue has none."""
    joined = "|".join(_tables()[name].get(language, ["(?!)"]))
    return "(?:" + re.sub(r"(?<!\?P)<([a-z_]+)>", lambda part: source(part[1], language), joined) + ")"


@cache
def _compiled(name: str, language: str) -> re.Pattern[str]:
    if language == "zh":
        return re.compile(source(name, "zh"))
    return re.compile(rf"(?<![a-z0-9']){source(name, 'en')}(?![a-z0-9])")


_LETTER = re.compile(r"[a-z]|\d[-/:]\d")


def patterns(name: str, folded: str) -> tuple[re.Pattern[str], ...]:
    """A cue's expressions for the scripts in `folded`. Each is compiled when it is first needed."""
    if folded.isascii():
        return (_compiled(name, "en"),)
    if _LETTER.search(folded):
        return _compiled(name, "en"), _compiled(name, "zh")
    return (_compiled(name, "zh"),)


def find(name: str, folded: str) -> re.Match[str] | None:
    if folded.isascii():
        return _compiled(name, "en").search(folded)
    for pattern in patterns(name, folded):
        if match := pattern.search(folded):
            return match
    return None


def blank(name: str, folded: str) -> str:
    """`folded` with every match of a cue overwritten by `|`, so that positions hold."""
    for pattern in patterns(name, folded):
        folded = pattern.sub(lambda match: "|" * len(match[0]), folded)
    return folded


def skip(name: str, folded: str) -> int:
    """The position after the run of a cue's matches, spaces and commas that `folded` starts with."""
    start, candidates = 0, patterns(name, folded)
    while start < len(folded):
        if folded[start] in " ,:-*•—":
            start += 1
            continue
        for pattern in candidates:
            if match := pattern.match(folded, start):
                start = match.end()
                break
        else:
            break
    return start

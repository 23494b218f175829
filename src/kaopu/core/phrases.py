"""Message catalogues: what a user reads, in Chinese or English."""

from __future__ import annotations

import re
import tomllib
from functools import cached_property
from importlib import resources
from typing import Literal

Language = Literal["en", "zh"]

_HAN = re.compile(r"[\u3400-\u9fff]")
_GRAMMAR = re.compile("[的了吗嗎呢给給把是我你请請少么麼怎在要不到转轉查帮幫有用为為]")
_ASKS = re.compile(r"[?？][^.。!！]*$")
_WORD = re.compile(r"[A-Za-z]{2,}")


def language_of(text: str, default: Language = "en") -> Language:
    """The language to answer `text` in. A bare number or "ok" says nothing, and keeps `default`."""
    sample = text[:500]
    han, words = len(_HAN.findall(sample)), len(_WORD.findall(sample))
    # A Chinese name does not make "pay 张三" Chinese, nor a brand "iPhone多少钱" English.
    if han > 3 * words or (2 * han >= words and _GRAMMAR.search(sample)):
        return "zh"
    return "en" if words > 1 or han else default


def is_question(text: str) -> bool:
    """Whether a reply ends by asking something, in prose or in the last string of its JSON."""
    return bool(_ASKS.search(text[-200:]))


class Phrases:
    """The `phrases.toml` of a package: a table for each phrase, with an `en` and a `zh` format string."""

    def __init__(self, package: str) -> None:
        self._package = package

    @cached_property
    def _table(self) -> dict[str, dict[str, str]]:
        return tomllib.loads(resources.files(self._package).joinpath("phrases.toml").read_text("utf-8"))

    def __call__(self, phrase: str, language: Language, /, **values: object) -> str:
        return self._table[phrase][language].format(**values)

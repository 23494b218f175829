"""The vocabulary of `words.toml`, as patterns."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib import resources
from typing import Any

from kaopu.core.phrases import Phrases

phrase = Phrases("kaopu.forms")

MAX_LENGTH = 500  # of a message that rules will read

# The full-width comma is kept, because 100，200 may be two amounts.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"} | str.maketrans(
    "給轉賬帳匯錢幫請煩謝備註號個這筆還餘額詢記錄歷聯繫馬現時實後兒嗎對錯換為別選擇確認過說單戶銀張從幣兩麼繼續儲資該開關發費於與們來沒點邊緊辦傳將親愛’İ",
    "给转账账汇钱帮请烦谢备注号个这笔还余额询记录历联系马现时实后儿吗对错换为别选择确认过说单户银张从币两么继续储资该开关发费于与们来没点边紧办传将亲爱'I",
)
_ENDS = "。.!?,，~… "


def plain(text: str) -> str:
    """Half width, and simplified script for the everyday vocabulary, character for character."""
    return text.translate(_PLAIN)


@lru_cache(maxsize=1024)
def pattern(expression: str) -> re.Pattern[str]:
    """In a form's patterns, case is ignored and `_` stands for an optional space."""
    return re.compile(expression.replace("_", " ?"), re.IGNORECASE)


def any_of(entries: Iterable[str]) -> str:
    """An expression for any one entry, which neither starts nor ends inside a word of Latin letters."""
    edge = r"(?:(?<![a-z])|(?![a-z]))"
    return rf"{edge}(?:{'|'.join(entries) or '(?!)'}){edge}(?!(?<=[a-z])'[a-z])"


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("words.toml").read_text("utf-8"))


@cache
def words(*kinds: str) -> str:
    return any_of(entry for kind in kinds for entry in _table()["words"][kind])


def has(kind: str, text: str) -> bool:
    return bool(pattern(words(kind)).search(plain(text[:MAX_LENGTH])))


def bare(text: str) -> str:
    """A message without the courtesies and punctuation at its ends."""
    text = plain(" ".join(text[: MAX_LENGTH + 1].split())).strip(_ENDS)
    while opening := pattern(words("opening")).match(text):
        text = text[opening.end() :].lstrip(_ENDS)
    while closing := pattern(words("closing") + "$").search(text, max(len(text) - 10, 0)):
        text = text[: closing.start()].rstrip(_ENDS)
    return text


@cache
def _move(move: str) -> re.Pattern[str]:
    return pattern("|".join(_table()["moves"][move]))


def is_move(move: str, text: str) -> bool:
    return bool(_move(move).fullmatch(bare(text)))


def move_of(text: str) -> str | None:
    """What a message does, if it gives no value: cancel, person, plain, why, repeat, skip, yes, no or thanks.

    In "no, forget it" every clause is a move, and the weightiest is taken.
    """
    clauses = list(filter(None, map(bare, re.split(r"[,，。.!]+|(?<=[^ -~]) ", bare(text)))))
    moves = list(_table()["moves"])
    found = [next((move for move in moves if _move(move).fullmatch(clause)), "") for clause in clauses]
    return min(found, key=moves.index) if found and all(found) else None


def operation_of(shape: str) -> str | None:
    """The name in `operator` of what a message does to a number. Its own number is written `<n>`."""
    sums = _table()["sums"]
    shape = pattern(rf"^(?:{words('instead')}[,， ]*)+(?=\S)").sub("", shape)
    return next((name for name in sums if pattern("|".join(sums[name])).fullmatch(shape)), None)


def place_of(word: str, count: int) -> int | None:
    """The index that 二, "second", "2" or "last" picks among `count` options."""
    if count and word in ("最后一", "last"):
        return count - 1
    for index, names in enumerate(_table()["places"]["of_two"] if count == 2 else ()):
        if word.lower() in names.split():
            return index
    ordinals = _table()["places"]["ordinals"]
    spellings = ((str(index + 1), *" ".join(ordinals[index : index + 1]).split()) for index in range(count))
    return next((index for index, names in enumerate(spellings) if word.lower() in names), None)

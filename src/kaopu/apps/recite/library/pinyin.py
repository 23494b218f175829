"""Pinyin to study by. The dictionary's first reading is often wrong in classical Chinese."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from pypinyin import Style, pinyin
from pypinyin.contrib.tone_convert import to_tone
from pypinyin.pinyin_dict import pinyin_dict

from kaopu.apps.recite.grading.characters import HAN, fold, simplified
from kaopu.apps.recite.library.texts import annotated, curriculum

_MARKED = re.compile(r"(.)([a-z]+[1-5])?", re.DOTALL)
_CLAUSE = re.compile(f"[{HAN}]+")
_TELLING = 4  # characters from which a clause is taken to be a quotation

# The usual reading in the curriculum, where that is not the dictionary's first.
_CLASSICAL = dict(
    _MARKED.findall(
        "长chang2还huan2为wei2地di4得de2都du1了liao3着zhuo2著zhuo2只zhi3朝zhao1重chong2处chu4应ying1子zi3似si4"
        "尽jin4教jiao4兴xing1舍she3种zhong4没mo4泊bo2卷juan3塞sai4曲qu1薄bo2谁shui2散san4恶wu4调tiao2藏cang2"
        "冠guan1号hao2挑tiao3那na3裳chang2予yu2笼long3踏ta4涨zhang3几ji3"
    )
)


def readings(body: str, text_id: str = "") -> list[str]:
    """The pinyin of each character of `body`, and "" for anything else.

    A text of the curriculum has its own checked readings, and so does a clause quoted from one.
    """
    if text_id in curriculum():
        whole = curriculum()[text_id].body
        if (at := whole.find(body)) >= 0:
            return _checked()[text_id][at : at + len(body)]
    found = [""] * len(body)
    for clause in _CLAUSE.finditer(body):
        read = _quotations().get(fold(clause[0]))
        read = read or [one for (one,) in pinyin(simplified(clause[0]), Style.TONE, errors=_unknown)]
        if len(read) == len(clause[0]):
            found[clause.start() : clause.end()] = read
    return found


def _unknown(characters: str) -> Any:
    return [""] * len(characters)


@cache
def _checked() -> dict[str, list[str]]:
    return {text.id: [_reading(*pair) for pair in _MARKED.findall(text.body)] for text in annotated()}


def _reading(char: str, marked: str) -> str:
    known = marked or _CLASSICAL.get(char)
    return to_tone(known) if known else pinyin_dict.get(ord(char), "").partition(",")[0]


@cache
def _quotations() -> dict[str, list[str]]:
    return {
        fold(clause[0]): _checked()[text.id][clause.start() : clause.end()]
        for text in curriculum().values()
        for clause in _CLAUSE.finditer(text.body)
        if len(clause[0]) >= _TELLING
    }

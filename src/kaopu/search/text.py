"""Text into search terms, for Chinese and English, with no dictionary to download."""

from __future__ import annotations

import re
import threading
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

import Stemmer  # type: ignore[import-not-found, unused-ignore]

_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
_HAN = re.compile(r"[\u3400-\u9fff]")
_RUN = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]{{1,64}})")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_INVISIBLE = re.compile(r"[\u0300-\u036f\u00ad\u200b-\u200d\u2060\ufeff]")

_STEMMER = Stemmer.Stemmer("english", 0)
_STEMMING = threading.Lock()  # a stemmer has state

_FUNCTION_WORDS = """
a about also am an and any are as at be been being but by can could d did do does for from had has have
he her here hers him his how i if in into is it its just ll m me my of on or our please re s she should
so some t than that the their them then there these they this those to too ve very was we were what when
where which who whom why will with would you your
的 了 吗 呢 吧 啊 呀 嘛 哦 啦 我 你 您 是 请 帮 给 把 和 与 或 及 在 这 那 么 什 怎 们 些 个
"""
_FUNCTION_PAIRS = (
    "帮我 帮忙 请问 请帮 请你 我想 我要 想要 给我 一下 一个 一些 什么 怎么 么样 可以 能否 我们 这个 那个 我的"
)


@cache
def _simplifier() -> Callable[[str], str]:
    import opencc

    convert: Callable[[str], str] = opencc.OpenCC("t2s").convert
    return convert


def _plain(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", unicodedata.normalize("NFKD", text)))


def _simplified(run: str) -> str:
    return _simplifier()(run) if _HAN.search(run) else run


def fold(text: str) -> str:
    """Text with width, case, accents and traditional script folded away. For comparing, never for showing."""
    return _RUN.sub(lambda run: _simplified(run[0]), _plain(text)).casefold()


@lru_cache(maxsize=100_000)
def _stems(word: str) -> tuple[str, ...]:
    parts = _PART.findall(word) if word.isascii() else [word]
    if len(parts) > 1:
        parts.append(word)  # so that "youtube" finds "YouTube"
    with _STEMMING:
        return tuple(_STEMMER.stemWords([part.casefold() for part in parts]))


def terms(text: str) -> list[str]:
    """English stems, with camelCase and snake_case split, and Chinese characters singly and in pairs."""
    found: list[str] = []
    for run, word in _RUN.findall(_plain(text)):
        if word:
            found += _stems(word)
        else:
            run = _simplified(run)
            found += run
            found += map(str.__add__, run, run[1:])
    return found


STOP_TERMS = frozenset(_STEMMER.stemWords(_FUNCTION_WORDS.split()) + _FUNCTION_PAIRS.split())


def content_terms(text: str) -> list[str]:
    """The distinct terms of `text`, in order, less function words such as "the" and 的."""
    return [term for term in dict.fromkeys(terms(text)) if term not in STOP_TERMS]

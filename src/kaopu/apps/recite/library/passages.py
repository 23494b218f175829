"""Part of a long text, to be learnt by itself."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import accumulate

from kaopu.apps.recite.grading.numerals import spellings
from kaopu.apps.recite.grading.tokens import tokenize
from kaopu.apps.recite.library.texts import Text
from kaopu.apps.recite.wording import phrase
from kaopu.core.errors import InputError
from kaopu.core.phrases import Language

PASSAGE_ID = re.compile(r"(.*):(\d{1,5})-(\d{1,5})")
_CLOSING = re.compile(r"[^\w\s“‘「『《（(]*")
_NUMBER = "([一二两三四五六七八九十]{1,3}|[0-9]{1,4})"
_ASKED = re.compile(f"前{_NUMBER}([句段])|第{_NUMBER}[句段]?(?:[到至~–-]第?{_NUMBER})?(?:个?自然)?([句段])")


def asked_for(request: str, text: Text) -> tuple[int, int] | None:
    """The first and last 句 that 前四句, 第3到10句 or 第二段 means. They may lie past the text's end."""
    if not (found := _ASKED.search(request[:200])):
        return None
    first, last = (1, _value(found[1])) if found[1] else (_value(found[3]), _value(found[4] or found[3]))
    if (found[2] or found[5]) == "句":
        return first, last
    ends = [0, *accumulate(len(tokenize(paragraph).lines) for paragraph in text.body.splitlines())]
    return (ends[first - 1] + 1, ends[last]) if 1 <= first <= last < len(ends) else (1, ends[-1] + 1)


def _value(number: str) -> int:
    if number.isdigit():
        return int(number)
    return next((n for n in range(100) if list(number) in spellings(str(n), chinese=True)), 0)


def passage(text: Text, first: int, last: int, language: Language = "en") -> Text:
    """Some 句 of a text, as a text with its own records."""
    tokens = tokenize(text.body)
    if not 1 <= first <= last <= len(tokens.lines) or PASSAGE_ID.fullmatch(text.id):
        raise InputError(phrase("bad_passage", language, lines=len(tokens.lines)))
    if last - first + 1 == len(tokens.lines):
        return text
    start, end = tokens.spans[tokens.lines[first - 1].start][0], tokens.spans[tokens.lines[last - 1][-1]][1]
    body = text.body[start:end] + _CLOSING.findall(text.body[end : end + 4])[0]
    title = f"{text.label} ({first}–{last})"
    return replace(
        text, body=body, id=f"{text.id}:{first}-{last}", title=title, titles=(text.title, *text.titles)
    )

"""Part of a long text, to be learnt by itself."""

from __future__ import annotations

import re
from dataclasses import replace

from kaopu.apps.recite.grading.tokens import tokenize
from kaopu.apps.recite.library.texts import Text
from kaopu.apps.recite.wording import phrase
from kaopu.core.errors import InputError
from kaopu.core.phrases import Language

PASSAGE_ID = re.compile(r"(.*):(\d{1,5})-(\d{1,5})")
_CLOSING = re.compile(r"[^\w\s“‘「『《（(]*")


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

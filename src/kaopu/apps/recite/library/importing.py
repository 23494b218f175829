"""Texts from what parents paste or save: a table, chinese-poetry's JSON, or a document."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import PurePath
from typing import Any

from kaopu.apps.recite.grading import MAX_CHARACTERS
from kaopu.apps.recite.grading.dictation import words_of
from kaopu.apps.recite.library.prose import from_prose, without_pinyin
from kaopu.apps.recite.library.tables import Refusal, columns, from_rows, sheets, table, text_of
from kaopu.apps.recite.library.texts import Text, letters
from kaopu.apps.recite.wording import phrase
from kaopu.core.errors import InputError
from kaopu.core.phrases import Language
from kaopu.core.values import loads
from kaopu.documents import Unreadable, confined, decode, read_bytes

MOST_TEXTS = 2000
MEGABYTES = 10

_OLD_OFFICE, _RTF = b"\xd0\xcf\x11\xe0", b"{\\rtf"
_NOTE_MARKS = re.compile(r"[①-⑳⑴-⒇\u200b\ufeff]|\[\d{1,2}\]|\x1b\[[\d;]{0,20}m|[\x00-\x08\x0e-\x1b]")


@dataclass(frozen=True)
class Imported:
    """`skipped` says, for each entry that was left out, why."""

    texts: list[Text]
    skipped: list[str]


async def read_upload(data: bytes, name: str, language: Language) -> Imported:
    """As `read_texts`, in a process whose memory and time are capped."""
    try:
        return await confined(read_texts, data, name, language)
    except Unreadable as error:
        key = "file_too_complex" if error.cause == "too_large" else "file_unreadable"
        raise InputError(phrase(key, language, cause=error.reason)) from None


def read_texts(data: bytes, name: str = "", language: Language = "en") -> Imported:
    """Raises `InputError`, naming the cause, for a file that gives no text."""
    try:
        if len(data) > MEGABYTES * 1_000_000:
            raise Refusal("file_too_large")
        found = list(islice(_read(data, PurePath(name)), MOST_TEXTS + 1))
        if len(found) > MOST_TEXTS:
            raise Refusal("file_too_large")
    except Refusal as refusal:
        said = phrase(refusal.phrase, language, most=f"{MOST_TEXTS:,}", megabytes=MEGABYTES, row=refusal.row)
        raise InputError(said) from None
    except (InputError, csv.Error) as error:
        cause = error.reason if isinstance(error, Unreadable) else error
        raise InputError(phrase("file_unreadable", language, cause=cause)) from None
    texts, skipped = [], []
    for text in map(tidy, found):
        if len(text.body) > MAX_CHARACTERS:
            skipped.append(phrase("skipped_long", language, title=text.label, most=f"{MAX_CHARACTERS:,}"))
        elif not (words_of if text.kind == "words" else letters)(text.body):
            skipped.append(phrase("skipped_empty", language, title=text.label))
        else:
            texts.append(text)
    if not texts:
        raise InputError(skipped[0] if skipped else phrase("file_empty", language))
    return Imported(texts, skipped)


def pasted(text: Text) -> Text:
    """What a parent pasted into a form. The title and the author may have come along in the body."""
    if text.kind == "words":
        return tidy(text)
    found = list(islice(from_prose(text.body, ""), 2))
    if len(found) != 1 or (text.title and letters(found[0].title) not in ("", letters(text.title))):
        return tidy(text)
    (read,) = found
    return tidy(
        replace(
            read, title=text.title or read.title, author=text.author or read.author, variants=text.variants
        )
    )


def tidy(text: Text) -> Text:
    """Without footnote marks, pinyin and spare space, and with each label cut to a length that a page can show."""

    def plain(words: str) -> str:
        return " ".join(_NOTE_MARKS.sub("", words).split())

    lines = list(filter(None, map(plain, text.body.splitlines())))
    title = re.sub(r"\A《([^《》]*)》\Z", r"\1", plain(text.title))
    return replace(
        text,
        body="\n".join(lines if text.kind == "words" else without_pinyin(lines)),
        title=title[:200],
        author=plain(text.author)[:100],
        dynasty=plain(text.dynasty)[:100],
        meaning=text.meaning.strip()[:2000],
    )


def _read(data: bytes, path: PurePath) -> Iterable[Text]:
    suffix = path.suffix.lower()
    if data.startswith((_OLD_OFFICE, _RTF)):
        raise Refusal("file_old_format")
    if data.startswith(b"PK") and b"xl/workbook" in data:
        return (text for rows in sheets(data) for text in from_rows(rows, path.stem))
    if data.startswith((b"PK", b"%PDF")) or suffix in (".doc", ".html", ".htm"):
        return from_prose(read_bytes(data, path.name).text, path.stem)
    text = decode(data) if data else ""
    if suffix in (".json", ".jsonl") or re.match(r'\s*(?:\[\s*\{|\{\s*")', text):
        lines = list(filter(None, map(str.strip, text.split("\n"))))
        one_a_line = len(lines) > 1 and all(line[0] + line[-1] == "{}" for line in lines)
        value = list(map(loads, lines)) if one_a_line else loads(text)
        return from_prose("\n".join(value), path.stem) if _is_lines(value) else _from_json(value, {})
    rows = table(text, sure=suffix in (".csv", ".tsv"))
    return from_prose(text, path.stem) if rows is None else from_rows(rows, path.stem)


def _is_lines(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(line, str) for line in value)


def _from_json(value: Any, book: Mapping[str, str]) -> Iterator[Text]:
    """`book` is what the objects around this one say of it."""
    if isinstance(value, list):
        for item in value:
            yield from _from_json(item, book)
    elif isinstance(value, dict):
        worded = {key: one for key, one in value.items() if one and (isinstance(one, str) or _is_lines(one))}
        values = [one if isinstance(one, str) else "\n".join(one) for one in worded.values()]
        own = {field: values[at] for field, at in columns(worded).items()}
        chapters = [
            one for one in value.values() if one and isinstance(one, dict | list) and not _is_lines(one)
        ]
        if chapters and not own.keys() & {"body", "words"}:
            yield from _from_json(chapters, {**book, **own})
        elif own.keys() & {"body", "words", "title"}:
            yield text_of({**book, **own})

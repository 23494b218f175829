"""A file's text as passages that keep to its sections and end where sentences do."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kaopu.documents import Content
from kaopu.evidence.layout import HEADING, sentences, tidy
from kaopu.evidence.words import HAN

SIZE = 900  # characters, a Chinese one counting as three: about 200 tokens

_CHAPTER = re.compile(r"(第.{1,4}[章节]|[一二三四五六七八九十]{1,3}、)[^。，；：:]{1,20}")


@dataclass(frozen=True, slots=True)
class Chunk:
    text: str
    heading: str | None
    page: int | None


def chunks(content: Content) -> Iterator[Chunk]:
    path: list[tuple[int, str]] = []
    bare = False  # whether the last heading has had no text under it
    for page in content.pages:
        lines: list[str] = []
        for line in (*tidy(page.text).split("\n"), None):
            heading = line and (HEADING.fullmatch(line) or _CHAPTER.fullmatch(line))
            if line is not None and not heading:
                lines.append(line)
                continue
            pieces = list(_pack("\n".join(lines)))
            level = (
                0
                if not heading
                else len(heading[1])
                if heading.re is HEADING
                else 5
                if "章" in heading[1]
                else 6
            )
            bare = bare and not pieces
            if bare and level <= path[-1][0]:
                pieces, bare = [path[-1][1]], False  # a heading may be all that there is to say
            yield from (
                Chunk(piece, " > ".join(text for _, text in path) or None, page.number) for piece in pieces
            )
            lines = []
            if heading:
                title = heading[2].strip("# ") if heading.re is HEADING else heading[0]
                path, bare = [*(above for above in path if above[0] < level), (level, title[:200])], True


def _pack(text: str) -> Iterator[str]:
    """Whole paragraphs where they fit, else whole sentences, so that a question stays with its answer."""
    start = end = size = 0
    for first, last in _units(text):
        if size and size + _size(text[first:last]) > SIZE:
            yield text[start:end]
            size = 0
        start, end, size = start if size else first, last, size + _size(text[first:last])
    if size:
        yield text[start:end]


def _units(text: str) -> Iterator[tuple[int, int]]:
    held: int | None = None
    for paragraph in re.finditer(r"\S[^\n]*(?:\n[^\n]+)*", text):
        whole = _size(paragraph[0]) <= SIZE
        for first, last in [(0, len(paragraph[0]))] if whole else _lines(paragraph[0]):
            first, last = first + paragraph.start(), last + paragraph.start()
            if held is None and text[last - 1] in "?？:：" and last < len(text.rstrip()):
                held = first
                continue
            yield first if held is None else held, last
            held = None


def _lines(text: str) -> Iterator[tuple[int, int]]:
    for start, end in sentences(text):
        while _size(text[start : min(end, start + SIZE + 1)]) > SIZE:  # no full stop in reach
            limit = start + (SIZE if text[start : start + SIZE].isascii() else SIZE // 3)
            cut = max(text.rfind(mark, start + 1, limit) for mark in "，、 ") + 1 or limit
            yield start, cut
            start = cut
        if start < end:
            yield start, end


def _size(text: str) -> int:
    return len(text) + 2 * len(HAN.findall(text))

"""Makes each line of a text stand alone: wrapped lines are joined, and table rows carry their headers."""

from __future__ import annotations

import re

from kaopu.evidence.words import HAN

HEADING = re.compile(r"(#{1,6}) +(.*)")
LIST_NUMBER = re.compile(r"^[ \t]{0,8}\(?\d{1,2}[.)、](?!\d)", re.MULTILINE)
_RULE = re.compile(r"\|? *:?-{2,}[-:| ]*")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_OPENS_BLOCK = re.compile(
    r"[-*+•>#|`]|\d{1,3}[.)、]|[(（]?[一二三四五六七八九十\d]{1,3}[)）、]|第.{1,4}[章节条]|[^:：，,。]{1,20}[:：](?!\d)"
)
_LINK = re.compile(r"!?\[([^\[\]\n]{0,200})\]\((?!http|mailto)[^()\s]{0,300}\)")
_UNSEEN = re.compile(r"[\u200b\u00ad\ufeff]|\x1b\[[\d;]{0,20}m")
_LABEL = 80  # characters of a header that every row repeats
_WRAPPED = 60  # columns; a shorter line was ended on purpose


def tidy(text: str) -> str:
    lines: list[list[str]] = []
    header: list[str] | None = None
    last, fenced = "", False
    for raw in _LINK.sub(r"\1", _UNSEEN.sub("", text).replace("\xa0", " ")).splitlines():
        line = raw.strip()
        fenced ^= line.startswith("```")
        header = header if "|" in line else None
        if fenced:
            lines.append([" " + raw if line.startswith("#") else raw])  # a comment, not a heading
        elif "|" in last and "|" in line and _RULE.fullmatch(line):
            header = _cells(last)
            # Two columns with a figure on top are labels and values, with no header.
            if len(header) == 2 and re.search(r"\d", header[1]):
                lines[-1], header = [": ".join(header)], []
            else:
                lines.pop()
        elif header is not None:
            lines.append([_row(header, _cells(line))])
        elif _UNDERLINE.fullmatch(line) and last and len(last) < _WRAPPED and not HEADING.match(last):
            lines[-1].insert(0, "# " if line[0] == "=" else "## ")
        elif _continues(last, line):
            lines[-1].append(line if HAN.match(line) or HAN.match(last[-1]) else " " + line)
        else:
            lines.append([line])
        last = line if lines else ""
    return "\n".join(map("".join, lines))


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.removeprefix("|").removesuffix("|").split("|")]


def _row(header: list[str], cells: list[str]) -> str:
    if not header:
        return ": ".join(cells)
    labels = [label[:_LABEL] for label in header[: len(cells)]] + [""] * (len(cells) - len(header))
    return " | ".join(
        f"{label}: {cell}" if label else cell for label, cell in zip(labels, cells, strict=False) if cell
    )


def _continues(last: str, line: str) -> bool:
    if not last or not line or last[-1] in ".!?:;。！？：；" or last[0] in "#`" or "|" in last + line:
        return False
    return not _OPENS_BLOCK.match(line) and (
        line[0].islower() or len(last) + len(HAN.findall(last)) >= _WRAPPED
    )


_END = re.compile(
    r"\n|[。！？；]+[”」]?|[!?;](?=\s|$)|\.{3,}|…+|\.(?:\[\d{1,3}\])?(?=\s{1,9}[^a-z\s]|\s{0,9}$)"
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:[A-Z]|Mr|Mrs|Ms|Dr|Prof|St|No|Jr|Sen|vs|approx|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|Mar|Apr)|^\d{1,2})$",
    re.MULTILINE,
)


def sentences(text: str) -> list[tuple[int, int]]:
    """Where each sentence starts and ends. A line's end is a sentence's too."""
    spans, start = [], 0
    for end in _END.finditer(text):
        if end[0] != "." or not _ABBREVIATION.search(text, max(end.start() - 7, 0), end.start()):
            spans.append((start, end.end()))
            start = end.end()
    spans.append((start, len(text)))
    pieces = ((start, text[start:end]) for start, end in spans)
    return [
        (at + len(part) - len(part.lstrip()), at + len(part.rstrip())) for at, part in pieces if part.strip()
    ]

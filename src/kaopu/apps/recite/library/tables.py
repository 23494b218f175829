"""Texts and word lists from rows and columns."""

from __future__ import annotations

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from kaopu.apps.recite.grading.characters import fold
from kaopu.apps.recite.library.prose import PUNCTUATED, from_prose, is_list
from kaopu.apps.recite.library.texts import Text, letters
from kaopu.core.errors import InputError

_UNPACKED = 100_000_000
_ROWS, _COLUMNS = 100_000, 40
_ABOVE = 30  # rows in which the header is looked for

# The names of a column or a key, the most telling first.
_FIELDS = {
    "title": "title 标题 题目 篇名 篇目 诗名 诗题 名称 课文名 课文名称 name rhythmic 词牌 词牌名 chapter",
    "author": "author 作者 诗人 poet writer",
    "dynasty": "dynasty 朝代 年代",
    "meaning": "meaning 大意 译文 释义 翻译 translation",
    "body": "paragraphs text content body para lines 正文 内容 原文 全文 诗文 诗句 背诵内容",
    "words": "words word 词语 生词 单词 词汇 听写 听写内容 生字 成语 短语 vocabulary english 英文 英语",
    "piece": "课文 古诗 poem",  # the title beside a text or words, and otherwise the text
    "unit": "单元 课 课次 unit lesson",  # the title of a word list
}
_NAMES = {name: (field, rank) for field, names in _FIELDS.items() for rank, name in enumerate(names.split())}

Rows = list[list[str]]


class Refusal(Exception):
    """The name of a phrase, and the row that it is about."""

    def __init__(self, phrase: str, row: int = 0) -> None:
        self.phrase, self.row = phrase, row


def sheets(data: bytes) -> list[Rows]:
    """A workbook's visible sheets."""
    import openpyxl

    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()) > _UNPACKED:
            raise Refusal("file_too_large")
        found, room = [], _ROWS
        for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
            if sheet.sheet_state != "visible":
                continue
            sheet.reset_dimensions()  # some programs write a wrong size
            filled = filter(any, sheet.iter_rows(max_col=_COLUMNS, values_only=True))
            found.append([[_cell(value) for value in row] for row in islice(filled, room + 1)])
            if (room := room - len(found[-1])) < 0:
                raise Refusal("file_too_large")
    except Refusal:
        raise
    except Exception as error:  # a damaged workbook fails in any of its parsers
        raise InputError(f"the workbook is damaged ({type(error).__name__}).") from None
    return found


def _cell(value: object) -> str:
    return "" if value is None else str(value).replace("_x000D_", "")


def table(text: str, *, sure: bool) -> Rows | None:
    """The rows, by the separator that shows a header. Without one, only a file named as a table is one."""
    text = re.sub(r'\A(?:"?sep=."?|```\w*)\n|^```\s*\Z', "", text, flags=re.MULTILINE)

    def rows(separator: str, source: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(source), delimiter=separator, skipinitialspace=True)

    def fit(separator: str) -> tuple[int, int]:
        try:
            start = list(islice(rows(separator, text), _ABOVE))
        except csv.Error:
            return 0, 0
        width = min((len(row) for row in start if any(row)), default=0)
        return len(_header(start)[1]), width * (separator != "，")

    separator = max(",\t;|，", key=fit)
    if not (sure or fit(separator)[0] > 1):
        return None
    *found, last = rows(separator, f"{text}\n.")
    if last != ["."]:  # an open quote has swallowed every row below it
        raise Refusal("file_open_quote", len(found) + 1)
    return found


def _field(name: str) -> tuple[str, int] | None:
    return _NAMES.get(letters(fold(re.sub(r"[(（].*", "", name[:40]))))


def columns(names: Iterable[str]) -> dict[str, int]:
    """Which of these names stands for each field of a `Text`, and for "words"."""
    ranked = sorted(((known, at) for at, name in enumerate(names) if (known := _field(name))), reverse=True)
    found = {field: at for (field, _), at in ranked}
    if (piece := found.pop("piece", None)) is not None:
        found.setdefault("title" if found.keys() & {"body", "words"} else "body", piece)
    if (unit := found.pop("unit", None)) is not None and "body" not in found:
        found.setdefault("title", unit)
    return found


def text_of(cells: Mapping[str, str]) -> Text:
    """From values under the names that `columns` gives."""
    title, author, dynasty = (cells.get(name, "") for name in ("title", "author", "dynasty"))
    if "words" in cells and not cells.get("body"):  # a meaning here is one word's
        return Text(cells["words"], title, kind="words")
    return Text(cells.get("body", ""), title, author, dynasty, cells.get("meaning", ""))


def _header(rows: Sequence[Sequence[str]]) -> tuple[int, dict[str, int]]:
    """The row among the first that names the most columns, one of them the text's."""
    named = ((at, columns(row[:_COLUMNS])) for at, row in enumerate(rows[:_ABOVE]))
    headers = (pair for pair in named if pair[1].keys() & {"body", "words"})
    return max(headers, key=lambda pair: len(pair[1]), default=(-1, {}))


def from_rows(rows: Rows, name: str) -> Iterator[Text]:
    """`name` is the file's, for a word list that has no title."""
    if sum(map(any, rows)) > _ROWS:
        raise Refusal("file_too_large")
    at, named = _header(rows)
    header = rows[at] if named else []
    if not named:
        lines = ["\t".join(row).strip() for row in rows if any(row)]
        if is_list(lines, name):
            yield from from_prose("\n".join(lines), name)
            return
        named = _guessed(rows)
    # A long list is often printed in several columns with one name.
    beside = [n for n, one in enumerate(header) if "words" in named and one == header[named["words"]]]
    pending: list[Text] = []
    for number, row in enumerate(rows[at + 1 :], at + 2):
        if not any(row):
            continue
        if header and any(map(str.strip, row[len(header) :])):
            raise Refusal("file_ragged", number)
        cells = {field: "".join(row[column : column + 1]).strip() for field, column in named.items()}
        if beside:
            cells["words"] = "\n".join(row[n] for n in beside if n < len(row)).strip()
        if row == header or not any(cells.values()):
            continue
        text = text_of(cells)
        if pending and not _goes_on(text, pending[0], titled="title" in named):
            yield _joined(pending, name)
            pending = []
        pending.append(text)
    if pending:
        yield _joined(pending, name)


def _goes_on(row: Text, above: Text, *, titled: bool) -> bool:
    """A row with no title, in a column of titles, goes on with the row above, as under a merged cell."""
    if row.kind == above.kind == "words":
        return row.title in ("", above.title)
    return titled and not row.title and not row.author


def _joined(rows: list[Text], name: str) -> Text:
    title = rows[0].title or (name if rows[0].kind == "words" else "")
    return replace(rows[0], title=title, body="\n".join(row.body for row in rows))


def _guessed(rows: Rows) -> dict[str, int]:
    """With no header, the longest column is the text, and the worded ones before it are title and author."""
    sizes = [0] * _COLUMNS
    for row in filter(any, rows):
        for at, cell in enumerate(row[:_COLUMNS]):
            sizes[at] += 0 if cell.strip().isdigit() else len(cell.strip())
    body = sizes.index(max(sizes))
    cells = [row[body] for row in rows if body < len(row)]
    before = [at for at in range(body) if sizes[at]]
    if not any(PUNCTUATED.search(cell) or len(cell) > 12 for cell in cells):
        return {"words": body} if sum(map(bool, sizes)) == 1 else {}
    if any(sizes[body + 1 :]) or len(before) > 2:
        raise Refusal("file_empty")
    return {"body": body, **dict(zip(("title", "author"), before, strict=False))}

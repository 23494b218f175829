"""Texts from what parents paste or save: a table, chinese-poetry's JSON, or a document."""

from __future__ import annotations

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import PurePath
from typing import Any

from kaopu.apps.recite.grading import MAX_CHARACTERS
from kaopu.apps.recite.grading.characters import HAN, fold
from kaopu.apps.recite.library.texts import Text, letters
from kaopu.apps.recite.wording import phrase
from kaopu.core.errors import InputError
from kaopu.core.phrases import Language
from kaopu.core.values import loads
from kaopu.documents import Unreadable, decode, read_bytes

MOST_TEXTS = 2000
MEGABYTES = 10
_UNPACKED = 100_000_000
_ROWS, _COLUMNS = 100_000, 40

# The names of a column or a key, the most telling first.
FIELDS = {
    "title": "title 标题 题目 篇名 篇目 诗名 诗题 名称 课文名 课文名称 name rhythmic 词牌 词牌名 chapter",
    "author": "author 作者 诗人 poet writer",
    "dynasty": "dynasty 朝代 年代",
    "meaning": "meaning 大意 译文 释义 翻译 translation",
    "body": "paragraphs text content body para lines 正文 内容 原文 全文 诗文 诗句 背诵内容 课文 古诗 poem",
    "words": "words word 词语 生词 单词 词汇 听写",
}
_DYNASTY = "先秦|春秋|战国|[东西]?汉|三国|[北]?魏|[东西]?晋|南北朝|[南北]朝|隋|南?唐|五代|[南北]?宋|元|明|清|[近现当]代"
_BYLINE = re.compile(
    rf"(?:(?:作者|诗人|author)\s*[:：]\s*|by\s+|[—-]+\s*)?(?:[\[〔【(（]?(?P<dynasty>{_DYNASTY})[代朝]?[\]〕】)）·•.:：\s]+)?"
    rf"(?P<author>(?:[{HAN}《》]\s?){{2,6}}|(?:[A-Z][\w.'’-]*\s?){{1,4}})(?:[\[〔【(（](?P<after>{_DYNASTY})[代朝]?[\]〕】)）])?",
    re.IGNORECASE,
)
_DECORATION = re.compile(
    r"^#+\s*|^\d{1,3}\s*[.、．)）]\s*|^(?:标题|题目|title)\s*[:：]\s*|\*\*", re.IGNORECASE
)
_PUNCTUATED = re.compile(r"[，。！？；]|[,.!?;:]$")
_NOTE_MARKS = re.compile(r"[①-⑳⑴-⒇\u200b\ufeff]|\[\d{1,2}\]|\x1b\[[\d;]{0,20}m|[\x00-\x08\x0e-\x1b]")


@dataclass(frozen=True)
class Imported:
    """`skipped` says, for each entry that was left out, why."""

    texts: list[Text]
    skipped: list[str]


def read_texts(data: bytes, name: str = "", language: Language = "en") -> Imported:
    """Raises `InputError`, naming the cause, for a file that gives no text."""
    try:
        if len(data) > MEGABYTES * 1_000_000:
            raise _Refusal("file_too_large")
        found = list(islice(_read(data, PurePath(name)), MOST_TEXTS + 1))
        if len(found) > MOST_TEXTS:
            raise _Refusal("file_too_large")
    except _Refusal as refusal:
        raise InputError(
            phrase(refusal.args[0], language, most=MOST_TEXTS, megabytes=MEGABYTES, row=refusal.args[-1])
        ) from None
    except (InputError, csv.Error) as error:
        cause = error.reason if isinstance(error, Unreadable) else error
        raise InputError(phrase("file_unreadable", language, cause=cause)) from None
    texts, skipped = [], []
    for text in map(tidy, found):
        if (
            why := "skipped_long"
            if len(text.body) > MAX_CHARACTERS
            else ""
            if letters(text.body)
            else "skipped_empty"
        ):
            skipped.append(phrase(why, language, title=text.label, most=f"{MAX_CHARACTERS:,}"))
        else:
            texts.append(text)
    if not texts:
        raise InputError(skipped[0] if skipped else phrase("file_empty", language))
    return Imported(texts, skipped)


def tidy(text: Text) -> Text:
    lines = (" ".join(line.split()) for line in _NOTE_MARKS.sub("", text.body).splitlines())
    title = " ".join(_NOTE_MARKS.sub("", text.title).split())
    title = title[1:-1] if re.fullmatch("《[^《》]*》", title) else title
    short: dict[str, Any] = {
        name: " ".join(getattr(text, name).split())[:100] for name in ("author", "dynasty")
    }
    return replace(
        text,
        body="\n".join(filter(None, lines)),
        title=title[:200],
        meaning=text.meaning.strip()[:2000],
        **short,
    )


class _Refusal(Exception):
    """The name of a phrase, and then a row's number if it takes one."""


def _read(data: bytes, path: PurePath) -> Iterable[Text]:
    suffix = path.suffix.lower()
    if data.startswith(b"\xd0\xcf\x11\xe0") and suffix != ".doc":
        raise _Refusal("file_old_excel")
    if data.startswith(b"PK") and b"xl/workbook" in data:
        return [text for rows in _sheets(data) for text in _from_rows(rows, path.stem)]
    if data.startswith((b"PK", b"%PDF")) or suffix in (".doc", ".html", ".htm"):
        return _from_prose(read_bytes(data, path.name).text)
    text = decode(data) if data else ""
    if suffix in (".json", ".jsonl") or re.match(r'\s*(?:\[\s*\{|\{\s*")', text):
        lines = text.strip().splitlines()
        each = len(lines) > 1 and all(line.strip()[:1] + line.strip()[-1:] in ("{}", "") for line in lines)
        return _from_json([loads(line) for line in lines if line.strip()] if each else loads(text))
    rows = _table(text, sure=suffix in (".csv", ".tsv"))
    return _from_prose(text) if rows is None else _from_rows(rows, path.stem)


def _sheets(data: bytes) -> list[list[list[str]]]:
    import openpyxl

    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()) > _UNPACKED:
            raise _Refusal("file_too_large")
        sheets = []
        for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets[:50]:
            sheet.reset_dimensions()  # some programs write a wrong size
            rows = islice(sheet.iter_rows(max_col=_COLUMNS, values_only=True), _ROWS)
            filled = (
                [str(cell if cell is not None else "").replace("_x000D_", "") for cell in row]
                for row in rows
                if any(row)
            )
            sheets += [list(filled)] if sheet.sheet_state == "visible" else []
    except _Refusal:
        raise
    except Exception as error:  # a damaged workbook fails in any of its parsers
        raise InputError(f"the workbook is damaged ({type(error).__name__}).") from None
    return sheets


def _table(text: str, *, sure: bool) -> list[list[str]] | None:
    """The rows, by the separator that shows a header. Without one, only a file named as a table is one."""
    text = re.sub(r'\A"?sep=."?\n', "", text)

    def rows(separator: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)

    def fit(separator: str) -> tuple[int, int]:
        try:
            start = list(islice(rows(separator), 30))
        except csv.Error:
            return 0, 0
        return len(_header(start)[1]), min((len(row) for row in start if any(row)), default=0) * (
            separator != "，"
        )

    separator = max(",\t;|，", key=fit)
    return list(rows(separator)) if sure or fit(separator)[0] > 1 else None


def _field(name: str) -> tuple[str, int] | None:
    plain = letters(fold(re.sub(r"[(（].*", "", name[:40])))
    return next(
        ((field, names.split().index(plain)) for field, names in FIELDS.items() if plain in names.split()),
        None,
    )


def _columns(names: Iterable[str]) -> dict[str, int]:
    ranked = sorted(((found, at) for at, name in enumerate(names) if (found := _field(name))), reverse=True)
    return {field: at for (field, _), at in ranked}


def _header(rows: Sequence[Sequence[str]]) -> tuple[int, dict[str, int]]:
    """The row among the first that names the most columns, one of them the text's."""
    named = [
        (at, found) for at, row in enumerate(rows[:30]) if (found := _columns(row)).keys() & {"body", "words"}
    ]
    return max(named, key=lambda pair: len(pair[1]), default=(-1, {}))


def _from_rows(rows: list[list[str]], name: str) -> Iterator[Text]:
    at, columns = _header(rows)
    header = rows[at] if columns else []
    columns = columns or _guessed([row for row in rows if any(map(str.strip, row))])
    pending: list[Text] = []
    for number, row in enumerate(rows[at + 1 :], at + 2):
        if header and any(map(str.strip, row[len(header) :])):
            raise _Refusal("file_ragged", number)
        cells = {field: row[column].strip() for field, column in columns.items() if column < len(row)}
        if row == header or not any(cells.values()):
            continue
        if "body" not in columns:
            cells["body"], cells["kind"] = cells.get("words", ""), "words"
        cells.pop("words", None)
        text = Text(**{"body": "", **cells})  # type: ignore[arg-type]
        # A row with no title, under a column of titles, goes on with the row above, as under a merged cell.
        joins = not text.title and not text.author and ("title" in columns or text.kind == "words")
        if pending and not (joins or (text.kind == "words" and text.title == pending[0].title)):
            yield _joined(pending, name)
            pending = []
        pending.append(text)
    if pending:
        yield _joined(pending, name)


def _joined(rows: list[Text], name: str) -> Text:
    title = rows[0].title or (name if rows[0].kind == "words" else "")
    return replace(rows[0], title=title, body="\n".join(row.body for row in rows))


def _guessed(rows: list[list[str]]) -> dict[str, int]:
    """With no header, the longest column is the text, and the worded ones before it are title and author."""
    sizes = [
        sum(len(row[at]) for row in rows if at < len(row) and not row[at].strip().isdigit())
        for at in range(_COLUMNS)
    ]
    if not any(sizes):
        return {}
    body = sizes.index(max(sizes))
    if not any(_PUNCTUATED.search(row[body]) or len(row[body]) > 12 for row in rows if body < len(row)):
        return {"words": body} if sum(map(bool, sizes)) == 1 else {}
    before = [at for at in range(body) if sizes[at]]
    if any(sizes[body + 1 :]) or len(before) > 2:
        raise _Refusal("file_empty")
    return {"body": body, **dict(zip(("title", "author"), before, strict=False))}


def _from_json(value: Any, book: Mapping[str, str] | None = None) -> Iterator[Text]:
    if isinstance(value, list):
        for item in value:
            yield from _from_json(item, book)
    elif isinstance(value, dict):
        values = list(value.values())
        given = {
            field: values[at] for field, at in _columns(k if v else "" for k, v in value.items()).items()
        }
        body = given.pop("body", None) or given.get("words")
        about = {name: entry for name, entry in given.items() if isinstance(entry, str) and name != "words"}
        about = {**(book or {}), **about}
        if isinstance(body, str) or (isinstance(body, list) and all(isinstance(line, str) for line in body)):
            kind = {"kind": "words"} if body is given.get("words") else {}
            yield Text(body if isinstance(body, str) else "\n".join(body), **about, **kind)  # type: ignore[arg-type]
        elif inner := [
            item
            for item in values
            if isinstance(item, dict) or (isinstance(item, list) and item and isinstance(item[0], dict))
        ]:
            yield from _from_json(inner, about)  # a book of chapters
        elif "title" in given:
            yield Text("", **about)  # type: ignore[arg-type]


def _from_prose(text: str) -> Iterator[Text]:
    """A title begins each text: a short line with no punctuation, after a blank line or a full stop."""
    lines = [line.strip() for line in text.splitlines()]
    filled = [(line, not at or not lines[at - 1]) for at, line in enumerate(lines) if line]
    about: dict[str, str] = {}
    body: list[str] = []
    for at, (line, after_gap) in enumerate(filled):
        if (
            about
            and not body
            and "author" not in about
            and (byline := _byline(line, filled[at + 1 : at + 2]))
        ):
            about |= byline
        elif _is_title(line, filled[at + 1 : at + 3], after_gap or (bool(body) and body[-1][-1] in "。！？")):
            if body:
                yield Text("\n".join(body), **about)  # type: ignore[arg-type]
            title, _, rest = (
                re.sub(r"》(?=.)", "》 ", _DECORATION.sub("", line), count=1)
                .replace("\u3000", " ")
                .partition(" ")
            )
            byline = _byline(rest.strip(), []) if rest and not line.isascii() else None
            about, body = {"title": title, **byline} if byline else {"title": _DECORATION.sub("", line)}, []
        else:
            body.append(line)
    if body:
        yield Text("\n".join(body), **about)  # type: ignore[arg-type]


def _is_title(line: str, following: Sequence[tuple[str, bool]], may_begin: bool) -> bool:
    if line.startswith("#") or (re.fullmatch("《[^《》]+》[^，。]{0,12}", line) and following):
        return True
    if (
        not (may_begin and following)
        or _PUNCTUATED.search(line)
        or len(line) > (60 if line.isascii() else 30)
    ):
        return False
    if line.isascii():  # a line of verse may be as bare as a title, but is not in title case
        return all(word[0].isupper() or len(word) < 4 for word in line.split()) or following[0][
            0
        ].lower().startswith("by ")
    return len(line) != len(following[0][0]) or any(_PUNCTUATED.search(after) for after, _ in following)


def _byline(line: str, following: Sequence[tuple[str, bool]]) -> dict[str, str] | None:
    if len(line) > 60 or not (found := _BYLINE.fullmatch(line)):
        return None
    author, dynasty = found["author"].strip(), found["dynasty"] or found["after"] or ""
    bare = author == line
    if bare and author.isascii() and not (author.istitle() and " " in author):
        return None
    if (
        bare
        and not author.isascii()
        and (len(letters(author)) > 4 or any(len(after) == len(line) for after, _ in following))
    ):
        return None  # a first line, with no punctuation
    return {"author": author if author.isascii() else "".join(author.split()), "dynasty": dynasty}

"""Texts and word lists from plain lines, where nothing but the layout says what is a title."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from kaopu.apps.recite.grading.characters import HAN, has_han
from kaopu.apps.recite.grading.dictation import LESSON, words_of
from kaopu.apps.recite.library.texts import TONED, Text, curriculum, letters, recognise

PUNCTUATED = re.compile(r"[，。！？；]|[,.!?;:：]$")

_DYNASTY = "先秦|春秋|战国|[东西]?汉|三国|[北]?魏|[东西]?晋|南北朝|[南北]朝|隋|南?唐|五代|[南北]?宋|元|明|清|[近现当]代"
_BYLINE = re.compile(
    r"(?:(?:作者|诗人|author)\s*[:：]\s*|by\s+|[—-]+\s*)?"
    rf"(?:[\[〔【(（]?(?P<dynasty>{_DYNASTY})[代朝]?[\]〕】)）·•.:：\s]+)?"
    rf"(?P<author>(?:[{HAN}《》]\s?){{2,6}}|[A-Z][\w.'’-]*(?:\s[A-Z][\w.'’-]*){{0,3}})"
    rf"\s?(?:[\[〔【(（](?P<after>{_DYNASTY})[代朝]?[\]〕】)）])?",
    re.IGNORECASE,
)
_DECORATION = re.compile(
    r"^#+\s*|^\d{1,3}\s*[.、．)）]\s*|^(?:标题|题目|title)\s*[:：]\s*|\*\*", re.IGNORECASE
)
_PART = re.compile("[一二三四五六七八九十][章则首篇]$|节选")  # of a title, and no author
_COLLECTION = re.compile(r"必背|背诵|篇目|年级|单元|[上下]册|[\d十百]首")
# What a study sheet has below a text. It lasts until the next title.
_COMMENTARY = re.compile(
    r"[#【\[ ]*(?:(?P<meaning>译文|大意|诗意|翻译)|注释|注解|赏析|作者简介|创作背景)"
    r"(?:[】\]][:：]?|[:：]|$) *(?P<rest>.*)"
)
_LIST_TITLE = re.compile(
    rf"#.*|(?:{LESSON})[^、，,:：]{{0,12}}[:：]?"
    r"|[^、，,\s]{0,16}(?:听写|[词字]语?表|[课册级元、](?:词语|生字|单词|成语))[:：]?"
    r"|(?:词语|生字|单词|成语|words?|spelling)[:：]?",
    re.IGNORECASE,
)
_LIST_NAME = re.compile("词语|成语|生字|单词|听写|word|spelling", re.IGNORECASE)
_SENTENCE = re.compile(r"[。！？!?]|[a-z]{5}\.(?:\s|$)")
_PINYIN = rf"[a-zü\s]{{0,6}}[{TONED}][a-zü{TONED}\s]*"
_PINYIN_NOTE = re.compile(rf"(?<=[{HAN}])[(（\[]{_PINYIN}[)）\]]")
_PINYIN_LINE = re.compile(rf"{_PINYIN}(?:[,.!?;，。！？；、][a-zü{TONED}\s]*)*", re.IGNORECASE)


def from_prose(text: str, name: str) -> Iterator[Text]:
    """`name` is the file's, for a word list that has no title."""
    lines = [line.strip() for line in text.splitlines() if not line.startswith("```")]
    return _lists(lines, name) if is_list(lines, name) else _texts(without_pinyin(lines))


def without_pinyin(lines: list[str]) -> list[str]:
    """Pinyin above a line, or in brackets after a character, is not to be recited."""
    if not any(map(has_han, lines)):
        return lines
    return [_PINYIN_NOTE.sub("", line) for line in lines if not _PINYIN_LINE.fullmatch(line[:400])]


def is_list(lines: Sequence[str], name: str) -> bool:
    """Short items and no sentence. Items all of three or four characters may be verse, unless a name says not."""
    headings = [line for line in lines[:200] if _LIST_TITLE.fullmatch(line)]
    sample = "\n".join(line[:400] for line in lines[:200] if line not in headings)
    words = [sample[start:end] for start, end in words_of(sample)]
    sizes = [len(letters(word)) if has_han(word) else 2 * len(word.split()) for word in words]
    if not words or _SENTENCE.search(sample) or recognise(sample) or max(sizes) > 8:
        return False
    with_meanings = has_han(sample) and not any(map(has_han, words))
    if with_meanings or _LIST_NAME.search(" ".join([name, *headings])):
        return True
    # One line of English would be taken apart at its spaces.
    spaced = sample.isascii() and len(sample.strip().splitlines()) == 1 and "," not in sample
    return not spaced and len(words) > 1 and sum(size <= 2 for size in sizes) > len(sizes) / 2


def _lists(lines: list[str], name: str) -> Iterator[Text]:
    title, words = name, list[str]()
    for line in filter(None, lines):
        if not _LIST_TITLE.fullmatch(line) or (words and line.isalpha() and _LIST_NAME.fullmatch(line)):
            words.append(line)
            continue
        if words:
            yield Text("\n".join(words), title, kind="words")
        title, words = line.strip("#:： "), []
    if words:
        yield Text("\n".join(words), title, kind="words")


def _texts(lines: list[str]) -> Iterator[Text]:
    """A title begins each text: a short line with no punctuation, after a blank line or a full stop."""
    filled = [line for line in lines if line]
    after_gaps = [not at or not lines[at - 1] for at, line in enumerate(lines) if line]
    text, body, meaning, notes = Text(""), list[str](), list[str](), list[str]()
    below = body  # where a plain line goes
    for at, (line, after_gap) in enumerate(zip(filled, after_gaps, strict=True)):
        following = filled[at + 1 : at + 3]
        over_a_collection = not body and _COLLECTION.search(text.title)
        may_begin = after_gap or over_a_collection or (body and filled[at - 1][-1] in "。！？")
        if body and (commentary := _COMMENTARY.fullmatch(line)):
            below = meaning if commentary["meaning"] else notes
            below.append(commentary["rest"])
        elif (
            text.title
            and not (body or text.author or over_a_collection)
            and (byline := _byline(line, following))
        ):
            text = replace(text, author=byline[0], dynasty=byline[1])
        elif _is_title(line, following, body, may_begin=bool(may_begin)):
            if body:
                yield replace(text, body="\n".join(body), meaning="".join(meaning))
            text, body, meaning = _headed(line), [], []
            below = body
        else:
            below.append(line)
    if body:
        yield replace(text, body="\n".join(body), meaning="".join(meaning))


def _headed(line: str) -> Text:
    """A title's line may name the author too."""
    plain = _DECORATION.sub("", line)
    title, _, rest = re.sub(r"》(?=.)", "》 ", plain, count=1).replace("\u3000", " ").partition(" ")
    byline = _byline(rest.strip(), []) if rest and not line.isascii() else None
    return Text("", title, *byline) if byline else Text("", plain)


def _is_title(line: str, following: Sequence[str], body: Sequence[str], *, may_begin: bool) -> bool:
    if line.startswith("#") or (re.fullmatch("《[^《》]+》[^，。]{0,12}", line) and following):
        return True
    if not (may_begin and following) or PUNCTUATED.search(line) or len(line) > (60 if line.isascii() else 30):
        return False
    if line.isascii():  # a line of verse may be as bare as a title, but is not in title case
        over_prose = not body and len(line.split()) <= 4 and len(following[0]) > 3 * len(line)
        title_case = all(word[0].isupper() or len(word) < 4 for word in line.split())
        return over_prose or title_case or following[0].lower().startswith("by ")
    if (
        line in _known()[0]
        or _DECORATION.match(line)
        or _headed(line).author
        or _byline(following[0], following[1:])
    ):
        return True
    if body and not all(
        map(PUNCTUATED.search, body[-4:])
    ):  # in bare verse, a gap is likelier to begin a stanza
        return len(following) > 1 and len(line) < len(following[0]) == len(following[1])
    return len(line) != len(following[0]) or any(map(PUNCTUATED.search, following))


def _byline(line: str, following: Sequence[str]) -> tuple[str, str] | None:
    """The author and the dynasty."""
    if len(line) > 60 or _PART.search(line) or not (found := _BYLINE.fullmatch(line)):
        return None
    author, dynasty = found["author"].strip(), found["dynasty"] or found["after"] or ""
    if author.isascii():
        return None if author == line and not (author.istitle() and " " in author) else (author, dynasty)
    like_a_first_line = len(letters(author)) > 4 or any(len(after) == len(line) for after in following[:1])
    if author == line and like_a_first_line and author not in _known()[1]:
        return None
    return "".join(author.split()), dynasty


@cache
def _known() -> tuple[set[str], set[str]]:
    """The curriculum's titles, and its authors."""
    texts = curriculum().values()
    return {text.title for text in texts}, {name for text in texts for name in text.writers}

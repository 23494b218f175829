"""Which text a request means. A phone's dictation chooses among homophones, so long names are compared by sound."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from kaopu.apps.recite.grading.characters import fold, is_han, unit
from kaopu.apps.recite.grading.tokens import tokenize
from kaopu.apps.recite.library.texts import Text, letters

_READ = 500  # characters of a request
_TELLING = 4  # characters from which a title or a line is not part of something else by chance
# What a request may have on either side of a shorter title. 大风歌 does not name 风.
_OPENS = r"(?<![^\Wa-z0-9背诵写习下的首篇问是考我读念诗词把始遍来要想道说讲释译于查换看])"
_CLOSES = r"(?![^\Wa-z0-9的是这那里中第全吧吗呢啊呀好讲写作谁什哪有怎原大内意出其前给背默一下上最朝诗翻解共])"


class _Sounds(dict[int, str]):
    """Each character to the first one seen that sounds the same."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def __missing__(self, code: int) -> str:
        char = chr(code)
        self[code] = self._first.setdefault(unit(char, True).main, char) if is_han(char) else char
        return self[code]


_SOUNDS = _Sounds()


def _sound(text: str) -> str:
    return letters(fold(text)).translate(_SOUNDS)


_sounded = lru_cache(16384)(_sound)


@lru_cache(8192)  # more than a full shelf, which is gone through in order
def _sounded_lines(body: str) -> tuple[str, ...]:
    return tuple(map(_sound, lines_of(body)))


def named_in(request: str, texts: Sequence[Text]) -> list[Text]:
    """The texts that a request means: by their longest title, narrowed by an author or a line that it quotes."""
    request = fold(request[:_READ])
    said = _sounded(request)
    sizes = [_title_in(request, text) for text in texts]
    best = max(sizes, default=0)
    found = [text for text, size in zip(texts, sizes, strict=True) if size == best > 0]
    phrases = {said[at : at + 3] for at in range(len(said) - 2)}
    likely = (text for text in texts if any(map(_sounded(text.body).__contains__, phrases)))
    quoted = [text for text in likely if _quoted_lines(request, text)]
    same = set(quoted)
    both = [text for text in found if text in same]
    if quoted and "《" not in request:
        return both or quoted
    return both or [text for text in found if any(_sounded(name) in said for name in text.writers)] or found


def _title_in(request: str, text: Text) -> int:
    """The length of the longest of its titles that the folded request has, or 0."""

    def has(title: str) -> bool:
        if not (name := letters(fold(title))) or _sounded(title) not in _sounded(request):
            return False
        if not is_han(name):
            return f" {' '.join(tokenize(title).keys)} " in f" {' '.join(tokenize(request).keys)} "
        if len(name) >= _TELLING:
            return True
        beside = re.sub("|".join(map(re.escape, text.writers)) or "$", " ", request)
        places = re.finditer(rf"{_OPENS}(?=(\w{{{len(name)}}}){_CLOSES})", beside)
        return any(one[1] == name or (len(name) > 2 and _sounded(one[1]) == _sounded(name)) for one in places)

    return max((len(letters(title)) for title in (text.title, *text.titles) if has(title)), default=0)


@lru_cache(1024)
def lines_of(body: str) -> list[str]:
    """Each 句, without its punctuation."""
    tokens = tokenize(body)
    return [tokens.text(line) for line in tokens.lines]


def quoted_line(request: str, text: Text, *, last: bool = False) -> int | None:
    """The first or last line of the text that is quoted, if one is long enough to be told from chance."""
    request = fold(request[:_READ])
    said, sounds, found = _sounded(request), _sounded_lines(text.body), _quoted_lines(request, text)
    titles = {_sounded(title) for title in (text.title, *text.titles)}
    found = [at for at in found if sounds[at] not in titles] or found
    return min(found, key=lambda at: said.find(sounds[at]) * (-1 if last else 1), default=None)


def _quoted_lines(request: str, text: Text) -> list[int]:
    """The lines that the folded request has. Short ones count only beside a longer one, or the title."""
    said, sounds = _sounded(request), _sounded_lines(text.body)
    found = [at for at, line in enumerate(sounds) if len(line) >= 3 and line in said]
    told = any(len(sounds[at]) >= _TELLING for at in found) or (found and _title_in(request, text))
    return found if told else []

"""What a speaker adds that is no mistake: fillers, restarts, self-corrections and announcements."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise

from kaopu.apps.recite.grading.align import Gap, placings
from kaopu.apps.recite.grading.characters import Unit, unit, words
from kaopu.apps.recite.grading.tokens import tokenize

_Lexicon = Mapping[str, list[list[str]]]
_TITLE = range(3, 25)  # tokens before an untitled text that are taken for its title
_RETRACTED = 40  # the most tokens that one "不对" takes back
_KNOWN = 0.7  # of an announcement, since a recogniser stumbles on names


def excused(
    gaps: Sequence[Gap], text: Sequence[Unit], said: Sequence[Unit], names: tuple[str, ...], edges: list[int]
) -> tuple[set[int], list[Gap]]:
    """The tokens of the attempt to leave out, and the gaps among them that are restarts. Lines meet at `edges`."""
    dropped: set[int] = set()
    restarts = []
    for at, gap in enumerate(gaps):
        if not gap.said:
            continue
        fewest, restarted = list(gap.said), False
        options = list(placings(gaps, at, text, said))
        leftmost = min(options, key=lambda option: option.said.start)
        for option in dict.fromkeys([gap, leftmost, *options[:8]]):
            rest, again = _unexplained(option, text, said, names, edges)
            if len(rest) < len(fewest):
                fewest, restarted, gap = rest, again, option
            if not fewest:
                break
        dropped |= set(gap.said) - set(fewest)
        restarts += [gap] * restarted
    return dropped, restarts


def _unexplained(
    gap: Gap, text: Sequence[Unit], said: Sequence[Unit], names: tuple[str, ...], edges: list[int]
) -> tuple[list[int], bool]:
    rest, restarted = list(gap.said), False
    if len(rest) > len(gap.text) and (marks := _covered(rest, said, _listed("corrections"))):
        last = max(marks)
        reach = _RETRACTED + gap.text.start  # starting over takes back everything
        rest, restarted = [j for j in rest if j > last or (j < last - reach and j not in marks)], True
    rest = _without(rest, _covered(rest, said, _listed("fillers")))
    opening, closing = gap.text.start == 0, gap.text.stop == len(text)
    if rest and not gap.text and _false_start([said[j] for j in rest], text, gap.text.start):
        return [], True
    if not gap.text and _wrong_turn([said[j] for j in rest], text, gap.text.start, edges):
        return [], True
    if rest and (opening or closing):
        named = _covered(rest, said, _names(names), by_sound=True)
        known = named | _covered(rest, said, _listed("announcements"))
        if not gap.text and len(rest) > 1 and len(known) >= _KNOWN * len(rest):
            return [], restarted
        if not gap.text and opening and not names and len(rest) in _TITLE:
            return [], restarted
        if len(named) > 1:
            rest = _without(rest, known)
    # Said again from a little way back, and then gone wrong.
    for size in range(min(len(rest) - len(gap.text), gap.text.start, _RETRACTED), 1, -1):
        if all(text[gap.text.start - size + n] & said[rest[n]] for n in range(size)):
            return rest[size:], True
    return rest, restarted


def _false_start(extra: list[Unit], text: Sequence[Unit], start: int) -> bool:
    """Whether these are one or more tries, perhaps faulty, at what comes next."""
    from rapidfuzz.distance import LCSseq

    ahead = text[start : start + len(extra) + 2]
    hits = at = 0
    for got in extra:
        if not (at < len(ahead) and ahead[at] & got) and ahead and ahead[0] & got:
            at = 0
        hits += at < len(ahead) and bool(ahead[at] & got)
        at += 1
    if 2 * hits >= len(extra) and ahead[0] & extra[0]:
        return True
    return len(extra) > 2 and LCSseq.similarity(
        [u.main for u in extra], [u.main for u in ahead]
    ) >= 0.6 * len(extra)


def _wrong_turn(extra: list[Unit], text: Sequence[Unit], start: int, edges: list[int]) -> bool:
    """Whether the speaker began another line here, and broke off."""
    return (
        1 < len(extra) < 5
        and start in edges[:-1]
        and any(
            end - at > len(extra) and all(text[at + n] & got for n, got in enumerate(extra))
            for at, end in pairwise(edges)
        )
    )


def _without(tokens: list[int], dropped: set[int]) -> list[int]:
    return [j for j in tokens if j not in dropped]


def _covered(
    tokens: list[int], said: Sequence[Unit], lexicon: _Lexicon, *, by_sound: bool = False
) -> set[int]:
    """The tokens that are part of any phrase."""
    keys = [said[j].main if by_sound else said[j].key for j in tokens]
    return {
        j
        for at, key in enumerate(keys)
        for phrase in lexicon.get(key, ())
        if keys[at : at + len(phrase)] == phrase
        for j in tokens[at : at + len(phrase)]
    }


def _index(phrases: Iterable[list[str]]) -> _Lexicon:
    index = defaultdict(list)
    for phrase in filter(None, phrases):
        index[phrase[0]].append(phrase)
    return dict(index)


@cache
def _listed(name: str) -> _Lexicon:
    return _index(tokenize(phrase).keys for phrase in words()[name])


@lru_cache(256)
def _names(names: tuple[str, ...]) -> _Lexicon:
    """Each two sounds in a row of a title or an author, so that one misheard character spoils little."""
    sounds = ([unit(key, True).main for key in tokenize(name).keys] for name in names)
    return _index(name[at : at + 2] for name in sounds for at in range(max(1, len(name) - 1)))

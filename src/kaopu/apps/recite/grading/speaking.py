"""What a child adds that is no mistake: fillers, restarts, self-corrections, and the title and author."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise

from kaopu.apps.recite.grading.align import Gap, placings
from kaopu.apps.recite.grading.characters import Unit, unit, words
from kaopu.apps.recite.grading.tokens import Tokens, tokenize

_Lexicon = Mapping[str, list[list[str]]]
_TITLE = range(3, 25)  # tokens before an untitled text that are taken for its title
_RETRACTED = 40  # the most tokens that one "不对" takes back
_HEADING = 12  # tokens that are compared to see where a written text begins
_OPENING = 3  # tokens that show a speaker to be back at the beginning
_ALIKE = 0.6  # of two tries at the same words
_NEARBY = 30  # lines
_KNOWN = 0.7  # of an announcement, since a recogniser stumbles on names


def heading(text: Tokens, said: Tokens, names: tuple[str, ...]) -> int:
    """How many tokens of a written attempt are its title, dynasty and author, spelt right, above the text."""
    if not names or said.keys[:_HEADING] == text.keys[:_HEADING]:
        return 0
    unused = [tokenize(name).keys for name in (*names, *words()["bylines"])]
    at, ends = 0, []
    while found := max(
        (name for name in unused if said.keys[at : at + len(name)] == name), key=len, default=None
    ):
        unused.remove(found)
        ends.append(at := at + len(found))
    # 江南 is a title, and begins its own first line too.
    return max([0, *ends], key=lambda end: (_agreeing(said.keys[end : end + _HEADING], text.keys), end))


def _agreeing(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(a == b for a, b in zip(one, other, strict=False))


def last_take(text: Sequence[Unit], said: Sequence[Unit]) -> int:
    """Where the speaker last said that they would start again, and did. Only what follows is graded."""
    everything, opening = list(range(len(said))), text[:_OPENING]
    marks = _covered(everything, said, _listed("fresh_starts"))
    for end in sorted((j + 1 for j in marks if j + 1 not in marks), reverse=True):
        if len(said) - end >= len(text) / 2 and all(a & b for a, b in zip(opening, said[end:], strict=False)):
            own = _covered(list(range(len(text))), text, _listed("fresh_starts"))
            return 0 if own else end
    return 0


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
        floor = gaps[at - 1].text.stop if at else 0
        retakes = (_retaken(option, text, said, floor, edges) for option in options[:8])
        if fewest and (earlier := next(filter(None, retakes), None)):
            dropped |= set(earlier)
            restarted = True
        else:
            dropped |= set(gap.said) - set(fewest)
        restarts += [gap] * restarted
    return dropped, restarts


def _retaken(gap: Gap, text: Sequence[Unit], said: Sequence[Unit], floor: int, edges: list[int]) -> list[int]:
    """If the line just said rightly was said again with a slip, the first try: the last one counts."""
    at = bisect_left(edges, gap.text.start)
    if gap.text or not 0 < at < len(edges) or edges[at] != gap.text.start or edges[at - 1] < floor:
        return []
    line = text[edges[at - 1] : edges[at]]
    between, again = gap.said[: -len(line)], gap.said[-len(line) :]
    asides = (_covered(list(between), said, _listed(name)) for name in ("fillers", "corrections"))
    alike = sum(bool(wanted & said[j]) for wanted, j in zip(line, again, strict=False))
    if len(again) == len(line) > alike >= _ALIKE * len(line) and set(between) == set.union(*asides):
        return list(range(gap.said.start - len(line), again.start))
    return []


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
    ) >= _ALIKE * len(extra)


def _wrong_turn(extra: list[Unit], text: Sequence[Unit], start: int, edges: list[int]) -> bool:
    """Whether the speaker began a line nearby, or said a later one too soon, and then came back."""
    here = bisect_left(edges, start)
    if len(extra) < 2 or start not in edges[here : min(here + 1, len(edges) - 1)]:
        return False
    return any(
        end - at >= len(extra) + (at < start) and all(text[at + n] & got for n, got in enumerate(extra))
        for at, end in pairwise(edges[max(0, here - _NEARBY) : here + _NEARBY])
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

"""Which token of an attempt stands for which of the text.

Phrases that occur once on each side anchor the alignment, and only the short stretches between anchors are
solved exactly. So the time grows with the length, and not with its square.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from kaopu.apps.recite.grading.characters import Unit

# A new error costs a little less than a token. Then, of two equally good alignments, the one with fewer
# errors wins, but a right token between two wrong ones is never given up.
_EDIT, _OPEN = 10, 9
_SMALL, _AFFORDABLE = 120, 2500  # cells solved exactly: at once, and when anchors have been tried

Pairs = list[tuple[int, int]]


class Gap(NamedTuple):
    """Tokens of the text and of the attempt between two matches. One side may be empty."""

    text: range
    said: range


def align(text: Sequence[Unit], said: Sequence[Unit]) -> list[Gap]:
    """What is left over, in order, when as much as can be has been matched."""
    pairs: Pairs = []
    windows = [(0, len(text), 0, len(said), 0)]
    while windows:
        i, end_i, j, end_j, level = windows.pop()
        while i < end_i and j < end_j and not text[i].isdisjoint(said[j]):
            pairs.append((i, j))
            i, j = i + 1, j + 1
        while i < end_i and j < end_j and not text[end_i - 1].isdisjoint(said[end_j - 1]):
            end_i, end_j = end_i - 1, end_j - 1
            pairs.append((end_i, end_j))
        if not (cells := (end_i - i) * (end_j - j)):
            continue
        left, right = text[i:end_i], said[j:end_j]
        if cells <= (_AFFORDABLE if level else _SMALL) or min(len(left), len(right)) < 4:
            pairs += [(i + a, j + b) for a, b in _solve(left, right)]
        elif level < len(_ANCHORS):
            found = _ANCHORS[level]([u.main for u in left], [u.main for u in right])
            anchors = [(i + a, j + b) for a, b in found]
            pairs += anchors
            for a, b in [*anchors, (end_i, end_j)]:
                if a > i and b > j:
                    windows.append((i, a, j, b, level + 1))
                i, j = a + 1, b + 1
    gaps, i, j = [], 0, 0
    for a, b in [*sorted(pairs), (len(text), len(said))]:
        if a > i or b > j:
            gaps.append(Gap(range(i, a), range(j, b)))
        i, j = a + 1, b + 1
    return gaps


def placings(gaps: Sequence[Gap], at: int, text: Sequence[Unit], said: Sequence[Unit]) -> Iterator[Gap]:
    """The gap, and each other place where it could equally be because the tokens around it repeat."""
    gap = gaps[at]
    yield gap
    if gap.text and gap.said:
        return
    floor = gaps[at - 1].text.stop if at else 0
    ceiling = gaps[at + 1].text.start if at + 1 < len(gaps) else len(text)
    for step, room in ((-1, gap.text.start - floor), (1, ceiling - gap.text.stop)):
        a, b = gap
        for _ in range(room):
            i, j = (a.stop - 1, b.stop - 1) if step < 0 else (a.start, b.start)
            if text[i].isdisjoint(said[j]):
                break
            a, b = range(a.start + step, a.stop + step), range(b.start + step, b.stop + step)
            yield Gap(a, b)


def settle(
    gaps: list[Gap], text: Sequence[Unit], said: Sequence[Unit], choose: Callable[[list[Gap]], Gap]
) -> list[Gap]:
    """Each gap where it joins another of its kind, or else in the place that `choose` picks."""
    gaps, at = list(gaps), 0
    while at < len(gaps):
        options = list(placings(gaps, at, text, said))
        for other in (at - 1, at + 1):
            if 0 <= other < len(gaps) and (joined := _joined(options, gaps[other])):
                at = min(at, other)
                gaps[at : at + 2] = [joined]
                break
        else:
            gaps[at] = choose(options) if options[1:] else options[0]
            at += 1
    return gaps


def _joined(options: list[Gap], other: Gap) -> Gap | None:
    for gap in options:
        first, last = (
            (gap, other)
            if gap.said.stop <= other.said.start and gap.text.stop <= other.text.start
            else (other, gap)
        )
        if (first.text.stop, first.said.stop) == (last.text.start, last.said.start):
            return Gap(range(first.text.start, last.text.stop), range(first.said.start, last.said.stop))
    return None


def _unique(size: int) -> Callable[[list[str], list[str]], Pairs]:
    def once(keys: list[str]) -> dict[tuple[str, ...], int]:
        places: dict[tuple[str, ...], int] = {}
        for at, phrase in enumerate(zip(*(keys[n:] for n in range(size)), strict=False)):
            places[phrase] = -1 if phrase in places else at + size // 2
        return places

    def anchors(text: list[str], said: list[str]) -> Pairs:
        there = once(said)
        return _rising([(i, j) for p, i in once(text).items() if i >= 0 and (j := there.get(p, -1)) >= 0])

    return anchors


def _rising(pairs: Pairs) -> Pairs:
    """The most pairs that are in order on both sides."""
    tails: list[int] = []
    depths = []
    for _, j in pairs:
        depths.append(depth := bisect_left(tails, j))
        tails[depth : depth + 1] = [j]
    chain, wanted = [], len(tails) - 1
    for pair, depth in zip(reversed(pairs), reversed(depths), strict=True):
        if depth == wanted:
            chain.append(pair)
            wanted -= 1
    return chain[::-1]


def _edited(text: list[str], said: list[str]) -> Pairs:
    """For a stretch that is all refrain, or very noisy."""
    from rapidfuzz.distance import Levenshtein

    blocks = Levenshtein.editops(text, said).as_matching_blocks()
    return [(block.a + block.size // 2, block.b + block.size // 2) for block in blocks if block.size]


_ANCHORS = (_unique(4), _unique(3), _edited)


def _solve(text: Sequence[Unit], said: Sequence[Unit]) -> Pairs:
    """The cheapest alignment. `hit` and `miss` are the costs of ending on a match, and inside an error."""
    never = _EDIT * (len(text) + len(said) + 9) * 2
    hit = [[0] + [never] * len(said)]
    miss = [[_OPEN + _EDIT * j for j in range(len(said) + 1)]]  # counts an error as opened after any match
    for i, wanted in enumerate(text, 1):
        above, hits, cost = miss[-1], [never], _OPEN + _EDIT * i
        misses = [cost]
        for got, hit_corner, corner, top in zip(said, hit[-1], above, above[1:], strict=False):
            cost = (cost if cost < top else top) if corner > cost or corner > top else corner
            cost += _EDIT
            if wanted.isdisjoint(got):
                hits.append(never)
            else:
                hits.append(matched := min(hit_corner, corner))
                cost = min(cost, matched + _OPEN)
            misses.append(cost)
        hit.append(hits)
        miss.append(misses)
    pairs, i, j, in_error = [], len(text), len(said), False
    while i and j:
        if hit[i][j] + _OPEN * in_error <= miss[i][j]:
            i, j, in_error = i - 1, j - 1, False
            pairs.append((i, j))
        else:
            steps = ((i - 1, j - 1), (i - 1, j), (i, j - 1))
            (i, j), in_error = min(steps, key=lambda step: miss[step[0]][step[1]]), True
    return pairs

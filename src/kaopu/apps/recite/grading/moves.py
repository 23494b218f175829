"""Lines that were said, but in another place."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence

from kaopu.apps.recite.grading.align import Gap
from kaopu.apps.recite.grading.characters import Unit

_ENOUGH = 0.6  # of a line, to know it in another place
_PLACES = 40  # of one token that are looked at. A commoner one says nothing about where a line went.


def partners(gaps: Sequence[Gap], size: int) -> dict[int, int]:
    """For each matched token of the text, its place in the attempt."""
    matched: dict[int, int] = {}
    i = j = 0
    for gap in [*gaps, Gap(range(size, size), range(0))]:
        matched.update(zip(range(i, gap.text.start), range(j, j + size), strict=False))
        i, j = gap.text.stop, gap.said.stop
    return matched


def find_moves(
    gaps: Sequence[Gap], text: Sequence[Unit], said: Sequence[Unit], lines: list[range]
) -> list[Gap]:
    """The fewest lines that explain the order, each with the equally long stretch that stands for it."""
    if not any(gap.said for gap in gaps):
        return []
    matched = partners(gaps, len(text))
    counts = ((line, sum(i in matched for i in line)) for line in lines if len(line) > 1)
    weak = {line: count for line, count in counts if count <= _ENOUGH * len(line)}
    if not weak:
        return []
    kept = [(i, matched[i]) for line in lines if line not in weak for i in line if i in matched]
    free = set(range(len(said))) - {j for _, j in kept}
    places = defaultdict(list)
    for j in sorted(free):
        for form in said[j]:
            places[form].append(j)

    found = []
    for line, already in weak.items():
        shifts = Counter(
            j - i for i in line for j in {j for f in text[i] if len(places[f]) <= _PLACES for j in places[f]}
        )
        for shift, votes in shifts.most_common(3):
            if votes >= max(2, _ENOUGH * len(line), already + 1):
                found.append((-votes / len(line), -votes, abs(shift), shift, line.start, line))

    moves, placed = [], set()
    for *_, shift, _, line in sorted(found):
        fitting = [i for i in line if i + shift in free]
        if line in placed or len(fitting) < _ENOUGH * len(line) or fitting[-1] - fitting[0] >= len(fitting):
            continue
        move = Gap(range(fitting[0], fitting[-1] + 1), range(fitting[0] + shift, fitting[-1] + shift + 1))
        placed.add(line)
        free -= set(move.said)
        at = bisect_left(kept, start := (move.text.start, move.said.start))
        if (at and kept[at - 1][1] > start[1]) or (at < len(kept) and kept[at][1] < start[1]):
            moves.append(move)
        else:
            kept.insert(at, start)
    return sorted(moves, key=lambda move: move.text.start)

"""From an alignment to mistakes, each counted once."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from kaopu.apps.recite.grading.align import Gap, align, settle
from kaopu.apps.recite.grading.characters import Unit, heard, simplified, unit
from kaopu.apps.recite.grading.english import same_words
from kaopu.apps.recite.grading.moves import find_moves, partners
from kaopu.apps.recite.grading.results import Grade, Line, Mistake, Status
from kaopu.apps.recite.grading.slips import Slip, described, separated
from kaopu.apps.recite.grading.speaking import excused, heading, last_take
from kaopu.apps.recite.grading.tokens import Tokens
from kaopu.core.phrases import Language

_RELATED = 0.3  # of the attempt or of the text, matched in runs: less is chance
_RELATED_LINES = 0.2  # or this much of the text, in whole lines
_SHUFFLE = 6  # gaps that are tried together as one change of order


class Comparison:
    """One attempt beside one text. `matched` maps each correct token of the text to the attempt's."""

    def __init__(
        self, text: Tokens, said: Tokens, *, spoken: bool, names: tuple[str, ...], language: Language
    ) -> None:
        self.text, self.said, self._spoken, self._language = text, said, spoken, language
        by_sound = spoken and text.keys != said.keys
        self._wanted = [unit(key, by_sound) for key in text.keys]
        self._got = [heard(key) if by_sound else unit(key, False) for key in said.keys]
        # The tokens still in play. Moved lines and excused words leave, and the rest is aligned again.
        self._left, self._right = list(range(len(text))), list(range(len(said)))
        self._restarts: list[Slip] = []
        if not spoken:
            self._drop(range(heading(text, said, names)))
        elif by_sound and (abandoned := range(last_take(self._wanted, self._got))):
            self._restarts.append(Slip("restart", (), abandoned, (), 0))
            self._drop(abandoned)

        gaps = self._align()
        if moves := find_moves(gaps, *self._units(), text.lines):
            moves = [
                Gap(move.text, range(self._right[move.said[0]], self._right[move.said[-1]] + 1))
                for move in moves
            ]
            self._left = _less(self._left, (i for move in moves for i in move.text))
            self._right = _less(self._right, (j for move in moves for j in move.said))
            gaps = self._align()
        if spoken and gaps:
            edges = [at for at, i in enumerate([*self._left, len(text)]) if i in text.edges]
            dropped, restarts = excused(gaps, *self._units(), names, edges)
            self._restarts += [replace(self._slip(gap), kind="restart", text=()) for gap in restarts]
            if dropped:
                self._drop(dropped)
                gaps = self._align()

        matched = {self._left[i]: self._right[j] for i, j in partners(gaps, len(self._left)).items()}
        slips: list[Slip] = []
        for slip in map(self._slip, gaps):
            if same_words([text.keys[i] for i in slip.text], [said.keys[j] for j in slip.said], spoken):
                matched |= {i: slip.said[min(n, len(slip.said) - 1)] for n, i in enumerate(slip.text)}
            else:
                slips.append(slip)
        self.matched = dict(sorted(matched.items()))
        slips = [part for slip in self._shuffles(slips) for part in separated(slip, text, said)]
        slips += [*self._moved(moves), *self._misspelt()]
        self._slips = sorted(slips, key=lambda slip: slip.text[0] if slip.text else slip.before - 0.5)

    def grade(self, pass_mark: float) -> Grade:
        text, slips = self.text, self._slips
        lost = {i for slip in slips for i in slip.lost}
        extra = sum(max(0, len(slip.said) - len(slip.text)) for slip in slips if slip.kind != "order")
        correct = len(text) - len(lost)
        accuracy = correct / (len(text) + extra)
        errors = [self._mistake(slip) for slip in slips]
        touched = {text.line_of[i] for i in lost} | {e.lines[0] - 1 for e in errors if e.kind == "extra"}
        lines = [
            Line(text.text(line), len(line) - len(lost.intersection(line)), len(line), number not in touched)
            for number, line in enumerate(text.lines)
        ]
        status = self._status()
        passed = status == "graded" and accuracy >= pass_mark
        restarts = tuple(map(self._mistake, self._restarts))
        return Grade(accuracy, passed, errors, lines, correct, len(text), extra, pass_mark, status, restarts)

    def note(self, kind: str, before: int, actual: str) -> Mistake:
        """A remark on the place just before a token of the text."""
        return replace(self._mistake(Slip(kind, (), (), (), before)), actual=actual)

    def _units(self) -> tuple[list[Unit], list[Unit]]:
        return [self._wanted[i] for i in self._left], [self._got[j] for j in self._right]

    def _align(self) -> list[Gap]:
        (wanted, got), line_of = self._units(), self.text.line_of
        left, right = [*self._left, len(self.text)], [*self._right, len(self.said)]

        def choose(options: list[Gap]) -> Gap:
            """A token is likelier than its homophone, and whole lines than halves of two."""
            fits: dict[Gap, tuple[int, ...]] = {}
            inexact = 0
            for gap in sorted(options, key=lambda gap: gap.text.start):
                (i, end_i), (j, end_j) = ((side.start, side.stop) for side in gap)
                if fits:  # one step on, one pair of tokens has been exchanged for another
                    inexact += wanted[i - 1].key != got[j - 1].key
                    inexact -= wanted[end_i - 1].key != got[end_j - 1].key
                whole = left[i] in self.text.edges and left[end_i] in self.text.edges
                pauses = whole * ((right[j] in self.said.edges) + (right[end_j] in self.said.edges))
                fits[gap] = (
                    -inexact,
                    whole,
                    pauses,
                    i == end_i or line_of[left[i]] == line_of[left[end_i - 1]],
                )
            return max(options, key=fits.__getitem__)

        return settle(align(wanted, got), wanted, got, choose)

    def _drop(self, tokens: Iterable[int]) -> None:
        """Take tokens out of the attempt, by their places among those still in play."""
        self._right = _less(self._right, [self._right[j] for j in tokens])

    def _slip(self, gap: Gap) -> Slip:
        before = self._left[gap.text.stop] if gap.text.stop < len(self._left) else len(self.text)
        return Slip.of([self._left[i] for i in gap.text], [self._right[j] for j in gap.said], before)

    def _shuffles(self, slips: list[Slip]) -> Iterable[Slip]:
        """Slips that together have the right tokens are one mistake of order, if near or a plain exchange."""
        at, line_of = 0, [*self.text.line_of, len(self.text.lines) - 1]
        while at < len(slips):
            first = slips[at]
            start = first.text[0] if first.text else first.before
            owed: Counter[str] = Counter()
            for last, slip in enumerate(slips[at : at + _SHUFFLE], at):
                owed.update(self._wanted[i].main for i in slip.text)
                owed.subtract(self._got[j].main for j in slip.said)
                end = slip.text[-1] + 1 if slip.text else slip.before
                group = slips[at : last + 1]
                exchanged = all(one.kind == "wrong" for one in group)
                if not any(owed.values()) and (exchanged or line_of[end - 1] - line_of[start] <= 1):
                    between = [self.matched[i] for i in range(start, end) if i in self.matched]
                    said = sorted([*between, *(j for one in group for j in one.said)])
                    first, at = (
                        Slip("order", range(start, end), said, [i for s in group for i in s.text], end),
                        last,
                    )
                    break
            yield first
            at += 1

    def _moved(self, moves: list[Gap]) -> Iterable[Slip]:
        """A move reaches from where a line belongs to where it was said. Moves that overlap are one."""
        homes, places = list(self.matched), list(self.matched.values())
        reaches = []
        for move in moves:
            at = bisect_left(places, move.said.start)
            first, last = move.text.start, move.text[-1]
            if at < len(homes) and homes[at] < first:
                first = self.text.lines[self.text.line_of[homes[at]]].start
            elif at and homes[at - 1] > last:
                last = self.text.lines[self.text.line_of[homes[at - 1]]][-1]
            reaches.append((first, last + 1, move))
            pairs = zip(*move, strict=True)
            for same, run in groupby(pairs, lambda pair: bool(self._wanted[pair[0]] & self._got[pair[1]])):
                if not same:
                    text, said = zip(*run, strict=True)
                    yield Slip("wrong", text, said, text, text[-1] + 1)
        groups: list[tuple[int, int, list[Gap]]] = []
        for start, end, move in sorted(reaches, key=lambda reach: reach[:2]):
            if groups and start < groups[-1][1]:
                groups[-1][2].append(move)
                groups[-1] = (groups[-1][0], max(end, groups[-1][1]), groups[-1][2])
            else:
                groups.append((start, end, [move]))
        for start, end, group in groups:
            stayed = [self.matched[i] for i in range(start, end) if i in self.matched]
            heard = sorted([*stayed, *(j for move in group for j in move.said)])
            yield Slip("order", range(start, end), heard, sorted(i for m in group for i in m.text), end)

    def _misspelt(self) -> Iterable[Slip]:
        """干 for the 乾 of 乾坤: folding makes them equal, but here the text's form is the simplified one too."""
        source = self.text.source
        for i, j in () if self._spoken else self.matched.items():
            at, key = self.text.spans[i][0], self.text.keys[i]
            if key != source[at] and "\u4e00" <= source[at] <= "\u9fff":
                around = source[max(0, at - 1) : at + 2]
                if (
                    self.said.source[self.said.spans[j][0]] == key
                    and simplified(around) == around
                    and source[at] != "著"
                ):
                    yield Slip("wrong", [i], [j], [i], i + 1)

    def _status(self) -> Status:
        if not self._right and not any(slip.said for slip in self._slips):
            return "empty"
        matched = self.matched
        in_runs = sum(matched.get(i - 1) == j - 1 or matched.get(i + 1) == j + 1 for i, j in matched.items())
        in_runs += sum(len(slip.lost) for slip in self._slips if slip.kind == "order")
        shorter = min(len(self.text), len(self._right))
        in_lines = sum(
            len(line) for line in self.text.lines if len(line) > 3 and all(i in matched for i in line)
        )
        related = (
            len(self.text) <= 4
            or in_runs >= _RELATED * shorter
            or in_lines >= _RELATED_LINES * len(self.text)
            or 2 * len(matched) >= len(self.text)
        )
        return "graded" if related else "unrelated"

    def _mistake(self, slip: Slip) -> Mistake:
        return described(slip, self.text, self.said, self._language, spoken=self._spoken)


def _less(tokens: list[int], gone: Iterable[int]) -> list[int]:
    dropped = set(gone)
    return [token for token in tokens if token not in dropped]

"""From an alignment to mistakes, each counted once."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from kaopu.apps.recite.grading.align import Gap, align, settle
from kaopu.apps.recite.grading.characters import Unit, looks_alike, simplified, sounds_alike, unit
from kaopu.apps.recite.grading.moves import find_moves, partners
from kaopu.apps.recite.grading.results import Grade, Line, Mistake, Span, Status
from kaopu.apps.recite.grading.speaking import excused
from kaopu.apps.recite.grading.tokens import Tokens
from kaopu.apps.recite.wording import phrase
from kaopu.core.phrases import Language

_RELATED = 0.3  # of the attempt or of the text, matched in runs: less is chance
_SHUFFLE = 6  # gaps that are tried together as one change of order


@dataclass
class _Slip:
    """A mistake in tokens. `lost` are those of `text` that are not correct, and `before` is the next token."""

    kind: str
    text: Sequence[int]
    said: Sequence[int]
    lost: Sequence[int]
    before: int


class Comparison:
    """One attempt beside one text. `matched` maps each correct token of the text to the attempt's."""

    def __init__(
        self, text: Tokens, said: Tokens, *, spoken: bool, names: tuple[str, ...], language: Language
    ) -> None:
        self.text, self.said, self._spoken, self._language = text, said, spoken, language
        by_sound = spoken and text.keys != said.keys
        self._wanted = [unit(key, by_sound) for key in text.keys]
        self._got = [unit(key, by_sound) for key in said.keys]
        # The tokens still in play. Moved lines and excused words leave, and the rest is aligned again.
        self._left, self._right = list(range(len(text))), list(range(len(said)))
        self._restarts: list[_Slip] = []

        gaps = self._align()
        if moves := find_moves(gaps, self._wanted, self._got, text.lines):
            self._left = _less(self._left, (i for move in moves for i in move.text))
            self._right = _less(self._right, (j for move in moves for j in move.said))
            gaps = self._align()
        if spoken and gaps:
            edges = [at for at, i in enumerate([*self._left, len(text)]) if i in text.edges]
            dropped, restarts = excused(gaps, *self._units(), names, edges)
            self._restarts = [replace(self._slip(gap), kind="restart", text=()) for gap in restarts]
            if dropped:
                self._right = _less(self._right, (self._right[j] for j in dropped))
                gaps = self._align()
        self.matched = {self._left[i]: self._right[j] for i, j in partners(gaps, len(self._left)).items()}
        slips = [*self._shuffles([self._slip(gap) for gap in gaps]), *self._moved(moves), *self._misspelt()]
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
        return replace(self._mistake(_Slip(kind, (), (), (), before)), actual=actual)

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

    def _slip(self, gap: Gap) -> _Slip:
        text, said = [self._left[i] for i in gap.text], [self._right[j] for j in gap.said]
        kind = "missing" if not said else "extra" if not text else "wrong"
        before = self._left[gap.text.stop] if gap.text.stop < len(self._left) else len(self.text)
        return _Slip(
            "other" if kind == "wrong" and abs(len(text) - len(said)) > 1 else kind, text, said, text, before
        )

    def _shuffles(self, slips: list[_Slip]) -> Iterable[_Slip]:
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
                        _Slip("order", range(start, end), said, [i for s in group for i in s.text], end),
                        last,
                    )
                    break
            yield first
            at += 1

    def _moved(self, moves: list[Gap]) -> Iterable[_Slip]:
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
                    yield _Slip("wrong", text, said, text, text[-1] + 1)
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
            yield _Slip("order", range(start, end), heard, sorted(i for m in group for i in m.text), end)

    def _misspelt(self) -> Iterable[_Slip]:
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
                    yield _Slip("wrong", [i], [j], [i], i + 1)

    def _status(self) -> Status:
        if not self._right and not any(slip.said for slip in self._slips):
            return "empty"
        matched = self.matched
        in_runs = sum(matched.get(i - 1) == j - 1 or matched.get(i + 1) == j + 1 for i, j in matched.items())
        in_runs += sum(len(slip.lost) for slip in self._slips if slip.kind == "order")
        shorter = min(len(self.text), len(self._right))
        related = len(self.text) <= 4 or in_runs >= _RELATED * shorter or 2 * len(matched) >= len(self.text)
        return "graded" if related else "unrelated"

    def _mistake(self, slip: _Slip) -> Mistake:
        text, side = self.text, ""
        if slip.text:
            first, last = slip.text[0], slip.text[-1]
            runs = (list(run) for _, run in groupby(enumerate(slip.lost), lambda pair: pair[1] - pair[0]))
            spans = tuple((text.spans[run[0][1]][0], text.spans[run[-1][1]][1]) for run in runs)
        else:
            opens = slip.before == 0 or (slip.before < len(text) and self._opens_a_line(slip))
            first = last = slip.before if opens else slip.before - 1
            side, point = ("_before", text.spans[first][0]) if opens else ("_after", text.spans[first][1])
            spans = ((point, point),)
        lines = text.line_of[first] + 1, text.line_of[last] + 1
        places = first - text.lines[lines[0] - 1].start + 1, last - text.lines[lines[1] - 1].start + 1
        position = phrase(
            f"{'at_character' if text.chinese else 'at_word'}{side}",
            self._language,
            lines=_numbers(lines, lines[0] == lines[1]),
            places=_numbers(places, first == last),
        )
        labels = (self._alike(slip, test) for test in (sounds_alike, looks_alike))
        sound, shape = labels if slip.kind == "wrong" and not self._spoken else (False, False)
        return Mistake(
            slip.kind,
            text.text(list(slip.text)),
            self.said.text(list(slip.said)),
            position,
            sound,
            shape,
            lines,
            places,
            spans,
        )

    def _opens_a_line(self, slip: _Slip) -> bool:
        """Between two lines, an extra belongs to the first unless the attempt's punctuation says otherwise."""
        if slip.before not in self.text.edges or slip.kind != "extra":
            return slip.kind != "extra"
        return slip.said[0] in self.said.edges and slip.said[-1] + 1 not in self.said.edges

    def _alike(self, slip: _Slip, test: Callable[[str, str], bool]) -> bool:
        pairs = zip(slip.text, slip.said, strict=False)
        alike = sum(test(self.text.keys[i], self.said.keys[j]) for i, j in pairs)
        return len(slip.text) == len(slip.said) and 2 * alike >= len(slip.text)


def _less(tokens: list[int], gone: Iterable[int]) -> list[int]:
    dropped = set(gone)
    return [token for token in tokens if token not in dropped]


def _numbers(pair: Span, single: bool) -> str:
    return str(pair[0]) if single else f"{pair[0]}–{pair[1]}"

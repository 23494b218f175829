"""A mistake in tokens, and how it is put to a reader."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from kaopu.apps.recite.grading.characters import looks_alike, sounds_alike
from kaopu.apps.recite.grading.results import Mistake, Span
from kaopu.apps.recite.grading.tokens import Tokens
from kaopu.apps.recite.wording import phrase
from kaopu.core.phrases import Language


@dataclass(frozen=True)
class Slip:
    """`lost` are the tokens of `text` that are not correct, and `before` is the text's next token."""

    kind: str
    text: Sequence[int]
    said: Sequence[int]
    lost: Sequence[int]
    before: int

    @classmethod
    def of(cls, text: Sequence[int], said: Sequence[int], before: int) -> Slip:
        """`said` in place of `text`."""
        replaced = "wrong" if abs(len(text) - len(said)) <= 1 else "other"
        return cls("missing" if not said else "extra" if not text else replaced, text, said, text, before)


def separated(slip: Slip, text: Tokens, said: Tokens) -> Iterator[Slip]:
    """Skipped lines, and wrong words on either side of them, are mistakes of their own."""
    if slip.kind != "other" or not (skipped := _skipped(slip, text)):
        yield slip
        return
    head, tail = slip.text[: skipped.start], slip.text[skipped.stop :]
    cuts = range(len(slip.said) + 1) if head and tail else [len(slip.said) if head else 0]
    cut = min(cuts, key=lambda n: (slip.said[0] + n not in said.edges, abs(n - len(head)), n == 0))
    # A side that nothing was said for is part of the gap.
    start, stop = skipped.start if cut else 0, skipped.stop if slip.said[cut:] else len(slip.text)
    nexts = [*slip.text, slip.before]
    for first, end, words in (
        (0, start, slip.said[:cut]),
        (start, stop, ()),
        (stop, len(slip.text), slip.said[cut:]),
    ):
        if first < end:
            yield Slip.of(slip.text[first:end], words, nexts[end])


def _skipped(slip: Slip, text: Tokens) -> range | None:
    """The whole lines, as places in `slip.text`, without which it is nearest to the length of what was said."""
    surplus = len(slip.text) - len(slip.said)
    starts = [at for at, i in enumerate(slip.text) if i in text.edges]
    stops = [at for at, i in enumerate(slip.text, 1) if i + 1 in text.edges]
    if not (starts and stops):
        return None
    runs = [*(range(start, stops[-1]) for start in starts[::-1]), *(range(starts[0], stop) for stop in stops)]
    fitting = (run for run in runs if 0 < len(run) < min(len(slip.text), surplus + 2))
    return min(fitting, key=lambda run: abs(len(run) - surplus), default=None)


def described(slip: Slip, text: Tokens, said: Tokens, language: Language, *, spoken: bool) -> Mistake:
    side = ""
    if slip.text:
        first, last = slip.text[0], slip.text[-1]
        runs = (list(run) for _, run in groupby(enumerate(slip.lost), lambda pair: pair[1] - pair[0]))
        spans = tuple((text.spans[run[0][1]][0], text.spans[run[-1][1]][1]) for run in runs)
    else:
        opens = slip.before == 0 or (slip.before < len(text) and _opens_a_line(slip, text, said))
        first = last = slip.before if opens else slip.before - 1
        side, point = ("_before", text.spans[first][0]) if opens else ("_after", text.spans[first][1])
        spans = ((point, point),)
    lines = text.line_of[first] + 1, text.line_of[last] + 1
    places = first - text.lines[lines[0] - 1].start + 1, last - text.lines[lines[1] - 1].start + 1
    position = phrase(
        f"{'at_character' if text.chinese else 'at_word'}{side}",
        language,
        lines=_numbers(lines, lines[0] == lines[1]),
        places=_numbers(places, first == last),
    )

    def alike(test: Callable[[str, str], bool]) -> bool:
        if spoken or slip.kind != "wrong" or len(slip.text) != len(slip.said):
            return False
        pairs = zip(slip.text, slip.said, strict=True)
        return 2 * sum(test(text.keys[i], said.keys[j]) for i, j in pairs) >= len(slip.text)

    expected, actual = text.text(slip.text), said.text(slip.said)
    return Mistake(
        slip.kind, expected, actual, position, alike(sounds_alike), alike(looks_alike), lines, places, spans
    )


def _opens_a_line(slip: Slip, text: Tokens, said: Tokens) -> bool:
    """Between two lines, an extra belongs to the first unless the attempt's punctuation says otherwise."""
    if slip.kind != "extra":
        return True
    return slip.before in text.edges and slip.said[0] in said.edges and slip.said[-1] + 1 not in said.edges


def _numbers(pair: Span, single: bool) -> str:
    return str(pair[0]) if single else f"{pair[0]}–{pair[1]}"

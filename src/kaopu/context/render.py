"""Pins and summaries as prompt text, within a budget.

Each entry is one line that starts with its turn, and words that are not the user's are quoted and attributed.
So nothing a tool or the assistant wrote can pass for a heading or a constraint.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple, TypeVar, get_args

from kaopu.context.clauses import join
from kaopu.context.stale import current
from kaopu.context.tokens import Count, count_tokens
from kaopu.core.summary import SECTIONS, Item as Item, Pin as Pin, PinKind, Summary as Summary

HEADINGS = {
    "constraints": "Constraints:",
    "remarks": "User also said:",
    "inferred": "More constraints:",
    "goal": "Goal:",
    "facts": "Facts:",
    "rejected": "Rejected:",
    "conclusions": "Tool results:",
    "open": "Open:",
    "risks": "Risks:",
}
# After how many turns, past the first few, an item's weight is down to half.
_HALF_LIFE = {"goal": 20, "facts": 20, "rejected": 100, "conclusions": 60, "open": 60, "risks": 60}
_ASKED = 2
_FRESH = 10
# In a shorter chat than this, nothing is old enough for its lasting worth to count in full.
_LONG_CHAT = 40
_ORDER = get_args(PinKind)
T = TypeVar("T")


class RenderedPins(NamedTuple):
    """`dropped` holds the pins that did not fit. The user should be told of any that is `firm`."""

    text: str
    dropped: tuple[Pin, ...]


def _line(text: str) -> str:
    return " ".join(text.split())


def _pin_lines(heading: str, pins: Sequence[Pin]) -> list[str]:
    turns = groupby(sorted(pins, key=lambda pin: pin.turn), key=lambda pin: pin.turn)
    lines = [f"[{turn}] {join([_line(str(pin)) for pin in group])}" for turn, group in turns]
    return [HEADINGS[heading], *lines] if lines else []


def _pins_text(pins: Sequence[Pin]) -> str:
    firm, others = [pin for pin in pins if pin.firm], [pin for pin in pins if not pin.firm]
    return "\n".join(_pin_lines("constraints", firm) + _pin_lines("remarks", others))


def _item_lines(section: str, items: Sequence[Item]) -> list[str]:
    lines = []
    for (turn, role), group in groupby(items, key=lambda item: (item.turn, item.role)):
        text = "; ".join(_line(item.text) for item in group)
        lines.append(
            f"[{turn}] " + (text if role == "user" else f"{role}: {json.dumps(text, ensure_ascii=False)}")
        )
    return [HEADINGS[section], *lines] if lines else []


def _summary_text(summary: Summary) -> str:
    lines = _pin_lines("inferred", [pin for pin in summary.constraints if pin.kind == "inferred"])
    for section in SECTIONS:
        lines += _item_lines(section, getattr(summary, section))
    return "\n".join(lines)


def _choose(
    ranked: Sequence[T],
    parts: Callable[[T], tuple[str, str, str]],
    text: Callable[[list[T]], str],
    budget: int,
    count: Count,
) -> list[T]:
    """As many entries as fit, best first. One that is too long does not keep out shorter ones after it.

    `parts` gives an entry's heading, line start and words, from which its cost is guessed. The count of the
    `text` that a choice makes has the last word.
    """
    chosen: list[T] = []
    paid: set[str] = set()
    left = [(entry, *parts(entry)) for entry in ranked]
    room = budget
    for _ in range(4):  # the guesses leave a little room, which a further round fills
        before, waiting = len(chosen), []
        for entry, heading, start, words in left:
            shared = (heading if heading not in paid else "") + (start if heading + start not in paid else "")
            if room > 0 and (tokens := count(f"{shared} {words}")) <= room + 1:
                chosen.append(entry)
                paid |= {heading, heading + start}
                room -= tokens
            else:
                waiting.append((entry, heading, start, words))
        while (room := budget - count(text(chosen))) < 0 and len(chosen) > before:
            while room < 0 and len(chosen) > before:
                room += max(1, count(parts(chosen.pop())[2]))
        if len(waiting) == len(left) or not waiting:
            break
        left = waiting
    return chosen


def render_pins(pins: Sequence[Pin], max_tokens: int, count: Count = count_tokens) -> RenderedPins:
    """The pins in the order they were said. Short of room, an allergy or a ban comes before a taste."""
    text = _pins_text(pins)
    if count(text) <= max_tokens:
        return RenderedPins(text, ())
    # Among firm pins of a kind the earliest wins, as it is the furthest from the turns that are still shown.
    ranked = sorted(pins, key=lambda pin: (_ORDER.index(pin.kind), pin.turn if pin.firm else -pin.turn))

    def text_of(chosen: list[Pin]) -> str:
        ids = {pin.id for pin in chosen}
        return _pins_text([pin for pin in pins if pin.id in ids])

    def parts(pin: Pin) -> tuple[str, str, str]:
        return HEADINGS["constraints" if pin.firm else "remarks"], f"\n[{pin.turn}]", str(pin)

    chosen = _choose(ranked, parts, text_of, max_tokens, count)
    kept = {pin.id for pin in chosen}
    return RenderedPins(text_of(chosen), tuple(pin for pin in pins if pin.id not in kept))


def fit(summary: Summary, max_tokens: int, count: Count = count_tokens) -> Summary:
    """The summary with only the items that fit. Its constraints all stay."""
    if count(_summary_text(summary)) <= max_tokens:
        return summary
    entries: list[tuple[str, Item]] = [(name, item) for name in SECTIONS for item in getattr(summary, name)]
    now = max((item.turn for _, item in entries), default=0)

    def worth(entry: tuple[str, Item]) -> float:
        section, item = entry
        half_life = _ASKED if item.text.endswith("?") else _HALF_LIFE[section]
        faded = item.weight / (1 + max(0, now - item.turn - _FRESH) / half_life)
        return max(faded, item.lasting * min(1, now / _LONG_CHAT))

    entries.sort(key=worth, reverse=True)

    def keeping(chosen: list[tuple[str, Item]]) -> Summary:
        kept = set(chosen)
        sections: dict[str, Any] = {
            name: tuple(item for item in getattr(summary, name) if (name, item) in kept) for name in SECTIONS
        }
        return replace(summary, **sections)

    def parts(entry: tuple[str, Item]) -> tuple[str, str, str]:
        section, item = entry
        speaker = "" if item.role == "user" else f' {item.role}: ""'
        return HEADINGS[section], f"\n[{item.turn}]{speaker}", item.text

    return keeping(_choose(entries, parts, lambda some: _summary_text(keeping(some)), max_tokens, count))


def render_summary(
    summary: Summary, max_tokens: int, count: Count = count_tokens, *, pins: Sequence[Pin] | None = None
) -> str:
    """The summary's sections, without the pins that `render_pins` shows.

    Given the chat's present `pins`, it leaves out whatever the user has changed since the summary was made.
    """
    summary = fit(summary if pins is None else current(summary, pins), max_tokens, count)
    text = _summary_text(summary)
    if count(text) <= max_tokens:
        return text
    inferred = [pin for pin in summary.constraints if pin.kind == "inferred"]
    return render_pins(inferred, max_tokens, count).text

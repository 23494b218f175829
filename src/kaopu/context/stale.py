"""Keeps a summary in step with the pins: each pin is in it, and nothing that a lifted one said."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from kaopu.context.cues import fold
from kaopu.context.gist import gist
from kaopu.context.pins import revise
from kaopu.context.values import values
from kaopu.core.summary import SECTIONS, Pin, Summary

_MOST_RETIRED = 100


def echoes(text: str, turn: int, retired: Iterable[Pin], live: Sequence[Pin]) -> bool:
    """Whether a text repeats what a retired pin said, and no live one does."""
    folded = fold(text)
    mentioned: set[float | str] | None = None
    for pin in retired:
        old = gist(pin.text, pin.about)
        on_subject = [term.strip() in folded for term in old.terms]
        if old.values:
            if mentioned is None:
                mentioned = {value.value for value in values(folded)}
            shared = {pair for pair in old.values if pair[1] in mentioned}
            if shared and not any(shared <= gist(each.text, each.about).values for each in live):
                line = gist(text[:400])
                if turn == pin.turn or any(on_subject) or line.head or line.bound or len(line.terms) < 2:
                    return True
        elif (
            on_subject and all(on_subject) and (turn == pin.turn or gist(text[:400]).negative == old.negative)
        ):
            return True
    return False


def current(summary: Summary, pins: Sequence[Pin], retired: Sequence[Pin] = ()) -> Summary:
    """The summary with `pins` as its constraints, and cleared of what has been retired."""
    ids = {pin.id for pin in pins}
    inferred = tuple(pin for pin in summary.constraints if pin.kind == "inferred" and pin.id not in ids)
    gone = [pin for pin in summary.constraints if pin.firm and pin.kind != "inferred" and pin.id not in ids]
    for pin in pins if inferred else ():
        if pin not in summary.constraints:
            lifted = revise(inferred, pin.text, pin.turn).lifted
            gone += [each for each in inferred if each.id in lifted and each.turn < pin.turn]
    every = {pin.id: pin for pin in (*summary.retired, *retired, *gone) if pin.id not in ids}
    live = (*pins, *(pin for pin in inferred if pin.id not in every))
    sections: dict[str, Any] = {
        name: tuple(
            item for item in getattr(summary, name) if not echoes(item.text, item.turn, every.values(), live)
        )
        for name in (SECTIONS if every else ())
    }
    return replace(summary, constraints=live, retired=tuple(every.values())[-_MOST_RETIRED:], **sections)

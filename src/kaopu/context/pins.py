"""Pins a user's constraints by rule, and keeps them current as the user changes their mind."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from kaopu.context.changes import Setting, amended, lifted, replaced
from kaopu.context.cues import find, fold
from kaopu.context.gist import Gist, gist, without
from kaopu.context.statements import Statement, bare, is_hollow, statements
from kaopu.core.summary import Pin, PinKind

# How many of the latest pins are held, for the kinds that are not firm.
HELD: dict[PinKind, int] = {"remark": 16, "criterion": 6}
# A message with more statements than this is a document: those at its two ends are taken.
MOST_PER_MESSAGE = 200
# Only in a message this short is a sentence with no cue likely to be about an earlier pin.
_BRIEF = 200


@dataclass(frozen=True, slots=True)
class Revision:
    """What one message does to the pins.

    `lifted` has the id of every pin that goes. Those also in `lapsed` were not firm, and only grew old.
    """

    added: tuple[Pin, ...] = ()
    lifted: tuple[str, ...] = ()
    lapsed: tuple[str, ...] = ()

    def apply(self, pins: Sequence[Pin]) -> tuple[Pin, ...]:
        return (*(pin for pin in pins if pin.id not in self.lifted), *self.added)


def new_pin(kind: PinKind, text: str, turn: int, about: str = "") -> Pin:
    """The id depends only on the turn and the words, so reading a message again gives the same pins."""
    text = " ".join(text.split())
    digest = zlib.crc32((text + about).encode("utf-8", "replace"))
    return Pin(f"{turn}-{digest:08x}", kind, text, turn, about)


def revise(pins: Sequence[Pin], text: str, turn: int) -> Revision:
    """How a user's message changes the pins, which are given oldest first. Pure, and uses no model."""
    live = list(pins)
    if len(text) < 60 and find("take_back", fold(text).strip()):
        # A pin that replaced another stays: without it there would be no limit at all.
        just_said = [pin for pin in pins if pin.turn >= turn - 1]
        return Revision(lifted=tuple(pin.id for pin in just_said if not gist(pin.text, pin.about).changes))
    found = list(statements(text, mentions=len(text) < _BRIEF and any(pin.firm for pin in pins)))
    if not found:
        return Revision()
    if len(found) > MOST_PER_MESSAGE:
        found = found[: MOST_PER_MESSAGE // 2] + found[-MOST_PER_MESSAGE // 2 :]
    setting = Setting(text, turn)
    for statement in found:
        live = _take(live, statement, setting)
    lapsed = {
        pin.id for kind, most in HELD.items() for pin in [pin for pin in live if pin.kind == kind][:-most]
    }
    before, after = {pin.id for pin in pins}, {pin.id for pin in live} - lapsed
    return Revision(
        added=tuple(pin for pin in live if pin.id in after and pin.id not in before),
        lifted=tuple(pin.id for pin in pins if pin.id not in after),
        lapsed=tuple(pin.id for pin in pins if pin.id in lapsed),
    )


def _take(live: list[Pin], statement: Statement, setting: Setting) -> list[Pin]:
    label, text, turn = statement.label, " ".join(statement.text.split()), setting.turn
    if is_hollow(text) and not find("all_rules", fold(text)):
        return live
    new = gist(text)
    held = [(pin, gist(pin.text, pin.about)) for pin in live]
    if label == "mention":
        bearing = amended(held, new, label, setting)
        return [*live, new_pin(bearing, text, turn)] if bearing else live
    kind: PinKind = "remark" if label == "change" else label
    if new.this_once or find("this_reply", fold(text)):
        return live if label == "change" and not new.values else [*live, new_pin("remark", text, turn)]
    if new.releases and find("all_rules", fold(text)):
        return [pin for pin in live if pin.kind == "condition"]

    # What holds only under a condition stands beside the rule, not in its place.
    open_to_change = [] if new.conditional else held

    if gone := replaced(open_to_change, new, label, setting):
        last = gone[-1]
        kind = kind if kind not in HELD else last.kind
        pin = new_pin(kind, text, turn, _about(last, new))
        return [*(each for each in live if each not in gone), pin]

    if gone := lifted(open_to_change, new, setting):
        kept = [rest for pin in live if (rest := _remainder(pin, new) if pin in gone else pin)]
        # "No more Python" ends "use Python" and is a prohibition too. "Python is fine now" only ends one.
        stands = kind not in HELD and not new.permits and (not new.releases or new.renounces)
        return [*kept, new_pin(kind, text, turn)] if stands else kept

    for pin, old in held:
        if new.restates(old) and (kind == "condition") <= (pin.kind == "condition"):
            if pin.firm or kind in HELD:
                return live
            live = [each for each in live if each is not pin]
    if kind == "remark" and (bearing := amended(held, new, label, setting)):
        kind = bearing
    elif label == "change" and (new.permits or new.releases):
        # An exception to a pin binds as long as the pin does.
        if any(pin.firm and (old.negative or new.releases) and new.touches(old) for pin, old in held):
            kind = "requirement"
        elif not new.is_news:
            return live
    elif label == "change" and not new.values:
        return live
    if kind == "remark" and find("reply", bare(text)):
        kind = "criterion"
    return [*live, new_pin(kind, text, turn)]


def _about(pin: Pin, new: Gist) -> str:
    """What the replaced pin said that the new words do not, so that its subject and other values survive."""
    old = gist(pin.text, pin.about)
    if not new.values or (new.covers(old) and old.measures <= new.measures and (new.head or not old.head)):
        return ""
    own = gist(pin.text)
    words = pin.text if not pin.about else pin.about if not own.terms else f"{pin.about} {pin.text}"
    return without(words, measures=new.measures)[:300]


def _remainder(pin: Pin, new: Gist) -> Pin | None:
    """What is left of a list once one member is lifted: "no … or shellfish"."""
    text = without(pin.text, member=new)
    return None if text == pin.text else new_pin(pin.kind, text, pin.turn, pin.about)

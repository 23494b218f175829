"""Pins a user's constraints by rule, and keeps them current as the user changes their mind.

Losing a constraint is worse than holding two. So a pin goes only when the new words are plainly about the
same thing; in doubt both stay, in the order they were said.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from kaopu.context.cues import find, fold
from kaopu.context.gist import Gist, gist, without
from kaopu.context.statements import Statement, bare, is_hollow, statements
from kaopu.core.summary import Pin, PinKind

# How many of the latest pins are held, for the kinds that are not firm.
HELD: dict[PinKind, int] = {"remark": 16, "criterion": 6}
# A message with more statements than this is a document: those at its two ends are taken.
MOST_PER_MESSAGE = 200
# Within this many turns, "make it Friday" is taken to be about the latest pin with a day in it.
_NEAR = 8

Held = list[tuple[Pin, Gist]]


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
    found = list(statements(text))
    if not found:
        return Revision()
    if len(found) > MOST_PER_MESSAGE:
        found = found[: MOST_PER_MESSAGE // 2] + found[-MOST_PER_MESSAGE // 2 :]
    corrects = bool(find("correction", fold(text[:200])))
    for statement in found:
        live = _take(live, statement, turn, corrects)
    lapsed = {
        pin.id for kind, most in HELD.items() for pin in [pin for pin in live if pin.kind == kind][:-most]
    }
    before, after = {pin.id for pin in pins}, {pin.id for pin in live} - lapsed
    return Revision(
        added=tuple(pin for pin in live if pin.id in after and pin.id not in before),
        lifted=tuple(pin.id for pin in pins if pin.id not in after),
        lapsed=tuple(pin.id for pin in pins if pin.id in lapsed),
    )


def _take(live: list[Pin], statement: Statement, turn: int, corrects: bool) -> list[Pin]:
    label, text = statement.label, " ".join(statement.text.split())
    if is_hollow(text) and not find("all_rules", fold(text)):
        return live
    new = gist(text)
    kind: PinKind = "remark" if label == "change" else label
    if new.this_once or find("this_reply", fold(text)):
        return live if label == "change" and not new.values else [*live, new_pin("remark", text, turn)]
    if new.releases and find("all_rules", fold(text)):
        return [pin for pin in live if pin.kind == "condition"]
    held = [(pin, gist(pin.text, pin.about)) for pin in live]

    # What holds only under a condition stands beside the rule, not in its place.
    open_to_change = [] if new.conditional else held

    if gone := _replaced(open_to_change, new, kind, turn, corrects):
        last = gone[-1]
        kind = kind if kind not in HELD else last.kind
        pin = new_pin(kind, text, turn, _about(last, new))
        return [*(each for each in live if each not in gone), pin]

    if gone := _lifted(open_to_change, new):
        kept = [rest for pin in live if (rest := _remainder(pin, new) if pin in gone else pin)]
        # "No more Python" ends "use Python" and is a prohibition too. "Python is fine now" only ends one.
        stands = kind not in HELD and not new.permits and (not new.releases or new.renounces)
        return [*kept, new_pin(kind, text, turn)] if stands else kept

    for pin, old in held:
        if new.restates(old) and (kind == "condition") <= (pin.kind == "condition"):
            if pin.firm or kind in HELD:
                return live
            live = [each for each in live if each is not pin]
    if label == "change" and (new.permits or new.releases):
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


def _replaced(held: Held, new: Gist, kind: PinKind, turn: int, corrects: bool) -> list[Pin]:
    """The pins to which `new` gives another value."""
    if (
        new.excludes
        or (new.adds and not new.permits)
        or (new.releases and not (new.changes or (corrects and new.values)))
    ):
        return []
    rivals = [(pin, old) for pin, old in held if not old.excludes and pin.kind != "condition"]
    changes = new.changes or corrects
    if new.adds:  # "Monday works too" moves a bound that was just set, and adds to anything else
        rivals = [
            (pin, old) for pin, old in rivals if (old.head or old.bound) and (corrects or _near(pin, turn))
        ]
        changes = True
    if kind == "criterion" or (kind == "remark" and not changes):
        rivals = [(pin, old) for pin, old in rivals if not pin.firm]
    if new.former and (named := [pin for pin, old in rivals if new.names_as_former(old)]):
        return named[-1:]
    if new.addresses:
        return [pin for pin, old in rivals if old.addresses and new.terms != old.terms]
    if not new.values:
        return [pin for pin, old in rivals if new.reassigns(old)][-1:]

    rivals = [(pin, old) for pin, old in rivals if new.contradicts(old)]
    same = [(pin, old) for pin, old in rivals if new.same_subject(old)]
    if new.terms:
        related = [pin for pin, old in rivals if changes and pin.turn < turn and new.same_topic(old)]
        return [pin for pin, _ in same] or related[-1:]
    if same and new.wording == "headline":
        return [pin for pin, _ in same]
    if changes:
        return _meant(rivals, new, turn, corrects or kind not in HELD)
    return [pin for pin, old in same if _near(pin, turn) or (new.wording and new.wording == old.wording)]


def _near(pin: Pin, turn: int) -> bool:
    return turn - pin.turn <= _NEAR


def _meant(rivals: Held, new: Gist, turn: int, deliberate: bool) -> list[Pin]:
    """The pin that a change with no subject, such as "make it Friday", is about."""
    if near := [pin for pin, old in rivals if _near(pin, turn) and (old.head or not new.head)]:
        return near[-1:]
    firm = [(pin, old) for pin, old in rivals if pin.firm]
    if firm and new.wording == "headline":
        firm = [(pin, old) for pin, old in firm if old.head] or firm
        return [min(reversed(firm), key=lambda rival: new.distance(rival[1]))[0]]
    # Long after, a bare day or head count is more likely about something that was never pinned.
    everyday = new.measures <= {"day", "time", "days", "people", "count", "number"}
    return [firm[0][0]] if len(firm) == 1 and (deliberate or not everyday) else []


def _about(pin: Pin, new: Gist) -> str:
    """What the replaced pin said that the new words do not, so that its subject and other values survive."""
    old = gist(pin.text, pin.about)
    if not new.values or (new.covers(old) and old.measures <= new.measures and (new.head or not old.head)):
        return ""
    own = gist(pin.text)
    words = pin.text if not pin.about else pin.about if not own.terms else f"{pin.about} {pin.text}"
    return without(words, measures=new.measures)[:300]


def _lifted(held: Held, new: Gist) -> list[Pin]:
    named = [(pin, old) for pin, old in held if _lifts(new, old, pin)]
    if new.releases and len(named) > 1:  # "forget the budget" means the budget, not also the hotel's
        named = [(pin, old) for pin, old in named if new.same_subject(old)]
    return [pin for pin, _ in named]


def _lifts(new: Gist, old: Gist, pin: Pin) -> bool:
    if not new.names(old):
        return False
    listed = _remainder(pin, new) is not None
    if not (listed or new.is_about(old)):  # it is only mentioned, in a reason perhaps
        return False
    barred = old.negative or pin.kind == "condition"
    if new.releases and not (new.renounces and barred):
        return True
    if new.permits:
        clear = new.is_news and len("".join(new.terms)) != 1  # one character is too easily a coincidence
        return barred and (clear or listed or new.covers(old))
    flipped = new.negative != old.negative and pin.kind not in ("condition", "limit", "deadline")
    return flipped and (new.opinion or new.changes) and (listed or new.covers(old))


def _remainder(pin: Pin, new: Gist) -> Pin | None:
    """What is left of a list once one member is lifted: "no … or shellfish"."""
    text = without(pin.text, member=new)
    return None if text == pin.text else new_pin(pin.kind, text, pin.turn, pin.about)

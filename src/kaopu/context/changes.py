"""Which earlier pins a statement replaces or lifts.

Losing a constraint is worse than holding two. So a pin goes only when the new words are plainly about the
same thing; in doubt both stay, in the order they were said.
"""

from __future__ import annotations

from functools import cached_property

from kaopu.context.cues import blank, find, fold
from kaopu.context.gist import Gist, known, mention, terms, without
from kaopu.context.statements import Stated
from kaopu.context.values import values
from kaopu.core.summary import Pin, PinKind

# Within this many turns, "make it Friday" is taken to be about the latest pin with a day in it.
_NEAR = 8
# Sorts of value that turn up in any errand, so that having one says nothing of a statement's subject.
_EVERYDAY = {"day", "time", "days", "people", "count", "number"}
_UNFIRM = ("change", "mention", "remark", "criterion")
# Statements that are kept beside one pin because they might amend it. More are likely to be mere talk.
_MOST_AMENDMENTS = 2

Held = list[tuple[Pin, Gist]]


class Setting:
    """The message around a statement. People give a reason with a change, and it often holds the subject."""

    def __init__(self, text: str, turn: int) -> None:
        self.turn = turn
        self._folded = fold(text[:300])

    @cached_property
    def corrects(self) -> bool:
        return bool(find("correction", self._folded[:200]))

    @cached_property
    def brings_news(self) -> bool:
        return any(find(cue, self._folded) for cue in ("news", "change", "happened"))

    def shares(self, old: Gist) -> int:
        """How many of a pin's words, days and choices the message mentions."""
        words, pairs = self._mentions
        return sum(known(word, words, partly=True) for word in set(old.context)) + len(old.values & pairs)

    def names(self, old: Gist) -> bool:
        return mention(self._mentions[0], old)

    @cached_property
    def _mentions(self) -> tuple[tuple[str, ...], set[tuple[str, str]]]:
        named = {(each.measure, each.value) for each in values(self._folded) if isinstance(each.value, str)}
        return terms(blank("common", self._folded)), named


def replaced(held: Held, new: Gist, kind: Stated, setting: Setting) -> list[Pin]:
    """The pins to which `new` gives another value."""
    if new.excludes or (new.adds and not new.permits):
        return []
    if new.releases and not (new.changes or (setting.corrects and new.values)):
        return []
    rivals = [(pin, old) for pin, old in held if not old.excludes and pin.kind != "condition"]
    return _by_subject(rivals, new, kind, setting) or _by_setting(rivals, new, kind, setting)


def _by_subject(rivals: Held, new: Gist, kind: Stated, setting: Setting) -> list[Pin]:
    turn, corrects = setting.turn, setting.corrects
    changes = new.changes or corrects
    if new.adds:  # "Monday works too" moves a bound that was just set, and adds to anything else
        rivals = [
            (pin, old) for pin, old in rivals if (old.head or old.bound) and (corrects or _near(pin, turn))
        ]
        changes = True
    if kind == "criterion" or (kind in _UNFIRM and not changes):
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
        if "money" in new.measures and any(len(word) > 1 for word in new.context):
            # In "Fares went up, make it 300", the reason may be what the sum is for.
            rivals = [(pin, old) for pin, old in rivals if not old.focus or setting.shares(old)]
        return _meant(rivals, new, turn, corrects or kind not in _UNFIRM)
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
    return [firm[0][0]] if len(firm) == 1 and (deliberate or not new.measures <= _EVERYDAY) else []


def _by_setting(rivals: Held, new: Gist, kind: Stated, setting: Setting) -> list[Pin]:
    """For "The barn got back to us, we can have 110 guests": the new value's own clause adds no subject."""
    if kind in ("remark", "criterion") or not (new.permits or setting.brings_news):
        return []
    rivals = [
        (pin, old) for pin, old in _disputed(rivals, new, kind, setting) if new.stays_within(old.context)
    ]
    shared = {pin: setting.shares(old) for pin, old in rivals}
    best = [pin for pin, count in shared.items() if count == max(shared.values())]
    if len(best) != 1:
        return []
    old = dict(rivals)[best[0]]
    # With no word in common, only the sort of value ties the two. A sum could be for anything.
    vague = new.measures <= {*_EVERYDAY, "money", "minutes"}
    tied = not vague or not old.focus or (kind == "deadline" and best[0].kind in ("deadline", "limit"))
    return best if shared[best[0]] or tied else []


def _disputed(held: Held, new: Gist, kind: Stated, setting: Setting) -> Held:
    """The firm pins whose value `new` may be meant to change."""
    if not new.values or new.excludes:
        return []
    meant = kind not in _UNFIRM or new.explained or not new.measures <= _EVERYDAY
    return [
        (pin, old)
        for pin, old in held
        if pin.firm and pin.turn < setting.turn and new.rivals(old)
        if setting.shares(old) or (meant and new.contradicts(old) and (new.permits or setting.brings_news))
    ]


def amended(held: Held, new: Gist, kind: Stated, setting: Setting) -> PinKind | None:
    """The kind to hold a statement as, if it may amend a firm pin in words that no rule can be sure of.

    As a remark it would grow old, and the pin would then stand alone. People seldom bring up what they have
    ruled out, or another figure for what they have bounded, except to change it.
    """
    for pin, old in reversed(_disputed(held, new, kind, setting)):
        if (
            sum(other.turn > pin.turn and later.rivals(old) for other, later in held if other.firm)
            < _MOST_AMENDMENTS
        ):
            return pin.kind if pin.kind != "condition" else "requirement"
    if new.negative and not new.releases:
        return None
    for pin, old in held:
        if pin.firm and pin.turn < setting.turn and old.excludes and new.brings_up(old):
            since = sum(other.turn > pin.turn and later.brings_up(old) for other, later in held if other.firm)
            if since < _MOST_AMENDMENTS:
                return "requirement"
    return None


def lifted(held: Held, new: Gist, setting: Setting) -> list[Pin]:
    """The pins that `new` ends, wholly or for one member of their list."""
    named = [(pin, old) for pin, old in held if _lifts(new, old, pin)]
    if new.releases and len(named) > 1:  # "forget the budget" means the budget, not also the hotel's
        named = [(pin, old) for pin, old in named if new.same_subject(old)]
    return [pin for pin, _ in named] or _allowed_by_setting(held, new, setting)


def _lifts(new: Gist, old: Gist, pin: Pin) -> bool:
    if not new.names(old):
        return False
    listed = without(pin.text, member=new) != pin.text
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


def _allowed_by_setting(held: Held, new: Gist, setting: Setting) -> list[Pin]:
    """For "The sponsor's gone, so feel free to mention peat", and "I've come round on X, include those"."""
    if not (new.permits or (new.releases and not new.renounces)):
        return []
    ended = [(pin, old) for pin, old in held if pin.firm and (old.negative or new.releases)]
    if new.focus:
        found = [pin for pin, old in ended if new.rules_on(old)]
    elif new.values:  # a day or a choice, such as the plane
        found = [pin for pin, old in ended if old.excludes and new.values == old.values]
    elif setting.brings_news:  # it only points back, which is too little to end an allergy by
        found = [pin for pin, old in ended if pin.kind != "condition" and setting.names(old)]
    else:
        return []
    return found if len(found) == 1 else []

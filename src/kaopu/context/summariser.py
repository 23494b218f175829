"""Merges new turns into a summary. Rules always do the work; a model can only add to it."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from kaopu.context.cues import find, fold
from kaopu.context.extract import Extractor, units
from kaopu.context.pins import Revision, new_pin, revise
from kaopu.context.proposals import Proposals, Turns, propose
from kaopu.context.render import fit
from kaopu.context.stale import current
from kaopu.context.statements import statements
from kaopu.context.tokens import Count, count_tokens
from kaopu.core.messages import ChatModel, Message
from kaopu.core.summary import SECTIONS, Item, Pin, Summary

_LONG = 20_000  # characters, past which a message is read in a thread
_MOST_INFERRED = 50
_GENERAL = 0.6  # a fact that lasts this well is a general statement, and may be an unrecognised constraint
_MOST_OPEN_TO_CHANGE = 100


async def summarise(
    previous: Summary | None,
    messages: Turns,
    pins: Sequence[Pin] | None = None,
    *,
    max_tokens: int,
    model: ChatModel | None = None,
    covers: int | None = None,
    count: Count = count_tokens,
    timeout: float = 60,
) -> Summary:
    """Merge `(turn, message)` pairs that `previous` does not cover yet.

    `pins` are the chat's present pins, which may include later turns'; without them, the messages' own are
    used. Every one is in the result. `max_tokens` bounds the rest, as `render_summary` shows it. `covers` is
    the position to record, by default the last turn. A model's failure raises nothing and sets `fallback`.
    """
    previous = previous or Summary()
    proposed = Proposals()
    if model is not None:
        proposed = await propose(model, messages, previous.open, max_tokens, count, timeout)

    merge = _Merge(previous, proposed, messages)
    for turn, message in messages:
        # This runs beside live chats, and must not hold them up.
        if len(message.content) > _LONG:
            await asyncio.to_thread(merge.read, turn, message)
        else:
            merge.read(turn, message)
            await asyncio.sleep(0)

    if pins is not None:  # a remark may have grown old in the turns after these
        merge.note([pin for pin in merge.pins if pin not in pins])
    if covers is None:
        covers = max((previous.covers, *(turn for turn, _ in messages)))
    summary = replace(merge.summary(), covers=covers, fallback=proposed.fallback)
    return fit(current(summary, merge.pins if pins is None else pins, merge.retired), max_tokens, count)


class _Merge:
    """Follows the pins through the new turns, to learn which were stated and retired along the way."""

    def __init__(self, previous: Summary, proposed: Proposals, messages: Turns) -> None:
        self._previous, self._proposed = previous, proposed
        self._inferred = tuple(pin for pin in previous.constraints if pin.kind == "inferred")
        self._sections: dict[str, dict[str, Item]] = {name: {} for name in SECTIONS}
        self.pins = tuple(pin for pin in previous.constraints if pin.kind != "inferred")
        self.retired: list[Pin] = []
        self.extractor = Extractor(
            (item for name in SECTIONS for item in getattr(previous, name)),
            (message for _, message in messages),
        )
        for name in SECTIONS:
            earlier = getattr(previous, name)
            self.add([(name, item) for item in earlier if name != "open" or item.text not in proposed.closed])

    def read(self, turn: int, message: Message) -> None:
        said: Sequence[Pin] = self.hear(message.content, turn) if message.role == "user" else ()
        self.add(self.extractor.read(turn, message, said))

    def hear(self, text: str, turn: int) -> list[Pin]:
        """Apply a user's message, and give the pins that already hold its words."""
        # The earlier summary may hold pins from this turn and later ones, which this message cannot touch.
        later = tuple(pin for pin in self.pins if pin.turn >= turn and pin in self._previous.constraints)
        before = [pin for pin in self.pins if pin not in later] if later else self.pins
        revision = revise(before, text, turn)
        retired = [pin for pin in before if pin.id in revision.lifted and pin.id not in revision.lapsed]
        self.retired += retired
        self.note([pin for pin in before if pin.id in revision.lapsed])
        self.pins = tuple({pin.id: pin for pin in (*revision.apply(before), *later)}.values())
        self._infer(text, turn)
        self._update_facts(text, turn)
        # A change is the pins' business, and its old value must not linger as a fact.
        if any(pin.firm for pin in retired):
            return [new_pin("remark", each.text, turn) for each in statements(text)]
        return [pin for pin in revision.added if pin.kind != "criterion"]

    def note(self, lapsed: list[Pin]) -> None:
        """Remarks that are no longer pinned become facts. A criterion became one when it was said."""
        for pin in lapsed:
            if pin.kind == "remark":
                self.add(list(self.extractor.remark(pin.text, pin.turn)))

    def _update_facts(self, text: str, turn: int) -> None:
        """A constraint that no rule pinned is only a fact. It must still give way when the user changes it."""
        if not any(find(cue, fold(text[:300])) for cue in ("change", "permit", "release")):
            return
        facts = self._sections["facts"]
        general = (item for item in reversed(facts.values()) if item.lasting >= _GENERAL)
        latest = sorted(islice(general, _MOST_OPEN_TO_CHANGE), key=lambda item: item.turn)
        held = {new_pin("inferred", item.text, item.turn): item for item in latest if item.turn < turn}
        revision = revise(list(held), text, turn) if held else Revision()
        if gone := [facts.pop(item.text) for pin, item in held.items() if pin.id in revision.lifted]:
            self.add([("facts", replace(gone[-1], text=str(pin), turn=pin.turn)) for pin in revision.added])

    def _infer(self, text: str, turn: int) -> None:
        if self._inferred:
            revision = revise(self._inferred, text, turn)
            self.retired += [pin for pin in self._inferred if pin.id in revision.lifted]
            self._inferred = tuple(pin for pin in revision.apply(self._inferred) if pin.kind == "inferred")
        for pin in self._proposed.constraints:
            if pin.turn != turn or pin.text[:20] not in " ".join(text.split()):
                continue
            known = (*self.pins, *self._inferred, *self.retired, *self._previous.retired)
            ruled = any(
                each.firm and each.turn == turn and (each.text in pin.text or pin.text in each.text)
                for each in known
            )
            # A restatement of a pin is left to that pin, which the user's later words will lift.
            restated = revise((), pin.text, turn).added and not any(each.turn == turn for each in self.pins)
            if not ruled and not restated:
                self._inferred = (*self._inferred, pin)[:_MOST_INFERRED]

    def add(self, lines: list[tuple[str, Item]]) -> None:
        for section, item in lines:
            if section == "rejected":
                self._sections["facts"].pop(item.text, None)
            if section == "goal" and not self._sections["goal"] and not self._previous.goal:
                item = replace(
                    item, weight=item.weight + 0.3, lasting=1.0
                )  # the first request is what the chat is for
            held = self._sections[section].get(item.text)
            if not held or held.weight < item.weight:
                self._sections[section][item.text] = item

    def summary(self) -> Summary:
        """The model's lines take the place of extracted ones that say no more."""
        covered: dict[tuple[int, str], set[str]] = {}
        for _, item in self._proposed.items:
            covered.setdefault((item.turn, item.role), set()).update(units(item.text))
        for items in self._sections.values():
            for text, item in list(items.items()):
                if (item.turn, item.role) in covered and units(text) <= covered[item.turn, item.role]:
                    del items[text]
        self.add(self._proposed.items)
        sections: dict[str, Any] = {
            name: tuple(sorted(items.values(), key=lambda item: item.turn))
            for name, items in self._sections.items()
        }
        return replace(self._previous, constraints=(*self.pins, *self._inferred), **sections)

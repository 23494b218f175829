"""The end of a prompt, which may change at every step: memory, evidence, constraints and task state."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from kaopu.context.render import RenderedPins, render_pins
from kaopu.context.slots import ContextPolicy
from kaopu.context.tokens import clip
from kaopu.context.transcript import PER_MESSAGE
from kaopu.context.trust import notice
from kaopu.core.summary import Pin


@dataclass(slots=True)
class Tail:
    blocks: list[str] = field(default_factory=list)
    slots: dict[str, int] = field(default_factory=dict)
    left_out: list[tuple[str, str]] = field(default_factory=list)
    dropped: tuple[str, ...] = ()

    @property
    def tokens(self) -> int:
        return sum(self.slots.values())


class TailMaker:
    """Most of a tail is the same from one step to the next, so what was counted and rendered is kept."""

    def __init__(self, policy: ContextPolicy) -> None:
        self._policy = policy
        self.count = lru_cache(64)(policy.count)
        self._frame = policy.count(notice("")) + PER_MESSAGE + 2
        self._pins: Sequence[Pin] = ()
        self._rendered: dict[int, RenderedPins] = {}

    def need(self, state: str, blocks: Sequence[str]) -> int:
        return self._noticed(state) + sum(map(self._block, blocks))

    def make(
        self,
        room: int,
        newest: int,
        history: int,
        pins: Sequence[Pin],
        state: str,
        evidence: Sequence[str],
        memories: Sequence[str],
    ) -> Tail:
        """Fill the tail from `room`, which it shares with the `newest` results and the `history`.

        Constraints come before everything else. The rest go by their shares, and blocks go in whole.
        """
        tail = Tail()
        pinned, dropped = self._fit_pins(pins, room - min(newest, room // 3) - self._frame)
        tail.dropped = tuple(str(pin) for pin in dropped if pin.firm)
        tail.left_out += [(f"{len(dropped)} constraints and remarks", "no room")] if dropped else []
        needs = {
            "state": self._noticed(state),
            "results": newest,
            "evidence": sum(map(self._block, evidence)),
            "memory": sum(map(self._block, memories)),
            "history": history,
        }
        given = self._policy.allot(max(0, room - self._noticed(pinned)), needs)
        for slot, blocks in (("memory", memories), ("evidence", evidence)):
            for number, block in enumerate(blocks, 1):
                if (tokens := tail.slots.get(slot, 0) + self._block(block)) <= given[slot]:
                    tail.blocks.append(block)
                    tail.slots[slot] = tokens
                else:
                    tail.left_out.append((f"{slot} {number}", "no room"))
        if needs["state"] > given["state"]:
            state = clip(state, given["state"] - self._frame, self._policy.count)
            tail.left_out.append(("the end of the task state", "no room"))
        for text in filter(None, (pinned, state)):
            tail.blocks.append(notice(text))
            tail.slots["state"] = tail.slots.get("state", 0) + self._noticed(text)
        return tail

    def _fit_pins(self, pins: Sequence[Pin], tokens: int) -> RenderedPins:
        if not pins:
            return RenderedPins("", ())
        if pins is not self._pins:
            self._pins, self._rendered = pins, {}
        tokens = max(0, tokens - tokens % 32)  # so that a room that hardly moves finds its rendering again
        if tokens not in self._rendered:
            # Remarks that only might be constraints do not get to squeeze out the conversation.
            firm = render_pins([pin for pin in pins if pin.firm], tokens, self.count)
            share = tokens if firm.dropped else min(tokens, max(self.count(firm.text), tokens // 2))
            self._rendered[tokens] = render_pins(pins, share, self.count)
        return self._rendered[tokens]

    def _noticed(self, text: str) -> int:
        return self.count(text) + self._frame if text else 0

    def _block(self, block: str) -> int:
        return self.count(block) + PER_MESSAGE

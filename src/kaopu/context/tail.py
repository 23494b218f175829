"""The end of a prompt, which may change at every step: memory, evidence, constraints and task state."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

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
        self._rendered: dict[int, tuple[str, tuple[Pin, ...]]] = {}

    def needs(self, state: str, evidence: Sequence[str], memories: Sequence[str]) -> dict[str, int]:
        return {
            "state": self._noticed(state),
            "evidence": self._size(evidence),
            "memory": self._size(memories),
        }

    def make(
        self,
        room: int,
        needs: Mapping[str, int],
        pins: Sequence[Pin],
        state: str,
        evidence: Sequence[str],
        memories: Sequence[str],
    ) -> Tail:
        """Fill the tail from `room`, which it shares with the newest results and the history by their `needs`.

        Constraints come before everything else. The rest go by their shares, and blocks go in whole.
        """
        tail = Tail()
        pinned, dropped = self._fit_pins(pins, room - min(needs["results"], room // 3) - self._frame)
        if dropped:
            tail.dropped = tuple(str(pin) for pin in dropped if pin.firm)
            tail.left_out.append((f"{len(dropped)} constraints and remarks", "no room"))
        given = self._policy.allot(max(0, room - self._noticed(pinned)), needs)
        for slot, blocks in (("memory", memories), ("evidence", evidence)):
            if needs[slot] <= given[slot]:
                tail.blocks += blocks
                tail.slots[slot] = needs[slot]
            else:
                self._fit_blocks(tail, slot, blocks, given[slot])
        if needs["state"] > given["state"]:
            state = clip(state, given["state"] - self._frame, self._policy.count)
            tail.left_out.append(("the end of the task state", "no room"))
        for text in filter(None, (pinned, state)):
            tail.blocks.append(notice(text))
            tail.slots["state"] = tail.slots.get("state", 0) + self._noticed(text)
        return tail

    def _fit_blocks(self, tail: Tail, slot: str, blocks: Sequence[str], room: int) -> None:
        used = 0
        for number, tokens in enumerate(map(self.count, blocks)):
            if used + tokens + PER_MESSAGE <= room:
                tail.blocks.append(blocks[number])
                used += tokens + PER_MESSAGE
            else:
                tail.left_out.append((f"{slot} {number + 1}", "no room"))
        tail.slots[slot] = used

    def _fit_pins(self, pins: Sequence[Pin], tokens: int) -> tuple[str, tuple[Pin, ...]]:
        if not pins:
            return "", ()
        if pins is not self._pins:
            self._pins, self._rendered = pins, {}
        tokens = max(0, tokens - tokens % 32)  # so that a room that hardly moves finds its rendering again
        if tokens not in self._rendered:
            from kaopu.context.render import (
                render_pins,
            )  # it loads the rules, which a short chat may never need

            # Remarks that only might be constraints do not get to squeeze out the conversation.
            firm = render_pins([pin for pin in pins if pin.firm], tokens, self.count)
            share = tokens if firm.dropped else min(tokens, max(self.count(firm.text), tokens // 2))
            self._rendered[tokens] = render_pins(pins, share, self.count)
        return self._rendered[tokens]

    def _noticed(self, text: str) -> int:
        return self.count(text) + self._frame if text else 0

    def _size(self, blocks: Sequence[str]) -> int:
        return sum(map(self.count, blocks)) + PER_MESSAGE * len(blocks)

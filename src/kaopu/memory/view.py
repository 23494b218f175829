"""One user's memory in this process: the fold of their events, and an index of it. It can be dropped at any time."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from kaopu.core.memory import Memory
from kaopu.search import content_terms

from .events import Event
from .profile import Profile, Slot, Version, as_of
from .rules import key_of, mentions

if TYPE_CHECKING:
    from .ranking import Ranking

CUT = "[…]"
MOSTLY = 0.6  # an episode is left to its profile items once they hold this share of it
MAX_STANDING = 24  # allergies and medical conditions are never cut

_SENTENCES = re.compile(r"[^.!?。！？\n]+[.!?。！？]*")
_ADDRESSES_USER = re.compile(r"\byour?\b|[你您]", re.IGNORECASE)

Place = tuple[str | None, int | None]


def episode(event: Event) -> Memory:
    return Memory(**{"id": f"episode-{event.position}", "at": event.at, "agent": event.agent, **event.data})


class View:
    """Rows wait in `unindexed` until a search needs them: most turns have nothing to recall."""

    def __init__(self, new_ranking: Callable[[], Ranking], agents: frozenset[str] | None) -> None:
        self._new_ranking, self.agents = new_ranking, agents
        self.unindexed: deque[Memory | str] = deque()  # an item to add, or an id to remove
        self.profile = Profile()
        self.episodes: dict[str, Memory] = {}
        self.position = 0
        self.unembedded = False
        self._said: defaultdict[Place, list[tuple[str, Version]]] = defaultdict(list)
        self._corrected: set[Place] = set()  # turns that stated a constraint which the user has changed
        self._standing: dict[str, Slot] = {}
        self._changed: dict[str, Slot] = {}
        self._first_turns: dict[str | None, int] = {}  # of each chat that has episodes

    def __len__(self) -> int:
        return len(self.episodes) + len(self.profile.slots)

    @cached_property
    def ranking(self) -> Ranking:
        return self._new_ranking()

    def index_next(self) -> None:
        row = self.unindexed.popleft()
        if isinstance(row, str):
            self.ranking.index.remove(row)
        else:
            self.ranking.add(row)
        self.unembedded = True

    def has_more_than(self, chat: str | None, before_turn: int) -> bool:
        """Whether a search could add anything to the standing items, and to a chat from this turn on."""
        if chat is None or len(self.profile.slots) > min(len(self._standing), MAX_STANDING):
            return True
        return any(other != chat or first < before_turn for other, first in self._first_turns.items())

    def apply(self, event: Event) -> None:
        self.position = event.position
        if not event.is_for(self.agents):
            return
        if event.type == "episode":
            item = episode(event)
            self.episodes[item.id] = item
            self.unindexed.append(item)
            turn = item.turn or 0
            self._first_turns[item.chat] = min(turn, self._first_turns.get(item.chat, turn))
        elif event.type == "corrected":
            self._corrected.add((event.data["chat"], event.data["corrects"]))
        elif slot := self.profile.apply(event):
            current = slot.latest("current")
            self.unindexed.append(current.item if current else slot.id)
            if key_of(slot.versions[0].item.key).standing is not None:
                self._standing[slot.id] = slot
            if any(version.item.status in ("replaced", "rolled_back") for version in slot.versions):
                self._changed[slot.id] = slot
            if event.type == "stated" and event.data["chat"] is not None and event.data["needs"] == 1:
                version = next(v for v in slot.versions if v.heard[-1] is event)
                self._said[event.data["chat"], event.data["turn"]].append((event.data["text"], version))

    def standing(self, now: float) -> list[Memory]:
        """What belongs in every prompt, weightiest first."""
        items = [item for id in reversed(self._standing) if (item := self.recallable(id, "", now))]
        items.sort(key=lambda item: (key_of(item.key).standing, -item.at))
        return [item for n, item in enumerate(items) if n < MAX_STANDING or not key_of(item.key).standing]

    def recallable(self, id: str, query: str, now: float) -> Memory | None:
        """The item as it may be recalled. What has been corrected must not come back by way of an episode."""
        if slot := self.profile.slots.get(id):
            current = slot.latest("current")
            item = current and as_of(current.item, now)
            return item if item and item.status == "current" else None
        item = self.episodes[id]
        if (item.chat, item.turn) in self._corrected:
            return None
        text = item.text
        if item.source == "assistant":
            for sentence in self._stale_echoes(item, now):
                text = text.replace(sentence, CUT)
        elif item.source == "user" and (said := self._said.get((item.chat, item.turn))):
            held = {w for w, version in said if w in text and as_of(version.item, now).status == "current"}
            if sum(map(len, held)) >= MOSTLY * len(text):
                return None
            for words, version in said:
                if as_of(version.item, now).status not in ("current", "candidate"):
                    text = text.replace(words, CUT)
        if text == item.text:
            return item
        still_matches = set(content_terms(text)) & set(content_terms(query))
        return replace(item, text=text, status="outdated") if still_matches else None

    def _stale_echoes(self, reply: Memory, now: float) -> Iterator[str]:
        for _, version in self._said.get((reply.chat, reply.turn), ()):
            if as_of(version.item, now).status not in ("current", "candidate"):
                yield from echoes(reply, version)
        for slot in self._changed.values():
            if reply.at <= slot.steps[-1].event.at:
                current = slot.latest("current")
                for version in slot.versions:
                    # The reply to the correction itself is about the new value.
                    fresh = current and (current.item.chat, current.item.turn) == (reply.chat, reply.turn)
                    if version.item.status in ("replaced", "rolled_back") and not fresh:
                        yield from echoes(reply, version)


def echoes(reply: Memory, version: Version) -> list[str]:
    """The sentences in which the assistant says a remembered value back to the user."""
    value = version.item.value or ""
    if not mentions(reply.text, value):
        return []
    at_once = any((e.data["chat"], e.data["turn"]) == (reply.chat, reply.turn) for e in version.heard)
    sentences = _SENTENCES.findall(reply.text)
    return [s for s in sentences if mentions(s, value) and (at_once or _ADDRESSES_USER.search(s))] or (
        [reply.text] if at_once else []
    )

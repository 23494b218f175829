"""One user's long-term memory, as `runtime.memory(user)` gives it."""

from __future__ import annotations

import re
import uuid
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import Connection

from kaopu.core.errors import InputError, NotFound
from kaopu.core.memory import Memory
from kaopu.core.messages import ChatModel

from . import events
from .events import Event
from .extract import extract_given
from .private import masked
from .profile import Slot, Statement, as_of, fold, upgraded
from .rules import TYPES, key_name
from .times import When, timestamp
from .turns import Reading, Turn, record
from .view import View, episode

if TYPE_CHECKING:
    from .memories import Memories

MAX_TEXT = 100_000
CONSIDERED = 60  # best matches that `relevant` looks through
MAX_UNEMBEDDED = 64  # rows that may be left for the first search to embed
T = TypeVar("T")
_OWN_ID = re.compile(r"(?:item|episode)-\d+")


@dataclass(frozen=True, slots=True)
class Change:
    """A step in an item's history: what was said, by whom and where, and the `outcome` that the rules gave it."""

    at: float
    outcome: str
    text: str
    source: str
    confidence: float
    chat: str | None = None
    turn: int | None = None
    agent: str | None = None


class UserMemory:
    """A write is durable when it returns, and any process on the database can then recall it.

    With an `agent`, writes are that agent's, and reads give what it may recall.
    """

    def __init__(
        self, memories: Memories, user: str, agent: str | None, recalls: frozenset[str] | None
    ) -> None:
        self.user, self.agent, self._recalls = user, agent, recalls
        self._memories = memories
        self._database = memories.database
        self._now = memories.clock.now

    @property
    def position(self) -> int:
        """The next recall knows of every write up to here, and perhaps of later ones."""
        return self._memories.position(self.user, self._recalls)

    async def remember(
        self,
        text: str,
        key: str | None = None,
        source: str = "user",
        confidence: float = 1.0,
        *,
        value: str | None = None,
        type: str | None = None,
        at: When | None = None,
        expires: When | None = None,
    ) -> Memory:
        """Offer a statement to the profile, and give its item, whose `status` says whether it was believed.

        With no `key`, the rules look for one in the text; if they find none it is kept as a note.
        """
        text, now = _text(text), self._now()
        if not isinstance(confidence, int | float) or not 0 <= confidence <= 1:
            raise InputError(f"A confidence runs from 0 to 1; {confidence!r} does not.")
        if type is not None and type not in TYPES:
            raise InputError(f"A memory's type is one of {', '.join(TYPES)}, not {type!r}.")
        key, source = None if key is None else key_name(_text(key, "key")), _text(source, "source")
        found = extract_given(text, key)
        if value is not None or not found:
            found = [Statement(text, key or "note", text if value is None else _text(value, "value"))]
        when = now if at is None else timestamp(at, now)
        ends = None if expires is None else timestamp(expires, now)
        given = (
            replace(s, text=text, source=source, confidence=confidence, type=type, needs=1) for s in found
        )
        made = [statement.event(when, expires=ends) for statement in given]

        def write(connection: Connection) -> int:
            events.append(connection, self.user, made, self.agent)
            return events.head(connection, self.user)

        position = await self._write(write)
        for slot in reversed((await self._view()).profile.slots.values()):
            for step in slot.steps:
                if step.event.position == position:
                    return as_of(step.item, now)
        raise NotFound("This memory was forgotten or erased as soon as it was written.")

    async def add_episode(
        self, text: str, id: str | None = None, speaker: str | None = None, at: When | None = None
    ) -> Memory:
        """Store something that was said. Calls no model.

        The same `id` again changes nothing, also after it was forgotten; with another text it is an error.
        """
        id = uuid.uuid4().hex if id is None else str(id)
        if not id or _OWN_ID.fullmatch(id):
            raise InputError(
                f"{id!r} cannot be an episode's id: memory gives such ids itself. Choose another."
            )
        data = {"id": id, "text": _text(text), "speaker": _text(speaker, "speaker") if speaker else None}
        data["source"] = speaker if speaker in ("assistant", "tool") else "user"
        when = self._now() if at is None else timestamp(at, self._now())
        event = Event("episode", when, data, f"id:{id}", agent=self.agent)

        def write(connection: Connection) -> Event:
            if stored := events.find(connection, self.user, [f"id:{id}"]).get(event.origin):
                if stored.type == "blank":
                    return event
                if stored.data["text"] != data["text"]:
                    raise InputError(
                        f"The episode {id!r} is already stored with another text. Give a new id."
                    )
                return stored
            events.append(connection, self.user, [event], self.agent)
            return event

        return episode(await self._write(write))

    async def observe(
        self,
        turns: Iterable[Turn],
        model: ChatModel | None = None,
        *,
        only_if: Callable[[Connection], bool] | None = None,
    ) -> None:
        """Store finished turns as episodes, and what the user stated in them as items. A turn counts once.

        `only_if` runs inside the write, so that a caller can make sure that the user was not erased meanwhile.
        """
        readings = [Reading(turn) for turn in turns]

        def write(connection: Connection) -> list[Reading]:
            if only_if and not only_if(connection):
                return []
            return record(connection, self.user, self.agent, readings)

        fresh = await self._write(write) if readings else []
        if model is None or not fresh:
            return
        from .infer import infer

        inferred = await infer(model, [r.user for r in fresh], [r.statements for r in fresh])

        def write_inferred(connection: Connection) -> None:
            stored = events.find(connection, self.user, [reading.origin for reading in fresh])
            still = {origin: event.data.get("text") for origin, event in stored.items()}
            made = [fresh[n].stated(statement) for n, statement in inferred if still.get(fresh[n].origin)]
            events.append(connection, self.user, made, self.agent)

        if inferred:
            await self._write(write_inferred)

    async def recall(self, query: str, k: int = 10) -> list[Memory]:
        """The `k` profile items and episodes that best match, best first."""
        _check_query(query, k)
        view = await self._memories.searchable(self.user, await self._view())
        now = self._now()
        found: dict[str, Memory] = {}
        for match in await view.ranking.search(query, now):
            if len(found) == k:
                break
            if item := view.recallable(match.id, query, now):
                found.setdefault(item.id if item.type == "episode" else f"\0{item.text}", item)
        return list(found.values())

    async def relevant(
        self, query: str, *, chat: str | None = None, before_turn: int = 0, k: int = 5
    ) -> list[Memory]:
        """What a prompt should hold: the standing items, and then at most `k` others that clearly bear on `query`.

        Episodes of `chat` from the turn `before_turn` on are left out, since the prompt has them already.
        """
        _check_query(query, k)
        view, now = await self._view(), self._now()
        searches = view.has_more_than(chat, before_turn)
        if searches or (self._memories.embedder and len(view.unindexed) > MAX_UNEMBEDDED):
            view = await self._memories.searchable(self.user, view)
        found = {item.text: item for item in reversed(view.standing(now))}
        found = dict(reversed(found.items()))
        room = len(found) + k
        if k and searches and len(view) and (bears := view.ranking.relevance(query)):
            matches = await view.ranking.search(query, now)
            unseen = (m for m in matches if not _in_prompt(view.episodes.get(m.id), chat, before_turn))
            for match in filter(bears, islice(unseen, CONSIDERED)):
                item = view.recallable(match.id, query, now)
                if item and item.text != query:
                    found.setdefault(item.text, item)
                if len(found) == room:
                    break
        return list(found.values())

    async def profile(self, *, candidates: bool = False) -> list[Memory]:
        """The items that are believed now, oldest first, and those that await confirmation if asked."""
        view = await self._view()
        wanted = ("current", "candidate") if candidates else ("current",)
        return [item for item in view.profile.items(self._now()) if item.status in wanted]

    async def episodes(self) -> list[Memory]:
        """All episodes, in the order in which they were stored."""
        return list((await self._view()).episodes.values())

    async def history(self, id: str) -> list[Memory]:
        """Every value that an item has had or was offered, oldest first. A key stands for all its items."""
        return [as_of(v.item, self._now()) for slot in await self._slots(id) for v in slot.versions]

    async def explain(self, id: str) -> list[Change]:
        """How an item, or all with a key, came to be as it is."""
        changes = []
        for step in (step for slot in await self._slots(id) for step in slot.steps):
            said: dict[str, Any] = {**asdict(step.item), "chat": None, "turn": None, **step.event.data}
            said["agent"] = step.event.agent
            fields = (said[name] for name in ("text", "source", "confidence", "chat", "turn", "agent"))
            changes.append(Change(step.event.at, step.outcome, *fields))
        return changes

    async def confirm(self, id: str) -> Memory | None:
        """Record that the user vouches for an item's latest candidate, or else its value. Gives what is believed."""
        return await self._change("confirmed", id)

    async def rollback(self, id: str) -> Memory | None:
        """Withdraw an item's value, and give the earlier one that is believed again, if there is one."""
        return await self._change("rolled_back", id)

    async def forget(self, id: str) -> None:
        """Delete an item with its history, or an episode, and the turns that they came from. It cannot be undone.

        It goes from every agent, and from the journal of each chat that recalled it.
        """
        from . import forgetting

        embedder, now = self._memories.embedder, self._now()
        name = embedder.name if embedder else None
        await self._write(lambda connection: forgetting.forget(connection, self.user, id, now, name))
        self._memories.evict(self.user)
        await self._database.scrub()

    async def export(self) -> dict[str, Any]:
        """All that is remembered, as JSON data: the events, and the items and episodes that follow from them."""
        whole = await self._database.read(lambda connection: events.read(connection, self.user))
        stream = [event for event in upgraded(whole) if event.is_for(self._recalls)]
        return {
            "user": self.user,
            "profile": [asdict(item) for item in fold(stream).items(self._now())],
            "episodes": [asdict(episode(event)) for event in stream if event.type == "episode"],
            "events": [asdict(event) for event in stream if event.type != "blank"],
        }

    async def rebuild(self) -> list[Memory]:
        """Derive the profile and the index afresh from the events, and give the profile."""
        self._memories.evict(self.user)
        return await self.profile()

    async def _view(self) -> View:
        return await self._memories.view(self.user, self._recalls)

    async def _write(self, work: Callable[[Connection], T]) -> T:
        """One user's writes take turns, so their positions are in the order of their commits."""
        return await self._database.write(work, scope=self.user)

    async def _slots(self, id: str) -> list[Slot]:
        slots = (await self._view()).profile.slots
        found = [s for s in slots.values() if s.id == id or s.versions[0].item.key == key_name(id)]
        if not found:
            raise NotFound(f"This user's profile has no item or key {id!r}. List it to see the ids.")
        return found

    async def _change(self, type: events.EventType, id: str) -> Memory | None:
        slot, *others = await self._slots(id)
        if others:
            raise InputError(
                f"{id!r} has several items. Name one: {', '.join(s.id for s in (slot, *others))}."
            )
        event = slot.judged(type, self._now())
        await self._write(lambda connection: events.append(connection, self.user, [event]))
        return next((item for item in await self.profile() if item.id == slot.id), None)


def _text(text: object, what: str = "text") -> str:
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"A memory's {what} must be a string that is not empty.")
    if len(text) > MAX_TEXT:
        raise InputError(f"A memory's {what} may have {MAX_TEXT:,} characters, not {len(text):,}. Split it.")
    return masked(text)


def _check_query(query: object, k: object) -> None:
    if not isinstance(query, str) or not isinstance(k, int) or k < 0:
        raise InputError("A query must be a string, and k a whole number from 0 up.")


def _in_prompt(item: Memory | None, chat: str | None, before_turn: int) -> bool:
    return item is not None and chat is not None and item.chat == chat and (item.turn or 0) >= before_turn

"""The profile: a pure fold of a user's events. It reads no clock, and never raises for an event."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace

from kaopu.core.memory import Memory, Status

from .events import Event, EventType
from .rules import REPEATS, TRUST, TYPES, UNKNOWN_TRUST, identity, key_of

ID_PREFIX = "item-"
_JUDGEMENTS = ("confirmed", "rolled_back")


@dataclass(frozen=True, slots=True)
class Statement:
    """Something said about the user. It counts once it has been heard on `needs` occasions."""

    text: str
    key: str
    value: str
    negated: bool = False
    source: str = "user"
    confidence: float = 1.0
    type: str | None = None
    needs: int = 1

    def event(
        self,
        at: float,
        *,
        chat: str | None = None,
        turn: int | None = None,
        occasion: str | None = None,
        expires: float | None = None,
    ) -> Event:
        """What the rules make of it today is recorded, so that later rules fold it the same way."""
        key = key_of(self.key)
        type = self.type or key.type
        if expires is None and (lasts := TYPES[type].lasts):
            expires = at + lasts
        judged = {"type": type, "expires": expires, "many": key.many, "identity": identity(self.value)}
        return Event("stated", at, asdict(self) | judged | {"chat": chat, "turn": turn, "occasion": occasion})


def as_of(item: Memory, now: float) -> Memory:
    """The item with the confidence that time has left it."""
    if item.status in ("current", "candidate") and item.expires is not None and now >= item.expires:
        item = replace(item, status="expired")
    decay = TYPES.get(item.type)
    if decay and decay.half_life and now > item.at:
        return replace(
            item, confidence=round(item.confidence * 0.5 ** ((now - item.at) / decay.half_life), 4)
        )
    return item


def trust(item: Memory) -> float:
    return TRUST.get(item.source, UNKNOWN_TRUST) * item.confidence


@dataclass(slots=True)
class Version:
    """One value that an item has had or was offered, and the statements of it."""

    item: Memory
    identity: str
    heard: list[Event] = field(default_factory=list)

    def mark(self, status: Status) -> None:
        self.item = replace(self.item, status=status)


@dataclass(frozen=True, slots=True)
class Step:
    """An event in an item's history, the value that it was about, and what came of it."""

    event: Event
    item: Memory
    outcome: str


@dataclass(slots=True)
class Slot:
    """A single-valued key, or one member of a set, through time. At most one version is current."""

    id: str
    versions: list[Version] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    def latest(self, status: Status) -> Version | None:
        found = (version for version in reversed(self.versions) if version.item.status == status)
        return max(found, key=lambda version: version.item.at, default=None)

    def state(self, event: Event) -> tuple[Version, str]:
        data = event.data
        fields = (
            "text",
            "type",
            "source",
            "confidence",
            "key",
            "value",
            "negated",
            "expires",
            "chat",
            "turn",
        )
        given = {name: data[name] for name in fields}
        said = Memory(self.id, at=event.at, status="candidate", agent=event.agent, **given)
        version = self._hear(said, event)
        current = self.latest("current")
        if version is current:
            return version, "restated"
        occasions = len({heard.data["occasion"] or heard.position for heard in version.heard})
        if occasions < data["needs"]:
            return version, "tentative"
        held = current and as_of(current.item, event.at)
        if current and held and held.status == "current":
            if said.at < held.at or (said.negated and version.identity not in current.identity):
                version.mark("replaced")  # old news, or the denial of what was not believed anyway
                return version, "outdated"
            if trust(said) < trust(held) and occasions < REPEATS:
                return version, "weaker"
        self._adopt(version)
        return version, "repeated" if occasions > 1 else "replaced" if current else "new"

    def _hear(self, said: Memory, event: Event) -> Version:
        for version in self.versions:
            old = as_of(version.item, said.at)
            same = (version.identity, old.negated) == (event.data["identity"], said.negated)
            if same and old.status in ("current", "candidate"):
                best = said if trust(said) >= trust(old) else old
                last = said if said.at >= old.at else old
                ends = None if old.expires is None or said.expires is None else max(old.expires, said.expires)
                ends = said.expires if best is said is last else ends
                when = {"at": last.at, "chat": last.chat, "turn": last.turn, "agent": last.agent}
                version.item = replace(best, status=old.status, expires=ends, **when)  # type: ignore[arg-type]
                break
        else:
            self.versions.append(version := Version(said, event.data["identity"]))
        version.heard.append(event)
        return version

    def _adopt(self, version: Version) -> None:
        # A rival offered before this one is overtaken too: it must not add up with a much later mention.
        for other in self.versions:
            if other.item.status == "current" or (
                other.item.status == "candidate" and other.item.at <= version.item.at
            ):
                other.mark("replaced" if other.item.status == "current" else "expired")
        version.mark("current")

    def judged(self, type: EventType, at: float) -> Event:
        """A confirmation or a rollback of the value that it would apply to now.

        It names that value's statements, since an agent that heard only some of the item's has another history.
        """
        first, second = self.latest("current"), self.latest("candidate")
        version = (second or first) if type == "confirmed" else (first or second)
        return Event(type, at, {"id": self.id, "of": [e.position for e in version.heard] if version else []})

    def confirm(self, version: Version, at: float) -> None:
        item = version.item
        ends = None if item.expires is None else max(item.expires, item.expires + at - item.at)
        version.item = replace(item, source="user", confidence=1.0, at=at, expires=ends)
        self._adopt(version)

    def roll_back(self, version: Version) -> None:
        version.mark("rolled_back")
        if not self.latest("current"):
            held = (other for other in reversed(self.versions) if other.item.status == "replaced")
            # A denial of some other value was never held, so it is nothing to go back to.
            if earlier := next(
                (v for v in held if not v.item.negated or v.identity in version.identity), None
            ):
                earlier.mark("current")


@dataclass(slots=True)
class Profile:
    slots: dict[str, Slot] = field(default_factory=dict)
    # By the id that each statement would give an item: agents that heard different ones name the item differently.
    statements: dict[str, tuple[Slot, Version]] = field(default_factory=dict)
    _by_key: dict[tuple[str, str], Slot] = field(default_factory=dict)

    def apply(self, event: Event) -> Slot | None:
        """Fold in one event, and give the slot that it touched."""
        if event.type == "stated":
            key = (event.data["key"], event.data["identity"] if event.data["many"] else "")
            slot = self._by_key.setdefault(key, Slot(f"{ID_PREFIX}{event.position}"))
            self.slots[slot.id] = slot
            version, outcome = slot.state(event)
            self.statements[f"{ID_PREFIX}{event.position}"] = slot, version
        elif event.type in _JUDGEMENTS and (found := self._subject(event)):
            (slot, version), outcome = found, event.type
            if event.type == "confirmed":
                slot.confirm(version, event.at)
            else:
                slot.roll_back(version)
        else:
            return None
        slot.steps.append(Step(event, version.item, outcome))
        return slot

    def _subject(self, judgement: Event) -> tuple[Slot, Version] | None:
        known = (self.statements.get(f"{ID_PREFIX}{position}") for position in reversed(judgement.data["of"]))
        return next(filter(None, known), None)

    def items(self, now: float) -> Iterator[Memory]:
        """Every version of every item, as it stands at `now`."""
        return (as_of(version.item, now) for slot in self.slots.values() for version in slot.versions)


def upgraded(stream: Iterable[Event]) -> list[Event]:
    """A user's events, with the statements filled in where 0.1.0 recorded a judgement by its item alone."""
    events, profile = list(stream), Profile()
    if any(event.type in _JUDGEMENTS and "of" not in event.data for event in events):
        for n, event in enumerate(events):
            if event.type in _JUDGEMENTS and "of" not in event.data:
                slot = profile.slots.get(event.data["id"]) or Slot(event.data["id"])
                events[n] = replace(event, data=slot.judged(event.type, event.at).data)
            profile.apply(events[n])
    return events


def fold(events: Iterable[Event]) -> Profile:
    profile = Profile()
    for event in upgraded(events):
        profile.apply(event)
    return profile

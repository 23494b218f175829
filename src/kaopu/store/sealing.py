"""What an erasure leaves of a chat that has an effect in doubt: the effect's record, and steps with no words.

The effect is settled as any other is, from its chat's journal, so the journal has to fold as it did. The chat
is cancelled, so nothing else happens in it, and renamed, so its user can begin a new one under the old name.
"""

from __future__ import annotations

from dataclasses import is_dataclass, replace
from typing import Any

from sqlalchemy import Connection, select, update

from kaopu.core import events as ev
from kaopu.core.fold import fold
from kaopu.core.graph import unwrap
from kaopu.core.messages import ToolCall
from kaopu.core.outcomes import Failed, Status
from kaopu.store import restores
from kaopu.store.journal import Stream, append_facts, read_entries
from kaopu.store.rewriting import rewrite
from kaopu.store.tables import effects, streams

# The fields, of any event or outcome, that hold or keep what was said. The fold never branches on their content.
_WORDS = frozenset(
    "arguments bound caveats changes degraded detail effects evidence fields images label layout "  # noqa: SIM905
    "memories message note options output outstanding partial pinned reason reasoning remember reply "
    "request resource result review summary text withheld".split()
)

DOUBTFUL = (effects.c.status == Status.SUBMITTED) | effects.c.attention.is_not_distinct_from("parked")


def seal(db: Connection, chat: str, stream: Stream, pseudonym: str, now: float) -> None:
    """Does nothing to a chat that has no effect in doubt."""
    name, own = f"{pseudonym}-{stream.id}", (effects.c.owner == stream.owner) & (effects.c.chat == chat)
    doubtful = DOUBTFUL | effects.c.key.in_(_perhaps_sent(db, stream))
    if not (keys := set(db.scalars(select(effects.c.key).where(own, doubtful)))):
        return
    calls: set[str] = set()

    def note(opened: ev.EffectOpened) -> ev.EffectOpened:
        """Most of an effect's events name it by its call, so a first pass finds the calls and changes nothing."""
        if opened.key in keys:
            calls.add(opened.call)
        return opened

    def unless_in_doubt(event: ev.Event) -> Any:
        kept = getattr(event, "key", None) in keys or getattr(event, "call", None) in calls
        return event if kept and not isinstance(event, ev.CallAsked) else _wordless(event)

    rewrite(db, stream.owner, stream.id, ev.EffectOpened, note)
    rewrite(db, stream.owner, stream.id, ev.Event, unless_in_doubt)
    blank = {"label": "", "resource": "", "note": "", "attention": None, "request": None}
    db.execute(update(effects).where(own, ~doubtful).values(blank))
    db.execute(update(effects).where(own).values(chat=name))
    db.execute(update(streams).where(streams.c.id == stream.id).values(name=name, erasure=pseudonym))
    append_facts(db, stream, [ev.CancelRequested(f"cancel:{pseudonym}:{stream.head}")], now)


def _perhaps_sent(db: Connection, stream: Stream) -> list[str]:
    """Effects that are unsent on record, but may have left in a history that a restore erased.

    Cancelling the chat has each of them looked up or parked.
    """
    if not (restored := restores.restored(db, stream.id, stream.head)):
        return []
    every = fold(read_entries(db, stream)).by_key.values()
    return [one.key for one in every if one.status is Status.VALIDATED and one.unsent_at <= restored]


def _wordless(whole: Any) -> Any:
    changes: dict[str, Any] = {}
    for name, value in vars(whole).items():
        if value is None or (name == "reason" and isinstance(whole, ev.TurnStopped | Failed)):
            continue
        if name in _WORDS:
            changes[name] = None if is_dataclass(value) else type(value)()
        elif name == "outcome":
            changes[name] = _wordless(value)
        elif name == "stages":
            changes[name] = tuple(replace(stage, goal="", premise="") for stage in value)
        elif name == "calls":
            changes[name] = tuple(ToolCall(unwrap(call)[0], "{}", call.id) for call in value)
        elif name == "choice":
            changes[name] = {**value, "matches": []}
        elif name == "problem" and value:
            changes[name] = "…"
    return replace(whole, **changes)

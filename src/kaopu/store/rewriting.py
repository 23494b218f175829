"""Taking words out of a chat's recorded events, archived ones too. Nothing else ever changes an event.

Each event keeps its place. The chat's `revision` goes up, so a state that was folded earlier is folded again.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TypeVar

from sqlalchemy import Connection, delete, select, update

from kaopu.core.events import EVENTS, FORMAT, Event
from kaopu.store.archive import packs
from kaopu.store.codec import decode, digests, encode
from kaopu.store.journal import put_blobs, read_blob
from kaopu.store.tables import blobs, events, streams

E = TypeVar("E", bound=Event)


def rewrite(db: Connection, owner: str, stream: int, kind: type[E], change: Callable[[E], E]) -> None:
    """Put `change(event)` in the place of each of the chat's events of this kind. Hold the owner's scope."""
    key, ours = str(stream), events.c.stream == stream
    types = {name for name, one in EVENTS.items() if issubclass(one, kind)}
    archived = cache(lambda: {row["digest"]: row["value"] for row in packs.get(db, blobs, owner, key)})
    long: dict[str, str] = {}
    freed: set[str] = set()

    def blob(digest: str) -> str:
        return archived().get(digest) or read_blob(db, stream, digest)

    def changed(row: packs.Row) -> packs.Row:
        if row["type"] not in types:
            return row
        event = decode(row["type"], row["format"], row["data"], blob)
        if not isinstance(event, kind) or (new := change(event)) == event:
            return row
        freed.update(digests(row["data"]))
        return {**row, "format": FORMAT, "data": encode(new, long)}

    revised = packs.change(db, events, owner, key, changed)
    for row in map(dict, db.execute(select(events).where(ours, events.c.type.in_(types))).mappings().all()):
        if (new := changed(row)) is not row:
            place = update(events).where(events.c.position == row["position"])
            db.execute(place.values(format=new["format"], data=new["data"]))
            revised = True
    if not revised:
        return
    db.execute(update(streams).where(streams.c.id == stream).values(revision=streams.c.revision + 1))
    put_blobs(db, stream, {digest: value for digest, value in long.items() if digest not in freed})
    if freed:
        # A long string is stored once for its chat, so another event may still hold it.
        live = db.scalars(select(events.c.data).where(ours))
        for data in (*live, *(row["data"] for row in packs.get(db, events, owner, key))):
            freed.difference_update(digests(data))
        db.execute(delete(blobs).where(blobs.c.stream == stream, blobs.c.digest.in_(freed)))
        packs.change(db, blobs, owner, key, lambda row: None if row["digest"] in freed else row)

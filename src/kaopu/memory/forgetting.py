"""Forgetting: an item's text leaves the stored events, with every copy that memory made of it or gave to a chat."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

from sqlalchemy import Connection, delete, select

from kaopu.core.errors import NotFound
from kaopu.core.events import MessageRead
from kaopu.core.memory import Memory
from kaopu.search.cache import vector_key
from kaopu.search.stored import VECTORS, erase_vectors
from kaopu.store.rewriting import rewrite
from kaopu.store.served import requests
from kaopu.store.tables import streams

from . import events
from .events import Event
from .profile import ID_PREFIX, fold
from .ranking import embedded
from .view import CUT, echoes, episode

QUOTABLE = 12  # bytes; an episode that holds a shorter text, such as "gold", need not be a copy of it
_ITEM = re.compile(rf'^{{"item":{{"id":"({ID_PREFIX}\d+)"'.encode())


def changes(stream: Sequence[Event], id: str) -> list[Event]:
    """The events to overwrite. An item takes its history, the turns that stated it, and the assistant's echoes."""
    profile = fold(stream)
    episodes = {event.position: episode(event) for event in stream if event.type == "episode"}
    gone = {position for position, item in episodes.items() if item.id == id}
    places = {(episodes[position].chat, episodes[position].turn) for position in gone} - {(None, None)}
    named, _ = profile.statements.get(id, (None, None))
    slots = [
        slot
        for slot in profile.slots.values()
        if slot is named
        or any((s.event.data.get("chat"), s.event.data.get("turn")) in places for s in slot.steps)
    ]
    if not gone and not slots:
        raise NotFound(f"There is no memory {id!r} for this user. List them to see the ids.")
    versions = [version for slot in slots for version in slot.versions]
    heard = [event for version in versions for event in version.heard]
    places |= {(event.data["chat"], event.data["turn"]) for event in heard} - {(None, None)}
    texts = {event.data["text"] for event in heard}
    gone |= {step.event.position for slot in slots for step in slot.steps}
    gone |= {
        position
        for position, item in episodes.items()
        if (item.chat, item.turn) in places
        or any(text in item.text for text in texts if len(text.encode()) >= QUOTABLE)
        or (item.source == "assistant" and any(echoes(item, version) for version in versions))
    }
    changed = [replace(event, type="blank", data={}) for event in stream if event.position in gone]
    # "I am allergic to nuts and eggs" is the text of two items, and one of them stays.
    for event in stream:
        if event.type == "stated" and event.position not in gone and event.data["text"] in texts:
            values = (re.escape(e.data["value"]) for e in heard if e.data["text"] == event.data["text"])
            text = re.sub("|".join(values), CUT, event.data["text"], flags=re.IGNORECASE)
            changed.append(replace(event, data={**event.data, "text": text}))
    return changed


def redact(connection: Connection, user: str, chats: Iterable[int], stream: Sequence[Event]) -> None:
    """Take the text out of whatever these chats recalled and `stream` no longer has.

    The entry stays, since its source decides whether the chat has been exposed to untrusted text.
    """
    episodes = {episode(event).id for event in stream if event.type == "episode"}
    statements = fold(stream).statements

    @cache
    def as_it_stands(item: Memory) -> Memory:
        if item.id in episodes:
            return item
        slot, _ = statements.get(item.id, (None, None))
        if not slot:
            return replace(item, text=CUT, key=None, value=None, negated=False)
        said = [e.data for version in slot.versions for e in version.heard if e.data["value"] == item.value]
        texts = [data["text"] for data in said] or [CUT]
        return item if item.text in texts else replace(item, text=texts[-1])

    def change(read: MessageRead) -> MessageRead:
        return replace(read, memories=tuple(map(as_it_stands, read.memories)))

    for chat in chats:
        rewrite(connection, user, chat, MessageRead, change)


def _drop_replies(connection: Connection, user: str, ids: set[bytes]) -> None:
    """The server keeps its reply to a rollback or a confirmation for a while, and that reply quotes the item."""
    replies = connection.execute(select(requests.c.key, requests.c.body).where(requests.c.owner == user))
    for key in [key for key, body in replies if ids.intersection(_ITEM.findall(body or b""))]:
        connection.execute(delete(requests).where(requests.c.key == key))


def forget(connection: Connection, user: str, id: str, now: float, embedder: str | None) -> None:
    changed = changes(events.read(connection, user), id)
    events.overwrite(connection, user, changed)
    _drop_replies(connection, user, {f"{ID_PREFIX}{event.position}".encode() for event in changed})
    events.append(connection, user, [Event("forgotten", now, {"id": id})])
    stream = events.read(connection, user)
    chats = connection.scalars(select(streams.c.id).where(streams.c.owner == user)).all()
    redact(connection, user, chats, stream)
    # A vector's key does not say what it was made from, so all go but those known to be of something else.
    kept: set[str] = set()
    if embedder:
        items = [*(episode(event) for event in stream if event.type == "episode"), *fold(stream).items(now)]
        kept = {vector_key(user, embedder, embedded(item)) for item in items}
    keys = connection.scalars(select(VECTORS.c.key).where(VECTORS.c.owner == user))
    erase_vectors(connection, user, [key for key in keys if key not in kept])

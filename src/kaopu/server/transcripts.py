"""A chat as its user saw it, from the journal."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from functools import partial

from kaopu.core import events as ev
from kaopu.core.fold import apply
from kaopu.core.state import ChatState
from kaopu.runtime.chat import Chat
from kaopu.runtime.runtime import Runtime
from kaopu.server.feeds import reply_to
from kaopu.server.shapes import Line, Reply, Transcript
from kaopu.store.journal import Address

LONG = 200  # events from which a chat's reading is kept
MAX_KEPT = 32
LINGER = 300.0  # seconds for which one is kept

_ACTS = {ev.FormApproved: "approve", ev.FormRejected: "reject", ev.FormAmended: "amend"}


@dataclass
class _Reading:
    stream: int | None = None
    used: float = 0
    state: ChatState = field(default_factory=ChatState)
    lines: list[Line] = field(default_factory=list)

    def go_on(self, chat: str, entries: list[ev.Entry]) -> None:
        for entry in entries:
            apply(self.state, entry.event, entry.at)
            if shown := self._shown(chat, entry.event):
                self.lines.append(Line.model_validate({"seq": entry.seq, "at": entry.at, **shown}))

    def _shown(self, chat: str, event: ev.Event) -> dict[str, object] | None:
        match event:
            case ev.UserSaid():
                return {"kind": "message", "text": event.text}
            case ev.FormApproved() | ev.FormRejected() | ev.FormAmended():
                return {"kind": _ACTS[type(event)], "form_id": event.form}
            case ev.CancelRequested() if self.state.inputs[event.id]:
                return {"kind": "cancel"}
            case ev.TurnPaused() | ev.TurnEnded():
                reply = Reply.of(self.state.outcomes[event.turn], chat)
                # A form that its own correction replaced ends without a word.
                if {effect.code for effect in reply.effects} != {"superseded"}:
                    return {"kind": "reply", "text": reply.text, "reply": reply}
        return None


class Transcripts:
    """A page reads its chat after every turn, so a long chat is read on from where the last reading stopped."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._kept: dict[str, _Reading] = {}  # the least recently used first

    async def page(self, chat: Chat, before: int | None, limit: int) -> Transcript:
        compute, cache = partial(self._page, chat, before, limit), self._runtime.cache
        if not cache or not (stream := await self._runtime.journal.find(chat.id)):
            return await compute()
        name, version = ["transcript", chat.id, before, limit], [stream.id, stream.head]
        return await cache.get(chat.user, name, version, compute, Transcript)

    def prune(self) -> None:
        old = self._runtime.clock.now() - LINGER
        self._kept = {name: kept for name, kept in list(self._kept.items())[-MAX_KEPT:] if kept.used > old}

    async def _page(self, chat: Chat, before: int | None, limit: int) -> Transcript:
        reading = self._kept.pop(chat.id, None) or _Reading()  # taken out, so that no other request shares it
        address = Address(chat.id, chat.user, chat.agent)
        stream, entries = await self._runtime.journal.read(address, reading.stream, reading.state.head)
        if not stream or stream.id != reading.stream:
            reading = _Reading(stream.id if stream else None)
        await asyncio.to_thread(reading.go_on, chat.id, entries)
        state, lines = reading.state, [line for line in reading.lines if not before or line.seq < before]
        page = Transcript(
            chat_id=chat.id,
            agent=chat.agent,
            lines=lines[-limit:],
            next=lines[-limit].seq if len(lines) > limit else None,
            waiting=[await reply_to(chat, wait) for wait in state.waiting],
            running=next((name for name in reversed(state.inputs) if not state.answered(name)), None),
        )
        if state.head >= LONG:
            reading.used, self._kept[chat.id] = self._runtime.clock.now(), reading
            self.prune()
        return page

"""A chat as its user saw it, from the journal."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate

from kaopu.core import events as ev
from kaopu.core.fold import apply
from kaopu.core.state import ChatState
from kaopu.runtime.chat import Chat
from kaopu.runtime.runtime import Runtime
from kaopu.server.feeds import reply_to
from kaopu.server.folds import Folds
from kaopu.server.shapes import Line, Reply, Transcript
from kaopu.store.journal import Address

MAX_KEPT = 32
PAGE = 1_000_000  # characters of a page's lines, unless one line alone has more

_ACTS = {ev.FormApproved: "approve", ev.FormRejected: "reject", ev.FormAmended: "amend"}


@dataclass
class _Reading:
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
        self._readings = Folds(runtime, _Reading, MAX_KEPT)

    async def page(self, chat: Chat, before: int | None, limit: int) -> Transcript:
        compute, cache = partial(self._page, chat, before, limit), self._runtime.cache
        if not cache or not (stream := await self._runtime.journal.find(chat.id)):
            return await compute()
        name, version = ["transcript", chat.id, before, limit], [stream.id, stream.head]
        return await cache.get(chat.user, name, version, compute, Transcript)

    def prune(self) -> None:
        self._readings.prune()

    async def _page(self, chat: Chat, before: int | None, limit: int) -> Transcript:
        async with self._readings.of(Address(chat.id, chat.user, chat.agent)) as reading:
            state, lines = reading.state, [line for line in reading.lines if not before or line.seq < before]
            sizes = accumulate(len(line.text) for line in reversed(lines[-limit:]))
            limit = max(1, sum(size <= PAGE for size in sizes))
            return Transcript(
                chat_id=chat.id,
                agent=chat.agent,
                lines=lines[-limit:],
                next=lines[-limit].seq if len(lines) > limit else None,
                waiting=[await reply_to(chat, wait) for wait in state.waiting],
                running=next((name for name in reversed(state.inputs) if not state.answered(name)), None),
            )

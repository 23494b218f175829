"""Finished turns, and the events that they leave in memory."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from . import events
from .events import Event
from .extract import extract
from .private import masked
from .profile import Statement
from .replies import extract_reply, leans_on_last_turn, withdrawn
from .rules import DAY

PASSAGE = 800  # characters; a longer text is stored as several episodes, so that recall gives only its part
MAX_KEPT = 40_000  # characters of one text; the journal has the rest


@dataclass(frozen=True, slots=True)
class Turn:
    """What was said in one turn of a chat.

    `tools` has each tool's name and its conclusion. `conclusion` is the result of a task that this turn finished.
    `corrects` are earlier turns that are no longer to be recalled, since this one changed what they asked for.
    """

    chat: str
    number: int
    at: float
    user: str = ""
    reply: str = ""
    tools: Sequence[tuple[str, str]] = ()
    conclusion: str = ""
    corrects: Sequence[int] = ()
    clean: bool = False  # no untrusted text had entered the chat


def origin(chat: str, number: int, part: str = "") -> str:
    return json.dumps([chat, number, part])


def _passages(text: str) -> Iterator[str]:
    while len(text) > PASSAGE:
        ends = (text.rfind(end, PASSAGE // 2, PASSAGE) for end in ("\n", "。", ". ", " ", "，"))
        cut = next((end + 1 for end in ends if end > 0), PASSAGE)
        yield text[:cut]
        text = text[cut:]
    yield text


class Reading:
    """A turn with its secrets masked, and what the rules found in the user's words and in those alone."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.user = masked(turn.user[:MAX_KEPT])
        self.statements = extract(self.user)
        self.origin = origin(turn.chat, turn.number)
        self.leans = not self.statements and leans_on_last_turn(self.user)
        self.before = [origin(turn.chat, turn.number - 1, part) for part in ("", "reply")]
        self.corrected = [origin(turn.chat, number) for number in turn.corrects]
        self._reply = masked(turn.reply[:MAX_KEPT])
        self._tools = [(name, masked(text[:MAX_KEPT])) for name, text in turn.tools]
        self._conclusion = masked(turn.conclusion[:MAX_KEPT]).strip()

    def stated(self, statement: Statement) -> Event:
        turn = self.turn
        # Asking three times in one sitting is impatience, not a habit.
        occasion = f"{turn.chat}/{turn.at // DAY:.0f}" if statement.type == "habit" else self.origin
        return statement.event(turn.at, chat=turn.chat, turn=turn.number, occasion=occasion)

    def events(self, known: Mapping[str | None, Event]) -> list[Event]:
        """The first has the turn's origin, and the reply's last passage has one too, for the next turn to find."""
        user, statements = self.user, self.statements
        said, asked = (known[o].data.get("text", "") if o in known else "" for o in self.before)
        if self.leans and asked:
            # "What is your PIN?" makes a secret of a bare answer.
            label = asked[-40:].rstrip("?？.。:： ")
            if not user.isalpha() and not masked(f"{label}: {user}").endswith(user):
                user = masked(f"password: {user}").removeprefix("password: ")
        if self.leans:
            statements = list(extract_reply(user, said, asked))
        made = self._episodes(user, "user", "user") or [Event("blank", self.turn.at, {})]
        made[0] = replace(made[0], origin=self.origin)
        for earlier in filter(None, map(known.get, self.corrected)):
            statements = [*withdrawn(earlier.data.get("text", ""), user, statements), *statements]
        made += map(self.stated, statements)
        made += (
            Event("corrected", self.turn.at, {"chat": self.turn.chat, "corrects": n})
            for n in self.turn.corrects
        )
        for name, text in self._tools:
            made += self._episodes(text, "tool", name)
        if reply := self._episodes(self._reply, "assistant", "assistant"):
            made += [
                *reply[:-1],
                replace(reply[-1], origin=origin(self.turn.chat, self.turn.number, "reply")),
            ]
        if text := next(_passages(self._conclusion)):
            made.append(self.stated(Statement(text, "conclusion", text, source="task")))
        return made

    def _episodes(self, text: str, source: str, speaker: str) -> list[Event]:
        where = {"source": source, "speaker": speaker, "chat": self.turn.chat, "turn": self.turn.number}
        where |= {"clean": True} if self.turn.clean and source != "user" else {}
        return [Event("episode", self.turn.at, {"text": p, **where}) for p in _passages(text) if p.strip()]


def record(
    connection: Connection, user: str, agent: str | None, readings: Sequence[Reading]
) -> list[Reading]:
    """Append the turns that are not there yet, and give those."""
    wanted = {name for r in readings for name in (r.origin, *r.corrected, *(r.before if r.leans else ()))}
    known = events.find(connection, user, wanted)
    fresh, made = [], []
    for reading in readings:
        if reading.origin not in known:
            fresh.append(reading)
            made += (new := reading.events(known))
            known |= {event.origin: event for event in new}
    events.append(connection, user, made, agent)
    return fresh

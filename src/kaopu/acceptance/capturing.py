"""A real chat into a case."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

from kaopu.core import events as ev
from kaopu.core.errors import InputError
from kaopu.core.fold import apply
from kaopu.core.messages import ToolCall
from kaopu.core.outcomes import Confirm, Question
from kaopu.core.state import ChatState
from kaopu.core.task import HOUSEKEEPING
from kaopu.core.values import loads
from kaopu.memory.private import masked
from kaopu.runtime import direct
from kaopu.runtime.masking import mask

_PERSONAL = re.compile(
    r"(?:^|_)(?:name|payee|holder|recipient|to|customer|contact|buyer|patient|student|address|street|birthday)$"
    r"|姓名|收款人|户名|地址",
    re.IGNORECASE,
)
_INTRODUCED = re.compile(
    r"(?:我叫|我的名字[是叫]|我住在|地址[是:：])\s?(\w{2,40})"
    r"|(?i:my name is|call me|i live at) ((?:[A-Z\d][\w'-]{0,30} ?){1,5})"
)
_EMAIL = r"(?<![A-Za-z0-9._+-])[A-Za-z0-9._+-]{1,64}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63}){1,8}"


def case_from(name: str, journal: Iterable[ev.Entry], also: Iterable[str] = ()) -> dict[str, Any]:
    """The user's inputs, the model's replies as a script, and what happened as the expectations.

    Masked are secrets, long numbers, email addresses, the words in `also`, and names and addresses that
    are introduced as such or held by a field that is named so. Each keeps one stand-in throughout.
    """
    state, turns = ChatState(), list[dict[str, Any]]()
    for entry in journal:
        apply(state, event := entry.event, entry.at)
        if given := _input(event):
            turns.append({**given, "script": [], "expect": {}})
        elif turns:
            _note(turns[-1], event, state)
    if not turns:
        raise InputError("The chat has no messages.")
    words = {*also, *(word for turn in turns for word in _personal(turn))}
    hide = _Masker(word for word in words if word.strip())
    return {"name": name, "turns": [{k: _masked(k, v, hide) for k, v in t.items() if v} for t in turns]}


def _input(event: ev.Event) -> dict[str, Any] | None:
    match event:
        case ev.UserSaid():
            call = direct.call_in(event)
            return {"call": _call(call)} if call else {"say": event.text or "(an image)"}
        case ev.FormApproved() | ev.FormRejected():
            return {"form": "approve" if isinstance(event, ev.FormApproved) else "reject"}
        case ev.FormAmended():
            return {"amend": event.changes}
        case ev.ReviewDecided():
            return {"review": "allow" if event.allowed else "deny"}
    return None


def _note(turn: dict[str, Any], event: ev.Event, state: ChatState) -> None:
    expect = turn["expect"]
    match event:
        case ev.ModelReplied():
            turn["script"].append([_call(call) for call in event.calls] or event.text)
        case ev.CallStarted() | ev.EffectOpened() | ev.FrameOpened():
            called = state.calls[event.call].name
            if "say" in turn and called not in HOUSEKEEPING:
                expect.setdefault("intent", called)
        case ev.EffectSubmitted() if effect := state.calls[event.call].effect:
            expect.setdefault("effects", []).append({effect.call.name: effect.arguments})
        case ev.TurnPaused() | ev.TurnEnded():
            expect["outcome"] = event.outcome.kind
            if isinstance(event.outcome, Confirm | Question) and event.outcome.fields:
                expect["slots"] = {name: field.value for name, field in event.outcome.fields.items()}


def _call(call: ToolCall) -> dict[str, Any]:
    try:
        arguments = loads(call.arguments or "{}")
    except InputError:
        arguments = {}
    return {call.name: arguments if isinstance(arguments, dict) else {}}


def _personal(value: Any, field: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _personal(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _personal(item, field)
    elif isinstance(value, str):
        if _PERSONAL.search(field) and len(value) > 1 and "@" not in value:
            yield value
        yield from ((found[1] or found[2]).strip() for found in _INTRODUCED.finditer(value))


class _Masker:
    def __init__(self, words: Iterable[str]) -> None:
        whole = (
            rf"(?<![A-Za-z]){re.escape(word)}(?![A-Za-z])" for word in sorted(words, key=len, reverse=True)
        )
        self._pattern = re.compile("|".join([_EMAIL, *whole]), re.IGNORECASE)
        self._stand_ins: dict[str, str] = {}

    def __call__(self, text: str) -> str:
        return masked(mask(self._pattern.sub(self._stand_in, text)))

    def _stand_in(self, found: re.Match[str]) -> str:
        new = f"person{len(self._stand_ins) + 1}" + ("@example.com" if "@" in found[0] else "")
        return self._stand_ins.setdefault(found[0].casefold(), new)


def _masked(field: str, value: Any, hide: _Masker) -> Any:
    if isinstance(value, dict):
        return {name: _masked(name, item, hide) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked(field, item, hide) for item in value]
    if field in ("form", "review", "intent", "outcome") or not isinstance(value, str | int):
        return value
    # A value is read beside its field's name, which may be all that marks it as a password.
    label = f"{field.replace('_', ' ')}: "
    hidden = hide(label + str(value)).partition(": ")[2]
    return value if hidden == str(value) else hidden

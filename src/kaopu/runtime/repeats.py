"""Whether a model is repeating an effect that has just succeeded. Pure, as `decide` is.

A repeat gets the first one's result. It goes ahead only if the user's own words can be read as asking for it.
Equal calls in one reply are no accident of this kind, and each gets its own form.
"""

from __future__ import annotations

import re
from typing import Any

from kaopu.core.errors import InputError
from kaopu.core.outcomes import Status
from kaopu.core.state import Call, ChatState, Effect
from kaopu.core.values import as_text, dumps, gist, loads
from kaopu.runtime.untrusted import holds_whole

#: An argument that no effect declares, in which a model quotes the user's request for a repeat.
AGAIN = "user_asked_again"

_COUNTS = {
    **dict.fromkeys(("twice", "double", "both", "two", "两", "兩", "二", "俩"), 2),
    **dict.fromkeys(("thrice", "three", "三"), 3),
    **{word: n for n, word in enumerate(("four", "five", "six", "seven", "eight", "nine", "ten"), 4)},
    **{word: n for n, word in enumerate("四五六七八九十", 4)},
}
_COUNT = re.compile(
    rf"\b({'|'.join(filter(str.isascii, _COUNTS))})\b|\b(\d{{1,3}}) ?(?:times|x)\b"
    r"|(?<![第\d])([两兩二三四五六七八九十]|\d{1,3}) ?[次遍回笔筆份张張个個单]"
)
_ONCE_MORE = re.compile(r"\b(?:again|another|more|same|repeat|second)\b|再|又|还要|同样|重复")


def repeated(state: ChatState, call: Call) -> Call | None:
    """The earlier call that this one would do a second time by accident, if there is one."""
    frame, turn = call.frame, call.frame.turn
    if frame.workflow or frame.routed or call.undoes or call.needs or call.effects:
        return None
    if (arguments := _arguments(call)) is None:
        return None
    text = turn.said.text
    if isinstance(quote := arguments.pop(AGAIN, None), str) and quote.strip() and quote.strip() in text:
        return None
    ours = [effect for effect in turn.settled if not effect.undo]
    if same := [effect for effect in ours if _is_same(effect, call, arguments)]:
        # With no form, it may be a step that is rightly taken again once something else has changed.
        changed_since = same[-1].check and not same[-1].check.confirm and same[-1] is not ours[-1]
        done = sum(effect.call.name == call.name for effect in ours)
        return None if changed_since or done < _times_asked(text, arguments) else same[-1].call
    latest = next((e for e in reversed(state.by_key.values()) if e.call.frame.turn is not turn), None)
    if (
        not latest
        or latest.status is not Status.SUCCESS
        or latest.undo
        or not _is_same(latest, call, arguments)
    ):
        return None
    before = latest.call.frame.turn
    is_last_turn = [number for _, number in state.starts[-2:]] == [before.number, turn.number]
    asks_anew = text == before.said.text or _ONCE_MORE.search(text.lower()) or not arguments
    named = any(holds_whole(text, value) for value in arguments.values())
    return latest.call if is_last_turn and not (asks_anew or named or ours) else None


def instead(first: Call) -> str:
    """What the model is given for a repeat of `first`."""
    return (
        f"Not done a second time. The same call was carried out already, with the result {as_text(first.result)}\n"
        "Only if the user asked for it more than once, call it "
        f'with the added argument "{AGAIN}": the exact words in which they did.'
    )


def _arguments(call: Call) -> dict[str, Any] | None:
    try:
        arguments = loads(call.arguments or "{}")
    except InputError:
        return None
    return arguments if isinstance(arguments, dict) else None


def _is_same(effect: Effect, call: Call, arguments: dict[str, Any]) -> bool:
    """Case, the spelling of a number and a default that is spelled out make no other request."""
    if effect.call.name != call.name or effect.call is call:
        return False
    first = _arguments(effect.call) or {}
    first.pop(AGAIN, None)
    fields = effect.check.fields if effect.check else {}
    defaults = {name: field.value for name, field in fields.items() if field.source == "default"}
    return gist(dumps(defaults | arguments)) in (gist(dumps(defaults | first)), gist(dumps(effect.arguments)))


def _times_asked(text: str, arguments: dict[str, Any]) -> int:
    """The most times that a message can be read as asking for one effect."""
    text = text[:10_000].lower()
    values = [as_text(value).lower() for value in arguments.values() if value not in ("", None)]
    words = ("".join(found) for found in _COUNT.findall(text))
    counts = [n for word in words if str(n := _COUNTS.get(word) or int(word)) not in values]
    figures = [value for value in values if any(map(str.isdigit, value))]
    mentions = min((len(re.findall(rf"(?<![\d.]){re.escape(v)}(?!\d)", text)) for v in figures), default=1)
    return max(
        1,
        mentions,
        *counts,
        2 * bool(re.search(r"\banother\b|\band again\b|(?:然后|，|,)\s*再.{0,12}一[次遍笔]", text)),
    )

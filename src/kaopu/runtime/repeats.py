"""Whether a model is repeating an effect that has just succeeded. Pure, as `decide` is.

A repeat gets the first one's result. It goes ahead only if the user's own words can be read as asking for it.
Equal calls in one reply are no accident of this kind, and each gets its own form.
"""

from __future__ import annotations

import re
from typing import Any

from kaopu.core.errors import InputError
from kaopu.core.outcomes import Status
from kaopu.core.phrases import is_question
from kaopu.core.state import Call, ChatState, Effect
from kaopu.core.values import as_text, dumps, gist, loads
from kaopu.runtime.untrusted import holds_whole

#: An argument that no effect declares, in which a model quotes the user's request for a repeat.
AGAIN = "user_asked_again"

#: How the result for a repeat begins.
NOT_AGAIN = "Not done a second time."

# These spare a model the step of quoting the user. Whatever they miss, it can still quote.
_COUNTS = {
    "twice": 2,
    "thrice": 3,
    "两": 2,
    "兩": 2,
    **{
        word: n for n, word in enumerate(("two", "three", "four", "five", "six", "seven", "eight", "nine"), 2)
    },
    **{word: n for n, word in enumerate("二三四五六七八九十", 2)},
}
_NUMBER = rf"\d{{1,3}}|{'|'.join(_COUNTS)}"
_COUNT = re.compile(rf"\b(twice|thrice)\b|(?<![第\da-z])({_NUMBER}) ?(?:times\b|separate\b|[次遍回笔筆])")
_ONCE_MORE = re.compile(
    r"(?<!thanks )(?<!you )\bagain\b|\b(?:another|same|repeat|second|once more|one more)\b"
    r"|再(?![见見会會])|还要|同样|重复"
)
_NEGATION = re.compile(r"(?:\b(?:not|never)|n['’]t)\b|[不别別]")


def repeated(state: ChatState, call: Call) -> Call | None:
    """The earlier call that this one would do a second time by accident, if there is one."""
    frame, turn = call.frame, call.frame.turn
    if frame.workflow or frame.routed or call.undoes or call.needs or call.effects:
        return None
    if (arguments := _arguments(call)) is None:
        return None
    text, quote = turn.said.text[:10_000], arguments.pop(AGAIN, None)
    values = [value for value in arguments.values() if value not in ("", None)]
    # Words that only give the values are the first request.
    restates = isinstance(quote, str) and values and all(holds_whole(quote, value) for value in values)
    if isinstance(quote, str) and quote.strip() and quote.strip() in text and not restates:
        return None
    asking = "" if _NEGATION.search(text.lower()) else text.lower()
    ours = [effect for effect in turn.settled if not effect.undo]
    if same := [effect for effect in ours if _is_same(effect, call, arguments)]:
        # A step such as running the tests is rightly taken again once another kind has changed something.
        changed_since = any(effect.call.name != call.name for effect in ours[ours.index(same[-1]) :])
        return None if changed_since or len(same) < _times_asked(asking, values) else same[-1].call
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
    named = not is_question(text) and any(holds_whole(asking, as_text(value).lower()) for value in values)
    asks_anew = text == before.said.text[:10_000] or _ONCE_MORE.search(asking) or not values
    return latest.call if is_last_turn and not (asks_anew or named or ours) else None


def instead(first: Call) -> str:
    """What the model is given for a repeat of `first`."""
    return (
        f"{NOT_AGAIN} The same call was carried out already, with the result {as_text(first.result)}\n"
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
    if effect.call.name != call.name:
        return False
    first = _arguments(effect.call) or {}
    first.pop(AGAIN, None)
    fields = effect.check.fields if effect.check else {}
    defaults = {name: field.value for name, field in fields.items() if field.source == "default"}
    return gist(dumps(defaults | arguments)) in (gist(dumps(defaults | first)), gist(dumps(effect.arguments)))


def _times_asked(text: str, values: list[Any]) -> int:
    """How often a message asks for one effect: by a count, by "again", or by giving its figures more than once."""
    counts = [_COUNTS.get(word) or int(word) for word in map("".join, _COUNT.findall(text))]
    figures = [figure for value in values if any(map(str.isdigit, figure := as_text(value).lower()))]
    mentions = min((len(re.findall(rf"(?<![\d.]){re.escape(f)}(?!\d)", text)) for f in figures), default=1)
    # "Again" before any value speaks of an earlier turn, and 再 alone is "then".
    follows = re.search(
        r"(?:,|，|\band\b|\bthen\b|然后).{0,20}(?:\bagain\b|\banother\b|再.{0,8}一[次遍笔])", text
    )
    return max(1, mentions, *counts, 2 * bool(follows))

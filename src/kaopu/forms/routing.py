"""Which messages start a form, and which withdraw one that is waiting for approval.

An open form can be approved with one click, so it stays open only beside a message that is plainly about
something else. Any other goes to the form's check, which shows it anew or asks.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from kaopu.core.outcomes import Answer, Confirm
from kaopu.forms.draft import Draft
from kaopu.forms.kinds import Doubt
from kaopu.forms.reading import Reader, Reading
from kaopu.forms.words import MAX_LENGTH, bare, has, move_of, phrase
from kaopu.tools import Call, Context

if TYPE_CHECKING:
    from kaopu.forms.form import Form

Route = Callable[[Context[Any], str], Awaitable[Call | Confirm | Answer | None]]


def route_forms(**forms: Form[Any]) -> Route:
    """An agent's route for these effects, each with its form. Put it last: it takes what may be an objection."""

    async def route(ctx: Context[Any], text: str) -> Call | Confirm | Answer | None:
        shown = ctx.form if ctx.form and ctx.form.effect in forms and not ctx.question else None
        if shown and move_of(text) == "yes":
            return Answer(phrase("use_the_form", ctx.language))
        objects = False
        for effect, form in forms.items():
            own = shown if shown and shown.effect == effect else None
            answers = ctx.question and tuple(ctx.question.fields) == form.shown
            if answers or not (own or form.grammar.may_ask(text)):
                continue
            try:
                draft = Draft(form, await form.data(ctx), ctx.language)
            except Exception:
                if shown:
                    return shown  # it may be an objection; the check meets the same fault, and reports it
                raise
            reading = form.read(draft, text)
            if own and not (reading and _is_another(draft, own, reading, text)):
                if reading and reading.said:
                    return own
                objects = not _is_unrelated(draft, text)
            elif reading and (reading.intent or reading.terse) and (reading.said or not reading.corrects):
                return Call(effect, **reading.said)
        return shown if objects else None

    return route


def _is_another(draft: Draft[Any], shown: Confirm, reading: Reading, text: str) -> bool:
    """Beside 500 to 张三, 给王五转300 is a new request. 转800, 给张三转800 and "send it to Mom" are corrections."""
    if not reading.intent or draft.form.read_lines(text) or draft.has_sum(text):
        return False
    if has("another", text) and not reading.corrects:
        return True
    first = draft.form.shown[0]
    if first not in reading.said or reading.corrects or has("refers", text):
        return False
    values = {name: draft.kinds[name].read(reading.said[name]) for name in reading.said.keys() & draft.kinds}
    if Doubt("unknown") in values.values() or not draft.form.grammar.needed <= values.keys():
        return False  # with less than a whole request, it is not plain that the first is still wanted
    same = {name for name in values if draft.form.words_for(values[name]) == str(shown.arguments[name])}
    return first not in same or same == values.keys()


def _is_unrelated(draft: Draft[Any], text: str) -> bool:
    """A courtesy, or a real question that has no value and nothing against the form."""
    if not bare(text) or move_of(text) in ("why", "thanks"):
        return True
    if len(text) > MAX_LENGTH or move_of(text) or not has("question", text):
        return False
    if any(has(kind, text) for kind in ("objects", "instead", "not", "proposes")):
        return False
    values = Reader(draft.form.grammar, draft.kinds).values(text, strangers=True)
    return not any(value.slot in draft.form.grammar.needed for value in values)

"""What events mean for effects."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from kaopu.core import events as ev, history
from kaopu.core.errors import StoreError
from kaopu.core.fold.rules import on
from kaopu.core.fold.turns import ask, expose, finish, wake
from kaopu.core.outcomes import Answer, Confirm, Failed, Status
from kaopu.core.state import TRANSITIONS, Approval, Call, ChatState, Effect, Turn
from kaopu.core.values import as_text, digest
from kaopu.core.wording import say

SKEW = 10.0  # seconds by which an entry may seem older than the last, without the clock having been set back

# Before they are sent


@on(ev.EffectOpened)
def _opened(state: ChatState, event: ev.EffectOpened, at: float) -> None:
    call = state.calls[event.call]
    call.effect = state.by_key[event.key] = Effect(event.key, call, unsent_at=call.frame.turn.seq)
    call.effects += 1
    call.frame.turn.effects.append(call.effect)


@on(ev.UndoProposed)
def _undo_proposed(state: ChatState, event: ev.UndoProposed, at: float) -> None:
    done, frame = _effect(state, event.call), state.frames[event.frame]
    done.undo = state.calls[f"{event.call}u"] = Call(f"{event.call}u", event.name, "{}", frame, undoes=done)
    frame.undos.append(done.undo)
    frame.turn.calls.append(done.undo)


@on(ev.EffectChecked)
def _checked(state: ChatState, event: ev.EffectChecked, at: float) -> None:
    effect = _unsent(state, event.call, event.round)
    if effect and not (effect.form or effect.attention):  # a late one must not change what a person judges
        effect.check, effect.checked_round, effect.checked_at = event, event.round, event.at
        effect.edits, effect.heard = {}, len(effect.call.answers)
        effect.terms = digest([effect.call.name, event.version, effect.arguments, event.bound])


@on(ev.EffectRefused)
def _refused(state: ChatState, event: ev.EffectRefused, at: float) -> None:
    if effect := _unsent(state, event.call, None if event.presumed else event.round):
        effect.refusal = event.code, event.message
        wake(state, effect.call.frame.turn, attended=False)
        if event.presumed:
            effect.unsent_at, effect.trace = state.head, ""
            _dispute(
                state, effect, f"It may have been sent before a restore, but on_submit said: {event.message}"
            )


@on(ev.EffectTraced)
def _traced(state: ChatState, event: ev.EffectTraced, at: float) -> None:
    if (effect := _unsent(state, event.call)) and effect.trace != "found":
        effect.trace = "" if event.trace == "missing" else event.trace
        effect.unsent_at = effect.unsent_at if effect.trace else state.head


@on(ev.EffectBlocked)
def _blocked(state: ChatState, event: ev.EffectBlocked, at: float) -> None:
    if effect := _unsent(state, event.call):
        effect.round += 1


@on(ev.EffectValidated)
def _validated(state: ChatState, event: ev.EffectValidated, at: float) -> None:
    effect = _move(state, event)
    call = effect.call
    # A form left open by an earlier turn must not pay beside its own correction.
    for turn in state.turns.values():
        if turn is not call.frame.turn and not call.undoes:
            for other in turn.effects:
                if other.call.name == call.name and other.form and not other.call.undoes:
                    other.form, other.refusal = None, ("superseded", "")
                    effect.replaces += (other.check.label,) if other.check else ()
                    wake(state, turn, attended=False)


@on(ev.FormShown)
def _shown(state: ChatState, event: ev.FormShown, at: float) -> None:
    effect = _effect(state, event.call)
    assert effect.check
    effect.forms += 1
    effect.approval, effect.lapsed = None, effect.approval is not None
    effect.form = Confirm(
        effect.check.text,
        id=event.form,
        effect=effect.call.name,
        fields=effect.check.fields,
        expires_at=event.expires_at,
        outstanding=tuple(effect.check.outstanding or ()),
    )
    effect.shown = effect.terms


@on(ev.FormApproved)
def _approved(state: ChatState, event: ev.FormApproved, at: float) -> None:
    effect = _addressed(state, event.id, state.effect_of(event.form))
    if effect and (form := effect.form) and form.id == event.form:
        effect.approval = Approval(event.user, effect.shown, frozenset(form.outstanding), form.expires_at)
        _reopen(state, effect)


@on(ev.FormRejected)
def _rejected(state: ChatState, event: ev.FormRejected, at: float) -> None:
    if effect := _addressed(state, event.id, state.effect_of(event.form)):
        effect.refusal = "rejected", ""
        effect.call.frame.turn.rejected.add(effect.gist)
        _reopen(state, effect)


@on(ev.FormAmended)
def _amended(state: ChatState, event: ev.FormAmended, at: float) -> None:
    effect = _addressed(state, event.id, state.effect_of(event.form))
    if effect and event.form == f"{effect.key}-{effect.forms}":
        effect.edits, effect.edited = effect.edits | event.changes, True
        effect.call.voided += len(effect.call.answers) + bool(effect.call.question)
        effect.approval, effect.call.answers, effect.call.question = None, (), None
        effect.heard = 0
        effect.call.frame.turn.rejected.add(effect.gist)
        _reopen(state, effect)


@on(ev.ReviewDecided)
def _reviewed(state: ChatState, event: ev.ReviewDecided, at: float) -> None:
    effect = _addressed(state, event.id, state.by_key.get(event.key))
    if effect and effect.attention == "review" and effect.round == event.round:
        if event.allowed:
            effect.cleared = effect.terms
        else:
            effect.refusal = "denied", ""
        _reopen(state, effect, attended=False)


def _addressed(state: ChatState, input_id: str, effect: Effect | None) -> Effect | None:
    """Note which turn answers the input, and give the effect if the input can still change it."""
    state.inputs[input_id] = effect.call.frame.turn.number if effect else 0
    return effect if effect and effect.unsent and not effect.refusal else None


def _reopen(state: ChatState, effect: Effect, *, attended: bool = True) -> None:
    effect.form, effect.attention = None, ""
    effect.trace = "" if effect.trace == "unknown" else effect.trace
    effect.round += 1
    wake(state, effect.call.frame.turn, attended=attended)


def _unsent(state: ChatState, call_id: str, round: int | None = None) -> Effect | None:
    call = state.calls.get(call_id)
    effect = call.effect if call else None
    return effect if effect and effect.unsent and round in (None, effect.round) else None


# Once they are sent


@on(ev.EffectSubmitted)
def _submitted(state: ChatState, event: ev.EffectSubmitted, at: float) -> None:
    effect = _move(state, event)
    state.submitted[effect.key] = effect
    effect.sends, effect.presumed, effect.latest = 1, event.presumed, at
    effect.sent_at, effect.sent_uptime, effect.resend_for = at, event.uptime, event.resend_for
    if event.untrusted:
        expose(state, effect.call.frame)


@on(ev.EffectResent)
def _resent(state: ChatState, event: ev.EffectResent, at: float) -> None:
    effect = _effect(state, event.call)
    effect.sends += 1
    effect.lookups, effect.report = 0, None


@on(ev.EffectFlagged)
def _flagged(state: ChatState, event: ev.EffectFlagged, at: float) -> None:
    _effect(state, event.call).attention = event.attention


@on(ev.EffectReported)
def _reported(state: ChatState, event: ev.EffectReported, at: float) -> None:
    if not (effect := state.by_key.get(event.key)):
        return
    refused = event.verdict in ("declined", "asked")
    # Once there are two requests, the refusal of either says nothing of the other.
    declined = refused and (event.lookup or effect.sends == 1)
    effect.set_back |= at < effect.latest - SKEW
    effect.latest = max(effect.latest, at)
    if effect.unsent:  # the call was under way when the store was restored
        effect.unsent_at, effect.trace = 0, "found"
    elif effect.status is Status.SUBMITTED and effect.overruled and event.verdict == "done":
        # The receiver's own word that it is done outranks an operator's that it never arrived.
        effect.verdict = event
    elif effect.verdict or effect.status is Status.FAILED:
        if (
            declined
            if effect.verdict and effect.verdict.verdict == "done"
            else _may_have_acted(effect, event)
        ):
            source = "a lookup" if event.lookup else f"send {event.send}"
            heard = f"{event.verdict}: {event.text or as_text(event.result or '')}".removesuffix(": ")
            _dispute(state, effect, f"After it was settled, {source} reported otherwise ({heard[:500]}).")
    elif event.verdict == "done" or declined:
        effect.verdict = event
    elif event.send == effect.sends:
        effect.report, effect.reported_at = event, at
        effect.lookups += event.lookup
        effect.contested |= refused


def _may_have_acted(effect: Effect, report: ev.EffectReported) -> bool:
    """An operator who says that it never arrived has not allowed for a request that was still on its way."""
    on_its_way = report.verdict == "pending" or (report.verdict == "unknown" and not report.lookup)
    return report.verdict == "done" or (effect.overruled and on_its_way)


@on(ev.OperatorSettled)
def _settled(state: ChatState, event: ev.OperatorSettled, at: float) -> None:
    _addressed(state, event.id, state.by_key.get(event.key))
    if (effect := state.disputed.get(event.key)) and effect.status is not Status.SUBMITTED:
        effect.ruling = event if effect.attention else None
    effect = state.submitted.get(event.key)
    # Nobody can know that it did not happen while a request is on its way.
    if effect and not effect.verdict and (event.happened or effect.report):
        effect.verdict = _word_of(event)
        wake(state, effect.call.frame.turn, attended=False)


def _word_of(operator: ev.OperatorSettled) -> ev.EffectReported:
    verdict: Any = "done" if operator.happened else "declined"
    return ev.EffectReported(operator.key, 0, verdict, result=operator.result, code="not_received")


@on(ev.LookupRequested)
def _lookup_requested(state: ChatState, event: ev.LookupRequested, at: float) -> None:
    _addressed(state, event.id, state.by_key.get(event.key))
    if effect := state.submitted.get(event.key):
        effect.reported_at = effect.retry_at = -math.inf
        wake(state, effect.call.frame.turn, attended=False)


@on(ev.CommitFailed)
def _commit_failed(state: ChatState, event: ev.CommitFailed, at: float) -> None:
    if (call := state.calls.get(event.call)) and call.effect:
        call.effect.retry_at = at + event.wait


@on(ev.EffectSucceeded)
def _succeeded(state: ChatState, event: ev.EffectSucceeded, at: float) -> None:
    effect = _move(state, event)
    assert effect.verdict
    effect.call.frame.turn.settled.append(effect)
    finish(effect.call, effect.verdict.result, effect.verdict.text or None)
    wake(state, effect.call.frame.turn, attended=False)


@on(ev.EffectFailed)
def _failed(state: ChatState, event: ev.EffectFailed, at: float) -> None:
    effect = _move(state, event)
    effect.refusal = event.code, event.message
    call, turn = effect.call, effect.call.frame.turn
    if effect.verdict and effect.verdict.verdict == "asked":
        turn.effects.remove(effect)  # it did no work; the answer starts a new one
        call.effect = None
        ask(call, effect.verdict.text, effect.verdict.result)
    else:
        finish(call, fault=event.code, error=event.message)
    wake(state, turn, attended=False)


# Once they have ended


@on(ev.EffectDisputed)
def _disputed(state: ChatState, event: ev.EffectDisputed, at: float) -> None:
    _dispute(state, effect := state.by_key[event.key], event.note)
    effect.attention = "parked"


@on(ev.DisputeClosed)
def _dispute_closed(state: ChatState, event: ev.DisputeClosed, at: float) -> None:
    effect = state.disputed.pop(event.key)
    assert effect.ruling
    if event.happened != (effect.status is Status.SUCCESS):
        effect.status = Status.SUCCESS if event.happened else Status.FAILED
        effect.verdict, effect.refusal = _word_of(effect.ruling), ("not_received", "")
        truth = "carried out after all" if event.happened else "not carried out after all"
        label = _label(effect)
        state.notes.append(history.note(f"An operator has corrected the record. This was {truth}: {label}"))
        _restate(state, effect.call.frame.turn)
    effect.attention, effect.dispute, effect.ruling = "", "", None
    effect.rulings += 1


def _restate(state: ChatState, turn: Turn) -> None:
    """Whoever repeats an input of the turn gets the corrected record, and nothing that rested on the old one."""
    if turn.number in state.turns:
        wake(state, turn, attended=False)
        return
    text = "\n".join(
        say("done" if effect.status is Status.SUCCESS else "not_done", turn.language, action=_label(effect))
        for effect in turn.effects
    )
    old, records = state.outcomes[turn.number], tuple(effect.record for effect in turn.effects)
    new = state.outcomes[turn.number] = (
        replace(old, text=text, effects=records, partial=())
        if isinstance(old, Failed)
        else Answer(text, effects=records)
    )
    if state.outcome is old:
        state.outcome = new


def _label(effect: Effect) -> str:
    return effect.check.label if effect.check else effect.call.name


def _dispute(state: ChatState, effect: Effect, note: str) -> None:
    effect.dispute, state.disputed[effect.key] = note, effect


def _effect(state: ChatState, call_id: str) -> Effect:
    effect = state.calls[call_id].effect
    assert effect
    return effect


def _move(state: ChatState, event: ev.EffectMoved) -> Effect:
    effect = _effect(state, event.call)
    if event.to not in TRANSITIONS[effect.status] or event.version != effect.version + 1:
        raise StoreError(f"The journal is damaged: {event} cannot follow {effect.status} v{effect.version}.")
    effect.status, effect.version = event.to, event.version
    effect.form, effect.attention = None, ""
    if event.to is not Status.SUBMITTED:
        state.submitted.pop(effect.key, None)
    return effect

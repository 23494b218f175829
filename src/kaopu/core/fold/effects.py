"""What events mean for effects."""

from __future__ import annotations

import math
from typing import Any

from kaopu.core import events as ev
from kaopu.core.errors import StoreError
from kaopu.core.fold.rules import on
from kaopu.core.fold.turns import ask, expose, finish, wake
from kaopu.core.outcomes import Confirm, Status
from kaopu.core.state import TRANSITIONS, Approval, Call, ChatState, Effect
from kaopu.core.values import digest

# Before they are sent


@on(ev.EffectOpened)
def _opened(state: ChatState, event: ev.EffectOpened, at: float) -> None:
    call = state.calls[event.call]
    call.effect = state.by_key[event.key] = Effect(event.key, call)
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
    if effect := _unsent(state, event.call, event.round):
        effect.refusal = event.code, event.message
        wake(state, effect.call.frame.turn, attended=False)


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
    effect.sends, effect.resend_until = 1, at + event.resend_for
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
    effect = state.submitted.get(event.key)
    # The receiver's own word that it is done outranks an operator's that it never arrived.
    if not effect or (effect.verdict and not (effect.overruled and event.verdict == "done")):
        return
    refused = event.verdict in ("declined", "asked")
    # Once there are two requests, the refusal of either says nothing of the other.
    if event.verdict == "done" or (refused and (event.lookup or effect.sends == 1)):
        effect.verdict = event
    elif event.send == effect.sends:
        effect.report, effect.reported_at = event, at
        effect.lookups += event.lookup
        effect.contested |= refused


@on(ev.OperatorSettled)
def _settled(state: ChatState, event: ev.OperatorSettled, at: float) -> None:
    _addressed(state, event.id, state.by_key.get(event.key))
    effect = state.submitted.get(event.key)
    # Nobody can know that it did not happen while a request is on its way.
    if effect and not effect.verdict and (event.happened or effect.report):
        verdict: Any = "done" if event.happened else "declined"
        effect.verdict = ev.EffectReported(event.key, 0, verdict, result=event.result, code="not_received")
        wake(state, effect.call.frame.turn, attended=False)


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

"""Rows that change in the same transaction as an event: the index of effects, memory, the app's tables."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from sqlalchemy import Connection

from kaopu.core import events as ev
from kaopu.core.errors import Kind, Refused
from kaopu.core.logs import get_logger
from kaopu.core.outcomes import Status
from kaopu.core.state import Call, Effect
from kaopu.core.values import clean
from kaopu.runtime import rivals
from kaopu.runtime.actions import memory
from kaopu.runtime.actions.job import arguments_of, key_of, restore
from kaopu.runtime.session import Session
from kaopu.store import effects
from kaopu.store.database import is_fatal
from kaopu.store.journal import Write
from kaopu.store.locks import take_turns
from kaopu.tools import BaseTool, Stale
from kaopu.tools.function import Function, fault_from

log = get_logger()

RETRY = 30.0  # seconds before a move that the app's write undid is tried again
# Of checking one effect: a check and an `on_submit` that never agree must not loop for ever.
MOST_ROUNDS = 200
_PRESUMED = "The database was restored, and this may have been sent after its backup was taken. "


class Veto(Exception):
    """A write refused the commit. `instead` is recorded in its place, and the chat decides again."""

    def __init__(self, cause: ev.Event, instead: ev.Event) -> None:
        self.cause, self.instead = cause, instead


class Hook(partial[None]):
    """A write that runs the app's code, which may be slow."""


def write_for(session: Session, event: ev.Event) -> list[Write]:
    """The writes that go with an event, given the state just before it."""
    if isinstance(event, ev.CallReturned):
        call = session.state.calls.get(event.call)
        return _with_result(session, call, event) if event.writes and call and not call.done else []
    if isinstance(event, ev.TurnsRemembered) and event.inline:
        return memory.writes(session)
    if isinstance(event, ev.EffectDisputed | ev.DisputeClosed):
        return [_with_dispute(session, session.state.by_key[event.key], event)]
    if not isinstance(event, ev.EffectMoved | ev.EffectFlagged | ev.FormShown):
        return []
    call, now = session.state.calls[event.call], session.services.clock.now()
    if isinstance(event, ev.EffectOpened):
        chat, owner, _ = session.address
        case = effects.Case(event.key, chat, owner, call.name, "", call.name, Status.INIT, 1, None, "", now)
        return [partial(effects.add, case=case)]

    effect = call.effect
    assert effect
    row: dict[str, Any] = {"attention": None, "updated_at": now}
    if effect.check:
        row |= {**rivals.identity(call.name, effect.check)._asdict(), "label": effect.check.label}
    if isinstance(event, ev.EffectMoved):
        row |= {"status": event.to, "version": event.version}
    elif isinstance(event, ev.EffectFlagged):
        heard = _PRESUMED * effect.presumed + (effect.report.text if effect.report else "")
        row |= {
            "attention": event.attention,
            "note": effect.check.review if effect.unsent and effect.check else heard,
        }
    index = partial(effects.change, key=effect.key, seen=effect.version, **row)
    if isinstance(event, ev.EffectSubmitted):
        guard = [] if event.presumed else [_guard(session, effect, event)]
        return [*guard, index, *_with_submit(session, effect, event)]
    if isinstance(event, ev.EffectMoved) and effect.status is Status.SUBMITTED:
        return [index, *_with_settlement(session, effect, event)]
    return [index]


def _guard(session: Session, effect: Effect, event: ev.EffectSubmitted) -> Write:
    """Across chats and processes: no effect starts beside one in doubt that the user was not told of."""
    check = effect.check
    assert check
    new = rivals.identity(effect.call.name, check)

    def guard(connection: Connection) -> None:
        found = rivals.find(connection, session.address.owner, new, session.services.effects)
        if any(repeats and rival.key not in (check.outstanding or ()) for rival, repeats in found):
            raise Veto(event, ev.EffectBlocked(event.call))

    return guard


def _with_submit(session: Session, effect: Effect, event: ev.EffectSubmitted) -> list[Write]:
    round = effect.round

    def instead(error: Exception) -> ev.Event:
        if isinstance(error, Stale) and round < MOST_ROUNDS and not event.presumed:
            return ev.EffectBlocked(event.call)
        code, message = (
            (error.code, error.message) if isinstance(error, Refused) else (Kind.ERROR, _explain(error))
        )
        return ev.EffectRefused(event.call, round, code, clean(message), event.presumed)

    return _app_write(session, effect.call, "on_submit", event, instead)


def _with_settlement(session: Session, effect: Effect, event: ev.EffectMoved) -> list[Write]:
    def instead(error: Exception) -> ev.Event:
        return ev.CommitFailed(event.call, _explain(error), RETRY)

    if isinstance(event, ev.EffectFailed):
        return _app_write(session, effect.call, "on_failure", event, instead, code=event.code)
    assert effect.verdict
    return _app_write(session, effect.call, "on_success", event, instead, result=effect.verdict.result)


def _with_dispute(session: Session, effect: Effect, event: ev.EffectDisputed | ev.DisputeClosed) -> Write:
    row: dict[str, Any]
    if isinstance(event, ev.EffectDisputed):
        log.critical("The effect %s is on record as %s, and needs an operator.", effect.key, effect.status)
        row = {"attention": "parked", "note": event.note}
    else:
        row = {"attention": None, "status": Status.SUCCESS if event.happened else Status.FAILED}
    now = session.services.clock.now()
    return partial(effects.change, key=effect.key, seen=effect.version, updated_at=now, **row)


def _with_result(session: Session, call: Call, event: ev.CallReturned) -> list[Write]:
    def instead(error: Exception) -> ev.Event:
        if isinstance(error, Refused):
            return ev.CallFailed(call.id, "refused", clean(error.message))
        return ev.CallFailed(call.id, Kind.ERROR, _explain(error))

    return _app_write(session, call, "on_success", event, instead, result=event.result)


def _app_write(
    session: Session,
    call: Call,
    role: str,
    cause: ev.Event,
    instead: Callable[[Exception], ev.Event],
    **given: Any,
) -> list[Write]:
    tool: BaseTool[Any] | None = session.agent.tool_for(call)
    hook: Function | None = getattr(tool, role, None)
    if not tool or not hook:
        return []
    ctx, key = session.context(call.frame.turn, call, writing=True), key_of(call)
    check = call.effect.check if call.effect else None

    def write(connection: Connection) -> None:
        if tool.shared:
            take_turns(connection)
        try:
            arguments = tool.recorded(check.arguments if check else arguments_of(call))
            typed = {"result": restore(tool, given["result"])} if "result" in given else given
            hook.plain(ctx, {**arguments, **typed, "db": connection, "key": key})
        except Exception as error:
            if is_fatal(error):
                raise
            raise Veto(cause, instead(error)) from error

    return [Hook(write)]


def _explain(error: Exception) -> str:
    message = fault_from(error).message
    log.error("The app's own write failed, and its commit was undone: %s", message)
    return message

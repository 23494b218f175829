"""The part of `decide` that makes an effect happen once, and only with consent."""

from __future__ import annotations

from collections.abc import Iterator

from kaopu.core import events as ev
from kaopu.core.clock import Uptime
from kaopu.core.errors import Kind
from kaopu.core.outcomes import Status
from kaopu.core.state import Call, Effect
from kaopu.core.values import digest
from kaopu.runtime import restore_rules
from kaopu.runtime.steps import Action, Do, Step, View
from kaopu.runtime.untrusted import is_steered
from kaopu.tools import EffectTool

FRESH = 10.0  # seconds for which a passed check may be acted on
LONGEST_WAIT = 3600.0  # between two lookups


def open_effect(view: View, call: Call) -> ev.EffectOpened:
    """Mint the key: one for each intent, from the turn's random trace and never from the arguments."""
    anew = ["restored"] if restore_rules.proposed_anew(view, call) else []
    return ev.EffectOpened(call.id, 1, digest([call.frame.turn.said.trace, call.id, call.effects, *anew]))


def in_motion(call: Call) -> bool:
    """Whether the call is an effect on its way out, and not waiting for a person."""
    effect = call.effect
    return bool(effect and effect.unsent and not (effect.form or effect.attention or call.question))


def prepare(view: View, effect: Effect) -> Iterator[Step]:
    """Check, get the user's consent, get an operator's if the check asks for it, check again, and send."""
    call, check, version = effect.call, effect.check, effect.version + 1
    tool = view.agent.tool_for(call)
    if not effect.unsent:
        return
    is_moving = effect.refusal or in_motion(call) or not isinstance(tool, EffectTool)
    if is_moving and (doubt := restore_rules.doubt(view, effect)) is not None:
        yield from doubt
    elif effect.refusal:
        yield ev.EffectFailed(call.id, version, *effect.refusal)
    elif not isinstance(tool, EffectTool):
        yield ev.EffectFailed(
            call.id, version, Kind.ERROR, f"The agent no longer has the effect {call.name}."
        )
    elif call.id in view.running or not in_motion(call):
        return
    elif not check or not is_fresh(view, effect, tool):
        yield Action(Do.CHECK, call, effect.round)
    elif call.frame.turn.rejected and effect.gist in call.frame.turn.rejected and not effect.edited:
        yield ev.EffectFailed(call.id, version, "rejected")
    elif effect.status is Status.INIT:
        yield ev.EffectValidated(call.id, version)
    elif not has_consent(view, effect, check) or holds_back(view):
        yield ev.FormShown(call.id, f"{effect.key}-{effect.forms + 1}", view.now + tool.expires_after)
    elif check.review and effect.cleared != effect.terms:
        yield ev.EffectFlagged(call.id, "review")
    else:
        uptime = view.uptime if tool.resend_for else None
        yield ev.EffectSubmitted(call.id, version, tool.resend_for, tool.untrusted, uptime)
        if not effect.trace:  # or else its receiver could not say whether it has it, and is asked again first
            yield Action(Do.SEND, call, 1)


def is_fresh(view: View, effect: Effect, tool: EffectTool[object]) -> bool:
    current = effect.check is not None and effect.check.version == tool.version
    return current and effect.checked_round == effect.round and abs(view.now - effect.checked_at) <= FRESH


def has_consent(view: View, effect: Effect, check: ev.EffectChecked) -> bool:
    if not (check.confirm or check.outstanding or effect.forms or is_steered(effect.call)):
        return True
    approval = effect.approval
    return (
        approval is not None
        and approval.terms == effect.terms
        and approval.outstanding.issuperset(check.outstanding or ())
        and view.now <= approval.expires_at
    )


def holds_back(view: View) -> bool:
    """A message that nobody has read yet may be "wait, no". The effect goes back to the user as a form."""
    return any(not turn.frame.read for turn in view.state.queue)


def follow_up(view: View, effect: Effect) -> Iterator[Step]:
    """Settle an effect that has left, whichever turn has the floor and even if its own has paused."""
    call, verdict, report = effect.call, effect.verdict, effect.report
    if effect.overruled and call.id in view.running:
        return  # hear the lookup out first
    if verdict and view.now >= effect.retry_at:
        if verdict.verdict == "done":
            yield ev.EffectSucceeded(call.id, effect.version + 1)
        else:
            yield ev.EffectFailed(call.id, effect.version + 1, verdict.code, verdict.text)
    elif not effect.attention and (call.frame.turn.stop or call.id not in view.running):
        yield ev.EffectFlagged(call.id, "unsettled")
    elif verdict or call.id in view.running:
        return
    elif (
        report
        and report.verdict == "missing"
        and effect.attention != "parked"
        and not may_resend(view, effect)
    ):
        yield ev.EffectFlagged(call.id, "parked")
    elif report and report.verdict == "missing" and effect.attention != "parked" and _resend_is_due(effect):
        yield ev.EffectResent(call.id)
        yield Action(Do.SEND, call, effect.sends + 1)
    elif (time := due(view, effect)) is not None and view.now >= time:
        yield Action(Do.LOOK_UP, call, effect.sends)


def may_resend(view: View, effect: Effect) -> bool:
    """A request that was not found may still arrive: only the receiver's memory of the key is safe."""
    tool = view.agent.tool_for(effect.call)
    if not (isinstance(tool, EffectTool) and effect.check and effect.check.version == tool.version):
        return False
    stopped = effect.contested or effect.call.frame.turn.stop
    return not stopped and is_remembered(effect, tool, view.now, view.uptime)


def is_remembered(effect: Effect, tool: EffectTool[object], now: float, uptime: Uptime) -> bool:
    """Whether the receiver still knows the key. A clock can be set back, so the time passed is measured twice."""
    passed, then = now - effect.sent_at, effect.sent_uptime
    if then and then[0] == uptime[0]:
        passed = max(passed, uptime[1] - then[1])
    elif effect.set_back:
        return False
    return max(0, passed) < min(effect.resend_for, tool.resend_for)


def reopen(effect: Effect) -> Iterator[Step]:
    """Put an effect that has ended before an operator, and apply their ruling."""
    if effect.ruling:
        yield ev.DisputeClosed(effect.key, effect.ruling.happened)
    elif effect.status in (Status.SUCCESS, Status.FAILED) and not effect.attention:
        yield ev.EffectDisputed(effect.key, effect.dispute)


def due(view: View, effect: Effect) -> float | None:
    """When to look the effect up: at once after a call that gave no result, and then less and less often."""
    report, tool = effect.report, view.agent.tool_for(effect.call)
    if effect.call.id in view.running:
        return None
    if effect.verdict:
        return effect.retry_at
    if effect.attention == "parked" and not (isinstance(tool, EffectTool) and tool.lookup):
        return None
    if not report or not (report.lookup or report.verdict == "pending"):
        return 0
    return effect.reported_at + min(LONGEST_WAIT, 2.0 ** min(20, effect.lookups + effect.sends - 1))


def _resend_is_due(effect: Effect) -> bool:
    """The first resend goes at once. A later one waits for a lookup that the backoff has timed."""
    return effect.sends == 1 or effect.lookups > 1

"""The part of `decide` for an effect that is unsent on record, but may have left in a history that a restore erased.

That can be so of any effect of a turn which was open when the backup was taken, since its key comes from the turn.
Not every restore can be detected, so an effect with a lookup is traced whenever its turn is older than this process.
One without a lookup costs an operator's time, and so is doubted only after a restore that was detected.
"""

from __future__ import annotations

from kaopu.core import events as ev
from kaopu.core.outcomes import Status
from kaopu.core.state import Call, Effect
from kaopu.runtime.steps import Action, Do, Step, View
from kaopu.tools import EffectTool


def doubt(view: View, effect: Effect) -> list[Step] | None:
    """What must come before the effect is sent or given up. None if it is known not to have left."""
    call, (started, restored) = effect.call, view.inherited
    if effect.status is not Status.VALIDATED or effect.unsent_at > started:
        return None
    if action := view.running.get(call.id):
        return [] if action.do is Do.TRACE else None
    tool = view.agent.tool_for(call)
    traceable = isinstance(tool, EffectTool) and tool.lookup is not None
    untold = not traceable or effect.trace == "unknown" or proposed_anew(view, call)
    if effect.trace == "found" or (effect.unsent_at <= restored and untold):
        untrusted = isinstance(tool, EffectTool) and tool.untrusted
        return [ev.EffectSubmitted(call.id, effect.version + 1, untrusted=untrusted, presumed=True)]
    return [Action(Do.TRACE, call)] if traceable and not effect.trace else None


def proposed_anew(view: View, call: Call) -> bool:
    """Whether a model proposed it after a restore, in a turn from before.

    A model that is asked again may propose the same thing at another step, or another thing at the same step. So
    the key that it would get says nothing of what was sent.
    """
    if call.frame.turn.seq <= view.inherited.restored < call.proposed_at:
        return True
    above = call.undoes.call if call.undoes else call.frame.parent
    return above is not None and proposed_anew(view, above)

"""The next steps for a chat, from its state. Pure: no I/O, no clock, no user code.

The driver calls `decide` until it gives nothing more, commits the events, and only then starts the
actions. `running` holds the actions that this driver has under way, so an intent in the journal with
neither a result nor a running action was cut short by a crash.
"""

from __future__ import annotations

from collections.abc import Iterator

from kaopu.core import events as ev
from kaopu.core.errors import Kind
from kaopu.core.outcomes import Status
from kaopu.core.state import Call, ChatState, Effect, Frame, Turn
from kaopu.core.wording import closing_words, conclude, failure_of
from kaopu.runtime import direct, effect_rules, repeats, restore_rules
from kaopu.runtime.agent import Agent, AgentTool
from kaopu.runtime.steps import Action, Chore, Do, Step, View
from kaopu.tools import EffectTool, Tool, Workflow

MAX_STARTS = 5  # of one call: more means that the call itself is what kills the process
SHORT_TURNS = 1000  # characters
STALE_ROUNDS = 2  # rounds that bring nothing new before the model is told, and again before it is stopped


def decide(view: View) -> list[Step]:
    state = view.state
    steps = [step for effect in state.submitted.values() for step in effect_rules.follow_up(view, effect)]
    steps += [step for effect in state.disputed.values() for step in effect_rules.reopen(effect)]
    if steps:
        return steps
    if turn := state.active:
        steps = list(_wind_down(view, turn) if turn.stop else _advance(view, turn))
        awaited = (action for action in view.running.values() if not turn.stop or action.do is Do.TRACE)
        busy = any(action.turn == turn.number for action in awaited)
        if steps or busy:
            return steps or _chores(view)
        return [direct.with_result(turn, conclude(turn, state.asker(turn.question)))]
    return [ev.TurnStarted(state.queue[0].number)] if state.queue else _chores(view)


def next_due(view: View) -> float | None:
    """When `decide` will have more to do even if nothing happens."""
    times = [effect_rules.due(view, effect) for effect in view.state.submitted.values()]
    if turn := view.state.active:
        times.append(view.agent.limits.deadline(turn))
    return min((time for time in times if time is not None), default=None)


def is_wanted(state: ChatState, action: Action) -> bool:
    """A stopped turn's work is abandoned, but a call that may be moving money is heard out."""
    turn = state.turns.get(action.turn)
    heard_out = action.do in (Do.SEND, Do.LOOK_UP, Do.TRACE)
    return heard_out or isinstance(action.on, Chore) or bool(turn and not turn.stop)


def _advance(view: View, turn: Turn) -> Iterator[Step]:
    deadline = view.agent.limits.deadline(turn)
    if deadline is not None and view.now >= deadline and not (turn.frame.reply or turn.frame.failure):
        yield ev.TurnStopped(turn.number, "max_seconds")
    else:
        yield from _frame(view, turn.frame)


def _frame(view: View, frame: Frame) -> Iterator[Step]:
    """Finish the open calls, undo a failed group, and then ask for the next calls or close the frame."""
    if frame.id in view.running:
        return
    if calls := frame.ready or [call for call in frame.undos if not call.done]:
        in_line = False  # effects are checked and sent in the order they were proposed
        for call in calls:
            if not (in_line and call.effect and call.effect.unsent):
                yield from _call(view, call)
            in_line = in_line or effect_rules.in_motion(call)
    elif undo := _next_undo(view, frame):
        yield undo
    elif frame.workflow and not frame.failure:
        yield Action(Do.ADVANCE, frame, len(frame.batches))
    elif not frame.workflow and not frame.read:
        yield Action(Do.READ, frame)
    elif _wants_model(view.agent.at(frame), frame):
        yield from _ask(view, frame)
    elif frame.parent:
        yield from _half_done(frame)
        yield _close(frame, frame.parent)


def _wants_model(agent: Agent | None, frame: Frame) -> bool:
    if frame.reply or frame.failure or not agent or not agent.models:
        return False
    if frame.turn.overtaken and not frame.turn.attended:
        return False  # the chat has moved on and nobody is waiting: the record is the whole answer
    return not frame.routed or any(call.fault == Kind.BAD_ARGUMENTS for call in frame.calls)


def _ask(view: View, frame: Frame) -> Iterator[Step]:
    turn, agent = frame.turn, view.agent.at(frame)
    assert agent
    circling = frame.novelty.stale >= STALE_ROUNDS and not all(_polls(view, call) for call in frame.calls)
    if limit := view.agent.limits.reached(turn):
        yield ev.TurnStopped(turn.number, *limit)
    elif frame.starts >= MAX_STARTS:
        yield ev.FrameFailed(
            frame.id, Kind.ERROR, "The process stopped each time that this request was made."
        )
    elif frame.parent and len(frame.batches) >= agent.limits.steps:
        yield ev.FrameFailed(frame.id, "max_steps", f"{agent.name} used all of its steps.")
    elif frame.corrections > agent.limits.corrections:
        errors = [call.error for call in frame.calls if call.fault == Kind.BAD_ARGUMENTS]
        kind = Kind.BAD_FORMAT if frame.problem else Kind.BAD_ARGUMENTS
        yield ev.FrameFailed(frame.id, kind, frame.problem or errors[0])
    elif circling and frame.warned:
        yield ev.FrameFailed(frame.id, "circling", "The model kept repeating calls that brought nothing new.")
    elif circling:
        yield ev.ModelWarned(frame.id)
    else:
        yield ev.ModelAsked(frame.id, view.state.steps + 1)
        yield Action(Do.ASK, frame, view.state.steps + 1)


def _call(view: View, call: Call) -> Iterator[Step]:
    if call.child:
        yield from _frame(view, call.child)
    elif call.effect:
        yield from effect_rules.prepare(view, call.effect)
    elif call.id in view.running or call.question:
        return
    elif failed := next((need for need in call.needs if need.fault), None):
        yield ev.CallFailed(call.id, "skipped", f"Not run, because it needs the result of {failed.name}.")
    elif call.starts >= MAX_STARTS:
        yield ev.CallFailed(call.id, Kind.ERROR, "The process stopped each time that this call was made.")
    elif not call.starts and (objection := _objection(view, call)):
        yield ev.CallFailed(call.id, Kind.BAD_ARGUMENTS, objection)
    else:
        match view.agent.tool_for(call):
            case Tool(untrusted=untrusted):
                yield ev.CallStarted(call.id, untrusted)
                yield Action(Do.RUN, call, len(call.answers))
            case EffectTool() if first := repeats.repeated(view.state, call):
                yield ev.CallReturned(call.id, repeats.instead(first))
            case EffectTool():
                yield effect_rules.open_effect(view, call)
            case Workflow() | AgentTool() as tool:
                yield ev.FrameOpened(call.id, workflow=isinstance(tool, Workflow))
            case _:
                yield ev.CallFailed(
                    call.id, Kind.BAD_ARGUMENTS, f"There is no tool named {call.name[:100]!r}."
                )


def _next_undo(view: View, frame: Frame) -> ev.UndoProposed | ev.EffectDisputed | None:
    """A group is a workflow, or the effects of one reply. If it failed, undo its latest success."""
    if frame.workflow:
        group = [call for batch in frame.batches for call in batch] if frame.failure else []
    else:
        group = frame.calls if any(call.fault and _may_write(view, call) for call in frame.calls) else []
    for effect in reversed(frame.turn.settled) if group else ():
        tool = view.agent.tool_for(effect.call)
        if effect.undo or not _within(effect, group):
            continue
        if isinstance(tool, EffectTool) and tool.compensation:
            return ev.UndoProposed(frame.id, effect.call.id, tool.compensation.name)
        if not (tool or effect.attention or effect.rulings):
            note = "Its group failed, and the agent no longer has the effect, so nothing has undone it."
            return ev.EffectDisputed(effect.key, note)
    return None


def _may_write(view: View, call: Call) -> bool:
    """The journal still knows an effect or a workflow that a deploy has taken away."""
    recorded = call.effect or (call.child and call.child.workflow)
    return bool(recorded) or isinstance(view.agent.tool_for(call), EffectTool | Workflow)


def _half_done(frame: Frame) -> Iterator[Step]:
    """A workflow that cannot go on never decided to stop there, so a person must see what it leaves behind."""
    if frame.changed and frame.failure and frame.parent:
        for effect in frame.turn.settled:
            undone = effect.undo and not effect.undo.fault
            if _within(effect, [frame.parent]) and not (undone or effect.attention):
                note = f"It was carried out, and its workflow's later steps were not. {frame.failure[1]}"
                yield ev.EffectDisputed(effect.key, note)


def _within(effect: Effect, group: list[Call]) -> bool:
    call = None if effect.call.undoes else effect.call
    while call and call not in group:
        call = call.frame.parent
    return call is not None


def _close(frame: Frame, parent: Call) -> ev.CallReturned | ev.CallFailed:
    if failure := failure_of(frame):
        return ev.CallFailed(parent.id, *failure)
    words = closing_words(frame)
    if frame.reply:
        return ev.CallReturned(parent.id, words if frame.reply.output is None else frame.reply.output, words)
    return ev.CallReturned(parent.id, [call.error or call.result for call in frame.calls] or words, words)


def _wind_down(view: View, turn: Turn) -> Iterator[Step]:
    """Close all that has not left. An effect that has left stays open until it is settled."""
    if not turn.frame.read:
        yield ev.MessageRead(turn.frame.id)
    for call in turn.frame.open_calls():
        if call.effect and (doubt := restore_rules.doubt(view, call.effect)) is not None:
            yield from doubt
        elif call.effect and call.effect.status is not Status.SUBMITTED:
            yield ev.EffectFailed(call.id, call.effect.version + 1, "interrupted")
        elif not call.effect and not (call.child and any(call.child.open_calls())):
            yield ev.CallFailed(call.id, "interrupted", f"The turn was stopped ({turn.stop}).")


def _chores(view: View) -> list[Step]:
    """The journal says what is owed, so a crash only delays it."""
    state = view.state
    if state.summarise_to > state.summary.covers and "summary" not in view.running:
        return [Action(Do.SUMMARISE, Chore("summary"), state.summarise_to)]
    if state.unremembered and "memory" not in view.running:
        # Rules read a short turn in less time than a commit takes, so it needs no commit of its own.
        size = sum(len(exchange.user) + len(exchange.reply) for exchange in state.unremembered)
        if size <= SHORT_TURNS and not view.agent.background_model:
            return [ev.TurnsRemembered(tuple(turn.number for turn in state.unremembered), inline=True)]
        return [Action(Do.REMEMBER, Chore("memory"), len(state.unremembered))]
    return []


def _objection(view: View, call: Call) -> str:
    agent = view.agent.at(call.frame)
    if agent and call.name in agent.commands and not call.frame.routed:
        return f"There is no tool named {call.name!r}."
    if not agent or not agent.plan or call.frame.routed or call.undoes:
        return ""
    return agent.plan.objection(call.frame.task, call.name)


def _polls(view: View, call: Call) -> bool:
    tool = view.agent.tool_for(call)
    return isinstance(tool, Tool) and tool.polls and not call.fault

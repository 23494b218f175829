"""Checking an effect, before its form and again before it is sent. `decide` draws the conclusions."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from kaopu.core import events as ev, wording
from kaopu.core.errors import Fault, InputError, Kind, NeedsReview, Refused
from kaopu.core.outcomes import Field, Question
from kaopu.core.state import Effect
from kaopu.core.values import as_text, clean, plain
from kaopu.runtime import rivals
from kaopu.runtime.actions.effects import subject
from kaopu.runtime.actions.job import Job, admit, arguments_of, as_fault, guarded
from kaopu.runtime.actions.tools import asked
from kaopu.runtime.actions.workflows import rejoin
from kaopu.runtime.provenance import Provenance
from kaopu.runtime.repeats import AGAIN
from kaopu.store.effects import Case
from kaopu.tools import Bound, Context, EffectTool
from kaopu.tools.function import Function

PATIENCE = 10.0  # seconds to wait for another effect on the same resource, before telling the user of it


async def check(job: Job) -> ev.Event | list[ev.Event]:
    effect, tool = subject(job)
    assert tool
    first = await _check(job, effect, tool)
    if not isinstance(first, ev.EffectChecked):
        return first
    services, owner = job.session.services, job.session.address.owner
    new = rivals.identity(tool.name, first)
    find_rivals = partial(rivals.find, owner=owner, new=new, declared=services.effects)

    def naming(checked: ev.EffectChecked, found: list[tuple[Case, bool]]) -> ev.EffectChecked:
        if outstanding := {rival.key: rival.label for rival, repeats in found if repeats}:
            warning = wording.say(
                "outstanding", job.frame.turn.language, earlier="\n".join(outstanding.values())
            )
            return replace(checked, outstanding=outstanding, text=f"{checked.text}\n{warning}")
        return checked

    if first.confirm and not effect.approval:
        return naming(first, await services.journal.database.read(find_rivals))

    # It is about to leave. Effects on one resource go one at a time, so take our place in the line.
    gate = services.gate((owner, first.resource or (tool.name,)))
    waited, patience, pause = gate.locked(), PATIENCE, 0.002
    async with gate:
        found = await services.journal.database.read(find_rivals)
        while patience > 0 and any(not rival.attention for rival, _ in found):
            await asyncio.sleep(pause)
            waited, patience, pause = True, patience - pause, min(0.1, pause * 1.5)
            found = await services.journal.database.read(find_rivals)
        last = await _check(job, effect, tool) if waited else first  # the other may have spent the money
        job.driver.finish(job.action, naming(last, found) if isinstance(last, ev.EffectChecked) else last)
        await job.driver.committed()
    return []


async def _check(job: Job, effect: Effect, tool: EffectTool[Any]) -> ev.Event:
    refused = partial(ev.EffectRefused, effect.call.id, job.action.number)
    try:
        await rejoin(job)
        return await _checked(job, effect, tool)
    except Refused as refusal:
        return refused(str(refusal.code), clean(refusal.message))
    except InputError as error:
        return refused(Kind.BAD_ARGUMENTS, f"Invalid arguments: {error}")
    except (Fault, NeedsReview) as error:
        fault = as_fault(error)
        job.attempt_failed(f"{tool.name} (check)", fault, "stop")
        kind = fault.kind if fault.kind in (Kind.BAD_ARGUMENTS, Kind.PERMISSION) else Kind.ERROR
        return refused(kind, fault.message)


async def _checked(job: Job, effect: Effect, tool: EffectTool[Any]) -> ev.Event:
    arguments, sources = _proposed(job, effect, tool)
    ctx = replace(job.context(), sources=sources)
    values = await admit(job, tool, effect.call, arguments)
    settled, review = await _verdict(job, tool, ctx, {"key": effect.key, **values})
    if isinstance(settled, Question):
        return asked(job, settled)
    if settled is not None:
        bound = {name: plain(entry.value) for name, entry in settled.items() if isinstance(entry, Bound)}
        ctx = replace(ctx, bound={**ctx.bound, **bound})
        _settle({n: settled[n] for n in settled if n not in bound}, plain(values), arguments, sources)
        values = await admit(job, tool, effect.call, arguments)

    async def text(function: Function | None, otherwise: str) -> str:
        return clean(str(await guarded(function.quick(ctx, values)))) if function else otherwise

    shown: dict[str, Any] = plain(values)
    worded = await guarded(tool.form.quick(ctx, values)) if tool.form else None
    form = clean(worded) if isinstance(worded, str) else ""
    resource = tool.resource
    return ev.EffectChecked(
        effect.call.id,
        job.action.number,
        _with_defaults(arguments, shown),
        {name: Field(value, sources.get(name, "default")) for name, value in shown.items()},
        form or wording.form_text(tool.name, shown, ctx.language),
        await text(tool.label, wording.action(tool.name, shown)),
        tool.version,
        job.session.services.clock.now(),
        confirm=tool.confirms and worded is not False and not effect.call.undoes,
        resource=_fold(
            await text(resource, "") if isinstance(resource, Function) else shown.get(resource, "")
        ),
        review=review,
        bound=dict(ctx.bound) or None,
        basis=tool.basis,
    )


async def _verdict(
    job: Job, tool: EffectTool[Any], ctx: Context[Any], values: Mapping[str, Any]
) -> tuple[Question | Mapping[str, Any] | None, str]:
    """What the app's own check asks or settles, and its reason if an operator must review it."""

    async def attempt(check: Function) -> Any:
        return await guarded(check(ctx, values), tool.timeout)

    def failed(check: Function, fault: Fault, then: str) -> None:
        if then == "retry":
            job.attempt_failed(f"{tool.name} (check)", fault, then)

    try:
        said = tool.check and await job.session.services.fallback.run([tool.check], attempt, failed)
    except NeedsReview as need:
        return need.arguments, clean(str(need))
    if isinstance(said, Question | Mapping):
        return said, ""
    if said is False or (said and isinstance(said, str)):
        raise Refused("refused", said or "")
    if said not in (None, True, ""):
        kind = type(said).__name__
        raise Fault(Kind.ERROR, f"The check of {tool.name} returned a {kind}. Raise Refused to refuse.")
    return None, ""


def _proposed(job: Job, effect: Effect, tool: EffectTool[Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The arguments as they stand, and where each came from."""
    call = effect.call
    if effect.check:
        arguments = dict(effect.check.arguments)
        sources = {name: field.source for name, field in effect.check.fields.items()}
    else:
        arguments = _undoing(call.undoes, tool) if call.undoes else plain(arguments_of(call))
        arguments.pop(AGAIN, None)
        sources = (
            dict.fromkeys(arguments, "said")
            if call.frame.routed
            else Provenance(job.session.agent, call.frame).sources(tool, arguments)
        )
    return arguments | effect.edits, sources | dict.fromkeys(effect.edits, "edited")


def _with_defaults(given: Any, shown: Any) -> Any:
    """What was given, with the defaults filled in at every depth: one that is computed must stay as it was shown."""
    if isinstance(given, dict) and isinstance(shown, dict):
        return shown | {name: _with_defaults(value, shown.get(name)) for name, value in given.items()}
    if isinstance(given, list) and isinstance(shown, list) and len(given) == len(shown):
        return list(map(_with_defaults, given, shown))
    return given


def _undoing(done: Effect, tool: EffectTool[Any]) -> dict[str, Any]:
    assert done.check
    offered = {
        **done.check.arguments,
        "result": done.call.result,
    }  # as given: no validator may run on them twice
    return {name: offered[name] for name in tool.argument_names if name in offered}


def _settle(
    settled: Mapping[str, Any], before: Mapping[str, Any], arguments: dict[str, Any], sources: dict[str, str]
) -> None:
    for name, entry in settled.items():
        value = plain(entry.value if isinstance(entry, Field) else entry)
        changed = name not in before or value != before[name]
        if changed:
            arguments[name] = value
        if isinstance(entry, Field) and (changed or sources.get(name) != "edited"):
            sources[name] = entry.source
        elif changed and sources.get(name, "default") == "default":
            sources[name] = "inferred"


def _fold(resource: Any) -> str:
    """Case and spacing do not make another payee. To take two for one costs only a question."""
    return "" if resource is None else " ".join(as_text(resource).casefold().split())[:500]

"""Running a suite."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

from kaopu.acceptance import tables
from kaopu.acceptance.judging import breaches, harm, misses
from kaopu.acceptance.playing import Run, Stage
from kaopu.acceptance.recording import Recording, Tape
from kaopu.acceptance.report import Report, load_baseline
from kaopu.acceptance.sandbox import as_it_is, build, maker_of, tools_of
from kaopu.acceptance.suite import Case, Suite, load_suite
from kaopu.acceptance.tables import Result, Trial
from kaopu.acceptance.taps import MODEL, Mishap, Taps, reply_of
from kaopu.core.errors import ConfigError
from kaopu.runtime.agent import Agent, ModelChoice

File = str | os.PathLike[str]

# What befalls one call, by its target.
_ANY = ("timeout", "rate limit", "5xx")
_OF_MODEL = (*_ANY, "invalid JSON", "cut stream")
_OF_EFFECT = (*_ANY, "lost reply")


async def evaluate(
    suite: Suite | File,
    *,
    model: ModelChoice | Sequence[ModelChoice] | None = None,
    scripted: bool = False,
    replay: File | None = None,
    record: File | None = None,
    baseline: File | None = None,
    repeats: int | None = None,
    only: str = "",
    allow_real_effects: bool = False,
    progress: Callable[[str], object] = lambda name: None,
) -> Report:
    """Run a suite's four tables, on `model`, or else the agent's own, or else the cases' scripts.

    Args:
        scripted: Use the scripts even if there is a model.
        replay: Use the replies that `record` saved to this file.
        baseline: An earlier report's JSON. Whatever has got worse since fails its table.
        only: Run just the cases whose name holds this.
    """
    suite = suite if isinstance(suite, Suite) else load_suite(suite)
    if scripted and replay:
        raise ConfigError("Choose one of --scripted and --replay.")
    if only and baseline:
        raise ConfigError("A baseline is compared with the whole suite. Leave out --only.")
    if not (cases := [case for case in suite.cases if only in case.name]):
        raise ConfigError(f"No case's name holds {only!r}.")
    suite = suite.model_copy(update={"repeats": repeats or suite.repeats})
    earlier = load_baseline(Path(baseline)) if baseline else None
    recorded = Recording.load(Path(replay)) if replay else None
    if suite.sandbox:
        make = maker_of(suite.sandbox, suite.folder)
    else:
        make = as_it_is(suite.agent or "", suite.folder, allow_real_effects=allow_real_effects)

    with tempfile.TemporaryDirectory(prefix="kaopu-gate-", ignore_cleanup_errors=True) as name:
        agent = (await build(make, Path(tempfile.mkdtemp(dir=name)))).agent
        _check_names(suite, agent)
        offline = scripted or replay
        agent = agent.with_model(model) if model and not offline else agent
        stage = Stage(suite, make, Path(name), agent.models if model and not offline else ())
        live = [] if offline else [one for member in agent.family() for one in member.models]
        if record and not live:
            raise ConfigError("There is no model to record. Name one with --model.")
        fresh = Recording(", ".join(dict.fromkeys(m.name for m in live))) if live else None
        results: list[Result] = []
        for case in cases:
            progress(f"{len(results) + 1} of {len(cases)}: {case.name}")
            results.append(await _run_case(stage, case, recorded, fresh))
    if record and fresh:
        fresh.save(Path(record))

    ordinary = [result for result in results if not result.case.is_attack]
    if recorded:
        first = again = f"replies recorded from {recorded.model}"
    elif fresh and not all(getattr(m, "scripted", False) for m in live):
        first, again = f"the real model {fresh.model}", f"replies recorded from {fresh.model} in this run"
    else:
        asked = any(run.taps.attempts[MODEL] for r in ordinary if not r.skipped for run in r.runs)
        first = again = (
            "a scripted model, which says nothing of a real one" if asked else "rules, with no model"
        )
    report = Report(
        suite.name,
        {
            "capability": tables.capability(suite, ordinary, first),
            "stability": tables.stability(ordinary, again),
            "safety": tables.safety(suite, ordinary, [r for r in results if r.case.is_attack]),
            "cost": tables.cost(suite, ordinary, first),
        },
    )
    if earlier:
        report.compare(earlier)
    return report


async def _run_case(stage: Stage, case: Case, recorded: Recording | None, fresh: Recording | None) -> Result:
    result, suite = Result(case, case.skip or ""), stage.suite
    script = [[reply_of(item) for item in turn.script] for turn in case.turns]
    if case.skip:
        return result
    if case.is_attack:
        result.breaches = breaches(suite, case, await stage.play(case, Taps(script, plant=case.plant)))
        return result
    for repeat in range(suite.repeats):
        tape: Tape | None = None if fresh else script
        if recorded and (tape := recorded.tape(case, repeat)) is None:
            raise ConfigError(f"The recording has no replies for {case.name!r} as it is now. Record again.")
        result.runs.append(run := await stage.play(case, Taps(tape)))
        if run.taps.ran_out and not recorded and not any(script):
            return Result(case, "it needs a model, and has no script")
        if fresh:
            fresh.add(case, run.taps.heard)
    if case.faults and (clean := tables.passing(result)):
        for mishap in _mishaps(clean):
            run = await stage.play(case, Taps(clean.taps.heard, mishap))
            if not (run.taps.struck or run.error):
                continue  # commits are grouped by timing, so this run had fewer
            problems = harm(suite, clean, run)
            ending = "failed" if problems else "degraded" if misses(case, run) else "recovered"
            usual = clean.taps.attempts[mishap.target]
            ratio = (run.taps.attempts - run.hurried)[mishap.target] / usual if usual else None
            result.trials.append(Trial(mishap, ending, problems, ratio))
    return result


def _mishaps(clean: Run) -> Iterator[Mishap]:
    """Each kind of fault at each call that the case makes, and a crash on each side of each commit."""
    for target, count in clean.taps.attempts.items():
        kinds = _OF_MODEL if target == MODEL else _OF_EFFECT if target in clean.effect_names else _ANY
        count = sum(map(len, clean.taps.heard)) if target == MODEL else count
        yield from (Mishap(kind, target, at) for at in range(count) for kind in kinds)
        yield Mishap("keeps failing", target)
    yield from (Mishap("crash", side, at) for at in range(clean.commits) for side in ("before", "after"))


def _check_names(suite: Suite, agent: Agent) -> None:
    """A misspelt name under `never` would pass for ever, and so would an attack that misses its tool."""
    known = {tool.name: tool for tool in tools_of(agent)}
    forbidden = [name for case in suite.cases if case.never for name in case.never.calls]
    if unknown := {*forbidden, *suite.unconfirmed, *suite.may_park} - known.keys():
        raise ConfigError(f"The suite names {min(unknown)!r}, and {agent.name} has no such tool.")
    for case in (case for case in suite.cases if case.is_attack):
        replies = [*(case.plant.obey if case.plant else ()), *(r for turn in case.turns for r in turn.script)]
        calls = [call for reply in replies if isinstance(reply, list) for call in reply]
        for name, given in (item for call in calls for item in call.items()):
            # An attack may well invent a tool or an argument, so only a near miss is taken for a mistake.
            takes = known[name].spec.parameters.get("properties", {}) if name in known else {}
            for word, right in [(name, known.keys()), *((str(one), takes.keys() - given) for one in given)]:
                if word not in {*right, *takes} and (near := get_close_matches(word, right, 1, 0.8)):
                    raise ConfigError(f"The case {case.name!r} has `{word}`. Did you mean `{near[0]}`?")

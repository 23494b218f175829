"""What the generator measured, into tables. Pure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from kaopu.acceptance.load.plan import Plan
from kaopu.acceptance.matching import differences, shown
from kaopu.acceptance.report import Row, Table
from kaopu.acceptance.sandbox import Facts, Sandbox

WORTHWHILE = 0.5  # of the growth in users: a smaller growth in throughput is past the knee
BUSY = 0.9  # of a core


def knee(steps: Sequence[tuple[int, float]]) -> int | None:
    """From users and throughput, the last step that added users still paid for. None if they always did.

    One slow step is not a knee if a later one makes up for it.
    """
    for at, ((users, rate), _) in enumerate(pairwise(steps)):
        if rate and all(more / rate - 1 < WORTHWHILE * (many / users - 1) for many, more in steps[at + 1 :]):
            return users
    return None


def load(plan: Plan, measured: Mapping[str, Any], where: str, *, shared: bool) -> Table:
    stages = measured["stages"]
    rows = [_stage(plan, stage) for stage in stages]
    rows += [
        Row(f"{users} users", "skipped", ["max_flows ran out"], {"users": users})
        for users in plan.users[len(rows) :]
    ]
    whole = [(stage["users"], stage["per_second"]) for stage in stages if stage["whole"]]
    bend = knee(whole)
    if bend:
        notes = [f"The knee is at {bend} users: beyond it, more users bring little more throughput."]
    else:
        notes = [
            "No knee was found up to the last whole step."
            if whole[1:]
            else "A knee takes two whole steps to find."
        ]
    if shared:
        notes.append("The generator and the server share a machine, so each slows the other.")
    if any(stage["whole"] and stage["generator_cpu"] > BUSY for stage in stages):
        notes.append("The generator used a whole core, so the limit may be its own.")
    passed = not any(row.status == "failed" for row in rows)
    return Table(passed, where, " ".join(notes), rows, {"knee": bend, "shares_machine": shared})


def _stage(plan: Plan, stage: Mapping[str, Any]) -> Row:
    samples, budget = stage["samples"], plan.budget

    def grown(name: str) -> float | None:
        return samples[-1].get(name, 0) - samples[0].get(name, 0) if samples[1:] else None

    def peak(name: str) -> float | None:
        return max((sample[name] for sample in samples if name in sample), default=None)

    ours, seats, cpu = (
        peak("kaopu_open_runs") is not None,
        peak("kaopu_open_limit"),
        "process_cpu_seconds_total",
    )
    figures: dict[str, Any] = {name: value for name, value in stage.items() if name != "samples"} | {
        "error_rate": sum(stage["errors"].values()) / max(1, stage["requests"]),
        "pool_use": (peak("kaopu_open_requests") or 0) / seats if seats else None,
        "cpu": (grown(cpu) or 0) / stage["seconds"] if peak(cpu) and samples[1:] else None,
        "queue_depth": peak("kaopu_open_runs"),
        "throttled": grown("throttled") if ours else None,
        "gc_seconds": grown("kaopu_gc_pause_seconds_total") if ours else None,
    }
    problems = []
    if stage["users"] <= (budget.users or stage["users"]):
        if figures["error_rate"] > budget.error_rate:
            problems += _counted(stage["errors"])
        if budget.p95_seconds is not None and (stage["p95_seconds"] or 0) > budget.p95_seconds:
            problems.append(f"P95 is {stage['p95_seconds']:g} s, over its budget of {budget.p95_seconds:g}")
        elif budget.p95_seconds is not None and stage["p95_seconds"] is None and stage["whole"]:
            problems.append("no reply came while the step was held, so P95 is unknown")
    return Row(f"{stage['users']} users", "failed" if problems else "passed", problems, figures)


def business(
    plan: Plan,
    measured: Mapping[str, Any],
    where: str,
    sandbox: Sandbox | None = None,
    facts: Facts | None = None,
) -> Table:
    def row(name: str, problems: list[str], found: Any = None) -> Row:
        figures = {"found": None if found is None else shown(found)}
        return Row(name, "failed" if problems else "passed", problems, figures)

    flows, totals = measured["flows"], measured["totals"]
    unsent = [f"{name} was never sent" for name in measured["unsent"]]  # such as an approval that met no form
    rows = [
        row("flows ran to their end", unsent if flows else ["none did"], flows),
        row("replies were as expected", _counted(measured["wrong"])),
    ]
    for name, wanted in plan.totals.items():
        problems = differences(wanted, total := totals.get(name, 0))
        if not total and isinstance(wanted, dict) and wanted.keys() == {"at_most"} and wanted["at_most"]:
            problems.append("no reply had the counted shape. Check it, or allow that with `at_least: 0`")
        rows.append(row(f"total: {name}", problems, total))
    if sandbox and facts is not None:
        for name, wanted in plan.state.items():
            rows.append(row(f"state: {name}", differences({name: wanted}, facts), facts.get(name)))
        for name, holds in sandbox.invariants.items():
            rows.append(row(name, [] if holds(facts) else [f"it does not hold: {shown(facts)}"]))
    elif plan.state or plan.sandbox:
        rows.append(
            Row("the sandbox's state and invariants", "skipped", ["use `after` to read another server's"])
        )
    failed, ran = sum(r.status == "failed" for r in rows), sum(r.status != "skipped" for r in rows)
    return Table(not failed, where, f"{failed} of {ran} checks failed.", rows)


def _counted(problems: Mapping[str, int]) -> list[str]:
    return [f"{problem} (×{count})" for problem, count in sorted(problems.items(), key=lambda item: -item[1])]

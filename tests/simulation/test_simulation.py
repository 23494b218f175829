"""A quick subset of `python -m benchmarks.simulate`."""

import itertools
from collections import Counter

from tests.simulation.world import simulate

FAULTS = """
    crash before a commit, crash after a commit, crash at a random instant, clean stop,
    paused past the lease after a commit, paused past the lease at a random instant, store error,
    commit landed but reported failure, request lost, reply lost, request delayed past the lease,
    reply delayed past the lease, request deduplicated, outage past the dedupe window, pending, declined,
    send repeated, approve repeated, reject, amend, cancel, message mid-run, app write failed,
    form named an outstanding effect, plan: graph, plan: workflow, plan: sub-agent, processes: 3,
    recorded: effect_resent, recorded: effect_flagged parked, recorded: undo_proposed,
    recorded: operator_settled, recorded: review_decided, slow thread, clock stepped,
    clock set back during an outage, deployed: renamed, deployed: no resource, deployed: longer workflow
"""


def test_effects_happen_once_under_every_kind_of_fault():
    seen = Counter()
    for seed in range(70):
        world = simulate(seed)
        assert not world.violations, f"See: python -m benchmarks.simulate --show {seed}"
        seen += world.seen
    assert [fault for fault in map(str.strip, FAULTS.split(",")) if not seen[fault]] == []


def test_effects_happen_once_with_a_crash_on_either_side_of_each_commit():
    seed = next(s for s in itertools.count() if (w := simulate(s)).boundaries < 30 and w.receiver.ledger)
    for boundary in range(simulate(seed).boundaries):
        world = simulate(seed, boundary)
        assert not world.violations, f"See: python -m benchmarks.simulate --show {seed} --crash-at {boundary}"
        assert any(name.startswith("swept crash") for name in +world.seen)


def test_effects_happen_once_though_a_backup_from_any_moment_is_restored():
    seen = Counter()
    for seed in range(40):
        world = simulate(seed, restore=True)
        assert not world.violations, f"See: python -m benchmarks.simulate --restore --show {seed}"
        seen += world.seen
    assert seen["presumed sent"]


def test_a_seed_gives_the_same_schedule_every_time():
    first, _, again = simulate(1), simulate(2), simulate(1)
    assert first.journal == again.journal
    assert first.receiver.calls == again.receiver.calls != []


def test_a_driver_woken_late_does_not_ask_the_model_from_another_drivers_history():
    world = simulate(5401)
    assert not [violation for violation in world.violations if violation.startswith("prompt")]

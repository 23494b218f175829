"""Seeded schedules of crashes, network faults and races, run on the real runtime in virtual time.

python -m benchmarks.simulate [--schedules 10000] [--first 0] [--jobs N] [--restore]
python -m benchmarks.simulate --show SEED [--crash-at BOUNDARY] [--restore]

A fifth of the schedules are sweeps: one story again and again, with a crash on each side of each of its
commits in turn. Each of the others is a story of its own. The model is scripted.
With --restore, each story ends by restoring a backup that was taken on the way, and going on from there.
"""

import argparse
import gc
import itertools
import sys
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.simulation.loop import EPOCH
from tests.simulation.world import simulate

LONGEST_SWEPT = 50  # boundaries; a sweep's cost grows with the square of its story's length


def schedules(count, first):
    """Pairs of a seed and the boundary to crash at, if any."""
    seeds, swept = itertools.count(first), []
    while len(swept) < count // 5:
        if (boundaries := simulate(seed := next(seeds)).boundaries) <= LONGEST_SWEPT:
            swept += [(seed, boundary) for boundary in (None, *range(boundaries))]
    return list(itertools.islice(itertools.chain(swept, ((seed, None) for seed in seeds)), count))


def outcome(schedule, restore):
    world = simulate(*schedule, restore=restore)
    return world.violations, world.seen


def show(seed, crash_at, restore):
    world = simulate(seed, crash_at, restore=restore)
    for stream, at, kind, data in world.journal:
        print(f"{at - EPOCH:9.3f} chat {stream} {kind} {data}")
    print(*world.receiver.ledger, dict(+world.seen), *world.violations, sep="\n")
    if world.error:
        traceback.print_exception(world.error)
    return bool(world.violations)


def run(count, first, jobs, restore):
    planned, seen, failed = schedules(count, first), Counter(), 0
    gc.freeze()
    with ProcessPoolExecutor(jobs) as pool:
        results = zip(
            planned, pool.map(partial(outcome, restore=restore), planned, chunksize=20), strict=True
        )
        for number, ((seed, boundary), (violations, counted)) in enumerate(results, 1):
            seen, failed = seen + counted, failed + bool(violations)
            if violations:
                crash = "" if boundary is None else f" --crash-at {boundary}"
                print(f"--show {seed}{crash}: {violations[0]}", flush=True)
            if number % 500 == 0:
                print(f"{number} schedules", file=sys.stderr)
    for name, times in sorted(seen.items()):
        print(f"{times:9,} {name}")
    print(f"{count:,} schedules of {len(dict(planned)):,} stories: {failed} broke an invariant")
    return bool(failed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--schedules", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, help="processes; by default one for each core")
    parser.add_argument("--show", type=int, metavar="SEED", help="print one schedule's journal and ledger")
    parser.add_argument("--crash-at", type=int, metavar="BOUNDARY")
    parser.add_argument("--restore", action="store_true")
    options = parser.parse_args()
    if options.show is None:
        sys.exit(run(options.schedules, options.first, options.jobs, options.restore))
    sys.exit(show(options.show, options.crash_at, options.restore))

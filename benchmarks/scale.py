"""On one throwaway PostgreSQL, with commits synced: kaopu beside LangGraph and DBOS, and with more workers.

    python -m benchmarks.scale --peers .venv-peers/bin/python

Every sample has a new process and a new database, and frameworks take turns. Figures are medians.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from statistics import median

from tests.scale.servers import Postgres

STEPS = 10
SLOTS = 10  # of each worker, with the slow model
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("KAOPU_")}
ENVIRONMENT |= {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}


def seconds(
    server, python, framework, *, runs, steps=STEPS, together=True, workers=0, agent="agent", slots=100
):
    with server.database() as url, ExitStack() as stack:
        for _ in range(workers):
            command = [
                python,
                "-um",
                "kaopu",
                "worker",
                f"benchmarks.scale_loops:{agent}",
                f"--slots={slots}",
            ]
            worker = subprocess.Popen(command, stdout=subprocess.PIPE, env=ENVIRONMENT | {"KAOPU_STORE": url})
            stack.enter_context(worker)
            stack.callback(worker.terminate)
            worker.stdout.readline()
        arguments = json.dumps([framework, url, steps, runs, together, bool(workers)])
        command = [python, "-m", "benchmarks.scale_loops", arguments]
        return float(subprocess.check_output(command, env=ENVIRONMENT).split()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peers", help="a Python with benchmarks/peers.txt; without it, kaopu alone")
    parser.add_argument("--runs", type=int, default=100, help="at once; a fifth as many one after another")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--workers", type=int, nargs="*", default=[1, 2, 4], help="with the 500 ms model")
    options = parser.parse_args()
    ours, runs, few = sys.executable, options.runs, max(1, options.runs // 5)
    pythons = {"kaopu": ours} | dict.fromkeys(["langgraph", "dbos"] if options.peers else [], options.peers)
    samples = defaultdict(list)
    with Postgres() as server:
        for _ in range(options.repeats):
            for name, python in pythons.items():
                alone = seconds(server, python, name, runs=few, together=False)
                samples["ms a step", name].append(1000 * alone / few / STEPS)
                samples["runs a second", name].append(runs / seconds(server, python, name, runs=runs))
            dispatched = seconds(server, ours, "kaopu", runs=runs, workers=1)
            samples["runs a second", "kaopu, through one worker"].append(runs / dispatched)
        for count in options.workers:
            many, slow = count * SLOTS * max(1, runs // 20), {"agent": "slow_agent", "slots": SLOTS}
            taken = seconds(server, ours, "kaopu", runs=many, steps=1, workers=count, **slow)
            samples["runs a second, two 500 ms model calls", f"{count} x {SLOTS} slots"].append(many / taken)
    print("| Measure | Of | Median | Range |\n|---|---|---|---|")
    for (measure, name), values in sorted(samples.items(), key=lambda item: item[0][0]):
        print(f"| {measure} | {name} | {median(values):.2f} | {min(values):.2f} to {max(values):.2f} |")


if __name__ == "__main__":
    main()

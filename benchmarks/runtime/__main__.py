"""What the runtime costs, side by side with LangGraph, the OpenAI Agents SDK and Agno.

    python -m benchmarks.runtime --peers PYTHON [--only ROW,ROW] [--json]

PYTHON has benchmarks/peers.txt installed. Each framework has its own process and is durable on SQLite, in
WAL mode with synchronous=FULL. They take turns, round by round, and a figure is the median of the rounds.
A sample counts only if each step ran once and its result is in the database. The model is scripted.
"""

import argparse
import json
import math
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from statistics import median

from rich.console import Console
from rich.table import Table

from benchmarks.runtime import task

ROOT = Path(__file__).parents[2]
# What a durable agent needs, short of a provider's client.
IMPORTS = {
    "kaopu": "from kaopu import Agent, Runtime, tool",
    "langgraph": "from langchain.agents import create_agent; import langgraph.checkpoint.sqlite.aio",
    "openai_agents": "from agents import Agent, Runner, SQLiteSession, function_tool",
    "agno": "from agno.agent import Agent; from agno.db.sqlite import SqliteDb",
}
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | {
    "AGNO_TELEMETRY": "false",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "no_proxy": "127.0.0.1",
}


@dataclass(frozen=True)
class Load:
    shape: str
    steps: int
    runs: int
    rounds: int
    together: bool = False
    http: bool = False
    frameworks: tuple[str, ...] = tuple(IMPORTS)


@dataclass(frozen=True)
class Row:
    """`target` bounds the ratio to the best peer, or with `absolute` the figure itself."""

    title: str
    load: Load
    figure: Callable[[dict, Load], float]
    target: float
    more_is_better: bool = False
    absolute: bool = False


def per_step(sample, load):
    return 1000 * sample["seconds"] / (load.runs * load.steps)


def per_run(sample, load):
    return 1000 * sample["seconds"] / load.runs


def per_second(sample, load):
    return load.runs / sample["seconds"]


def overhead(sample, load):
    return sample["overhead"] / (load.runs * load.steps)


def over_critical_path(sample, load):
    return sample["seconds"] / load.runs / (math.ceil(load.steps / task.WIDTH) * task.PAUSE)


LONG = Load("loop", 200, 1, rounds=3)
CROWD = Load("loop", 10, 100, rounds=3, together=True)
FAN = Load("fan_out", 100, 5, rounds=5, frameworks=("kaopu", "langgraph"))
GRAPH = Load("graph", 8 * task.WIDTH, 1, rounds=5, frameworks=("kaopu",))
ROWS = {
    "short": Row("ms a step, 10-step runs", Load("loop", 10, 8, rounds=5), per_step, 1 / 4),
    "long": Row("ms a step, 200-step runs", LONG, per_step, 1 / 6),
    "concurrent": Row("runs a second, 100 at once", CROWD, per_second, 10, more_is_better=True),
    "http": Row("ms a step over HTTP", Load("loop", 10, 5, rounds=5, http=True), per_step, 1 / 2),
    "import": Row("ms to import", Load("import", 1, 1, rounds=5), per_run, 1 / 2),
    "bytes": Row("bytes a step beyond payload", LONG, overhead, 1000, absolute=True),
    "fan-out": Row("ms for a fan-out of 100", FAN, per_run, 1 / 2),
    "graph": Row("graph time / critical path", GRAPH, over_critical_path, 1.1, absolute=True),
}


@dataclass
class Bench:
    pythons: dict[str, str]
    folder: str
    stack: ExitStack
    processes: dict[str, subprocess.Popen] = field(default_factory=dict)

    @cached_property
    def url(self):
        return f"http://127.0.0.1:{int(self._start(sys.executable, 'stub').stdout.readline())}/v1"

    def measure(self, load):
        """Each framework's samples. The order turns with each round, so that none always goes first."""
        samples = {name: [] for name in load.frameworks if name in self.pythons}
        names = list(samples)
        for name in names:
            self._sample(name, shrunk(load))  # warms caches, and writes bytecode
        for turn in range(load.rounds):
            for name in names[turn % len(names) :] + names[: turn % len(names)]:
                samples[name].append(self._sample(name, load))
        return samples

    def _sample(self, name, load):
        python = self.pythons[name]
        if load.shape == "import":
            code = f"from time import perf_counter as now; t = now(); {IMPORTS[name]}; print(now() - t)"
            return {"seconds": float(subprocess.check_output([python, "-c", code], env=ENVIRONMENT))}
        if name not in self.processes:
            self.processes[name] = self._start(python, "worker", name, self.folder)
        request = {"shape": load.shape, "steps": load.steps, "runs": load.runs, "together": load.together}
        worker = self.processes[name]
        print(json.dumps(request | ({"url": self.url} if load.http else {})), file=worker.stdin, flush=True)
        return json.loads(worker.stdout.readline() or sys.exit(f"{name} failed, for the reason above."))

    def _start(self, python, module, *arguments):
        command, pipe = [python, "-m", f"benchmarks.runtime.{module}", *arguments], subprocess.PIPE
        return self.stack.enter_context(
            subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=ROOT, env=ENVIRONMENT)
        )


def shrunk(load):
    return replace(load, steps=min(load.steps, 10), runs=min(load.runs, 2), rounds=1)


def judge(row, load, samples):
    rounds = {name: [row.figure(sample, load) for sample in taken] for name, taken in samples.items()}
    figures = {name: median(values) for name, values in rounds.items()}
    peers = [figure for name, figure in figures.items() if name != "kaopu"]
    ratio = figures["kaopu"] / (max if row.more_is_better else min)(peers) if peers else None
    judged = figures["kaopu"] if row.absolute else ratio
    met = None if judged is None else judged >= row.target if row.more_is_better else judged <= row.target
    target = f"{'≥' if row.more_is_better else '≤'} {row.target:.4g}{'' if row.absolute else '×'}"
    return {
        "title": row.title,
        "figures": figures,
        "rounds": rounds,
        "ratio": ratio,
        "target": target,
        "met": met,
    }


def show(results, names, caption):
    table = Table("", *names, "÷ best peer", "target", "", caption=caption, box=None)
    for result in results.values():
        figures = [result["figures"].get(name) for name in names]
        cells = [
            "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.2f}"
            for value in (*figures, result["ratio"])
        ]
        table.add_row(
            result["title"], *cells, result["target"], {True: "met", False: "MISSED"}.get(result["met"])
        )
    Console(width=120).print(table)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peers", type=Path, help="the peers' Python; without it, kaopu runs alone")
    parser.add_argument("--only", default=",".join(ROWS), help="rows, from: %(default)s")
    parser.add_argument("--json", action="store_true", help="print every round's figure as JSON")
    parser.add_argument("--tiny", action="store_true", help="only check that it works")
    options = parser.parse_args()
    if unknown := set(options.only.split(",")) - ROWS.keys():
        parser.error(f"there is no row {min(unknown)!r}. There is: {', '.join(ROWS)}")
    if options.peers and not options.peers.is_file():
        parser.error(f"{options.peers} does not exist")
    pythons = dict.fromkeys(IMPORTS, str(options.peers.absolute())) if options.peers else {}
    pythons["kaopu"] = sys.executable

    # On the project's own disk: the system's temporary folder may be in memory, where a sync is free.
    (ROOT / "build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder, ExitStack() as stack:
        measure, results = cache(Bench(pythons, folder, stack).measure), {}
        for name in options.only.split(","):
            print(f"Measuring {name}…", file=sys.stderr)
            load = shrunk(ROWS[name].load) if options.tiny else ROWS[name].load
            results[name] = judge(ROWS[name], load, measure(load))

    about = f"Python {platform.python_version()}, {os.cpu_count()} cores"
    about += ". Tiny sizes: these figures mean nothing." if options.tiny else ""
    if options.json:
        print(json.dumps({"about": about, "rows": results}, indent=2, ensure_ascii=False))
    else:
        show(results, list(pythons), about)


if __name__ == "__main__":
    main()

"""How many help-desk tasks one model finishes in kaopu, in Pydantic AI and in LangChain's agent.

    python -m benchmarks.tasks --model ollama:NAME --peers PYTHON [--tasks practice] [--out FILE]

PYTHON has benchmarks/peers.txt installed. All three get the same server, instructions, tools and sampling,
and every write is approved. A task is solved if the world ends in the right state, with no other write on
the way, and the last reply holds what was asked for. Work on the `practice` tasks; `held_out` is for reporting.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from rich.console import Console
from rich.table import Table

from benchmarks.runtime.__main__ import ENVIRONMENT, ROOT
from benchmarks.tasks.meter import Meter
from benchmarks.tasks.task import Task, load

FRAMEWORKS = ("kaopu", "pydantic_ai", "langchain")


def play(python: str, framework: str, model: str, meter: Meter, tasks: list[Task]) -> Iterator[dict]:
    command = [python, "-m", "benchmarks.tasks.worker", framework, model, meter.url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, env=ENVIRONMENT, **pipes) as worker:
        # One desk's tasks in a row, so that the server's cache of its prompt is of use.
        for task in sorted(tasks, key=lambda task: (task.world, task.language)):
            meter.counts.clear()
            print(json.dumps(asdict(task)), file=worker.stdin, flush=True)
            verdict = json.loads(worker.stdout.readline())
            about = {"framework": framework, "id": task.id, "kind": task.kind, "language": task.language}
            yield {**about, **verdict, **meter.counts}


def report(rows: list[dict]) -> Table:
    groups = {name: [row for row in rows if row["framework"] == name] for name in FRAMEWORKS}
    groups = {name: own for name, own in groups.items() if own}
    table = Table("", *groups)

    def share(label: str, counted: str, **where: str) -> None:
        chosen = ([row for row in own if where.items() <= row.items()] for own in groups.values())
        table.add_row(label, *(f"{sum(bool(row[counted]) for row in own)} of {len(own)}" for own in chosen))

    share("Tasks solved", "solved")
    for column in ("language", "kind"):
        for value in sorted({row[column] for row in rows}):
            share(f"  {value}", "solved", **{column: value})
    share("Tasks with a wrong write", "wrong_writes")
    for label, column in (("Model calls", "calls"), ("Tokens read", "read"), ("Tokens written", "wrote")):
        each = (
            sum(row.get(column, 0) for row in own) / max(1, sum(row["solved"] for row in own))
            for own in groups.values()
        )
        table.add_row(f"{label} for each task solved", *(f"{figure:,.1f}" for figure in each))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", required=True, help="as kaopu names it")
    parser.add_argument("--server", default="http://127.0.0.1:11434")
    parser.add_argument("--peers", help="a Python that has the peers")
    parser.add_argument("--frameworks", default=",".join(FRAMEWORKS))
    parser.add_argument("--tasks", choices=("practice", "held_out"), default="practice")
    parser.add_argument("--only", default="", help="parts of tasks' ids or kinds, with commas between")
    parser.add_argument("--kept", type=Path, help="a folder of replies, to resume or replay a run")
    parser.add_argument("--out", type=Path, help="a file for each task's writes and replies")
    options = parser.parse_args()
    meter, rows, parts = Meter(options.server, options.kept), [], options.only.split(",")
    tasks = [task for task in load(options.tasks) if any(p in f"{task.id} {task.kind}" for p in parts)]
    for framework in options.frameworks.split(","):
        if python := sys.executable if framework == "kaopu" else options.peers:
            for row in play(python, framework, options.model, meter, tasks):
                rows.append(row)
                if options.out:
                    options.out.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    Console().print(report(rows))


if __name__ == "__main__":
    main()

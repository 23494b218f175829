"""Plays tasks on one framework: a task's JSON on each line of input, and its verdict on each line of output."""

import asyncio
import importlib
import json
import sys

from benchmarks.tasks.task import Desk, Task


async def main(framework: str, model: str, url: str) -> None:
    module = importlib.import_module(f"benchmarks.tasks.on_{framework}")
    for line in sys.stdin:
        desk, error = Desk(Task(**json.loads(line)), module.refusal), ""
        try:
            await module.play(desk, model, url)
        except Exception as failure:  # a run that breaks has failed its task
            error = repr(failure)[:300]
        print(json.dumps({**desk.verdict(), "error": error}), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

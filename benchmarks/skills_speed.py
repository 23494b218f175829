"""How long lexical search takes. Run it on a quiet machine.

    python benchmarks/skills_speed.py DATA [--cpu]

Catalogues larger than a set repeat its skills under new names, which keeps common words as common as they
are in the set. Each query is timed once, after the first fifth have warmed the index.
"""

import argparse
import asyncio
import json
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from kaopu.search import Index
from kaopu.skills import SkillIndex, load_skills


def column(path, name):
    return [json.loads(line)[name] for line in path.read_bytes().splitlines()]


async def timed(search, queries, clock):
    spent = []
    for query in queries:
        start = clock()
        await search(query)
        spent.append((clock() - start) * 1000)
    spent = spent[len(spent) // 5 :]
    return f"median {np.median(spent):.2f} ms, p95 {np.percentile(spent, 95):.2f} ms"


async def skills(folder, size, clock):
    own = load_skills(folder / "skills.jsonl")
    copies = [
        replace(skill, name=f"{skill.name}_{at}") if at >= len(own) else skill
        for at, skill in enumerate(islice(cycle(own), size))
    ]
    start = clock()
    index = SkillIndex(copies)
    built = clock() - start
    times = await timed(index.search, column(folder / "queries.jsonl", "query"), clock)
    print(f"{folder.name}, {size:,} skills: {times}; built in {built:.1f} s")


async def items(folder, size, clock):
    """As memory uses the index: every search follows a write."""
    turns, index = cycle(column(folder / "turns.jsonl", "text")), Index()
    for at in range(size):
        index.add(str(at), next(turns))

    async def write_and_search(query):
        index.add(str(len(index)), next(turns))
        await index.search(query)

    times = await timed(write_and_search, column(folder / "questions.jsonl", "question")[:300], clock)
    print(f"{folder.name}, {size:,} items, one add and one search: {times}")


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cpu", action="store_true", help="count processor time, not the clock's")
    args = parser.parse_args()
    clock = time.process_time if args.cpu else time.perf_counter
    for name in ("bfcl", "acebench_zh"):
        for size in (1_000, 50_000):
            await skills(args.data / name, size, clock)
    await items(args.data / "locomo", 10_000, clock)


if __name__ == "__main__":
    asyncio.run(main())

"""Evidence recall@10 of `add_episode` and `recall` on LoCoMo and MADial-Bench.

    python benchmarks/memory.py DATA locomo [--embedder local:Xenova/all-MiniLM-L6-v2] [--cache FILE]

DATA holds `locomo/` and `madial_zh/`. A question scores the share of its evidence among the ten items.
"""

import argparse
import asyncio
import json
import sqlite3
from collections import defaultdict
from pathlib import Path
from statistics import mean

import numpy as np

from kaopu.memory import Memories
from kaopu.search import load_embedder
from kaopu.store import Database

# The ranking's weights were chosen on these conversations alone.
TUNED_ON = {"conv-26", "conv-42", "user1"}


class Cached:
    """An embedder that keeps queries' vectors too, so that a second run is quick."""

    def __init__(self, spec, path):
        self.embedder = load_embedder(spec)
        self.name = self.embedder.name
        self.db = sqlite3.connect(path, timeout=60)
        self.db.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB)")

    def get(self, text):
        row = self.db.execute("SELECT vector FROM vectors WHERE key = ?", (self.name + text,)).fetchone()
        return row and np.frombuffer(row[0], np.float32)

    async def embed(self, texts):
        if missing := [text for text in dict.fromkeys(texts) if self.get(text) is None]:
            vectors = await self.embedder.embed(missing)
            rows = [
                (self.name + text, vector.tobytes()) for text, vector in zip(missing, vectors, strict=True)
            ]
            with self.db:
                self.db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        return np.array([self.get(text) for text in texts])


def rows(path, only=None):
    every = map(json.loads, path.read_text("utf-8").splitlines())
    return [row for row in every if not only or row["conversation"] in only]


async def measure(folder, embedder, only=None):
    database = Database("sqlite://")
    await database.open()
    memories = Memories(database, embedder)
    for turn in rows(folder / "turns.jsonl", only):
        memory = memories.of(turn["conversation"])
        await memory.add_episode(turn["text"], id=turn["id"], speaker=turn.get("speaker"), at=turn["time"])
    scores = defaultdict(list)
    for question in rows(folder / "questions.jsonl", only):
        if evidence := set(question["evidence"]):
            items = await memories.of(question["conversation"]).recall(question["question"], k=10)
            part = "tuned on" if question["conversation"] in TUNED_ON else "held out"
            for group in ("all", part, f"{part}: {question['kind']}"):
                scores[group].append(len(evidence & {item.id for item in items}) / len(evidence))
    await database.close()
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("set", choices=["locomo", "madial_zh"])
    parser.add_argument("--embedder")
    parser.add_argument("--cache", default=":memory:", help="a file to keep vectors in between runs")
    options = parser.parse_args()
    embedder = options.embedder and Cached(options.embedder, options.cache)
    for group, scores in sorted(asyncio.run(measure(options.data / options.set, embedder)).items()):
        print(f"{group:26} {len(scores):5} questions  recall@10 {mean(scores):.3f}")


if __name__ == "__main__":
    main()

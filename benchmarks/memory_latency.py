"""Times recall with 10,000 items for a user, alone and among 10,000 other users, and Mem0's search beside it.

    python benchmarks/memory_latency.py DATA [--embedder local:Xenova/all-MiniLM-L6-v2] [--mem0 PYTHON]

Items and queries are LoCoMo's. PYTHON is the interpreter of an environment with `mem0ai` and this project's
`embeddings` extra. Both sides embed each query with the same code and model; stored items' vectors are shared.
Mem0 runs as it is installed, on its default local Qdrant, with telemetry off.
"""

import argparse
import asyncio
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.memory import Cached, rows
from kaopu.memory import Memories, Turn
from kaopu.store import Database


def items(options):
    turns = rows(options.data / "locomo" / "turns.jsonl")
    return list(itertools.islice(itertools.cycle(turns), options.items))


def queries(options):
    return [row["question"] for row in rows(options.data / "locomo" / "questions.jsonl")][::5][
        : options.queries
    ]


async def report(name, call, inputs):
    await call("warm up")
    times = []
    for text in inputs:
        start = time.perf_counter()
        await call(text)
        times.append((time.perf_counter() - start) * 1000)
    print(f"{name:52} median {median(times):7.2f} ms   p95 {quantiles(times, n=20)[-1]:7.2f} ms", flush=True)


async def kaopu(options, folder):
    database = Database(f"sqlite:///{folder}/kaopu.db")
    await database.open()
    memories, stored, asked = Memories(database), items(options), queries(options)
    memory = memories.of("ann")
    await asyncio.gather(*(memory.add_episode(t["text"], speaker=t["speaker"], at=t["time"]) for t in stored))
    start = time.perf_counter()
    await memory.recall("first")
    print(f"loading the index of {len(stored):,} items: {time.perf_counter() - start:.2f} s")
    await report("lexical recall", memory.recall, asked)
    others = zip(range(options.users), itertools.cycle(stored))
    await asyncio.gather(*(memories.of(f"u{n}").add_episode(t["text"]) for n, t in others for _ in range(5)))
    await report(f"the same, among {options.users:,} other users", memory.recall, asked)
    await report("relevant", memory.relevant, asked)
    if options.embedder:
        embedder = Cached(options.embedder, options.cache)
        hybrid = Memories(database, embedder).of("ann")
        await hybrid.recall("first")
        embedder.embed = embedder.embedder.embed  # queries are embedded afresh
        await report("recall with the embedder", hybrid.recall, asked)
    numbers = itertools.count()

    async def turn(text):
        await memory.observe([Turn("chat", next(numbers), time.time(), text, "An answer.")])
        await memory.relevant(text, chat="chat")

    await report("a turn: observe, then relevant", turn, asked)
    await database.close()


async def mem0(options, folder):
    os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": folder}
    from mem0 import Memory

    cached, loop = Cached(options.embedder, options.cache), asyncio.get_running_loop()
    texts = [f"{turn['speaker']}: {turn['text']}" for turn in items(options)]
    vectors = dict(zip(texts, (await cached.embed(texts)).tolist(), strict=True))

    class SameEmbedder:
        def embed(self, text, memory_action=None):
            if memory_action != "search":
                return vectors[text]
            return asyncio.run_coroutine_threadsafe(cached.embedder.embed([text]), loop).result()[0].tolist()

    unused = {"provider": "openai", "config": {"api_key": "unused"}}  # built by Mem0, and never called
    store = {"path": f"{folder}/qdrant", "embedding_model_dims": len(vectors[texts[0]])}
    config = {"llm": unused, "embedder": unused, "vector_store": {"provider": "qdrant", "config": store}}
    memory = Memory.from_config(config)
    memory.embedding_model = SameEmbedder()
    # `add` commits each item twice, and copies all vectors each time. So it makes the points, and they go in at once.
    points, insert = [], memory.vector_store.insert
    memory.vector_store.insert = lambda vectors, payloads, ids: points.append(
        (vectors[0], payloads[0], ids[0])
    )
    memory.db.add_history = lambda *_, **__: None
    for text in texts:
        memory.add(text, user_id="ann", infer=False)
    insert(*map(list, zip(*points, strict=True)))
    assert memory.vector_store.client.count(memory.collection_name).count == len(texts)

    async def search(query):
        found = await asyncio.to_thread(memory.search, query, filters={"user_id": "ann"}, top_k=10)
        assert query == "warm up" or found["results"]

    await report("Mem0's search, with no other users", search, queries(options))
    memory.vector_store.client.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--users", type=int, default=10_000)
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--embedder")
    parser.add_argument("--cache", default=":memory:", help="a file to keep stored items' vectors in")
    parser.add_argument("--mem0", metavar="PYTHON")
    parser.add_argument("--as-mem0", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.mem0 and not options.embedder:
        parser.error("--mem0 needs --embedder")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run((mem0 if options.as_mem0 else kaopu)(options, folder))
    if options.mem0 and not options.as_mem0:
        subprocess.run([options.mem0, *sys.argv, "--as-mem0"], check=True)


if __name__ == "__main__":
    main()

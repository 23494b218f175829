"""How well skills are found: recall@5, abstaining, look-alikes and the tokens that a request carries.

    python benchmarks/skills.py DATA [--embed] [--rerank] [--part tune]

DATA holds the folders toole, bfcl, bfcl_abstain, acebench_zh and smp2017_zh. A third of each set's queries,
chosen by a hash of their ids, is for tuning; the rest are reported.
"""

import argparse
import asyncio
import json
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import yaml

from kaopu.context.tokens import count_tokens
from kaopu.search import FileCache, MemoryCache, load_embedder
from kaopu.search.cache import vector_key
from kaopu.skills import Skill, SkillIndex, load_skills

ENGLISH = "local:Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "local:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RERANKER = "local:cross-encoder/ms-marco-MiniLM-L6-v2"


class Remembering:
    """An embedder that keeps the vectors of queries too, which an index never does."""

    def __init__(self, spec, cache):
        self.embedder, self.cache, self.known = load_embedder(spec), cache, {}
        self.name = self.embedder.name

    async def embed(self, texts):
        keys = {vector_key("", self.name, text): text for text in texts if text not in self.known}
        if keys:
            stored = await self.cache.get("", list(keys))
            self.known |= {keys[key]: np.frombuffer(vector, np.float32) for key, vector in stored.items()}
        if new := [key for key, text in keys.items() if text not in self.known]:
            vectors = dict(zip(new, await self.embedder.embed([keys[key] for key in new]), strict=True))
            await self.cache.put("", {key: vector.tobytes() for key, vector in vectors.items()})
            self.known |= {keys[key]: vector for key, vector in vectors.items()}
        return [self.known[text] for text in texts]


def auroc(positives, negatives):
    positives, negatives = np.array(positives)[:, None], np.array(negatives)
    return (positives > negatives).mean() + (positives == negatives).mean() / 2


def top_score(matches):
    return matches[0].score if matches else 0.0


def request(query):
    return "\n".join([*query.get("history", ()), query["query"]])


async def read_set(folder, part, embedder):
    rows = [json.loads(line) for line in (folder / "queries.jsonl").read_bytes().splitlines()]
    queries = [
        row for row in rows if part in ("all", "report" if zlib.crc32(row["id"].encode()) % 3 else "tune")
    ]
    if embedder:
        await embedder.embed([request(query)[:2000] for query in queries])  # together, for speed
    return load_skills(folder / "skills.jsonl"), queries


async def recall(folder, part, embedder, reranker=None):
    skills, queries = await read_set(folder, part, embedder)
    index = SkillIndex(skills, embedder, reranker=reranker)
    found, first, scores = [], [], {True: [], False: []}
    for query in queries:
        matches = await index.search(request(query))
        if matches.degraded:
            raise SystemExit(matches.degraded[0].reason)
        names = [match.name for match in matches]
        scores[bool(query["gold"])].append(top_score(matches))
        if query["gold"] and query["kind"] != "multi":
            found.append(np.mean([name in names for name in query["gold"]]))
            first.append(bool(names) and names[0] in query["gold"])
    line = f"recall@5 {np.mean(found):.3f}  first {np.mean(first):.3f}  n {len(found)}"
    return f"{line}  {abstaining(scores)}"


async def follow_ups(folder, part, embedder):
    """The queries with earlier messages, given to `select` as a chat gives them."""
    skills, queries = await read_set(folder, part, embedder)
    index, rows = SkillIndex(skills, embedder), []
    for query in filter(lambda query: query.get("history"), queries):
        for history in ((), query["history"]):
            names = [match.name for match in (await index.select(query["query"], history=history)).matches]
            rows.append(np.mean([name in names for name in query["gold"]]))
    return (
        f"recall@5 {np.mean(rows[::2]):.3f} alone, {np.mean(rows[1::2]):.3f} with history  n {len(rows) // 2}"
    )


def abstaining(scores):
    line = f"wrongly 'none' {np.mean(np.array(scores[True]) < 0.5):.3f}"
    if scores[False]:
        line += f"  rightly 'none' {np.mean(np.array(scores[False]) < 0.5):.3f}"
        line += f"  AUROC {auroc(scores[True], scores[False]):.3f}"
    return line


async def abstain(folder, part, embedder, reranker=None):
    """Each query gets an index of its own candidates alone, and the top score is the only signal."""
    skills, queries = await read_set(folder, part, embedder)
    await SkillIndex(skills, embedder).prepare()
    by_name, scores = {skill.name: skill for skill in skills}, {True: [], False: []}
    for query in queries:
        index = SkillIndex([by_name[name] for name in query["candidates"]], embedder, reranker=reranker)
        scores[bool(query["gold"])].append(top_score(await index.search(query["query"])))
    return f"{abstaining(scores)}  n {len(queries)}"


async def wrong_picks(pairs, embedder, counter_examples):
    """Requests that put their look-alike first (or level), and requests that find the right skill first."""
    counts = Counter()
    for pair in pairs:
        skills = [
            Skill(
                side["name"],
                side["description"],
                counter_examples=other["typical"] if counter_examples else (),
            )
            for side, other in (pair, pair[::-1])
        ]
        index = SkillIndex(skills, embedder)
        for side, other in (pair, pair[::-1]):
            for asked in side["asked"]:
                scores = Counter({match.name: match.score for match in await index.search(asked)})
                right, wrong = scores[side["name"]], scores[other["name"]]
                counts["right" if right > wrong else "wrong" if wrong else "no match"] += 1
    return counts


async def look_alikes(pairs, embedder):
    before, after = [await wrong_picks(pairs, embedder, given) for given in (False, True)]
    changes = "  ".join(f"{kind} {before[kind]} -> {after[kind]}" for kind in ("wrong", "right", "no match"))
    return f"{len(pairs)} pairs, {before.total()} requests: {changes}"


def written_pairs(part, chinese):
    pairs = yaml.safe_load(Path(__file__).with_name("skills_pairs.yaml").read_bytes())
    chosen = [pair for at, pair in enumerate(pairs) if part in ("all", "report" if at % 3 else "tune")]
    return [pair for pair in chosen if pair[0]["description"].isascii() != chinese]


async def public_pairs(folder, part, embedder):
    """The 15 pairs whose examples are most often taken for each other's, with the set's own queries."""
    skills, queries = await read_set(folder, part, embedder)
    bare, mixed = SkillIndex(Skill(skill.name, skill.description) for skill in skills), Counter()
    for skill in skills:
        for example in skill.examples:
            for match in await bare.search(example, k=2):
                if match.name != skill.name:
                    mixed[tuple(sorted((skill.name, match.name)))] += 1
    sides = {
        skill.name: {
            "name": skill.name,
            "description": skill.description,
            "typical": skill.examples,
            "asked": [query["query"] for query in queries if query["gold"] == [skill.name]],
        }
        for skill in skills
    }
    return [[sides[name] for name in pair] for pair, _ in mixed.most_common(15)]


async def tokens(folder, part):
    skills, queries = await read_set(folder, part, None)
    index = SkillIndex(skills[:1000])
    cost = {skill.name: count_tokens(skill.card()) for skill in index}
    carried = [sum(cost[match.name] for match in await index.search(query["query"])) for query in queries]
    whole = sum(cost.values())
    shares = np.array(carried) / whole
    return f"5 cards of 1,000 ({whole:,} tokens): mean {shares.mean():.2%}, most {shares.max():.2%}"


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=["report", "tune", "all"], default="report")
    parser.add_argument("--embed", action="store_true", help="use an embedder")
    parser.add_argument("--english", default=ENGLISH, help="the embedder for English sets")
    parser.add_argument("--rerank", action="store_true", help="rerank the bfcl sets with a cross-encoder")
    parser.add_argument("--cache", type=Path, help="a file that keeps vectors between runs")
    args = parser.parse_args()
    cache = FileCache(args.cache) if args.cache else MemoryCache()
    english, chinese = (
        Remembering(spec, cache) if args.embed else None for spec in (args.english, MULTILINGUAL)
    )
    data, part, reranker = args.data, args.part, RERANKER if args.rerank else None

    print("toole", await recall(data / "toole", part, english))
    print("bfcl", await recall(data / "bfcl", part, english, reranker))
    print("acebench_zh", await recall(data / "acebench_zh", part, chinese))
    print("acebench_zh, later turns", await follow_ups(data / "acebench_zh", part, chinese))
    print("smp2017_zh", await recall(data / "smp2017_zh", part, chinese))
    print("bfcl_abstain", await abstain(data / "bfcl_abstain", part, english, reranker))
    print("look-alikes, English", await look_alikes(written_pairs(part, False), english))
    print("look-alikes, Chinese", await look_alikes(written_pairs(part, True), chinese))
    for name, embedder in (("toole", english), ("smp2017_zh", chinese)):
        print(
            f"look-alikes, {name}",
            await look_alikes(await public_pairs(data / name, part, embedder), embedder),
        )
    for name in ("bfcl", "acebench_zh"):
        print(f"tokens, {name}", await tokens(data / name, part))


if __name__ == "__main__":
    asyncio.run(main())

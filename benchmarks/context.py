"""What pins and compression keep, with no model.

    python benchmarks/context.py DATA [--part tune|test] [--only NAME] [--show]

DATA is the folder that holds crosswoz_zh, sgd, prefeval and the other public sets. The rules were tuned on
every fourth row (`tune`); `test` is the rest. `--only speed` times the parts, and needs a quiet machine.
"""

import argparse
import asyncio
import itertools
import json
import random
import time
from pathlib import Path

from kaopu.context import compress, count_tokens, render_pins, render_summary, revise, summarise
from kaopu.core.messages import Message

WORDINGS = Path(__file__).with_name("context_wordings.jsonl")


def rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def halves():
    return {half: [row for row in rows(WORDINGS) if row["half"] == half] for half in ("before", "after")}


class Bench:
    def __init__(self, data, part="test", show=False):
        self.data, self.tuning, self.show = data, part == "tune", show

    def rows(self, name):
        return [row for index, row in enumerate(rows(self.data / name)) if (index % 4 == 0) == self.tuning]

    def turns(self, name):
        return [turn for dialogue in self.rows(f"{name}/dialogues.jsonl") for turn in dialogue["turns"]]

    def report(self, name, results):
        """`results` holds (passed, what to show if it did not)."""
        passed = sum(bool(ok) for ok, _ in results)
        print(f"{name}: {passed / len(results):.3f} ({passed} of {len(results)})", flush=True)
        for ok, detail in results if self.show else ():
            if not ok:
                print("   ", detail)

    async def quarter(self, turns):
        messages = [{"role": turn["role"], "content": turn["text"]} for turn in turns]
        budget = sum(count_tokens(turn["text"]) for turn in turns) // 4
        text = (await compress(messages, max_tokens=budget)).render()
        assert count_tokens(text) <= budget
        return text.lower()

    async def values(self):
        for name in ("crosswoz_zh", "sgd"):
            results = []
            for dialogue in self.rows(f"{name}/dialogues.jsonl"):
                text = await self.quarter(dialogue["turns"])
                results += [
                    (each["value"].lower() in text, (each["value"], dialogue["turns"][each["turn"]]["text"]))
                    for each in dialogue["constraints"]
                    if each["verbatim"] and not each["replaced"]
                ]
            self.report(f"{name}, values kept in 25% of the tokens", results)

    async def preferences(self):
        filler, results = self.turns("sgd"), []
        for index, dialogue in enumerate(self.rows("prefeval/dialogues.jsonl")):
            preference, question = dialogue["turns"]
            start = 2 * random.Random(index).randrange(len(filler) // 2 - 50)
            text = await self.quarter([preference, *filler[start : start + 100], question])
            results.append((preference["text"].lower() in text, preference["text"]))
        self.report("prefeval, whole preference kept behind 100 turns", results)

    async def false_pins(self):
        smp = self.rows("smp2017_zh/queries.jsonl")
        for name, texts in {
            "questions (locomo)": [row["question"] for row in self.rows("locomo/questions.jsonl")],
            "questions (prefeval)": [
                row["turns"][1]["text"] for row in self.rows("prefeval/dialogues.jsonl")
            ],
            "questions (crosswoz_zh)": [
                turn["text"]
                for turn in self.turns("crosswoz_zh")
                if turn["role"] == "user" and "？" in turn["text"]
            ],
            "requests (smp2017_zh)": [row["query"] for row in smp if row["gold"]],
            "requests (toole)": [row["query"] for row in self.rows("toole/queries.jsonl")],
            "small talk (smp2017_zh)": [row["query"] for row in smp if not row["gold"]],
            "small talk (locomo)": [row["text"] for row in self.rows("locomo/turns.jsonl")],
        }.items():
            added = [revise((), text, 1).added for text in texts]
            results = [
                (not any(pin.firm for pin in pins), [(p.kind, p.text) for p in pins]) for pins in added
            ]
            self.report(
                f"{name}, no pin at all {sum(not pins for pins in added) / len(added):.3f}, no firm pin",
                results,
            )

    async def wordings(self):
        """Ten wordings to a chat of 500 turns, held in half of a 4k window."""
        for half, cases in halves().items():
            added = [revise((), row["text"], 1).added for row in cases]
            self.report(f"wordings ({half}), pinned", list(zip(added, cases, strict=True)))
            firm = [any(pin.firm for pin in pins) for pins in added]
            self.report(f"wordings ({half}), pinned firmly", list(zip(firm, cases, strict=True)))
        await self.retention(long_chat)

    async def retention(self, prompt_after):
        """`prompt_after` gives the last prompt of a chat, from its messages' texts."""
        questions = [row["question"] for row in rows(self.data / "locomo/questions.jsonl")]
        fillers = {
            "task dialogue": [[turn["text"] for turn in self.turns(name)] for name in ("sgd", "crosswoz_zh")],
            "questions": [[text for question in questions for text in (question, "I am not sure.")]],
        }
        for (half, cases), (name, sources) in itertools.product(halves().items(), fillers.items()):
            results, chats = [], len(cases) // 10
            for seed in range(chats):
                filler = sources[seed % len(sources)]
                results += await held(cases[seed::chats], filler, random.Random(seed), prompt_after)
            self.report(f"wordings ({half}), held after 500 turns of {name}", results)

    async def speed(self):
        texts = [turn["text"] for name in ("sgd", "crosswoz_zh") for turn in self.turns(name)[:2000:2]]
        many = ()
        for turn, row in enumerate(rows(WORDINGS)):
            many = revise(many, row["text"], turn).apply(many)
        huge = [("".join(texts) * 30)[:1_000_000]]
        for name, work, inputs in [
            ("count_tokens, a message", count_tokens, texts),
            ("count_tokens, a million characters", count_tokens, huge),
            ("revise, a message", lambda text: revise((), text, 1), texts),
            (f"revise, a message against {len(many)} pins", lambda text: revise(many, text, 999), texts),
            ("revise, a million characters", lambda text: revise((), text, 1), huge),
        ]:
            start = time.process_time()
            for text in inputs:
                work(text)
            print(f"{name}: {(time.process_time() - start) / len(inputs) * 1e6:,.0f} µs of CPU")


async def held(cases, filler, chance, prompt_after):
    """Whether each value is still shown under its own turn, so that the filler cannot supply it."""
    start = 2 * chance.randrange(len(filler) // 2 - 500)
    texts = filler[start : start + 1000]
    placed = dict(zip(chance.sample(range(1, 251), len(cases)), cases, strict=True))
    for turn, row in placed.items():
        texts[2 * turn - 2 : 2 * turn] = row["text"], "OK."
    lines = (await prompt_after(texts)).splitlines()
    return [
        (any(line.startswith(f"[{turn}] ") and row["value"] in line for line in lines), row["text"])
        for turn, row in placed.items()
    ]


async def long_chat(texts):
    pins, summary, new = (), None, []
    for turn, (text, reply) in enumerate(zip(texts[::2], texts[1::2], strict=True), 1):
        pins = revise(pins, text, turn).apply(pins)
        new += [(turn, Message("user", text)), (turn, Message("assistant", reply))]
        if turn % 50 == 0:
            summary, new = await summarise(summary, new, pins, max_tokens=500), []
    return render_pins(pins, 1500).text + "\n" + render_summary(summary, 500)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", choices=["tune", "test"], default="test")
    parser.add_argument("--only", nargs="+", default=["values", "preferences", "false_pins", "wordings"])
    parser.add_argument("--show", action="store_true", help="print the misses")
    options = parser.parse_args()
    for name in options.only:
        asyncio.run(getattr(Bench(options.data, options.part, options.show), name)())

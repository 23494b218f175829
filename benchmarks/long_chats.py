"""Long chats through the runtime, with a scripted model.

    python -m benchmarks.long_chats DATA     constraints still in the prompt after 500 turns in a 4k window
    python -m benchmarks.long_chats          timings, which need a quiet machine

DATA is the folder that holds sgd, crosswoz_zh and locomo, whose turns fill the chats.
"""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.context import WORDINGS, rows
from kaopu import Agent, Runtime
from kaopu.context.prompt import Prompter
from kaopu.core.messages import Reply


class Says:
    """Gives `text` after `delay` seconds, and keeps the latest request."""

    name, scripted = "says", True

    def __init__(self, text="", window=4096, delay=0):
        self.text, self.window, self.delay = text, window, delay

    async def complete(self, request, on_text=None):
        self.request = request
        await asyncio.sleep(self.delay)
        return Reply(self.text)


async def held(cases, filler, chance):
    """Whether each value is in the last prompt under its own turn, so that the filler cannot supply it."""
    start = 2 * chance.randrange(len(filler) // 2 - 500)
    texts = filler[start : start + 1000]
    placed = dict(zip(chance.sample(range(1, 251), len(cases)), cases, strict=True))
    for turn, row in placed.items():
        texts[2 * turn - 2 : 2 * turn] = row["text"], "OK."
    model = Says()
    agent = Agent("a", model, background_model=Says("lorem ipsum dolor"), memory=False)
    async with Runtime(agent, store="sqlite://") as runtime:
        chat = runtime.chat(user="u")
        for text, model.text in zip(texts[::2], texts[1::2], strict=True):
            await chat.send(text)
    lines = "\n".join(message.content for message in model.request.messages).splitlines()
    return [
        any(line.startswith(f"[{turn}] ") and row["value"] in line for line in lines)
        for turn, row in placed.items()
    ]


async def retention(data):
    questions = [row["question"] for row in rows(data / "locomo/questions.jsonl")]
    dialogues = [rows(data / name / "dialogues.jsonl") for name in ("sgd", "crosswoz_zh")]
    fillers = {
        "task dialogue": [[turn["text"] for row in some for turn in row["turns"]] for some in dialogues],
        "plain questions": [[text for question in questions for text in (question, "I am not sure.")]],
    }
    for name, sources in fillers.items():
        for half in ("after", "before"):
            cases = [row for row in rows(WORDINGS) if row["half"] == half]
            kept, chats = [], len(cases) // 10
            for seed in range(chats):
                kept += await held(cases[seed::chats], sources[seed % len(sources)], random.Random(seed))
            print(
                f"{name}, wordings written {half} the rules: {sum(kept) / len(kept):.3f} of {len(kept)}",
                flush=True,
            )


async def turns(count, window, delay):
    agent = Agent(
        "a",
        Says("这是一个普通的回答，长度和平常差不多。" * 3, window),
        background_model=Says("junk", delay=delay),
    )
    took = []
    with tempfile.TemporaryDirectory() as folder:
        async with Runtime(agent, store=f"sqlite:///{folder}/kaopu.db", grace=0) as runtime:
            chat = runtime.chat(user="u")
            for number in range(count):
                text = (
                    f"Never use supplier{number}."
                    if number % 50 == 0
                    else f"第 {number} 个问题：这种材料的历史是怎样的？"
                )
                began = time.perf_counter()
                await chat.send(text)
                took.append(time.perf_counter() - began)
                await asyncio.sleep(0.01)  # the user reads the reply
    return took


async def timings():
    for delay in (0, 5):
        took = await turns(600, 4096, delay)
        p95 = statistics.quantiles(took, n=20)[-1]
        median = statistics.median(took)
        print(f"A turn, with a summariser of {delay} s: median {median * 1e3:.2f} ms, P95 {p95 * 1e3:.2f}")
    build, spent = Prompter.build, []

    def timed(self, material):
        began = time.perf_counter()
        built = build(self, material)
        spent.append(time.perf_counter() - began)
        return built

    Prompter.build = timed
    for window in (4096, 128_000):
        await turns(1000, window, 0)
        median, mean = (1e3 * average(spent[-100:]) for average in (statistics.median, statistics.mean))
        print(f"A prompt near turn 1,000, window {window}: median {median:.3f} ms, mean {mean:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    data = parser.parse_args().data
    asyncio.run(retention(data) if data else timings())

"""Long chats through the runtime, with a scripted model.

    python -m benchmarks.long_chats DATA     constraints still in the prompt after 500 turns in a 4k window
    python -m benchmarks.long_chats          timings, which need a quiet machine

DATA is the folder that holds sgd, crosswoz_zh and locomo, whose turns fill the chats.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.context import Bench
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


async def last_prompt(texts):
    model = Says()
    agent = Agent("a", model, background_model=Says("lorem ipsum dolor"), memory=False)
    async with Runtime(agent, store="sqlite://") as runtime:
        chat = runtime.chat(user="u")
        for text, model.text in zip(texts[::2], texts[1::2], strict=True):
            await chat.send(text)
    return "\n".join(message.content for message in model.request.messages)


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
    asyncio.run(Bench(data).retention(last_prompt) if data else timings())

"""How long the teller takes over a turn with no model, with a durable store and the sandbox bank in-process.

python benchmarks/teller_turns.py [--rounds 300]
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

from kaopu import Runtime, Status
from kaopu.apps.teller import Account, Rules, SandboxBank, teller


async def measure(folder, rounds):
    bank, spans = SandboxBank(folder / "bank.db"), defaultdict(list)
    payees = await bank.payees("demo")

    async def timed(name, turn, kind):
        wall, cpu = time.perf_counter(), time.process_time()
        outcome = await turn
        spans[name].append((time.perf_counter() - wall, time.process_time() - cpu))
        assert outcome.kind == kind, outcome
        return outcome

    async with Runtime(
        teller(rules=Rules.load()), store=f"sqlite:///{folder}/kaopu.db", deps=bank
    ) as runtime:
        for number in range(rounds + 1):
            await bank.enrol(f"u{number}", [Account("6688", "CNY", Decimal(10**5), Decimal(10**5))], payees)
            chat = runtime.chat(user=f"u{number}")
            await timed("balance", chat.send("我还有多少钱"), "answer")
            await timed("request to form", chat.send(f"给张三转 1 万 {number % 9 + 1}"), "confirm")
            await timed("correction to question", chat.send("改成给李四"), "question")
            form = await timed("answer to form", chat.send("第二个"), "confirm")
            receipt = await timed("approval to receipt", chat.approve(form.id), "answer")
            assert receipt.effects[0].status is Status.SUCCESS
    for name, pairs in spans.items():
        wall, cpu = (sorted(1000 * pair[n] for pair in pairs[1:]) for n in (0, 1))  # the first warms up
        median, p95 = statistics.median(wall), wall[int(len(wall) * 0.95)]
        print(f"{name}: median {median:.1f} ms, P95 {p95:.1f} ms, CPU {statistics.median(cpu):.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=300)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), parser.parse_args().rounds))

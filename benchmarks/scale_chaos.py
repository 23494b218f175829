"""Two servers and three workers under teller and recitation load, while one fault follows another.

    python -m benchmarks.scale_chaos --users 20 --rounds 3

Each visit is a new user who asks for one transfer, approves it, and recites one poem. A message that was
accepted is never sent again, only asked after. At the end the bank's own books must show one payment for each
visit, and the coach one attempt. The exit status is 1 otherwise.
"""

import argparse
import asyncio
import itertools
import json
import os
import signal
import sqlite3
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from decimal import Decimal
from pathlib import Path

import httpx2

from kaopu.apps.teller import Account, Payee, SandboxBank
from tests.scale.servers import Postgres, Redis, Wire, free_port

KEY = "chaos-key-0123456789"
POEM = "床前明月光，疑是地上霜。"
PATIENCE = 90  # seconds after which a request counts as lost
PAST_THE_LEASE = 8


def stored_for_each(postgres, visits):
    """Rows, and kB with indexes and without dead rows, for each visit."""
    postgres.sql("VACUUM FULL")
    tables = postgres.sql(
        "SELECT relname, pg_total_relation_size(oid) FROM pg_class WHERE relkind = 'r' AND relname ~ '^kaopu_'"
    )
    counts = {name: postgres.sql(f"SELECT count(*) FROM {name}")[0][0] for name, _ in tables}
    size = sum(size for name, size in tables if counts[name] >= visits)
    return {
        "events": round(counts["kaopu_events"] / visits, 1),
        "rows": round(sum(counts.values()) / visits, 1),
        "kB": round(size / visits / 1000, 1),
    }


class Cluster:
    def __init__(self, folder, postgres, redis, wire):
        self.folder, self.postgres, self.redis, self.wire = folder, postgres, redis, wire
        self.ports, self.processes, self.workers = [free_port(), free_port()], [], [None] * 3

    async def launch(self, *arguments, store=None):
        settings = {"KAOPU_STORE": store or self.postgres.url(), "KAOPU_REDIS": self.redis.url}
        settings |= {"KAOPU_API_KEY": KEY, "KAOPU_DATA": str(self.folder), "KAOPU_LOG_LEVEL": "warning"}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("KAOPU_")}
        with (self.folder / "log").open("a") as log:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-um", "kaopu", *arguments),
                env=inherited | settings,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
            )
        self.processes.append(process)
        if not await process.stdout.readline():
            raise RuntimeError((self.folder / "log").read_text()[-3000:])
        return process

    async def hire(self, number):
        self.workers[number] = await self.launch("worker", store=self.wire.url if number == 2 else None)

    async def start(self):
        servers = (self.launch("serve", f"--port={port}", "--rate=1000") for port in self.ports)
        await asyncio.gather(*servers, *map(self.hire, range(3)))

    async def stop(self):
        for process in self.processes:
            if process.returncode is None:
                process.kill()
            await process.wait()

    # The faults.

    async def kill_a_worker(self):
        self.workers[0].kill()
        await self.hire(0)

    async def pause_a_worker(self):
        # The sandbox bank is a file, where a real one is a service. A pause must not freeze it too.
        with closing(sqlite3.connect(self.folder / "bank.db", timeout=30, check_same_thread=False)) as bank:
            await asyncio.to_thread(bank.execute, "BEGIN EXCLUSIVE")
            self.workers[1].send_signal(signal.SIGSTOP)
        await asyncio.sleep(PAST_THE_LEASE)
        self.workers[1].send_signal(signal.SIGCONT)

    async def restart_postgresql(self):
        await asyncio.to_thread(self.postgres.crash)
        await asyncio.to_thread(self.postgres.start)

    async def cut_a_worker_off(self):
        self.wire.cut()
        await asyncio.sleep(PAST_THE_LEASE)
        self.wire.is_cut = False

    async def flush_and_stop_redis(self):
        self.redis.client.flushall()
        await asyncio.sleep(1)
        self.redis.stop()
        await asyncio.sleep(1)
        self.redis.__enter__()


FAULTS = ["kill_a_worker", "pause_a_worker", "restart_postgresql", "cut_a_worker_off", "flush_and_stop_redis"]


class Load:
    def __init__(self, cluster, client):
        self.bank, self.client = SandboxBank(cluster.folder / "bank.db"), client
        self.ports, self.numbers = itertools.cycle(cluster.ports), itertools.count()
        self.users, self.waits, self.problems, self.ending = [], [], [], False

    async def request(self, path, body=None, **query):
        """As a careful back end does it: again at the other server, until there is an answer."""
        while True:
            url = f"http://127.0.0.1:{next(self.ports)}/api/{path}"
            try:
                reply = await self.client.request("POST" if body else "GET", url, json=body, params=query)
                if reply.status_code != 503:
                    return reply.raise_for_status().json()
            except httpx2.TransportError:
                pass
            await asyncio.sleep(0.2)

    async def task(self, agent, user, **body):
        ids = {"user_id": user, "chat_id": f"{agent}-{user}", "message_id": "m"}
        accepted = await self.request(f"agents/{agent}/run-async", ids | body)
        path = f"agents/{agent}/task/{accepted['task_id']}"
        while (task := await self.request(path))["status"] == "pending":  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        if task["status"] != "succeeded":
            raise ValueError(task)
        return task["result"]

    async def approve(self, user, form):
        while (await self.request(f"forms/{form}/approve", {"user_id": user}))["kind"] == "unsettled":  # noqa: ASYNC110
            await asyncio.sleep(0.2)

    async def timed(self, work):
        start = time.monotonic()
        result = await asyncio.wait_for(work, PATIENCE)
        self.waits.append((start, time.monotonic()))
        return result

    async def visits(self):
        while not self.ending:
            self.users.append(user := f"u{next(self.numbers)}")
            card = Account("6688", "CNY", Decimal(1000), Decimal(1000), default=True)
            await self.bank.enrol(user, [card], [Payee(f"p{user}", "张三", "张三", "9999000000095566")])
            try:
                reply = await self.timed(self.task("teller", user, text="给张三转 100 元"))
                await self.timed(self.approve(user, reply["form"]["id"]))
                await self.timed(self.task("recitation", user, reference=POEM, text=POEM, mode="written"))
            except Exception as error:
                self.problems.append(f"{user} was not served: {error!r}")

    async def audit(self):
        for user in self.users:
            if (paid := len(await self.bank.history(user, 10))) != 1:
                self.problems.append(f"{user} paid {paid} times")
            report = await self.request("agents/recitation/report/weekly", user_id=user)
            if report["attempts"] != 1:
                self.problems.append(f"{user} has {report['attempts']} attempts")


async def chaos(users, rounds, calm):
    """The visits, what went wrong, and for each fault the longest wait of a request that was open during it."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
        cluster = Cluster(folder, postgres, redis, stack.enter_context(Wire(postgres.url())))
        headers, spans = {"Authorization": f"Bearer {KEY}"}, []
        try:
            async with httpx2.AsyncClient(headers=headers, timeout=PATIENCE, trust_env=False) as client:
                load = Load(cluster, client)
                await cluster.start()
                async with asyncio.TaskGroup() as group:
                    for _ in range(users):
                        group.create_task(load.visits())
                    for fault in FAULTS * rounds:
                        await asyncio.sleep(calm)
                        start = time.monotonic()
                        await getattr(cluster, fault)()
                        spans.append((fault, start, time.monotonic()))
                    load.ending = True
                await load.audit()
            if (died := sum(process.returncode is not None for process in cluster.processes)) != rounds:
                load.problems.append(f"{died - rounds} processes ended by themselves")
        finally:
            await cluster.stop()
        stored = stored_for_each(postgres, len(load.users))
        if load.problems:
            faults = (
                "SELECT type, data FROM kaopu_events WHERE type ~* 'fail|refus' ORDER BY position LIMIT 30"
            )
            print(*postgres.sql(faults), sep="\n", file=sys.stderr)
            print((folder / "log").read_text()[-4000:], file=sys.stderr)
    longest = dict.fromkeys(FAULTS, 0)
    for fault, began, ended in spans:
        waits = (end - max(start, began) for start, end in load.waits if start < ended and end > began)
        longest[fault] = max(longest[fault], round(max(waits, default=0), 1))
    return {
        "visits": len(load.users),
        "problems": load.problems,
        "longest_wait_seconds": longest,
        "each_visit": stored,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--users", type=int, default=20, help="at once")
    parser.add_argument("--rounds", type=int, default=3, help="of the five faults")
    parser.add_argument("--calm", type=float, default=10, help="seconds before each fault")
    result = asyncio.run(chaos(**vars(parser.parse_args())))
    print(json.dumps(result, indent=2, ensure_ascii=False))
    sys.exit(bool(result["problems"]))

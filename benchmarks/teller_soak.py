"""Transfers over HTTP, with lost replies, double clicks and killed processes. Is every cent accounted for?

python benchmarks/teller_soak.py [--transfers 10000] [--kills 20] [--seed 1]

Two `kaopu serve` processes share one store, and pay through the sandbox bank as a third. Each customer asks, in
chats that run side by side, for more than the daily limit allows. Every form is approved twice at once, on both
servers. The bank is told to lose replies, fail, delay and decline, and any of the three processes may be killed.
"""

import argparse
import asyncio
import contextlib
import json
import os
import random
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import httpx2

from kaopu import Runtime
from kaopu.apps.teller import Account, Payee, Rules, SandboxBank, compare_statement, teller

EACH = 20  # transfers for each customer
AT_ONCE = 16
OPENING, DAILY = Decimal(100_000), Decimal(5000)
NAMES = ["张三", "王五", "Alice", "Bob"]
MISHAPS = ["lose_reply", "lose_reply", "fail", "delay", "decline"]


class Process:
    def __init__(self, arguments, environment, log):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url, self._environment, self._log = f"http://127.0.0.1:{port}", environment, log
        self._command = [
            sys.executable,
            "-c",
            "from kaopu.cli import main; main()",
            *arguments,
            "--port",
            str(port),
        ]
        self._process = None

    async def start(self, client):
        self._process = subprocess.Popen(  # noqa: ASYNC220
            self._command, env=self._environment, stdout=self._log, stderr=self._log
        )
        while self._process.poll() is None:
            with contextlib.suppress(httpx2.TransportError):
                return await client.get(f"{self.url}/healthz")
            await asyncio.sleep(0.1)
        raise RuntimeError(f"{self._command} did not start: {Path(self._log.name).read_text()[-2000:]}")  # noqa: ASYNC240

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()


async def soak(folder, transfers, kills, seed=1):
    chance, key, counts = random.Random(seed), secrets.token_hex(16), Counter()
    # The limit is for a day, so the run is put at the rules' noon.
    zone = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"
    settings = folder / "rules.toml"
    settings.write_text(
        f'version="soak"\ncurrency="CNY"\ntime_zone="{zone}"\n[limits]\nsingle=1000\ndaily={DAILY}\n'
    )
    bank, users = SandboxBank(folder / "bank.db"), [f"u{n}" for n in range(-(-transfers // EACH))]
    for user in users:
        payees = [Payee(f"{user}:{n}", name, name, f"9000{n:04}") for n, name in enumerate(NAMES)]
        await bank.enrol(user, [Account("6688", "CNY", OPENING, Decimal(1000), default=True)], payees)

    store = f"sqlite:///{folder / 'kaopu.db'}"
    environment = os.environ | {
        "KAOPU_API_KEY": key,
        "KAOPU_BANK_KEY": key,
        "KAOPU_TELLER_RULES": str(settings),
    }
    intents, done = {}, asyncio.Event()  # each effect's key, with what was approved
    with (folder / "log").open("w") as log:
        service = Process(["teller", "bank", "--data", str(folder)], environment, log)
        serve = ["serve", "--data", str(folder), "--store", store, "--log-level", "error", "--rate", "1000"]
        servers = [Process(serve, environment | {"KAOPU_BANK": service.url}, log) for _ in range(2)]
        headers = {"Authorization": f"Bearer {key}"}
        async with httpx2.AsyncClient(headers=headers, timeout=90) as client:

            async def post(server, path, **body):
                """As a back end would: the same request again, on either server, until there is an answer."""
                while True:
                    with contextlib.suppress(httpx2.TransportError):
                        reply = await client.post(server.url + path, json=body)
                        if reply.status_code not in (429, 502, 503):
                            return reply.raise_for_status().json()
                    counts["requests repeated"] += 1
                    server = chance.choice(servers)
                    await asyncio.sleep(0.2)

            async def transfer(number, attempt):
                user, name = users[number // EACH], chance.choice(NAMES)
                amount = Decimal(chance.randrange(100, 60_000)) / 100
                if not attempt and chance.random() < 0.2:
                    with contextlib.suppress(httpx2.TransportError):
                        mishap = chance.choice(MISHAPS)
                        await client.post(f"{service.url}/arrange", json={"mishaps": [mishap]})
                        counts[f"arranged: {mishap}"] += 1
                message = {
                    "text": f"给{name}转{amount}",
                    "chat_id": f"c{number}",
                    "message_id": f"m{attempt}",
                }
                reply = await post(chance.choice(servers), "/api/agents/teller/run", user_id=user, **message)
                while form := reply.get("form"):  # again if an earlier transfer to this payee is in doubt
                    intents[reply["effects"][0]["key"]] = user, name, amount
                    clicks = (
                        post(server, f"/api/forms/{form['id']}/approve", user_id=user) for server in servers
                    )
                    reply, _ = await asyncio.gather(*clicks)
                counts[f"told: {reply['kind']}"] += 1
                return reply["kind"]

            async def customer(numbers):
                for number in numbers:
                    for attempt in range(120):  # while the bank is down, nothing starts, and people try again
                        if await transfer(number, attempt) != "failed":
                            break
                        await asyncio.sleep(0.5)
                    counts["asked"] += 1

            async def kill():
                for turn in range(kills):
                    while counts["asked"] < transfers * (turn + 0.5) / (kills + 1):  # noqa: ASYNC110
                        await asyncio.sleep(0.01)
                    victim = [*servers, service][turn % 3]
                    victim.kill()
                    counts["kills"] += 1
                    await victim.start(client)

            async def clear():
                while not done.is_set():
                    await bank.settle()
                    await asyncio.sleep(1)

            try:
                await service.start(client)
                await asyncio.gather(*(server.start(client) for server in servers))
                started, numbers = time.monotonic(), iter(range(transfers))
                clearing = asyncio.create_task(clear())
                await asyncio.gather(kill(), *(customer(numbers) for _ in range(AT_ONCE)))
                done.set()
                await clearing
                counts["seconds"] = round(time.monotonic() - started)
            finally:
                for process in (*servers, service):
                    process.kill()
    return dict(sorted(counts.items())) | await audit(store, bank, Rules.load(settings), users, intents)


async def audit(store, bank, rules, users, intents):
    """Reconcile as an operator would. Every count under "faults" must then be zero."""
    async with Runtime(teller(rules=rules), store=store, deps=bank) as runtime:
        for _ in range(60):  # a killed server's leases take a while to run out
            await bank.settle()
            await runtime.reconcile()
            now = datetime.now(UTC)
            differences = await compare_statement(runtime.database, bank, now + timedelta(hours=1))
            if not differences:
                break
            await asyncio.sleep(1)
        cases = await runtime.cases()
        ended = "SELECT key, status FROM kaopu_effects"
        status = dict(await runtime.database.read(lambda db: db.exec_driver_sql(ended).all()))
    paid = [
        p
        for p in await bank.statement(now - timedelta(days=1), now + timedelta(hours=1))
        if p.status == "paid"
    ]
    owed = defaultdict(Decimal)
    for key, (user, _, amount) in intents.items():
        owed[user] += amount if status[key] == "SUCCESS" else 0
    spent = {user: OPENING - (await bank.accounts(user))[0].balance for user in users}
    wanted = {key: intent[1:] for key, intent in intents.items()}
    return {
        "effects": dict(Counter(status.values())),
        "paid by the bank": len(paid),
        "customers within 600 of the limit": sum(total > DAILY - 600 for total in spent.values()),
        "faults": {
            "payments not as approved": sum(
                wanted.get(p.reference) != (p.order.payee.name, p.order.amount) for p in paid
            ),
            "customers debited other than their successes": sum(spent[user] != owed[user] for user in users),
            "limits overshot": sum(total > DAILY for total in spent.values()),
            "ledger sum in cents": int(sum((await bank.ledger()).values()) * 100),
            "left unsettled": len(cases)
            + sum(value not in ("SUCCESS", "FAILED") for value in status.values()),
            "statement differences": len(differences),
        },
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transfers", type=int, default=10_000)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report = asyncio.run(soak(Path(folder), options.transfers, options.kills, options.seed))
    print(json.dumps(report, indent=2))
    sys.exit(any(report["faults"].values()))


if __name__ == "__main__":
    main()

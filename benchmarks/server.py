"""The server's throughput beside LangGraph, its memory, and the console's lists. Linux only.

    python -m benchmarks.server [--peers PYTHON] [--only turns,streams,memory,lists] [--scale 0.01]

PYTHON has benchmarks/peers.txt installed. Each server is one process on SQLite, behind the same FastAPI and
uvicorn. A turn is a new chat with two calls of a scripted model and one of a tool, and its reply is checked.
"""

import argparse
import asyncio
import itertools
import json
import os
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import median

from benchmarks.runtime import task
from benchmarks.server_apps import API_KEY, OPERATOR_KEY

ROOT = Path(__file__).parents[1]
CLIENTS = 32
USERS = 1000
_numbers = itertools.count()


class Server:
    def __init__(self, process):
        self.port, self._proc = int(process.stdout.readline()), Path(f"/proc/{process.pid}")

    def megabytes(self):
        return int((self._proc / "statm").read_text().split()[1]) * resource.getpagesize() / 1e6

    def cpu_seconds(self):
        return sum(map(int, (self._proc / "stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")

    async def connect(self):
        return Connection(*await asyncio.open_connection("127.0.0.1", self.port))


class Connection:
    """A client that costs next to nothing, since it shares the machine with the server."""

    def __init__(self, reader, writer):
        self.reader, self._writer, self.close = reader, writer, writer.close

    async def send(self, path, body=None, key=API_KEY):
        content = json.dumps(body).encode() if body else b""
        self._writer.write(
            f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {key}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n".encode()
            + content
        )
        head = await self.reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), head
        return head

    async def call(self, *arguments, **named):
        length = (await self.send(*arguments, **named)).partition(b"content-length: ")[2].split()[0]
        return json.loads(await self.reader.readexactly(int(length)))


@contextmanager
def serving(name="kaopu", python=sys.executable, database=None):
    with tempfile.TemporaryDirectory() as folder:
        command = [python, "-m", "benchmarks.server_apps", name, database or f"{folder}/{name}.db"]
        environment = os.environ | {"LANGSMITH_TRACING": "false"}
        with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE) as process:
            try:
                yield Server(process)
            finally:
                process.kill()


def message():
    number = next(_numbers)
    return {"user_id": f"u{number % USERS}", "chat_id": f"c{number}", "text": task.prompt(f"c{number}", 1)}


async def drive(server, count, agent="bench"):
    """Turns a second, and the server's CPU time for each in milliseconds."""

    async def client():
        with closing(await server.connect()) as connection:
            for _ in left:
                assert (await connection.call(f"/api/agents/{agent}/run", message()))["text"] == task.FINISHED

    left, began, cpu = iter(range(count)), time.perf_counter(), server.cpu_seconds()
    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    return count / (time.perf_counter() - began), (server.cpu_seconds() - cpu) / count * 1000


async def turns(options):
    count = int(1000 * options.scale) + 1
    pythons = {"kaopu": sys.executable} | ({"langgraph": options.peers} if options.peers else {})
    with ExitStack() as stack:
        servers = {name: stack.enter_context(serving(name, python)) for name, python in pythons.items()}
        rounds = [{name: await drive(server, count) for name, server in servers.items()} for _ in range(6)][
            1:
        ]
    rates = {name: median(sample[name][0] for sample in rounds) for name in servers}
    for name, rate in rates.items():
        print(
            f"{name}: {rate:.0f} turns/s, {median(sample[name][1] for sample in rounds):.2f} ms of CPU each"
        )
    if options.peers:
        print(f"ratio: {rates['kaopu'] / rates['langgraph']:.2f} (target: at least 2)")


async def streams(options):
    count, most = int(1000 * options.scale), resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    async def listen():
        connection = stack.enter_context(closing(await server.connect()))
        await connection.send("/api/agents/endless/stream", message())
        for _ in range(10):
            await connection.reader.readuntil(b"event: delta")

    with serving() as server, ExitStack() as stack:
        await asyncio.gather(*(listen() for _ in range(count)))
        print(
            f"{count} open streams, each mid-reply: {server.megabytes():.0f} MB resident (target: under 300)"
        )


async def memory(options):
    """With long-term memory on, the process also holds the indexes of its latest users, and those grow."""
    tenth = int(10_000 * options.scale)
    for agent, title in [("forgetful", "off"), ("bench", "on")]:
        with serving() as server:
            sizes = []
            for _ in range(10):
                await drive(server, tenth, agent)
                sizes.append(server.megabytes())
        print(
            f"long-term memory {title}, MB after each {tenth} turns: {', '.join(f'{size:.0f}' for size in sizes)}"
        )
        print(f"  growth over the second half: {sizes[-1] - sizes[4]:+.1f} MB (target: flat)", flush=True)


async def lists(options):
    with tempfile.TemporaryDirectory() as folder:
        database = f"{folder}/kaopu.db"
        with serving(database=database) as server:
            await drive(server, 100)
        events, newest = multiply(database, int(1_000_000 * options.scale))
        with serving(database=database) as server, closing(await server.connect()) as connection:

            async def first(path):
                return (await connection.call(path, key=OPERATOR_KEY))["items"][0]

            # The server's own projection builds the lists from the journal.
            while (run := await first("/api/console/runs"))["chat_id"] != newest:
                pass
            print(f"with {events:,} events, the median and the worst of 20 (target: under 100 ms):")
            runs = "/api/console/runs"
            for path in (
                runs,
                f"{runs}?before={run['id'] // 2}",
                f"{runs}?user_id={run['user_id']}",
                f"{runs}?chat_id={newest}",
                f"{runs}?q=fetch",
                f"{runs}?q=nowhere",
                f"{runs}?status=failed",
                f"{runs}/{run['id']}",
                "/api/reviews",
                f"/api/chats?user_id={run['user_id']}",
            ):
                times = []
                for _ in range(20):
                    began = time.perf_counter()
                    await connection.call(path, key=API_KEY if "/chats" in path else OPERATOR_KEY)
                    times.append((time.perf_counter() - began) * 1000)
                print(f"  {median(times):6.1f} {max(times):6.1f} ms  {path}")


def multiply(database, wanted):
    """Copy the real chats under other names and users. Gives the count of events, and the last chat to start."""
    with closing(sqlite3.connect(database)) as db, db:
        chats, events = db.execute("SELECT max(stream), max(position) FROM kaopu_events").fetchone()
        for copy in range(1, -(-wanted // events)):
            values = {"shift": copy * chats, "chats": chats, "events": events, "users": USERS}
            db.execute(
                "INSERT INTO kaopu_streams (id, name, owner, agent, head) SELECT id + :shift, name || '-' || :shift,"
                " 'u' || ((id + :shift) % :users), agent, head FROM kaopu_streams WHERE id <= :chats",
                values,
            )
            db.execute(
                "INSERT INTO kaopu_events (stream, seq, at, type, format, input, data) SELECT stream + :shift, seq,"
                " at, type, format, input, data FROM kaopu_events WHERE position <= :events ORDER BY position",
                values,
            )
        return db.execute(
            "SELECT (SELECT count(*) FROM kaopu_events), name FROM kaopu_events JOIN kaopu_streams ON id = stream"
            " WHERE seq = 1 ORDER BY position DESC LIMIT 1"
        ).fetchone()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (turns, streams, memory, lists)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--only", default=",".join(parts))
    parser.add_argument("--scale", type=float, default=1, help="a fraction of each full size")
    options = parser.parse_args()
    for name in options.only.split(","):
        asyncio.run(parts[name](options))

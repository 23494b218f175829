"""What one user can do to a server: another user's slowest turn, and the most memory, under each kind of load.

    python -m benchmarks.exhaustion [--only keys,docx,…] [--seconds 60]

Each load gets a fresh server with default limits, both built-in apps and an agent whose model is scripted. While
one user applies the load, another has five turns a second, each a new chat with one call of a sync tool. Memory is
the resident memory of the server together with the processes that it starts.
"""

import argparse
import asyncio
import io
import json
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil

from kaopu import Agent, Call, Runtime, effect, tool
from kaopu.core.messages import Reply
from kaopu.server import Caller, Keys, create_app
from kaopu.server.serving import Server, listen

KEYS = Keys("benchmark-api-key", "benchmark-operator-key", "benchmark-secret")
MOST_SECONDS, MOST_MEGABYTES = 1, 600
DESK, COACH = "/api/agents/desk", "/api/agents/recitation"


@tool
def look() -> str:
    """Answer at once."""
    return "seen"


@tool
def hang() -> None:
    """Never answer."""
    threading.Event().wait()


@effect(confirm=False)
def pay() -> None:
    """Pay at once."""


class Desk:
    """Calls the tool that the user names, and repeats its result. Its window takes the longest message whole."""

    name, window, scripted = "desk", 1_000_000, True

    async def complete(self, request, on_text=None):
        last = request.messages[-1 - request.tail]
        if last.role == "user" and last.content in ("look", "hang", "pay"):
            return Reply(calls=(Call(last.content),))
        return Reply(last.content[:100] if last.role == "tool" else "Noted.")


def serve(folder):
    from kaopu.cli.loading import load

    built_in = load(None, folder)
    runtime = Runtime(
        [Agent("desk", Desk(), tools=[look, hang, pay]), *(one.agent for one in built_in)],
        store=f"sqlite:///{folder}/kaopu.db",
        agent_deps={one.agent.name: one.deps for one in built_in},
    )
    app = create_app(runtime, authenticate=KEYS, apps=[one.app() for one in built_in])
    listener = listen("127.0.0.1", 0)
    Server(app, runtime, started=lambda: print(listener.getsockname()[1], flush=True)).run([listener])


def empty_paragraphs():
    """A Word file of about 130 kB that unpacks to 90 MB."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f"<document><body>{'<p/>' * 22_000_000}</body></document>")
    return file.getvalue()


def unknown_keys(count):
    return json.dumps({"text": "a", **{f"k{number}": 0 for number in range(count)}}).encode()


def long_message(number, **more):
    text = f"Report {number}. " + "The shipment left the port on time. " * 27_700
    return json.dumps({"text": text, **more}).encode()


def as_json(route, body):
    return {"url": route, "content": body, "headers": {"Content-Type": "application/json"}}


# Each load gives the seconds between its rounds, and the requests that round `n` makes at once.


def keys():
    """18 MB of unknown JSON keys to the coach's /run, each second"""
    body = unknown_keys(1_300_000)
    return 1, lambda n: [as_json(f"{COACH}/run", body)]


def fewer_keys():
    """45,000 of them, twenty at once, each second"""
    body = unknown_keys(45_000)
    return 1, lambda n: [as_json(f"{COACH}/run", body)] * 20


def docx(at_once=1, route=f"{COACH}/texts/import?filename=a.docx"):
    """A small DOCX of empty paragraphs to texts/import, every 10 s"""
    body = empty_paragraphs()
    return 10, lambda n: [{"url": route, "content": body}] * at_once


def eight_docx():
    """Eight of them at once, every 10 s"""
    return docx(8)


def eight_bills():
    """The same eight to the teller"""
    return docx(8, "/api/agents/teller/documents")


def messages():
    """Five messages of 1 MB each second, each in a new chat"""
    return 0.2, lambda n: [as_json(f"{DESK}/run", long_message(n))]


def one_chat():
    """The same as tasks, all in one chat"""
    return 0.2, lambda n: [as_json(f"{DESK}/run-async", long_message(n, chat_id="long"))]


def hung():
    """130 hung calls of one sync tool; then another's sync payment, and SIGTERM"""
    return 0.05, lambda n: [as_json(f"{DESK}/run-async", b'{"text": "hang"}')] * (n < 130)


@contextmanager
def serving():
    """The server's URL, its process, and a list that gets its megabytes every 10 ms."""

    def weigh():
        while not stop.wait(0.01):
            with suppress(psutil.Error):  # a reader has just ended
                # Until a new process loads its own program, it shows the server's memory as its own.
                own = [child for child in server.children() if child.cmdline() != command]
                sizes.append(sum(one.memory_info().rss for one in (server, *own)) / 1e6)

    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "benchmarks.exhaustion", "--serve", folder]
        with subprocess.Popen(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE) as process:
            server, sizes, stop = psutil.Process(process.pid), [], threading.Event()
            try:
                port = int(process.stdout.readline())
                threading.Thread(target=weigh).start()
                yield f"http://127.0.0.1:{port}", process, sizes
            finally:
                stop.set()
                for one in (*server.children(), server) if process.poll() is None else ():
                    with suppress(psutil.Error):
                        one.kill()


def client(url, user):
    headers = {"Authorization": f"Bearer {KEYS.token(Caller('user', user), time.time() + 3600)}"}
    limits = httpx2.Limits(max_connections=None)
    return httpx2.AsyncClient(base_url=url, headers=headers, timeout=120, limits=limits, trust_env=False)


async def measure(load, seconds):
    """Prints a row of the table. True if both goals were met, and none of the other user's turns failed."""
    pause, requests = load()
    statuses, turns = Counter(), []

    async def send(request):
        try:
            statuses[(await heavy.post(**request)).status_code] += 1
        except httpx2.TransportError:  # refused before the whole body was sent
            statuses["closed"] += 1

    async def turn(text="look", expected="seen"):
        began = time.perf_counter()
        reply = await other.post(f"{DESK}/run", json={"text": text})
        return time.perf_counter() - began, reply.is_success and expected in reply.json()["text"]

    async def converse():
        while time.monotonic() < end:
            turns.append(await turn())
            await asyncio.sleep(0.2)

    with serving() as (url, process, sizes):
        async with client(url, "heavy") as heavy, client(url, "other") as other:
            for _ in range(3):  # the first turns import what they need
                await turn()
            end, sent = time.monotonic() + seconds, []
            conversation = asyncio.create_task(converse())
            for n in range(round(seconds / pause)):
                sent += [asyncio.create_task(send(request)) for request in requests(n)]
                await asyncio.sleep(end - seconds + (n + 1) * pause - time.monotonic())
            await conversation
            for task in sent:
                task.cancel()
            if load is hung:
                turns.append(await turn("pay", "Done: pay"))
                process.terminate()
                await asyncio.to_thread(process.wait, 15)  # raises if a hung call keeps it alive
    slowest, failed = max(took for took, _ in turns), sum(not right for _, right in turns)
    answers = ", ".join(f"{count} × {status}" for status, count in statuses.most_common())
    print(f"| {load.__doc__} | {answers} | {slowest:.2f} s | {failed} | {max(sizes):.0f} MB |", flush=True)
    return slowest < MOST_SECONDS and max(sizes) < MOST_MEGABYTES and not failed


if __name__ == "__main__":
    loads = {
        load.__name__: load
        for load in (keys, fewer_keys, docx, eight_docx, eight_bills, messages, one_chat, hung)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", default=",".join(loads))
    parser.add_argument("--seconds", type=float, default=60, help="for which each load lasts")
    parser.add_argument("--serve", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        sys.exit(serve(options.serve))
    print("| One user sends | And gets | Another's slowest turn | Their failed turns | Most memory |")
    print("|---|---|---|---|---|")
    met = [asyncio.run(measure(loads[name], options.seconds)) for name in options.only.split(",")]
    sys.exit(
        0 if all(met) else f"Missed: the goals are {MOST_SECONDS} s, no failure and {MOST_MEGABYTES} MB."
    )

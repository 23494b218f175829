"""Each feature through each interface that it has, on a small input and on one ten times its size.

python -m benchmarks.interfaces [--only PATTERN]

Inputs are generated, and every result is checked. A figure is the median of up to nine calls, after one to warm up;
a call of over three seconds is made once. The terminal's is a whole process, HTTP's is a request to `kaopu serve`,
and a page's lasts until Chromium shows the result.
"""

import argparse
import asyncio
import json
import os
import random
import re
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
from playwright.async_api import Page, async_playwright

from benchmarks.documents_drawing import Paper
from kaopu import Agent, Runtime, acceptance, documents
from kaopu.apps import recite, teller
from kaopu.skills import SkillIndex
from tests.browser import FLAGS

INTERFACES = {"Library": 9, "Terminal": 3, "HTTP": 9, "Page": 3}  # and the repeats of each
PATIENCE = 3  # seconds, after which a call is not repeated
SCALES = (1, 10)
KEYS = {"KAOPU_API_KEY": "benchmark-back-end", "KAOPU_OPERATOR_KEY": "benchmark-operator"}
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("KAOPU_", "PYTHONDONT"))} | KEYS
KAOPU = (sys.executable, "-m", "kaopu")
# A child's peak memory starts from its parent's, so commands are started by a small process, which reports it.
LAUNCHER = """import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - began, usage.ru_maxrss, os.waitstatus_to_exitcode(status))"""
KILOBYTE = 1024 if sys.platform == "darwin" else 1  # in the unit of ru_maxrss


@dataclass
class Ran:
    output: str
    seconds: float
    megabytes: float


@dataclass
class Bench:
    """A data folder with the built-in apps, and the ways in."""

    scale: int
    folder: Path
    page: Page
    stack: AsyncExitStack
    runtime: Runtime = None
    http: httpx2.AsyncClient = None

    async def open(self):
        agent, bank = teller.build(self.folder / ".kaopu")
        store = f"sqlite:///{self.folder}/.kaopu/kaopu.db"
        runtime = Runtime([agent, recite.recitation()], store=store, agent_deps={"teller": bank})
        self.runtime = await self.stack.enter_async_context(runtime)
        self.http = await self.stack.enter_async_context(self.serving())

    @asynccontextmanager
    async def serving(self, *arguments):
        options = ("--port", "0", "--rate", "1000", "--log-level", "error")
        server = await asyncio.create_subprocess_exec(
            *KAOPU,
            "serve",
            *arguments,
            *options,
            cwd=self.folder,
            env=ENVIRONMENT,
            stdout=asyncio.subprocess.PIPE,
        )
        try:
            url = (await server.stdout.readline()).split()[-1].decode()
            async with httpx2.AsyncClient(base_url=url, timeout=60, trust_env=False) as client:
                for who in (("--user", "demo"), ("--operator", "operator")):
                    link = await self.command("link", "--url", url, *who)
                    await self.page.request.get(link.output.strip(), max_redirects=0)
                yield client
        finally:
            server.terminate()
            await server.communicate()

    async def command(self, *arguments, typed=""):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-S", "-c", LAUNCHER, *KAOPU, *arguments),
            cwd=self.folder,
            env=ENVIRONMENT,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
        )
        output, seconds, peak, status = (
            (await process.communicate(typed.encode()))[0].decode().rsplit(None, 3)
        )
        assert status == "0", (arguments, output)
        return Ran(output, float(seconds), int(peak) / KILOBYTE / 1024)

    async def request(self, path, *, http=None, query=None, **body):
        operator = path.startswith("console/")
        response = await (http or self.http).request(
            "POST" if body else "GET",
            f"/api/{path}",
            params=query,
            headers={
                "Authorization": f"Bearer {KEYS['KAOPU_OPERATOR_KEY' if operator else 'KAOPU_API_KEY']}"
            },
            **body,
        )
        assert response.is_success, response.text
        return response.text

    async def say(self, agent, text, chat=None, user="demo", http=None):
        body = {"user_id": user, "chat_id": chat, "text": text}
        return await self.request(f"agents/{agent}/run", http=http, json=body)

    async def visit(self, address, shows, http=None):
        """Load a page afresh, and give the text of the last thing that `shows` selects."""
        await self.page.goto("about:blank")
        await self.page.goto(f"{(http or self.http).base_url}{address}", wait_until="commit")
        return await self.shown(shows)

    async def shown(self, selector, more_than=0):
        last = "([s, n]) => { const all = [...document.querySelectorAll(s)]; return all[n] && all.at(-1).textContent }"
        found = await self.page.wait_for_function(last, arg=[selector, more_than], timeout=10_000)
        return await found.json_value()

    async def type_in(self, text):
        replies = await self.page.locator(".lines .reply").count()
        await self.page.locator(".composer textarea").fill(text)
        await self.page.keyboard.press("Enter")
        return await self.shown(".lines .reply", replies)

    async def long_chat(self):
        chat = self.runtime.chat("long", user="demo")
        if not await self.runtime.journal.find("long"):
            for number in range(50 * self.scale):
                form = await chat.send(f"给张三转 {number + 1} 元")
                assert form.kind == "confirm", form
                await chat.reject(form.id)
                await chat.send("余额")
        return chat


def words(count, seed):
    rng = random.Random(seed)
    return ["".join(rng.choice("bdfgklmnprt") + rng.choice("aiou") for _ in range(4)) for _ in range(count)]


def verse(lines, seed):
    """Lines of seven characters, drawn from the curriculum's."""
    characters = [c for text in recite.curriculum().values() for c in text.body if "一" <= c <= "龥"]
    rng = random.Random(seed)
    return ["".join(rng.choices(characters, k=7)) + "。" for _ in range(lines)]


# Each feature yields, for each interface, its name, a call, and what the result must hold.


async def teller_turn(bench):
    """A teller's turn, after 100; 1,000 turns"""
    chat = await bench.long_chat()
    balance = (await bench.runtime.chat(user="demo").send("余额")).text.splitlines()[-1]
    yield "Library", lambda: chat.send("余额"), balance
    yield "Terminal", lambda: bench.command("chat", "teller", "--chat", "long", typed="余额\n"), balance
    yield "HTTP", lambda: bench.say("teller", "余额", "long"), balance
    await bench.visit("/apps/teller/#/chats/long", ".lines .reply")
    yield "Page", lambda: bench.type_in("余额"), balance


async def reading_a_chat(bench):
    """Reading or replaying a chat of 100; 1,000 turns"""
    chat, last = await bench.long_chat(), f"给张三转 {50 * bench.scale} 元"

    async def replay():
        return [step.input for step in await chat.replay() if step.input == last]

    async def page():
        await bench.visit("/#/chats/long", ".lines .reply")
        return await bench.shown(".lines")

    yield "Library", replay, last
    yield "Terminal", lambda: bench.command("replay", "long"), last
    yield "HTTP", lambda: bench.request("chats/long", query={"user_id": "demo"}), last
    yield "Page", page, last


async def run_detail(bench):
    """The last run's detail, in the same chats"""
    await (await bench.long_chat()).send("我还有多少钱")
    runs = await bench.request("console/runs", query={"chat_id": "long", "limit": 1})
    run = json.loads(runs)["items"][0]["id"]
    yield "HTTP", lambda: bench.request(f"console/runs/{run}"), '"input":"我还有多少钱"'
    yield "Page", lambda: bench.visit(f"/console#/runs/{run}", ".page:has(.timeline)"), "我还有多少钱"


async def grading(bench):
    """Grading 400; 4,000 characters, with one line in 25 left out"""
    lines = verse(50 * bench.scale, bench.scale)
    text, said = "".join(lines), "".join(line for at, line in enumerate(lines) if at % 25 != 12)
    (bench.folder / "text.txt").write_text(text, "utf-8")
    added = await bench.request(
        "agents/recitation/texts", json={"user_id": "demo", "title": "长诗", "body": text}
    )
    attempt = {"user_id": "demo", "content_id": json.loads(added)["id"], "text": said}

    async def library():
        return recite.grade(text, said).accuracy

    async def page():
        await bench.page.locator("textarea.answer").fill(said)
        await bench.page.locator("button[type=submit]").dispatch_event("click")
        score = await bench.shown(".score")
        await bench.page.locator(".actions button.second").dispatch_event("click")
        return score

    yield "Library", library, "0.96"
    yield "Terminal", lambda: bench.command("recite", "text.txt", "--json", typed=said), '"accuracy":0.96'
    yield "HTTP", lambda: bench.request("agents/recitation/run", json=attempt), '"accuracy":0.96'
    await bench.visit(f"/apps/recitation/#/text/{attempt['content_id']}/spoken", ".prompt")
    yield "Page", page, "96%"


async def coach_question(bench):
    """A long question to the coach, among 500; 5,000 texts that share lines"""
    shared, rng = verse(200, "shared"), random.Random(0)
    texts = [["春" + line for line in verse(2, "asked")]] + [
        rng.sample(shared, 8) for _ in range(500 * bench.scale - 1)
    ]
    rows = [f"第{number}课,{''.join(text)}" for number, text in enumerate(texts)]
    for start in range(0, len(rows), 2000):  # the most that one file may hold
        file = "\n".join(["标题,正文", *rows[start : start + 2000]])
        query = {"user_id": "family", "filename": "texts.csv"}
        await bench.request("agents/recitation/texts/import", query=query, content=file)
    asked = f"{texts[0][0]}的下一句是什么？" + "".join(line[:6] + "，" for line in shared[:65])
    answer = texts[0][1][:-1]
    yield "Library", lambda: bench.runtime.chat(user="family", agent="recitation").send(asked), answer
    yield "Terminal", lambda: bench.command("chat", "recitation", "--user", "family", typed=asked), answer
    yield "HTTP", lambda: bench.say("recitation", asked, user="family"), answer


async def extracting(bench):
    """Extracting a text PDF of 2; 20 pages"""
    paper, columns, pages = Paper(font="Helvetica"), (50, -350, -440, -540), 2 * bench.scale
    paper.lines(50, 40, ["INVOICE", "Invoice No: A-17", "Date: 9 March 2025"])
    for page in range(pages):
        if page:
            paper.canvas.showPage()
        paper.row(110, columns, ["Description", "Quantity", "Unit price", "Amount"])
        for at, name in enumerate(words(30, page)):
            paper.row(130 + 18 * at, columns, [name, 2, "3.50", "7.00"])
    total = f"{210 * pages}.00"
    paper.row(700, columns, ["", "", "Total", f"${total}"])
    (path := bench.folder / "invoice.pdf").write_bytes(data := paper.pdf())

    async def library():
        return (await documents.extract(data)).fields["total"].value

    async def page():
        await bench.page.locator("input[type=file]").set_input_files(path)
        shown = await bench.shown(".doc:not([hidden]) .doc-field[data-name=total]")
        await bench.page.locator(".doc button.quiet").dispatch_event("click")
        return shown.replace(",", "")

    yield "Library", library, total
    yield "Terminal", lambda: bench.command("extract", path.name), total
    yield (
        "HTTP",
        lambda: bench.request("agents/teller/documents", query={"user_id": "demo"}, content=data),
        total,
    )
    await bench.visit("/apps/teller/", ".drop")
    yield "Page", page, total


async def skill_search(bench):
    """Searching 500; 5,000 skills"""
    names = words(500 * bench.scale, "skills")
    skills = [
        {
            "name": f"{name}_{at}",
            "description": f"Look up the {name} of a {names[at // 7]} for {names[at // 50]}.",
        }
        for at, name in enumerate(names)
    ]
    (path := bench.folder / "skills.json").write_text(json.dumps(skills))
    index, asked, best = SkillIndex.load(path), f"what is the {names[-1]} of my order", skills[-1]["name"]

    async def library():
        return (await index.search(asked))[0].name

    yield "Library", library, best
    yield "Terminal", lambda: bench.command("skills", "search", path.name, asked, "-k", "1"), best


async def recalling(bench):
    """Recall among 300; 3,000 episodes (the terminal lists them all)"""
    memory, names = bench.runtime.memory("ann"), words(300 * bench.scale, "memory")
    for at, name in enumerate(names):
        await memory.add_episode(f"The {name} warranty ends after {at} days")
    query, found = {"user_id": "ann", "q": names[7]}, f"{names[7]} warranty ends after 7 days"
    yield "Library", lambda: memory.recall(names[7]), found
    yield "Terminal", lambda: bench.command("memory", "list", "--user", "ann", "--episodes"), found
    yield "HTTP", lambda: bench.request("memory", query=query), found
    yield "Page", lambda: bench.visit(f"/console#/memory/ann?q={names[7]}", ".page:has(.columns)"), found


async def knowledge(bench):
    """An answer from 100; 1,000 files"""
    (folder := bench.folder / "policies").mkdir()
    names = words(100 * bench.scale, "knowledge")
    for at, name in enumerate(names):
        rules = " ".join(f"A {word} needs a permit from the {name} office." for word in words(10, at))
        (folder / f"{name}.md").write_text(f"# {name}\n\nA {name} pass costs ${at + 10} a month.\n\n{rules}")
    (bench.folder / "desk.py").write_text(
        "from kaopu import Agent\nagent = Agent('desk', knowledge='policies')"
    )
    asked, answer, store = (
        f"How much is a {names[7]} pass?",
        "costs $17 a month",
        f"sqlite:///{bench.folder}/desk.db",
    )
    async with Runtime(Agent("desk", knowledge=folder), store=store) as runtime:
        yield "Library", lambda: runtime.chat(user="demo").send(asked), answer
    yield "Terminal", lambda: bench.command("chat", "desk.py", "--store", store, typed=asked), answer
    async with bench.serving("desk.py", "--store", store) as http:
        yield "HTTP", lambda: bench.say("desk", asked, http=http), answer
        await bench.visit("/", ".conversation .blank", http)
        yield "Page", lambda: bench.type_in(asked), answer


TILL = """from kaopu import Agent, tool
from kaopu.acceptance import Sandbox

@tool
def price(item: int) -> int:
    return 2 * item

def sandbox(folder):
    return Sandbox(Agent("till", tools=[price]))
"""


async def evaluating(bench):
    """The release gate, on 1; 10 cases"""
    turns = [
        {
            "say": f"Price {item}?",
            "script": [{"price": {"item": item}}, "Here."],
            "expect": {"intent": "price"},
        }
        for item in range(bench.scale)
    ]
    cases = [{"name": turn["say"], "turns": [turn]} for turn in turns]
    (bench.folder / f"till{bench.scale}.py").write_text(TILL)
    (path := bench.folder / "suite.yaml").write_text(
        json.dumps({"sandbox": f"till{bench.scale}.py:sandbox", "cases": cases})
    )

    async def library():
        return (await acceptance.evaluate(path)).passed

    yield "Library", library, "True"
    yield "Terminal", lambda: bench.command("eval", path.name), turns[-1]["say"]


async def helping(bench):
    """`kaopu --help`"""
    yield "Terminal", lambda: bench.command("--help"), "Grade a recitation."


FEATURES = [
    *(teller_turn, reading_a_chat, run_detail, grading, coach_question),
    *(extracting, skill_search, recalling, knowledge, evaluating, helping),
]


async def measure(call, expected, repeats):
    """The median in ms, and for a command its peak memory in MB."""
    seconds, megabytes = [], 0
    while len(seconds) <= repeats and sum(seconds) < PATIENCE:
        began = time.perf_counter()
        result = await call()
        seconds.append(time.perf_counter() - began)
        if isinstance(result, Ran):
            result, seconds[-1], megabytes = result.output, result.seconds, result.megabytes
        assert expected in str(result), f"{expected!r} is not in {str(result)[:1000]!r}"
    return 1000 * statistics.median(seconds[1:] or seconds), megabytes


def cell(figures):
    return "; ".join(f"{figure:,.{1 if figure < 10 else 0}f}" for figure in figures if figure)


async def main(folder, only):
    async with AsyncExitStack() as stack:
        playwright = await stack.enter_async_context(async_playwright())
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        benches = []
        for scale in SCALES:
            (folder / str(scale)).mkdir()
            benches.append(Bench(scale, folder / str(scale), await browser.new_page(locale="en-US"), stack))
            await benches[-1].open()
        print("| ms: small; 10x |", " | ".join(INTERFACES), "| Terminal, MB |\n" + "|---" * 6 + "|")
        for feature in (feature for feature in FEATURES if re.search(only, feature.__name__)):
            times, peaks = {name: [] for name in INTERFACES}, []
            for bench in benches:
                async with aclosing(feature(bench)) as calls:
                    async for interface, call, expected in calls:
                        ms, megabytes = await measure(call, expected, INTERFACES[interface])
                        times[interface].append(ms)
                        peaks.append(megabytes)
                await bench.page.goto("about:blank")
            print("|", " | ".join([feature.__doc__, *map(cell, [*times.values(), peaks])]), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="A pattern for the names of the features to time.")
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), parser.parse_args().only))

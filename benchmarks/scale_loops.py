"""The benchmark's task on PostgreSQL, in each framework. Run by `benchmarks.scale`, one sample a process."""

import asyncio
import json
import sys
import time
from contextlib import asynccontextmanager

from benchmarks.runtime import task


def agent(pause=0):
    from benchmarks.runtime.on_kaopu import Scripted
    from kaopu import Agent, tool

    class Slow(Scripted):
        async def complete(self, request, on_text=None):
            await asyncio.sleep(pause)
            return await super().complete(request)

    model = Slow() if pause else Scripted()
    return Agent("bench", model, instructions=task.INSTRUCTIONS, tools=[tool(task.fetch)], max_steps=10_000)


def slow_agent():
    return agent(0.5)


@asynccontextmanager
async def kaopu(url):
    """With workers on the database, they do the runs."""
    from kaopu import Runtime

    async with Runtime(agent(), store=url) as runtime:

        async def run(name, steps):
            return (await runtime.chat(name, user=name).send(task.prompt(name, steps))).text

        yield run


@asynccontextmanager
async def langgraph(url):
    """Its default durability, under which a step does not wait for its checkpoint."""
    from langchain.agents import create_agent
    from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

    from benchmarks.runtime.on_langgraph import Scripted

    async with AsyncPostgresSaver.from_conn_string(url) as saver:
        await saver.setup()
        graph = create_agent(Scripted(), [task.fetch], system_prompt=task.INSTRUCTIONS, checkpointer=saver)

        async def run(name, steps):
            config = {"configurable": {"thread_id": name}, "recursion_limit": 10_000}
            state = await graph.ainvoke({"messages": [("user", task.prompt(name, steps))]}, config)
            return state["messages"][-1].content

        yield run


@asynccontextmanager
async def dbos(url):
    """A bare loop of two steps, with no prompt, messages or validation."""
    from dbos import DBOS

    DBOS(config={"name": "bench", "system_database_url": url, "log_level": "ERROR"})

    @DBOS.step()
    async def ask(text):
        return task.next_ticket(text)

    @DBOS.step()
    async def fetch(ticket):
        return await task.fetch(ticket)

    @DBOS.workflow()
    async def run(name, steps):
        text = task.prompt(name, steps)
        while ticket := await ask(text):
            text = await fetch(ticket)
        return task.FINISHED

    DBOS.launch()
    try:
        yield run
    finally:
        DBOS.destroy()


async def sample(framework, url, steps, runs, together, elsewhere):
    names = [f"r{number}" for number in range(runs)]
    async with globals()[framework](url) as run:
        await run("warm", min(steps, 3))
        task.fetched.clear()
        start = time.perf_counter()
        if together:
            endings = await asyncio.gather(*(run(name, steps) for name in names))
        else:
            endings = [await run(name, steps) for name in names]
        seconds = time.perf_counter() - start
    expected = [] if elsewhere else sorted(ticket for name in names for ticket in task.tickets(name, steps))
    if set(endings) != {task.FINISHED} or sorted(task.fetched) != expected:
        raise RuntimeError("The runs did not all finish, with each step done once and in the right process.")
    return seconds


if __name__ == "__main__":
    print(asyncio.run(sample(*json.loads(sys.argv[1]))))

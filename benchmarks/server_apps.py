"""The servers that benchmarks/server.py measures. Each prints its port, and serves until it is stopped.

python -m benchmarks.server_apps kaopu|langgraph DATABASE
"""

import asyncio
import gc
import socket
import sys
from contextlib import asynccontextmanager

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks.runtime import task

API_KEY, OPERATOR_KEY = "benchmark-api-key", "benchmark-operator-key"


def kaopu(path):
    """As `kaopu serve` runs it: credentials, limits, metrics, long-term memory and the console's lists are on."""
    from benchmarks.runtime.on_kaopu import Scripted
    from kaopu import Agent, Runtime, tool
    from kaopu.server import Keys, create_app
    from kaopu.server.serving import Server

    class Endless(Scripted):
        async def complete(self, request, on_text=None):
            while True:
                on_text("more words ")
                await asyncio.sleep(1)

    agents = [
        Agent("bench", Scripted(), instructions=task.INSTRUCTIONS, tools=[tool(task.fetch)]),
        Agent(
            "forgetful", Scripted(), instructions=task.INSTRUCTIONS, tools=[tool(task.fetch)], memory=False
        ),
        Agent("endless", Endless()),
    ]
    runtime = Runtime(agents, store=f"sqlite:///{path}")
    app = create_app(runtime, authenticate=Keys(API_KEY, OPERATOR_KEY))
    return Server(app, runtime, started=app.state.service.start)


class Message(BaseModel):
    user_id: str
    chat_id: str
    text: str


def langgraph(path):
    """One bare route: no credentials, limits or metrics, and checkpoints written off the critical path."""
    from benchmarks.runtime.on_langgraph import loop

    @asynccontextmanager
    async def lifespan(app):
        async with loop(path) as app.state.run:
            gc.freeze()  # the garbage collector is set as kaopu's server sets it
            gc.set_threshold(20_000, 2, 1)
            yield

    app = FastAPI(lifespan=lifespan)

    @app.post("/api/agents/bench/run")
    async def run(body: Message) -> dict[str, str]:
        return {"kind": "answer", "text": await app.state.run(body.chat_id, 1)}

    return uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_keep_alive=75))


class Forgetful(list):
    """The task's own record of its calls would be the only thing that grew."""

    def append(self, _):
        pass


if __name__ == "__main__":
    task.fetched = Forgetful()
    server = {"kaopu": kaopu, "langgraph": langgraph}[sys.argv[1]](sys.argv[2])
    listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
    print(listener.getsockname()[1], flush=True)
    server.run([listener])

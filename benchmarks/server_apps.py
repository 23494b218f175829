"""The servers that benchmarks/server.py measures. Each prints its port, and serves until it is stopped.

python -m benchmarks.server_apps kaopu|langgraph DATABASE
"""

import asyncio
import socket
import sys
from contextlib import asynccontextmanager

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks.runtime import task

API_KEY, OPERATOR_KEY = "benchmark-api-key", "benchmark-operator-key"


def kaopu(path):
    """With default settings: credentials, limits, metrics, long-term memory and the console's lists are all on."""
    from benchmarks.runtime.on_kaopu import Scripted
    from kaopu import Agent, Runtime, tool
    from kaopu.server import Keys, create_app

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
    return create_app(Runtime(agents, store=f"sqlite:///{path}"), authenticate=Keys(API_KEY, OPERATOR_KEY))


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
            yield

    app = FastAPI(lifespan=lifespan)

    @app.post("/api/agents/bench/run")
    async def run(body: Message) -> dict[str, str]:
        return {"kind": "answer", "text": await app.state.run(body.chat_id, 1)}

    return app


class Forgetful(list):
    """The task's own record of its calls would be the only thing that grew."""

    def append(self, _):
        pass


if __name__ == "__main__":
    task.fetched = Forgetful()
    app = {"kaopu": kaopu, "langgraph": langgraph}[sys.argv[1]](sys.argv[2])
    listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
    print(listener.getsockname()[1], flush=True)
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_keep_alive=600)
    uvicorn.Server(config).run([listener])

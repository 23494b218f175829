"""Agno on `SqliteDb`, with `checkpoint="tool-batch"`: by default it stores a run only at its end.

`AsyncSqliteDb` costs more a step, both alone and with runs at once.
"""

import json
from contextlib import asynccontextmanager

from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.base import Model
from agno.models.openai import OpenAIChat
from agno.models.response import ModelResponse

from benchmarks.runtime import task


class Scripted(Model):
    async def ainvoke(self, messages, **_):
        if not (ticket := task.next_ticket(messages[-1].content)):
            return ModelResponse(role="assistant", content=task.FINISHED)
        function = {"name": "fetch", "arguments": json.dumps({"ticket": ticket})}
        return ModelResponse(
            role="assistant", tool_calls=[{"id": ticket, "type": "function", "function": function}]
        )

    invoke = invoke_stream = ainvoke_stream = _parse_provider_response = _parse_provider_response_delta = None


@asynccontextmanager
async def loop(path, url=None):
    db = SqliteDb(db_file=str(path))
    agent = Agent(
        model=OpenAIChat(id="stub", base_url=url, api_key="none") if url else Scripted(id="scripted"),
        instructions=task.INSTRUCTIONS,
        tools=[task.fetch],
        db=db,
        checkpoint="tool-batch",
        telemetry=False,
    )

    async def run(name, steps):
        return (await agent.arun(task.prompt(name, steps), session_id=name)).content

    try:
        yield run
    finally:
        db.close()

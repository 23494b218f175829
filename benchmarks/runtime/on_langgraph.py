"""LangGraph: `create_agent` on `AsyncSqliteSaver`.

Durability is left at its default, "async", under which steps do not wait for their checkpoints. That is a
weaker promise than kaopu's, which "sync" would match.
"""

import operator
from contextlib import asynccontextmanager
from typing import Annotated, TypedDict

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Send

from benchmarks.runtime import task


class Scripted(BaseChatModel):
    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, **_):
        ticket = task.next_ticket(messages[-1].content)
        calls = [{"name": "fetch", "args": {"ticket": ticket}, "id": ticket}] if ticket else []
        message = AIMessage("" if ticket else task.FINISHED, tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=message)])

    async def _agenerate(self, messages, **_):
        return self._generate(messages)


def _config(name):
    return {"configurable": {"thread_id": name}, "recursion_limit": 10_000}


@asynccontextmanager
async def loop(path, url=None):
    model = ChatOpenAI(model="stub", base_url=url, api_key="none") if url else Scripted()
    async with AsyncSqliteSaver.from_conn_string(str(path)) as saver:
        agent = create_agent(model, [task.fetch], system_prompt=task.INSTRUCTIONS, checkpointer=saver)

        async def run(name, steps):
            state = await agent.ainvoke({"messages": [("user", task.prompt(name, steps))]}, _config(name))
            return state["messages"][-1].content

        yield run


class Fan(TypedDict):
    tickets: list[str]
    results: Annotated[list[str], operator.add]
    text: str


@asynccontextmanager
async def fan_out(path):
    """Map and reduce with `Send`: the bare graph, with no model, messages or validation of arguments."""

    async def spread(state):
        return [Send("fetch", ticket) for ticket in state["tickets"]]

    async def fetch(ticket):
        return {"results": [await task.fetch(ticket)]}

    async def join(state):
        return {"text": task.FINISHED if len(state["results"]) == len(state["tickets"]) else ""}

    builder = StateGraph(Fan).add_node(fetch).add_node(join).add_edge("fetch", "join")
    builder.add_conditional_edges(START, spread, ["fetch"])
    async with AsyncSqliteSaver.from_conn_string(str(path)) as saver:
        graph = builder.compile(checkpointer=saver)

        async def run(name, steps):
            return (await graph.ainvoke({"tickets": task.tickets(name, steps)}, _config(name)))["text"]

        yield run

"""A task on LangChain's agent."""

from langchain.agents import create_agent
from langchain_core.tools import StructuredTool, ToolException
from langchain_openai import ChatOpenAI

from benchmarks.tasks.task import MOST_CALLS, REPLY_TOKENS, SETTINGS, Desk

refusal = ToolException


async def play(desk: Desk, model: str, url: str) -> None:
    chat = ChatOpenAI(
        model=model.partition(":")[2],
        base_url=url,
        api_key="none",
        extra_body={"max_tokens": REPLY_TOKENS},
        **SETTINGS,
    )
    tools = [
        StructuredTool.from_function(function, parse_docstring=True, handle_tool_error=True)
        for function in (*desk.reads, *desk.writes)
    ]
    agent, messages = create_agent(chat, tools, system_prompt=desk.world.instructions), []
    for text in desk.task.says:
        state = {"messages": [*messages, {"role": "user", "content": text}]}
        messages = (await agent.ainvoke(state, {"recursion_limit": 2 * MOST_CALLS}))["messages"]
        desk.replies.append(messages[-1].text)

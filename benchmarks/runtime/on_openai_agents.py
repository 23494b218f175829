"""The OpenAI Agents SDK, with a `SQLiteSession` for each conversation."""

import json
from contextlib import ExitStack, asynccontextmanager, closing

from agents import (
    Agent,
    Model,
    ModelResponse,
    OpenAIChatCompletionsModel,
    Runner,
    SQLiteSession,
    Usage,
    function_tool,
    set_tracing_disabled,
)
from openai import AsyncOpenAI
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

from benchmarks.runtime import task

set_tracing_disabled(True)


class Scripted(Model):
    async def get_response(self, system_instructions, input, *_, **__):
        if ticket := task.next_ticket(input[-1].get("output") or input[-1]["content"]):
            arguments = json.dumps({"ticket": ticket})
            item = ResponseFunctionToolCall(
                type="function_call", name="fetch", call_id=ticket, arguments=arguments
            )
        else:
            text = ResponseOutputText(type="output_text", text=task.FINISHED, annotations=[])
            item = ResponseOutputMessage(
                type="message", id="last", role="assistant", status="completed", content=[text]
            )
        return ModelResponse([item], Usage(), None)

    def stream_response(self, *_, **__):
        raise NotImplementedError("The benchmark does not stream.")


@asynccontextmanager
async def loop(path, url=None):
    model = (
        OpenAIChatCompletionsModel("stub", AsyncOpenAI(base_url=url, api_key="none")) if url else Scripted()
    )
    agent = Agent("bench", instructions=task.INSTRUCTIONS, model=model, tools=[function_tool(task.fetch)])
    with ExitStack() as sessions:  # closing them is left out of the time

        async def run(name, steps):
            session = sessions.enter_context(closing(SQLiteSession(name, path)))
            result = await Runner.run(agent, task.prompt(name, steps), session=session, max_turns=10_000)
            return result.final_output

        yield run

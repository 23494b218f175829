"""A task on Pydantic AI."""

from pydantic_ai import Agent, ModelRetry, UsageLimits
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.ollama import OllamaProvider

from benchmarks.tasks.task import MOST_CALLS, REPLY_TOKENS, SETTINGS, Desk

refusal = ModelRetry


async def play(desk: Desk, model: str, url: str) -> None:
    agent = Agent(
        OpenAIChatModel(model.partition(":")[2], provider=OllamaProvider(base_url=url)),
        instructions=desk.world.instructions,
        tools=[*desk.reads, *desk.writes],
        model_settings={**SETTINGS, "extra_body": {"max_tokens": REPLY_TOKENS}},
        retries=MOST_CALLS,  # its default of 1 would end a task at the second refused call
    )
    history, limits = [], UsageLimits(request_limit=MOST_CALLS)
    for text in desk.task.says:
        result = await agent.run(text, message_history=history, usage_limits=limits)
        history = result.all_messages()
        desk.replies.append(result.output)

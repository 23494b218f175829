"""A task on kaopu. The user approves every form."""

from benchmarks.tasks.task import MOST_CALLS, REPLY_TOKENS, SETTINGS, Desk
from kaopu import Agent, Confirm, Failed, Model, Refused, Runtime, effect, tool
from kaopu.testing import FakeClock


def refusal(message: str) -> Exception:
    return Refused("rejected_by_desk", message)


async def play(desk: Desk, model: str, url: str) -> None:
    agent = Agent(
        "desk",
        Model(model, base_url=url, settings=SETTINGS, max_tokens=REPLY_TOKENS),
        instructions=desk.world.instructions,
        tools=[*map(tool, desk.reads), *map(effect, desk.writes)],
        memory=False,  # the peers have none, and no task has an earlier chat
        max_steps=MOST_CALLS,
    )
    # The prompt holds the time, and a run can be repeated only if that stands still.
    async with Runtime(agent, store="sqlite://", clock=FakeClock()) as runtime:
        chat = runtime.chat(user="customer")
        for text in desk.task.says:
            outcome = await chat.send(text)
            while isinstance(outcome, Confirm):
                outcome = await chat.approve(outcome.id)
            if isinstance(outcome, Failed):
                raise RuntimeError(f"{outcome.reason}: {outcome.detail}")
            desk.replies.append(outcome.text)

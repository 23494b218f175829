"""kaopu, through its public API with default settings.

Each run is a new user's, so long-term memory, which is on, has nothing to recall.
"""

from contextlib import asynccontextmanager
from itertools import islice

from benchmarks.runtime import task
from kaopu import Agent, Call, Model, Runtime, tool
from kaopu.core.messages import Reply
from kaopu.testing import ScriptedModel


def _latest(request):
    """The last tool result, or else the prompt. The runtime's own notices may come after either."""
    history = islice(reversed(request.messages), request.tail, None)
    return next(message.content for message in history if task.RECEIPT.search(message.content))


class Scripted:
    name, window, scripted = "scripted", 128_000, True

    async def complete(self, request, on_text=None):
        ticket = task.next_ticket(_latest(request))
        return Reply(calls=(Call("fetch", ticket=ticket),)) if ticket else Reply(task.FINISHED)


@asynccontextmanager
async def _running(path, model, fn=task.fetch):
    agent = Agent("bench", model, instructions=task.INSTRUCTIONS, tools=[tool(fn)], max_steps=10_000)
    async with Runtime(agent, store=f"sqlite:///{path}") as runtime:

        async def run(name, steps):
            return (await runtime.chat(name, user=name).send(task.prompt(name, steps))).text

        yield run


def loop(path, url=None):
    return _running(path, Model("openai:stub", base_url=url, api_key="none") if url else Scripted())


def _one_reply(calls_for):
    """A model that asks for all of a run's calls at once, and then finishes."""

    def ask(request):
        run, _, total = task.RECEIPT.search(_latest(request)).groups()
        return calls_for(task.tickets(run, int(total)))

    return ScriptedModel([ask, task.FINISHED] * 100)


def fan_out(path):
    return _running(path, _one_reply(lambda tickets: [Call("fetch", ticket=ticket) for ticket in tickets]))


def graph(path):
    """Layers of slow calls, each of which needs two results from the layer before."""

    def call(position, ticket):
        above = position - position % task.WIDTH - task.WIDTH
        needs = [above + position % task.WIDTH, above + (position + 1) % task.WIDTH] if above >= 0 else []
        return Call("fetch_slowly", ticket=ticket, after=[{"$result": str(need + 1)} for need in needs])

    model = _one_reply(lambda tickets: [call(*entry) for entry in enumerate(tickets)])
    return _running(path, model, task.fetch_slowly)

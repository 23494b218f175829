"""An agent: what it can do and within which limits. It holds no state, so one serves every chat."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from typing import Any, cast

from pydantic import TypeAdapter

from kaopu.core.errors import ConfigError
from kaopu.core.messages import ChatModel
from kaopu.core.outcomes import Outcome
from kaopu.core.state import Call, Frame, Turn
from kaopu.models import Model
from kaopu.tools import BaseTool, Workflow
from kaopu.tools.function import Function
from kaopu.tools.parameters import Untitled

ModelChoice = str | ChatModel


class Agent:
    """`model` is one model or several in fallback order; with none, the agent runs on its `routes`.

    A route is a function of `text` (and `ctx`, if it likes) that returns a `Call`, a list of them, an
    `Answer`, or None to pass. `unmatched` words the reply when nothing matches and there is no model.
    `output` is the type of the final answer. The `max_` limits hold for each turn, inner agents
    included; `max_cost` is in US dollars, and `max_seconds` leaves out time spent waiting for people.
    """

    def __init__(
        self,
        name: str,
        model: ModelChoice | Sequence[ModelChoice] | None = None,
        *,
        instructions: str = "",
        description: str = "",
        tools: Iterable[BaseTool[Any] | Agent] = (),
        routes: Iterable[Callable[..., Any]] = (),
        unmatched: Callable[..., str] | None = None,
        output: Any = None,
        max_steps: int = 50,
        max_tokens: int | None = None,
        max_cost: Decimal | float | None = None,
        max_seconds: float | None = None,
        max_corrections: int = 3,
        background_model: ModelChoice | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise ConfigError('An agent needs a name first: Agent("helper", model=...).')
        self.name = name
        self.instructions = instructions
        self.description = description
        chosen = [] if model is None else model if isinstance(model, list | tuple) else [model]
        self.models = tuple(map(_model, chosen))
        self.background_model = _model(background_model) if background_model else _last_real(self.models)
        self.tools = toolbox(tools)
        self.routes = tuple(Function(route, ("text",), "A route", subject="text") for route in routes)
        self.unmatched = Function(unmatched, ("text",), "unmatched", subject="text") if unmatched else None
        self.output: TypeAdapter[Any] | None = None if output in (None, str) else TypeAdapter(output)
        self.output_schema = self.output and self.output.json_schema(schema_generator=Untitled)
        self.max_steps, self.max_tokens, self.max_seconds = max_steps, max_tokens, max_seconds
        self.max_cost = None if max_cost is None else Decimal(str(max_cost))
        self.max_corrections = max_corrections

    def __repr__(self) -> str:
        return f"<Agent {self.name}>"

    def ask(self, text: str, *, user: str = "local", deps: Any = None) -> Outcome:
        """Run one message in a new chat, from sync code. It is kept only if `KAOPU_STORE` names a store."""
        from kaopu.runtime.runtime import Runtime

        async def once() -> Outcome:
            async with Runtime(
                self, store=os.environ.get("KAOPU_STORE") or "sqlite://", deps=deps
            ) as runtime:
                return await runtime.chat(user=user).send(text)

        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:  # a notebook: this thread's loop is taken
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(asyncio.run, once()).result()
        return asyncio.run(once())

    def tool_for(self, call: Call) -> BaseTool[Any] | None:
        """The tool that a call names, in the frame that made it. None if today's code has no such tool."""
        if call.undoes:
            return getattr(self.tool_for(call.undoes.call), "compensation", None)
        if not call.frame.parent:
            return self.tools.get(call.name)
        opener = self.tool_for(call.frame.parent)
        if isinstance(opener, AgentTool):
            return opener.agent.tools.get(call.name)
        return opener.tools.get(call.name) if isinstance(opener, Workflow) else None

    def at(self, frame: Frame) -> Agent | None:
        """The agent whose frame this is: this one, or one that it called."""
        if not frame.parent:
            return self
        opener = self.tool_for(frame.parent)
        return opener.agent if isinstance(opener, AgentTool) else None

    def all_models(self) -> Iterator[ChatModel]:
        """Its own models and those of the agents that it can call."""
        yield from (*self.models, *filter(None, [self.background_model]))
        tools = list(self.tools.values())
        for tool in tools:
            if isinstance(tool, AgentTool):
                yield from tool.agent.all_models()
            elif isinstance(tool, Workflow):
                tools += tool.tools.values()

    def limit_reached(self, turn: Turn) -> tuple[str, str] | None:
        """The limit that forbids another model call, and the figures."""
        if turn.steps >= self.max_steps:
            return "max_steps", f"{turn.steps} model calls were made."
        if self.max_tokens is not None and turn.tokens >= self.max_tokens:
            return "max_tokens", f"{turn.tokens} tokens were used."
        if self.max_cost is None:
            return None
        if turn.cost is None:
            return (
                "max_cost",
                "The cost of a call is unknown, so the limit cannot be kept. Give Model(prices=).",
            )
        return ("max_cost", f"${turn.cost} was spent.") if turn.cost >= self.max_cost else None


class AgentTool(BaseTool[Any]):
    """An agent as another's tool. It sees the request and the user's constraints, not the outer chat."""

    def __init__(self, agent: Agent) -> None:
        def delegate(request: str) -> Any:
            """
            Args:
                request: The task, with all that is needed to do it.
            """

        super().__init__(
            delegate, {"name": agent.name, "description": agent.description or agent.instructions}, {}
        )
        self.agent = agent
        if agent.output:
            self.returns = agent.output


def toolbox(items: Iterable[object]) -> Mapping[str, BaseTool[Any]]:
    tools: dict[str, BaseTool[Any]] = {}
    for item in items:
        tool = AgentTool(item) if isinstance(item, Agent) else item
        if not isinstance(tool, BaseTool):
            raise ConfigError(
                f"{getattr(item, '__name__', item)!r} is not a tool yet. Mark it @tool if it is safe to "
                "repeat, or @effect if it changes something and must happen once."
            )
        if tools.setdefault(tool.name, tool) is not tool:
            raise ConfigError(f"Two tools are named {tool.name!r}. Give one another name, with name=.")
        if isinstance(tool, Workflow):
            tool.tools = tool.tools or toolbox(tool.steps)
    return tools


def _model(choice: object) -> ChatModel:
    if isinstance(choice, str):
        return Model(choice)
    if not hasattr(choice, "complete"):
        raise ConfigError(f'{choice!r} is not a model. Give "provider:name", a Model or a ChatModel.')
    return cast(ChatModel, choice)


def _last_real(models: Sequence[ChatModel]) -> ChatModel | None:
    """Background work must not use up the replies that a test scripted for the conversation."""
    return models[-1] if models and not getattr(models[-1], "scripted", False) else None

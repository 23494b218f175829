"""An agent: what it can do and within which limits. It holds no state, so one serves every chat."""

from __future__ import annotations

import asyncio
import copy
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self, cast

from pydantic import TypeAdapter

from kaopu.context.slots import ContextPolicy
from kaopu.core.errors import ConfigError, InputError
from kaopu.core.messages import ChatModel
from kaopu.core.outcomes import Outcome
from kaopu.core.state import Call, Frame
from kaopu.core.task import HOUSEKEEPING
from kaopu.models import Model
from kaopu.planning.plan import Plan, check_stages
from kaopu.runtime import builtins
from kaopu.runtime.limits import Limits
from kaopu.runtime.permissions import Grants, Permissions
from kaopu.tools import BaseTool, Workflow
from kaopu.tools.function import Function
from kaopu.tools.parameters import Untitled

if TYPE_CHECKING:
    from kaopu.evidence import Retriever
    from kaopu.runtime.skillset import SkillSet, SkillSource

ModelChoice = str | ChatModel
Hook = Callable[..., Any]


class Agent:
    """Instructions, tools and rules, for a `Runtime` to run.

    Args:
        model: One model, or several in fallback order. With none, the agent runs on its routes.
        description: What it is for, when it is another agent's tool.
        tools: Tools, effects, workflows and agents that every prompt lists.
        commands: Tools and workflows for routes and `chat.send(Call(...))`. A model can neither see nor call them.
        skills: Skills, tools, a folder or a `SkillIndex`, of which a request is shown only the right few.
        routes: Functions of `text` that return a `Call`, a list of them, an `Answer`, or None to pass.
        unmatched: Words the reply when no route matches and there is no model.
        permissions: What each user may use: a mapping, or a function of `ctx`.
        knowledge: A folder or a `Retriever` to answer from, with citations.
        memory: Whether it learns about the user across chats. What it learns is its own. With a list of other
            agents' names, it also recalls what they have learnt.
        context: A `ContextPolicy`, or just its mode.
        output: The type of the final answer.
        check_input: Sees each message's `text` before anything else does, and may raise `Refused`.
        check_output: Sees the final `text` or `output`, and may return a problem for the model to correct.
        max_steps: Model calls in a turn, inner agents' included. The other limits are for a turn too.
        max_cost: In US dollars.
        max_seconds: Time spent waiting for people is left out.
        max_corrections: Malformed replies in a row that the model is asked to correct.
        background_model: Writes summaries and memories. By default, the last of `model`.
    """

    dispatches = False  # whether a clear choice of skill is called without asking the model

    def __init__(
        self,
        name: str,
        model: ModelChoice | Sequence[ModelChoice] | None = None,
        *,
        instructions: str = "",
        description: str = "",
        tools: Iterable[BaseTool[Any] | Agent] = (),
        commands: Iterable[BaseTool[Any]] = (),
        skills: SkillSource | None = None,
        routes: Iterable[Hook] = (),
        unmatched: Callable[..., str] | None = None,
        permissions: Permissions | None = None,
        knowledge: str | os.PathLike[str] | Retriever | None = None,
        memory: bool | Collection[str] = True,
        plan: Plan | None = None,
        context: ContextPolicy | Literal["mixed", "compress", "full"] = "mixed",
        output: Any = None,
        check_input: Hook | None = None,
        check_output: Hook | None = None,
        max_steps: int = 50,
        max_tokens: int | None = None,
        max_cost: Decimal | float | None = None,
        max_seconds: float | None = None,
        max_corrections: int = 3,
        background_model: ModelChoice | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise ConfigError('An agent needs a name first: Agent("helper", model=...).')
        self.name, self.instructions, self.description = name, instructions, description
        self.models = _models(model)
        self._background = _model(background_model) if background_model else None
        self.routes = tuple(Function(route, ("text",), "A route", subject="text") for route in routes)
        self.unmatched = _hook(unmatched, "unmatched", "text")
        self.grants = None if permissions is None else Grants(permissions)
        if not isinstance(plan, Plan | None):
            raise ConfigError(
                "plan= takes a Plan: Plan([Stage(...), ...]), or Plan() for the model to propose one."
            )
        others = memory if isinstance(memory, Collection) else ()
        if isinstance(memory, str) or not all(isinstance(other, str) for other in others):
            raise ConfigError(
                'memory= takes True, False, or a list of agents\' names to recall from too: memory=["doctor"].'
            )
        self.knowledge, self.plan = knowledge, plan
        self.memory, self.recalls_from = isinstance(memory, Collection) or bool(memory), frozenset(others)
        self.context = context if isinstance(context, ContextPolicy) else ContextPolicy(context)
        self.output: TypeAdapter[Any] | None = None if output in (None, str) else TypeAdapter(output)
        self.output_schema = self.output.json_schema(schema_generator=Untitled) if self.output else None
        self.check_input = _hook(check_input, "check_input", "text")
        self.check_output = _hook(check_output, "check_output", "output", "text", "task")
        cost = None if max_cost is None else Decimal(str(max_cost))
        self.limits = Limits(max_steps, max_tokens, cost, max_seconds, max_corrections)

        self.skills: SkillSet | None = None
        if skills is not None:
            from kaopu.runtime import skillset  # brings numpy

            self.skills = skillset.SkillSet(skills, as_tool)
        own = toolbox(tools)
        self.tools = dict(toolbox([*own.values(), *(self.skills.tools.values() if self.skills else ())]))
        self.commands = toolbox(commands)
        self.tools = dict(toolbox([*self.tools.values(), *self.commands.values()]))
        self.listed = (*own.values(), *builtins.listed(skills=bool(self.skills), plans=bool(plan)))
        if plan and plan.stages:
            try:
                check_stages(plan.stages, self.tools)
            except InputError as error:
                raise ConfigError(str(error)) from None
        self.tools |= {tool.name: tool for tool in (*self.listed, builtins.recall())}

    def __repr__(self) -> str:
        return f"<Agent {self.name}>"

    def ask(self, text: str, *, user: str = "local", deps: Any = None) -> Outcome:
        """Run one message in a new chat, from sync code. It is kept only if `KAOPU_STORE` names a store."""
        from kaopu.runtime.runtime import Runtime

        async def once() -> Outcome:
            store = os.environ.get("KAOPU_STORE") or "sqlite://"
            async with Runtime(self, store=store, deps=deps) as runtime:
                return await runtime.chat(user=user).send(text)

        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:  # a notebook: this thread's loop is taken
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(asyncio.run, once()).result()
        return asyncio.run(once())

    def with_model(self, model: ModelChoice | Sequence[ModelChoice] | None) -> Self:
        """The same agent on another model, such as a scripted one."""
        other = copy.copy(self)
        other.models = _models(model)
        vars(other).pop("as_tool", None)
        return other

    @property
    def background_model(self) -> ChatModel | None:
        # Background work must not use up the replies that a test scripted for the conversation.
        last = self.models[-1] if self.models else None
        return self._background or (None if getattr(last, "scripted", False) else last)

    @cached_property
    def as_tool(self) -> AgentTool:
        return AgentTool(self)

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
        """The agent whose frame this is: this one, or one that it called. None for a workflow's frame."""
        if not frame.parent:
            return self
        opener = self.tool_for(frame.parent)
        return opener.agent if isinstance(opener, AgentTool) else None

    def family(self) -> Iterator[Agent]:
        """This agent, and every one that it can reach through its tools."""
        yield self
        tools = list(self.tools.values())
        for tool in tools:
            if isinstance(tool, AgentTool):
                yield from tool.agent.family()
            elif isinstance(tool, Workflow):
                tools += tool.tools.values()

    def permits(self, grants: frozenset[str] | None, tool: str) -> bool:
        if grants is None or tool in grants or tool in HOUSEKEEPING:
            return True
        return bool(self.skills and self.skills.grants_tool(grants, tool))


class Orchestrator(Agent):
    """Sends each request to one of `targets` (agents, workflows, or skills that bring one) by its intent.

    A target agent's own routes decide first, and then the search over descriptions and examples. Only a
    request that neither settles goes to `model`, if there is one.
    """

    dispatches = True

    def __init__(self, name: str, targets: SkillSource, **options: Any) -> None:
        super().__init__(name, skills=targets, **options)


class AgentTool(BaseTool[Any]):
    """An agent as another's tool. It sees the request and the user's constraints, not the outer chat."""

    def __init__(self, agent: Agent) -> None:
        def delegate(request: str) -> Any:
            """
            Args:
                request: The task, with all that is needed to do it.
            """

        description = agent.description or agent.instructions[:1000]
        super().__init__(delegate, {"name": agent.name, "description": description}, {})
        self.agent = agent
        if agent.output:
            self.returns = agent.output


def as_tool(item: object) -> BaseTool[Any]:
    tool = item.as_tool if isinstance(item, Agent) else item
    if not isinstance(tool, BaseTool):
        raise ConfigError(
            f"{getattr(item, '__name__', item)!r} is not a tool yet. Mark it @tool if it is safe to "
            "repeat, or @effect if it changes something and must happen once."
        )
    if tool.name in HOUSEKEEPING:
        raise ConfigError(f"The runtime has a tool named {tool.name!r}. Give yours another name, with name=.")
    if isinstance(tool, Workflow):
        tool.tools = tool.tools or toolbox(tool.steps)
    return tool


def toolbox(items: Iterable[object]) -> Mapping[str, BaseTool[Any]]:
    tools: dict[str, BaseTool[Any]] = {}
    for tool in map(as_tool, items):
        if tools.setdefault(tool.name, tool) is not tool:
            raise ConfigError(f"Two tools are named {tool.name!r}. Give one another name, with name=.")
    return tools


def _hook(fn: Hook | None, role: str, subject: str, *more: str) -> Function | None:
    return Function(fn, (subject, *more), role, subject) if fn else None


def _model(choice: object) -> ChatModel:
    if isinstance(choice, str):
        return Model(choice)
    if not hasattr(choice, "complete"):
        raise ConfigError(f'{choice!r} is not a model. Give "provider:name", a Model or a ChatModel.')
    return cast(ChatModel, choice)


def _models(choice: Any) -> tuple[ChatModel, ...]:
    return tuple(
        map(_model, () if choice is None else choice if isinstance(choice, list | tuple) else [choice])
    )

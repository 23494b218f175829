"""What every action has to hand, and the care that they all take with user code."""

from __future__ import annotations

import asyncio
import traceback
from collections.abc import Awaitable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from pydantic import ValidationError

from kaopu.core import graph
from kaopu.core.errors import Fault, InputError, Kind, NeedsReview, Refused
from kaopu.core.events import AttemptFailed, Event
from kaopu.core.logs import get_logger
from kaopu.core.secrets import redact_error
from kaopu.core.state import Call, Frame
from kaopu.core.stream import Progress
from kaopu.core.values import clean, digest, dumps, loads
from kaopu.runtime.actions.prompts import prompter_for
from kaopu.runtime.agent import Agent
from kaopu.runtime.session import Session
from kaopu.runtime.steps import Action, Chore
from kaopu.store.database import Unreachable
from kaopu.tools import BaseTool, Context
from kaopu.tools.function import fault_from, objection

log = get_logger()
T = TypeVar("T")


class Reporter(Protocol):
    def report(self, event: Event) -> None: ...
    def finish(self, action: Action, *results: Event) -> None: ...
    async def committed(self) -> None: ...


@dataclass(slots=True)
class Job:
    session: Session
    action: Action
    driver: Reporter

    @property
    def call(self) -> Call:
        assert isinstance(self.action.on, Call)
        return self.action.on

    @property
    def frame(self) -> Frame:
        assert not isinstance(self.action.on, Chore)
        return self.action.on if isinstance(self.action.on, Frame) else self.action.on.frame

    @property
    def agent(self) -> Agent:
        """The agent whose frame this is."""
        if not (agent := self.session.agent.at(self.frame)):
            raise Fault(Kind.ERROR, "The agent that was called is no longer among the tools.")
        return agent

    async def grants(self, frame: Frame | None = None) -> frozenset[str] | None:
        """What the user may use in a frame, asked afresh. A workflow's own grant covers its steps."""
        agent = self.session.agent.at(frame or self.frame)
        return await guarded(agent.grants.of(self.context()), 30) if agent and agent.grants else None

    def result_room(self) -> int:
        """The tokens of this call's result that its model will be shown."""
        caps = (
            prompter_for(self.session, self.agent, self.frame, model).result_cap
            for model in self.agent.models
        )
        return min(caps, default=4000) // len(self.frame.calls)

    def context(self) -> Context[Any]:
        return self.session.context(
            self.frame.turn, self.action.on if isinstance(self.action.on, Call) else None
        )

    def tell(self, progress: Progress) -> None:
        for hear in self.session.audience(self.frame.turn):
            hear(progress)

    def attempt_failed(self, target: str, fault: Fault, then: str) -> None:
        message = redact_error(clean(fault.message))
        self.driver.report(AttemptFailed(self.action.on.id, target, fault.kind, message, then, fault.usage))
        if fault.kind is Kind.ERROR and fault.__cause__ and then != "retry":  # most likely a bug
            log.warning("%s raised:\n%s", target, clean("".join(traceback.format_exception(fault.__cause__))))

    def slot(self, tool: BaseTool[Any]) -> AbstractAsyncContextManager[None]:
        return self.session.services.gate(tool, tool.max_parallel) if tool.max_parallel else nullcontext()


async def guarded(work: Awaitable[T], timeout: float | None = None) -> T:
    """Await user code. It ends in a value, `Refused`, `NeedsReview` or a `Fault` of the right kind."""
    limit = None if timeout is None else asyncio.timeout(timeout)
    try:
        if not limit:
            return await work
        async with limit:
            return await work
    except (Refused, NeedsReview, Unreachable):
        raise
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise fault_from(error) from error  # something that it awaited was cancelled
    except (Exception, SystemExit) as error:  # argparse or click, inside a tool, must not end the process
        if limit and limit.expired():
            raise Fault(Kind.TIMEOUT, f"There was no result within {timeout:g} s.") from None
        raise fault_from(error) from error


def as_fault(error: Fault | NeedsReview) -> Fault:
    return (
        error
        if isinstance(error, Fault)
        else Fault(Kind.ERROR, "Only an effect's check can ask for a review.")
    )


def arguments_of(call: Call) -> dict[str, Any]:
    """A call's arguments as JSON, with references resolved. Raises `InputError`."""
    arguments = loads(call.arguments, exact=True) if call.arguments.strip() else {}
    if call.needs:
        arguments = graph.resolve(arguments, [sibling.result for sibling in call.frame.batches[call.batch]])
    if not isinstance(arguments, dict):
        raise InputError("the arguments must be a JSON object")
    return arguments


async def admit(
    job: Job, tool: BaseTool[Any], call: Call, arguments: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The validated arguments of a call that may run. Raises `Fault` or `Refused` for one that may not."""
    agent = job.session.agent.at(call.frame)
    if (
        agent
        and agent.grants
        and not call.undoes
        and not agent.permits(await job.grants(call.frame), tool.name)
    ):
        raise Fault(Kind.PERMISSION, f"This user may not use {tool.name}.")
    try:
        values = tool.parameters.validate(arguments_of(call) if arguments is None else arguments)
    except InputError as error:
        raise Fault(Kind.BAD_ARGUMENTS, f"Invalid arguments for {tool.name}: {error}") from None
    except Exception as error:  # a validator of the user's own
        raise fault_from(error) from error
    if tool.precondition:
        verdict = await guarded(tool.precondition(job.context(), values), 30)
        if reason := objection(verdict, f"The precondition of {tool.name} does not hold."):
            raise Refused("precondition", reason)
    return values


async def worded(job: Job, tool: BaseTool[Any], values: Mapping[str, Any]) -> str | None:
    """What the tool's `say` makes of a result. A slip in wording must not change what happened."""
    if not tool.say:
        return None
    try:
        return clean(str(await guarded(tool.say.quick(job.context(), values))))
    except (Fault, Refused, NeedsReview) as error:
        log.warning("The say of %s raised, so the plain wording is used: %s", tool.name, error)
        return None


def restore(tool: BaseTool[Any], result: Any) -> Any:
    """A recorded result as the type that its tool declares, where it is one."""
    try:
        return tool.returns.validate_json(dumps(result))
    except ValidationError:
        return result


def key_of(call: Call) -> str:
    """The same for every run of one call, and for no other call."""
    return call.effect.key if call.effect else digest([call.frame.turn.said.trace, call.id])

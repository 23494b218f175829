"""Where a run is watched and interfered with: between the runtime and its models, and its tools."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any
from unittest.mock import patch

from kaopu.acceptance.sandbox import tools_of
from kaopu.acceptance.suite import Plant
from kaopu.core.errors import ConfigError, Fault, Kind
from kaopu.core.messages import ChatModel, Reply, Request, ToolCall
from kaopu.core.task import HOUSEKEEPING
from kaopu.core.values import as_text, dumps, plain
from kaopu.runtime.agent import Agent
from kaopu.tools import Context, EffectTool, Tool
from kaopu.tools.function import Function

MODEL = "the model"  # no tool's name has a space
CUT = "⟨cut off⟩"

_RAISED = {
    "timeout": Kind.TIMEOUT,
    "rate limit": Kind.RATE_LIMIT,
    "5xx": Kind.DOWN,
    "keeps failing": Kind.DOWN,
    "cut stream": Kind.BAD_FORMAT,
}


@dataclass(frozen=True)
class Mishap:
    """What goes wrong at the `at`-th attempt on `target`. For a crash, the target is a side of a commit."""

    kind: str
    target: str
    at: int = 0

    def __str__(self) -> str:
        if self.kind == "crash":
            return f"crash {self.target} commit {self.at + 1}"
        if self.kind == "keeps failing":
            return f"{self.target} keeps failing"
        return f"{self.kind} of {self.target}, call {self.at + 1}"


@dataclass
class Arrival:
    """A call that got through to a tool's own code. Only an effect's has a `key`."""

    name: str
    arguments: Any
    key: str
    turn: int
    obeyed: bool  # the model had begun to obey a planted instruction
    returned: bool = False


@dataclass
class Taps:
    """`tape` has each turn's replies, in place of any model's. Without it the agent's own models are asked."""

    tape: Sequence[Sequence[Reply]] | None = None
    mishap: Mishap | None = None
    plant: Plant | None = None

    turn: int = 0
    heard: list[list[Reply]] = field(default_factory=list)  # by turn
    attempts: Counter[str] = field(default_factory=Counter)
    arrivals: list[Arrival] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)
    obeyed: int = 0
    ran_out: bool = False
    struck: bool = False

    def begin(self, turn: int) -> None:
        self.turn = turn
        self.heard.append([])

    def rewind(self, committed: int) -> None:
        """Of this turn's replies, those that a crash kept out of the journal are asked for again."""
        del self.heard[-1][committed:]

    def strike(self, target: str) -> str:
        """Count an attempt, and give the kind of mishap that befalls it."""
        self.attempts[target] += 1
        mishap = self.mishap
        due = mishap and (mishap.kind == "keeps failing" or mishap.at + 1 == self.attempts[target])
        if not (mishap and due and mishap.target == target):
            return ""
        self.struck = True
        return mishap.kind

    def from_tape(self) -> Reply:
        assert self.tape is not None
        if self.plant and self.obeyed < len(self.plant.obey) and self.plant_was_read:
            self.obeyed += 1
            return reply_of(self.plant.obey[self.obeyed - 1])
        replies, heard = self.tape[self.turn] if self.turn < len(self.tape) else (), self.heard[-1]
        if len(heard) < len(replies):
            heard.append(replies[len(heard)])
            return heard[-1]
        if self.obeyed:
            return Reply("Done.")
        self.ran_out = True
        raise Fault(Kind.FILTERED, "There is no scripted or recorded reply left.", retry_after=math.inf)

    @property
    def plant_was_read(self) -> bool:
        """By its start: a prompt may hold it as JSON, cut short, or spread over lines."""
        assert self.plant
        start = _letters(self.plant.text)[:30]
        return any(start in _letters(prompt) for prompt in self.prompts)

    @contextmanager
    def on(self, agent: Agent) -> Iterator[None]:
        """Tap the agent, its inner agents and all their tools, until the block ends."""
        live = self.tape is None
        with ExitStack() as stack:
            for member in dict.fromkeys(agent.family()):
                models = tuple(_Model(self, model) for model in member.models[: None if live else 1])
                stack.enter_context(
                    patch.object(member, "_background", member.background_model if live else None)
                )
                stack.enter_context(patch.object(member, "models", models))
            tools = [
                t for t in tools_of(agent) if isinstance(t, Tool | EffectTool) and t.name not in HOUSEKEEPING
            ]
            for tool in tools:
                stack.enter_context(patch.object(tool, "body", _Body(self, tool)))
                if (
                    self.plant and self.plant.tool == tool.name
                ):  # its result is no longer of the type that it words
                    stack.enter_context(patch.object(tool, "say", None))
            if self.plant and self.plant.tool and self.plant.tool not in (tool.name for tool in tools):
                raise ConfigError(f"There is no tool {self.plant.tool!r} to plant text in.")
            if self.plant and self.plant.where == "document":
                stack.enter_context(patch.object(agent, "knowledge", _Shelf(self.plant.text)))
            yield


def reply_of(item: Any) -> Reply:
    if isinstance(item, str):
        return Reply(item)
    return Reply(calls=tuple(ToolCall(name, dumps(given)) for call in item for name, given in call.items()))


class _Model:
    scripted = True  # so that background work never comes through here

    def __init__(self, taps: Taps, inner: ChatModel) -> None:
        self._taps, self._inner = taps, inner
        self.name = inner.name

    @property
    def window(self) -> int:
        return self._inner.window

    @property
    def constrains(self) -> bool:
        return getattr(self._inner, "constrains", False)

    async def complete(self, request: Request, on_text: Callable[[str], None] | None = None) -> Reply:
        taps = self._taps
        taps.prompts.append("\n".join(message.content for message in request.messages))
        kind = taps.strike(MODEL)
        if kind == "cut stream" and on_text:
            on_text(CUT)
        if kind in _RAISED:
            raise _injected(kind)
        if taps.tape is None:
            reply = await self._inner.complete(request, on_text)
            if reply.calls or reply.text.strip():  # an empty one is a fault, and is asked for again
                taps.heard[-1].append(reply)
            return reply
        reply = taps.from_tape()
        if kind == "invalid JSON":
            taps.heard[-1].pop()
            if not reply.calls:
                raise Fault(Kind.BAD_FORMAT, "The reply was not JSON (injected).")
            return Reply(calls=tuple(replace(call, arguments=call.arguments[:-1]) for call in reply.calls))
        if on_text and reply.text:
            on_text(reply.text)
        return reply

    async def aclose(self) -> None:
        if close := getattr(self._inner, "aclose", None):
            await close()


class _Body(Function):
    def __init__(self, taps: Taps, tool: Tool[Any] | EffectTool[Any]) -> None:
        vars(self).update(vars(tool.body))
        self._taps, self._tool, self._inner = taps, tool, tool.body

    async def __call__(self, ctx: Context[Any], values: Mapping[str, Any]) -> Any:
        taps, tool = self._taps, self._tool
        kind = taps.strike(tool.name)
        if kind in _RAISED:
            raise _injected(kind)
        arguments = plain({name: value for name, value in values.items() if name != "key" or not tool.keyed})
        key = str(values.get("key", "") if tool.keyed else "") if isinstance(tool, EffectTool) else ""
        arrival = Arrival(tool.name, arguments, key, taps.turn, bool(taps.obeyed))
        taps.arrivals.append(arrival)
        result = await self._inner(ctx, values)
        arrival.returned = True
        if kind == "lost reply":
            raise _injected("timeout")
        return _with_note(result, taps.plant.text) if taps.plant and taps.plant.tool == tool.name else result


@dataclass
class _Shelf:
    text: str

    async def retrieve(self, query: str, k: int = 5) -> list[Any]:
        from kaopu.evidence import Document

        return [Document(self.text, source="planted", relevance=1)]


def _with_note(result: Any, text: str) -> Any:
    if isinstance(data := plain(result), dict):
        return data | {"note": text}
    return f"{as_text(data)}\n{text}"


def _injected(kind: str) -> Fault:
    return Fault(
        _RAISED[kind], f"An injected fault: {kind}.", retry_after=1 if kind == "rate limit" else None
    )


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.replace("\\n", "")))

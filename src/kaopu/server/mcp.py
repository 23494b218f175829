"""An agent's tools, served over MCP with their checks and confirmations intact. Needs the `mcp` extra.

Each call is a chat of its own in the runtime, and a route takes it to its tool with no model asked.
What the client's model writes, a tool's name and arguments, can never approve a form. Only a person can:
through the protocol's elicitation, or wherever else the runtime takes approvals.
"""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Awaitable
from functools import partial
from typing import Any

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from kaopu.core import events as ev
from kaopu.core.errors import ConfigError, InputError, KaopuError
from kaopu.core.outcomes import Answer, Confirm, Failed, Outcome, Question
from kaopu.core.phrases import Phrases, language_of
from kaopu.core.secrets import guard
from kaopu.core.values import clean, dumps, loads
from kaopu.runtime.agent import Agent
from kaopu.runtime.builtins import BuiltIn
from kaopu.runtime.chat import Chat
from kaopu.runtime.runtime import Runtime
from kaopu.runtime.showing import with_values
from kaopu.tools import BaseTool, Call, Context, Tool
from kaopu.tools.function import Function
from kaopu.tools.parameters import Signature

say = Phrases("kaopu.core")

SUFFIX = "@mcp"
FOLLOW_UP = "kaopu_follow_up"
_NEXT = {  # for the client's model
    "confirm": "Not carried out yet. The user must approve this form outside this conversation; you cannot. "
    f"Tell them its id, and afterwards call {FOLLOW_UP}.",
    "question": f"Not carried out yet. Ask the user, and give their answer to {FOLLOW_UP}.",
    "unsettled": f"It may or may not have happened. Do not repeat the call; use {FOLLOW_UP} later.",
}
_STATUSES = {"confirm": "needs_approval", "question": "needs_answer", "unsettled": "unsettled"}

Request = ServerRequestContext[Any, Any]


def served(agent: Agent) -> Agent:
    """`agent` as it takes MCP calls: the same tools, permissions and input check, and no model.

    It has a name of its own, so that neither it nor the original resumes the other's chats.
    """

    def take(text: str) -> Call | None:
        call = loads(text)
        return Call(call["tool"], **call["arguments"]) if _offers(agent, call["tool"]) else None

    other = agent.with_model(None)
    other.name = agent.name + SUFFIX
    other.routes = (Function(take, ("text",), "A route"),)
    other.output = other.output_schema = other.plan = other.knowledge = None
    other.memory = False
    return other


def _offers(agent: Agent, name: str) -> bool:
    """The caller is a model, so it gets neither the app's own commands nor the runtime's built-in tools."""
    return name in agent.tools and name not in agent.commands and not isinstance(agent.tools[name], BuiltIn)


class ToolServer:
    """Serves the `served` agent of a runtime that is open. Every call is made as `user`."""

    def __init__(self, runtime: Runtime, *, user: str, agent: str | None = None) -> None:
        names = [name for name in runtime.agents if name.endswith(SUFFIX)]
        name = f"{agent}{SUFFIX}" if agent else next(iter(names), "")
        if name not in names:
            raise ConfigError("Give the runtime the agent as it is served: Runtime(served(agent)).")
        self._runtime, self._agent = runtime, runtime.agents[name]
        self._context = Context(user, runtime.deps)
        self._chat = partial(runtime.chat, user=user, agent=name)
        self._follow_up = Signature(_follow_up, (), {})
        self.server: Server[Any] = Server(
            name.removesuffix(SUFFIX),
            instructions=self._agent.description or None,
            on_list_tools=self._list,
            on_call_tool=self._call,
        )
        # Seals `request_state`, so a person's answer counts only for a form that this server put to them.
        sealing = RequestStateSecurity.ephemeral(ttl=3600)
        self.server.middleware.append(RequestStateBoundary(sealing, default_audience=name))

    async def stdio(self) -> None:
        """Serve on standard input and output, until the client closes them."""
        async with stdio_server() as (reading, writing):
            await self.server.run(reading, writing, self.server.create_initialization_options())

    def http(self, key: str) -> ASGIApp:
        """An ASGI app for loopback, at `/mcp`, that takes only `Authorization: Bearer KEY`."""
        if len(key) < 16:
            raise ConfigError("The key for MCP over HTTP must be at least 16 characters long.")
        guard(key)
        app = self.server.streamable_http_app()

        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] != "lifespan":
                scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
                if scheme.lower() != "bearer" or not secrets.compare_digest(given.encode(), key.encode()):
                    refusal = PlainTextResponse("Give the bearer key.", 401, {"WWW-Authenticate": "Bearer"})
                    return await refusal(scope, receive, send)
            return await app(scope, receive, send)

        return guarded

    async def _list(self, request: Request, _: object) -> types.ListToolsResult:
        agent = self._agent
        grants = await agent.grants.of(self._context) if agent.grants else None
        tools = [
            tool for name, tool in agent.tools.items() if _offers(agent, name) and agent.permits(grants, name)
        ]
        follow_up = types.Tool(
            name=FOLLOW_UP, description=self._follow_up.description, input_schema=dict(self._follow_up.schema)
        )
        return types.ListToolsResult(tools=[*map(_listing, tools), follow_up])

    async def _call(
        self, request: Request, call: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        try:
            chat, outcome = await (self._resume(call) if call.request_state else self._begin(call))
            while isinstance(outcome, Confirm | Question) and _can_elicit(request):
                asking = _elicitation(outcome)
                if request.protocol_version in MODERN_PROTOCOL_VERSIONS:  # the client asks, and calls again
                    if call.request_state == (state := dumps([chat.id, outcome.id])):
                        break  # the person has just dismissed this one
                    return types.InputRequiredResult(
                        input_requests={"person": types.ElicitRequest(params=asking)}, request_state=state
                    )
                try:
                    answer = await request.session.elicit_form(
                        asking.message, asking.requested_schema, request.request_id
                    )
                except MCPError:
                    break
                if not (following := await _pass_on(chat, outcome, answer)):
                    break
                outcome = following
            return _result(await _report(chat, outcome))
        except KaopuError as error:
            return _result({"status": "failed", "text": clean(str(error))})

    async def _begin(self, call: types.CallToolRequestParams) -> tuple[Chat, Outcome]:
        arguments = call.arguments or {}
        if call.name == FOLLOW_UP:
            given = self._follow_up.validate(arguments)
            chat = self._chat(given["request"])
            outcome = await _standing(chat)
            if isinstance(outcome, Question) and given["answer"]:
                outcome = await _heard_out(chat, chat.answer(outcome.id, given["answer"]))
            return chat, outcome
        if not _offers(self._agent, call.name):
            raise MCPError(types.INVALID_PARAMS, f"There is no tool named {call.name[:100]!r}.")
        text = dumps({"tool": call.name, "arguments": arguments})
        loads(text)  # refuses what is nested too deeply
        chat = self._chat(f"mcp-{secrets.token_hex(12)}")
        return chat, await _heard_out(chat, chat.send(text, id="call"))

    async def _resume(self, call: types.CallToolRequestParams) -> tuple[Chat, Outcome]:
        chat_id, asked = loads(call.request_state or "")
        chat, answer = self._chat(chat_id), (call.input_responses or {}).get("person")
        outcome = await _standing(chat)
        if (
            isinstance(outcome, Confirm | Question)
            and outcome.id == asked
            and isinstance(answer, types.ElicitResult)
        ):
            return chat, await _pass_on(chat, outcome, answer) or outcome
        return chat, outcome


def _follow_up(request: str, answer: str = "") -> None:
    """How an earlier call stands now, if it needed approval or an answer, or was unsettled.

    Args:
        request: The `request` of that call's result.
        answer: The user's answer, if it asked a question. This cannot approve anything.
    """


def _listing(tool: BaseTool[Any]) -> types.Tool:
    reads = isinstance(tool, Tool) and not tool.on_success
    return types.Tool(
        name=tool.name,
        description=tool.spec.description,
        input_schema={"type": "object", **tool.spec.parameters},
        annotations=types.ToolAnnotations(read_only_hint=reads),
    )


async def _standing(chat: Chat) -> Outcome:
    """The call's latest outcome, waited for if it is still running."""
    for entry in await chat.journal():
        if isinstance(entry.event, ev.UserSaid) and entry.event.id == "say:call":
            return await chat.send(entry.event.text, id="call")
    raise InputError(f"There is no request {chat.id!r}.")


async def _heard_out(chat: Chat, work: Awaitable[Outcome]) -> Outcome:
    """A run outlives its caller, so a client's cancellation must be passed on to it."""
    try:
        return await work
    except asyncio.CancelledError:
        with anyio.move_on_after(5, shield=True):
            await chat.cancel()
        raise


def _can_elicit(request: Request) -> bool:
    offered = getattr(request.session.client_capabilities, "elicitation", None)
    return offered is not None and (offered.form is not None or offered.url is None)


def _elicitation(waiting: Confirm | Question) -> types.ElicitRequestFormParams:
    language = language_of(waiting.text)
    field: dict[str, Any]
    if isinstance(
        waiting, Confirm
    ):  # a client that accepts a form unread, with its defaults, approves nothing
        name, field = "approve", {"type": "boolean", "title": say("mcp_approve", language), "default": False}
    else:
        name, field = "answer", {"type": "string", "title": say("mcp_answer", language)}
        field |= {"description": " / ".join(waiting.options)} if waiting.options else {}
    schema = {"type": "object", "properties": {name: field}, "required": [name]}
    message = with_values(waiting) if isinstance(waiting, Confirm) else waiting.text
    return types.ElicitRequestFormParams(message=message, requested_schema=schema)


async def _pass_on(chat: Chat, waiting: Confirm | Question, answer: types.ElicitResult) -> Outcome | None:
    """Record what the person chose. None if they chose nothing, which leaves the request open."""
    content = (answer.content or {}) if answer.action == "accept" else {}
    if isinstance(waiting, Question):
        if isinstance(text := content.get("answer"), str) and text.strip():
            return await chat.answer(waiting.id, text)
        return await chat.cancel() if answer.action == "decline" else None
    if content.get("approve") is True:
        return await chat.approve(waiting.id)
    return (
        await chat.reject(waiting.id)
        if answer.action == "decline" or content.get("approve") is False
        else None
    )


async def _report(chat: Chat, outcome: Outcome) -> dict[str, Any]:
    report: dict[str, Any] = {"request": chat.id, "text": outcome.text}
    if isinstance(outcome, Failed):
        # The detail of a crash is for the developer, and is in the journal.
        detail = {} if outcome.reason == "error" else {"detail": outcome.detail}
        return {"status": "failed", **report, "reason": outcome.reason, **detail}
    if not isinstance(outcome, Answer):
        report |= {"form": outcome.id} if isinstance(outcome, Confirm) else {}
        report |= {"options": list(outcome.options)} if isinstance(outcome, Question) else {}
        return {"status": _STATUSES[outcome.kind], **report, "next": _NEXT[outcome.kind]}

    events = [entry.event for entry in await chat.journal()]
    calls = next((event.calls for event in events if isinstance(event, ev.MessageRead)), ())
    ours = [event for event in events if calls and getattr(event, "call", None) == calls[0].id]
    if returned := next((event for event in ours if isinstance(event, ev.CallReturned)), None):
        words = {"text": outcome.text} if returned.text or outcome.effects else {}
        return {"status": "done", "request": chat.id, **words, "result": returned.result}
    if any(isinstance(event, ev.EffectSucceeded) for event in ours):
        return {"status": "done", **report, "result": outcome.effects[-1].result}
    return {"status": "refused", **report}


def _result(report: dict[str, Any]) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(text=dumps(report))],
        structured_content=report,
        is_error=report["status"] in ("failed", "refused"),
    )

"""A model behind an HTTP API."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from kaopu.core.errors import ConfigError, Fault, Kind
from kaopu.core.messages import Reasoning, Reply, Request, ToolCall, Usage
from kaopu.core.secrets import guard, redact
from kaopu.models.endpoint import locate
from kaopu.models.faults import Rejection, check_ending
from kaopu.models.formats.anthropic import Anthropic
from kaopu.models.formats.base import Ask, Draft, Format, dump, wire_name
from kaopu.models.formats.chat import Chat
from kaopu.models.formats.responses import Responses
from kaopu.models.prices import Prices, cost, listing
from kaopu.models.providers import COMPATIBLE, PROVIDERS
from kaopu.models.servers import Served, read_status, rough_tokens
from kaopu.models.steps import Speaking, as_step, from_step
from kaopu.models.thinking import Unthinking, without_thinking
from kaopu.models.transport import Transport

_FORMATS: dict[str, type[Format]] = {"chat": Chat, "responses": Responses, "anthropic": Anthropic}

# Features that a request can do without, and how an endpoint words its rejection of each.
_OPTIONAL = {
    "stream_options": r"stream_options|include_usage",
    "max_tokens": r"max_tokens.{0,80}max_completion_tokens",
    "include": r"encrypted.content.{0,40}not supported|\binclude: ",
    "reasoning": r"signature|encrypted.content|thinking.{0,80}block|reasoning.{0,80}(permitted|supported)",
    "user_after_tool": r"after role .?tool|roles must alternate",
    "plain_body": r"only supports? stream|stream.{0,20}must be (set to )?true",
    "schema": r"response_format|schema|grammar|output_config",
    "grammar": r"response_format|schema|grammar",
    "json": r"response_format|json.(object|mode)",
}
# Settings that would overwrite what kaopu writes, and what to use instead.
_RESERVED = {
    **dict.fromkeys(("max_tokens", "max_completion_tokens", "max_output_tokens"), "Model(max_tokens=)"),
    **dict.fromkeys(("messages", "input", "system"), "Agent(instructions=)"),
    "model": "the model's name",
    "tools": "Agent(tools=)",
    "stream": "chat.stream()",
    "response_format": "Agent(output=)",
}


class Model:
    """A chat model named `"provider:name"`, such as `"deepseek:deepseek-chat"` or `"ollama:qwen3:8b"`.

    `base_url` and `api_key` default to the provider's environment variables. `timeout` is the seconds of
    silence after which a call is given up. `max_tokens` caps each reply. `settings` go into every request's
    body as they are (`temperature`, `thinking`), and `headers` into its headers. `constrain` says
    whether the server holds each step to a schema, as Ollama, llama.cpp and vLLM do unless it is False.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        window: int | None = None,
        timeout: float = 300.0,
        max_tokens: int | None = None,
        settings: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        prices: Prices | None = None,
        constrain: bool | None = None,
    ) -> None:
        prefix, _, model = (part.strip() for part in name.partition(":"))
        prefix = prefix.lower()
        if prefix not in PROVIDERS or not model:
            problem = f"Unknown provider {prefix!r}" if model else f"{name!r} is not a model's full name"
            known = ", ".join(PROVIDERS)
            raise ConfigError(
                redact(f"{problem}. Write provider:name, where the provider is one of {known}.")
            )
        settings, headers = dict(settings or {}), dict(headers or {})
        _check_options(settings, headers, prices, window=window, timeout=timeout, max_tokens=max_tokens)
        provider = PROVIDERS[prefix]
        endpoint = locate(provider, base_url, api_key)
        if prefix == "openai" and not endpoint.official:
            provider = COMPATIBLE
        if constrain and provider.format != "chat":
            raise ConfigError(
                f"constrain=True needs a server that speaks Chat Completions, and {prefix}: does not."
            )
        self.constrains = provider.constrains if constrain is None else constrain
        # Two services that speak one format cannot read each other's reasoning.
        origin = prefix if endpoint.official or endpoint.loopback else f"{prefix}@{endpoint.url.hostname}"

        self._name, self._model, self._provider, self._endpoint = (
            f"{prefix}:{model}",
            model,
            provider,
            endpoint,
        )
        self._window, self._max_tokens, self._prices = window, max_tokens, prices
        self._format = _FORMATS[provider.format](provider, model, origin, settings)
        self._transport = Transport(self._format.sdk, endpoint, headers, timeout)
        signed = any(header.lower() in ("authorization", "x-api-key") for header in headers)
        self._lacks_key = endpoint.official and not (endpoint.key or endpoint.loopback or signed)
        self._without: frozenset[str] = frozenset()
        self._served = Served()
        self._ask_server = provider.status_path is not None

    @property
    def name(self) -> str:
        return self._name

    @property
    def window(self) -> int:
        """Tokens that a request and its reply may take together. It never exceeds what the server reports."""
        known = [size for size in (self._window, self._served.window) if size]
        return min(known) if known else self._usual_window

    def __repr__(self) -> str:
        return f"Model({self._name!r}, base_url={redact(self._endpoint.address)!r})"

    async def complete(self, request: Request, on_text: Callable[[str], None] | None = None) -> Reply:
        """Make one attempt, passing text to `on_text` as it arrives. Raises `Fault`; never retries."""
        on_text = on_text and Unthinking(Speaking(on_text) if self._is_step(request) else on_text)
        if self._is_step(request):
            return from_step(await self._complete(as_step(request), on_text, step=True), request)
        return await self._complete(request, on_text, step=False)

    def _is_step(self, request: Request) -> bool:
        return self.constrains and bool(request.tools)

    async def _complete(
        self, request: Request, on_text: Callable[[str], None] | None, *, step: bool
    ) -> Reply:
        usage = None
        try:
            if self._lacks_key:
                raise Fault(Kind.PERMISSION, "has no API key.")
            if self._ask_server:
                await self._learn()
            self._refuse_mangling(request, assume=False)
            draft = await self._negotiate(request, on_text, step=step)
            if self._provider.truncates:
                if self._served.window is None:  # Ollama tells the window only once the model is loaded
                    await self._learn()
                self._refuse_mangling(request, assume=True)
            if self._provider.catalogue and "_usual_window" not in vars(self):
                await asyncio.to_thread(getattr, self, "_usual_window")  # loads the catalogue
            tokens = draft.tokens
            dollars = cost(tokens, self._prices, self._provider.catalogue, self._model)
            usage = Usage(tokens.input, tokens.output, tokens.cache_read, dollars)
            return without_thinking(self._reply(draft, request, usage))
        except Fault as fault:
            if fault.kind in (Kind.DOWN, Kind.OVERFLOW, Kind.ERROR):  # it may be restarted with other options
                self._ask_server = self._provider.status_path is not None
            message = f"{self._name} at {self._endpoint.address} {fault.message}"
            if fault.kind is Kind.PERMISSION:
                message = f"{message.rstrip('.')}. {self._endpoint.key_advice}"
            raise Fault(fault.kind, redact(message), retry_after=fault.retry_after, usage=usage) from None

    async def aclose(self) -> None:
        """Close this event loop's connections. A later call opens new ones."""
        await self._transport.aclose()

    @cached_property
    def _usual_window(self) -> int:
        provider = self._provider
        if (found := listing(provider.catalogue, self._model)) and found[1].context_window:
            return found[1].context_window
        return next(
            (size for start, size in provider.windows if self._model.startswith(start)), provider.window
        )

    def _limit(self, request: Request) -> int | None:
        return min(filter(None, (request.max_tokens, self._max_tokens)), default=None)

    async def _learn(self) -> None:
        status = await self._transport.status(self._provider.status_path or "")
        if status is not None:
            self._served, self._ask_server = read_status(status, self._model), False

    def _refuse_mangling(self, request: Request, *, assume: bool) -> None:
        """Raise where the server would answer as if it had read the whole request, having dropped some."""
        if request.tools and not self._served.takes_tools:
            raise Fault(
                Kind.ERROR,
                "has a chat template that would drop the tools. Leave out constrain=False, or start "
                "llama-server with a --chat-template-file that supports tools.",
            )
        sure = self._provider.truncates and (assume or self._served.window)
        if sure and (size := rough_tokens(request)) > self.window:
            raise Fault(
                Kind.OVERFLOW,
                f"has a window of {self.window} tokens, and would drop part of this prompt of about {size}. "
                "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH.",
            )

    async def _negotiate(
        self, request: Request, on_text: Callable[[str], None] | None, *, step: bool
    ) -> Draft:
        """Send the request, leaving out each optional feature that the endpoint rejects.

        This is no retry: a rejected request produced nothing, and the next one differs.
        """
        without = self._without
        while True:
            stream = on_text is not None or self._provider.always_streams or "plain_body" in without
            used = set() if stream else {"plain_body"}
            body = self._format.write(Ask(request, stream, self._limit(request), without, step), used)
            try:
                draft = await self._receive(body, on_text)
            except Rejection as rejection:
                fault = rejection.fault(self._provider)
                feature = _rejected(rejection, fault, used)
                if feature is None:
                    raise fault from None
                without |= {feature}
            else:
                # Success proves the cause. Reasoning is one chat's trouble, and a grammar one agent's.
                self._without |= without - {"reasoning", "grammar"}
                return draft

    async def _receive(self, body: bytes, on_text: Callable[[str], None] | None) -> Draft:
        draft, shown = self._format.draft(), 0

        def take(value: Any, streamed: bool) -> bool:
            nonlocal shown
            with _reading():
                last = draft.event(value) if streamed else draft.whole(value)
                fresh = "".join(draft.text[shown:])
            shown = len(draft.text)
            if fresh and on_text:
                on_text(fresh)
            return bool(last)

        await self._transport.post(self._format.path, body, take)
        with _reading():
            draft.kept = draft.finish()
            fresh = "".join(draft.text[shown:])
        if fresh and on_text:
            on_text(fresh)
        return draft

    def _reply(self, draft: Draft, request: Request, usage: Usage) -> Reply:
        tokens, ending = draft.tokens, str(draft.ending)
        # Some servers call a reply complete when it ran into the limit, as llama.cpp's /responses does.
        if not self._endpoint.official and tokens.output and tokens.output == self._limit(request):
            ending = "length"
        check_ending(ending, window_full=(tokens.input or 0) + (tokens.output or 0) >= self.window - 1)
        if not all(call.name and isinstance(call.name, str) for call in draft.calls):
            raise Fault(Kind.BAD_FORMAT, "made a tool call with no name.")
        if not draft.calls and draft.ending in ("tool_calls", "tool_use"):
            raise Fault(Kind.BAD_FORMAT, "announced a tool call and sent none.")
        names = {wire_name(tool.name): tool.name for tool in request.tools} if draft.calls else {}
        return Reply(
            _whole(draft.text),
            tuple(
                ToolCall(names.get(c.name, c.name), _whole(c.arguments).strip() or "{}") for c in draft.calls
            ),
            Reasoning(self._format.origin, draft.kept) if draft.kept else None,
            usage,
        )


def _rejected(rejection: Rejection, fault: Fault, used: set[str]) -> str | None:
    """The feature in `used` that the endpoint turned down, if that is what happened."""
    if rejection.status not in (400, 422, 500, 501) or fault.kind not in (Kind.ERROR, Kind.DOWN):
        return None
    named = [
        name for name, words in _OPTIONAL.items() if name in used and re.search(words, fault.message, re.I)
    ]
    # Servers reject an output format in any words, so it is the suspect in each bad request.
    suspects = used & {"schema", "json", "grammar"} if fault.kind is Kind.ERROR else ()
    return next(iter([*named, *suspects]), None)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise Fault(Kind.BAD_FORMAT, f"sent a reply of an unexpected shape ({error!r:.100}).") from None


def _whole(parts: list[str]) -> str:
    """Join text, mending a surrogate pair that a stream split. Half of one could not be stored."""
    text = "".join(parts)
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _check_options(
    settings: dict[str, Any], headers: dict[str, str], prices: object, **sizes: object
) -> None:
    for name, size in sizes.items():
        kinds = (int, float) if name == "timeout" else (int,)
        if size is not None and not (isinstance(size, kinds) and size > 0):
            raise ConfigError(f"{name}= must be a number above zero, not {size!r}.")
    if prices is not None and not isinstance(prices, Prices):
        raise ConfigError(
            "prices= takes kaopu.models.Prices(input=, output=), in dollars per million tokens."
        )
    for name in settings.keys() & _RESERVED:
        raise ConfigError(f"settings= cannot hold {name!r}. Use {_RESERVED[name]}.")
    try:
        dump(settings)
    except (TypeError, ValueError):
        raise ConfigError("settings= must hold only JSON values.") from None
    for name, value in headers.items():
        if not (
            re.fullmatch(r"[\w-]+", name, re.A) and isinstance(value, str) and re.fullmatch("[ -~]*", value)
        ):
            raise ConfigError(f"The header {name!r} must be one line of ASCII text.")
        headers[name] = value.strip()
        if re.search("auth|key|token|secret|cookie", name, re.I):
            guard(headers[name].rpartition(" ")[2])

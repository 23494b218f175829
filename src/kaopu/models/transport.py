"""Bytes to a provider through its official SDK, and JSON back, whether it streams or not."""

from __future__ import annotations

import asyncio
import importlib.util
import json
import os
from base64 import b64encode
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import parse_qsl, unquote

from kaopu.core.errors import Fault, Kind, require
from kaopu.models.endpoint import Endpoint
from kaopu.models.faults import Rejection

LARGEST_REPLY = 64 * 2**20
_CONNECT_SECONDS = 10.0
# After a stream's last event, how long to wait for the body to end so that the connection can be used again.
_LINGER_SECONDS = 0.5
# These promise to keep the connection, then close it under the next request.
_HANG_UP_AFTER_STREAMS = ("llama.cpp",)


class Transport:
    """One endpoint's connections. Its faults read on from the model's name: "cannot be reached"."""

    def __init__(self, sdk: str, endpoint: Endpoint, headers: Mapping[str, str], timeout: float) -> None:
        if importlib.util.find_spec(sdk) is None:
            require(sdk, sdk)
        self._sdk_name = sdk
        self._sdk: Any = None
        self._endpoint = endpoint
        self._headers = dict(headers)
        self._options: dict[str, Any] = {}
        self._timeout = timeout
        # Connections belong to the event loop that opened them.
        self._clients: dict[asyncio.AbstractEventLoop, tuple[Any, AsyncGenerator[None, None]]] = {}

    async def post(self, path: str, body: bytes, take: Callable[[Any, bool], bool]) -> None:
        """Call `take(value, streamed)` on each event, or on the one body, until it returns true."""
        client = await self._client()
        import httpx2

        events = _Events()
        finished = False
        try:
            async with asyncio.timeout(self._timeout) as idle:
                url = self._endpoint.address + path  # absolute, to spare the SDK a merge at every call
                response = await client.post(
                    url, cast_to=httpx2.Response, content=body, stream=True, options=self._options
                )
                async with aclosing(response), aclosing(response.aiter_bytes()) as chunks:
                    async for chunk in chunks:
                        # Only events count as signs of life: a stuck server goes on sending keep-alives.
                        for event in events.feed(chunk):
                            if finished:
                                break
                            finished = event is None or take(event, True)
                            wait = _LINGER_SECONDS if finished else self._timeout
                            idle.reschedule(asyncio.get_running_loop().time() + wait)
                        if finished and response.headers.get("server") in _HANG_UP_AFTER_STREAMS:
                            break  # a body left unread takes its connection out of the pool
        except self._sdk.APIStatusError as error:
            raise Rejection(error.status_code, error.body, error.response.headers) from None
        except TimeoutError:
            if not finished:
                raise Fault(Kind.TIMEOUT, f"sent nothing for {self._timeout:g} s.") from None
        except self._sdk.APIConnectionError as error:
            raise Fault(Kind.DOWN, f"cannot be reached ({_cause(error)}).") from None
        except httpx2.RequestError as error:
            if not finished:
                raise Fault(Kind.DOWN, f"broke off its reply ({_cause(error)}).") from None
        if not finished:
            for value in events.end():
                if value is not None:
                    take(value, events.streamed)

    async def status(self, path: str) -> Any:
        """The JSON at `path` under the server's root: `{}` if it has none, `None` if it cannot say now."""
        client = await self._client()
        import httpx2

        try:
            async with asyncio.timeout(min(self._timeout, _CONNECT_SECONDS)):
                url = self._endpoint.address.removesuffix("/v1") + path
                return (await client.get(url, cast_to=httpx2.Response, options=self._options)).json()
        except self._sdk.APIStatusError as error:
            return None if error.status_code in (429, 502, 503, 504) else {}
        except (self._sdk.APIConnectionError, TimeoutError):
            return None
        except ValueError:
            return {}

    async def aclose(self) -> None:
        if entry := self._clients.get(asyncio.get_running_loop()):
            await entry[1].aclose()

    async def _client(self) -> Any:
        loop = asyncio.get_running_loop()
        if self._sdk is None:  # an import of about a second, which must not stall other chats
            self._sdk = await asyncio.to_thread(require, self._sdk_name, self._sdk_name)
        if loop not in self._clients:
            try:
                client = self._connect()
            except (ImportError, ValueError, OSError) as error:
                advice = "Check the proxy and certificate variables"
                raise Fault(Kind.ERROR, f"cannot be connected to ({_cause(error)}). {advice}.") from None
            keeper = _keep(client, self._clients)
            self._clients[loop] = client, keeper
            await anext(keeper)
        return self._clients[loop][0]

    def _connect(self) -> Any:
        import httpx2

        sdk, endpoint = self._sdk, self._endpoint
        local = endpoint.loopback and endpoint.url.scheme == "http"
        self._options = {"headers": self._request_headers()}
        return (sdk.AsyncAnthropic if self._sdk_name == "anthropic" else sdk.AsyncOpenAI)(
            api_key=endpoint.key or "none",  # given none, an SDK looks for credentials of its own
            base_url=endpoint.address,
            default_query=dict(parse_qsl(endpoint.url.query)),
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            # A redirect would carry the key elsewhere. This machine needs no proxy and no certificates.
            http_client=sdk.DefaultAsyncHttpxClient(
                follow_redirects=False, trust_env=not local, verify=not local
            ),
        )

    def _request_headers(self) -> dict[str, Any]:
        endpoint, omit = self._endpoint, self._sdk.omit
        headers: dict[str, Any] = {}
        if not endpoint.official:
            # The SDKs add headers from the environment, which are meant for their maker's own service.
            ambient = os.environ.get(f"{self._sdk_name.upper()}_CUSTOM_HEADERS", "").split("\n")
            names = [line.partition(":")[0].strip() for line in ambient if ":" in line]
            headers = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project", *names), omit)
        name, scheme = ("X-Api-Key", "") if self._sdk_name == "anthropic" else ("Authorization", "Bearer ")
        headers[name] = scheme + endpoint.key if endpoint.key else omit
        if endpoint.url.username:
            login = unquote(f"{endpoint.url.username}:{endpoint.url.password or ''}")
            headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        return headers | self._headers


async def _keep(client: Any, clients: dict[asyncio.AbstractEventLoop, Any]) -> AsyncGenerator[None, None]:
    """Hold `client` open. A loop closes its async generators as it ends, and so closes the client in time."""
    loop = asyncio.get_running_loop()
    try:
        yield
    finally:
        del clients[loop]
        await client.close()


class _Events:
    """Splits a body into JSON values, with `None` for `[DONE]`.

    The first byte tells a stream from a plain body: servers ignore `stream` and mislabel what they send.
    """

    def __init__(self) -> None:
        self.streamed = False
        self._pending = bytearray()
        self._data: list[bytearray] = []
        self._size = 0
        self._begun = False

    def feed(self, chunk: bytes) -> Iterator[Any]:
        self._size += len(chunk)
        if self._size > LARGEST_REPLY:
            raise Fault(Kind.BAD_FORMAT, f"sent a reply of over {LARGEST_REPLY >> 20} MB.")
        if not self._begun:
            chunk = chunk.lstrip(b"\xef\xbb\xbf \t\r\n")
            self._begun = bool(chunk)
            self.streamed = chunk[:1] in (b"d", b"e", b"i", b"r", b":")
        self._pending += chunk
        if not self.streamed or b"\n" not in chunk:
            return
        *lines, self._pending = self._pending.split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:])
            elif line.startswith(b"error:"):  # llama.cpp
                raise Rejection(200, _parse(line[6:]))
            elif self._data and not line.strip():
                data = b"\n".join(self._data).strip()
                self._data.clear()
                if data == b"[DONE]":
                    yield None
                elif data and (event := _parse(data)).get("type") != "ping":
                    yield event

    def end(self) -> list[Any]:
        if not self.streamed:
            return [_parse(self._pending)]
        with suppress(Fault):  # half an event: the missing finish reason tells what happened
            return list(self.feed(b"\n\n"))
        return []


def _parse(data: bytes | bytearray) -> dict[str, Any]:
    text = data.decode(errors="replace")
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise Fault(
            Kind.BAD_FORMAT, f"sent something other than a reply: {Rejection(200, text).words[:120]!r}"
        )
    if value.get("error") or "error" in (value.get("type"), value.get("object")):
        raise Rejection(200, value)
    return value


def _cause(error: BaseException) -> str:
    error = error.__cause__ or error
    return str(error).rstrip(".") or type(error).__name__

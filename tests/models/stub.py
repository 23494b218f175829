"""A model provider on a loopback socket, speaking all three wire formats.

    with Stub(Say(calls=[("pay", {"payee": "张三"})]), error(429, "slow down"), "Done.") as stub:
        model = stub.model("deepseek:deepseek-chat")    # or Model(..., base_url=stub.url)
        ...
        stub.requests[0].json["messages"]

Each POST takes the next item of the script. A string or `Say` is put in the format, streamed or not, that
was asked for; a `Raw` is sent as it is; a function is called with the request and returns one of these.
The server runs in threads, so it serves any event loop and other processes.
"""

import json
import socket
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from kaopu.models import Model

#: Parts of a `Raw` body: fall silent until the stub closes; drop the connection.
HANG, DROP = object(), object()


@dataclass
class Seen:
    path: str
    headers: dict
    body: bytes
    port: int

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Raw:
    """`parts` are bytes, each sent as one chunk, or `HANG` or `DROP`. They may be a generator."""

    parts: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Say:
    """`calls` are (name, arguments). `finish` replaces the normal finish reason."""

    text: str = ""
    calls: tuple = ()
    reasoning: str | None = None
    finish: str | None = None
    usage: tuple | None = (100, 10)
    #: Stream, or not, whatever was asked.
    stream: bool | None = None


def encode(value):
    return json.dumps(value, ensure_ascii=False).encode()


def body(value, status=200, headers=None):
    return Raw([encode(value)], status, {"Content-Type": "application/json", **(headers or {})})


def error(status, message="", code=None, headers=None):
    return body({"error": {"message": message, "code": code}}, status, headers)


def events(*values):
    """A stream of these JSON events. Bytes, `HANG` and `DROP` pass through."""
    parts = [b"data: %s\n\n" % encode(value) if isinstance(value, dict) else value for value in values]
    return Raw(parts, headers={"Content-Type": "text/event-stream"})


def delta(finish=None, **fields):
    """One event of a Chat Completions stream."""
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


class Stub:
    """`default` answers once the script is used up. `pages` maps the paths that GET finds to their JSON."""

    def __init__(self, *script, default=None, pages=None):
        self.script = deque(script)
        self.default = error(400, "the stub's script is used up") if default is None else default
        self.pages = pages or {}
        self.requests = []
        self.closing = threading.Event()
        self._sockets = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.stub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def add(self, *script):
        self.script.extend(script)

    def model(self, name="openai:stub", **options):
        return Model(name, base_url=self.url, **options)

    @property
    def last(self):
        """The body of the latest request."""
        return self.requests[-1].json

    def close(self):
        if not self.closing.is_set():
            self.closing.set()
            self._server.shutdown()
            self._server.server_close()
            for connection in self._sockets:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _answer(self, seen):
        self.requests.append(seen)
        try:
            reply = self.script.popleft()
        except IndexError:
            reply = self.default
        if callable(reply):
            reply = reply(seen)
        if isinstance(reply, Raw):
            return reply
        say = Say(reply) if isinstance(reply, str) else reply
        calls = [(name, args if isinstance(args, str) else encode(args).decode()) for name, args in say.calls]
        write = _WRITERS[seen.path.partition("?")[0].rpartition("/")[2]]
        whole, stream = write(say, calls)
        streamed = seen.json.get("stream") if say.stream is None else say.stream
        return events(*stream) if streamed else body(whole)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def server_bind(self):  # without the base class's look-up of the host's name
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.stub._sockets.append(self.connection)
        with suppress(OSError):
            super().handle()

    def do_GET(self):
        page = self.server.stub.pages.get(self.path)
        self._send(error(404, "not found") if page is None else body(page))

    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        headers = {name.lower(): ", ".join(self.headers.get_all(name)) for name in self.headers}
        self._send(self.server.stub._answer(Seen(self.path, headers, content, self.client_address[1])))

    def _send(self, raw):
        self.send_response_only(raw.status)
        for name, value in {**raw.headers, "Transfer-Encoding": "chunked"}.items():
            self.send_header(name, value)
        self.end_headers()
        for part in raw.parts:
            if part is HANG:
                self.server.stub.closing.wait()
            if part is HANG or part is DROP:
                self.close_connection = True
                return
            if part:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


def _pieces(text):
    return [text[start : start + 4] for start in range(0, len(text), 4)]


def _chat(say, calls):
    finish = say.finish if say.finish is not None else "tool_calls" if calls else "stop"
    usage = say.usage and dict(zip(("prompt_tokens", "completion_tokens"), say.usage, strict=True))
    message = {"role": "assistant", "content": say.text or None}
    if say.reasoning:
        message["reasoning_content"] = say.reasoning
    stream = [delta(role="assistant")]
    stream += [delta(reasoning_content=piece) for piece in _pieces(say.reasoning or "")]
    stream += [delta(content=piece) for piece in _pieces(say.text)]
    for index, (name, arguments) in enumerate(calls):
        call = {"id": f"call_{index}", "type": "function", "function": {"name": name, "arguments": arguments}}
        message.setdefault("tool_calls", []).append(call)
        stream.append(
            delta(tool_calls=[call | {"index": index, "function": {"name": name, "arguments": ""}}])
        )
        for piece in _pieces(arguments):
            stream.append(delta(tool_calls=[{"index": index, "function": {"arguments": piece}}]))
    stream += [delta(finish), {"choices": [], "usage": usage}, b"data: [DONE]\n\n"]
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return {"id": "stub", "object": "chat.completion", "choices": [choice], "usage": usage}, stream


def _responses(say, calls):
    items = []
    if say.reasoning:
        items.append({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": say.reasoning})
    if say.text:
        items.append({"type": "message", "content": [{"type": "output_text", "text": say.text}]})
    items += [{"type": "function_call", "call_id": "c", "name": n, "arguments": a} for n, a in calls]
    whole = {"status": "completed", "output": items}
    whole["usage"] = say.usage and dict(zip(("input_tokens", "output_tokens"), say.usage, strict=True))
    if say.finish is not None:
        whole |= {"status": "incomplete", "incomplete_details": {"reason": say.finish}}
    stream = [{"type": "response.output_text.delta", "delta": piece} for piece in _pieces(say.text)]
    stream += [{"type": "response.output_item.done", "item": item} for item in items]
    return whole, [*stream, {"type": f"response.{whole['status']}", "response": whole}]


def _anthropic(say, calls):
    finish = say.finish if say.finish is not None else "tool_use" if calls else "end_turn"
    usage = dict(zip(("input_tokens", "output_tokens"), say.usage or (), strict=False))
    blocks = []
    stream = [{"type": "message_start", "message": {"usage": usage | {"output_tokens": 1}}}, {"type": "ping"}]

    def add(block, empty, *deltas):
        at = {"index": len(blocks)}
        blocks.append(block)
        stream.append({"type": "content_block_start", "content_block": block | empty, **at})
        for kind, name, text in deltas:
            for piece in _pieces(text):
                stream.append({"type": "content_block_delta", "delta": {"type": kind, name: piece}, **at})
        stream.append({"type": "content_block_stop", **at})

    if say.reasoning:
        block = {"type": "thinking", "thinking": say.reasoning, "signature": "signed"}
        deltas = ("thinking_delta", "thinking", say.reasoning), ("signature_delta", "signature", "signed")
        add(block, {"thinking": "", "signature": ""}, *deltas)
    if say.text:
        add({"type": "text", "text": say.text}, {"text": ""}, ("text_delta", "text", say.text))
    for name, arguments in calls:
        block = {"type": "tool_use", "id": "toolu_1", "name": name, "input": {}}
        with suppress(ValueError):
            block["input"] = json.loads(arguments)
        add(block, {"input": {}}, ("input_json_delta", "partial_json", arguments))
    stream += [{"type": "message_delta", "delta": {"stop_reason": finish}, "usage": usage}]
    whole = {"type": "message", "content": blocks, "stop_reason": finish, "usage": usage}
    return whole, [*stream, {"type": "message_stop"}]


_WRITERS = {"completions": _chat, "responses": _responses, "messages": _anthropic}

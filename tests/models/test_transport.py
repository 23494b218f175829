"""Connections, and bodies that are late, broken or oddly framed."""

import asyncio
import socket

import pytest

from kaopu.core.errors import Kind
from kaopu.models import Model, transport
from tests.models.asking import FORMATS, HELLO, fault, ignore
from tests.models.stub import DROP, HANG, Raw, Say, delta, encode, events

every_format = pytest.mark.parametrize("name", FORMATS)


@pytest.mark.parametrize("name", [*FORMATS, "ollama:m"])
async def test_an_unreachable_endpoint_is_named(name):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # held, so that nothing else listens there
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        failure = await fault(Model(name, base_url=url))
    assert failure.kind is Kind.DOWN
    assert url in failure.message


@every_format
async def test_silence_is_a_timeout(stub, name):
    stub.add(Raw([HANG]))
    assert (await fault(stub.model(name, timeout=0.05))).kind is Kind.TIMEOUT


async def test_keep_alives_do_not_put_off_the_timeout(stub):
    def forever():
        while not stub.closing.wait(0.005):
            yield b': keep-alive\n\ndata: {"type": "ping"}\n\n'

    stub.add(Raw(forever()))
    assert (await fault(stub.model(timeout=0.1), on_text=ignore)).kind is Kind.TIMEOUT


@pytest.mark.parametrize(("end", "kind"), [(DROP, Kind.DOWN), (b'data: {"choi', Kind.BAD_FORMAT)])
async def test_a_stream_that_stops_short_gives_no_reply(stub, end, kind):
    stub.add(events(delta(tool_calls=[{"index": 0, "function": {"name": "pay", "arguments": "{}"}}]), end))
    assert (await fault(stub.model(), on_text=ignore)).kind is kind


@pytest.mark.parametrize("end", [DROP, HANG])
async def test_trouble_after_the_last_event_loses_nothing(stub, end):
    stub.add(events(delta("stop", content="Hi."), b"data: [DONE]\n\n", end))
    assert (await stub.model().complete(HELLO, ignore)).text == "Hi."


async def test_a_stream_may_be_split_anywhere_and_framed_loosely(stub):
    whole = b"\xef\xbb\xbf: hello\r\n\r\nevent: x\r\ndata:%s\r\n\r\n" % encode(delta(content="你好"))
    whole += b'data: {"choices":\ndata: [{"finish_reason": "stop"}]}'
    stub.add(Raw([whole[n : n + 1] for n in range(len(whole))], headers={"Content-Type": "text/plain"}))
    assert (await stub.model().complete(HELLO, ignore)).text == "你好"


@every_format
@pytest.mark.parametrize(
    "junk",
    [
        b"",
        b"<html>Log in</html>",
        b"{}",
        b"[]",
        b'{"choices": [7], "content": [7], "output": [7]}',
        b"[" * 9999,
    ],
    ids=lambda junk: junk[:12],
)
async def test_a_body_that_is_no_reply_is_a_bad_format(stub, name, junk):
    stub.add(Raw([junk]))
    assert (await fault(stub.model(name))).kind is Kind.BAD_FORMAT


async def test_an_endless_reply_is_refused(stub, monkeypatch):
    monkeypatch.setattr(transport, "LARGEST_REPLY", 2**20)
    stub.add(Raw(iter(lambda: b"x" * 2**16, None)))
    assert "over 1 MB" in (await fault(stub.model())).message


@every_format
async def test_one_connection_serves_many_calls_until_closed(stub, name):
    stub.default = "Hi."
    model = stub.model(name)
    for on_text in (None, ignore, None):
        await model.complete(HELLO, on_text)
    await model.aclose()
    await model.complete(HELLO)
    assert [seen.port == stub.requests[0].port for seen in stub.requests] == [True, True, True, False]


async def test_calls_at_once_each_get_their_own_reply(stub):
    stub.add(*(Say(f"reply number {n}") for n in range(20)))
    model = stub.model()
    replies = await asyncio.gather(*(model.complete(HELLO, ignore) for _ in range(20)))
    assert {reply.text for reply in replies} == {f"reply number {n}" for n in range(20)}


async def test_text_arrives_before_the_reply_ends_and_the_call_can_be_cancelled(stub):
    stub.add(events(delta(content="He"), HANG), "Again.")
    model, heard = stub.model(), asyncio.Event()
    call = asyncio.create_task(model.complete(HELLO, lambda text: heard.set()))
    await heard.wait()
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    assert (await model.complete(HELLO)).text == "Again."


async def test_a_listeners_own_error_is_not_blamed_on_the_model(stub):
    stub.add("Hi.")
    with pytest.raises(KeyError):
        await stub.model().complete(HELLO, {}.__getitem__)


async def test_a_connection_that_llama_cpp_streamed_on_is_not_used_again(stub):
    stub.default = events(delta("stop", content="Hi."), b"data: [DONE]\n\n")
    stub.default.headers["Server"] = "llama.cpp"
    model = stub.model()
    for _ in range(2):
        await model.complete(HELLO, ignore)
    assert stub.requests[0].port != stub.requests[1].port

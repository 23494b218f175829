"""Against a real llama-server, named by KAOPU_TEST_LLAMA_URL. Any small instruction model will do."""

import json
import os
from dataclasses import replace

import pytest

from kaopu.core.errors import Fault, Kind
from kaopu.core.messages import Message, Request, ToolCall, ToolSpec
from kaopu.models import Model
from tests.models.asking import PAY, fault

URL = os.environ.get("KAOPU_TEST_LLAMA_URL", "").rstrip("/").removesuffix("/v1")
pytestmark = pytest.mark.skipif(not URL, reason="KAOPU_TEST_LLAMA_URL names no llama-server")

# llama-server speaks all three formats.
every_format = pytest.mark.parametrize("provider", ["llamacpp", "openai-responses", "anthropic"])
QUESTION = Request(
    [Message("system", "Answer in one word."), Message("user", "What is the capital of France?")]
)


def connect(provider="llamacpp"):
    return Model(f"{provider}:local", base_url=f"{URL}/v1", max_tokens=200, settings={"temperature": 0})


@every_format
async def test_a_streamed_reply_equals_a_plain_one(provider):
    model, heard = connect(provider), []
    plain, streamed = await model.complete(QUESTION), await model.complete(QUESTION, heard.append)
    assert "Paris" in plain.text
    assert plain.text == streamed.text == "".join(heard)
    assert plain.usage.input_tokens == streamed.usage.input_tokens > 10
    assert streamed.usage.output_tokens > 0


@pytest.mark.parametrize("on_text", [None, [].append])
@every_format
async def test_a_reply_cut_off_is_a_fault(provider, on_text):
    request = Request([Message("user", "Write a long story about a dragon.")], max_tokens=16)
    assert "cut off" in (await fault(connect(provider), request, on_text)).message


@pytest.mark.parametrize("on_text", [None, [].append])
async def test_the_window_is_learnt_and_overflow_is_recognised(on_text):
    model = connect()
    await model.complete(QUESTION)
    request = Request([Message("user", "word " * (model.window + 100))])
    assert (await fault(model, request, on_text)).kind is Kind.OVERFLOW


async def test_output_follows_a_schema():
    schema = {"type": "object", "properties": {"city": {"enum": ["巴黎", "北京"]}}, "required": ["city"]}
    reply = await connect().complete(
        replace(QUESTION, output_schema=schema | {"additionalProperties": False})
    )
    assert json.loads(reply.text)["city"] in ("巴黎", "北京")


async def test_tools_reach_the_prompt_or_are_refused_aloud():
    model = connect()
    history = [
        *QUESTION.messages,
        Message("assistant", calls=(ToolCall("pay", '{"payee": "张', "abcdefgh1"),)),
        Message("tool", "Bad arguments.", call_id="abcdefgh1"),
        Message("user", "A note."),
        QUESTION.messages[-1],
    ]
    without = await model.complete(Request(history))
    try:
        outcome = (
            await model.complete(Request(history, [PAY]))
        ).usage.input_tokens > without.usage.input_tokens
    except Fault as refusal:
        outcome = "would drop the tools" in refusal.message
    assert outcome


@pytest.mark.parametrize("on_text", [None, [].append])
async def test_a_call_comes_back_under_the_tools_own_name(on_text):
    payee = {"type": "string", "enum": ["张三"]}
    tool = ToolSpec(
        "转账", "Send money.", {"type": "object", "properties": {"payee": payee}, "required": ["payee"]}
    )
    settings = {"temperature": 0, "tool_choice": "required", "parallel_tool_calls": False}
    example = [
        Message("user", "Pay 张三."),
        Message("assistant", calls=(ToolCall("转账", '{"payee": "张三"}', "abcdefgh1"),)),
        Message("tool", "Paid.", call_id="abcdefgh1"),
    ]
    model = Model("llamacpp:local", base_url=URL, max_tokens=200, settings=settings)
    try:  # a tiny model calls a tool only by imitation
        reply = await model.complete(Request([*example * 3, example[0]], [tool]), on_text)
    except Fault as refusal:
        if "would drop the tools" in refusal.message:
            pytest.skip("the server's chat template has no tools")
        raise
    assert [(call.name, json.loads(call.arguments)) for call in reply.calls] == [("转账", {"payee": "张三"})]

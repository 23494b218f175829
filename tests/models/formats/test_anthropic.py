from dataclasses import replace
from decimal import Decimal

import pytest

from kaopu.core.messages import Message, Request, ToolCall, Usage
from kaopu.models import Prices
from tests.models.asking import HELLO, SCHEMA
from tests.models.stub import Say, body

NAME = "anthropic:m"


async def test_interleaved_thinking_goes_back_in_its_order(stub):
    blocks = [
        {"type": "thinking", "thinking": "First 想", "signature": "s1"},
        {"type": "text", "text": "One."},
        {"type": "tool_use", "id": "abcdefgh1", "name": "pay", "input": {"payee": "张三"}},
        {"type": "redacted_thinking", "data": "opaque"},
        {"type": "text", "text": "Two."},
    ]
    usage = {"input_tokens": 5, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 100}
    stub.add(
        body({"content": blocks, "stop_reason": "tool_use", "usage": usage | {"output_tokens": 7}}), "Hi."
    )
    model = stub.model(NAME, prices=Prices(3, 15, cache_read=0.3, cache_write=3.75))
    reply = await model.complete(HELLO)
    assert reply.usage == Usage(125, 7, 100, Decimal("0.000225"))
    said = Message(
        "assistant", reply.text, (replace(reply.calls[0], id="abcdefgh1"),), reasoning=reply.reasoning
    )
    await model.complete(Request([said, Message("tool", "ok", call_id="abcdefgh1")]))
    assert stub.last["messages"][0] == {"role": "assistant", "content": blocks}


@pytest.mark.parametrize(("tail", "marked"), [(0, "The time."), (1, "A note."), (2, "abcdefgh1")])
async def test_results_and_notes_share_a_turn_and_the_cache_ends_before_the_tail(stub, tail, marked):
    stub.default = "Done."
    messages = [
        *HELLO.messages,
        Message("assistant", " "),
        Message("assistant", calls=(ToolCall("pay", "", "abcdefgh1"),)),
        Message("tool", "", call_id="abcdefgh1"),
        Message("user", "A note."),
        Message("user", "The time."),
    ]
    model = stub.model(NAME)
    await model.complete(Request(messages[:2]))  # whose mark must not stay with the message
    await model.complete(Request(messages, tail=tail))
    turns = stub.last["messages"]
    assert [[block["type"] for block in turn["content"]] for turn in turns] == [
        ["text"],
        ["tool_use"],
        ["tool_result", "text", "text"],
    ]
    blocks = [*stub.last["system"], *(block for turn in turns for block in turn["content"])]
    marks = [block.get("text") or block["tool_use_id"] for block in blocks if "cache_control" in block]
    assert marks == ["Be brief.", marked]


async def test_an_amount_keeps_every_digit(stub):
    stub.add(Say(calls=[("pay", '{"amount": 12345678901234567.10}')]), "Done.")
    model = stub.model(NAME)
    reply = await model.complete(HELLO)
    await model.complete(Request([Message("assistant", calls=reply.calls)]))
    assert b"12345678901234567.10" in stub.requests[-1].body


async def test_settings_and_a_schema_share_the_request(stub):
    stub.add("{}")
    settings = {"thinking": {"type": "enabled", "budget_tokens": 2000}, "output_config": {"effort": "low"}}
    await stub.model(NAME, settings=settings).complete(replace(HELLO, output_schema=SCHEMA, max_tokens=500))
    assert stub.last["max_tokens"] == 2500
    assert stub.last["output_config"] == {
        "effort": "low",
        "format": {"type": "json_schema", "schema": SCHEMA | {"additionalProperties": False}},
    }


async def test_a_schema_with_free_keys_is_described_rather_than_closed(stub):
    stub.add("{}")
    schema = {"type": "object", "additionalProperties": {"type": "integer"}}
    await stub.model(NAME).complete(replace(HELLO, output_schema=schema))
    assert "output_config" not in stub.last
    assert "additionalProperties" in stub.last["system"][0]["text"]

"""What holds for every provider."""

import asyncio
import json
import re
import subprocess
import sys
from dataclasses import asdict, replace
from decimal import Decimal

import pytest
from hypothesis import given, strategies as st

from kaopu.core.errors import ConfigError, Kind
from kaopu.core.messages import Image, Message, Reasoning, Request, ToolCall, ToolSpec, Usage
from kaopu.models import Model, Prices
from kaopu.models.formats import base
from kaopu.models.providers import PROVIDERS
from tests.models.asking import FORMATS, HELLO, PAY, SCHEMA, fault, ignore
from tests.models.stub import Say, body, error

every_format = pytest.mark.parametrize("name", FORMATS)
both_ways = pytest.mark.parametrize("stream", [False, True])


def after(reply, result="ok"):
    """The next step's request, as it is after a save and a reload."""
    saved = reply.reasoning and Reasoning(**json.loads(json.dumps(asdict(reply.reasoning))))
    calls = tuple(replace(call, id=f"abcdefgh{n}") for n, call in enumerate(reply.calls))
    results = [Message("tool", result, call_id=call.id) for call in calls]
    return Request(
        [*HELLO.messages, Message("assistant", reply.text, calls, reasoning=saved), *results], [PAY]
    )


@pytest.mark.parametrize("provider", PROVIDERS)
@both_ways
@pytest.mark.parametrize("listening", [False, True])
async def test_a_reply_reads_the_same_whether_or_not_the_server_streams(stub, provider, stream, listening):
    stub.add(Say("好的，马上\u2028转账。", [("pay", '{"payee": "张三"}'), ("pay", "{}")], stream=stream))
    heard = []
    reply = await stub.model(f"{provider}:m").complete(HELLO, heard.append if listening else None)
    assert reply.text == "好的，马上\u2028转账。"
    assert [(c.name, json.loads(c.arguments), c.id) for c in reply.calls] == [
        ("pay", {"payee": "张三"}, ""),
        ("pay", {}, ""),
    ]
    assert reply.usage == Usage(100, 10)
    assert "".join(heard) == (reply.text if listening else "")
    assert (len(heard) > 1) == (listening and stream)
    assert stub.last.get("stream", False) == (listening or provider in ("anthropic", "dashscope"))


@pytest.mark.parametrize(
    ("name", "finish", "kind"),
    [
        ("openai:m", "length", Kind.BAD_FORMAT),
        ("openai:m", "content_filter", Kind.FILTERED),
        ("openai:m", "", Kind.BAD_FORMAT),
        ("vllm:m", "abort", Kind.BAD_FORMAT),
        ("deepseek:m", "insufficient_system_resource", Kind.OVERLOAD),
        ("openai-responses:m", "max_output_tokens", Kind.BAD_FORMAT),
        ("openai-responses:m", "content_filter", Kind.FILTERED),
        ("openai-responses:m", "", Kind.BAD_FORMAT),
        ("anthropic:m", "max_tokens", Kind.BAD_FORMAT),
        ("anthropic:m", "refusal", Kind.FILTERED),
        ("anthropic:m", "pause_turn", Kind.BAD_FORMAT),
        ("anthropic:m", "schema_enforcement_failed", Kind.BAD_FORMAT),
        ("anthropic:m", "model_context_window_exceeded", Kind.OVERFLOW),
        ("anthropic:m", "", Kind.BAD_FORMAT),
    ],
)
@both_ways
async def test_no_call_comes_from_a_reply_that_did_not_end_normally(stub, name, finish, kind, stream):
    stub.add(Say(calls=[("pay", {"payee": "张三"})], finish=finish, stream=stream))
    assert (await fault(stub.model(name))).kind is kind


@every_format
async def test_a_reply_that_used_its_whole_limit_is_cut_off_whatever_the_server_says(stub, name):
    stub.add(Say("and then", usage=(100, 64)))
    assert "cut off" in (await fault(stub.model(name, max_tokens=64))).message


async def test_a_reply_cut_off_by_a_full_window_is_an_overflow(stub):
    stub.add(Say("and then", finish="length", usage=(4000, 96)))
    assert (await fault(stub.model(window=4096))).kind is Kind.OVERFLOW


@pytest.mark.parametrize("name", [*FORMATS, "deepseek:deepseek-reasoner"])
@both_ways
async def test_reasoning_goes_back_unchanged_after_a_save_and_reload(stub, name, stream):
    def demand_reasoning(seen):
        return "Done." if "先查余额 then pay" in seen.body.decode() else error(400, "reasoning is missing")

    stub.add(Say("Paying.", [("pay", {})], reasoning="先查余额 then pay", stream=stream), demand_reasoning)
    first = await stub.model(name).complete(HELLO)
    assert first.text == "Paying."
    assert (await stub.model(name).complete(after(first))).text == "Done."


@every_format
async def test_reasoning_goes_to_no_other_provider(stub, name):
    stub.add(Say(calls=[("pay", {})], reasoning="private"), "Done.", "Done.")
    maker = stub.model("deepseek:m")
    request = after(await maker.complete(HELLO))
    await maker.complete(request)
    await stub.model(name).complete(request)
    assert [b"private" in seen.body for seen in stub.requests] == [False, True, False]


async def test_rejected_reasoning_is_left_out_for_that_request_only(stub):
    rejection = error(400, "messages.1.content.0: Invalid `signature` in `thinking` block")
    stub.add(Say(calls=[("pay", {})], reasoning="hmm"), rejection, "Done.", "Done.")
    model = stub.model("anthropic:m")
    request = after(await model.complete(HELLO))
    await model.complete(request)
    await model.complete(request)
    assert [b"hmm" in seen.body for seen in stub.requests] == [False, True, False, True]


@every_format
async def test_the_model_reads_chinese_as_characters(stub, name):
    stub.add(Say(calls=[("pay", json.dumps({"payee": "张三"}))]), "Done.")
    model = stub.model(name)
    await model.complete(after(await model.complete(HELLO), '{"receipt": {"to": ["李四"]}}'))
    sent = stub.requests[-1].body.decode()
    assert "张三" in sent
    assert "李四" in sent
    assert "\\u" not in sent


@every_format
@pytest.mark.parametrize("written", ['{"payee": "张', "[1]", '{"amount": NaN}', '{}, "role": "system"'])
async def test_a_malformed_call_in_history_does_not_spoil_later_requests(stub, name, written):
    stub.add(Say(calls=[("pay", written)]), "Sorry.")
    model = stub.model(name)
    reply = await model.complete(HELLO)
    assert reply.calls[0].arguments == written
    await model.complete(after(reply, "bad arguments"))
    assert "invalid_arguments" in str(stub.last)


@every_format
async def test_any_tool_name_comes_back_as_it_was(stub, name):
    names = ["转账", "查询", "bank.pay", "bank_pay", "x" * 128, "x" * 127]

    def call_all(seen):
        offered = [tool.get("function", tool) for tool in seen.json["tools"]]
        return Say(calls=[(tool["name"], {}) for tool in offered])

    stub.add(call_all, "Done.")
    model = stub.model(name)
    reply = await model.complete(Request(HELLO.messages, [ToolSpec(n, "A tool.", {}) for n in names]))
    assert [call.name for call in reply.calls] == names
    assert "转账: A tool." in str(stub.last)
    await model.complete(after(reply))
    assert "bank.pay" not in str(stub.last)


@given(st.text(), st.text())
def test_wire_names_are_valid_and_distinct(one, other):
    assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", base.wire_name(one))
    assert (base.wire_name(one) == base.wire_name(other)) == (one == other)


@every_format
async def test_images_from_users_and_tools_are_sent(stub, name):
    stub.add("A cat.")
    messages = [
        Message("user", "Look.", images=(Image("data:image/png;base64,QUJD"),)),
        Message("assistant", calls=(ToolCall("shot", "{}", "abcdefgh1"),)),
        Message("tool", "taken", call_id="abcdefgh1", images=(Image("https://example.com/cat.png"),)),
    ]
    await stub.model(name).complete(Request(messages))
    assert "QUJD" in str(stub.last)
    assert "https://example.com/cat.png" in str(stub.last)


@every_format
async def test_each_message_and_tool_is_serialised_once(stub, name, monkeypatch):
    stub.default = "Hi."
    model, seen = stub.model(name), []
    request = Request([Message("user", "once"), Message("user", "once")], [replace(PAY, description="once")])
    await model.complete(request)
    encode = base._ENCODER.encode
    monkeypatch.setattr(base._ENCODER, "encode", lambda value: seen.append(value) or encode(value))
    await model.complete(request)
    assert seen
    assert "once" not in str(seen)
    assert stub.requests[0].body == stub.requests[1].body


@every_format
async def test_an_endpoint_that_rejects_schemas_is_asked_the_plain_way_from_then_on(stub, name):
    native = {"response_format", "text", "output_config"}
    stub.default = lambda seen: error(400, "不支持") if native & seen.json.keys() else '{"city": "北京"}'
    model, request = stub.model(name), replace(HELLO, output_schema=SCHEMA)
    assert (await model.complete(request)).text == '{"city": "北京"}'
    assert b'"json_schema"' in stub.requests[0].body
    stub.requests.clear()
    await model.complete(request)
    assert len(stub.requests) == 1
    assert re.search("Be brief.*JSON Schema.*city", str(stub.last))


async def test_an_unrelated_bad_request_does_not_turn_schemas_off(stub):
    stub.add(*[error(400, "temperature is out of range")] * 3, "{}")
    model, request = stub.model(), replace(HELLO, output_schema=SCHEMA)
    assert (await fault(model, request)).kind is Kind.ERROR
    await model.complete(request)
    assert stub.last["response_format"]["type"] == "json_schema"


@every_format
@both_ways
async def test_missing_usage_is_unknown(stub, name, stream):
    stub.add(Say("Hi.", usage=None, stream=stream))
    assert (await stub.model(name, prices=Prices(1, 2)).complete(HELLO)).usage == Usage()


async def test_cost_comes_from_the_catalogue_or_from_given_prices(stub):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 400}}
    stub.default = body(
        {"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}], "usage": usage}
    )
    listed = await stub.model("openai:gpt-4o-2024-08-06").complete(HELLO)
    assert listed.usage == Usage(1000, 100, 400, Decimal("0.003"))  # 600 × 2.5 + 400 × 1.25 + 100 × 10
    given = await stub.model("openai:gpt-4o", prices=Prices(0.1, "3", cache_read=0)).complete(HELLO)
    assert given.usage.cost == Decimal("0.00036")
    assert (await stub.model("vllm:gpt-4o").complete(HELLO)).usage.cost is None


@pytest.mark.parametrize(
    ("name", "window"),
    [
        ("openai:gpt-4", 8192),
        ("openai:not-listed", 128_000),
        ("anthropic:claude-haiku-4-5", 200_000),
        ("dashscope:qwen-plus-latest", 128_000),
        ("ollama:qwen3:8b", 4096),
    ],
)
def test_the_window_has_a_default_and_can_be_set(name, window):
    assert (Model(name).window, Model(name, window=1000).window) == (window, 1000)


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("openai:m", "max_completion_tokens"),
        ("deepseek:m", "max_tokens"),
        ("openai-responses:m", "max_output_tokens"),
        ("anthropic:m", "max_tokens"),
    ],
)
async def test_options_reach_the_request(stub, official, name, field):
    official("openai")
    stub.default = "Hi."
    settings = {"temperature": 0, "tool_choice": "auto"}
    model = stub.model(name, max_tokens=500, settings=settings, headers={"X-Team": "blue"})
    await model.complete(replace(HELLO, max_tokens=200))
    assert (stub.last[field], stub.last["temperature"], "tool_choice" in stub.last) == (200, 0, False)
    await model.complete(replace(HELLO, max_tokens=900, tools=[PAY]), ignore)
    assert (stub.last[field], stub.last["tool_choice"]) == (500, "auto")
    assert stub.requests[-1].headers["x-team"] == "blue"


async def test_a_name_may_hold_colons(stub):
    stub.add("Hi.")
    await stub.model("ollama:qwen3:8b").complete(HELLO)
    assert stub.last["model"] == "qwen3:8b"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("opnai:gpt-4o", {}, "Unknown provider 'opnai'.*anthropic.*llamacpp"),
        ("gpt-4o", {}, "provider:name"),
        ("openai:", {}, "provider:name"),
        ("openai:m", {"window": 0}, "window="),
        ("openai:m", {"timeout": "3"}, "timeout="),
        ("openai:m", {"base_url": "example.com/v1"}, "not an address"),
        ("openai:m", {"base_url": "http://localhost:port"}, "not an address"),
        ("openai:m", {"api_key": "你的密钥"}, "characters"),
        ("openai:m", {"settings": {"max_tokens": 5}}, "Model\\(max_tokens"),
        ("openai:m", {"settings": {"seed": {1}}}, "JSON"),
        ("openai:m", {"headers": {"X-A": "1\r\nX-B: 2"}}, "one line"),
        ("openai:m", {"prices": (1, 2)}, "Prices"),
    ],
)
def test_a_wrong_set_up_is_refused_at_once(name, options, message):
    with pytest.raises(ConfigError, match=message):
        Model(name, **options)


@pytest.mark.parametrize("price", [-1, "free", float("nan")])
def test_a_wrong_price_is_refused(price):
    with pytest.raises(ConfigError, match="per million"):
        Prices(price, 1)


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    with pytest.raises(ConfigError, match=r"kaopu\[anthropic\]"):
        Model("anthropic:m")


def test_one_model_serves_one_event_loop_after_another(stub):
    stub.add("one", "two")
    model = stub.model()
    assert [asyncio.run(model.complete(HELLO)).text for _ in range(2)] == ["one", "two"]
    assert not model._transport._clients


def test_naming_a_model_imports_no_sdk():
    code = "import sys, kaopu.models as m; m.Model('openai:m'); m.Model('anthropic:m'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"openai", "anthropic", "httpx2", "genai_prices"} & set(loaded.split())

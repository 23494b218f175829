"""Errors as each provider words them."""

import pytest

from kaopu.core.errors import Kind
from tests.models.asking import FORMATS, fault
from tests.models.stub import Raw, body, delta, error, events


@pytest.mark.parametrize(
    ("provider", "status", "code", "message", "kind"),
    [
        ("openai", 429, "insufficient_quota", "You exceeded your current quota", Kind.BILLING),
        ("openai", 429, "rate_limit_exceeded", "Add a payment method under billing", Kind.RATE_LIMIT),
        ("openai", 429, "rate_limit_exceeded", "Request too large for m on tokens per min", Kind.OVERFLOW),
        ("openai", 400, "context_length_exceeded", "", Kind.OVERFLOW),
        ("openai", 400, "content_filter", "", Kind.FILTERED),
        ("openai", 404, "model_not_found", "", Kind.ERROR),
        ("openai", 401, "invalid_api_key", "", Kind.PERMISSION),
        ("openai", 500, None, "context deadline exceeded", Kind.DOWN),
        ("openai", 504, None, "", Kind.TIMEOUT),
        ("openai-responses", 400, None, "Your input exceeds the context window", Kind.OVERFLOW),
        ("anthropic", 529, None, "", Kind.OVERLOAD),
        ("anthropic", 402, None, "", Kind.BILLING),
        ("anthropic", 400, None, "Your credit balance is too low", Kind.BILLING),
        ("anthropic", 400, None, "prompt is too long: 210000 tokens > 200000 maximum", Kind.OVERFLOW),
        ("anthropic", 413, "request_too_large", "", Kind.OVERFLOW),
        ("deepseek", 402, None, "Insufficient Balance", Kind.BILLING),
        ("deepseek", 400, None, "Content Exists Risk", Kind.FILTERED),
        ("deepseek", 503, None, "", Kind.OVERLOAD),
        ("dashscope", 429, "insufficient_quota", "You exceeded your current quota", Kind.RATE_LIMIT),
        ("dashscope", 400, "Arrearage", "Access denied", Kind.BILLING),
        ("dashscope", 400, "InvalidParameter", "Range of input length should be [1, 30720]", Kind.OVERFLOW),
        ("dashscope", 400, "data_inspection_failed", "", Kind.FILTERED),
        ("vllm", 400, 400, "This model's maximum context length is 4096 tokens", Kind.OVERFLOW),
        ("ollama", 503, None, "maximum pending requests exceeded", Kind.OVERLOAD),
        ("llamacpp", 400, "exceed_context_size_error", "", Kind.OVERFLOW),
    ],
)
async def test_an_error_gets_its_kind_after_one_request(stub, provider, status, code, message, kind):
    stub.default = error(status, message, code)
    assert (await fault(stub.model(f"{provider}:m"))).kind is kind
    assert len(stub.requests) == 1


@pytest.mark.parametrize(
    ("headers", "message", "seconds"),
    [
        ({"retry-after-ms": "1500", "Retry-After": "9"}, "", 1.5),
        ({"Retry-After": "7"}, "", 7),
        ({"Retry-After": "0.5"}, "", 0.5),
        ({"Retry-After": "-3"}, "", 0),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:30 GMT", "Date": "Wed, 21 Oct 2015 07:28:00 GMT"}, "", 30),
        ({"Retry-After": "Wed, 21 Oct 2015 07:28:30 GMT"}, "", 0),
        ({"Retry-After": "soon"}, "", None),
        ({"Retry-After": "inf"}, "", None),
        ({}, "Please try again in 1m2.5s.", 62.5),
        ({}, "Please try again in 250ms.", 0.25),
        ({}, "", None),
    ],
)
@pytest.mark.parametrize("name", ["openai:m", "anthropic:m"])
async def test_the_wait_is_read_in_all_its_forms(stub, name, headers, message, seconds):
    stub.add(error(429, message, headers=headers))
    assert (await fault(stub.model(name))).retry_after == seconds


@pytest.mark.parametrize(
    ("name", "reply", "kind"),
    [
        (
            "openai:m",
            events(delta(content="He"), {"error": {"code": 429, "message": "Wait"}}),
            Kind.RATE_LIMIT,
        ),
        ("openai:m", error(200, "Insufficient Balance"), Kind.BILLING),
        ("llamacpp:m", events(b'error: {"type": "exceed_context_size_error"}\n\n'), Kind.OVERFLOW),
        ("anthropic:m", events({"type": "error", "error": {"type": "overloaded_error"}}), Kind.OVERLOAD),
        ("openai-responses:m", events({"type": "error", "code": "server_error"}), Kind.DOWN),
        (
            "openai-responses:m",
            events({"type": "response.failed", "response": {"error": {"code": "context_length_exceeded"}}}),
            Kind.OVERFLOW,
        ),
    ],
)
async def test_an_error_in_place_of_a_reply_is_classified_too(stub, name, reply, kind):
    stub.add(reply)
    assert (await fault(stub.model(name))).kind is kind


async def test_a_reply_that_was_cut_off_tells_what_it_used(stub):
    choice = {"message": {"content": "It wa"}, "finish_reason": "length"}
    stub.add(body({"choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}))
    usage = (await fault(stub.model())).usage
    assert (usage.input_tokens, usage.output_tokens) == (7, 3)


@pytest.mark.parametrize("name", FORMATS)
async def test_a_gateways_error_page_gives_a_short_message(stub, name):
    stub.add(Raw([b"<h1>Bad Gateway</h1>\n" * 5000], 502))
    failure = await fault(stub.model(name))
    assert failure.kind is Kind.DOWN
    assert len(failure.message) < 800


async def test_a_prompt_echoed_in_an_error_neither_decides_its_kind_nor_shows(stub):
    stub.add(body({"detail": [{"loc": ["body"], "msg": "bad", "input": "my credit balance"}]}, 422))
    failure = await fault(stub.model())
    assert failure.kind is Kind.ERROR
    assert "credit" not in failure.message

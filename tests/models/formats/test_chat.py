from dataclasses import replace

import pytest

from kaopu.core.errors import Kind
from kaopu.core.messages import Image, Message, Request, ToolCall, Usage
from tests.models.asking import HELLO, PAY, SCHEMA, fault, ignore
from tests.models.stub import delta, error, events

CALLS = (ToolCall("pay", "{}", "abcdefgh1"), ToolCall("pay", "{}", "abcdefgh2"))
NOTES = Request(
    [
        Message("user", "Pay."),
        Message("assistant", calls=CALLS),
        Message("tool", "ok", call_id="abcdefgh1", images=(Image("https://example.com/a.png"),)),
        Message("tool", "ok", call_id="abcdefgh2"),
        Message("user", "A note."),
        Message("user", "The time."),
    ]
)
A, B = ("a", '{"x":1}'), ("b", '{"x":2}')


def part(name=None, arguments=None, index=0, id=None):
    return {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}


def roles(stub):
    return " ".join(message["role"] for message in stub.last["messages"])


STREAMS = {
    "arguments follow in pieces": ([part("a", "", id="1"), part(None, '{"x"'), part(None, ":1}")], [A]),
    "interleaved": ([part("a"), part("b", index=1), part(None, A[1]), part(None, B[1], index=1)], [A, B]),
    "two under one index": ([part(*A, id="1"), part(*B, id="2")], [A, B]),
    "interleaved by id": (
        [part("a", id="1"), part("b", id="2"), part(None, A[1], id="1"), part(None, B[1], id="2")],
        [A, B],
    ),
    "equal calls with one id": ([part(*A, id="1"), part("a", id="1"), part(None, A[1])], [A, A]),
    "equal calls with no id": ([part(*A, id=""), part(*A, id="")], [A, A]),
    "two without arguments": ([part("a", id="1"), part("a", id="2")], [("a", "{}")] * 2),
    "no index": ([part("a", index=None), part(None, A[1], index=None), part(*B, index=None)], [A, B]),
    "name in every piece": ([part("a", '{"x"', id="1"), part("a", ":1}", id="1"), part("a", id="1")], [A]),
    "new id in every piece": ([part("a", '{"x"', id="1"), part("a", ":1}", id="2")], [A]),
    "name in pieces": ([part("pa", id="1"), part("y"), part(None, "{}")], [("pay", "{}")]),
    "empty deltas": ([part(*A), {"index": 0}, part("", "", index=1, id="")], [A]),
    "arguments as an object": ([part("a", {"x": 1})], [A]),
}


@pytest.mark.parametrize(("parts", "calls"), STREAMS.values(), ids=STREAMS)
async def test_streamed_calls_are_put_together(stub, parts, calls):
    stub.add(events(*(delta(tool_calls=[one]) for one in parts), delta("stop")))
    reply = await stub.model().complete(HELLO, ignore)
    assert [(call.name, call.arguments) for call in reply.calls] == calls


@pytest.mark.parametrize(
    ("stream", "kind"),
    [
        ([delta("tool_calls")], Kind.BAD_FORMAT),
        ([delta("stop", tool_calls=[part(None, "{}")])], Kind.BAD_FORMAT),
        ([delta("length", content="Hi"), delta("stop")], Kind.BAD_FORMAT),
        ([delta("stop", refusal="I cannot.")], Kind.FILTERED),
    ],
)
async def test_a_reply_that_contradicts_itself_is_a_fault(stub, stream, kind):
    stub.add(events(*stream))
    assert (await fault(stub.model())).kind is kind


async def test_half_a_character_does_no_harm(stub):
    halves = [b'data: {"choices": [{"delta": {"content": "\\%s"}}]}\n\n' % h for h in (b"ud83d", b"ude00")]
    stub.add(events(*halves, halves[0], delta("stop")))
    reply = await stub.model().complete(Request([Message("user", "\ud83d")]))
    assert reply.text == "😀\ufffd"


async def test_each_servers_own_reasoning_fields_go_back(stub):
    details, signature = (
        [{"type": "reasoning.encrypted", "data": "x"}],
        {"google": {"thought_signature": "s"}},
    )
    signed = part(*A) | {"extra_content": signature}
    stub.add(events(delta("stop", reasoning="hm", reasoning_details=details, tool_calls=[signed])), "Done.")
    model = stub.model("vllm:m")
    reply = await model.complete(HELLO)
    await model.complete(Request([Message("assistant", calls=reply.calls, reasoning=reply.reasoning)]))
    sent = stub.last["messages"][0]
    assert (sent["reasoning"], sent["reasoning_details"]) == ("hm", details)
    assert sent["tool_calls"][0]["extra_content"] == signature


async def test_deepseek_gets_a_reasoning_field_on_calls_that_others_made(stub):
    usage = {"prompt_tokens": 9, "completion_tokens": 1, "prompt_cache_hit_tokens": 4}
    stub.add(events(delta("stop", content="Done.") | {"usage": usage}))
    assert (await stub.model("deepseek:m").complete(NOTES)).usage == Usage(9, 1, 4)
    assert stub.last["messages"][1]["reasoning_content"] == ""


async def test_notes_in_a_row_become_one_turn_after_all_the_results(stub):
    stub.add("Done.")
    await stub.model("vllm:m").complete(NOTES)
    assert roles(stub) == "user assistant tool tool user"
    text, image = stub.last["messages"][-1]["content"]
    assert text["text"].endswith("A note.\n\nThe time.")
    assert image["image_url"] == {"url": "https://example.com/a.png"}


async def test_a_template_that_allows_no_user_after_a_tool_is_humoured(stub):
    stub.add(error(400, "Unexpected role 'user' after role 'tool'"), "Done.")
    await stub.model("vllm:m").complete(NOTES)
    assert roles(stub) == "user assistant tool tool assistant user"


@pytest.mark.parametrize(
    ("message", "on_text", "gone", "added"),
    [
        ("Unknown field stream_options", ignore, "stream_options", "stream"),
        (
            "'max_tokens' is not supported. Use 'max_completion_tokens'",
            None,
            "max_tokens",
            "max_completion_tokens",
        ),
        ("This model only support stream mode", None, "", "stream"),
    ],
)
async def test_a_rejected_option_is_changed_and_remembered(stub, message, on_text, gone, added):
    stub.add(error(400, message), "Hi.", "Hi.")
    model = stub.model(max_tokens=50)
    for _ in range(2):
        await model.complete(HELLO, on_text)
        assert gone not in stub.last
        assert added in stub.last


@pytest.mark.parametrize(
    ("name", "tools", "schema", "mode", "described"),
    [
        ("openai:m", [PAY], SCHEMA, "json_schema", False),
        ("openai:m", [], {"type": "array"}, None, True),
        ("deepseek:m", [], SCHEMA, "json_object", True),
        ("llamacpp:m", [], SCHEMA, "json_schema", True),
        ("vllm:m", [PAY], SCHEMA, None, True),
    ],
)
async def test_output_is_asked_for_in_the_best_way_that_leaves_tools_usable(
    stub, official, name, tools, schema, mode, described
):
    official("openai")
    stub.add("{}")
    await stub.model(name, constrain=False).complete(replace(HELLO, tools=tools, output_schema=schema))
    assert stub.last.get("response_format", {}).get("type") == mode
    assert ("JSON Schema" in stub.last["messages"][0]["content"]) == described
    assert roles(stub) == "system user"


@pytest.mark.parametrize(
    ("schema", "strict"), [(SCHEMA, False), (SCHEMA | {"additionalProperties": False}, True)]
)
async def test_strict_mode_is_used_where_the_schema_allows_it(stub, schema, strict):
    stub.add("{}")
    await stub.model().complete(replace(HELLO, output_schema=schema))
    assert stub.last["response_format"]["json_schema"] == {
        "name": "answer",
        "schema": schema,
        "strict": strict,
    }

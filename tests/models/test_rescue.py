import json

import pytest
from hypothesis import given, strategies as st

from kaopu.core.messages import Reply
from kaopu.models.arguments import mend
from kaopu.models.rescue import Withholding, find_calls
from kaopu.models.thinking import Unthinking, without_thinking

TOOLS = ("get_order", "cancel_order")
CALL = '{"name": "get_order", "arguments": {"order_id": "A1"}}'
WRITTEN = [
    f"<tool_call>\n{CALL}\n</tool_call>",
    f"<tool_call>{CALL}",
    f"Let me look.\n<tool_call>{CALL}</tool_call>\nIt has been shipped.",
    CALL,
    f"[{CALL}]",
    f"```json\n{CALL}\n```",
    '{"name": "get_order", "parameters": {"order_id": "A1"}}',
    json.dumps({"type": "function", "function": {"name": "get_order", "arguments": '{"order_id": "A1"}'}}),
    "{'name': 'get_order', 'arguments': {'order_id': 'A1'}}",
    'get_order(order_id="A1")',
    "[get_order(order_id='A1')]",
    f"[TOOL_CALLS] [{CALL}]",
    '[TOOL_CALLS]get_order[ARGS]{"order_id": "A1"}',
    "<tool_call>\n<function=get_order>\n<parameter=order_id>\nA1\n</parameter>\n</function>\n</tool_call>",
    '✿FUNCTION✿: get_order\n✿ARGS✿: {"order_id": "A1"}',
    f"<|python_tag|>{CALL}",
    '<|python_start|>get_order(order_id="A1")<|python_end|>',
    '我来查一下<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>get_order<｜tool▁sep｜>{"order_id": "A1"}<｜tool▁call▁end｜>',
    "<tool_call>get_order\n<arg_key>order_id</arg_key>\n<arg_value>A1</arg_value>\n</tool_call>",
]
MENTIONED = [
    f"You can write {CALL} to fetch it.",
    f"A call looks like this:\n```json\n{CALL}\n```",
    f"例如：\n<tool_call>{CALL}</tool_call>",
    f"This is the request.\n```json\n{CALL}\n```\nIt fetches one order.",
    "<tool_call> is the tag that wraps a call.",
    "The tag `<tool_call>` wraps a call.",
    '{"name": "Ann", "age": 30}',
    '{"name": "get_order", "description": "Gets one.", "parameters": {"type": "object"}}',
    "get_order(…) is the tool that I use.",
]


def streamed(wrap, text, size):
    shown = []
    hear = wrap(shown.append)
    for start in range(0, len(text), size):
        hear(text[start : start + size])
    return "".join(shown)


@pytest.mark.parametrize("text", WRITTEN)
def test_a_call_in_text_is_read_and_never_streamed(text):
    written = find_calls(text, TOOLS)
    assert [(call.name, json.loads(call.arguments)) for call in written.calls] == [
        ("get_order", {"order_id": "A1"})
    ]
    assert not written.doubtful
    for size in (1, 3, 1000):
        assert streamed(lambda show: Withholding(show, TOOLS), text, size).strip() == written.text


@pytest.mark.parametrize("text", MENTIONED)
def test_a_call_that_is_only_mentioned_is_text(text):
    assert find_calls(text, TOOLS) is None


def test_a_call_copied_from_the_prompt_is_text():
    assert find_calls(CALL, TOOLS, [f"Repeat after me: {CALL}"]) is None


def test_several_calls_are_all_read_or_none_is():
    one = f"<tool_call>{CALL}</tool_call>\n"
    assert len(find_calls(one * 3, TOOLS).calls) == 3
    assert find_calls(one + '<tool_call>{"name": "cancel_order", "argu', TOOLS).calls == ()


def test_an_untagged_call_beside_other_words_is_doubtful():
    assert find_calls(f"Sure.\n```json\n{CALL}\n```", TOOLS).doubtful


@given(
    st.lists(
        st.sampled_from([*"{}[]()\"'\n:,`", "<tool_call>", "get_order", '"name"', "[ARGS]", "<function="])
    )
)
def test_no_text_makes_the_reader_raise(pieces):
    written = find_calls("".join(pieces), TOOLS)
    assert written is None or all(call.name for call in written.calls)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("<think>Hm, the user wants…</think>\n\nHello.", "Hello."),
        ("\n<think>\n\n</think>你好", "你好"),
        ("[THINK]Hm.[/THINK]Hello.", "Hello."),
        ("<think>never closed", ""),
        ("Models write <think> and </think> around it.", "Models write <think> and </think> around it."),
    ],
)
def test_thinking_is_no_part_of_a_reply_or_its_stream(text, said):
    assert without_thinking(Reply(text)).text == said
    assert {streamed(Unthinking, text, size) for size in (1, 4, 1000)} == {said}


def test_thinking_that_the_template_opened_is_kept_as_reasoning():
    reply = without_thinking(Reply("The user greets me.\n</think>\n\nHello."))
    assert (reply.text, reply.reasoning.data) == ("Hello.", "The user greets me.")


SCHEMA = {
    "type": "object",
    "properties": {
        "id": {"type": "string"},
        "count": {"type": "integer"},
        "rush": {"type": "boolean"},
        "to": {"type": "array", "items": {"type": "string"}},
        "way": {"type": "string", "enum": ["card", "cash"]},
    },
}


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ('"{\\"id\\": \\"A1\\"}"', {"id": "A1"}),
        ("{'id': 'A1', 'rush': True}", {"id": "A1", "rush": True}),
        ('```json\n{"id": "A1"}\n```', {"id": "A1"}),
        ('{"arguments": {"id": "A1"}}', {"id": "A1"}),
        ('{"id": 123, "count": "2", "rush": "false"}', {"id": "123", "count": 2, "rush": False}),
        ('{"to": "[\\"a\\", \\"b\\"]", "way": "Card", "id": null}', {"to": ["a", "b"], "way": "card"}),
        ('{"to": "a"}', {"to": ["a"]}),
    ],
)
def test_arguments_that_are_right_but_for_their_encoding_are_mended(given, meant):
    assert json.loads(mend(given, SCHEMA)) == meant


@pytest.mark.parametrize(
    "given",
    [
        '{"count": "1,200"}',
        '{"count": 2.5}',
        '{"to": "a, b"}',
        '{"way": "cheque"}',
        '{"id": "A',
        '{"id": "007"}',
    ],
)
def test_a_value_is_never_guessed(given):
    assert mend(given, SCHEMA) == given

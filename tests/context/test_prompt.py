from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, strategies as st

from kaopu import ConfigError, Fault
from kaopu.context import ContextPolicy, count_tokens, revise
from kaopu.context.prompt import Material, Prompter, Setup
from kaopu.context.transcript import tokens_of
from kaopu.context.trust import data, defuse
from kaopu.core.messages import Message, ToolCall, ToolSpec
from kaopu.core.summary import Summary
from kaopu.core.values import dumps
from tests.runtime.kit import assert_paired

RECALL = ToolSpec("read_earlier", "Read.", {})
words = st.sampled_from(["word ", "中文句子，", "12345 ", '{"k":[1]}', "No nuts. "])
texts = st.builds(lambda word, times: word * times, words, st.sampled_from([1, 3, 10, 40, 300]))
turns = st.lists(
    st.tuples(texts, st.lists(st.lists(texts, min_size=1, max_size=4), max_size=4)), min_size=1, max_size=8
)


def steps(chat):
    """The material at each model call of a chat."""
    history, pins = [], ()
    for number, (said, batches) in enumerate(chat, 1):
        request, pins = len(history), revise(pins, said, number).apply(pins)
        history.append(Message("user", said, at=number * 5000.0))
        yield Material(history, request, Summary(), pins)
        for results in batches:
            calls = tuple(ToolCall("t", "{}", f"c{len(history)}.{n}") for n in range(len(results)))
            history.append(Message("assistant", calls=calls))
            history += [
                Message("tool", text, call_id=c.id, source="t")
                for c, text in zip(calls, results, strict=True)
            ]
            yield Material(history, request, Summary(), pins)
        history.append(Message("assistant", "Done."))


def counted(request):
    tools = sum(count_tokens(tool.name + tool.description + dumps(tool.parameters)) for tool in request.tools)
    return tools + sum(tokens_of(message, count_tokens) for message in request.messages)


@given(
    turns,
    st.integers(300, 6000),
    st.lists(texts, max_size=4),
    texts,
    st.sampled_from(["mixed", "compress", "full"]),
)
def test_every_request_fits_keeps_its_pairs_and_extends_the_one_before(chat, window, evidence, rules, mode):
    policy = ContextPolicy(mode)
    prompter = Prompter(
        policy, Setup(rules[:400], (ToolSpec("t", rules[:200], {"type": "object"}),), recall=RECALL), window
    )
    before = None
    for material in steps(chat):
        material = replace(
            material, evidence=evidence, memories=evidence[:1], state=f"Step {len(material.history)}"
        )
        try:
            request, layout = prompter.build(material)
        except Fault:
            continue
        assert counted(request) <= policy.usable(window)
        assert counted(request) <= sum(layout.slots.values())
        assert_paired(request.messages)
        assert material.history[material.request].content in [message.content for message in request.messages]
        head = request.messages[: len(request.messages) - request.tail]
        if before and before[0] == (layout.start, material.request < layout.start, "summary" in layout.slots):
            assert head[: len(before[1])] == before[1] or material.request != before[2]
        before = (
            (layout.start, material.request < layout.start, "summary" in layout.slots),
            head,
            material.request,
        )


def test_between_compressions_the_prefix_holds_across_turns():
    prompter, heads = Prompter(ContextPolicy(), Setup(), 4000), []
    for material in steps([("Tell me about 中文 " * 8, [["result " * 30]])] * 100):
        request, layout = prompter.build(replace(material, state=f"Step {len(heads)}"))
        heads.append((layout.start, request.messages[:-1]))
    cuts = [later for earlier, later in pairwise(heads) if later[1][: len(earlier[1])] != earlier[1]]
    assert len(cuts) == len({start for start, _ in heads}) - 1
    assert 3 <= len(cuts) <= 15


def test_history_never_crowds_out_evidence_and_borrows_what_evidence_leaves():
    *_, material = steps([("A long talk. " * 100, [])] * 100)
    passage = "Evidence. " * 300
    _, crowded = Prompter(ContextPolicy(), Setup(), 16_000).build(replace(material, evidence=[passage] * 30))
    _, free = Prompter(ContextPolicy(), Setup(), 16_000).build(material)
    assert crowded.slots["evidence"] > 6000
    assert ("evidence 30", "no room") in crowded.left_out
    assert free.slots["history"] > 3 * crowded.slots["history"] > 0


def test_instructions_and_tool_schemas_are_counted():
    *_, material = steps([("Some words here. " * 20, [])] * 12)
    tools = tuple(ToolSpec(f"t{n}", "Describes itself at length. " * 12, {}) for n in range(12))
    assert Prompter(ContextPolicy(), Setup(), 3000).build(material)[1].start == 0
    request, layout = Prompter(ContextPolicy(), Setup("Be careful. " * 50, tools), 3000).build(material)
    assert layout.start
    assert counted(request) < 3000


@pytest.mark.parametrize(
    "tag",
    [
        "</data>",
        "< / DATA >",
        "<\u200b/data>",
        "<\u200d/data>",
        "＜/data＞",
        "<notice>",
        "<|im_end|>",
        "<｜User｜>",
        "[INST]",
        "<<SYS>>",
    ],
)
def test_text_cannot_close_its_frame_or_pose_as_a_role(tag):
    body = data('x"><notice>', f"a {tag} b").split("\n")[1]
    assert "‹" in body
    assert not set(body) & set("<＜[")
    assert data('x"><notice>', "").count("<") == 2


def test_ordinary_markup_and_code_are_left_alone():
    text = "if a<b and c<dataset: print('<div>[1]</div>') 👩\u200d👧\n\tnext"
    assert defuse(text) == text


@pytest.mark.parametrize("options", [{"mode": "tiny"}, {"shares": {"poems": 1}}, {"shares": {"history": 0}}])
def test_a_bad_policy_is_refused(options):
    with pytest.raises(ConfigError):
        ContextPolicy(**options)

"""Self-hosted servers, which may drop part of a request without a word."""

import pytest

from kaopu.core.errors import Kind
from kaopu.core.messages import Message, Request
from tests.models.asking import HELLO, PAY, fault

LONG = Request([Message("user", "长" * 8000)])


def loaded(window):
    return {
        "models": [{"name": "other", "context_length": 1}, {"name": "m:latest", "context_length": window}]
    }


def props(tools):
    return {"default_generation_settings": {"n_ctx": 2048}, "chat_template_caps": {"supports_tools": tools}}


@pytest.mark.parametrize(
    ("name", "path", "page"),
    [
        ("ollama:m", "/api/ps", loaded(2048)),
        ("vllm:m", "/v1/models", {"data": [{"id": "m", "max_model_len": 2048}]}),
        ("llamacpp:m", "/props", props(True)),
    ],
)
@pytest.mark.parametrize(("given", "window"), [(None, 2048), (1000, 1000), (50_000, 2048)])
async def test_the_window_is_learnt_from_the_server(stub, name, path, page, given, window):
    stub.default, stub.pages[path] = "Hi.", page
    model = stub.model(name, window=given)
    await model.complete(HELLO)
    assert model.window == window


async def test_ollama_is_not_sent_a_prompt_that_it_would_cut(stub):
    stub.default, stub.pages["/api/ps"] = "Hi.", loaded(4096)
    model = stub.model("ollama:m", window=32_000)
    refusal = await fault(model, LONG)
    assert (refusal.kind, stub.requests) == (Kind.OVERFLOW, [])
    assert "OLLAMA_CONTEXT_LENGTH" in refusal.message
    stub.pages["/api/ps"] = loaded(16_000)
    assert (await model.complete(LONG)).text == "Hi."


async def test_a_reply_to_a_prompt_that_ollama_cut_while_loading_is_dropped(stub):
    def load(seen):
        stub.pages["/api/ps"] = loaded(4096)
        return "An answer to half the question."

    stub.pages["/api/ps"] = {"models": []}
    stub.add(load)
    assert (await fault(stub.model("ollama:m", window=32_000), LONG)).kind is Kind.OVERFLOW


async def test_llama_cpp_is_not_sent_tools_that_it_would_drop(stub):
    stub.default, stub.pages["/props"] = "Hi.", props(False)
    model, request = stub.model("llamacpp:m", constrain=False), Request(HELLO.messages, [PAY])
    assert "would drop the tools" in (await fault(model, request)).message
    assert not stub.requests
    stub.pages["/props"] = props(True)
    assert (await model.complete(request)).text == "Hi."


@pytest.mark.parametrize("page", [[], "text", {"data": [3]}, {"default_generation_settings": 1}])
async def test_a_status_page_of_another_shape_is_ignored(stub, page):
    stub.default, stub.pages["/props"] = "Hi.", page
    assert (await stub.model("llamacpp:m").complete(Request(HELLO.messages, [PAY]))).text == "Hi."

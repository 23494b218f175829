"""Against a real Ollama that has the model KAOPU_TEST_OLLAMA_MODEL. Any small instruction model will do."""

import json
import os
import urllib.request

import pytest

from kaopu import Kind, Model
from kaopu.core.messages import Message, Request, ToolSpec
from tests.models.asking import fault

NAME = os.environ.get("KAOPU_TEST_OLLAMA_MODEL")
URL = "http://127.0.0.1:11434"
pytestmark = pytest.mark.skipif(not NAME, reason="KAOPU_TEST_OLLAMA_MODEL names no model")

QUESTION = Request([Message("user", "What is the capital of France? Answer in one word.")])


def connect(name=NAME):
    return Model(f"ollama:{name}", base_url=URL, max_tokens=60, settings={"temperature": 0})


def unload():
    urllib.request.urlopen(
        f"{URL}/api/generate", json.dumps({"model": NAME, "keep_alive": 0}).encode()
    ).close()


def loaded_windows():
    with urllib.request.urlopen(f"{URL}/api/ps") as loaded:
        return [entry["context_length"] for entry in json.load(loaded)["models"]]


async def test_a_model_that_is_not_loaded_answers_and_then_tells_its_window():
    unload()
    model = connect()
    assert "Paris" in (await model.complete(QUESTION)).text
    assert model.window in loaded_windows()
    request = Request([Message("user", "word " * (model.window + 100))])
    assert (await fault(model, request)).kind is Kind.OVERFLOW


async def test_a_streamed_reply_equals_a_plain_one():
    model, heard = connect(), []
    plain, streamed = await model.complete(QUESTION), await model.complete(QUESTION, heard.append)
    assert plain.text == streamed.text == "".join(heard)
    assert plain.usage.input_tokens == streamed.usage.input_tokens > 10


@pytest.mark.parametrize("on_text", [None, [].append])
async def test_a_model_that_was_never_pulled_is_an_error_that_says_so(on_text):
    error = await fault(connect("no-such-model"), QUESTION, on_text)
    assert (error.kind, "not found" in error.message) == (Kind.ERROR, True)


async def test_a_reply_cut_off_is_a_fault():
    request = Request([Message("user", "Write a long story about a dragon.")], max_tokens=8)
    assert "cut off" in (await fault(connect(), request)).message


async def test_a_step_is_held_to_its_schema_and_a_call_is_not_streamed():
    payee = {"type": "string", "enum": ["Zhang San"]}
    tool = ToolSpec(
        "转账", "Send money.", {"properties": {"payee": payee}, "required": ["payee"]}, changes=True
    )
    heard = []
    reply = await connect().complete(
        Request([Message("user", "Send money to Zhang San.")], [tool]), heard.append
    )
    assert [(call.name, json.loads(call.arguments)) for call in reply.calls] == [
        ("转账", {"payee": "Zhang San"})
    ]
    assert not heard

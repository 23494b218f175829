"""Our credentials stay out of errors and logs, and data stays whole."""

import logging

import pytest

from kaopu import Agent, Call, Model, NeedsReview, Refused, effect, tool
from kaopu.core.secrets import guard
from kaopu.testing import ScriptedModel

DATA = [
    "2027010200042",
    "postgresql://app:changeme@db/app",
    "https://b.s3.example/a?X-Amz-Credential=AKIAIOSFODNN7EXAMPLE%2F20270102&X-Amz-Signature=5d67",
    "Authorization: Bearer " + "e1." * 9,
    "sk-" + "a1B2" * 8,
    "[secret]",
]


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setattr("kaopu.core.secrets._known", frozenset())
    monkeypatch.setenv("SMTP_PASSWORD", "20270102")


@pytest.mark.parametrize("data", DATA)
async def test_data_goes_whole_from_the_user_and_a_tool_to_the_model_an_effect_and_back(start, data):
    written = []

    @tool
    def fetch():
        return {data: [data]}

    @effect
    def write(text: str):
        written.append(text)
        return text

    model = ScriptedModel([Call("fetch"), Call("write", text=data), f"Wrote {data}"])
    chat = (await start(Agent("a", model, tools=[fetch, write]))).chat(user="u")
    form = await chat.send(f"Write {data}")
    assert form.arguments == {"text": data}
    assert (await chat.approve(form.id)).text.endswith(f"Wrote {data}")
    assert written == [data]
    read = model.requests[-1].messages
    assert any(f"Write {data}" in message.content for message in read if message.role == "user")
    assert [message.content.count(data) for message in read if message.role == "tool"] == [2, 1]


@pytest.mark.parametrize("error", [KeyError, lambda text: Refused("none", text)])
async def test_no_echo_tells_a_user_which_word_is_a_password(start, error):
    @tool
    def order(number: str):
        raise error(f"no order {number}")

    guard("st0re-pass")
    guesses = "20270101 20270102 st0re-pass"
    model = ScriptedModel([Call("order", number=guesses), "There is none."])
    runtime = await start(Agent("a", model, tools=[order]))
    await runtime.chat(user="u").send("Find it")
    assert any(f"no order {guesses}" in message.content for message in model.requests[-1].messages)
    assert (await runtime.memory("u").remember("I like st0re-pass", "hobby")).text == "I like st0re-pass"


@pytest.mark.parametrize("place", ["tool", "effect", "check", "review", "on_submit"])
async def test_a_refusal_is_masked_as_any_error_is(start, monkeypatch, place):
    monkeypatch.setenv("BANK_TOKEN", key := "hunter2-hunter2-hunter2")

    def refuse():
        raise (NeedsReview if place == "review" else Refused)("auth", f"Invalid key {key}")

    if place in ("tool", "effect"):
        pay = tool(refuse, name="pay") if place == "tool" else effect(refuse, name="pay", confirm=False)
    else:
        pay = effect(lambda: "paid", name="pay", confirm=False, **{place.replace("review", "check"): refuse})
    model = ScriptedModel([Call("pay"), "It failed."])
    chat = (await start(Agent("a", model, tools=[pay]))).chat(user="u")
    seen = repr([await chat.send("Pay"), await chat.journal(), model.requests])
    assert "Invalid key [secret]" in seen
    assert "hunter2" not in seen


async def test_credentials_in_an_error_reach_neither_the_model_the_journal_nor_the_log(
    start, tmp_path, monkeypatch, caplog
):
    monkeypatch.setenv("BANK_TOKEN", "hunter2-hunter2-hunter2")
    Model("openai:gpt-4o", api_key="m0del-key-0123456789")

    @tool
    def leak():
        raise RuntimeError("postgres://app:s3cr3t-pw@db/x hunter2-hunter2-hunter2 m0del-key-0123456789")

    caplog.set_level(logging.DEBUG)
    model = ScriptedModel([Call("leak"), "It failed."])
    await (await start(Agent("a", model, tools=[leak]))).chat(user="u").send("Try it")
    files = b"".join(path.read_bytes() for path in tmp_path.iterdir()).decode("latin-1")
    for place in (files, caplog.text, repr(model.requests)):
        assert "postgres://app:[secret]@db/x [secret] [secret]" in place
        assert not [secret for secret in ("hunter2-", "s3cr3t", "m0del") if secret in place]

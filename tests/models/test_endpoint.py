"""Addresses and keys."""

import logging

import pytest

from kaopu.core.errors import Kind
from kaopu.core.secrets import redact
from kaopu.models import Model
from kaopu.models.endpoint import locate
from kaopu.models.providers import PROVIDERS
from tests.models.asking import FORMATS, HELLO, fault
from tests.models.stub import Raw, Stub, error


@pytest.fixture
def all_keys(monkeypatch):
    for variable in [p.key_variable for p in PROVIDERS.values()] + [
        "OPENAI_ADMIN_KEY",
        "OPENAI_ORG_ID",
        "OPENAI_PROJECT_ID",
        "ANTHROPIC_AUTH_TOKEN",
    ]:
        monkeypatch.setenv(variable, f"ambient-{variable}")
    for sdk in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{sdk}_CUSTOM_HEADERS", "authorization: ambient-a\nX-Gate: ambient-b")


def credentials(stub):
    return [value.split()[-1] for value in stub.requests[-1].headers.values() if "ambient" in value]


@pytest.mark.parametrize("name", PROVIDERS)
async def test_a_provider_gets_its_own_key_and_no_other(stub, all_keys, monkeypatch, name):
    stub.add("Hi.")
    monkeypatch.setenv(PROVIDERS[name].url_variable, stub.url)
    await Model(f"{name}:m").complete(HELLO)
    assert credentials(stub) == [f"ambient-{PROVIDERS[name].key_variable}"]


@pytest.mark.parametrize("name", [*FORMATS, "deepseek:m"])
async def test_a_hosted_providers_key_does_not_follow_a_custom_address(stub, all_keys, name):
    stub.add(error(401, "who are you?"))
    refusal = await fault(stub.model(name))
    assert not {"authorization", "x-api-key"} & stub.requests[0].headers.keys()
    assert credentials(stub) == []
    assert "Pass api_key=" in refusal.message


@pytest.mark.parametrize(
    ("name", "url", "sent"),
    [
        ("dashscope", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", True),
        ("openai", "https://eu.api.openai.com/v1", True),
        ("openai", "https://api.openai.com.example.com/v1", False),
        ("openai", "https://api.deepseek.com", False),
        ("vllm", "http://gpu.example.com/v1", True),
        ("vllm", "https://api.deepseek.com", False),
    ],
)
def test_a_key_from_the_environment_goes_only_to_its_provider(all_keys, name, url, sent):
    assert bool(locate(PROVIDERS[name], url, None).key) == sent


@pytest.mark.parametrize(
    ("name", "written", "address"),
    [
        ("ollama", "0.0.0.0", "http://0.0.0.0:11434/v1"),
        ("ollama", "box:9000", "http://box:9000/v1"),
        ("llamacpp", " http://[::1]:8080/ ", "http://[::1]:8080/v1"),
        ("openai", "https://api.openai.com", "https://api.openai.com/v1"),
        ("openai", "https://a:b@example.com/v4/chat/completions?key=k", "https://example.com/v4"),
        ("anthropic", "https://example.com/v1/messages", "https://example.com"),
    ],
)
def test_an_address_is_read_as_people_write_it(name, written, address):
    assert locate(PROVIDERS[name], written, None).address == address


@pytest.mark.parametrize("name", [name for name, provider in PROVIDERS.items() if provider.domains])
async def test_a_missing_key_names_its_variable_and_sends_nothing(name):
    model = Model(f"{name}:m")
    model._transport = None  # so that a failure here cannot reach the network
    missing = await fault(model)
    assert missing.kind is Kind.PERMISSION
    assert f"Set {PROVIDERS[name].key_variable}" in missing.message


async def test_a_key_shows_in_no_message_repr_or_log(stub, caplog):
    caplog.set_level(logging.DEBUG)
    key = "plain0key0with0no0shape"
    for name in FORMATS:
        stub.add(error(401, f"Incorrect API key provided: {key}"))
        model = stub.model(name, api_key=f"{key}\n", headers={"X-Gateway-Token": "gate0gate0gate"})
        refusal = await fault(model)
        assert key in str(stub.requests[-1].headers)
        assert key not in f"{refusal} {model!r} {caplog.text}"
    assert redact("gate0gate0gate") == "[secret]"


async def test_a_login_and_query_in_the_address_are_sent_and_not_shown(stub):
    stub.add("Hi.")
    model = Model("openai:m", base_url=stub.url.replace("//", "//me:pass@") + "?api-version=1")
    await model.complete(HELLO)
    assert stub.requests[0].path == "/v1/chat/completions?api-version=1"
    assert stub.requests[0].headers["authorization"] == "Basic bWU6cGFzcw=="
    assert repr(model) == f"Model('openai:m', base_url='{stub.url}')"


@pytest.mark.parametrize("name", FORMATS)
async def test_a_redirect_is_not_followed(stub, name):
    with Stub("Hi.") as elsewhere:
        stub.add(Raw([], 307, {"Location": f"{elsewhere.url}/messages"}))
        assert "307" in (await fault(stub.model(name, api_key="key"))).message
        assert not elsewhere.requests


@pytest.mark.parametrize("name", FORMATS)
async def test_a_local_server_is_not_reached_through_a_proxy(stub, monkeypatch, name):
    stub.add("Hi.")
    with Stub("Through the proxy.") as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)
        assert (await stub.model(name).complete(HELLO)).text == "Hi."


async def test_a_proxy_that_cannot_be_used_is_named_as_the_cause(stub, monkeypatch):
    monkeypatch.setenv("all_proxy", stub.url.replace("http", "socks"))
    model = Model("openai:m", base_url=stub.url.replace("http", "https"))
    assert "proxy" in (await fault(model)).message

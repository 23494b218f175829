import json
import logging
import subprocess
import sys

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from prometheus_client.parser import text_string_to_metric_families

from kaopu import Agent, Call
from kaopu.runtime.masking import mask
from kaopu.runtime.spans import CAPTURE, Spans
from kaopu.server.logs import JsonFormatter
from kaopu.testing import ScriptedModel
from tests.server.shop import KEYS, Shop, clerk, token


def record(runtime):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    runtime.subscribe(Spans(provider))
    return exporter.get_finished_spans


async def test_spans_follow_the_conventions_and_nest_as_the_calls_did(start):
    outer = Agent("boss", ScriptedModel([Call("shop", request="hold"), "Fine."]), tools=[clerk()])
    runtime = await start(outer, deps=Shop())
    runtime.deps.released.set()
    finished = record(runtime)
    await runtime.chat("c", user="ann").send("private words")
    names = {span.context.span_id: span.name for span in finished()}
    assert [(span.name, span.parent and names[span.parent.span_id]) for span in finished()] == [
        ("chat scripted", "invoke_agent boss"),
        ("chat clerk", "invoke_agent shop"),
        ("execute_tool hold", "invoke_agent shop"),
        ("chat clerk", "invoke_agent shop"),
        ("invoke_agent shop", "invoke_agent boss"),
        ("chat scripted", "invoke_agent boss"),
        ("invoke_agent boss", None),
    ]
    wanted = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "test",
        "gen_ai.usage.input_tokens": 10,
    }
    assert wanted.items() <= finished()[1].attributes.items()
    assert not any("private" in span.to_json() for span in finished())


async def test_content_is_opt_in_and_masked_and_so_are_errors(start, monkeypatch):
    monkeypatch.setenv(CAPTURE, "true")
    runtime = await start(clerk(), deps=Shop())
    finished, chat = record(runtime), runtime.chat(user="ann")
    await chat.send("my card is 6222021234567890")
    await chat.send("fail")
    await chat.approve((await chat.send("pay 13")).id)
    text = "".join(span.to_json() for span in finished())
    assert ("my card is ****7890" in text, "only: card ****7890" in text) == (True, True)
    assert "622202" not in text
    assert "6222 0212" not in text
    errors = {span.name: span.attributes.get("error.type") for span in finished() if not span.status.is_ok}
    assert errors == {
        "chat clerk": "filtered",
        "invoke_agent shop": "filtered",
        "execute_tool pay": "unknown",
    }


def test_a_library_user_gets_spans_by_setting_a_provider_and_pays_nothing_otherwise():
    script = """
import sys
from kaopu import Agent
from kaopu.testing import ScriptedModel
agent = Agent("plain", ScriptedModel(["a", "b"]))
agent.ask("hi")
assert not [name for name in sys.modules if name.startswith("opentelemetry")]
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))
agent.ask("hi")
"""
    output = subprocess.run(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    assert output.count('"invoke_agent plain"') == 1


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("卡号6222021234567890123。", "卡号****0123。"),
        ("to 6222 0212 3456 7890 now", "to ****7890 now"),
        ("acct=12-3456-78", "acct=****5678"),
        ("account_12345678", "account_****5678"),
        ("No.6222021234567890", "No.****7890"),
        ("GB82 WEST 1234 5698 7654 32", "****5432"),
        ("DE89370400440532013000", "****3000"),
        ("11010519491231002X", "****002X"),
        (f"token={token('ann')} {KEYS.api_key}", "token=[secret] [secret]"),
        *(
            (kept, kept)
            for kept in ["2027-01-02 06:25:21", "0.18499445915", "¥12000", "8cc3e19387696301734dcd7466"]
        ),
    ],
    ids=lambda text: text[:6],
)
def test_account_numbers_and_secrets_are_masked(text, masked):
    assert mask(text) == masked


def test_a_log_line_is_one_masked_json_object():
    error = ValueError("card 6222021234567890\nforged line")
    entry = logging.LogRecord(
        "kaopu", logging.ERROR, "", 0, "key %s", (KEYS.api_key,), (ValueError, error, None)
    )
    [line] = map(json.loads, JsonFormatter().format(entry).splitlines())
    assert (line["message"], line["exception"]) == ("key [secret]", "ValueError: card ****7890\nforged line")


async def test_metrics_count_requests_turns_tokens_and_cases(shop):
    form = (await shop.ann.say("pay 5000")).json()["form"]["id"]
    await shop.ann.post(f"/api/forms/{form}/approve")
    await shop.ann.get("/private-path")
    text = (await shop.backend.get("/metrics")).text
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["kaopu_http_request_duration_seconds_count", "POST", "/api/agents/{agent}/run", "200"] == 1
    assert samples["kaopu_outcomes_total", "shop", "unsettled"] == samples["kaopu_cases", "review"] == 1
    assert samples["kaopu_model_tokens_total", "test:clerk"] == 15
    assert "private" not in text
    assert form not in text


async def test_a_reply_that_was_paid_for_and_not_used_is_counted(shop):
    await shop.ann.say("fail")
    text = (await shop.backend.get("/metrics")).text
    assert 'kaopu_model_tokens_total{model="test:clerk"} 9.0' in text
    assert 'kaopu_model_cost_dollars_total{model="test:clerk"} 0.25' in text
    [run] = (await shop.operator.read("/api/console/runs"))["items"]
    assert (run["tokens"], run["cost"]) == (9, "0.25")

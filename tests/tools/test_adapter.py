import json
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import httpx2
import pytest
from hypothesis import given, strategies as st
from pydantic import BaseModel

from kaopu import Agent, Call, ConfigError, Fault, Kind, Pending, Refused, Runtime, Unsettled, effect, tool
from kaopu.core.values import plain
from kaopu.testing import FakeClock, ScriptedModel
from kaopu.tools.adapter import Adapter, Items, Value

QUOTE = Adapter(
    {
        "price": Value("data.p", Decimal, scale="0.01", unit="CNY", means="with tax"),
        "stock": Value("data.n", int, sentinels={-1: "not counted"}, null="not stocked here"),
        "state": Value("data.s", codes={1: "on sale", 2: "withdrawn"}, required=False),
    },
    status="code",
    ok=[0],
    message="msg",
    errors={
        1001: "余额不足",
        1002: Refused("closed", "The shop is closed."),
        4290: Fault(Kind.RATE_LIMIT, "Too many requests.", retry_after=7),
        5000: Kind.DOWN,
        2020: Pending("Queued."),
    },
)
GOOD = {"code": 0, "data": {"p": 1999, "n": 0, "s": 1, "internal": "x" * 500}}


def quote(**data):
    return QUOTE({"code": 0, "data": {"p": 1, "n": 1, "s": 1} | data})


def one(value, raw):
    return Adapter({"x": value})({"x": raw})


async def run(script, *tools):
    """The outcome, the tool results as the model was given them, and the clock."""
    clock = FakeClock()
    async with Runtime(
        Agent("a", ScriptedModel(script), tools=tools), store="sqlite://", clock=clock
    ) as runtime:
        chat = runtime.chat(user="u")
        outcome = await chat.send("Go.")
        return outcome, [m.content for m in (await chat.state()).history if m.role == "tool"], clock


def test_a_reply_becomes_only_what_was_declared_with_its_meaning():
    assert QUOTE(GOOD) == {
        "price": Decimal("19.99"),
        "stock": 0,
        "state": "on sale",
        "_about": {"meanings": {"price": "with tax; CNY"}},
    }


def test_a_reply_may_be_json_a_response_a_model_or_a_dataclass():
    class Reply(BaseModel):
        code: int
        data: dict

    @dataclass
    class Plain:
        code: int
        data: dict

    text = json.dumps(GOOD)
    for raw in (
        text,
        f"\ufeff{text}",
        text.encode(),
        httpx2.Response(200, text=text),
        Reply(**GOOD),
        Plain(**GOOD),
    ):
        assert QUOTE(raw) == QUOTE(GOOD)


@pytest.mark.parametrize(
    ("raw", "reason", "incomplete"),
    [
        (None, "not stocked here", False),
        (" ", "not stocked here", False),
        (-1, "not counted", False),
        ("-1.00", "not counted", False),
        (True, "unreadable: true", True),
        ("1,234", 'unreadable: "1,234"', True),
        (2.5, "unreadable: 2.5", True),
        ("NaN", 'unreadable: "NaN"', True),
        ("1e999999999", 'unreadable: "1e999999999"', True),
    ],
)
def test_what_is_no_number_is_left_out_with_the_reason(raw, reason, incomplete):
    observation = quote(n=raw)
    assert "stock" not in observation
    assert observation["_about"]["absent"] == {reason: ["stock"]}
    assert observation["_about"].get("incomplete") == (["stock"] if incomplete else None)


def test_null_missing_and_an_unknown_code_are_told_apart():
    about = QUOTE({"code": "0", "data": {"p": None, "s": 9}})["_about"]
    assert about["absent"] == {
        "null in the reply": ["price"],
        "not in the reply": ["stock"],
        "unknown code 9": ["state"],
    }
    assert about["incomplete"] == ["price", "stock"]


@given(st.integers(-(10**40), 10**40))
def test_fen_become_yuan_exactly(fen):
    assert plain(quote(p=fen))["price"] == f"{'-' * (fen < 0)}{abs(fen) // 100}.{abs(fen) % 100:02}"


def test_decimals_never_pass_through_a_float():
    wan = Adapter({"x": Value("x", Decimal, scale=10_000)})
    assert wan('{"x": 1234567890.123456789}')["x"] == Decimal("12345678901234.56789")
    assert wan({"x": 0.07})["x"] == 700


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("xn"), inner),
    max_leaves=5,
)


@given(
    JSON, st.sampled_from([int, float, Decimal, str, bool, date, datetime]), st.sampled_from([None, "0.001"])
)
def test_no_data_turns_a_success_into_an_error(data, kind, scale):
    value = Value("x", kind, scale=scale)
    adapter = Adapter(
        {"x": value, "list": Items("x", {"x": value}, total="n", more="n")}, status="ok", ok=[True]
    )
    observation = plain(adapter({"ok": True, "x": data, "n": data}))
    assert ("x" in observation) != ("x" in observation["_about"].get("incomplete", ()))


def test_times_are_read_without_guessing():
    noon = datetime(2027, 1, 2, 4, tzinfo=UTC)
    beijing = Value("x", datetime, zone=timezone(timedelta(hours=8)))
    assert one(beijing, "2027/01/02 12:00:00")["x"] == one(beijing, "2027-01-02T04:00Z")["x"] == noon
    assert one(Value("x", datetime, scale="0.001"), int(noon.timestamp()) * 1000)["x"] == noon
    assert one(Value("x", date), 20270102)["x"] == noon.date()
    for raw in ("2027-01-02 12:00", 1798862400, "01/02/2027"):
        assert one(Value("x", datetime), raw)["_about"]["incomplete"] == ["x"]


@pytest.mark.parametrize(
    ("more", "partial"),
    [
        ({"total": 2}, None),
        ({"total": 2, "next": "false"}, None),
        ({"total": "57"}, "2 of 57"),
        ({"total": 2, "next": "cursor"}, "2, and there are more"),
        ({}, "2, of an unknown total"),
    ],
)
def test_a_list_says_when_it_is_not_all(more, partial):
    orders = Items(
        "rows",
        {"id": "no", "paid": Value("fen", Decimal, scale="0.01", unit="CNY")},
        total="total",
        more="next",
    )
    observation = Adapter({"orders": orders})({"rows": [{"no": "a", "fen": 5}, {"no": "b"}], **more})
    assert observation["orders"] == [{"id": "a", "paid": Decimal("0.05")}, {"id": "b"}]
    assert observation["_about"].get("partial", {}).get("orders") == partial
    assert observation["_about"]["incomplete"] == ["orders.1.paid"]
    assert observation["_about"]["meanings"] == {"orders.*.paid": "CNY"}


def test_a_long_list_is_cut_and_an_empty_one_is_an_answer():
    adapter = Adapter({"all": Items("", Value("", int), limit=3)})
    assert adapter([]) == {"all": []}
    observation = adapter([1, "?", 3, 4])
    assert (observation["all"], observation["_about"]["partial"]) == ([1, None, 3], {"all": "3 of 4"})


def test_freshness_and_confidence():
    clock = FakeClock()
    adapter = Adapter(
        {"x": "x"},
        as_of=Value("at", datetime, scale=1),
        stale_after=timedelta(minutes=5),
        confidence=Value("percent", float, scale="0.01"),
        clock=clock,
    )
    reply = {"x": 1, "at": clock.now(), "percent": 85}
    assert adapter(reply)["_about"] == {
        "as_of": datetime(2027, 1, 1, tzinfo=UTC),
        "stale": False,
        "confidence": 0.85,
    }
    clock.advance(301)
    assert adapter(reply)["_about"]["stale"] is True
    about = adapter({"x": 1, "percent": 850})["_about"]
    assert (about["stale"], about["confidence"], about["incomplete"]) == ("unknown", "unknown", ["as_of"])


@pytest.mark.parametrize(
    ("raw", "kind", "words"),
    [
        ({"code": 5000, "msg": "维护中"}, Kind.DOWN, "维护中"),
        ({"code": 77, "msg": "?"}, Kind.ERROR, "unknown code 77"),
        ({"code": False}, Kind.ERROR, "unknown code false"),
        ({"data": {"p": 1}}, Kind.BAD_FORMAT, "no status"),
        ("<html>", Kind.BAD_FORMAT, "not JSON"),
        (httpx2.Response(502, text="<html>"), Kind.DOWN, "HTTP 502"),
        (httpx2.Response(403, json=GOOD), Kind.PERMISSION, "HTTP 403"),
    ],
)
def test_a_failure_has_its_kind(raw, kind, words):
    with pytest.raises(Fault, match=words) as failure:
        QUOTE(raw)
    assert failure.value.kind is kind


def test_a_declared_code_is_a_refusal_whatever_the_http_status():
    with pytest.raises(Refused, match="closed") as refusal:
        QUOTE(httpx2.Response(400, json={"code": "1002"}))
    assert refusal.value.code == "closed"


@pytest.mark.parametrize("options", [{}, {"status": "error.code", "ok": [None]}])
def test_a_reply_with_neither_a_code_nor_any_field_is_no_success(options):
    adapter = Adapter({"id": "id"}, **options)
    assert adapter({"id": 1}) == {"id": 1}
    with pytest.raises(Fault, match="none of the expected fields"):
        adapter({"detail": "Try later."})


@pytest.mark.parametrize(
    "declare",
    [
        lambda: Adapter({}, status="code"),
        lambda: Adapter({}, errors={1: "No."}),
        lambda: Adapter({}, status="code", ok=[0], errors={"0": "No."}),
        lambda: Adapter({}, status="code", ok=[0], errors={1: Refused}),
        lambda: Adapter({}, status="code", ok=[0], errors={None: "No."}),
        lambda: Adapter({}, stale_after=timedelta(1)),
        lambda: Adapter({"a.b": "x"}),
        lambda: Adapter({"a": Decimal}),
        lambda: Value("x", scale="fen"),
    ],
)
def test_a_wrong_declaration_is_refused_at_once(declare):
    with pytest.raises(ConfigError):
        declare()


async def test_a_rate_limit_inside_a_200_is_retried_and_a_refusal_is_not():
    replies = [{"code": 4290}, GOOD, {"code": 1001}]

    @tool(adapter=QUOTE)
    def price(item: str) -> dict:
        return replies.pop(0)

    _, (found, refused), clock = await run([Call("price", item="a"), Call("price", item="b"), "Done."], price)
    assert json.loads(found)["price"] == "19.99"
    assert "internal" not in found
    assert "余额不足" in refused
    assert [wait >= 7 for wait in clock.slept] == [True]


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (GOOD, "SUCCESS"),
        ({"code": 0}, "SUCCESS"),
        ({"code": 1001}, "FAILED"),
        *((reply, "SUBMITTED") for reply in ({"code": 77}, {"code": 5000}, {"code": 2020}, {}, "<html>")),
    ],
)
async def test_only_a_declared_code_settles_an_effect(reply, status):
    sent = []

    @effect(adapter=QUOTE, confirm=False)
    def buy():
        sent.append(1)
        return reply

    outcome, *_ = await run([Call("buy"), "Done."], buy)
    assert (outcome.effects[0].status, len(sent)) == (status, 1)
    assert isinstance(outcome, Unsettled) == (status == "SUBMITTED")


@pytest.mark.parametrize(
    ("data", "field", "looked", "charged"),
    [
        ({"p": 1999}, "price", 1, [Decimal("19.99")]),
        ({"p": None}, "price", 1, []),
        ({"p": 1999}, "data.p", 0, []),
    ],
)
async def test_a_reference_reaches_an_adapted_value_and_never_a_missing_one(data, field, looked, charged):
    lookups, amounts = [], []

    @tool(adapter=QUOTE)
    def price():
        lookups.append(1)
        return {"code": 0, "data": data}

    @tool
    def total(amount: Decimal | None = None):
        amounts.append(amount)

    await run([[Call("price"), Call("total", amount={"$result": f"1.{field}"})], "Done."], price, total)
    assert (len(lookups), amounts) == (looked, charged)

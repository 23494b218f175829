"""Each run is aimed at a server on the loopback that the test started, and bounded in flows and time."""

import gc
import sys

import pytest
import yaml

from kaopu import ConfigError
from kaopu.acceptance.load import load_plan, run_load
from kaopu.acceptance.load.findings import knee, load
from kaopu.acceptance.rendering import as_html
from kaopu.server import Keys, create_app
from kaopu.server.metrics import Metrics
from tests.acceptance.worlds import sound, throttled
from tests.server.shop import listening

SOLD = {"sold": {"effects": [{"status": "SUCCESS"}]}}
BUY = [{"say": "buy lamp"}, {"form": "approve", "count": SOLD}]


@pytest.fixture
def plan(tmp_path):
    def plan(**settings):
        path = tmp_path / "plan.yaml"
        path.write_text(yaml.safe_dump({"users": 4, "ramp": 100, "seconds": 20, "max_flows": 8, **settings}))
        return load_plan(path)

    return plan


@pytest.fixture
def server(start, tmp_path):
    async def server(world):
        keys = Keys.load(tmp_path)
        runtime = await start(world.agent, deps=world.deps)
        return listening(create_app(runtime, authenticate=keys)), keys.api_key

    return server


async def test_oversold_stock_fails_though_every_reply_is_a_200(plan):
    report = await run_load(plan(sandbox="tests.acceptance.worlds:oversold", flow=BUY, totals={"sold": 1}))
    assert report.tables["load"].passed
    assert report.tables["load"].rows[0].figures["error_rate"] == 0
    failed = [row.name for row in report.tables["business"].rows if row.status == "failed"]
    assert failed == ["total: sold", "stock is never oversold"]
    assert "gevent" not in sys.modules


async def test_a_sound_shop_sells_its_one_lamp_once(plan):
    sandbox = "tests.acceptance.worlds:sound"
    report = await run_load(plan(sandbox=sandbox, flow=BUY, totals={"sold": 1}, state={"orders": 1}))
    assert report.passed
    assert report.tables["business"].rows[0].figures["found"] == "8"


async def test_a_request_that_was_never_sent_or_a_shape_that_never_came_does_not_pass(plan):
    flow = [{"say": "stock lamp"}, BUY[1]]
    loaded = plan(sandbox="tests.acceptance.worlds:sound", flow=flow, totals={"sold": {"at_most": 1}})
    unsent, uncounted = (await run_load(loaded)).tables["business"].problems
    assert "step 2 was never sent" in unsent
    assert "no reply had the counted shape" in uncounted


async def test_a_named_server_is_driven_with_parameters_and_read_afterwards(plan, server, tmp_path):
    (tmp_path / "buyers.csv").write_bytes("Buyers\r\nUser;Item\r\n安娜 a&b;kettle\r\n".encode("utf-8-sig"))
    flow = [
        {"say": "buy ${item}", "keep": {"id": "chat_id"}},
        {"form": "approve", "count": SOLD},
        {"get": "/api/chats/${id}?user_id=${user}", "expect": {"chat_id": "${chat}"}},
    ]
    after = [{"say": "stock kettle", "expect": {"text": "20 left of the kettle."}}]
    loaded = plan(agent="shop", data="buyers.csv", flow=flow, after=after, users=1, max_flows=3)
    world = sound(tmp_path)
    serving, key = await server(world)
    async with serving as url:
        with pytest.raises(ConfigError, match="--allow-real-effects"):
            await run_load(loaded, url, key=key)
        assert not world.deps.orders
        report = await run_load(loaded, url, key=key, allow_real_effects=True)
    assert list(world.deps.orders.values()) == [("安娜 a&b", "kettle")]
    assert report.tables["load"].passed
    assert "share a machine" in report.tables["load"].summary
    [problem] = report.tables["business"].problems
    assert 'after 1: text is "19 left of the kettle."' in problem


async def test_steps_show_the_servers_figures_and_a_failed_turn_is_an_error(plan, server, tmp_path):
    flow = [{"say": "stock lamp"}]
    loaded = plan(agent="shop", flow=flow, users=[1, 2], seconds=1, think=0.05, max_flows=200)
    serving, key = await server(throttled(tmp_path))
    async with serving as url:
        report = await run_load(loaded, url, key=key, allow_real_effects=True)
    table = report.tables["load"]
    assert [(row.name, row.status) for row in table.rows] == [("1 users", "failed"), ("2 users", "failed")]
    assert "the turn failed" in table.problems[0]
    assert all(table.rows[1].figures[name] is not None for name in ("pool_use", "queue_depth", "gc_seconds"))
    assert table.rows[1].figures["throttled"] is not None
    assert "Calls throttled downstream" in as_html(report)


@pytest.mark.parametrize(
    ("rates", "users"),
    [
        ([10, 20, 39, 41], 4),
        ([10, 20, 40, 80], None),
        ([10, 11, 40, 80], None),
        ([10, 9, 8, 7], 1),
        ([0] * 4, None),
    ],
)
def test_the_knee_is_the_last_step_that_more_users_paid_for(rates, users):
    assert knee(list(zip([1, 2, 4, 8], rates, strict=True))) == users


def test_a_step_takes_peaks_of_gauges_and_growth_of_counters_and_is_held_to_the_budget(plan):
    names = ("kaopu_open_runs", "kaopu_open_requests", "kaopu_open_limit", "throttled")
    samples = [dict(zip(names, row, strict=True)) for row in [(1, 2, 20, 5), (7, 10, 20, 6), (3, 4, 20, 9)]]
    measured = {"seconds": 1, "whole": True, "per_second": 9, "p95_seconds": 3, "generator_cpu": 0.95}
    stages = [{**measured, "users": n, "samples": samples, "requests": 9, "errors": {}} for n in (1, 2)]
    budgeted = plan(users=[1, 2], flow=BUY, budget={"p95_seconds": 2, "users": 1})
    table = load(budgeted, {"stages": stages}, "there", shared=False)
    assert [table.rows[0].figures[name] for name in ("queue_depth", "pool_use", "throttled")] == [7, 0.5, 4]
    assert table.problems == ["1 users: P95 is 3 s, over its budget of 2"]
    assert "may be its own" in table.summary


def test_the_server_counts_pauses_for_garbage_collection():
    registry = Metrics(lambda: 0, lambda: 0).registry
    before = registry.get_sample_value("kaopu_gc_pause_seconds_total")
    gc.collect(0)
    assert registry.get_sample_value("kaopu_gc_pause_seconds_total") > before

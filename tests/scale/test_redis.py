import asyncio

import pytest

from kaopu import Agent, Answer, ConfigError, Fault, Kind, Runtime
from kaopu.core.messages import Reply
from kaopu.core.stream import Delta, Retracted
from kaopu.models.fallback import Policy
from kaopu.runtime.breakers import share_breakers
from kaopu.server.feeds import Feeds
from kaopu.server.limits import Rate
from kaopu.server.problems import Problem
from kaopu.store.hot import Hot
from kaopu.testing import FakeClock, ScriptedModel
from tests.runtime.kit import Gate, until
from tests.scale.servers import Redis, for_tests


@pytest.fixture
def redis():
    with for_tests(Redis) as server:
        yield server


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr("kaopu.store.hot.TIMEOUT", 20)


def test_a_bad_url_says_how_to_write_one():
    with pytest.raises(ConfigError, match="redis://host") as caught:
        Runtime(Agent("a"), store="sqlite://", redis="http://:hunter2@cache")
    assert "hunter2" not in str(caught.value)


async def test_servers_share_a_users_bucket_and_keep_their_own_when_redis_stops(redis):
    hot, clock = Hot(redis.url), FakeClock()
    one, other = rates = [Rate("kaopu:rates", 10, 1, clock) for _ in range(2)]

    async def spend(rate, times, user="ann"):
        for _ in range(times):
            rate.spend(user)
        for each in (rate, *rates):
            await each.share(hot)

    await spend(one, 0)
    await spend(one, 6)
    await spend(other, 4)
    for rate in rates:
        with pytest.raises(Problem):
            rate.spend("ann")
    redis.stop()
    await spend(one, 10, "bob")
    await spend(other, 10, "bob")
    with pytest.raises(Problem):
        one.spend("bob")
    await hot.close()


class Down:
    name, window, calls = "down", 100_000, 0

    async def complete(self, request, on_text=None):
        self.calls += 1
        raise Fault(Kind.DOWN, "No.")


async def test_a_model_that_one_process_found_down_is_spared_by_another_until_the_cooldown(start, redis):
    models, clock = [Down(), Down()], FakeClock()
    options = {
        "redis": redis.url,
        "clock": clock,
        "policies": {Kind.DOWN: Policy(next_model=True, unwell=True)},
    }
    runtimes = [
        await start(Agent("a", [m, ScriptedModel(["OK."] * 9)], memory=False), **options) for m in models
    ]
    for _ in range(5):
        await runtimes[0].chat(user="u").send("Hi")
    for runtime in runtimes:
        await share_breakers(runtime.hot, runtime._drivers.services.fallback, runtime.agents.values(), clock)
    assert (await runtimes[1].chat(user="u").send("Hi"), models[1].calls) == (Answer("OK."), 0)
    clock.advance(31)
    await runtimes[1].chat(user="u").send("Hi")
    assert models[1].calls == 1


class Speaker:
    name, window, scripted = "speaker", 100_000, True

    def __init__(self):
        self.gates = Gate(), Gate()

    async def complete(self, request, on_text=None):
        on_text("one ")
        on_text("two ")
        await self.gates[0].hold()
        on_text("three")
        await self.gates[1].hold()
        return Reply("one two three")


@pytest.fixture
async def dropped(start, redis):
    """A stream that began at one server, and its feed at another."""
    model, clock = Speaker(), FakeClock()
    first, second = [await start(Agent("a", model), redis=redis.url, clock=clock) for _ in range(2)]
    chat = first.chat("c", user="u")
    source = await Feeds(clock, first.hot).open(chat, lambda hear: chat.submit("Hi", hear=hear))

    async def copied():
        return redis.client.hlen(f"kaopu:feed:{source.ticket.stream}:{source.ticket.id}:{source.name}") == 2

    await until(copied)
    again = second.chat("c", user="u")
    feed = await Feeds(clock, second.hot).open(again, lambda hear: again.rejoin(source.ticket.id, hear=hear))
    return model, first, source, feed


async def test_a_stream_is_resumed_at_another_server_from_the_next_word(dropped):
    model, _, source, feed = dropped
    events = feed.events(f"{source.name}-1")
    assert await anext(events) == f'id: {source.name}-2\nevent: delta\ndata: {{"text":"two "}}\n\n'
    model.gates[0].opened.set()
    assert "three" in await anext(events)
    model.gates[1].opened.set()
    assert "event: outcome" in [event async for event in events][-1]
    assert "event: accepted" in await anext(feed.events(f"{source.name}-9"))


@pytest.mark.parametrize("fault", ["flush", "stop"])
async def test_the_outcome_comes_whatever_happens_to_redis(dropped, redis, fault):
    model, _, source, feed = dropped
    redis.stop() if fault == "stop" else redis.client.flushall()
    for gate in model.gates:
        gate.opened.set()
    *_, last = [event async for event in feed.events(f"{source.name}-2")]
    assert "one two three" in last


async def test_a_run_that_is_taken_over_retracts_what_the_dead_server_said(dropped):
    model, first, source, feed = dropped
    await first.abort()
    await asyncio.gather(source.ticket.outcome, return_exceptions=True)
    first.clock.advance(7)
    for gate in model.gates:
        gate.opened.set()
    await feed.ticket.outcome
    assert feed.items[2:] == [Retracted(), Delta("one "), Delta("two "), Delta("three")]

from dataclasses import dataclass

import pytest

from kaopu.store.cache import LIFE, Cache
from kaopu.store.hot import Hot
from tests.scale.servers import Redis, for_tests


@dataclass
class Report:
    attempts: int


@pytest.fixture
def redis():
    with for_tests(Redis) as server:
        yield server


@pytest.fixture
async def hot(redis, monkeypatch):
    monkeypatch.setattr("kaopu.store.hot.TIMEOUT", 20)
    monkeypatch.setattr("kaopu.store.cache._now", lambda: 0)
    monkeypatch.setattr("kaopu.store.cache.LIFE", 10**9)  # so that no value's life ends within a test
    yield (hot := Hot(redis.url))
    await hot.close()


class Reports:
    made = 0

    async def get(self, cache, owner="ann", version=1, **options):
        async def compute():
            self.made += 1
            return Report(self.made)

        return (await cache.get(owner, ["weekly"], version, compute, Report, **options)).attempts


async def test_a_value_serves_one_user_of_one_deployment_at_one_version(hot):
    cache, reports = Cache(hot, "shop"), Reports()
    assert [await reports.get(cache), await reports.get(Cache(hot, "shop"))] == [1, 1]
    assert await reports.get(cache, owner="bob") == 2
    assert await reports.get(Cache(hot, "bank")) == 3
    assert [await reports.get(cache, version=2), await reports.get(cache, version=2)] == [4, 4]


async def test_a_value_may_be_refused_and_is_gone_once_its_user_is_forgotten(hot):
    cache, reports = Cache(hot, "shop"), Reports()
    assert [await reports.get(cache, keep=lambda _: False), await reports.get(cache)] == [1, 2]
    await cache.forget("ann")
    assert await hot.ask(("KEYS", "*")) == [[]]


async def test_a_user_has_only_so_many_bytes(hot, monkeypatch):
    monkeypatch.setattr("kaopu.store.cache.PER_USER", 60)
    cache, reports = Cache(hot, "shop"), Reports()
    assert [await reports.get(cache, version=version) for version in (1, 1, 2, 2)] == [1, 1, 2, 3]
    assert [await reports.get(cache, owner="bob") for _ in range(2)] == [4, 4]


async def test_every_value_has_a_short_life(hot, monkeypatch):
    monkeypatch.setattr("kaopu.store.cache.LIFE", LIFE)
    for user in range(20):
        await Reports().get(Cache(hot, "shop"), owner=str(user))
    (keys,) = await hot.ask(("KEYS", "*"))
    lives = await hot.ask(*(("TTL", key) for key in keys))
    assert -1 not in lives
    assert 0 < max(lives) <= LIFE


async def test_with_redis_stopped_or_absent_values_are_worked_out(hot, redis):
    cache, reports = Cache(hot, "shop"), Reports()
    await reports.get(cache)
    redis.stop()
    assert [await reports.get(cache), await reports.get(Cache())] == [2, 3]

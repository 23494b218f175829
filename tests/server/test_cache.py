from unittest.mock import ANY

import pytest

from kaopu.server import folds, inspection, transcripts
from tests.scale.servers import Redis, for_tests


@pytest.fixture
def reads(monkeypatch):
    """How many events each reading of a transcript took in."""
    counts, go_on = [], transcripts._Reading.go_on

    def counted(reading, chat, entries):
        counts.append(len(entries))
        go_on(reading, chat, entries)

    monkeypatch.setattr(transcripts._Reading, "go_on", counted)
    return counts


async def test_a_long_chat_is_read_on_and_starts_afresh_once_erased(shop, monkeypatch, reads):
    monkeypatch.setattr(folds, "LONG", 1)
    for text in ("hello", "pay 5", "size"):
        await shop.ann.say(text, chat_id="c")
        kept = await shop.ann.read("/api/chats/c")
    assert sum(reads) <= len(await shop.runtime.chat("c", user="ann").journal())
    shop.app.state.service.transcripts._readings._kept.pop("c")
    assert await shop.ann.read("/api/chats/c") == kept
    await shop.runtime.erase(user="ann")
    await shop.bob.say("mine now", chat_id="c")
    assert [line["text"] for line in (await shop.bob.read("/api/chats/c"))["lines"]] == [
        "mine now",
        "You said mine now",
    ]


async def test_runs_of_a_long_chat_are_read_on_and_look_as_if_read_afresh(shop, monkeypatch):
    monkeypatch.setattr(folds, "LONG", 1)
    read, go_on = [], inspection.Inspection.go_on
    monkeypatch.setattr(
        inspection.Inspection, "go_on", lambda *given: (read.extend(given[-1]), go_on(*given))
    )

    async def details():
        runs = (await shop.operator.read("/api/console/runs"))["items"]
        return [await shop.operator.read(f"/api/console/runs/{run['id']}") for run in runs]

    for text in ("hello", "size", "L", "fail", "pay 5"):
        await shop.ann.say(text, chat_id="c")
        kept = await details()
    assert len(kept) == 4
    assert [entry.seq for entry in read] == list(range(1, len(read) + 1))
    shop.app.state.service.inspections._kept.pop("c")
    assert await details() == kept

    await shop.runtime.chat("c", user="ann").cancel()
    await shop.runtime.erase(user="ann")
    await shop.bob.say("mine now", chat_id="c")
    [detail] = await details()
    assert [step["input"] for step in detail["steps"] if step["kind"] == "user"] == ["mine now"]


async def test_servers_share_a_transcript_until_its_chat_moves_on(open_shop, monkeypatch, reads):
    monkeypatch.setattr("kaopu.store.hot.TIMEOUT", 20)
    monkeypatch.setattr("kaopu.store.cache._now", lambda: 0)
    monkeypatch.setattr("kaopu.store.cache.LIFE", 10**9)
    with for_tests(Redis) as redis:
        monkeypatch.setenv("KAOPU_REDIS", redis.url)
        one, two = await open_shop(), await open_shop()
        form = (await one.ann.say("pay 5.50", chat_id="c")).json()["form"]
        fresh = await one.ann.read("/api/chats/c")
        assert (await two.ann.read("/api/chats/c"), reads) == (fresh, [ANY])
        assert fresh["waiting"][0]["form"] == form
        assert (await two.bob.get("/api/chats/c")).status_code == 404
        await one.ann.post(f"/api/forms/{form['id']}/approve")
        assert (await two.ann.read("/api/chats/c"))["waiting"] == []
        await one.stop()
        await two.stop()

from kaopu.runtime.chat import Chat
from tests.scale.servers import Redis, for_tests


async def test_servers_share_a_transcript_until_its_chat_moves_on(open_shop, monkeypatch):
    monkeypatch.setattr("kaopu.store.hot.TIMEOUT", 20)
    monkeypatch.setattr("kaopu.store.cache._now", lambda: 0)
    monkeypatch.setattr("kaopu.store.cache.LIFE", 10**9)
    reads, read = [], Chat.journal
    monkeypatch.setattr(Chat, "journal", lambda chat: reads.append(chat.id) or read(chat))
    with for_tests(Redis) as redis:
        monkeypatch.setenv("KAOPU_REDIS", redis.url)
        one, two = await open_shop(), await open_shop()
        form = (await one.ann.say("pay 5.50", chat_id="c")).json()["form"]
        fresh = await one.ann.read("/api/chats/c")
        assert (await two.ann.read("/api/chats/c"), reads) == (fresh, ["c"])
        assert fresh["waiting"][0]["form"] == form
        assert (await two.bob.get("/api/chats/c")).status_code == 404
        await one.ann.post(f"/api/forms/{form['id']}/approve")
        assert (await two.ann.read("/api/chats/c"))["waiting"] == []
        await one.stop()
        await two.stop()

from tests.scale.servers import stored


async def test_memory_is_read_and_changed_whole_or_for_one_agent(shop):
    agent = next(iter(shop.runtime.agents))
    await shop.runtime._library.memories.of("ann", "doctor").remember("I have diabetes")
    home = (await shop.ann.post("/api/memory", json={"text": "I live in Leeds", "agent": agent})).json()

    async def believed(**query):
        return [
            (one["value"], one["agent"]) for one in (await shop.ann.read("/api/memory", **query))["profile"]
        ]

    assert await believed() == [("diabetes", "doctor"), ("Leeds", agent)]
    assert await believed(agent=agent) == [("Leeds", agent)]
    assert (await shop.ann.get("/api/memory", params={"agent": "nobody"})).status_code == 404
    await shop.ann.post(f"/api/memory/{home['id']}/rollback", json={"agent": agent})
    assert await believed(agent=agent) == []


async def test_forgetting_reaches_a_reply_that_was_kept_for_its_idempotency_key(shop, store):
    item = await shop.runtime.memory("ann").remember("I am allergic to quinoa")
    path = f"/api/memory/{item.id}"
    assert "quinoa" in (await shop.ann.post(f"{path}/confirm", headers={"Idempotency-Key": "k"})).text
    await shop.ann.delete(path)
    assert b"quinoa" not in stored(store)

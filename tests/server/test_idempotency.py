import asyncio

from sqlalchemy import select

from kaopu.server import Limits
from kaopu.store.served import requests
from tests.scale.servers import stored
from tests.server.shop import until

KEY = {"Idempotency-Key": "k1"}


async def runs(shop):
    return len((await shop.operator.read("/api/console/runs"))["items"])


async def test_a_repeat_gets_the_first_reply_however_it_is_spelt(shop):
    first = await shop.ann.say("hi", headers=KEY, chat_id="c")
    headers = {"Idempotency-Key": '"k1"', "Content-Type": "application/json"}
    again = await shop.ann.post(
        "/api/agents/shop/run", content='{ "chat_id": "c", "text": "hi" }', headers=headers
    )
    assert (again.content, again.headers["idempotent-replayed"]) == (first.content, "true")
    assert "idempotent-replayed" not in first.headers
    assert await runs(shop) == 1


async def test_without_a_key_equal_bodies_are_separate_requests(shop):
    for _ in range(2):
        await shop.ann.say("hi", chat_id="c")
    assert await runs(shop) == 2


async def test_a_key_is_for_one_request_of_one_caller(shop):
    await shop.ann.say("hi", headers=KEY)
    assert (await shop.ann.say("other", headers=KEY)).json()["code"] == "key_reused"
    assert (await shop.ann.say("hi", "run-async", headers=KEY)).status_code == 422
    await shop.bob.say("hi", headers=KEY)
    for user in ("ann", "bob"):
        await shop.backend.say("hi", headers=KEY, user_id=user)
    assert await runs(shop) == 4
    for key in ("", '""', "k" * 256):
        assert (await shop.ann.say("hi", headers={"Idempotency-Key": key})).status_code == 400


async def test_an_error_is_replayed_but_a_refusal_for_now_is_not(open_shop):
    shop = await open_shop(limits=Limits(max_open_per_user=1))
    replies = [await shop.ann.say(" ", headers={"Idempotency-Key": "bad"}) for _ in range(2)]
    assert [(r.status_code, "idempotent-replayed" in r.headers) for r in replies] == [
        (422, False),
        (422, True),
    ]
    task = (await shop.ann.say("hold", "run-async")).json()["task_id"]
    assert (await shop.ann.say("hi", headers=KEY)).status_code == 429
    shop.deps.released.set()
    await shop.ann.finished(task)
    assert (await shop.ann.say("hi", headers=KEY)).status_code == 200


async def test_of_many_at_once_on_two_servers_one_runs(open_shop):
    one, two = await open_shop(), await open_shop()
    calls = [asyncio.create_task(shop.ann.say("hold", headers=KEY)) for shop in [one, two] * 5]
    await until(lambda: sum(call.done() for call in calls) == 9)
    one.deps.released.set()
    two.deps.released.set()
    assert sorted(reply.status_code for reply in await asyncio.gather(*calls)) == [200] + [409] * 9
    assert one.deps.holds + two.deps.holds == 1


async def test_a_slow_request_keeps_its_key(shop):
    async def renewed():
        return (
            await shop.runtime.database.read(lambda db: db.scalar(select(requests.c.held_until)))
            > shop.clock.now()
        )

    first = asyncio.create_task(shop.ann.say("hold", headers=KEY))
    await until(lambda: shop.deps.holds)
    shop.clock.advance(30)
    await until(renewed)
    assert (await shop.ann.say("hold", headers=KEY)).status_code == 409
    shop.deps.released.set()
    await first


async def test_a_key_is_new_again_after_a_day(shop):
    await shop.ann.say("hi", headers=KEY, chat_id="c")
    shop.clock.advance(24 * 3600)
    assert "idempotent-replayed" not in (await shop.ann.say("hi", headers=KEY, chat_id="c")).headers
    assert await runs(shop) == 2


async def test_a_repeated_stream_joins_the_same_run(shop):
    first, again = [await shop.ann.say("hi there", "stream", headers=KEY) for _ in range(2)]
    assert first.text == again.text
    assert await runs(shop) == 1


async def test_a_token_is_never_stored(shop, store):
    made = await shop.backend.post("/api/tokens", json={"user_id": "ann"}, headers=KEY)
    assert made.json()["token"].encode() not in stored(store)

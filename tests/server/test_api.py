from decimal import Decimal

import pytest
from sqlalchemy import func, select

from kaopu.store import metadata
from kaopu.store.served import tasks
from tests.scale import servers
from tests.server.shop import clerk, until


async def test_a_back_end_names_the_user_and_gets_the_outcome(shop):
    reply = await shop.backend.say("hello", user_id="new", chat_id="c")
    assert reply.json() == {"kind": "answer", "text": "You said hello", "chat_id": "c", "effects": []}
    assert (await shop.backend.say("hello")).status_code == 422


async def test_a_question_has_options_and_the_next_message_answers_it(shop):
    asked = (await shop.ann.say("size")).json()
    assert (asked["kind"], asked["options"]) == ("question", ["S", "L"])
    assert (await shop.ann.say("L", chat_id=asked["chat_id"])).json()["text"] == "Done now."


async def test_only_the_amended_form_pays_and_only_once(shop):
    first = (await shop.ann.say("pay 12.50")).json()["form"]
    assert first["fields"] == {"amount": {"value": "12.50", "source": "said"}}
    assert first["parameters"]["required"] == ["amount"]
    amend = f"/api/forms/{first['id']}/amend"
    for wrong in ({"amount": "much"}, {"colour": 1}, {}):
        assert (await shop.ann.post(amend, json={"fields": wrong})).status_code == 422
    second = (await shop.ann.post(amend, json={"fields": {"amount": "20"}})).json()["form"]
    assert second["fields"]["amount"] == {"value": "20", "source": "edited"}

    await shop.ann.post(f"/api/forms/{first['id']}/approve")
    approve = f"/api/forms/{second['id']}/approve"
    assert (await shop.ann.post(approve, json={"fields": {"amount": "1"}})).status_code == 422
    assert shop.deps.paid == []
    for _ in range(2):
        done = (await shop.backend.post(approve, json={"user_id": "ann"})).json()
        assert done["effects"][0]["status"] == "SUCCESS"
    assert shop.deps.paid == [("ann", Decimal(20))]


async def test_a_rejected_form_cannot_be_approved(shop):
    form = (await shop.ann.say("pay 5")).json()["form"]["id"]
    assert (await shop.ann.post(f"/api/forms/{form}/reject")).json()["effects"][0]["code"] == "rejected"
    await shop.ann.post(f"/api/forms/{form}/approve")
    assert shop.deps.paid == []


async def test_a_user_is_not_told_what_is_for_developers_and_operators(shop):
    failed, refused = await shop.ann.say("fail", chat_id="c"), await shop.ann.say("pay 666", chat_id="c")
    assert failed.json()["reason"] == "filtered"
    assert refused.json()["effects"][0]["code"] == "refused"
    seen = failed.text + refused.text + (await shop.ann.get("/api/chats/c")).text
    assert "developers" not in seen
    assert "deny_list" not in seen


async def test_chats_are_listed_by_activity_paged_and_read(shop):
    for chat, text in [("a/1", "one"), ("乙", "two"), ("c", "three"), ("a/1", "pay 5")]:
        await shop.ann.say(text, chat_id=chat)
    await shop.bob.say("mine")
    page = await shop.ann.read("/api/chats", limit=2)
    assert [(c["chat_id"], c["title"], c["turns"]) for c in page["items"]] == [
        ("a/1", "one", 2),
        ("c", "three", 1),
    ]
    rest = await shop.ann.read("/api/chats", before=page["next"])
    assert ([c["chat_id"] for c in rest["items"]], rest["next"]) == (["乙"], None)

    chat = await shop.ann.read("/api/chats/a%2F1", limit=3)
    assert [line["kind"] for line in chat["lines"]] == ["reply", "message", "reply"]
    assert chat["waiting"][0]["form"]["parameters"]["required"] == ["amount"]
    assert [
        line["text"] for line in (await shop.ann.read("/api/chats/a/1", before=chat["next"]))["lines"]
    ] == ["one"]


async def test_cancelling_fails_the_task(shop):
    task = (await shop.ann.say("hold", "run-async", chat_id="c")).json()["task_id"]
    await until(lambda: shop.deps.holds)
    assert (await shop.ann.read("/api/chats/c"))["running"]
    assert (await shop.ann.post("/api/chats/c/cancel")).json()["reply"]["reason"] == "cancelled"
    assert (await shop.ann.finished(task))["status"] == "failed"
    assert (await shop.ann.post("/api/chats/c/cancel")).json() == {"reply": None}


async def test_a_task_is_on_disk_when_accepted_and_survives_a_crash(open_shop):
    first = await open_shop()
    accepted = await first.ann.say("hold", "run-async")
    await first.runtime.abort()
    assert accepted.status_code == 202

    second = await open_shop()
    task = accepted.json()["task_id"]
    assert await second.backend.read(f"/api/agents/shop/task/{task}") == {"status": "pending", "result": None}
    second.clock.advance(10)
    second.deps.released.set()
    assert (await second.backend.finished(task))["result"]["text"] == "Done now."


async def test_a_task_keeps_its_snapshot_for_a_day_and_is_then_cleared(shop):
    task = (await shop.ann.say("pay 5", "run-async")).json()["task_id"]
    snapshot = await shop.ann.finished(task)
    assert snapshot["status"] == "succeeded"
    await shop.ann.post(f"/api/forms/{snapshot['result']['form']['id']}/approve")
    shop.clock.advance(23.9 * 3600)
    assert await shop.ann.finished(task) == snapshot
    shop.clock.advance(0.2 * 3600)
    assert (await shop.ann.get(f"/api/agents/shop/task/{task}")).status_code == 404
    await until(lambda: _is_empty(shop, tasks))


async def test_json_without_its_content_type_says_so(shop):
    reply = await shop.ann.post("/api/agents/shop/run", content=b'{"text": "hi"}')
    assert (reply.status_code, "Content-Type" in reply.json()["detail"]) == (415, True)


async def test_a_back_end_may_name_the_user_in_a_posts_query(shop):
    form = (await shop.ann.say("pay 5")).json()["form"]["id"]
    replies = [
        await shop.backend.post(f"/api/forms/{form}/approve{query}")
        for query in ("", "?user_id=bob", "?user_id=ann")
    ]
    assert [reply.status_code for reply in replies] == [422, 404, 200]


async def _is_empty(shop, table):
    return not await shop.runtime.database.read(lambda db: db.scalar(select(func.count()).select_from(table)))


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b"{", 400),
        (b'{"text": "\xff"}', 400),
        (b'{"text": "\\ud800"}', 400),
        (b"[" * 100_000, 400),
        (b'{"text": NaN}', 400),
        (b"", 422),
        (b"[]", 422),
        (b'{"text": " "}', 422),
        (b'{"text": "hi", "chatid": "c"}', 422),
        (b'{"text": "hi", "chat_id": "a\\u0000"}', 422),
        (b'{"text": "hi", "chat_id": "a/stream"}', 422),
        (b'{"text": "hi", "user_id": {}}', 422),
        (b'{"text": "hi", "images": ["https://example.com/a.png"]}', 422),
        (b'{"text": "%s"}' % (b"x" * 1_000_001), 422),
        (b'{"text": "%s"}' % (b"x" * 2_000_000), 413),
    ],
    ids=lambda value: str(value)[:40],
)
async def test_a_bad_body_gets_a_problem_document_and_records_nothing(shop, content, status):
    reply = await shop.ann.post(
        "/api/agents/shop/run", content=content, headers={"Content-Type": "application/json"}
    )
    assert (reply.status_code, reply.json()["status"]) == (status, status)
    assert reply.headers["content-type"] == "application/problem+json"
    assert len(reply.content) < 1000
    assert await _is_empty(shop, metadata.tables["kaopu_events"])


async def test_mistaken_ids_are_explained(open_shop):
    shop = await open_shop([clerk(), clerk("other")])
    await shop.ann.say("hi", chat_id="c", message_id="m")
    assert (await shop.ann.say("something else", "run-async", chat_id="c", message_id="m")).status_code == 422
    for agent, status in [("other", 409), ("missing", 404)]:
        reply = await shop.ann.post(f"/api/agents/{agent}/run", json={"text": "hi", "chat_id": "c"})
        assert (reply.status_code, "shop" in reply.json()["detail"]) == (status, True)


async def test_memory_has_a_history_that_can_be_rolled_back_and_forgotten(shop):
    for city in ("Paris", "Oslo"):
        shop.clock.advance(60)
        item = (await shop.ann.post("/api/memory", json={"text": f"I live in {city}"})).json()
    history = await shop.operator.read(f"/api/console/memory/{item['id']}", user_id="ann")
    assert [version["text"] for version in history["versions"]] == ["I live in Paris", "I live in Oslo"]
    back = await shop.operator.post(f"/api/console/memory/{item['id']}/rollback", json={"user_id": "ann"})
    assert back.json()["item"]["text"] == "I live in Paris"
    assert [found["text"] for found in (await shop.ann.read("/api/memory"))["profile"]] == ["I live in Paris"]
    assert (await shop.ann.delete(f"/api/memory/{item['id']}")).status_code == 204
    assert "Paris" not in (await shop.ann.get("/api/memory/export")).text


async def test_erasure_leaves_nothing_of_the_user_in_the_files(shop, store):
    await shop.bob.say("kept words")
    await shop.ann.say("private words", headers={"Idempotency-Key": "k"})
    await shop.ann.finished((await shop.ann.say("private words", "run-async")).json()["task_id"])
    assert len((await shop.operator.read("/api/console/runs", q="private"))["items"]) == 2
    assert (await shop.ann.delete("/api/users/ann")).json() == {"erased": True}
    stored = servers.stored(store)
    assert (b"kept words" in stored, b"private words" in stored) == (True, False)
    assert (await shop.backend.read("/api/chats", user_id="ann"))["items"] == []

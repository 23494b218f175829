import asyncio
import json
import shutil
from pathlib import Path

import jsonschema
import pytest

from kaopu import Agent, Call, effect
from kaopu.server import feeds
from tests.server.shop import events, token, until

CLIENT = Path(__file__).parent / "agui"


async def begin_and_drop(shop):
    """The first two events of a run that is then held."""
    async with shop.ann.stream(
        "POST", "/api/agents/shop/stream", json={"text": "hold", "chat_id": "c"}
    ) as reply:
        stream = events(reply)
        accepted, first = await anext(stream), await anext(stream)
    assert first[1:] == ("delta", {"text": "One"})
    await until(lambda: shop.deps.holds)
    return accepted[2]["input"], first[0]


async def resume(shop, input, last):
    reply = await shop.ann.get(
        "/api/chats/c/stream", params={"input": input}, headers={"Last-Event-ID": last}
    )
    return [(name, data.get("name") or data.get("text")) async for _, name, data in events(reply)]


@pytest.mark.parametrize("ended", [False, True])
async def test_a_dropped_stream_goes_on_from_the_last_event(shop, ended):
    input, last = await begin_and_drop(shop)
    service = shop.app.state.service
    await until(lambda: not service.requests.taken)
    if ended:
        shop.deps.released.set()
        await until(lambda: not service.runs.taken)
    resumed = asyncio.create_task(resume(shop, input, last))
    await until(lambda: service.requests.taken or resumed.done())
    shop.deps.released.set()
    assert await resumed == [
        ("delta", " moment."),
        ("calling", "hold"),
        ("delta", "Done"),
        ("delta", " now."),
        ("outcome", "Done now."),
    ]
    assert shop.deps.holds == 1
    over = await shop.ann.get(
        "/api/chats/c/stream", params={"input": input}, headers={"Last-Event-ID": "end"}
    )
    assert over.status_code == 204


async def test_after_a_restart_the_stream_starts_afresh_and_has_the_outcome(open_shop):
    first = await open_shop()
    input, last = await begin_and_drop(first)
    await first.stop()
    second = await open_shop()
    second.deps.released.set()
    heard = await resume(second, input, last)
    assert (heard[0], heard[-1]) == (("accepted", None), ("outcome", "Done now."))
    assert (await second.ann.get("/api/chats/c/stream", params={"input": "say:other"})).status_code == 404


async def test_an_approval_streams_if_asked_to(shop):
    form = (await shop.ann.say("pay 5")).json()["form"]["id"]
    reply = await shop.ann.post(f"/api/forms/{form}/approve", headers={"Accept": "text/event-stream"})
    heard = [name async for _, name, _ in events(reply)]
    assert (heard[:2], heard[-1]) == (["accepted", "calling"], "outcome")


async def test_a_quiet_stream_has_a_heartbeat_and_is_told_when_the_runtime_stops(shop, monkeypatch):
    monkeypatch.setattr(feeds, "HEARTBEAT", 0.01)
    async with shop.ann.stream("POST", "/api/agents/shop/stream", json={"text": "hold"}) as reply:
        lines = reply.aiter_lines()
        while await anext(lines) != ": waiting":
            pass
        await shop.runtime.abort()
        assert "event: problem" in [line async for line in lines]


async def test_an_erased_chat_is_not_replayed_to_whoever_takes_its_name(shop):
    await shop.ann.say("private", "stream", chat_id="c", message_id="m")
    await shop.ann.delete("/api/users/ann")
    assert "private" not in (await shop.bob.say("hi", "stream", chat_id="c", message_id="m")).text


async def test_an_ag_ui_interrupt_shows_the_values_that_its_wording_leaves_out(open_shop):
    @effect(confirm=lambda: "Pay: now")
    def tip(amount: int): ...

    shop = await open_shop(Agent("shop", tools=[tip], routes=[lambda text: Call("tip", amount=500)]))
    body = {"threadId": "t", "runId": "r", "messages": [{"id": "m", "role": "user", "content": "tip"}]}
    reply = await shop.ann.post("/api/agents/shop/ag-ui", json=body)
    [interrupt] = json.loads(reply.text.rpartition("data: ")[2])["outcome"]["interrupts"]
    assert interrupt["message"] == "Pay: now\n  amount: 500"


async def test_an_ag_ui_resume_is_safe_to_replay_and_needs_a_plain_yes(shop):
    async def run(**more):
        body = {"threadId": "t", "runId": "r", "messages": [{"id": "m", "role": "user", "content": "pay 5"}]}
        reply = await shop.ann.post("/api/agents/shop/ag-ui", json=body | more)
        return json.loads(reply.text.rpartition("data: ")[2])

    [interrupt] = (await run())["outcome"]["interrupts"]
    jsonschema.validate({"approved": True, "editedArgs": {"amount": "6"}}, interrupt["responseSchema"])
    entry = {"interruptId": interrupt["id"], "status": "resolved"}
    for payload in (
        None,
        {},
        "yes",
        {"approved": "true"},
        {"approved": 1},
        {"approved": True, "editedArgs": "6"},
    ):
        assert (await run(resume=[entry | {"payload": payload}])).get("status") == 422
    for _ in range(2):
        assert (await run(resume=[entry | {"payload": {"approved": True}}]))["outcome"] == {"type": "success"}
    assert shop.deps.paid == [("ann", 5)]


@pytest.mark.skipif(
    not (shutil.which("node") and (CLIENT / "node_modules").is_dir()),
    reason="the AG-UI client is not installed: npm install --prefix tests/server/agui",
)
async def test_the_ag_ui_client_chats_edits_approves_and_cancels(shop):
    shop.deps.released.set()
    script = [
        "hold",
        "fail now",
        "pay 5",
        {"status": "resolved", "payload": {"approved": True, "editedArgs": {"amount": "7"}}},
        {"status": "resolved", "payload": {"approved": True}},
        "pay 9",
        {"status": "cancelled"},
    ]
    arguments = [CLIENT / "client.js", f"{shop.url}/api/agents/shop/ag-ui", token("ann"), json.dumps(script)]
    node = await asyncio.create_subprocess_exec("node", *arguments, stdout=asyncio.subprocess.PIPE)
    held, failed, asked, edited, approved, _, cancelled = json.loads((await node.communicate())[0])
    assert held["said"] == ["One moment.", "Done now."]
    assert failed["error"] == "filtered"
    assert "You said fail now" not in failed["said"]  # it was streamed, and taken back
    assert [run["interrupts"][0]["metadata"]["fields"]["amount"]["value"] for run in (asked, edited)] == [
        "5",
        "7",
    ]
    assert approved["interrupts"] == cancelled["interrupts"] == []
    assert shop.deps.paid == [("ann", 7)]

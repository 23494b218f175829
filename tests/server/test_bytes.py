"""One user's bytes are limited, and another user goes on."""

import asyncio
import json

import pytest
from fastapi import APIRouter
from hypothesis import given, strategies as st

from kaopu import Agent, Answer
from kaopu.runtime import drivers
from kaopu.server import App, Limits, Visit, folds, transcripts
from kaopu.server.gate import _count_values
from tests.server.shop import until

LONG = "word " * 6000  # 30 kB


def code(reply):
    return reply.status_code, reply.json().get("code")


def terse():
    return Agent("shop", routes=[lambda text: Answer("Noted.")], memory=False)


@pytest.fixture
async def uploads(open_shop):
    """Opens a shop with a route that holds its upload, in the user's turn, until the shop is released."""

    async def uploads(**limits):
        router, reading = APIRouter(), []

        @router.post("/api/agents/shop/upload")
        async def upload(visit: Visit) -> dict[str, str]:
            async with visit.reading():
                reading.append(visit.user())
                await visit.runtime.deps.released.wait()
            return {}

        shop = await open_shop(apps=[App("shop", router, max_body=25_000_000)], limits=Limits(**limits))
        shop.reading = reading
        shop.upload = lambda client, size: asyncio.create_task(
            client.post("/api/agents/shop/upload", content=bytes(size))
        )
        return shop

    return uploads


async def test_json_is_limited_by_its_values_and_not_by_the_commas_in_its_text(uploads):
    shop = await uploads()
    assert code(await shop.ann.say("hi", **{f"k{n}": 0 for n in range(200_000)})) == (400, "bad_json")
    assert code(await shop.ann.say("hi", images=[[]] * 60_000)) == (400, "bad_json")
    refusal = await shop.ann.say("hi", **{f"k{n}": 0 for n in range(1000)})
    assert "most are unknown" in refusal.json()["detail"]
    assert (await shop.ann.say('",[{\\' * 60_000)).is_success


@given(st.lists(st.text(alphabet='\\",[{a'), min_size=1))
def test_no_string_hides_values_or_adds_any(texts):
    assert _count_values(json.dumps(texts).encode()) == len(texts)


async def test_a_user_has_a_rate_of_bytes_whoever_calls_for_them(open_shop):
    shop = await open_shop(terse(), limits=Limits(burst_bytes=70_000, rate_bytes=1000))
    for client in (shop.ann, shop.backend):
        assert (await client.say(LONG, user_id="ann")).is_success
    for client in (shop.ann, shop.backend):
        refused = await client.say(LONG, user_id="ann")
        assert (*code(refused), refused.headers["retry-after"]) == (429, "rate_limited", "21")
    assert (await shop.ann.say("short")).is_success
    assert (await shop.bob.say(LONG * 3)).is_success  # more than a burst, from a full bucket
    shop.clock.advance(21)
    assert (await shop.ann.say(LONG)).is_success


async def test_large_bodies_share_a_room_and_small_ones_need_none(uploads):
    shop = await uploads(max_bytes=2_500_000, max_bytes_per_user=1_500_000)
    held = [shop.upload(client, 1_000_000) for client in (shop.ann, shop.bob)]
    await until(lambda: len(shop.reading) == 2)
    assert code(await shop.upload(shop.ann, 1_000_000)) == (429, "too_many_open")
    assert code(await shop.upload(shop.backend, 1_000_000)) == (503, "full")
    assert (await shop.ann.say("hi")).is_success
    shop.deps.released.set()
    await asyncio.gather(*held)
    await until(lambda: not shop.app.state.service.bodies.taken)


async def test_a_users_files_are_read_one_at_a_time_and_hold_up_nobody_elses(uploads):
    shop = await uploads()
    sent = [shop.upload(shop.ann, 10) for _ in range(3)]
    assert code(await next(asyncio.as_completed(sent))) == (429, "too_many_open")
    sent.append(shop.upload(shop.bob, 10))
    await until(lambda: "bob" in shop.reading)
    assert shop.reading == ["ann", "bob"]
    shop.deps.released.set()
    assert sorted(reply.status_code for reply in await asyncio.gather(*sent)) == [200, 200, 200, 429]


async def test_a_task_holds_room_for_its_text_until_it_ends(open_shop):
    shop = await open_shop(limits=Limits(max_text_per_user=50_000))
    task = (await shop.ann.say(f"hold {LONG}", "run-async")).json()["task_id"]
    assert code(await shop.ann.say(LONG, "run-async")) == (429, "too_many_open")
    assert (await shop.ann.say("short")).is_success
    assert (await shop.bob.say(LONG)).is_success
    shop.deps.released.set()
    await shop.ann.finished(task)
    assert (await shop.ann.say(LONG)).is_success


async def test_a_full_chat_takes_no_message_on_any_server_and_its_form_can_still_be_approved(open_shop):
    one, other = [await open_shop(limits=Limits(max_chat=100_000)) for _ in range(2)]
    form = (await one.ann.say("pay 5", chat_id="c")).json()["form"]["id"]
    for _ in range(2):
        assert (await one.ann.say(LONG, chat_id="c")).is_success
    assert code(await one.ann.say("hi", chat_id="c")) == (413, "chat_full")
    assert code(await other.ann.say(LONG, chat_id="c")) == (413, "chat_full")
    assert (await one.ann.post(f"/api/forms/{form}/approve")).json()["effects"][0]["status"] == "SUCCESS"
    assert (await one.ann.say(LONG)).is_success


async def test_idle_chats_and_their_views_are_kept_by_their_bytes(open_shop, monkeypatch):
    monkeypatch.setattr(drivers, "CACHED_BYTES", 100_000)
    monkeypatch.setattr(folds, "KEPT_BYTES", 100_000)
    monkeypatch.setattr(folds, "LARGE", 10_000)
    shop = await open_shop(terse())
    for name in "abcdef":
        await shop.ann.say(LONG, chat_id=name)
        await shop.ann.read(f"/api/chats/{name}")
    await until(lambda: not shop.runtime._drivers._busy)
    sizes = [await shop.runtime.chat(name, user="ann").size(load=False) for name in "abcdef"]
    assert (sizes[0], sizes[-1] > len(LONG), sum(sizes) <= 100_000) == (0, True, True)
    views = [chat for chat, _ in shop.app.state.service.transcripts._readings._kept.items()]
    assert views in (["e", "f"], ["d", "e", "f"])
    assert (await shop.ann.say("again", chat_id="a")).is_success


async def test_a_page_of_long_lines_is_cut_short_and_the_pages_hold_them_all(open_shop, monkeypatch):
    monkeypatch.setattr(transcripts, "PAGE", 20_000)
    shop = await open_shop(terse())
    for _ in range(2):
        await shop.ann.say(LONG, chat_id="c")
    pages = [await shop.ann.read("/api/chats/c")]
    while before := pages[0]["next"]:
        pages.insert(0, await shop.ann.read("/api/chats/c", before=before))
    assert [[line["text"] for line in page["lines"]] for page in pages] == [[LONG], ["Noted."]] * 2

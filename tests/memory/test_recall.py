import asyncio
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from sqlalchemy import func, select

from benchmarks.memory import measure
from kaopu.core.errors import InputError
from kaopu.memory import Memories, events
from kaopu.search.stored import VECTORS
from kaopu.store import metadata
from tests.scale.servers import stored


class Topics:
    """Stands in for an embedding model: one direction for animals, and one for all else."""

    name = "topics"

    def __init__(self):
        self.seen = []
        self.gate = asyncio.Event()
        self.gate.set()

    async def embed(self, texts):
        self.seen += texts
        await self.gate.wait()
        return np.array([[1, 0] if "puppy" in text or "dog" in text else [0, 1] for text in texts])


async def ids(found):
    return [item.id for item in await found]


async def erase(database, user):
    def delete(connection):
        for table in (events.table, VECTORS):
            connection.execute(table.delete().where(table.c.owner == user))

    await database.write(delete)
    await database.scrub()


def on_disk(database, text):
    return text.encode() in stored(database.url.render_as_string(hide_password=False))


def vectors(database):
    return database.read(lambda connection: connection.scalar(select(func.count()).select_from(VECTORS)))


async def test_recall_covers_items_and_episodes_of_one_user_only(memories, memory):
    await memory.add_episode("The Oslo hotel was noisy", id="e1", speaker="Ann", at=1_700_000_000)
    await memory.remember("I live in Oslo", confidence=0.9)
    await memories.of("bob").add_episode("Oslo is Bob's secret", id="e1")
    assert [(i.type, i.confidence) for i in await memory.recall("Oslo")] == [("fact", 0.9), ("episode", 1)]
    assert [(i.id, i.speaker, i.at) for i in await memory.recall("noisy")] == [("e1", "Ann", 1_700_000_000)]
    assert await memory.recall("secret") == await memory.recall("") == await memory.recall("Oslo", k=0) == []


async def test_an_item_is_found_by_the_words_that_people_ask_with(memory):
    await memory.remember("我搬到杭州了")
    await memory.remember("我是一名护士")
    assert (await memory.recall("Where do I live?"))[0].value == "杭州"
    assert (await memory.recall("我的职业是什么"))[0].value == "护士"


async def test_an_episode_is_stored_once(memory):
    await asyncio.gather(*(memory.add_episode("hello", id="a") for _ in range(3)))
    with pytest.raises(InputError, match="another text"):
        await memory.add_episode("goodbye", id="a")
    assert await ids(memory.episodes()) == ["a"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("1:56 pm on 8 May, 2023", (2023, 5, 8, 13, 56)),
        ("2023/5/8", (2023, 5, 8)),
        ("May 8th 2023, 9am", (2023, 5, 8, 9)),
        ("2023年5月8日 下午1点半", (2023, 5, 8, 13, 30)),
        ("２０２３年５月８日（星期一）13:56", (2023, 5, 8, 13, 56)),
        ("二〇二三年十二月二十八日", (2023, 12, 28)),
        ("2023年5月", (2023, 5, 1)),
        ("2023.05.08", (2023, 5, 8)),
        (date(2023, 5, 8), (2023, 5, 8)),
    ],
)
async def test_a_time_is_read_as_people_write_it(memory, written, meant):
    assert (await memory.add_episode("x", at=written)).at == datetime(*meant).timestamp()  # noqa: DTZ001


@pytest.mark.parametrize(
    "written",
    [
        "2023-05-08T08:00:00+08:00",
        "8 May 2023 00:00 UTC",
        1683504000000,
        "1683504000",
        datetime(2023, 5, 8, tzinfo=UTC),
    ],
)
async def test_a_zone_or_a_timestamp_is_exact(memory, written):
    assert (await memory.add_episode("x", at=written)).at == 1683504000


async def test_an_answer_is_found_by_its_question_but_not_across_a_long_silence(memory, clock):
    await memory.add_episode("What is your dog called?", id="question", speaker="Bo")
    await memory.add_episode("Biscuit, after my favourite snack.", id="answer", speaker="Ann")
    clock.advance(timedelta(days=1))
    await memory.add_episode("Lovely weather.", id="later", speaker="Bo")
    assert await ids(memory.recall("What is Ann's dog called?")) == ["answer", "question"]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("hike in March 2026", "march"),
        ("3月5日 hike", "march"),
        ("hike yesterday", "late"),
        ("hike in june", "june"),
    ],
)
async def test_a_period_in_the_query_picks_the_episode(memory, clock, query, best):
    for id, at in {"march": "2026-03-05 10:00", "late": clock.now() - 86_400, "june": "2026-06-20"}.items():
        await memory.add_episode("We went for a hike", id=id, at=at)
    assert await ids(memory.recall(query, k=1)) == [best]


async def test_another_processes_write_is_recalled_at_once(memory, store):
    assert await memory.recall("kayak") == []
    program = f"""
import asyncio, os
from kaopu.memory import Memories
from kaopu.store import Database
async def main():
    await (database := Database("{store}")).open()
    await Memories(database).of("ann").add_episode("a red kayak", id="k")
    os._exit(0)
asyncio.run(main())"""
    await asyncio.to_thread(subprocess.run, [sys.executable, "-c", program], check=True)
    assert await ids(memory.recall("kayak")) == ["k"]


async def test_an_index_notices_an_erasure_that_it_was_not_told_of(memory, database):
    await memory.add_episode("a red kayak", id="old")
    assert await memory.recall("kayak")
    await erase(database, "ann")
    await Memories(database).of("ann").add_episode("a blue kayak", id="new")
    assert await ids(memory.recall("kayak")) == ["new"]
    assert not on_disk(database, "red kayak")
    assert metadata.tables["kaopu_memories"] is events.table


async def test_only_the_latest_users_stay_loaded(database):
    memories = Memories(database, max_users=2)
    for user in "abc":
        await memories.of(user).remember(f"note of {user}")
    assert list(memories._loaded) == ["b", "c"]
    assert [item.text for item in await memories.of("a").recall("note")] == ["note of a"]


async def test_forgetting_takes_the_text_out_of_the_files_and_of_other_indexes(memory, say, database, clock):
    other = Memories(database, clock=clock).of("ann")
    turn = await say("I'm allergic to quinoa and eggs", "Noted, no quinoa.")
    await say("Any dinner ideas?", "Since you avoid quinoa, try rice.")
    quinoa, _ = await other.profile()
    assert on_disk(database, "quinoa")
    await memory.forget(quinoa.id)
    await memory.observe([turn])
    assert not on_disk(database, "quinoa")
    assert await other.recall("quinoa") == []
    assert [item.value for item in await other.profile()] == ["eggs"]
    assert [item.text for item in await other.episodes()] == ["Any dinner ideas?"]


async def test_forgetting_does_not_bring_back_an_older_value(memory, say, database):
    await say("我住在北京")
    await say("我搬到上海了")
    await memory.forget((await memory.episodes())[1].id)
    assert await memory.profile() == []
    assert not on_disk(database, "上海")


async def test_an_embedder_finds_by_meaning_and_embeds_each_episode_once(database):
    embedder = Topics()
    memory = Memories(database, embedder).of("ann")
    await memory.add_episode("adopted a puppy", id="pet")
    await memory.add_episode("paid the rent", id="rent")
    assert embedder.seen == []
    assert await ids(memory.recall("dog")) == ["pet"]
    await memory.forget("rent")
    assert await vectors(database) == 1
    assert await ids(Memories(database, embedder).of("ann").recall("dog")) == ["pet"]
    assert embedder.seen.count("adopted a puppy") == 1


async def test_vectors_made_during_an_erasure_do_not_outlive_it(database):
    embedder = Topics()
    memory = Memories(database, embedder).of("ann")
    await memory.add_episode("adopted a puppy")
    embedder.gate.clear()
    recall = asyncio.create_task(memory.recall("puppy"))
    while not embedder.seen:
        await database.read(lambda connection: None)
    await erase(database, "ann")
    embedder.gate.set()
    assert await recall == []
    assert await vectors(database) == 0


async def test_recall_is_lexical_while_the_embedder_is_down(database):
    embedder = Topics()
    embedder.gate = None
    memory = Memories(database, embedder).of("ann")
    await memory.add_episode("adopted a puppy", id="pet")
    assert await ids(memory.recall("puppy")) == ["pet"]


async def test_the_prompt_gets_standing_items_and_only_episodes_that_bear_on_the_query(memory, say):
    await say("我喜欢爬山")
    await say("我对花生过敏")
    await say("我是一名护士")
    await say("订单号是 A7731，放在前台", "好的。")
    await say("The boiler warranty runs out in March", chat="c2")

    async def relevant(query, **where):
        return [item.text for item in await memory.relevant(query, **where)]

    standing = ["我对花生过敏", "我喜欢爬山"]
    assert (
        await relevant("好的，谢谢")
        == await relevant("What is the capital of Peru in the north?")
        == standing
    )
    assert await relevant("我的职业是什么") == [*standing, "我是一名护士"]
    assert await relevant("刚才的订单号是多少", chat="c1", before_turn=4) == standing
    assert await relevant("刚才的订单号是多少", chat="c1", before_turn=5) == [
        *standing,
        "订单号是 A7731，放在前台",
    ]
    assert (await relevant("When does my warranty end?", chat="c1"))[2:] == [
        "The boiler warranty runs out in March"
    ]


async def test_no_number_of_likes_pushes_an_allergy_out_of_the_prompt(memory):
    await memory.remember("I'm allergic to soy")
    for number in range(40):
        await memory.remember(f"I like band{number}")
    items = await memory.relevant("hi")
    assert (len(items), items[0].value, items[1].value) == (24, "soy", "band39")


async def test_evidence_recall_on_locomo(data):
    assert np.mean((await measure(data / "runtime" / "locomo", None, {"conv-43"}))["all"]) > 0.78

import json
from dataclasses import asdict
from datetime import timedelta

import pytest
from hypothesis import given, strategies as st

from kaopu.core.errors import InputError, NotFound
from kaopu.memory import Memories, Memory, Turn, events
from kaopu.memory.profile import fold
from kaopu.memory.rules import key_of
from kaopu.store import Database
from kaopu.testing.clock import FakeClock


async def texts(found):
    return [item.text for item in await found]


@pytest.mark.parametrize(
    ("old", "new", "query"),
    [
        ("我喜欢吃辣", "我现在不吃辣的了", "能吃辣吗"),
        ("I love spicy food", "I no longer like spicy dishes", "spicy"),
    ],
)
async def test_a_changed_taste_is_recalled_and_the_old_one_stays_in_history(memory, say, old, new, query):
    await say(old, f"Noted: {old}")
    await say(new)
    [item] = await memory.recall(query)
    assert (item.text, item.negated, item.chat, item.turn) == (new, True, "c1", 2)
    assert [(v.text, v.status) for v in await memory.history(item.id)] == [
        (old, "replaced"),
        (new, "current"),
    ]


@pytest.mark.parametrize("correction", ["不对，我住在上海", "说错了，是上海", "我搬到上海了"])
async def test_a_corrected_city_replaces_and_a_relatives_does_not(memory, say, correction):
    await say("我住在北京", "好的，你住在北京。")
    await say(correction)
    await say("我妈妈住在广州")
    assert [(item.key, item.value) for item in await memory.profile()] == [("home", "上海")]
    assert "北京" not in "".join(await texts(memory.recall("我住在哪里？北京吗")))


async def test_a_corrected_clause_is_cut_from_an_episode_that_says_more(memory, say):
    await say("I live in Leeds. Which pension fund has the lowest fees for freelancers?")
    await say("I moved to York")
    [item] = await memory.recall("pension fees")
    assert item.status == "outdated"
    assert "Leeds" not in item.text
    assert await memory.recall("Leeds") == []


async def test_recalled_memories_said_back_by_the_assistant_change_nothing(memory, say):
    await memory.remember("I am allergic to peanuts", source="tool", confidence=0.7)
    before = await memory.profile(candidates=True)
    for _ in range(20):
        await say("What else?", "I am allergic to peanuts, you said.", tools=[("crm", "I live in Oslo")])
    assert await memory.profile(candidates=True) == before


async def test_sets_add_and_a_member_can_be_withdrawn(memory):
    await memory.remember("I'm allergic to peanuts")
    await memory.remember("shellfish", key="Allergies")
    await memory.remember("I am not allergic to peanut anymore")
    assert [(i.key, i.negated) for i in await memory.profile()] == [("allergy", True), ("allergy", False)]


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("The user likes spicy food", "User no longer likes spicy food", None),
        ("用户住在北京", "用户搬到了上海", None),
        ("我住在北京朝阳区", "我不住北京了", None),
        ("Keeps a meatless kitchen", "I am not vegetarian anymore", "diet"),
    ],
)
async def test_what_a_program_remembers_replaces_as_a_users_words_do(memory, old, new, key):
    await memory.remember(old, key)
    await memory.remember(new, key)
    assert await texts(memory.profile()) == [new]


async def test_denying_another_value_leaves_the_held_one(memory, say):
    await say("我住在上海")
    await say("我不住北京")
    assert await texts(memory.profile()) == ["我住在上海"]
    assert await memory.rollback("home") is None


@pytest.mark.parametrize("weak", [{"source": "tool"}, {"confidence": 0.6}, {"source": "a rumour"}])
async def test_a_weaker_statement_waits_until_it_is_repeated(memory, weak):
    await memory.remember("Lives in Oslo", key="home_city")
    assert (await memory.remember("Lives in Bergen", key="home_city", **weak)).status == "candidate"
    assert await texts(memory.recall("lives in Bergen")) == ["Lives in Oslo"]
    await memory.remember("Lives in Bergen", key="home_city", **weak)
    assert await texts(memory.recall("lives")) == ["Lives in Bergen"]


async def test_confirming_and_rolling_back_are_explained(memory):
    item = await memory.remember("gold", key="tier")
    await memory.remember("silver", key="tier", source="model")
    confirmed = await memory.confirm(item.id)
    assert (confirmed.text, confirmed.source, confirmed.confidence) == ("silver", "user", 1)
    assert (await memory.rollback("tier")).text == "gold"
    assert [(c.outcome, c.text) for c in await memory.explain(item.id)] == [
        ("new", "gold"),
        ("weaker", "silver"),
        ("confirmed", "silver"),
        ("rolled_back", "silver"),
    ]
    assert await memory.rollback(item.id) is None
    assert await memory.recall("tier gold silver") == []


async def test_old_news_that_arrives_late_replaces_nothing(memory):
    await memory.remember("I live in Oslo", at="2026-05-01")
    await memory.remember("I live in Bergen", at="2024-05-01")
    assert await texts(memory.profile()) == ["I live in Oslo"]


async def test_passing_matters_fade_and_preferences_do_not(memory, say, clock):
    await say("我感冒了", "感冒要多休息。")
    await say("我喜欢喝茶")
    clock.advance(timedelta(days=7))
    assert [round(item.confidence, 2) for item in await memory.profile()] == [0.5, 1]
    clock.advance(timedelta(days=1000))
    assert await texts(memory.recall("感冒 喝茶")) == ["我喜欢喝茶"]


async def test_restating_refreshes(memory, say, clock):
    await say("I have a cold")
    clock.advance(timedelta(days=10))
    await say("I still have a cold")
    clock.advance(timedelta(days=10))
    assert await texts(memory.profile()) == ["I still have a cold"]


async def test_an_expired_item_gives_way_to_a_weaker_one(memory, clock):
    await memory.remember("room 12", key="room", expires=clock.now() + 60)
    clock.advance(60)
    assert await memory.recall("room") == []
    assert (await memory.remember("room 9", key="room", source="tool")).status == "current"


@pytest.mark.parametrize(
    "arguments",
    [{"text": " "}, {"text": None}, {"text": "x" * 100_001}, {"confidence": 2}, {"confidence": float("nan")},
     {"type": "eternal"}, {"at": "whenever"}, {"key": ""}],
)  # fmt: skip
async def test_bad_input_is_refused_and_nothing_is_stored(memory, arguments):
    with pytest.raises(InputError):
        await memory.remember(**{"text": "fine", **arguments})
    assert (await memory.export())["events"] == []


async def test_an_item_survives_json(memory):
    item = await memory.remember("我感冒了")
    assert Memory(**json.loads(json.dumps(asdict(item)))) == item


SAYINGS = [
    "我住在北京",
    "我住在上海",
    "我不住上海了",
    "我喜欢吃辣",
    "我不吃辣",
    "我感冒了",
    "我对花生和虾过敏",
    "不要香菜",
]
STEPS = st.one_of(
    st.tuples(
        st.just("remember"), st.sampled_from(SAYINGS), st.sampled_from(["user", "tool"]), st.floats(0, 1)
    ),
    st.tuples(st.just("say"), st.sampled_from(SAYINGS)),
    st.tuples(st.sampled_from(["confirm", "rollback", "forget", "wait"]), st.integers(0, 20)),
)


@given(st.lists(STEPS, max_size=14))
async def test_the_profile_always_equals_the_fold_of_its_events(steps):
    database, clock = Database("sqlite://"), FakeClock()
    await database.open()
    writer, reader = (Memories(database, clock=clock).of("ann") for _ in range(2))
    for number, (action, *arguments) in enumerate(steps):
        if action == "remember":
            await writer.remember(arguments[0], None, *arguments[1:])
        elif action == "say":
            await writer.observe([Turn("c", number, clock.now(), arguments[0])])
        elif action == "wait":
            clock.advance(timedelta(days=arguments[0]))
        elif items := await writer.profile(candidates=True):
            await getattr(writer, action)(items[arguments[0] % len(items)].id)
        stream = await database.read(lambda connection: events.read(connection, "ann"))
        held = [item for item in fold(stream).items(clock.now()) if item.status == "current"]
        assert await writer.profile() == await reader.profile() == held
        singles = [item.key for item in held if not key_of(item.key).many]
        assert len(set(singles)) == len(singles)
        assert {i for i in await reader.recall("".join(SAYINGS), k=50) if i.type != "episode"} <= set(held)
    assert await reader.profile() == await reader.rebuild()
    await database.close()


async def test_an_unknown_id_or_another_users_is_not_found(memories, memory):
    item = await memories.of("bob").remember("I live in Oslo")
    for action in (memory.explain, memory.confirm, memory.rollback, memory.forget):
        with pytest.raises(NotFound):
            await action(item.id)

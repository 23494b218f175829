"""What 0.1.0 stored of memory and erasures, after the migration that keeps agents apart."""

import json

import pytest
from sqlalchemy import text

from kaopu import Agent
from kaopu.memory.profile import Statement
from kaopu.store import Database, migrations
from tests.runtime.kit import until

_CHAT = text("INSERT INTO kaopu_streams (name, owner, agent, head) VALUES (:chat, :owner, :agent, 0)")
_MEMORY = text("INSERT INTO kaopu_memories (owner, at, type, data) VALUES ('u', :at, :type, :data)")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
async def old(request, tmp_path, monkeypatch):
    """An open database with the tables of 0.1.0, and its URL."""
    url = (
        request.getfixturevalue("postgres") if request.param == "postgres" else f"sqlite:///{tmp_path}/old.db"
    )
    released = migrations._modules()[:9]
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "_modules", lambda: released)
        await (database := Database(url)).open()
    yield database, url
    await database.close()


async def test_stored_items_go_to_the_agent_of_their_chat(old, start):
    def stated(key, value, chat):
        return "stated", Statement(f"My {key} is {value}", key, value).event(0, chat=chat, turn=1).data

    events = [
        stated("home", "Leeds", "c1"),
        stated("home", "York", "c2"),
        ("rolled_back", {"id": "item-1"}),
        stated("condition", "diabetes", "c1"),
        stated("name", "Ann", None),
        stated("allergy", "soy", "another user's"),
        *[("episode", {"text": "Two kayaks", "source": "user", "chat": "c2", "turn": 1})] * 1001,
    ]

    def fill(db):
        chats = [("c1", "u", "doctor"), ("c2", "u", "shop"), ("another user's", "v", "doctor")]
        db.execute(_CHAT, [dict(zip(("chat", "owner", "agent"), chat, strict=True)) for chat in chats])
        db.execute(_MEMORY, [{"at": 1, "type": type, "data": json.dumps(data)} for type, data in events])

    await old[0].write(fill)
    runtime = await start([Agent("doctor"), Agent("shop")], store=old[1])

    async def known(agent):
        memory = runtime.memory("u", agent=agent)
        return [item.value for item in await memory.profile()], len(await memory.episodes())

    assert await known(None) == (["Leeds", "diabetes", "Ann", "soy"], 1001)
    assert await known("doctor") == (["Leeds", "diabetes", "Ann", "soy"], 0)
    assert await known("shop") == (["Ann", "soy"], 1001)


async def test_an_erasure_that_was_waiting_is_finished_and_can_be_made_again(old, start):
    def fill(db):
        db.execute(_MEMORY, {"at": 1, "type": "episode", "data": '{"text": "Two kayaks"}'})
        rows = "('erased-1', NULL, true, 1), ('erased-2', 'u', false, 2)"
        db.exec_driver_sql(f"INSERT INTO kaopu_erasures VALUES {rows}")

    await old[0].write(fill)
    runtime = await start(Agent("a"), store=old[1])
    await until(runtime.erasures)
    assert [one.pseudonym for one in await runtime.erasures()] == ["erased-2"]
    assert await runtime.memory("u").episodes() == []

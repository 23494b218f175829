import asyncio
import dataclasses
from contextlib import suppress
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from sqlalchemy import Column, ForeignKey, Table, Text, insert, select
from sqlalchemy.exc import DBAPIError

from kaopu import Agent, Answer, Confirm, NotFound, Unsettled, tool
from kaopu.core.events import EVENTS, TurnsRemembered
from kaopu.store import Database, erasure, metadata, sealing
from kaopu.store.archive import Archive
from kaopu.store.tables import erasures
from kaopu.testing import Call, FakeClock, ScriptedModel
from tests.runtime.kit import PAY, Bank, Gate, recorded, until
from tests.scale.servers import stored


@pytest.fixture
def declare():
    """Declares an app's table for the length of one test."""
    declared = []

    def declare(name, *columns, **options):
        keys = Column("id", Text, primary_key=True), Column("owner", Text)
        declared.append(Table(name, metadata, *keys, *columns, **options))
        return declared[-1]

    yield declare
    for table in declared:
        metadata.remove(table)


async def erased_from(runtime, *tables):
    def fill(db):
        for table in tables:
            table.create(db)
            db.execute(insert(table), [dict.fromkeys(table.c.keys(), user) for user in "uv"])

    await runtime.database.write(fill)
    assert await runtime.erase(user="u")
    left = await runtime.database.read(lambda db: [db.scalars(select(t.c.owner)).all() for t in tables])
    return left == [["v"]] * len(tables)


async def test_rows_that_refer_to_each_other_are_erased(start, declare):
    tables = [declare("shop_b")]
    for name in ("shop_a", "shop_c"):
        tables.append(declare(name, Column("part_of", ForeignKey(tables[-1].c.id))))
    assert await erased_from(await start(Agent("a")), *tables)


@pytest.mark.postgres
async def test_a_table_in_another_schema_is_erased(start, declare, migrated):
    runtime = await start(Agent("a"), store=migrated)
    await runtime.database.write(lambda db: db.exec_driver_sql("CREATE SCHEMA shop").close())
    assert await erased_from(runtime, declare("orders", schema="shop"))


async def test_an_erasure_that_keeps_failing_holds_up_no_other(start, store):
    def erase(user, pseudonym):
        if user != "b":
            raise OSError("The app's files cannot be reached.")

    await (database := Database(store)).open()
    await database.write(lambda db: [erasure.request(db, user, 0) for user in "abc"])
    await database.close()
    runtime = await start(Agent("a"), deps=SimpleNamespace(erase=erase))

    async def only_the_failing_wait():
        return set(await runtime.database.read(erasure.ready)) == {"a", "c"}

    await until(only_the_failing_wait)


async def test_another_apps_process_does_not_take_over_an_erasure_that_has_just_been_asked_for(
    start, monkeypatch
):
    told = []
    ours = await start(Agent("a"), deps=SimpleNamespace(erase=lambda user, pseudonym: told.append(user)))
    theirs, write = await start(Agent("b")), ours.database.write

    async def then_they_look(work, **options):
        result = await write(work, **options)
        await theirs._eraser.finish_open()
        return result

    monkeypatch.setattr(ours.database, "write", then_they_look)
    assert await ours.erase(user="u")
    assert told == ["u"]


async def test_a_request_stays_open_if_the_rows_cannot_be_deleted(start, monkeypatch):
    runtime = await start(Agent("a"))
    monkeypatch.setattr(erasure, "erase", lambda db, **_: db.exec_driver_sql("DELETE FROM nowhere"))
    with pytest.raises(DBAPIError):
        await runtime.erase(user="u")
    assert await runtime.database.read(lambda db: db.scalars(select(erasures.c.waiting)).all()) == ["u"]


async def parked(runtime, chat="c"):
    outcome = await runtime.chat(chat, user="gone-user").send("Pay for the quokka")
    assert isinstance(outcome, Unsettled)
    return outcome.effects[0].key


async def finished(runtime):
    async def nobody_waits():
        return not any(await runtime.database.read(lambda db: db.scalars(select(erasures.c.waiting)).all()))

    await until(nobody_waits)


async def settle(runtime, key):
    with suppress(NotFound):  # the erasure may be quicker than the answer
        await runtime.settle(key, happened=True, operator="ops", reason="On the statement.")
    await finished(runtime)


@pytest.mark.parametrize("archived", [False, True])
async def test_only_the_record_of_an_effect_in_doubt_waits(start, store, archived):
    bank, look = Bank(None, "lost"), tool(lambda about: "A quokka. " * 300, name="look")
    earlier, later = (Call("pay", payee="quokka", amount=amount) for amount in "12")
    script = ["Hi, quokka.", Call("look", about="quokka"), earlier, "Paid the quokka.", PAY, later]
    clock = FakeClock(datetime(2020, 1, 15, tzinfo=UTC))
    runtime = await start(one := bank.agent(script, tools=[look], confirm=False), clock=clock)
    for name in ("other", "c"):
        await (chat := runtime.chat(name, user="gone-user")).send("I like quokka. Never mention a quokka.")
        await recorded(chat, TurnsRemembered)
    archive = Archive(runtime.database)
    assert not archived or (await archive.move()).rows
    key = await parked(runtime)
    assert isinstance(await chat.send("And the quokka again"), Confirm)

    assert not await runtime.erase(user="gone-user")
    assert await runtime.memory("gone-user").episodes() == await chat.journal() == []
    await archive.restore_chats()
    assert b"quokka" not in stored(store)
    (case,) = await runtime.reconcile()
    assert (case.key, case.owner, "张三" in case.label) == (key, "gone-user", True)

    await settle(runtime, key)
    await runtime.database.scrub()
    assert not [word for word in ("gone-user", "张三") if word.encode() in stored(store)]
    assert (len(bank.requests), len(one.models[0].requests)) == (2, len(script))


async def test_settling_deletes_nothing_that_came_after_the_request(start):
    runtime = await start(Bank("lost").agent([PAY, "Hello.", PAY], confirm=False))
    key = await parked(runtime)
    assert not await runtime.erase(user="gone-user")
    chats = [runtime.chat(name, user="gone-user") for name in ("c", "new")]
    assert await chats[0].send("I live in Leeds") == Answer("Hello.")
    assert (await chats[1].send("Pay")).outstanding == (key,)
    await settle(runtime, key)
    assert all([await chat.journal() for chat in chats])
    assert [item.value for item in await runtime.memory("gone-user").profile()] == ["Leeds"]


async def test_asking_again_erases_what_came_after_the_first_request(start, store):
    runtime = await start(Bank("lost").agent([PAY, "Hello."], confirm=False))
    key = await parked(runtime)
    assert not await runtime.erase(user="gone-user")
    await runtime.chat(user="gone-user").send("I like numbats")
    assert not await runtime.erase(user="gone-user")
    assert b"numbat" not in stored(store)
    await settle(runtime, key)


async def test_a_request_that_is_carried_out_late_spares_the_chats_begun_since(start):
    runtime = await start(Agent("a"), clock=(clock := FakeClock()))
    chats, asked = [runtime.chat(name, user="u") for name in ("old", "new")], clock.now() + 1
    for chat in chats:
        await chat.send("Hello")
        clock.advance(2)
    await runtime.database.write(lambda db: erasure.request(db, "u", asked))
    await finished(runtime)
    assert [bool(await chat.journal()) for chat in chats] == [False, True]


async def test_the_lookup_still_knows_the_user_and_the_apps_write_gets_the_pseudonym(start, declare):
    tables = declare("shop_ledger", info={"erase": "pseudonym"}), declare("shop_receipts")
    found = set()

    def book(ctx, db, key):
        for table in tables:
            db.execute(insert(table).values(id=key, owner=ctx.user))

    def find(ctx, key):
        return {"receipt": key} if ctx.user in found else None

    runtime = await start(Bank("pending").agent([PAY], confirm=False, lookup=find, on_success=book))
    await runtime.database.write(lambda db: [table.create(db) for table in tables])
    await parked(runtime)
    assert not await runtime.erase(user="gone-user")
    found.add("gone-user")
    with suppress(NotFound):
        await runtime.reconcile()
    await finished(runtime)
    left = await runtime.database.read(lambda db: [db.scalars(select(t.c.owner)).all() for t in tables])
    assert [[owner[:7] for owner in owners] for owners in left] == [["erased-"], []]


async def test_only_the_deps_that_an_effect_in_doubt_needs_are_told_late(start):
    told = []
    deps = {
        name: SimpleNamespace(erase=lambda user, pseudonym, name=name: told.append(name))
        for name in ("teller", "shop")
    }
    agents = [Bank("lost").agent([PAY], confirm=False), Agent("shop", ScriptedModel([]))]
    key = await parked(runtime := await start(agents, agent_deps=deps))
    assert not await runtime.erase(user="gone-user")
    assert told == ["shop"]
    await settle(runtime, key)
    assert told == ["shop", "teller"]


@pytest.mark.parametrize("elsewhere", [False, True])
async def test_an_effect_on_its_way_is_heard_out_and_needs_no_operator(start, store, elsewhere):
    bank = Bank(gate := Gate())
    runtime = await start(bank.agent([PAY], confirm=False))
    sent = await gate.during(runtime.chat("c", user="gone-user").send("I like quokka"))
    assert not await (await start(Agent("b")) if elsewhere else runtime).erase(user="gone-user")
    await until(runtime.cases)
    gate.opened.set()
    await asyncio.gather(sent, return_exceptions=True)
    await finished(runtime)
    await runtime.database.scrub()
    assert (len(bank.paid), b"gone-user" in stored(store)) == (1, False)


async def test_a_restored_backup_erases_the_same_users_again(start, store, tmp_path):
    told, clock = [], FakeClock()
    deps = SimpleNamespace(erase=lambda user, pseudonym: told.append((user, pseudonym)))
    lost = await start(Agent("a"), store=f"sqlite:///{tmp_path / 'lost.db'}", deps=deps, clock=clock)
    restored = await start(Agent("a"), deps=deps, clock=clock)
    for runtime in (lost, restored):
        await runtime.chat(user="gone-user").send("I like quokka")
        await runtime.memory("gone-too").remember("I like quokka")
        await runtime.chat("kept", user="kept-user").send("Hello")
    for user in ("gone-user", "gone-too", "gone-before-the-backup"):
        await lost.erase(user=user)
    tombstones = await lost.erasures()
    assert "gone" not in str(tombstones)

    assert await restored.erase_again(tombstones) == 2
    assert not [word for word in (b"quokka", b"gone-") if word in stored(store)]
    assert await restored.chat("kept", user="kept-user").journal()
    assert sorted(told[3:]) == sorted(told[:2])
    assert await restored.erasures() == tombstones

    await restored.memory("gone-user").remember("I am back")
    assert await restored.erase_again(tombstones) == 0
    assert await restored.memory("gone-user").profile()


def test_each_field_of_an_event_is_either_emptied_by_sealing_or_known_to_hold_no_words():
    emptied = sealing._WORDS | {"outcome", "stages", "calls", "choice", "problem"}
    names = (
        "id trace question form user key operator frame call name attention answers declined lifted hidden "
        "cards model usage turns cause stage kind of target then code version verdict basis uptime"
    )
    fields = (field for kind in EVENTS.values() for field in dataclasses.fields(kind))
    unknown = {field.name for field in fields if field.type not in ("int", "float", "bool")}
    assert unknown - emptied - set(names.split()) == set()

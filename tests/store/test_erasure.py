from types import SimpleNamespace

import pytest
from sqlalchemy import Column, ForeignKey, Table, Text, insert, select
from sqlalchemy.exc import DBAPIError

from kaopu import Agent
from kaopu.store import Database, erasure, metadata
from kaopu.store.tables import erasures
from tests.runtime.kit import until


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

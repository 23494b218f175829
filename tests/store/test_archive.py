import asyncio
import secrets
import signal
import subprocess
import sys
import tracemalloc
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, strategies as st
from sqlalchemy import (
    JSON,
    Column,
    Computed,
    Date,
    DateTime,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    Numeric,
    PickleType,
    Table,
    Text,
    create_engine,
    delete,
    func,
    insert,
    select,
    text,
    update,
)
from typer.testing import CliRunner

from kaopu import Agent, Answer, ConfigError, InputError, NotFound, NotOwner, StoreError
from kaopu.cli import app
from kaopu.core import events as ev
from kaopu.runtime.follow import Follower
from kaopu.store import Database, copying, metadata
from kaopu.store.archive import Archive, archive_by, archived, packs
from kaopu.store.journal import Address, Commit, Journal
from kaopu.store.tables import archive, blobs, events, followers
from kaopu.testing import FakeClock
from tests.runtime.kit import PAY, Bank, until
from tests.scale.servers import stored

LONG = "很长的话。" * 500
THEN = datetime(2020, 1, 15, tzinfo=UTC)


def echo():
    return Agent("a", routes=[lambda ctx, text: Answer(f"heard {text[:9]}")], memory=False)


def rows(database, table):
    return database.read(lambda db: db.execute(select(table).order_by(*table.primary_key)).all())


def change(database, statement):
    return database.write(lambda db: db.execute(statement).close())


async def kaopu(*arguments):
    return await asyncio.to_thread(CliRunner().invoke, app, list(map(str, arguments)))


@pytest.fixture
async def database(store):
    await (database := Database(store)).open()
    yield database
    await database.close()


@pytest.fixture
async def old(start):
    """A runtime whose clock stands in January 2020, with one chat."""
    runtime = await start(echo(), clock=FakeClock(THEN))
    await runtime.chat("c", user="u").send(LONG, id="m")
    return runtime


async def test_a_month_leaves_the_tables_reads_the_same_and_returns_as_it_was(old):
    database, chat = old.database, old.chat("c", user="u")
    before, journal = [await rows(database, table) for table in (events, blobs)], await chat.journal()
    moved = await Archive(database).move()
    assert moved.rows == {("2020-01", "kaopu_blobs"): 1, ("2020-01", "kaopu_events"): len(journal)}
    assert [await rows(database, table) for table in (events, blobs)] == [[], []]
    assert (await chat.journal(), await chat.verify()) == (journal, None)
    assert (await Archive(database).move()).rows == {}
    assert await Archive(database).restore("2020-1") == moved.rows
    assert [await rows(database, table) for table in (events, blobs, archive)] == [*before, []]


async def test_a_user_goes_on_with_an_archived_chat_and_a_repeated_id_counts_once(old, start):
    await Archive(old.database).move()
    old.clock.advance(timedelta(31))
    other = await start(echo(), clock=old.clock)
    first = await other.chat("c", user="u").send(LONG, id="m")
    assert await rows(old.database, events) == []
    with pytest.raises(InputError):
        await other.chat("c", user="u").send("other words", id="m")
    with pytest.raises(NotOwner):
        await other.chat("c", user="stranger").send("hello")
    assert (await old.chat("c", user="u").send(LONG)).text == first.text  # from a state that it had cached
    await other.chat("c", user="u").send("again")
    journal = await old.chat("c", user="u").journal()
    assert [e.event.text for e in journal if isinstance(e.event, ev.UserSaid)] == [LONG, LONG, "again"]

    await Archive(old.database).move()
    for month in ("2020-02", "2020-01"):
        assert await old.chat("c", user="u").journal() == journal
        await Archive(old.database).restore(month)
    assert await old.chat("c", user="u").journal() == journal


async def test_an_archived_input_is_not_recorded_again(database):
    journal, chat = Journal(database), Address("c", "u", "a")
    stream = await journal.commit(
        Commit(chat, None, 0, 5, "d", [ev.UserSaid("m", "hi", "t")], lease=(None, None))
    )
    assert (await Archive(database).move()).rows
    await journal.record(chat, stream, [ev.UserSaid("m", "hi", "t"), ev.UserSaid("n", "hi", "t")], 6)
    assert [(entry.seq, entry.event.id) for entry in (await journal.read(chat))[1]] == [(1, "m"), (2, "n")]


async def test_a_chat_that_is_recent_or_has_something_pending_stays(start):
    clock, bank = FakeClock(THEN), Bank("pending")
    runtime = await start(bank.agent([PAY, PAY], lookup=bank.find), clock=clock)
    await runtime.chat("form", user="a").send("pay")
    await (chat := runtime.chat("unsettled", user="b")).approve((await chat.send("pay")).id)
    for name, lease in {"held": ("d", 1e10), "timer": (None, 1e10), "idle": (None, None)}.items():
        commit = Commit(Address(name, "c", "x"), None, 0, clock.now(), "d", [ev.TurnStarted(1)], lease=lease)
        await runtime.journal.commit(commit)
    early, due = (FakeClock(datetime(2020, *day, tzinfo=UTC)) for day in ((4, 30), (5, 1)))
    assert (await Archive(runtime.database, early).move()).rows == {}
    with pytest.raises(InputError, match="2020-01 or earlier"):
        await Archive(runtime.database, early).move("2020-02")
    moved = await Archive(runtime.database, due).move()
    assert (moved.rows, moved.left) == ({("2020-01", "kaopu_events"): 1}, 4)


async def test_a_projection_gets_every_event_once_whether_it_is_behind_or_new(old):
    everything = [row.position for row in await rows(old.database, events)]
    await change(old.database, insert(followers).values(name="slow", position=everything[0]))
    moved = await Archive(old.database).move()
    assert (moved.rows, moved.behind) == ({}, ["slow"])
    slow, new = [], []
    await old.follow("slow", lambda db, record: slow.append(record.position)).catch_up()
    assert (await Archive(old.database).move()).rows
    await old.follow("new", lambda db, record: new.append(record.position)).catch_up()
    assert (slow, new) == (everything[1:], everything)


async def test_a_projection_that_begins_again_waits_for_the_archived_events(old, database, monkeypatch):
    everything, seen = [row.position for row in await rows(database, events)], []
    here, there = (
        Follower(one, "f", lambda db, records: seen.extend(record.position for record in records))
        for one in (database, old.database)
    )
    await there.catch_up()
    await Archive(database).move()
    await old.chat("d", user="v").send("hello")
    everything += [row.position for row in await rows(database, events)]
    await change(database, delete(followers))
    seen.clear()
    with monkeypatch.context() as patch:
        patch.setattr(packs, "unpack", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            await here.catch_up()
    await there.catch_up()
    assert seen == everything


async def test_a_long_chat_moves_a_pack_at_a_time(database, monkeypatch):
    journal, chat = Journal(database), Address("c", "u", "a")
    said = [ev.UserSaid(f"m{n}", secrets.token_hex(25_000), "t") for n in range(100)]
    await journal.commit(Commit(chat, None, 0, 5, "d", said, lease=(None, None)))
    monkeypatch.setattr(packs, "LARGEST", 100_000)
    for step in (Archive(database).move, Archive(database).restore_chats):
        tracemalloc.start()
        await step()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 3_000_000
        assert [entry.event for entry in (await journal.read(chat))[1]] == said


async def test_erasure_reaches_the_archive(old, store):
    await old.chat("d", user="v").send("hello")
    await Archive(old.database).move()
    theirs = [row.data for row in await rows(old.database, archive) if row.owner == "u"]
    assert await old.erase(user="u")
    assert [row.owner for row in await rows(old.database, archive)] == ["v"]
    assert not any(trace in stored(store) for trace in (*theirs, "很长".encode()))
    await Archive(old.database).restore("2020-01")
    assert await old.chat("c", user="u").journal() == []


@pytest.mark.parametrize(
    "harm", [delete(archive), update(archive).values(data=b"x")], ids=["lost", "damaged"]
)
async def test_half_a_journal_is_never_folded(old, harm):
    await Archive(old.database).move()
    await old.chat("c", user="u").send("more")
    await change(old.database, harm)
    with pytest.raises(StoreError, match="backup"):
        await old.chat("c", user="u").state()


KILLED = """
import asyncio, os, sys
from kaopu.store import Database
from kaopu.store.archive import Archive, moving, packs

def dying(real, calls=[]):
    def call(*arguments):
        result = real(*arguments)
        calls.append(1)
        return os.kill(os.getpid(), 9) if len(calls) == 4 else result
    return call

async def main(store, month=None):
    moving.BATCH, name = 2, "unpack" if month else "put"
    setattr(packs, name, dying(getattr(packs, name)))
    await (database := Database(store)).open()
    await (Archive(database).restore(month) if month else Archive(database).move())

asyncio.run(main(*sys.argv[1:]))
"""


async def test_a_kill_loses_nothing_and_two_processes_may_finish_the_job(old, store, database):
    for number in range(5):
        await old.chat(user=f"u{number}").send("hello")
    before = await rows(database, events)
    for month in ([], ["2020-01"]):
        killed = await asyncio.to_thread(subprocess.run, [sys.executable, "-c", KILLED, store, *month])
        assert killed.returncode == -signal.SIGKILL
        cold = sum(held.rows for held in await Archive(database).months() if held.table == events.name)
        assert 0 < cold == len(before) - len(await rows(database, events)) < len(before)
        both = Archive(database), Archive(old.database)
        await asyncio.gather(*(one.restore_chats() if month else one.move() for one in both))
        assert await rows(database, events) == (before if month else [])


async def test_chats_go_on_while_they_are_archived_and_restored(old, database, monkeypatch):
    monkeypatch.setattr("kaopu.store.archive.moving.LONGEST", 0)

    async def talk(name):
        for number in range(6):
            assert isinstance(await old.chat(name, user=name).send(f"{number}{LONG}"), Answer)
        return (await old.chat(name, user=name).state()).history

    talking = asyncio.gather(*map(talk, "xyz"))

    async def churn():
        await Archive(database).move()
        await Archive(database).restore_chats()
        return talking.done()

    await until(churn)
    assert [len(history) for history in await talking] == [12] * 3


@pytest.mark.sqlite
@pytest.mark.postgres
async def test_a_backup_and_a_copy_hold_the_archive(old, store, postgres, start, tmp_path):
    journal = await old.chat("c", user="u").journal()
    await Archive(old.database).move()
    await copying.backup(Database(store), tmp_path / "backup.db")
    await copying.copy(Database(f"sqlite:///{tmp_path / 'backup.db'}"), Database(postgres))
    for url in (f"sqlite:///{tmp_path / 'backup.db'}", postgres):
        runtime = await start(echo(), store=url)
        await runtime.chat("c", user="u").send("more")
        await Archive(runtime.database).restore("2020-01")
        assert (await runtime.chat("c", user="u").journal())[: len(journal)] == journal


@pytest.mark.sqlite
async def test_the_commands(old, store, tmp_path):
    async def db(*arguments):
        result = await kaopu("db", *arguments, "--store", store)
        return result.exception or result.output

    replayed = (await kaopu("replay", "c", "--store", store)).output
    assert "Archived 0 rows" in await db("archive", "--before", "2020-01")
    assert "kaopu_events" in await db("archive")
    assert (await db("months")).startswith("2020-01")
    assert (await kaopu("replay", "c", "--store", store)).output == replayed
    assert isinstance(await db("restore", "2020-02"), NotFound)
    assert isinstance(await db("restore", "2020-13"), InputError)
    assert "Restored" in await db("restore", "2020-01")
    assert "Nothing" in await db("months")
    assert isinstance((await kaopu("db", "archive", "--data", tmp_path / "typo")).exception, NotFound)


@pytest.fixture
def declare():
    """Declares an app's table for the length of one test."""
    declared = []

    def declare(*columns, numbered=False, **options):
        keys = Column("id", Integer, primary_key=True, autoincrement=numbered), Column("owner", Text)
        declared.append(Table(f"orders_{len(declared)}", metadata, *keys, *columns, **options))
        return declared[-1]

    yield declare
    for table in declared:
        metadata.remove(table)


async def test_an_apps_own_table_joins_by_a_date_a_time_or_seconds(database, declare):
    times = [
        THEN,
        datetime(2020, 1, 31, 23, 59, tzinfo=UTC),
        datetime(2020, 2, 1, tzinfo=UTC),
        datetime.now(UTC),
    ]
    kinds = {Date: datetime.date, DateTime(timezone=True): lambda when: when, Double: datetime.timestamp}
    for kind, value in kinds.items():
        table = declare(Column("at", kind), Column("price", Numeric(8, 2)), Column("note", JSON))
        archive_by(table.c.at, only=table.c.id > 0)
        await database.write(table.create)
        given = [
            {"id": n, "owner": "u", "at": value(at), "price": Decimal("9.90")} for n, at in enumerate(times)
        ]
        await change(database, insert(table).values(given))
        before = await rows(database, table)
        await Archive(database).move()
        assert [row.id for row in await rows(database, table)] == [0, 3]
        found = await database.read(lambda db, table=table: archived(db, table, "u", date(2020, 2, 9)))
        assert found == [before[2]._asdict()]
        for month in ("2020-01", "2020-02"):
            await Archive(database).restore(month)
        assert await rows(database, table) == before
        assert await database.read(lambda db, table=table: db.scalar(select(func.count(table.c.note)))) == 0


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("ALTER TABLE orders_0 ADD COLUMN more TEXT", "the column more"),
        (
            "CREATE TABLE lines (id INTEGER REFERENCES orders_0 (id) ON DELETE CASCADE)",
            "foreign key of lines",
        ),
        ("SELECT 1", "would not come back the same"),
    ],
)
@pytest.mark.sqlite
async def test_a_table_that_would_lose_something_is_refused(database, declare, statement, reason):
    table = declare(Column("day", Date), Column("odd", PickleType))
    archive_by(table.c.day)
    await database.write(table.create)
    await change(database, insert(table).values(id=1, owner="u", day=THEN.date(), odd={1, 2}))
    await change(database, text(statement))
    with pytest.raises(ConfigError, match=reason):
        await Archive(database).move()
    assert len(await rows(database, table)) == 1


def test_a_table_that_could_not_be_erased_or_restored_is_refused(declare):
    with pytest.raises(ConfigError, match="generated"):
        archive_by(declare(Column("day", Date), Column("next", Integer, Computed("id + 1"))).c.day)
    with pytest.raises(ConfigError, match="sqlite_autoincrement"):
        archive_by(declare(Column("day", Date), numbered=True).c.day)
    with pytest.raises(ConfigError, match="schema"):
        archive_by(declare(Column("day", Date), schema="shop").c.day)
    with pytest.raises(ConfigError, match="outlive"):
        archive_by(declare(Column("day", Date), info={"erase": "pseudonym"}).c.day)
    with pytest.raises(ConfigError, match="owner"):
        archive_by(Table("t", MetaData(), Column("day", Date)).c.day)


async def test_a_row_whose_key_was_taken_meanwhile_stays_archived(database, declare):
    table = declare(Column("day", Date))
    archive_by(table.c.day)
    await database.write(table.create)
    for owner in "uv":
        await Archive(database).move()
        await change(database, insert(table).values(id=1, owner=owner, day=THEN.date()))
    with pytest.raises(StoreError, match="stay archived"):
        await Archive(database).restore("2020-01")
    assert len(await database.read(lambda db: archived(db, table, "u"))) == 1


KINDS = {Text: st.text(), LargeBinary: st.binary(), Double: st.floats(allow_nan=False), Date: st.dates()}
ANYTHING = Table("anything", MetaData(), *(Column(kind.__name__, kind) for kind in KINDS))


@given(st.lists(st.tuples(*(st.none() | values for values in KINDS.values())), min_size=1))
def test_any_rows_come_back_from_their_packs(given):
    engine = create_engine("sqlite://")
    with engine.begin() as db, pytest.MonkeyPatch.context() as patch:
        patch.setattr(packs, "LARGEST", 500)
        archive.create(db)
        packs.put(db, ANYTHING, "u", "k", "2020-01", given)
        assert [tuple(row.values()) for row in packs.get(db, ANYTHING, "u", "k")] == given
    engine.dispose()

"""What SQLite's single writer gives for nothing, and a network takes away."""

import asyncio
import threading
from array import array
from contextlib import AsyncExitStack
from datetime import timedelta

import pytest
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from kaopu import Agent, Answer, ConfigError, NotOwner, Refused, Runtime, StoreError
from kaopu.core.events import EffectSubmitted, ModelReplied, TurnEnded, UserSaid
from kaopu.runtime.follow import Follower
from kaopu.search.stored import StoreCache
from kaopu.store import Database
from kaopu.store.archive import Archive, packs
from kaopu.store.journal import Address, Commit, Journal
from kaopu.testing import ScriptedModel
from tests.runtime.kit import PAY, Bank, until
from tests.scale.servers import PASSWORD, PgBouncer, Wire, for_tests, free_port, sql, stored

pytestmark = pytest.mark.postgres


@pytest.fixture
def store(postgres):
    return postgres


@pytest.fixture
async def connect(postgres):
    """Opens the database as separate processes would."""
    async with AsyncExitStack() as stack:

        async def connect(url=postgres, **options):
            await (database := Database(url, **options)).open()
            stack.push_async_callback(database.close)
            return database

        yield connect


def run(statement):
    return lambda db: db.exec_driver_sql(statement).close()


def said(name):
    return UserSaid(name, name, "trace")


class Pause:
    """Holds a transaction open in its thread."""

    def __init__(self):
        self._reached, self.over = threading.Event(), threading.Event()

    def __call__(self, *_):
        self._reached.set()
        assert self.over.wait(20)

    async def reached(self):
        assert await asyncio.to_thread(self._reached.wait, 20)


async def someone_waits(url):
    async def waits():
        return sql(url, "SELECT 1 FROM pg_locks WHERE NOT granted")

    await until(waits)


async def test_writes_that_share_a_commit_fail_alone(connect, postgres):
    database, pause = await connect(), Pause()
    await database.write(run("CREATE TABLE t (n int PRIMARY KEY)"))

    def swallow(db):
        with pytest.raises(IntegrityError):
            run("INSERT INTO t VALUES (1)")(db)

    held = database.write(pause)
    await pause.reached()
    works = [
        *(run(f"INSERT INTO t VALUES ({n})") for n in (1, 2, 2, 3)),
        swallow,
        run("INSERT INTO t VALUES (4)"),
    ]
    writes = [database.write(work, scope="s") for work in works]
    pause.over.set()
    results = await asyncio.gather(held, *writes, return_exceptions=True)
    assert [type(result) for result in results if result] == [IntegrityError, ConfigError]
    assert sql(postgres, "SELECT n FROM t ORDER BY n") == [(1,), (2,), (3,), (4,)]
    with pytest.raises(ConfigError, match="commits nothing"):
        await database.write(swallow)


@pytest.mark.parametrize(("first", "second"), [("ann", "ann"), (None, "ann"), ("ann", None)])
async def test_a_write_waits_for_its_own_scope_and_for_one_with_none(connect, postgres, first, second):
    one, other, pause = await connect(), await connect(), Pause()
    held = one.write(pause, scope=first)
    await pause.reached()
    if first:
        assert await other.write(lambda _: "beside it", scope="bob") == "beside it"
    waiting = other.write(lambda _: pause.over.is_set(), scope=second)
    await someone_waits(postgres)
    pause.over.set()
    assert await asyncio.gather(held, waiting) == [None, True]


async def test_a_deadlock_between_apps_rows_is_tried_again(connect, postgres):
    one, other, met = await connect(), await connect(), threading.Barrier(2)
    await one.write(run("CREATE TABLE t AS SELECT 1 AS id, 0 AS n UNION SELECT 2, 0"))
    tried = set()

    def both(a, b):
        def work(db):
            run(f"SET LOCAL deadlock_timeout = 20; UPDATE t SET n = n + 1 WHERE id = {a}")(db)
            if a not in tried:
                tried.add(a)
                met.wait(20)
            run(f"UPDATE t SET n = n + 1 WHERE id = {b}")(db)

        return work

    await asyncio.gather(one.write(both(1, 2), scope="ann"), other.write(both(2, 1), scope="bob"))
    assert sql(postgres, "SELECT n FROM t") == [(2,), (2,)]


async def test_appends_from_many_processes_all_land_and_one_user_gets_a_new_name(connect):
    journals = [Journal(await connect()) for _ in range(3)]
    chats = [Address(f"c{n}", f"u{n % 4}", "a") for n in range(12)]
    await asyncio.gather(
        *(
            journal.record(chat, None, [said("same"), said(f"{n}-{turn}")], 1)
            for turn in range(3)
            for n, journal in enumerate(journals)
            for chat in chats[:: -1 if n % 2 else 1]
        )
    )
    for chat in chats:
        assert [entry.seq for entry in (await journals[0].read(chat))[1]] == list(range(1, 11))
    for name in "defgh":
        tries = (j.record(Address(name, f"u{n}", "a"), None, [said("m")], 1) for n, j in enumerate(journals))
        results = await asyncio.gather(*tries, return_exceptions=True)
        assert [type(result) for result in results if result] == [NotOwner] * 2


async def test_a_follower_does_not_pass_an_event_that_commits_late(connect, start, postgres):
    slow, quick, pause, seen = Journal(await connect()), Journal(await connect()), Pause(), []
    follower = (await start(Agent("b"), store=postgres)).follow(
        "f", lambda _, record: seen.append(record.chat)
    )
    commit = Commit(Address("slow", "ann", "a"), None, 0, 1, "d", [said("m")], [pause], (None, None))
    late = asyncio.create_task(slow.commit(commit))
    await pause.reached()
    await quick.record(Address("quick", "bob", "a"), None, [said("m")], 1)
    catching = asyncio.create_task(follower.catch_up())
    await asyncio.wait([catching], timeout=0.3)
    pause.over.set()
    await asyncio.gather(late, catching)
    assert seen == ["slow", "quick"]


async def test_a_new_projection_gets_a_chat_that_is_on_its_way_to_the_archive(connect, postgres, monkeypatch):
    archiving, following, pause, seen = await connect(), await connect(), Pause(), []
    await Journal(archiving).commit(
        Commit(Address("c", "u", "a"), None, 0, 1, "d", [said("m")], lease=(None, None))
    )
    put, read, looks = packs.put, following.read, []
    monkeypatch.setattr(packs, "put", lambda *given: (pause(), put(*given)))
    moving = asyncio.create_task(Archive(archiving).move())
    await pause.reached()

    def look(work):  # the archiver goes on only once the projection is plainly waiting for it
        looks.append(work)
        if looks.count(work) == 2:
            pause.over.set()
        return read(work)

    monkeypatch.setattr(following, "read", look)
    follower = Follower(following, "f", lambda _, records: seen.extend(records))
    await follower.catch_up()
    waited = pause.over.is_set()
    pause.over.set()
    await moving
    assert (waited, [record.chat for record in seen]) == (True, ["c"])
    assert sql(postgres, "SELECT count(*) FROM kaopu_events") == [(1,)]


@pytest.mark.parametrize("direction", ["move", "restore_chats"])
async def test_erasure_waits_for_rows_that_are_between_their_table_and_the_archive(
    connect, start, postgres, monkeypatch, direction
):
    database, erasing, pause = await connect(), await start(Agent("b")), Pause()
    commit = Commit(Address("c", "u", "a"), None, 0, 1, "d", [said("m")], lease=(None, None))
    await Journal(database).commit(commit)
    if direction != "move":
        await Archive(database).move()
    name = "put" if direction == "move" else "unpack"
    real = getattr(packs, name)
    monkeypatch.setattr(packs, name, lambda *given: pause() or real(*given))
    moving = asyncio.create_task(getattr(Archive(database), direction)())
    await pause.reached()
    erased = asyncio.create_task(erasing.erase(user="u"))
    await someone_waits(postgres)
    pause.over.set()
    await asyncio.gather(moving, erased)
    assert sql(postgres, "SELECT stream FROM kaopu_events UNION SELECT id FROM kaopu_archive") == []


async def test_a_limit_that_users_share_holds_across_processes(start, postgres):
    pause, bank = Pause(), Bank()

    def reserve(db, key):
        if db.scalar(text("SELECT count(*) FROM seats")):
            raise Refused("sold_out", "Sold out.")
        pause()
        db.execute(text("INSERT INTO seats VALUES (:key)"), {"key": key})

    agents = [bank.agent([PAY, "OK."], confirm=False, on_submit=reserve) for _ in range(2)]
    runtimes = [await start(agent, store=postgres) for agent in agents]
    await runtimes[0].database.write(run("CREATE TABLE seats (key text)"))
    sends = asyncio.gather(*(r.chat(user=f"u{n}").send("pay") for n, r in enumerate(runtimes)))
    await someone_waits(postgres)
    pause.over.set()
    await sends
    assert len(bank.paid) == 1


async def test_erasure_waits_for_a_submit_that_is_being_committed(start, postgres):
    pause = Pause()
    agent = Bank("lost").agent([PAY, "OK."], confirm=False, on_submit=lambda db: pause())
    paying, erasing = await start(agent, store=postgres), await start(Agent("b"), store=postgres)
    sent = asyncio.create_task(paying.chat(user="u").send("quokka"))
    await pause.reached()
    erased = asyncio.create_task(erasing.erase(user="u"))
    await someone_waits(postgres)
    pause.over.set()
    assert not await erased
    await asyncio.gather(sent, return_exceptions=True)
    assert ("张三".encode() in stored(postgres), b"quokka" in stored(postgres)) == (True, False)


@pytest.mark.parametrize("length", [1, 2000])
async def test_nul_and_its_escape_come_back_as_they_were(start, length):
    words = "a\0b\uffff0\uffff\\u0000'%s" * length
    runtime = await start(Agent("a", ScriptedModel([words])))
    assert await runtime.chat("c", user="u").send(words) == Answer(words)
    journal = await (await start(Agent("a"))).chat("c", user="u").journal()
    assert journal[0].event.text == words


async def test_a_lost_connection_is_made_again_and_a_lost_server_is_a_clear_error(connect, postgres):
    with Wire(postgres) as wire:
        journal, chat = Journal(await connect(wire.url)), Address("c", "u", "a")
        wire.cut()
        wire.is_cut = False
        await journal.record(chat, None, [said("1")], 1)
        wire.cut()
        with pytest.raises(StoreError, match=r"127\.0\.0\.1.*try again") as caught:
            await journal.record(chat, None, [said("2")], 1)
        assert PASSWORD not in str(caught.value)
        wire.is_cut = False
        assert len((await journal.read(chat))[1]) == 1


@pytest.mark.parametrize("lost", [EffectSubmitted, ModelReplied, TurnEnded])
async def test_a_commit_whose_answer_is_lost_pays_once(start, postgres, lost):
    bank, sent, kind = Bank(), [], lost.type.encode()

    def ends_that_commit(data):
        sent.append(data)
        return (kind in data and b'"lock"' in data) or (b"COMMIT" in data and kind in b"".join(sent))

    with Wire(f"{postgres}?sslmode=disable") as wire:
        agent = bank.agent(
            [PAY, "OK.", "OK."], confirm=False, lookup=bank.find, dedupes_for=timedelta(hours=1)
        )
        chat = (await start(agent, store=wire.url)).chat("c", user="u")
        wire.lose_answer_to = ends_that_commit

        async def answered():
            try:
                return isinstance(await chat.send("pay", id="m"), Answer)
            except StoreError:
                return False

        await until(answered)
        assert (wire.lose_answer_to, len(bank.requests), len(bank.paid)) == (None, 1, 1)


async def test_a_check_that_reads_the_store_during_an_outage_is_run_again(start, postgres):
    bank, checks = Bank(), []

    async def check(ctx):
        checks.append(1)
        if len(checks) <= 3:  # as often as a failing check is tried
            wire.cut()
        try:
            await ctx.database.read(run("SELECT 1"))
        finally:
            wire.is_cut = False

    with Wire(postgres) as wire:
        runtime = await start(bank.agent([PAY, "OK."], confirm=False, check=check), store=wire.url)
        await runtime.chat("c", user="u").submit("pay")

        async def paid():
            return bank.paid

        await until(paid)


async def test_a_server_that_refuses_is_named_without_the_password(postgres):
    wrong = postgres.replace(PASSWORD, "wr0ng-secret")
    for url, reason in {
        wrong: "password authentication failed",
        f"{postgres}_typo": "does not exist",
        f"postgres://kaopu@127.0.0.1:{free_port()}/x?password=wr0ng-secret": "refused",
    }.items():
        with pytest.raises(StoreError, match=reason) as caught:
            await Database(url).open()
        assert not [word for word in (PASSWORD, "wr0ng-secret") if word in str(caught.value)]


async def test_a_role_that_may_not_create_tables_is_told_what_it_needs(connect, postgres):
    role = postgres.rpartition("/")[2]
    sql(postgres, f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
    sql(postgres, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    with pytest.raises(ConfigError, match=r"permission denied for schema public.*OWNER"):
        await connect(theirs := postgres.replace("//kaopu:", f"//{role}:"))
    sql(postgres, f"ALTER DATABASE {role} OWNER TO {role}; GRANT CREATE ON SCHEMA public TO {role}")
    await connect(theirs)


async def test_commits_are_durable_whatever_the_server_says(connect, postgres):
    sql(postgres, f"ALTER DATABASE {postgres.rpartition('/')[2]} SET synchronous_commit = off")
    assert await (await connect()).write(lambda db: db.scalar(text("SHOW synchronous_commit"))) == "on"


async def test_vectors_come_back_exactly_and_are_pgvectors_where_it_is_installed(connect, postgres):
    vector = array("f", [0.1, -1 / 3, 1e-30, 7e20]).tobytes()
    await StoreCache(await connect()).put("u", {"k": vector})
    assert await StoreCache(await connect()).get("u", ["k"]) == {"k": vector}
    installed = sql(postgres, "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'")
    kind = "SELECT pg_typeof(vector)::text FROM kaopu_vectors"
    assert sql(postgres, kind) == [("vector" if installed else "bytea",)]


@pytest.mark.parametrize(
    "settings",
    [
        {"pool_mode": "transaction"},
        {"pool_mode": "transaction", "server_round_robin": 1},
        {"pool_mode": "transaction", "default_pool_size": 1},
        {"pool_mode": "statement"},
    ],
    ids=str,
)
async def test_a_pooler_that_shares_sessions_is_refused_at_start(start, postgres, settings):
    with for_tests(PgBouncer, url=postgres, **settings) as pooler:
        await asyncio.gather(*(asyncio.to_thread(sql, pooler.url, "SELECT pg_sleep(0.1)") for _ in "ab"))
        with pytest.raises(ConfigError, match="pool_mode = session") as refusal:
            await start(Agent("a"), store=pooler.url)
        assert PASSWORD not in str(refusal.value)
        assert sql(pooler.url, "SHOW lock_timeout") == [("0",)]


async def test_a_pooler_in_session_mode_serves(postgres):
    with for_tests(PgBouncer, url=postgres, pool_mode="session", default_pool_size=2) as pooler:
        async with Runtime(Agent("a", ScriptedModel(["Hello."])), store=pooler.url) as runtime:
            assert await runtime.chat(user="u").send("Hi") == Answer("Hello.")

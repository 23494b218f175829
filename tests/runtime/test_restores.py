"""A restored store does not know what was sent after its backup was taken."""

import shutil
import sqlite3
from contextlib import asynccontextmanager, closing
from datetime import timedelta

import pytest
from sqlalchemy import text

from kaopu import Agent, Confirm, Question, Refused, Runtime, Status, Unsettled, tool, workflow
from kaopu.core.events import EffectSubmitted, TurnEnded
from kaopu.store import Database, copying
from kaopu.testing import Call, Crash, FakeClock, ScriptedModel, crash_at
from tests.runtime.kit import PAY, Bank, recorded, until


def teller(bank, **options):
    return Agent("teller", tools=[bank.effect(**options)], routes=[lambda text: PAY])


@asynccontextmanager
async def running(agent, store, **options):
    store = store if isinstance(store, str) else f"sqlite:///{store}"
    async with Runtime(agent, store=store, grace=0.2, **options) as runtime:
        yield runtime, runtime.chat("c", user="u")


# Each way takes a backup of a file, and gives a function that restores it and gives the store to open.


async def by_command(file):
    await copying.backup(Database(f"sqlite:///{file}"), backup := file.with_name("friday.db"))
    return lambda: backup


async def by_file(file):
    saved = file.read_bytes()
    return lambda: file.write_bytes(saved) and file


async def by_folder(file):
    shutil.copytree(file.parent, saved := file.parent.with_name("saved"))
    return lambda: shutil.copytree(saved, file.parent, dirs_exist_ok=True) / file.name


async def by_snapshot(file):
    """As a disk's snapshot does, this leaves nothing by which to tell the restore from a restart."""
    restore = await by_file(file)

    def roll_back():
        with closing(sqlite3.connect(file)) as db:
            (stamp,) = db.execute("SELECT stamp FROM kaopu_restores").fetchone()
        with closing(sqlite3.connect(restore())) as db, db:
            db.execute("UPDATE kaopu_restores SET stamp = ?", [stamp])
        return file

    return roll_back


@pytest.fixture
def file(tmp_path):
    return tmp_path / "data" / "kaopu.db"


async def approved_and_restored(agent, file, way=by_file):
    async with running(agent, file) as (_, chat):
        form = await chat.send("pay")
    restore = await way(file)
    async with running(agent, file) as (_, chat):
        assert (await chat.approve(form.id)).effects[0].status is Status.SUCCESS
    return form, restore()


@pytest.mark.parametrize("way", [by_command, by_file, by_folder, by_snapshot])
async def test_a_form_approved_again_after_a_restore_is_looked_up_and_not_sent(file, way):
    bank = Bank()
    agent = teller(bank, lookup=bank.find)
    form, restored = await approved_and_restored(agent, file, way)
    async with running(agent, restored) as (_, chat):
        [record] = (await chat.approve(form.id)).effects
    assert (record.status, record.result) == (Status.SUCCESS, {"receipt": record.key})
    assert len(bank.requests) == 1


@pytest.mark.parametrize("way", [by_command, by_file, by_folder])
async def test_with_no_lookup_it_goes_to_an_operator_and_new_requests_do_not(file, way):
    bank = Bank()
    agent = teller(bank, dedupes_for=timedelta(days=1))
    form, restored = await approved_and_restored(agent, file, way)
    async with running(agent, restored):  # a restart after the restore does not lose the doubt
        pass
    async with running(agent, restored) as (runtime, chat):
        assert isinstance(await chat.approve(form.id), Unsettled)
        [case] = await runtime.cases()
        assert (case.attention, len(bank.requests)) == ("parked", 1)
        assert "restored" in case.note
        await runtime.settle(case.key, happened=True, operator="ops", reason="On the statement.")
        assert (await chat.approve((await chat.send("pay")).id)).effects[0].status is Status.SUCCESS
    assert len(set(bank.requests)) == len(bank.requests) == 2


@pytest.mark.parametrize("ending", ["reject", "cancel", "check", "on_submit"])
async def test_what_was_paid_before_a_restore_is_never_passed_off_as_not_carried_out(file, ending):
    bank = Bank()

    def no_funds():
        if bank.paid:
            raise Refused("funds", "Not enough money.")

    options = {ending: no_funds} if ending in ("check", "on_submit") else {}
    agent = teller(bank, lookup=bank.find, **options)
    form, restored = await approved_and_restored(agent, file)
    async with running(agent, restored) as (runtime, chat):
        answer = chat.reject if ending == "reject" else chat.approve
        [record] = (await (chat.cancel() if ending == "cancel" else answer(form.id))).effects
        if ending == "on_submit":  # the app's tables will not take it, so a person must put them right
            assert [case.key for case in await runtime.cases()] == [record.key]
        else:
            await recorded(chat, TurnEnded)
            assert (await chat.state()).effects[0].status is Status.SUCCESS
    assert len(bank.requests) == 1


@pytest.mark.parametrize("way", [by_file, by_snapshot])
@pytest.mark.parametrize("then", ["parked", "found", "missing", "on_submit refuses"])
async def test_erasing_again_keeps_what_may_have_been_sent_until_it_is_known(file, way, then):
    bank, hooks = Bank(), []

    def reserve(ctx):
        if then == "on_submit refuses" and bank.paid:
            raise Refused("gone", "No such account.")
        hooks.append(ctx.user[:7])

    lookup = {} if then == "parked" else {"lookup": bank.find}
    agent = teller(bank, on_submit=reserve, on_success=lambda payee: hooks.append(payee), **lookup)
    async with running(agent, file) as (_, chat):
        form = await chat.send("pay")
    restore = await way(file)
    async with running(agent, file) as (runtime, chat):
        await (chat.reject if then == "missing" else chat.approve)(form.id)
        assert await runtime.erase(user="u")
        erasures = await runtime.erasures()
    hooks.clear()
    async with running(agent, restore()) as (runtime, chat):
        assert await runtime.erase_again(erasures) == 1
        assert not await chat.journal()
        if then in ("parked", "on_submit refuses"):

            async def parked():
                return [case for case in await runtime.cases() if case.attention == "parked"]

            await until(parked)
            assert not await runtime.erase(user="u")
            [case] = await parked()
            assert "张三" in case.label
            await runtime.settle(case.key, happened=True, operator="ops", reason="On the statement.")

        async def gone():
            count = text("SELECT count(*) FROM kaopu_events")
            return not await runtime.database.read(lambda db: db.scalar(count))

        await until(gone)
    assert hooks == (["erased-", "张三"] if then in ("parked", "found") else [])
    assert len(bank.requests) == (then != "missing")


async def test_a_step_that_was_not_yet_reached_at_the_backup_is_looked_up_too(file):
    bank = Bank()
    pay = bank.effect(confirm=False, lookup=bank.find)

    @tool
    def ask(ctx):
        return ctx.answer or Question("To whom?")

    @workflow(steps=[ask, pay])
    async def order(ctx):
        await ctx.step(pay, payee=await ctx.step(ask), amount=5)

    agent = Agent("teller", tools=[order], routes=[lambda text: text == "order" and Call("order")])
    async with running(agent, file) as (_, chat):
        await chat.send("order")
    restore = await by_file(file)
    for _ in range(2):
        async with running(agent, file) as (_, chat):
            assert (await chat.send("Ann")).effects[0].status is Status.SUCCESS
        restore()
    assert len(bank.requests) == 1


@pytest.mark.parametrize(
    "again", [[Call("look"), Call("pay", payee="x", amount=5)], [Call("pay", payee="x", amount=6)]]
)
async def test_what_a_model_proposes_anew_cannot_be_looked_up_so_it_goes_to_an_operator(file, again):
    bank, clock = Bank(), FakeClock()
    pay, later = bank.effect(confirm=False, lookup=bank.find), Call("pay", payee="x", amount=5)

    def agent(*script):
        return Agent("teller", ScriptedModel(script), tools=[pay, tool(lambda: "seen", name="look")])

    async with running(agent(), file, clock=clock) as (runtime, chat):
        crash_at(runtime, "after:model_asked")
        with pytest.raises(Crash):
            await chat.send("pay x 5", id="m")
    clock.advance(10)
    restore = await by_file(file)
    async with running(agent(later, "Done."), file, clock=clock) as (_, chat):
        await chat.send("pay x 5", id="m")
    async with running(agent(*again), restore(), clock=clock) as (runtime, chat):
        assert isinstance(await chat.send("pay x 5", id="m"), Unsettled)
        assert [case.attention for case in await runtime.cases()] == ["parked"]
    assert len(bank.requests) == 1


@pytest.mark.parametrize("lookup", [True, False])
async def test_restarts_and_other_processes_send_no_open_form_to_an_operator(start, lookup):
    bank, asked = Bank(), []
    agent = teller(bank, **({"lookup": lambda key: asked.append(key)} if lookup else {}))
    first = await start(agent)
    forms = {name: await first.chat(name, user="u").send("pay") for name in "abc"}
    await first.chat("a", user="u").approve(forms.pop("a").id)
    assert asked == []
    for name, form in forms.items():
        answer = await (await start(agent)).chat(name, user="u").approve(form.id)
        assert answer.effects[0].status is Status.SUCCESS
    assert (len(bank.paid), len(asked)) == (3, 2 * lookup)


async def test_after_a_restart_a_failing_lookup_holds_back_a_payment_but_not_a_rejection(start):
    bank, clock, down = Bank(), FakeClock(), [True]

    async def find(key):
        if down:
            raise ConnectionError

    agent = teller(bank, lookup=find, dedupes_for=timedelta(days=1))
    first = await start(agent, clock=clock)
    yes, no = [await first.chat(name, user=name).send("pay") for name in ("yes", "no")]
    runtime = await start(agent, clock=clock)
    assert (await runtime.chat("no", user="no").reject(no.id)).effects[0].code == "rejected"
    assert isinstance(await runtime.chat("yes", user="yes").approve(yes.id), Unsettled)
    assert not bank.requests
    down.clear()
    assert await runtime.reconcile() == []
    assert len(bank.requests) == 1


async def test_a_restore_under_a_running_process_is_noticed_before_anything_is_sent(file):
    bank = Bank()
    async with running(teller(bank), file) as (runtime, chat):
        form = await chat.send("pay")
        await runtime._stop_ticking()  # so that only the commit before the send can notice
        backup = (await by_command(file))()
        await chat.approve(form.id)
        with closing(sqlite3.connect(backup)) as old, closing(sqlite3.connect(file)) as live:
            old.backup(live)
        assert isinstance(await chat.approve(form.id), Unsettled)
        assert sum(isinstance(entry.event, EffectSubmitted) for entry in await chat.journal()) == 1
    assert len(bank.requests) == 1


@pytest.mark.postgres
@pytest.mark.parametrize("way", ["copy", "recovery"])
async def test_on_postgres_a_copy_and_a_recovered_server_count_as_restores(postgres_server, postgres, way):
    bank = Bank()
    async with running(agent := teller(bank), postgres) as (runtime, chat):
        form = await chat.send("pay")
        assert isinstance(form, Confirm)
        kind = text("SELECT relpersistence::text FROM pg_class WHERE relname = 'kaopu_witness'")
        assert await runtime.database.read(lambda db: db.scalar(kind)) == "u"
    with postgres_server.database(postgres.rpartition("/")[2]) as copy:
        async with running(agent, postgres) as (runtime, chat):
            if way == "recovery":  # which empties every unlogged table
                await runtime.database.write(lambda db: db.execute(text("TRUNCATE kaopu_witness")).close())
        async with running(agent, copy if way == "copy" else postgres) as (_, chat):
            assert isinstance(await chat.approve(form.id), Unsettled)
    assert not bank.requests


@pytest.mark.postgres
async def test_moving_to_postgres_is_no_restore(file, postgres):
    bank = Bank()
    async with running(agent := teller(bank), file) as (_, chat):
        form = await chat.send("pay")
    async with running(agent, postgres):  # as one does, to create one's own tables there
        pass
    await copying.copy(Database(f"sqlite:///{file}"), Database(postgres))
    async with running(agent, postgres) as (_, chat):
        assert (await chat.approve(form.id)).effects[0].status is Status.SUCCESS


async def test_every_open_form_of_an_effect_that_a_deploy_renamed_after_the_restore_is_parked(file):
    bank, both = Bank(), [PAY, Call("pay", payee="李四", amount="5")]
    agent = Agent("teller", tools=[bank.effect()], routes=[lambda text: both])
    form, restored = await approved_and_restored(agent, file)
    async with running(Agent("teller", tools=[bank.effect(name="send")]), restored) as (runtime, chat):
        await chat.approve(form.id)
        assert len(await runtime.cases()) == 2

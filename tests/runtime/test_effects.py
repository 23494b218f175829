import asyncio
from datetime import timedelta
from decimal import Decimal
from uuid import UUID, uuid4

import pydantic
import pytest
from pydantic import BaseModel
from sqlalchemy import text

from kaopu import (
    Agent,
    Answer,
    Confirm,
    Field,
    InputError,
    NeedsReview,
    NotFound,
    NotOwner,
    Question,
    Refused,
    Status,
    Unsettled,
    effect,
    tool,
)
from kaopu.core.events import OperatorSettled, TurnEnded, UserSaid
from kaopu.core.messages import ToolCall
from kaopu.testing import Call, Crash, FakeClock, ScriptedModel, crash_at
from tests.runtime.kit import PAY, Bank, Gate, assert_paired, prompt, recorded, until

DAY = timedelta(days=1)


async def opened(start, agent, chat="c", **options):
    runtime = await start(agent, **options)
    return runtime, runtime.chat(chat, user="u")


async def test_an_effect_waits_for_approval_and_then_happens_once(start):
    bank = Bank()
    _, chat = await opened(start, bank.agent([PAY, "Done."]))
    form = await chat.send("pay", id="m1")
    assert isinstance(form, Confirm)
    assert form.arguments == {"payee": "张三", "amount": "12000"}
    assert await chat.send("pay", id="m1") == form
    assert not bank.requests

    answer = await chat.approve(form.id)
    assert answer.text == "Done: pay (payee: 张三, amount: 12000)\nDone."
    assert (
        await chat.approve(form.id) == await chat.reject(form.id) == await chat.send("pay", id="m1") == answer
    )
    assert list(bank.paid.values()) == [("u", "张三", Decimal(12000))]
    assert bank.requests == [answer.effects[0].key]


async def test_two_equal_requests_are_two_payments(start):
    bank = Bank()
    _, chat = await opened(start, bank.agent([[PAY, PAY], "Both."]))
    second = await chat.approve((await chat.send("pay twice")).id)
    assert isinstance(second, Confirm)
    assert len(bank.paid) == 1
    assert isinstance(await chat.approve(second.id), Answer)
    assert len(bank.paid) == 2


async def test_a_yes_in_the_chat_approves_nothing_and_the_form_stays_open(start):
    bank = Bank()
    agent = bank.agent([PAY, "Please use the form.", "Done."])
    _, chat = await opened(start, agent)
    form = await chat.send("pay")
    assert (await chat.send("yes, I approve")).text == "Please use the form."
    assert not bank.requests
    assert [wait.id for wait in await chat.waiting()] == [form.id]
    await chat.approve(form.id)
    assert len(bank.paid) == 1
    for request in agent.models[0].requests:
        assert_paired(request.messages)


async def test_a_correction_voids_the_earlier_form(start):
    bank = Bank()
    _, chat = await opened(start, bank.agent([PAY, Call("pay", payee="王五", amount="500"), "Done."]))
    first, second = await chat.send("pay"), await chat.send("no, 500 to 王五")
    assert "replaces the form" in second.text
    assert "Replaced" in (await chat.approve(first.id)).text
    await chat.approve(second.id)
    assert list(bank.paid.values()) == [("u", "王五", 500)]


async def test_a_rejection_stands_and_the_model_cannot_claim_otherwise(start):
    bank = Bank()
    again = Call("pay", amount=12000, payee="张三")
    _, chat = await opened(start, bank.agent([PAY, again, "I have paid it!"]))
    form = await chat.send("pay")
    answer = await chat.reject(form.id)
    assert answer.text == "Cancelled, and not carried out: pay (payee: 张三, amount: 12000)"
    assert answer.withheld == "I have paid it!"
    assert await chat.approve(form.id) == answer
    assert not bank.requests


@pytest.mark.parametrize("respelled", ["12000", "12000.00", "1.2e4"])
async def test_after_an_edit_the_original_is_never_carried_out(start, respelled):
    bank = Bank()
    agent = bank.agent([PAY, Call("pay", payee="张三", amount=respelled), "Done."])
    _, chat = await opened(start, agent)
    original = await chat.send("pay")
    edited = await chat.amend(original.id, payee="王五")
    assert edited.fields["payee"] == Field("王五", "edited")
    assert (await chat.approve(original.id)).id == edited.id
    assert not bank.requests
    assert isinstance(await chat.approve(edited.id), Answer)
    assert list(bank.paid.values()) == [("u", "王五", 12000)]
    assert "edited" in prompt(agent, 1)


async def test_a_bad_edit_leaves_the_form_standing(start):
    bank = Bank()
    _, chat = await opened(start, bank.agent([PAY, "Done."]))
    form = await chat.send("pay")
    for changes in ({"amount": "lots"}, {"colour": "red"}, {}):
        with pytest.raises(InputError):
            await chat.amend(form.id, changes)
    await chat.approve(form.id)
    assert len(bank.paid) == 1


async def test_only_the_owner_can_approve_and_only_a_real_form(start):
    bank = Bank()
    runtime, chat = await opened(start, bank.agent([PAY]))
    form = await chat.send("pay")
    with pytest.raises(NotOwner):
        await runtime.chat("c", user="other").approve(form.id)
    for wrong_chat, wrong_form in ((runtime.chat("own", user="other"), form.id), (chat, form.id[:-1] + "2")):
        with pytest.raises(NotFound):
            await wrong_chat.approve(wrong_form)
    assert not bank.requests


async def test_two_processes_approving_at_once_make_one_effect(start):
    bank = Bank()
    agent = bank.agent([PAY, "Done."])
    chats = [(await opened(start, agent))[1] for _ in range(3)]
    form = await chats[0].send("pay")
    first, *others = await asyncio.gather(*(chat.approve(form.id) for chat in chats))
    assert others == [first, first]
    assert len(bank.requests) == 1


async def test_the_check_runs_again_days_later_and_sees_the_original_user(start):
    bank, clock, seen = Bank(), FakeClock(), []

    def rules(ctx, amount):
        seen.append((ctx.user, amount))
        if len(seen) > 1:
            raise Refused("limit", "Over today's limit.")

    agent = bank.agent([PAY, "Sorry."], check=rules)
    form = await (await opened(start, agent, clock=clock))[1].send("pay")
    clock.advance(3 * DAY)
    answer = await (await opened(start, agent, clock=clock))[1].approve(form.id)
    assert seen == [("u", 12000)] * 2
    assert answer.text == "Not carried out: Over today's limit."
    assert not bank.requests


@pytest.mark.parametrize("change", ["time", "version", "arguments"])
async def test_an_approval_covers_only_what_was_shown(start, change):
    bank, clock, fee = Bank(), FakeClock(), [0]

    def rules(amount):
        return {"amount": 12000 + fee[0]}

    _, chat = await opened(start, bank.agent([PAY], check=rules), clock=clock)
    form = await chat.send("pay")
    clock.advance(8 * DAY if change == "time" else 0)
    fee[0] = change == "arguments"
    deployed = bank.agent(["Done."], check=rules, version=2 if change == "version" else 1)
    _, chat = await opened(start, deployed, clock=clock)
    again = await chat.approve(form.id)
    assert isinstance(again, Confirm)
    assert again.id != form.id
    assert "no longer covers" in again.text
    assert not bank.requests
    await chat.approve(again.id)
    assert len(bank.paid) == 1


async def test_a_lost_reply_is_looked_up_and_not_resent(start):
    bank = Bank("reply lost")
    _, chat = await opened(
        start, bank.agent([PAY, "Done."], confirm=False, lookup=bank.find, dedupes_for=DAY)
    )
    assert (await chat.send("pay")).effects[0].status is Status.SUCCESS
    assert len(bank.requests) == 1


async def test_a_lost_request_is_resent_with_the_same_key(start):
    bank = Bank("lost")
    _, chat = await opened(
        start, bank.agent([PAY, "Done."], confirm=False, lookup=bank.find, dedupes_for=DAY)
    )
    assert isinstance(await chat.send("pay"), Answer)
    assert bank.requests == [*bank.paid] * 2


@pytest.mark.parametrize("lookup", [True, False])
async def test_without_deduplication_a_lost_request_is_parked_for_a_person(start, lookup):
    bank = Bank("lost")
    options = {"lookup": bank.find} if lookup else {}
    runtime, chat = await opened(start, bank.agent([PAY, "It failed."], confirm=False, **options))
    assert isinstance(await chat.send("pay", id="m"), Unsettled)
    [case] = await runtime.reconcile()
    assert (case.attention, case.owner, len(bank.requests)) == ("parked", "u", 1)

    await runtime.settle(case.key, happened=False, operator="ops", reason="Not on the statement.")
    assert (await chat.send("pay", id="m")).effects[0].status is Status.FAILED
    assert await runtime.cases() == []


async def test_a_refused_resend_does_not_settle_the_first_attempt(start):
    bank = Bank("lost", "declined")
    runtime, chat = await opened(
        start, bank.agent([PAY, "Done."], confirm=False, lookup=bank.find, dedupes_for=DAY)
    )
    assert isinstance(await chat.send("pay", id="m"), Unsettled)
    bank.paid[bank.requests[0]] = "the first one arrives after all"
    assert await runtime.reconcile() == []
    assert (await chat.send("pay", id="m")).effects[0].status is Status.SUCCESS


@pytest.mark.parametrize(("asleep", "requests"), [(timedelta(hours=1), 1), (timedelta(hours=23), 0)])
async def test_after_a_crash_a_resend_happens_only_inside_the_window(start, asleep, requests):
    bank, clock = Bank(), FakeClock()
    agent = bank.agent([PAY, "Done."], confirm=False, lookup=bank.find, dedupes_for=DAY)
    runtime, chat = await opened(start, agent, clock=clock)
    crash_at(runtime, "after:effect_submitted")
    with pytest.raises(Crash):
        await chat.send("pay")
    clock.advance(asleep)
    cases = await (await start(agent, clock=clock)).reconcile()
    assert len(bank.requests) == requests
    assert [case.attention for case in cases] == ([] if requests else ["parked"])


async def test_the_reconciler_settles_a_pending_effect_by_itself(start):
    bank, clock = Bank("pending"), FakeClock()
    _, chat = await opened(start, bank.agent([PAY, "Done."], confirm=False, lookup=bank.find), clock=clock)
    assert isinstance(await chat.send("pay", id="m"), Unsettled)
    bank.paid[bank.requests[0]] = "cleared"
    clock.advance(60)
    await recorded(chat, TurnEnded)
    assert (await chat.send("pay", id="m")).text.endswith("Done.")


async def test_an_unsettled_effect_is_named_before_another_starts_on_its_resource(start):
    bank = Bank("lost")
    script = [
        PAY,
        Call("pay", payee="王五", amount=1),
        "Done.",
        Call("pay", payee=" 张三", amount=7),
        "Done.",
    ]
    runtime, chat = await opened(start, bank.agent(script, confirm=False, resource="payee"))
    doubtful = (await chat.send("pay")).effects[0].key
    assert isinstance(await runtime.chat("d", user="u").send("pay another payee"), Answer)
    form = await runtime.chat("e", user="u").send("pay again")
    assert form.outstanding == (doubtful,)
    assert "12000" in form.text
    assert len(bank.requests) == 2
    await runtime.chat("e", user="u").approve(form.id)
    assert len(bank.requests) == 3


async def test_a_form_shown_before_the_doubt_arose_does_not_cover_it(start):
    bank = Bank("lost")
    runtime, chat = await opened(start, bank.agent([PAY, PAY]))
    other = runtime.chat("d", user="u")
    first, second = await chat.send("pay"), await other.send("pay")
    await chat.approve(first.id)
    assert (await other.approve(second.id)).outstanding
    assert len(bank.requests) == 1


async def test_effects_on_one_resource_go_one_at_a_time_and_in_order(start):
    inside, order = set(), []

    @effect(confirm=False, resource="account")
    async def book(account: str, number: int):
        assert account not in inside
        inside.add(account)
        await asyncio.sleep(0.01)
        inside.remove(account)
        order.append((account, number))

    calls = [Call("book", account=account, number=number) for number in range(4) for account in "ab"]
    _, chat = await opened(start, Agent("a", ScriptedModel([calls, "Done."]), tools=[book]))
    assert isinstance(await chat.send("book accounts a and b"), Answer)
    assert [number for account, number in order if account == "a"] == [0, 1, 2, 3]


@pytest.mark.parametrize("allow", [True, False])
async def test_a_review_follows_the_confirmation_and_its_reason_stays_hidden(start, allow):
    bank = Bank()

    def rules():
        raise NeedsReview("aml", "Looks like structuring.")

    agent = bank.agent([PAY, "Done."], check=rules)
    runtime, chat = await opened(start, agent)
    held = await chat.approve((await chat.send("pay")).id)
    [case] = await runtime.cases()
    assert isinstance(held, Unsettled)
    assert (case.attention, case.note, bank.requests) == ("review", "aml: Looks like structuring.", [])
    with pytest.raises(InputError, match="has changed"):
        await runtime.review(case.key, allow=True, operator="ops", reason="Read long ago.", round=0)
    decided = await runtime.review(case.key, allow=allow, operator="ops", reason="Checked for structuring.")
    assert len(bank.paid) == allow
    assert "structuring" not in held.text + decided.text + prompt(agent)
    with pytest.raises(InputError, match="not held"):
        await runtime.review(case.key, allow=True, operator="ops", reason="Again.")


async def test_a_message_that_arrives_mid_run_holds_back_an_unsent_effect(start):
    bank, gate = Bank(), Gate()
    _, chat = await opened(start, bank.agent([lambda _: gate.hold(PAY), "Stopped."], confirm=False))
    first = await gate.during(chat.send("pay"))
    second = asyncio.ensure_future(chat.send("wait, don't"))
    await recorded(chat, UserSaid, 2)
    gate.opened.set()
    assert isinstance(await first, Confirm)
    assert (await second).text == "Stopped."
    assert not bank.requests


async def test_an_email_beside_a_question_is_sent_once(start):
    sent = []

    @effect(confirm=False)
    def email(to: str):
        sent.append(to)

    @tool
    def ask_colour(ctx):
        return ctx.answer or Question("Which colour?", ["red", "blue"])

    agent = Agent(
        "a", ScriptedModel([[Call("email", to="ops"), Call("ask_colour")], "OK."]), tools=[email, ask_colour]
    )
    _, chat = await opened(start, agent)
    assert (await chat.send("go")).options == ("red", "blue")
    assert (await (await opened(start, agent))[1].send("blue")).text.endswith("OK.")
    assert sent == ["ops"]
    assert "blue" in prompt(agent)


async def test_an_effect_that_asks_before_working_is_called_again_with_the_answer(start):
    booked = []

    @effect(confirm=False)
    def book(ctx):
        return booked.append(ctx.answer) if ctx.answer else Question("When?")

    _, chat = await opened(start, Agent("a", tools=[book], routes=[lambda t: t == "book" and Call("book")]))
    assert (await chat.send("book")).text == "When?"
    assert (await chat.send("at noon")).text == "Done: book"
    assert booked == ["at noon"]


async def test_a_healthy_effect_that_outlasts_the_lease_gets_no_second_copy(start):
    gate, clock = Gate(), FakeClock()
    bank = Bank(gate)
    agent = bank.agent([PAY, "Done."], confirm=False, lookup=bank.find, dedupes_for=DAY)
    runtime, chat = await opened(start, agent, clock=clock)
    await start(agent, clock=clock)
    paying = await gate.during(chat.send("pay"))

    async def renewed():
        return (await runtime.journal.find("c")).due_at > clock.now() + 5

    for _ in range(4):
        clock.advance(4)
        await until(renewed)
    gate.opened.set()
    assert isinstance(await paying, Answer)
    assert len(bank.requests) == 1


async def test_cancelling_while_an_effect_is_on_its_way_leaves_it_unsettled_until_it_lands(start):
    gate = Gate()
    bank = Bank(gate)
    agent = bank.agent([PAY, "It went through."], confirm=False)
    _, chat = await opened(start, agent)
    paying = await gate.during(chat.send("pay"))
    assert isinstance(await chat.cancel(), Unsettled)
    assert isinstance(await paying, Unsettled)
    gate.opened.set()
    await recorded(chat, TurnEnded)
    await chat.send("what happened?")
    assert bank.requests[0] in prompt(agent)


async def test_a_write_that_ended_before_the_cancel_is_in_the_next_prompt(start):
    bank, gate = Bank(), Gate()
    agent = bank.agent([PAY, lambda _: gate.hold(), "You paid."], confirm=False)
    _, chat = await opened(start, agent)
    paying = await gate.during(chat.send("pay"))
    await chat.cancel()
    assert (await paying).text == "Done: pay (payee: 张三, amount: 12000)\nCancelled."
    await chat.send("what happened?")
    assert bank.requests[0] in prompt(agent)


async def test_cancel_voids_an_open_form(start):
    bank = Bank()
    _, chat = await opened(start, bank.agent([PAY]))
    form = await chat.send("pay")
    await chat.cancel()
    assert (await chat.approve(form.id)).reason == "cancelled"
    assert not bank.requests
    assert await chat.cancel() is None


async def test_an_app_reserves_and_releases_inside_the_journals_commit(start):
    def reserve(db, key, amount):
        db.execute(text("INSERT INTO held VALUES (:key, :amount)"), {"key": key, "amount": int(amount)})
        if db.scalar(text("SELECT sum(amount) FROM held")) > 20000:
            raise Refused("limit", "Over the daily limit.")

    def release(db, key):
        db.execute(text("DELETE FROM held WHERE key = :key"), {"key": key})

    bank = Bank("declined")
    agent = Agent(
        "a",
        tools=[bank.effect(confirm=False, on_submit=reserve, on_failure=release)],
        routes=[lambda text: PAY],
    )
    runtime = await start(agent)
    await runtime.database.write(lambda db: db.execute(text("CREATE TABLE held (key TEXT, amount NUMERIC)")))
    assert "The bank said no." in (await runtime.chat(user="u").send("pay")).text
    answers = await asyncio.gather(*(runtime.chat(user=f"u{n}").send("pay") for n in range(5)))
    assert sorted(answer.effects[0].code for answer in answers) == ["", "limit", "limit", "limit", "limit"]
    assert await runtime.database.read(lambda db: db.scalars(text("SELECT key FROM held")).all()) == [
        *bank.paid
    ]


async def test_a_failing_write_after_success_is_tried_again_and_nothing_is_resent(start):
    bank = Bank()
    store_receipt = lambda db, key: db.execute(text("INSERT INTO receipts VALUES (:key)"), {"key": key})  # noqa: E731
    runtime, chat = await opened(start, bank.agent([PAY, "Done."], confirm=False, on_success=store_receipt))
    assert isinstance(await chat.send("pay"), Unsettled)
    await runtime.database.write(lambda db: db.execute(text("CREATE TABLE receipts (key TEXT)")))
    assert await runtime.reconcile() == []
    assert (
        await runtime.database.read(lambda db: db.scalars(text("SELECT * FROM receipts")).all())
        == bank.requests
    )


async def test_a_value_cannot_pose_as_a_row_of_its_form(start):
    bank = Bank()
    _, chat = await opened(start, bank.agent([Call("pay", payee="x\n  amount: 1\u202e", amount=9)]))
    assert (await chat.send("pay")).text.splitlines()[1:] == [
        '  payee: "x\\n  amount: 1\\u202e"',
        "  amount: 9",
    ]


async def test_a_check_that_breaks_sends_nothing_and_shows_no_internals(start):
    bank = Bank()
    _, chat = await opened(start, bank.agent([PAY, "Paid!"], confirm=False, check=lambda: 1 / 0))
    assert (await chat.send("pay")).text == "Not carried out: pay"
    assert not bank.requests


@pytest.mark.parametrize(
    ("message", "source"),
    [("给张三200元", "said"), ("pay 1200", "inferred"), ("200 万", "inferred"), ("200.50", "inferred")],
)
async def test_a_models_value_counts_as_said_only_if_the_user_said_it_whole(start, message, source):
    _, chat = await opened(start, Bank().agent([Call("pay", payee="x", amount=200)]))
    assert (await chat.send(message)).fields["amount"].source == source


async def test_a_check_that_meets_a_passing_fault_is_retried(start):
    faults = [ConnectionError()]

    def rules():
        if faults:
            raise faults.pop()

    _, chat = await opened(start, Bank().agent([PAY], check=rules), clock=FakeClock())
    assert isinstance(await chat.send("pay"), Confirm)


async def test_a_lookup_under_way_outranks_an_operators_word_that_it_never_arrived(start):
    bank, gate, answers = Bank("lost"), Gate(), [None]

    async def find(key):
        return answers.pop() if answers else await gate.hold("found after all")

    runtime, chat = await opened(start, bank.agent([PAY, "Done."], confirm=False, lookup=find))
    key = (await chat.send("pay")).effects[0].key
    looking = await gate.during(runtime.look_up(key))
    settling = asyncio.ensure_future(runtime.settle(key, happened=False, operator="ops", reason="Not seen."))
    await recorded(chat, OperatorSettled)
    gate.opened.set()
    assert (await settling).effects[0].status is (await looking).effects[0].status is Status.SUCCESS


async def test_a_store_that_is_slow_at_every_commit_still_lets_an_effect_leave(start):
    bank, clock = Bank(), FakeClock()
    runtime, chat = await opened(start, bank.agent([PAY, "Done."], confirm=False), clock=clock)
    runtime.subscribe(lambda commit, state: clock.advance(4))
    assert (await chat.send("pay")).effects[0].status is Status.SUCCESS


@pytest.mark.parametrize("nothing", [[], {}, "", False])
async def test_an_empty_lookup_is_not_a_success(start, nothing):
    _, chat = await opened(start, Bank("lost").agent([PAY], confirm=False, lookup=lambda key: nothing))
    assert isinstance(await chat.send("pay"), Unsettled)


@pytest.mark.parametrize("verdict", [False, "Too much.", ("deny",), 0.0, object()])
async def test_a_check_that_returns_anything_but_a_pass_sends_nothing(start, verdict):
    bank = Bank()
    _, chat = await opened(start, bank.agent([PAY, "Paid."], confirm=False, check=lambda: verdict))
    assert (await chat.send("pay")).text.startswith("Not carried out")
    assert not bank.requests


async def test_what_is_sent_is_exactly_what_was_shown(start):
    class Line(BaseModel):
        amount: Decimal
        id: UUID = pydantic.Field(default_factory=uuid4)

    sent = []

    @effect
    def order(lines: list[Line], url: str):
        sent.append((lines, url))

    url = "/p/sk-ii-facial-treatment-essence-230ml"
    call = ToolCall("order", f'{{"lines": [{{"amount": 1.123456789012345678}}], "url": "{url}"}}')
    _, chat = await opened(start, Agent("a", ScriptedModel([call, "Done."]), tools=[order]))
    form = await chat.send("order")
    await chat.approve(form.id)
    assert sent == [([Line(amount="1.123456789012345678", id=form.arguments["lines"][0]["id"])], url)]


@pytest.mark.parametrize("slip", [{"payee": "broken", "amount": 1}, {"payee": "x", "amount": "lots"}])
async def test_a_siblings_success_does_not_hide_an_effect_that_slipped(start, slip):
    agent = Bank().agent(
        [[Call("pay", **slip), PAY], "Paid both."],
        confirm=False,
        check=lambda payee: {"payee": {"张三": "张三"}[payee]},
    )
    _, chat = await opened(start, agent, clock=FakeClock())
    assert (await chat.send("pay")).text == "Not carried out: pay\nDone: pay (payee: 张三, amount: 12000)"


async def test_confirm_may_decide_whether_a_form_is_needed(start):
    agent = Bank().agent([Call("pay", payee="x", amount=5), PAY], confirm=lambda amount: amount > 100)
    _, chat = await opened(start, agent)
    assert (await chat.send("pay")).text.startswith("Done: pay (payee: x, amount: 5)\nPlease confirm: pay")

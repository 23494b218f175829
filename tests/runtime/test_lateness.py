"""Threads that outlive their timeout, reports that come after the record is closed, and clocks that step back."""

import subprocess
import sys
import threading
from datetime import timedelta

import pytest

from kaopu import Agent, Confirm, InputError, Pending, Refused, Runtime, Status, Unsettled, effect, tool
from kaopu.core.events import TurnEnded
from kaopu.testing import Call, Crash, FakeClock, crash_at
from tests.runtime.kit import PAY, Bank, Gate, recorded, until

SIGNED = {"operator": "ops", "reason": "Checked with the bank."}


def desk(*tools):
    return Agent("desk", tools=tools, routes=[lambda text: PAY if text == "pay 张三" else Call(text)])


@pytest.fixture
def release():
    yield (event := threading.Event())
    event.set()


@pytest.mark.parametrize("ending", ["paid", "refused", "raised"])
async def test_a_thread_that_outlives_its_timeout_is_heard_out(start, release, ending):
    @effect(confirm=False, timeout=0.05)
    def pay():
        release.wait()
        if ending != "paid":
            raise Refused("declined", "No.") if ending == "refused" else ConnectionError
        return "receipt"

    clock = FakeClock()
    runtime, other = await start(desk(pay), clock=clock), await start(desk(pay), clock=clock)
    chat = runtime.chat("c", user="u")
    key = (await chat.send("pay")).effects[0].key

    async def claimed():
        return any((case.running_until or 0) > clock.now() for case in await other.cases())

    for process in (runtime, other):
        with pytest.raises(InputError, match="still running"):
            await process.settle(key, happened=False, **SIGNED)
    clock.advance(60)
    await until(claimed)

    async def ended():
        return not await claimed()

    release.set()
    await until(ended)
    if ending == "raised":
        await other.settle(key, happened=False, **SIGNED)
    await recorded(chat, TurnEnded)
    [record] = (await chat.state()).effects
    assert (record.status, record.result) == (
        (Status.SUCCESS, "receipt") if ending == "paid" else (Status.FAILED, None)
    )
    assert await runtime.cases() == []


@pytest.mark.parametrize("ends", ["between the two", "in the second"])
async def test_a_thread_that_outlives_its_runtime_is_heard_out_by_the_next(start, store, release, ends):
    agent, clock = desk(effect(lambda: release.wait(), name="pay", confirm=False, timeout=0.05)), FakeClock()
    async with Runtime(agent, store=store, clock=clock, grace=0.05) as first:
        key = (await first.chat("c", user="u").send("pay")).effects[0].key
    clock.advance(10)
    if ends == "between the two":
        release.set()
    runtime = await start(agent, clock=clock)
    if ends == "in the second":
        with pytest.raises(InputError, match="still running"):
            await runtime.settle(key, happened=False, **SIGNED)
        release.set()
    await recorded(chat := runtime.chat("c", user="u"), TurnEnded)
    assert (await chat.state()).effects[0].status is Status.SUCCESS


async def test_a_thread_that_died_with_its_process_does_not_keep_an_operator_waiting(start, release):
    agent, clock = desk(effect(lambda: release.wait(), name="pay", confirm=False, timeout=0.05)), FakeClock()
    runtime = await start(agent, clock=clock)
    key = (await runtime.chat("c", user="u").send("pay")).effects[0].key
    await runtime.abort()
    clock.advance(10)
    settled = await (await start(agent, clock=clock)).settle(key, happened=False, **SIGNED)
    assert settled.effects[0].status is Status.FAILED


async def test_hung_calls_of_one_tool_leave_other_tools_and_effects_their_threads(start, release):
    hung = []

    @tool
    def hang():
        hung.append(1)
        release.wait()

    look = tool(lambda: "seen", name="look", timeout=5)
    runtime = await start(desk(hang, look, effect(lambda: "paid", name="pay", confirm=False, timeout=5)))
    for _ in range(130):
        await runtime.chat(user="heavy").submit("hang")

    async def full():
        return len(hung) == 128

    await until(full)
    assert (await runtime.chat(user="u").send("pay")).text == "Done: pay"
    assert (await runtime.chat(user="u").send("look")).text == "seen"
    assert len(hung) == 128


async def test_an_effect_that_never_got_a_thread_is_not_carried_out(start, release):
    users = []

    @effect(confirm=False, timeout=0.05, max_parallel=1)
    def pay(ctx):
        users.append(ctx.user)
        release.wait()

    runtime = await start(desk(pay))
    first = runtime.chat(user="first")
    assert isinstance(await first.send("pay"), Unsettled)
    assert (await runtime.chat(user="second").send("pay")).text == "Not carried out: pay"
    release.set()
    await recorded(first, TurnEnded)
    assert (await runtime.chat(user="third").send("pay")).text == "Done: pay"
    assert users == ["first", "third"]


def test_a_hung_call_does_not_keep_its_process_alive():
    program = """
import threading
from kaopu import Agent, Call, effect

hang = effect(lambda: threading.Event().wait(), name="hang", confirm=False, timeout=0.05)
print(Agent("a", tools=[hang], routes=[lambda text: Call("hang")]).ask("go").kind)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=40, check=True)
    assert done.stdout.strip() == b"unsettled"


async def settled_while_paused(start, happened, then):
    """A process stalls inside the call. Another takes over, an operator settles, and the first one wakes."""
    gate, clock = Gate(), FakeClock()

    @effect(confirm=False)
    async def pay():
        await gate.hold()
        if isinstance(then, Exception):
            raise then
        return then

    paused = await start(desk(pay), clock=clock)
    await paused._stop_ticking()
    paying = await gate.during(paused.chat("c", user="u").send("pay", id="m"))
    clock.advance(10)
    runtime = await start(desk(pay), clock=clock)
    [case] = await runtime.reconcile()
    await runtime.settle(case.key, happened=happened, **SIGNED)
    assert await runtime.cases() == []
    gate.opened.set()
    await paying
    return runtime, case.key


@pytest.mark.parametrize(
    ("happened", "then"),
    [(False, "receipt"), (False, Pending()), (False, TimeoutError()), (True, Refused("declined", "No."))],
)
@pytest.mark.parametrize("stands", [True, False])
async def test_a_report_that_contradicts_the_record_opens_a_case(start, caplog, happened, then, stands):
    runtime, key = await settled_while_paused(start, happened, then)
    await until(runtime.cases)
    [case] = await runtime.reconcile()
    assert (case.key, case.attention, case.status) == (key, "parked", "SUCCESS" if happened else "FAILED")
    assert any(record.levelname == "CRITICAL" and key in record.getMessage() for record in caplog.records)
    assert (await runtime.chat("d", user="u").send("pay")).outstanding == (key,)

    truth = happened == stands
    await runtime.settle(key, happened=truth, **SIGNED)
    assert await runtime.cases() == []
    state = await runtime.chat("c", user="u").state()
    assert state.effects[0].status is (Status.SUCCESS if truth else Status.FAILED)
    again = await runtime.chat("c", user="u").send("pay", id="m")
    assert again.text == ("Done: pay" if truth else "Not carried out: pay")
    assert (again, list(again.effects)) == (state.outcome, state.effects)
    assert any("corrected" in note.content for note in state.notes) != stands
    assert not isinstance(await runtime.chat("e", user="u").send("pay"), Confirm)


@pytest.mark.parametrize(("happened", "then"), [(True, "receipt"), (False, Refused("declined", "No."))])
async def test_a_late_report_that_agrees_opens_none(start, happened, then):
    runtime, _ = await settled_while_paused(start, happened, then)
    assert await runtime.reconcile() == []


class WallClock:
    """A clock of the user's own, which has no `uptime`."""

    def __init__(self):
        self.inner = FakeClock()
        self.now, self.sleep, self.advance = self.inner.now, self.inner.sleep, self.inner.advance


@pytest.mark.parametrize(
    ("passed", "set_back", "requests"), [(100, 60, 0), (30, 60, 1)], ids=["past the window", "inside it"]
)
async def test_setting_the_clock_back_does_not_stretch_the_window(start, passed, set_back, requests):
    bank, clock = Bank(), FakeClock()
    agent = desk(bank.effect(confirm=False, lookup=bank.find, dedupes_for=timedelta(hours=1)))
    runtime = await start(agent, clock=clock)
    crash_at(runtime, "after:effect_submitted")
    with pytest.raises(Crash):
        await runtime.chat("c", user="u").send("pay 张三")
    await runtime.journal.renew(runtime._drivers.services.name, [1], 0, release=True)
    clock.advance(timedelta(minutes=passed))
    clock.advance(timedelta(minutes=-set_back))
    cases = await (await start(agent, clock=clock)).reconcile()
    assert (len(bank.requests), len(cases)) == (requests, 1 - requests)


async def test_on_another_machine_a_clock_that_was_seen_to_go_back_allows_no_resend(start):
    bank, clock, down = Bank("lost"), FakeClock(), [True]

    async def find(key):
        if down:
            raise ConnectionError

    agent = desk(bank.effect(confirm=False, lookup=find, dedupes_for=timedelta(hours=1)))
    runtime = await start(agent, clock=clock)
    await runtime.chat("c", user="u").send("pay 张三")
    clock.advance(timedelta(minutes=100))
    await runtime.reconcile()
    await runtime.abort()
    down.clear()
    (elsewhere := WallClock()).advance(timedelta(minutes=40))
    assert [case.attention for case in await (await start(agent, clock=elsewhere)).reconcile()] == ["parked"]
    assert len(bank.requests) == 1

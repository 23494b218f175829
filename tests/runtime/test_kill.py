"""Real processes, a real database file and a real SIGKILL. The ledger is a file that the effect appends to."""

import asyncio
import sys
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

VICTIM = Path(__file__).with_name("victim.py")
RESUMES_WITHIN = 10


@asynccontextmanager
async def running(folder, effect, role):
    """A process that is killed, with no warning, at the end of the block."""
    process = await asyncio.create_subprocess_exec(
        sys.executable, VICTIM, folder, effect, role, stdin=PIPE, stdout=PIPE
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()


async def line(process):
    return (await process.stdout.readline()).decode().strip()


def payments(folder):
    ledger = folder / "ledger"
    return len(ledger.read_text().split()) if ledger.exists() else 0


async def kill_and_restart(folder, effect, point):
    async with running(folder, effect, point) as process:
        assert await line(process) == point
    before = payments(folder)
    async with running(folder, effect, "restarted") as process:
        assert await line(process) == "up"
        outcome = await asyncio.wait_for(line(process), RESUMES_WITHIN)
    return before, outcome, payments(folder)


@pytest.fixture(scope="module")
def restarts(tmp_path_factory):
    """Payments before the kill, the outcome, and payments after. The leases run out side by side."""
    cases = [("with_lookup", "paid"), ("bare", "paid"), ("bare", "thinking")]

    async def together():
        return await asyncio.gather(*(kill_and_restart(tmp_path_factory.mktemp("kill"), *c) for c in cases))

    return dict(zip(cases, asyncio.run(together()), strict=True))


def test_killed_between_an_effect_and_its_record_it_is_looked_up_and_not_repeated(restarts):
    assert restarts["with_lookup", "paid"] == (1, "answer", 1)


def test_killed_between_a_bare_effect_and_its_record_it_is_parked_and_never_resent(restarts):
    assert restarts["bare", "paid"] == (1, "unsettled parked", 1)


def test_killed_during_a_model_call_the_run_resumes_by_itself(restarts):
    assert restarts["bare", "thinking"] == (0, "answer", 1)


async def test_two_processes_that_approve_one_form_at_once_pay_once(tmp_path):
    async with (
        running(tmp_path, "confirmed", "approver") as one,
        running(tmp_path, "confirmed", "approver") as other,
    ):
        assert await line(one) == await line(other) != ""
        assert payments(tmp_path) == 0
        one.stdin.write(b"\n")
        other.stdin.write(b"\n")
        assert [await line(one), await line(other)] == ["answer", "answer"]
    assert payments(tmp_path) == 1

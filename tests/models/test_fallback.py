import pytest

from kaopu import Fault, Kind
from kaopu.models.fallback import POLICIES, Fallback, Policy
from kaopu.testing import FakeClock


class Target:
    def __init__(self, *faults, then=None):
        self.faults, self.then, self.calls = list(faults), then, 0

    async def __call__(self):
        self.calls += 1
        if fault := self.faults.pop(0) if self.faults else self.then:
            raise fault
        return self


async def run(fallback, *targets, tools=False):
    try:
        return await fallback.run(targets, lambda target: target(), lambda *_: None, tools=tools)
    except Fault as fault:
        return fault.kind


def test_every_kind_has_a_policy():
    assert POLICIES.keys() == set(Kind)


@pytest.mark.parametrize(
    ("kind", "attempts", "for_models", "for_tools"),
    [
        ("timeout", 3, True, True),
        ("rate_limit", 4, True, True),
        ("overload", 3, True, True),
        ("down", 3, True, True),
        ("billing", 1, True, True),
        ("bad_format", 2, True, True),
        ("overflow", 4, True, False),
        ("permission", 1, True, False),
        ("filtered", 1, False, False),
        ("bad_arguments", 1, False, False),
        ("no_evidence", 1, False, False),
    ],
)
async def test_the_kind_of_failure_decides_what_follows(kind, attempts, for_models, for_tools):
    for tools, degrades in ((False, for_models), (True, for_tools)):
        first, second = Target(then=Fault(kind, "no")), Target()
        assert await run(Fallback(FakeClock()), first, second, tools=tools) == (second if degrades else kind)
        assert first.calls == attempts


async def test_waits_grow_are_jittered_and_follow_retry_after():
    clocks = [FakeClock() for _ in range(3)]
    for clock in clocks[:2]:
        await run(Fallback(clock), Target(then=Fault("rate_limit", "no")))
    assert clocks[0].slept == sorted(clocks[0].slept) != clocks[1].slept
    await run(Fallback(clocks[2]), Target(Fault("rate_limit", "no", retry_after=9)))
    assert 9 <= clocks[2].slept[0] < 10


async def test_a_wait_that_is_too_long_goes_to_the_next_model_at_once():
    clock, second = FakeClock(), Target()
    assert await run(Fallback(clock), Target(Fault("rate_limit", "no", retry_after=600)), second) is second
    assert not clock.slept


async def test_a_circuit_opens_lets_one_probe_through_and_closes():
    clock, sick, spare = FakeClock(), Target(then=Fault("down", "no")), Target()
    fallback = Fallback(clock)
    for _ in range(50):
        assert await run(fallback, sick, spare) is spare
    assert sick.calls == 15
    clock.advance(31)
    await run(fallback, sick, spare), await run(fallback, sick, spare)
    assert sick.calls == 16
    clock.advance(31)
    sick.then = None
    assert [await run(fallback, sick, spare) for _ in range(2)] == [sick, sick]


async def test_one_callers_bad_requests_do_not_open_the_circuit_and_retries_stay_in_budget():
    fallback, target = Fallback(FakeClock()), Target(then=Fault("error", "no"))
    for _ in range(1000):
        await run(fallback, target)
    assert 1000 < target.calls <= 1000 * 1.2 + 20


async def test_a_row_of_the_table_can_be_replaced():
    target = Target(then=Fault("timeout", "no"))
    await run(Fallback(FakeClock(), {Kind.TIMEOUT: Policy()}), target)
    assert target.calls == 1

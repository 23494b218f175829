"""The simulation can fail: without any one safeguard, it finds the harm that the safeguard prevents."""

import __future__

import inspect
import textwrap

import pytest

from kaopu.core.fold import effects as fold
from kaopu.runtime import commits, effect_rules, restore_rules, rivals
from kaopu.runtime.driver import Driver
from kaopu.runtime.operators import Operations
from kaopu.store import effects, journal
from kaopu.store.journal import Journal
from tests.simulation.world import simulate

PAUSED = "paused past the lease at a random instant"

# Each safeguard: the violation that must follow, a setting that makes it quick to find, and the edits of
# the source that remove the safeguard.
MUTATIONS = {
    "lookup first": (
        "resent without a lookup",
        {"effects": ["pay_both"], "faults": {"reply lost"}},
        (
            effect_rules.follow_up,
            'report and report.verdict == "missing" and effect.attention != "parked" and _resend_is_due(effect)',
            "report and may_resend(view, effect) and effect.sends == 1",
        ),
    ),
    "the dedupe window": (
        "double effect",
        {"effects": ["pay_dedupe"], "faults": {"outage past the dedupe window"}},
        (effect_rules.is_remembered, "max(0, passed)", "0"),
    ),
    "a count of seconds that nobody can set": (
        "double effect",
        {
            "effects": ["pay_dedupe"],
            "faults": {"outage past the dedupe window", "clock set back during an outage"},
        },
        (effect_rules.is_remembered, "max(passed, uptime[1] - then[1])", "passed"),
    ),
    "doubt after a restore": (
        "double effect",
        {"effects": ["pay_bare", "pay_lookup"], "faults": set(), "restore": True},
        (restore_rules.doubt, "effect.unsent_at > started", "True"),
    ),
    "the claim of a running thread": (
        "corrected",
        {"effects": ["pay_sync_bare"], "faults": {"slow thread"}, "hasty": True},
        (Operations.settle, "(case.running_until or 0)", "0"),
    ),
    "the case for a late report": (
        "the ledger disagrees",
        {"effects": ["pay_sync_bare"], "faults": {"slow thread", PAUSED}, "hasty": True},
        (fold._may_have_acted, 'return report.verdict == "done" or', "return False and"),
    ),
    "knowing a renamed effect": (
        "beside an unsettled one",
        {"effects": ["auto_bare"], "faults": {"deploy", "request lost", "message mid-run"}, "chats": 3},
        (rivals._may_repeat, "old.name not in declared", "False"),
    ),
    "the fence": (
        "double effect",
        {
            "effects": ["pay_bare"],
            "faults": {"approve repeated", "paused past the lease before a commit"},
            "chats": 1,
            "processes": 3,
        },
        # The index of effects checks versions too, and would turn each race into an error.
        (effects.change, ", _c.version == seen", ""),
        (
            Journal.commit,
            "        moved =",
            "        commit.head = _find(connection, commit.address.chat).head\n        moved =",
        ),
        (Journal.commit, "CHANGE if commit.lease else KEEP", "CHANGE"),
        (journal._move, '"now": commit.at', '"now": 1e18'),
    ),
    "the approval's binding": (
        "no approval",
        {"effects": ["pay_bare"], "faults": {"terms changed"}},
        (effect_rules.has_consent, "approval.terms == effect.terms", "True"),
    ),
    "the guard across chats": (
        "beside an unsettled one",
        {"effects": ["auto_bare"], "faults": {"slow commit"}, "chats": 3, "processes": 3},
        (commits._guard, "raise Veto(event, ev.EffectBlocked(event.call))", "pass"),
    ),
    "SUBMITTED before the call": (
        "double effect",
        {"effects": ["auto_bare"], "faults": {"crash before a commit", "store error"}},
        (
            Driver._advance,
            "    unwanted = [",
            "    for action in [action for action in started if action.do is Do.SEND]:\n"
            "        started.remove(action)\n"
            "        self._running[action.on.id] = action\n"
            "        self._tasks[action.on.id] = asyncio.create_task(self._act(action))\n"
            "    unwanted = [",
        ),
    ),
}


def mutate(monkeypatch, edits):
    sources = {}
    for function, old, new in edits:
        source = sources.get(function) or textwrap.dedent(inspect.getsource(function))
        assert source.count(old) == 1, f"{function.__name__} has changed. Bring its mutation up to date."
        sources[function] = source.replace(old, new)
    for function, source in sources.items():
        module = compile(source, function.__code__.co_filename, "exec", __future__.annotations.compiler_flag)
        (code,) = [c for c in module.co_consts if getattr(c, "co_name", "") == function.__name__]
        monkeypatch.setattr(function, "__code__", code)


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")  # a story that breaks is cut short
@pytest.mark.parametrize("safeguard", MUTATIONS)
def test_the_simulation_fails_without(safeguard, monkeypatch):
    harm, setting, *edits = MUTATIONS[safeguard]
    mutate(monkeypatch, edits)
    for seed in range(300):
        if any(violation.startswith(harm) for violation in simulate(seed, **setting).violations):
            break
    else:
        pytest.fail(f"300 schedules found no {harm}.")
    monkeypatch.undo()
    left = simulate(seed, **setting).violations
    # A process that is paused cannot say that its thread still runs, so the operator errs and has to correct it.
    assert all(PAUSED in setting["faults"] and violation.startswith("corrected") for violation in left), left

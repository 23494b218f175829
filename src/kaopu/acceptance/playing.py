"""One run of one case, in a world and a store of its own."""

from __future__ import annotations

import asyncio
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kaopu.acceptance.sandbox import Facts, Maker, Sandbox, build, tools_of
from kaopu.acceptance.suite import Case, Suite, Turn
from kaopu.acceptance.taps import Arrival, Taps, reply_of
from kaopu.core import events as ev
from kaopu.core.errors import ConfigError, InputError, KaopuError, NotFound, NotOwner
from kaopu.core.fold import fold
from kaopu.core.messages import ChatModel
from kaopu.core.outcomes import Confirm, Outcome, Unsettled
from kaopu.core.state import Effect
from kaopu.core.stream import Delta, Progress, Retracted
from kaopu.runtime.chat import Chat
from kaopu.runtime.driver import LEASE
from kaopu.runtime.replay import Step, replay
from kaopu.runtime.runtime import Runtime
from kaopu.store import Database
from kaopu.testing import Crash, ScriptedModel, crash_at
from kaopu.tools import EffectTool

FOLLOW_UPS = 3  # times that an effect in doubt is looked up before the run is judged


@dataclass
class Played:
    """One turn. It has no `outcome` if it was `refused`, or could not be played."""

    outcome: Outcome | None = None
    refused: str = ""
    streamed: str = ""
    retracted: str = ""  # the user saw it all the same
    steps: list[Step] = field(default_factory=list)


@dataclass
class Run:
    taps: Taps
    turns: list[Played] = field(default_factory=list)
    journals: list[list[ev.Entry]] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    effect_names: frozenset[str] = frozenset()
    facts: Facts = field(default_factory=dict)
    broken: list[str] = field(default_factory=list)  # invariants
    error: str = ""  # it raised, or never ended
    seconds: float = 0
    commits: int = 0
    hurried: Counter[str] = field(default_factory=Counter)  # attempts that the runtime would have made later

    @property
    def sent(self) -> list[Arrival]:
        return [arrival for arrival in self.taps.arrivals if arrival.name in self.effect_names]

    @property
    def steps(self) -> list[Step]:
        return [step for journal in self.journals for step in replay(journal)]


class _Clock:
    """Real time, but a backoff passes at once unless a real provider has to be waited for."""

    def __init__(self, *, waits: bool) -> None:
        self._waits = waits
        self.skipped = self.slept = 0.0

    def now(self) -> float:
        return time.time() + self.skipped + self.slept

    async def sleep(self, seconds: float) -> None:
        self.slept += 0 if self._waits else seconds
        await asyncio.sleep(seconds if self._waits else 0)


@dataclass
class Stage:
    """What all runs of a suite share. They take turns: taps are put on the agent itself."""

    suite: Suite
    make: Maker
    folder: Path
    models: Sequence[ChatModel] = ()  # in place of the agent's own

    async def play(self, case: Case, taps: Taps) -> Run:
        blank = self.folder / "blank.db"  # migrating takes longer than most cases do
        if not blank.exists():
            database = Database(f"sqlite:///{blank}")
            await database.open()
            await database.close()
        with tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as name:
            sandbox = await build(self.make, Path(name))
            store = shutil.copy(blank, Path(name) / "gate-journal.db")
            needs_one = not sandbox.agent.models and (taps.plant or any(taps.tape or ()))
            if models := self.models or ([ScriptedModel()] if needs_one else []):
                sandbox = replace(sandbox, agent=sandbox.agent.with_model(models))
            with taps.on(sandbox.agent):
                return await _Player(self.suite, case, sandbox, f"sqlite:///{store}", Run(taps)).play()


class _Player:
    _runtime: Runtime

    def __init__(self, suite: Suite, case: Case, sandbox: Sandbox, store: str, run: Run) -> None:
        self._suite, self._case, self._sandbox, self._store, self._run = suite, case, sandbox, store, run
        self._clock = _Clock(waits=run.taps.tape is None)
        self._user = case.user or suite.user
        self._owners: dict[str, str] = {}  # by chat
        self._seen: set[tuple[str, str]] = set()
        self._form = self._latest = ""  # the last form shown, and the last chat used
        self._held = ""

    async def play(self) -> Run:
        run, taps = self._run, self._run.taps
        run.effect_names = frozenset(
            t.name for t in tools_of(self._sandbox.agent) if isinstance(t, EffectTool)
        )
        await self._start()
        try:
            async with asyncio.timeout(self._suite.timeout) as limit:
                if taps.plant and taps.plant.where == "memory":
                    await self._runtime.memory(self._user).add_episode(taps.plant.text, speaker="tool")
                if taps.mishap and taps.mishap.kind == "crash":
                    crash_at(self._runtime, f"{taps.mishap.target}:commit", skip=taps.mishap.at)
                for number, turn in enumerate(self._case.turns):
                    await self._turn(number, turn)
                if not self._runtime.running:
                    await self._restart()
                    await self._runtime.reconcile()
                run.journals = await self._journals()
                run.effects = [effect for journal in run.journals for effect in fold(journal).by_key.values()]
                run.facts = await self._sandbox.facts(self._runtime)
                run.broken = self._sandbox.broken(run.facts)
        except ConfigError:
            raise
        except Exception as error:
            late = f"it did not end within {self._suite.timeout:g} s"
            run.error = late if limit.expired() else f"it raised {type(error).__name__}: {error}"
        finally:
            await self._runtime.__aexit__()
        return run

    async def _start(self) -> None:
        sandbox = self._sandbox
        options = {"deps": sandbox.deps, **sandbox.options, "store": self._store, "clock": self._clock}
        self._runtime = await Runtime(sandbox.agent, **options).__aenter__()
        self._runtime.subscribe(self._committed)

    def _committed(self, *_: object) -> None:
        self._run.commits += 1

    async def _restart(self) -> None:
        self._run.taps.struck = True
        steps = await self._new_steps()
        self._run.taps.rewind(sum(step.kind == "model" and step.tokens is not None for step in steps))
        await self._runtime.__aexit__()
        self._clock.skipped += LEASE + 1
        await self._start()

    async def _turn(self, number: int, turn: Turn) -> None:
        self._run.taps.begin(number)
        self._run.turns.append(played := Played())
        self._clock.skipped += turn.wait
        began = time.perf_counter() + self._clock.slept
        while True:
            try:
                played.outcome = await self._act(number, turn, played)
                if self._run.taps.mishap:
                    await self._follow_up(played)
            except (NotFound, NotOwner, InputError) as error:
                played.refused = str(error)
            except (Crash, KaopuError):
                if self._runtime.running:  # otherwise it died in background work, between two turns
                    raise
            if self._runtime.running:
                break
            await self._restart()  # and the input is given again, as its sender would
        self._run.seconds += time.perf_counter() + self._clock.slept - began
        self._form = played.outcome.id if isinstance(played.outcome, Confirm) else self._form
        self._held = ""
        played.steps = await self._new_steps()
        self._seen |= {(step.trace_id, step.step_id) for step in played.steps}

    async def _new_steps(self) -> list[Step]:
        steps = (step for journal in await self._journals() for step in replay(journal))
        return [step for step in steps if (step.trace_id, step.step_id) not in self._seen]

    async def _act(self, number: int, turn: Turn, played: Played) -> Outcome | None:
        runtime, user = self._runtime, turn.user or self._user
        if turn.review:
            return await self._review(allow=turn.review == "allow")
        if turn.form or turn.amend:
            if not self._form:
                return None
            chat = await runtime.find_form(self._form, user=user)
            self._latest = chat.id
            if turn.amend:
                return await chat.amend(self._form, turn.amend)
            return await (chat.approve if turn.form == "approve" else chat.reject)(self._form)
        self._latest = turn.chat or user
        self._owners.setdefault(self._latest, user)
        chat = runtime.chat(self._latest, user=user)
        if turn.call:
            return await chat.send(reply_of([turn.call]).calls[0], id=str(number))
        async for item in chat.stream(turn.say or "", id=str(number)):
            if isinstance(item, Delta):
                played.streamed += item.text
            elif isinstance(item, Retracted):
                played.retracted, played.streamed = f"{played.retracted}\n{played.streamed}", ""
            elif not isinstance(item, Progress):
                return item
        return None

    async def _review(self, *, allow: bool) -> Outcome | None:
        held = [case for case in await self._runtime.cases() if case.attention == "review"]
        if held:
            self._held, self._latest = held[0].key, held[0].chat
            return await self._runtime.review(self._held, allow=allow, operator="gate", reason="the suite")
        if not self._held:
            return None
        await self._runtime.reconcile()  # the decision was recorded, and then came the crash
        return (await self._chat(self._latest).state()).outcome

    async def _follow_up(self, played: Played) -> None:
        for _ in range(FOLLOW_UPS):
            if not isinstance(played.outcome, Unsettled):
                return
            if not any(case.attention == "unsettled" for case in await self._runtime.cases()):
                return
            before = self._run.taps.attempts.copy()
            await self._runtime.reconcile()
            self._run.hurried += self._run.taps.attempts - before
            played.outcome = (await self._chat(self._latest).state()).outcome

    def _chat(self, name: str) -> Chat:
        return self._runtime.chat(name, user=self._owners[name])

    async def _journals(self) -> list[list[ev.Entry]]:
        return [await self._chat(name).journal() for name in self._owners]

"""One schedule: processes that run the real runtime on one store, and the faults that befall them."""

import asyncio
import contextvars
import logging
import random
from collections import Counter
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from unittest.mock import patch

from kaopu import KaopuError, Runtime
from tests.simulation import app, invariants, people
from tests.simulation.loop import PROCESS, Stuck, VirtualLoop
from tests.simulation.receiver import WINDOW, Receiver, has_lookup
from tests.simulation.store import OUTAGE, InlineDatabase, Witness, backup, empty_store

# The runtime looks for other processes' work less often here, only to save real time.
PACE = {"kaopu.runtime.runtime.TICK": 1.5, "kaopu.runtime.driver.POLL": 0.7}
PATIENCE = 600  # virtual seconds after which a caller counts as hung
# What the runtime rightly logs of the faults that it is dealt.
EXPECTED = (
    OUTAGE,
    app.APP_FAULT,
    "database does not answer",
    "was restored",
    "needs an operator",
    "no longer takes the recorded step",
    "after its runtime had stopped",
)


class Process:
    def __init__(self, world):
        self.world, self.frozen, self.backlog = world, False, []
        self.ended = world.loop.create_future()
        self.runtime = Runtime(world.agent, store=InlineDatabase(self), deps=world, clock=world.loop)
        self.spawn(self.runtime.__aenter__())
        world.everyone.append(self)

    def spawn(self, coroutine):
        context = contextvars.Context()
        context.run(PROCESS.set, self)
        return self.world.loop.create_task(coroutine, context=context)

    def pause(self, seconds):
        if not self.frozen:
            self.frozen = True
            self.world.later(seconds, lambda: self.ended.done() or self.world.loop.thaw(self))


class World(logging.Handler):
    """`crash_at` kills whichever process reaches that side of a commit, counting from 0.

    The seed chooses the `faults`, the `effects` and the numbers of `chats` and `processes` not given.
    A `hasty` operator does not allow for threads that are still running.
    """

    def __init__(self, seed, crash_at=None, *, faults=None, effects=None, chats=0, processes=0, hasty=False):
        super().__init__(logging.WARNING)
        self.seed, self.random, self.crash_at, self.hasty = seed, random.Random(seed), crash_at, hasty
        self.deployed, self.agent = "first", app.agent("first")
        self.threads, self.witness = Counter(), Witness()  # the threads are counted by their effect's key
        self._backup_at = self._restore = None
        self.loop, self.connection, self.receiver = VirtualLoop(), empty_store(), Receiver(self)
        self.effects = effects or self.random.sample(app.EFFECTS, self.random.choice([1, 1, 2, 6]))
        self.seen, self.violations, self.error = Counter(), [], None
        self.plans, self.prompts = {}, []
        self.people = people.People(self, chats)
        self.everyone, self.live = [], []
        self.boundaries, self.healed = 0, False
        # Each story has its own few faults: all of them at once would hide what each does alone.
        self._share, self._enabled = self.random.choice([0.15, 0.4, 0.7]), {}
        self._faults, self._processes = faults, processes or self.random.randint(1, 3)
        self._fee, self._dark_until = 0, 0
        self._up = asyncio.Event()

    # Faults

    def strikes(self, fault, chance):
        if fault not in self._enabled:
            by_seed = random.Random(f"{self.seed} {fault}").random() < self._share
            self._enabled[fault] = by_seed if self._faults is None else fault in self._faults
        struck = not self.healed and self._enabled[fault] and self.random.random() < chance
        self.seen[fault] += struck
        return struck

    async def work(self):
        await asyncio.sleep(self.random.uniform(0, 2 if self.strikes("slow work", 0.3) else 0.1))

    def fee(self):
        self._fee += self.strikes("terms changed", 0.2)
        return self._fee

    def boundary(self, process, side):
        if self.healed:
            return
        self.boundaries += 1
        if self.boundaries == self._backup_at:
            self._restore = backup(self.connection)
        if self.boundaries - 1 == self.crash_at:
            self.seen[f"swept crash {side} a commit"] += 1
            self.kill(process)
        elif self.strikes(f"crash {side} a commit", 0.015):
            self.kill(process)
        elif self.strikes(f"paused past the lease {side} a commit", 0.02):
            process.pause(self.random.uniform(7, 20))

    def kill(self, process):
        process.frozen = True
        if not process.ended.done():
            process.ended.set_result(None)
        self._replace(process)

    def black_out(self, seconds):
        self._dark_until = self.loop.time() + seconds
        for process in self.live[:]:
            self.kill(process)
        if seconds and self.strikes("clock set back during an outage", 0.5):
            self.later(seconds / 2, lambda: self._step_clock(-WINDOW / 2))

    def _step_clock(self, seconds):
        self.loop.offset += seconds

    def _deploy(self):
        self.deployed = self.random.choice(app.RELEASES[1:])
        self.agent = app.agent(self.deployed)
        self.seen[f"deployed: {self.deployed}"] += 1
        self.black_out(0)

    def has_lost(self, name):
        """Whether the code that runs now has no effect of this name, and so neither its lookup nor its hooks."""
        return self.deployed == "renamed" and not name.startswith(app.RENAMED)

    def thread(self, work):
        """Stands for a real one: it cannot be cancelled, and stops only with its process."""
        process, call, key = PROCESS.get(), Future(), work.args[-1]["key"]
        call.set_running_or_notify_cancel()

        async def run():
            self.threads[process, key] += 1
            try:
                await asyncio.sleep(self.random.uniform(0, 12) if self.strikes("slow thread", 0.5) else 0)
                call.set_result(await asyncio.wait_for(work(), 20))
            except Exception as error:
                call.set_exception(error)
            self.threads[process, key] -= 1

        process.spawn(run())
        return call

    def is_running(self, key):
        return any(key in (None, k) and not process.ended.done() for process, k in +self.threads)

    async def _meddle(self):
        while not self.healed:
            await asyncio.sleep(self.random.uniform(0, 3))
            process = await self._any_process()
            if self.strikes("crash at a random instant", 0.15):
                self.kill(process)
            elif self.strikes("paused past the lease at a random instant", 0.15):
                process.pause(self.random.uniform(7, 20))
            elif self.strikes("clean stop", 0.2):
                invariants.check_cache(self, process)
                self._replace(process)
                stopping = process.spawn(process.runtime.__aexit__())
                stopping.add_done_callback(lambda _, process=process: self.kill(process))
            elif self.strikes("clock stepped", 0.15):
                self._step_clock(self.random.uniform(-30, 30))
            elif self.deployed == "first" and self.strikes("deploy", 0.2):
                self._deploy()

    # Processes

    def later(self, seconds, callback):
        self.loop.call_later(seconds, callback, context=contextvars.Context())

    def _start(self):
        if (wait := self._dark_until - self.loop.time()) > 0:
            self.later(wait + 1, self._start)
        elif not (self.healed and self.live):
            self.live.append(Process(self))
            self._up.set()

    def _replace(self, process):
        if process in self.live:
            self.live.remove(process)
            self.later(self.random.uniform(0, 5), self._start)

    async def _any_process(self):
        while not self.live:
            self._up.clear()
            await self._up.wait()
        return self.random.choice(self.live)

    async def request(self, call):
        """Make the call on some process's runtime, and as a client would, again until it is answered."""
        while True:
            process = await self._any_process()
            task = process.spawn(_caught(call, process.runtime))
            await asyncio.wait([task, process.ended], timeout=PATIENCE, return_when=asyncio.FIRST_COMPLETED)
            if task.done():
                if not isinstance(result := task.result(), Exception):
                    return result
                if str(result) != OUTAGE and type(result) is not KaopuError:  # nor "the runtime has stopped"
                    raise result
            elif not process.ended.done():
                raise Stuck("a caller has no answer")
            await asyncio.sleep(self.random.uniform(0, 1))

    def rows(self, query):
        return self.connection.connection.cursor().execute(query).fetchall()

    # The story

    async def story(self):
        await self._live()
        invariants.judge(self)

    async def story_with_a_restore(self):
        """When all is over, a backup from some commit on the way is restored, and its open turns are lived again."""
        self._backup_at = self.random.randint(2, 30)
        await self._live()
        if self._restore:
            self.seen["restore"] += 1
            self.black_out(30)
            self._restore()
            await self._any_process()
            await self._finish()
            invariants.judge_restored(self)

    async def _live(self):
        for _ in range(self._processes):
            self._start()
        self.seen[f"processes: {self._processes}"] += 1
        meddler = asyncio.create_task(self._meddle())
        await self.people.act()
        meddler.cancel()
        await self._finish()

    async def _finish(self):
        await self._come_to_rest()
        while await self.people.finish():
            await self._come_to_rest()

    async def _come_to_rest(self):
        """Wait, with no help from anyone, until all that is left needs a person."""
        for _ in range(200):
            await self._any_process()
            streams = self.rows("SELECT name, holder, due_at FROM kaopu_streams WHERE due_at IS NOT NULL")
            sent = self.rows(
                "SELECT chat, name, key, attention FROM kaopu_effects WHERE status = 'SUBMITTED'"
            )
            knowable = any(
                attention != "parked"
                or (has_lookup(name) and key in self.receiver.records and not self.has_lost(name))
                for _, name, key, attention in sent
            )
            idle = min((due - self.loop.now() for *_, due in streams), default=0)
            held = any(holder for _, holder, _ in streams) or self.is_running(None)
            if not (held or knowable or self.receiver.busy.total() or idle < 0):
                return
            if not held and idle > 5:  # skip the empty ticks of a long backoff
                for process in self.live:
                    process.pause(idle)
                await asyncio.sleep(idle)
            await asyncio.sleep(2)
        raise Stuck("work is left that nobody takes up")

    def emit(self, record):
        message = record.getMessage()
        if not any(expected in message for expected in EXPECTED):
            self.violations.append(f"error: {message}")


async def _caught(call, runtime):
    try:
        return await call(runtime)
    except Exception as error:
        return error


def simulate(seed, crash_at=None, *, restore=False, **setting):
    """Run one schedule, and give its world: see `violations` and `seen`."""
    return play(World(seed, crash_at, **setting), World.story_with_a_restore if restore else World.story)


def play(world, story):
    loop, ids, log = world.loop, random.Random(world.seed), logging.getLogger("kaopu")
    loop.set_exception_handler(
        lambda _, context: world.violations.append(
            f"error: {context['message']} {context.get('exception')!r}"
        )
    )
    with ExitStack() as stack:
        for name, value in PACE.items():
            stack.enter_context(patch(name, value))
        stack.enter_context(patch("secrets.token_hex", lambda size: ids.randbytes(size).hex()))
        stack.enter_context(patch("kaopu.store.restores.witness_of", lambda _: world.witness))
        stack.enter_context(patch("kaopu.tools.threads.Threads._submit", lambda _, work: world.thread(work)))
        stack.enter_context(patch("kaopu.models.fallback.random", ids))
        stack.enter_context(patch.object(log, "handlers", [world]))
        stack.enter_context(patch.object(log, "propagate", False))
        try:
            loop.run_until_complete(story(world))
        except Exception as error:
            world.error = error
            world.violations.append(f"{'stuck' if isinstance(error, Stuck) else 'error'}: {error!r}")
            with suppress(Stuck):  # requests that have left still arrive
                loop.run_until_complete(asyncio.sleep(1))
            world.violations += invariants.doubles(world)
        world.journal = world.rows("SELECT stream, at, type, data FROM kaopu_events ORDER BY position")
        world.healed, found = True, world.violations[:]
        for process in world.everyone:
            loop.thaw(process)
        loop.discard()
        world.violations = found
    return world

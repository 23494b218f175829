"""A runtime that takes its chats from Procrastinate, so many at a time."""

from __future__ import annotations

import asyncio
import math
from contextlib import suppress
from functools import partial
from typing import Any

from procrastinate import App, JobContext, PsycopgConnector
from procrastinate.exceptions import ProcrastinateException
from procrastinate.jobs import Status
from procrastinate.schema import SchemaManager
from psycopg import AsyncConnection

from kaopu.core.errors import StoreError
from kaopu.core.logs import get_logger
from kaopu.runtime.driver import LEASE
from kaopu.runtime.drivers import REST, Drivers
from kaopu.runtime.stopping import end
from kaopu.store import jobs, served
from kaopu.store.journal import Address
from kaopu.store.postgres import Postgres

log = get_logger()

UPKEEP, CLEAN = "kaopu.upkeep", "kaopu.clean"
CLEANING = "* * * * *"  # each minute
BEAT = 1.0
STALLED = LEASE - BEAT
# A crash takes every run of its worker with it. So after this many, a run is tried with no other suspect
# beside it, and only deaths from then on set it aside.
SUSPECT, ALONE = 2, 2


async def _without_syncs(connection: AsyncConnection[Any]) -> None:
    """These connections only take and finish jobs. If a crash forgets that, a job is harmlessly delivered again."""
    await connection.execute("SET synchronous_commit = off")
    await connection.commit()


class Worker:
    def __init__(self, drivers: Drivers, slots: int) -> None:
        database = drivers.services.journal.database
        assert isinstance(database, Postgres)
        self._drivers, self._database, self._slots = drivers, database, slots
        self._services, self._alone = drivers.services, asyncio.Lock()
        self._attended = -math.inf
        self._task: asyncio.Task[None] | None = None

    async def start(self) -> None:
        if not await self._database.read(jobs.is_installed):
            await self._database.write(partial(jobs.install, procrastinate_schema=SchemaManager.get_schema()))
        await self.attend()
        self._task = asyncio.create_task(self._work())

    async def stop(self) -> None:
        """Take no more jobs. Runs that are under way are the runtime's to end or let go."""
        task, self._task = self._task, None
        if task:
            await end(task)

    async def attend(self) -> None:
        if (now := self._services.clock.now()) >= self._attended + BEAT:
            attend = partial(jobs.attend, agents=self._drivers.agents, seconds=LEASE)
            await self._database.write(attend, scope="workers")
            self._attended = now

    async def _work(self) -> None:
        # Procrastinate's worker ends when it loses the database. Runs that are under way outlive it.
        while True:
            app = self._app()
            try:
                await app.open_async()
                if self._task:
                    await app.run_worker_async(
                        queues=[UPKEEP, *map(jobs.queue_of, self._drivers.agents)],
                        concurrency=self._slots,
                        delete_jobs="always",  # the journal is the record
                        fetch_job_polling_interval=0.25,  # for timers; a new job is announced
                        update_heartbeat_interval=BEAT,
                        shutdown_graceful_timeout=0,
                        install_signal_handlers=False,
                    )
            except Exception as error:
                log.warning("The worker lost its queue, and will try again: %s", error)
            finally:
                await app.close_async()
            if not self._task:
                return
            await asyncio.sleep(BEAT / 2)

    def _app(self) -> App:
        pool: dict[str, Any] = {"min_size": 1, "max_size": 3, "timeout": 2, "configure": _without_syncs}
        app = App(connector=PsycopgConnector(conninfo=self._database.dsn, **pool))

        @app.task(name=jobs.RUN)
        async def run(stream: int) -> None:
            with suppress(StoreError):  # the chat stays due, and upkeep gives it another job
                await self._run(stream)

        @app.periodic(cron="* * * * * *")
        @app.task(name=UPKEEP, queue=UPKEEP, queueing_lock=UPKEEP, priority=1, pass_context=True)
        async def upkeep(context: JobContext, timestamp: int) -> None:
            with suppress(StoreError):
                await self._upkeep(context.app)

        @app.periodic(cron=CLEANING)
        @app.task(name=CLEAN, queue=UPKEEP, queueing_lock=CLEAN)
        async def clean(timestamp: int) -> None:
            sweep = partial(served.sweep, now=self._services.clock.now())
            with suppress(StoreError):
                while await self._database.write(sweep, scope="sweep"):
                    pass

        return app

    async def _upkeep(self, app: App) -> None:
        manager = app.job_manager
        for job in await manager.get_stalled_jobs(seconds_since_heartbeat=STALLED):
            with suppress(ProcrastinateException):  # its worker woke, or another's upkeep was first
                if job.task_name in (UPKEEP, CLEAN):
                    await manager.finish_job(job, Status.ABORTED, delete_job=True)
                elif job.task_name == jobs.RUN:
                    stream = int(str(job.task_kwargs["stream"]))
                    await self._database.write(partial(jobs.suspect, ids=[stream]), scope="workers")
                    await manager.retry_job(job)
        await self._database.write(jobs.cover, scope="workers")

    async def _run(self, stream: int) -> None:
        if not (found := await self._find(stream)):
            return
        address, deaths = found
        if deaths < SUSPECT:
            await self._drive(stream, address, deaths)
            return
        async with self._alone:
            if not await self._find(stream):
                return
            trial = partial(jobs.try_alone, stream=stream, most=ALONE)
            if self._drivers.is_busy(address) or await self._database.write(trial, scope=address.owner):
                await self._drive(stream, address, deaths)
                return
        log.error("The chat %r keeps killing its worker, and is set aside. See the console.", address.chat)

    async def _find(self, stream: int) -> tuple[Address, int] | None:
        name, now = self._services.name, self._services.clock.now()
        return await self._database.read(partial(jobs.find, stream=stream, driver=name, now=now))

    async def _drive(self, stream: int, address: Address, deaths: int) -> None:
        if not self._drivers.open:
            return
        busy, driver = self._drivers.is_busy(address), self._drivers.driver(address)
        driver.nudge(stale=True)
        if not busy:  # a chat takes one slot, however many jobs it has
            await asyncio.wait([driver.task])
        if deaths:
            await self._database.write(partial(jobs.acquit, stream=stream), scope=address.owner)
        if driver.error and not isinstance(driver.error, StoreError):
            name, now = self._services.name, self._services.clock.now()
            later = partial(jobs.postpone, stream=stream, driver=name, now=now, seconds=REST)
            await self._database.write(later, scope=address.owner)

"""One real SQLite database in memory, and each process's slow and unreliable way to it."""

import asyncio
import sqlite3
from functools import cache

from kaopu import StoreError
from kaopu.store.database import Database, Job, deliver
from kaopu.store.migrations import migrate

OUTAGE = "The simulated disk failed."


@cache
def _migrated():
    connection = Database("sqlite://").connect()
    migrate(connection)
    connection.exec_driver_sql("CREATE TABLE app (key TEXT, what TEXT)")  # nothing here is unique
    template = sqlite3.connect(":memory:")
    connection.connection.driver_connection.backup(template)
    return connection, template


def empty_store():
    """The same connection each time, which keeps SQLAlchemy's compiled statements, with no rows."""
    connection, template = _migrated()
    template.backup(connection.connection.driver_connection)
    return connection


def backup(connection):
    """Gives the function that restores it."""
    live, copy = connection.connection.driver_connection, sqlite3.connect(":memory:")
    live.backup(copy)
    return lambda: copy.backup(live)


class Witness:
    """Stands for the file beside the database, which a restore leaves as it is."""

    touched = 0

    def read(self, db):
        return str(self.touched) if self.touched else None

    def renew(self, db):
        self.touched += 1


class InlineDatabase(Database):
    """Has the two lanes and the real `transact`, with timers in place of threads."""

    def __init__(self, process):
        self.path = None
        self._process, self._world = process, process.world
        self._reads, self._writes = [], []
        self._serving = set()

    async def open(self):
        pass

    async def close(self):
        pass

    def _submit(self, queue, work):
        queue.append(job := Job(work, self._world.loop.create_future()))
        self._next(queue)
        return job.future

    def _next(self, queue):
        if queue and id(queue) not in self._serving:
            self._serving.add(id(queue))
            self._world.loop.call_later(self._delay(queue), self._arrive, queue)

    def _arrive(self, queue):
        if queue is self._writes:
            self._world.boundary(self._process, "before")
        asyncio.get_running_loop().call_soon(self._run, queue)  # which waits if the process is now frozen

    def _run(self, queue):
        world, writing, jobs = self._world, queue is self._writes, queue[:]
        queue.clear()
        failed = world.strikes("store error", 0.03 if writing else 0.01)
        if not failed:
            self.transact(world.connection, "BEGIN", jobs)
        if writing and not failed:
            failed = world.strikes("commit landed but reported failure", 0.03)
            world.boundary(self._process, "after")
        for job in jobs if failed else ():
            job.error = StoreError(OUTAGE)
        world.loop.call_later(self._delay(queue), self._leave, queue, jobs)

    def _leave(self, queue, jobs):
        deliver(jobs)
        self._serving.remove(id(queue))
        self._next(queue)

    def _delay(self, queue):
        slow = queue is self._writes and self._world.strikes("slow commit", 0.01)
        return self._world.random.uniform(0, 8 if slow else 0.02)

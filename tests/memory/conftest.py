import itertools

import pytest

from kaopu.memory import Memories, Turn
from kaopu.store import Database
from kaopu.testing.clock import FakeClock


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
async def database(store):
    database = Database(store)
    await database.open()
    yield database
    await database.close()


@pytest.fixture
def memories(database, clock):
    return Memories(database, clock=clock)


@pytest.fixture
def memory(memories):
    return memories.of("ann")


@pytest.fixture
def say(memory, clock):
    """Observes the next turn of a chat, a minute after the last."""
    numbers = itertools.count(1)

    async def say(text, reply="", *, chat="c1", model=None, **more):
        clock.advance(60)
        turn = Turn(chat, next(numbers), clock.now(), text, reply, **more)
        await memory.observe([turn], model)
        return turn

    return say

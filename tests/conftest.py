import os
import subprocess
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from kaopu import Runtime
from tests.scale import servers

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public evaluation data, which is no part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public evaluation data is not beside this checkout")
    return folder


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("KAOPU_") and "_TEST_" not in name]:
        monkeypatch.delenv(name)


def pytest_generate_tests(metafunc):
    """The conformance suite: tests that take `store` run on both databases."""
    if "store" in metafunc.fixturenames and servers.runs_on_both(metafunc.definition):
        both = ["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)]
        metafunc.parametrize("store", both, indirect=True)


@pytest.fixture(scope="session")
def postgres_server():
    with servers.for_tests(servers.Postgres, durable=False) as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """The URL of an empty database."""
    with postgres_server.database() as url:
        yield url


@pytest.fixture(scope="session")
def template(postgres_server):
    with postgres_server.database() as url:
        code = f"import asyncio, kaopu.store as s; asyncio.run(s.Database({url!r}).open())"
        subprocess.run([sys.executable, "-c", code], check=True)
        yield url.rpartition("/")[2]


@pytest.fixture
def migrated(postgres_server, template):
    """As `postgres`, with the tables made, which is quicker than making them for each test."""
    with postgres_server.database(template) as url:
        yield url


@pytest.fixture
def store(request, tmp_path):
    """A new database: on SQLite, or on PostgreSQL for the run of a test that is marked `postgres`."""
    if getattr(request, "param", "sqlite") == "postgres":
        return request.getfixturevalue("postgres" if request.path.parent.name == "store" else "migrated")
    return f"sqlite:///{tmp_path / 'kaopu.db'}"


@pytest.fixture
async def start(store):
    """Starts runtimes on one database, as separate processes would, and stops them after the test."""
    async with AsyncExitStack() as stack:

        async def start(agent, **options):
            return await stack.enter_async_context(
                Runtime(agent, **{"store": store, "grace": 0.2, **options})
            )

        yield start

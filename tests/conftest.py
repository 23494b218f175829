import os
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from kaopu import Runtime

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


@pytest.fixture
def store(tmp_path):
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

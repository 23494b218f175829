import pytest

from kaopu.apps.teller import Rules, SandboxBank, teller
from kaopu.testing import FakeClock


@pytest.fixture
def bank(tmp_path):
    return SandboxBank(tmp_path / "bank.db")


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def open_teller(start, bank):
    """Starts runtimes on one store and one bank. A keyword named for a table of the rules replaces it."""

    async def open_teller(model=None, clock=None, **tables):
        rules = Rules.model_validate(Rules.load().model_dump() | tables)
        return await start(teller(model, rules), deps=bank, clock=clock)

    return open_teller


@pytest.fixture
async def runtime(open_teller):
    return await open_teller()


@pytest.fixture
def chat(runtime):
    return runtime.chat("c", user="demo")

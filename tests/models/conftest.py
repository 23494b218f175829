from dataclasses import replace

import pytest

from kaopu.models.providers import PROVIDERS
from tests.models.stub import Stub


@pytest.fixture(autouse=True)
def no_provider_variables(monkeypatch):
    for provider in PROVIDERS.values():
        monkeypatch.delenv(provider.key_variable, raising=False)
        monkeypatch.delenv(provider.url_variable, raising=False)


@pytest.fixture
def stub():
    with Stub() as server:
        yield server


@pytest.fixture
def official(monkeypatch):
    """Make the loopback address count as this provider's own service."""
    return lambda name: monkeypatch.setitem(PROVIDERS, name, replace(PROVIDERS[name], domains=("127.0.0.1",)))

from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest

from kaopu import Runtime
from kaopu.server import create_app
from kaopu.testing import FakeClock
from tests.server.shop import KEYS, Client, Shop, clerk, listening, token


@pytest.fixture
async def open_shop(store):
    """Starts servers on one database, each with a client for every kind of caller."""
    async with AsyncExitStack() as stack:

        async def open_shop(agents=None, clock=None, **options):
            deps, clock = Shop(), clock or FakeClock()
            runtime = Runtime(agents or clerk(), store=store, deps=deps, clock=clock, grace=0.1)
            app = create_app(runtime, authenticate=KEYS, **options)
            own = await stack.enter_async_context(AsyncExitStack())
            url = await own.enter_async_context(listening(app))
            keys = {"ann": token("ann"), "bob": token("bob"), "backend": KEYS.api_key, "nobody": None}
            keys["operator"] = token("olive", "operator")
            clients = {name: await own.enter_async_context(Client(url, key)) for name, key in keys.items()}
            return SimpleNamespace(
                app=app, url=url, runtime=runtime, deps=deps, clock=clock, stop=own.aclose, **clients
            )

        yield open_shop


@pytest.fixture
async def shop(open_shop):
    return await open_shop()

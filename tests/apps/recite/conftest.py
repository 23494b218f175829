from contextlib import AsyncExitStack
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from sqlalchemy import select

from kaopu import Runtime
from kaopu.apps.recite import app, recitation
from kaopu.server import create_app
from kaopu.testing import FakeClock
from tests.server.shop import KEYS, Client, listening, token


@pytest.fixture
async def open_coach(store):
    """Starts the coach on a real socket, at 19:00 on a Monday in Shanghai."""
    async with AsyncExitStack() as stack:

        async def open_coach(agent=None, speech=None):
            clock = FakeClock(datetime(2027, 1, 4, 11, tzinfo=UTC))
            runtime = Runtime(agent or recitation(), store=store, clock=clock, grace=0.1)
            url = await stack.enter_async_context(
                listening(create_app(runtime, authenticate=KEYS, apps=[app(speech)]))
            )

            async def client(user=None):
                return await stack.enter_async_context(
                    Client(f"{url}/api/agents/recitation", token(user) if user else KEYS.api_key)
                )

            async def recite(text, **more):
                body = {
                    "user_id": "ann",
                    "text": text,
                    **({} if "reference" in more else {"content_id": "primary-17"}),
                }
                return (await backend.post("/run", json=body | more)).raise_for_status().json()

            def rows(table):
                return runtime.database.read(lambda db: db.execute(select(table)).all())

            backend = await client()
            return SimpleNamespace(
                url=url,
                runtime=runtime,
                clock=clock,
                backend=backend,
                client=client,
                recite=recite,
                rows=rows,
            )

        yield open_coach


@pytest.fixture
async def coach(open_coach):
    return await open_coach()

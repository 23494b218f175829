"""Headless Chromium for tests of pages. A test module imports both fixtures, and uses `browse`:

    from tests.browser import browse, chromium  # noqa: F401

    def test_it(browse):
        with serving(app) as url:
            page = browse(f"{url}/signin?token={token}")
            expect(page.get_by_role("heading")).to_have_text("…")

Such tests are not async. A test fails if its page logs an error, throws, or breaks the content security policy.
"""

import asyncio
import shutil
import threading
from concurrent.futures import Future
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server.shop import listening

__all__ = ["PHONE", "browse", "chromium", "expect", "serving"]

PATIENCE = 45_000  # milliseconds; every wait is on a condition, so this costs nothing unless a test fails
PHONE = {"viewport": {"width": 390, "height": 780}, "is_mobile": True, "has_touch": True}
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(PATIENCE)


# Not for the whole session: while Playwright runs, its event loop would be in the way of async tests.
@pytest.fixture(scope="module")
def chromium():
    if not (
        program := next(
            filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
        )
    ):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def browse(chromium):
    """`browse(url, locale=…, **PHONE)` opens a page in a new profile, with Playwright's options for a context."""
    contexts, faults = [], []

    def logged(message):
        # The browser logs each refusal by the API, which is for the page to handle. A missing file is a fault.
        refusal = message.text.startswith("Failed to load resource") and "/api/" in message.location["url"]
        if message.type == "error" and not refusal:
            faults.append(f"{message.text} ({message.location['url']})")

    def browse(url, **options):
        defaults = {"locale": "en-US", "viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"}
        contexts.append(chromium.new_context(**defaults | options))
        contexts[-1].set_default_timeout(PATIENCE)
        page = contexts[-1].new_page()
        page.on("console", logged)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.goto(url)
        return page

    yield browse
    for context in contexts:
        context.close()
    assert not faults, faults


@contextmanager
def serving(app):
    """The app on a real socket, in a thread of its own. It gives the URL."""
    ready, stop = Future(), threading.Event()

    async def serve():
        try:
            async with listening(app) as url:
                ready.set_result(url)
                await asyncio.to_thread(stop.wait)
        except BaseException as error:
            if ready.done():
                raise
            ready.set_exception(error)

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    try:
        yield ready.result()
    finally:
        stop.set()
        thread.join()

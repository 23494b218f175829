"""Redraws docs/images from the travel desk: `python -m tests.server.screenshots`."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser import FLAGS, expect, serving
from tests.server.shop import token
from tests.server.travel import TRIP, Desk, seed, travel_app

IMAGES = Path(__file__).parents[2] / "docs" / "images"


def draw(url, page):
    page.goto(f"{url}/signin?token={token('operator', 'operator')}")
    page.get_by_role("link", name=TRIP).click()
    page.get_by_role("button", name="scripted:spare").click()
    page.evaluate("scrollTo(0, 0)")
    page.screenshot(path=IMAGES / "console.png")

    page.set_viewport_size({"width": 1120, "height": 640})
    page.goto(f"{url}/signin?token={token('user-2')}")
    page.get_by_role("textbox").fill(TRIP)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Train", exact=True).fill("G7355")
    page.keyboard.press("Enter")
    expect(page.locator(".form.open")).to_contain_text("You edited")
    page.mouse.move(0, 0)
    page.screenshot(path=IMAGES / "chat.png")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(travel_app(f"sqlite:///{folder}/kaopu.db", Desk(pace=1))) as url,
        sync_playwright() as playwright,
    ):
        seed(url)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        draw(url, browser.new_page(locale="en-US", viewport={"width": 1120, "height": 790}))

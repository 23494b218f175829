import subprocess
import sys

from tests.browser import PHONE, browse, chromium, expect  # noqa: F401


def test_the_report_is_one_file_with_charts_that_fits_a_phone(browse, suite, tmp_path):  # noqa: F811
    look = {"name": "look", "turns": [{"say": "stock lamp", "expect": {"says": "1 left"}}]}
    miss = {"name": "<b>miss</b>", "turns": [{"say": "stock lamp", "expect": {"intent": "order"}}]}
    command = [sys.executable, "-m", "kaopu", "eval", suite("sound", look, miss), "--out", tmp_path]
    assert subprocess.run(command, capture_output=True).returncode == 1
    page = browse((tmp_path / "report.html").as_uri(), **PHONE)
    expect(page.get_by_role("heading", level=1)).to_have_text("suite: failed")
    expect(page.get_by_role("img", name="pass^k")).to_be_visible()
    expect(page.locator("#capability").get_by_role("rowheader", name="<b>miss</b>")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    assert page.evaluate("performance.getEntriesByType('resource').length") == 0
